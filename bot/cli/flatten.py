"""`flatten`."""

import typer

from bot.cli import options
from bot.journal.folder import StateFolder
from bot.live import controls
from bot.live.status import open_positions


def command(
    config_file: options.ConfigFile = None, overrides: options.Overrides = None, as_json: options.Json = False
) -> None:
    """Close the bot's positions, and no others, then stay paused until `resume`.

    Works whether or not the bot is running. The exit status is 1 if something could not be closed yet.
    """
    config = options.configure(config_file, overrides)
    folder = StateFolder(config.live.state_dir)
    flat, status, folder_was_unused = controls.flatten(config)
    if folder_was_unused:
        looked = f"only positions with live.magic = {config.live.magic} were looked for"
        options.say(f"No bot had used {folder.path.resolve()}, so {looked}. Is this the bot's folder and config?")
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
