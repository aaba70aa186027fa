"""`rollback`."""

from typing import Annotated

import typer

from bot.cli import options
from bot.engine.state import predecessor
from bot.journal.database import Journal
from bot.journal.folder import StateFolder
from kernels.errors import UserError


def command(
    symbol: Annotated[str | None, typer.Argument(help="Needed if several symbols have a model.")] = None,
    config_file: options.ConfigFile = None,
    overrides: options.Overrides = None,
    as_json: options.Json = False,
) -> None:
    """Put the previous model back in charge, from the next bar on. Repeat it to go further back."""
    folder = StateFolder(options.configure(config_file, overrides).live.state_dir)
    with Journal(folder) as journal:
        reigns = {name: own for name, own in journal.memory.reigns.items() if journal.memory.stances[name].model}
    named = [name for name in reigns if symbol is None or name.upper() == symbol.upper()]
    if len(named) != 1:
        raise UserError(
            f"Name one of the symbols with a model: {', '.join(reigns)}." if reigns else "No model is in charge."
        )
    symbol = named[0]
    if (earlier := predecessor(reigns[symbol])) is None:
        raise UserError(f"{symbol} has no earlier model of the same strategy to go back to.")
    order = folder.rollback(symbol)
    if order.exists():
        raise UserError(f"A rollback of {symbol} is already waiting for the bot. Go further back once that is done.")
    order.touch()
    folder.await_bot(order)
    if as_json:
        options.print_json({"symbol": symbol, "model": earlier.number, "done": not order.exists()})
    else:
        print(f"{symbol} goes back to model {earlier.number}{' when the bot next polls' if order.exists() else ''}.")
