"""`resume`."""

from bot.cli import options
from bot.journal.database import Journal
from bot.journal.folder import StateFolder


def command(
    config_file: options.ConfigFile = None, overrides: options.Overrides = None, as_json: options.Json = False
) -> None:
    """Lift a pause or a halt. The limit that caused a halt then counts anew from the present equity."""
    folder = StateFolder(options.configure(config_file, overrides).live.state_dir)
    with Journal(folder) as journal:
        halt = journal.memory.marks.halt
    lifted = ["pause"] * folder.paused.exists() + [f"{halt} halt"] * bool(halt)
    if folder.flatten.exists():
        options.say("The `flatten` that was still waiting is cancelled: what is open stays open.")
    folder.flatten.unlink(missing_ok=True)
    folder.paused.unlink(missing_ok=True)
    if halt:
        folder.resume.touch()
        folder.await_bot(folder.resume)
    if as_json:
        options.print_json({"lifted": lifted, "running": folder.running()})
    elif not lifted:
        print("There is no pause or halt to lift.")
    else:
        anew = " Its limit counts anew from the present equity." * bool(halt)
        print(f"Lifted the {' and the '.join(lifted)}.{anew}{'' if folder.running() else ' The bot is not running.'}")
