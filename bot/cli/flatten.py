"""`flatten`."""

from typing import Any

import typer

from bot.cli import options
from bot.journal.folder import WAIT_SECONDS, StateFolder
from bot.live.status import open_positions, read_status
from kernels.errors import UserError


def command(
    config_file: options.ConfigFile = None, overrides: options.Overrides = None, as_json: options.Json = False
) -> None:
    """Close the bot's positions, and no others, then stay paused until `resume`.

    Works whether or not the bot is running. The exit status is 1 if something could not be closed yet.
    """
    config = options.configure(config_file, overrides)
    folder = StateFolder(config.live.state_dir).real()
    unknown = not folder.journal.exists()
    folder.path.mkdir(parents=True, exist_ok=True)  # positions can outlive their journal
    folder.paused.touch()
    folder.flatten.touch()
    folder.await_bot(folder.flatten)
    if folder.flatten.exists() and not folder.running():
        from bot.live.service import close_out  # slow to import

        close_out(config, WAIT_SECONDS)
    if unknown:
        looked = f"only positions with live.magic = {config.live.magic} were looked for"
        options.say(f"No bot had used {folder.path.resolve()}, so {looked}. Is this the bot's folder and config?")
    flat = not folder.flatten.exists()
    try:
        status: dict[str, Any] = read_status(folder)
    except UserError:  # as on a full disk
        status = {"positions": [], "running": False}
    positions = [] if flat else status["positions"]
    for symbol in status.get("handed_over", ()):
        options.say(f"{symbol} stays open: you have traded into the bot's position, so it is yours.")
    if as_json:
        options.print_json({"flat": flat, "paused": True, "positions": positions})
    elif flat:
        print(f"The bot in {folder.path.resolve()} holds nothing, and is paused until `resume`.")
    else:
        then = "The bot keeps trying" if status["running"] else "Run `flatten` again, or start the bot"
        print(f"NOT closed yet: {open_positions(status) or 'the broker does not answer'}. {then}; see {folder.log}.")
    raise typer.Exit(0 if flat else 1)
