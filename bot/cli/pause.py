"""`pause`."""

from bot.cli import options
from bot.live import controls


def command(
    config_file: options.ConfigFile = None, overrides: options.Overrides = None, as_json: options.Json = False
) -> None:
    """Open no new positions until `resume`, also after a restart. Exits, stops and loss limits still act."""
    controls.pause(options.configure(config_file, overrides))
    if as_json:
        options.print_json({"paused": True})
    else:
        print("Paused: no position is opened until `resume`. Exits, stops and loss limits still act.")
