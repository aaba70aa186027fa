"""`status`."""

from bot.cli import options
from bot.journal.folder import StateFolder
from bot.live.status import describe, read_status
from bot.text import printable


def command(
    config_file: options.ConfigFile = None, overrides: options.Overrides = None, as_json: options.Json = False
) -> None:
    """Show whether the bot is alive and, as of its last poll, its positions, limits, decisions and models."""
    status = read_status(StateFolder(options.configure(config_file, overrides).live.state_dir))
    if as_json:
        options.print_json(status)
    else:
        print("\n".join(map(printable, describe(status))))
