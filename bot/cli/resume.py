"""`resume`."""

from bot.cli import options
from bot.live import controls


def command(
    config_file: options.ConfigFile = None, overrides: options.Overrides = None, as_json: options.Json = False
) -> None:
    """Lift a pause or a halt. The limit that caused a halt then counts anew from the present equity."""
    resumed = controls.resume(options.configure(config_file, overrides))
    if resumed.flatten_cancelled:
        options.say("The `flatten` that was still waiting is cancelled: what is open stays open.")
    if as_json:
        options.print_json({"lifted": resumed.lifted, "running": resumed.running})
    elif resumed.lifted:
        anew = " Its limit counts anew from the present equity." if resumed.halted else ""
        down = "" if resumed.running else " The bot is not running."
        print(f"Lifted the {' and the '.join(resumed.lifted)}.{anew}{down}")
    else:
        print("There is no pause or halt to lift.")
