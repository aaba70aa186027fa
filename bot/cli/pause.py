"""`pause`."""

from typing import Annotated

import typer

from bot.cli import options
from bot.live import answers, controls

Until = Annotated[
    str | None, typer.Option("--until", metavar="TIME", help="On the server's clock: '2027-01-08 16:00'.")
]
Length = Annotated[str | None, typer.Option("--for", metavar="LENGTH", help="Such as 90m, 2h or 3d.")]


def command(
    symbol: options.OneSymbol = None,
    until: Until = None,
    length: Length = None,
    config_file: options.ConfigFile = None,
    overrides: options.Overrides = None,
    as_json: options.Json = False,
) -> None:
    """Open no new positions until `resume`, also after a restart, and cancel resting orders.

    Exits, stops and loss limits still act.
    """
    outcome = controls.pause(options.configure(config_file, overrides), symbol, until=until, length=length)
    if as_json:
        options.print_json({"paused": True})
    else:
        print(answers.paused(outcome))
