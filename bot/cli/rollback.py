"""`rollback`."""

from typing import Annotated

import typer

from bot.cli import options
from bot.live import controls


def command(
    symbol: Annotated[str | None, typer.Argument(help="Needed if several symbols have a model.")] = None,
    config_file: options.ConfigFile = None,
    overrides: options.Overrides = None,
    as_json: options.Json = False,
) -> None:
    """Put the previous model back in charge, from the next bar on. Repeat it to go further back."""
    outcome = controls.rollback(options.configure(config_file, overrides), symbol)
    if as_json:
        options.print_json(outcome._asdict())
    else:
        when = "" if outcome.done else " when the bot next polls"
        print(f"{outcome.symbol} goes back to model {outcome.model}{when}.")
