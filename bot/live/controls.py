"""What the owner can tell the bot from outside its process, whether or not it is running."""

from contextlib import suppress
from typing import Any, NamedTuple

from bot.config import Config
from bot.journal.database import Journal
from bot.journal.folder import WAIT_SECONDS, StateFolder
from bot.live.status import read_status
from kernels.errors import UserError


class Flattened(NamedTuple):
    flat: bool
    status: dict[str, Any]
    """As `read_status` gives it afterwards."""
    folder_was_unused: bool


class Resumed(NamedTuple):
    lifted: list[str]
    """Out of "pause", "daily halt" and "drawdown halt"."""
    halted: bool
    flatten_cancelled: bool
    running: bool


class RolledBack(NamedTuple):
    symbol: str
    model: int
    done: bool


def pause(config: Config) -> None:
    StateFolder(config.live.state_dir).used().paused.touch()


def resume(config: Config) -> Resumed:
    folder = StateFolder(config.live.state_dir)
    with Journal(folder) as journal:
        halt = journal.state.marks.halt
    lifted = ["pause"] if folder.paused.exists() else []
    flatten_cancelled = folder.flatten.exists()
    folder.flatten.unlink(missing_ok=True)
    folder.paused.unlink(missing_ok=True)
    if halt:
        lifted.append(f"{halt} halt")
        folder.resume.touch()
        folder.await_bot(folder.resume)
    return Resumed(lifted, bool(halt), flatten_cancelled, folder.running())


def flatten(config: Config) -> Flattened:
    """Closes the bot's positions and pauses it. If the bot is not running, this process does the closing."""
    folder = StateFolder(config.live.state_dir)
    unused = not folder.journal.exists()
    if not unused:
        with Journal(folder) as journal:
            refuse_dry_run(journal)
    folder.path.mkdir(parents=True, exist_ok=True)  # positions can outlive their journal
    folder.paused.touch()
    folder.flatten.touch()
    folder.await_bot(folder.flatten)
    if folder.flatten.exists() and not folder.running():
        from bot.live.service import close_out  # slow to import

        close_out(config, WAIT_SECONDS)
    flat = not folder.flatten.exists()
    status: dict[str, Any] = {"positions": [], "running": False}
    with suppress(UserError):  # as on a full disk
        status = read_status(folder)
    return Flattened(flat, status, unused)


def rollback(config: Config, symbol: str | None) -> RolledBack:
    """`symbol` may be left out if only one has a model."""
    folder = StateFolder(config.live.state_dir)
    with Journal(folder) as journal:
        state = journal.state
    with_model = [name for name in state.lineages if state.symbols[name].wish.model]
    if not with_model:
        raise UserError("No model is in charge.")
    named = [name for name in with_model if symbol is None or name.upper() == symbol.upper()]
    if len(named) != 1:
        raise UserError(f"Name one of the symbols with a model: {', '.join(with_model)}.")
    symbol = named[0]
    if (earlier := state.lineages[symbol].predecessor()) is None:
        raise UserError(f"{symbol} has no earlier model of the same strategy to go back to.")
    order = folder.rollback(symbol)
    if order.exists():
        raise UserError(f"A rollback of {symbol} is already waiting for the bot. Go further back once that is done.")
    order.touch()
    folder.await_bot(order)
    return RolledBack(symbol, earlier.number, done=not order.exists())


def refuse_dry_run(journal: Journal) -> None:
    """Orders sent on a dry run's behalf would act on the real bot's positions."""
    if journal.state.purpose.dry_run:
        path = journal.folder.path
        raise UserError(f"{path} is a dry run's state, for which no order is sent: check live.state_dir.")
