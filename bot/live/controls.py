"""What the owner can tell the bot from outside its process, whether or not it is running."""

import re
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from bot.config import Config
from bot.journal.database import Journal
from bot.journal.folder import WAIT_SECONDS, StateFolder, Unusable
from bot.journal.orders import ALL, Pause, StandingOrders
from bot.live.status import read_status
from bot.market.dates import seconds
from bot.market.names import is_spelling
from kernels.errors import UserError

LENGTH = re.compile(r"(\d{1,4}(?:\.\d+)?) ?(m|min|minutes?|h|hours?|d|days?)")
UNIT_SECONDS = {"m": 60, "h": 3600, "d": 86_400}


class Paused(NamedTuple):
    symbol: str
    pause: Pause
    running: bool


class Flattened(NamedTuple):
    symbol: str
    flat: bool
    status: dict[str, Any]
    """As `read_status` gives it afterwards."""
    folder: StateFolder
    folder_was_unused: bool
    folder_trouble: str
    """Why the positions had to be found by their magic number alone."""


class Resumed(NamedTuple):
    lifted: list[str]
    """Such as "pause", "pause in EURUSD" and "daily halt"."""
    halted: bool
    flatten_cancelled: bool
    running: bool
    still: list[str]
    """What goes on holding back the symbol that was named."""


class RolledBack(NamedTuple):
    symbol: str
    model: int
    done: bool


def pause(config: Config, symbol: str | None = None, *, until: str | None = None, length: str | None = None) -> Paused:
    """`until` is a date on the server's clock, and `length` is such as "90m", "2h" or "3d"."""
    folder = StateFolder(config.live.state_dir).used()
    symbol, ending = _named(symbol, config, folder), _ending(until, length, folder)
    if ending.until and folder.flatten_of(symbol).exists():
        raise UserError("A `flatten` is still waiting, and its pause has no end: wait for it, or `resume` first.")
    StandingOrders({symbol: ending}, set()).leave(folder)
    return Paused(symbol, ending, folder.running())


def resume(config: Config, symbol: str | None = None) -> Resumed:
    folder = StateFolder(config.live.state_dir)
    symbol = _named(symbol, config, folder)
    with Journal(folder) as journal:
        halt, symbols = journal.state.marks.halt, journal.state.symbols
    pauses, flattening = StandingOrders.read(folder, {*symbols, *config.market.symbols})
    named = [name for name in sorted({*pauses, *flattening}) if symbol in (ALL, name)]
    lifted = ["pause" if name == ALL else f"pause in {name}" for name in named if name in pauses]
    for name in named:
        folder.pause_of(name).unlink(missing_ok=True)  # first, so that a `flatten` that waits can tell
        folder.flatten_of(name).unlink(missing_ok=True)
    halts, still = [f"{halt} halt"] if halt else [], []
    if symbol != ALL:
        halts, still = [], ["pause of all symbols"] * (ALL in pauses) + halts
    elif halt:
        folder.resume.touch()
        folder.await_bot(folder.resume)
    return Resumed(lifted + halts, bool(halts), not flattening.isdisjoint(named), folder.running(), still)


def flatten(config: Config, symbol: str | None = None) -> Flattened:
    """Closes the bot's positions and pauses it. If the bot is not running, this process does the closing."""
    folder = StateFolder(config.live.state_dir)
    symbol, unused, trouble = _named(symbol, config, folder), not folder.journal.exists(), ""
    with suppress(Unusable), Journal(folder) as journal:
        refuse_dry_run(journal)
    try:
        flat, status = _flatten_in(folder, config, symbol)
    except (Unusable, OSError) as error:
        trouble = str(error)
        with TemporaryDirectory() as spare:
            live = config.live.model_copy(update={"state_dir": Path(spare)})
            flat, status = _flatten_in(StateFolder(live.state_dir), config.model_copy(update={"live": live}), symbol)
        if flat:
            with suppress(OSError):
                folder.flatten_of(symbol).unlink()
    return Flattened(symbol, flat, status, folder, unused, trouble)


def rollback(config: Config, symbol: str | None) -> RolledBack:
    """`symbol` may be left out if only one has a model."""
    folder = StateFolder(config.live.state_dir)
    with Journal(folder) as journal:
        state = journal.state
    with_model = [name for name in state.lineages if state.symbols[name].wish.model]
    if not with_model:
        raise UserError("No model is in charge.")
    named = with_model if symbol is None else _spellings(symbol, with_model)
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


def _flatten_in(folder: StateFolder, config: Config, symbol: str) -> tuple[bool, dict[str, Any]]:
    order = folder.flatten_of(symbol)
    folder.path.mkdir(parents=True, exist_ok=True)  # positions can outlive their journal
    StandingOrders({symbol: Pause()}, {symbol}).leave(folder)
    folder.await_bot(order)
    if order.exists() and not folder.running():
        from bot.live.service import close_out  # slow to import

        close_out(config, order, WAIT_SECONDS)
    flat = not order.exists() and folder.pause_of(symbol).exists()
    with suppress(UserError):  # as on a full disk
        return flat, read_status(folder)
    return flat, {"positions": [], "resting": [], "doubts": [], "running": folder.running()}


def _named(symbol: str | None, config: Config, folder: StateFolder) -> str:
    """As the bot spells it."""
    if symbol is None:
        return ALL
    known = list(config.market.symbols)
    with suppress(Unusable), Journal(folder) as journal:
        known = list(journal.state.symbols) or known
    if len(named := _spellings(symbol, known)) != 1:
        raise UserError(f"Name one of the bot's symbols: {', '.join(known)}.")
    return named[0]


def _spellings(typed: str, symbols: list[str]) -> list[str]:
    same = [symbol for symbol in symbols if symbol.upper() == typed.upper()]
    return same or [symbol for symbol in symbols if is_spelling(symbol, typed) or is_spelling(typed, symbol)]


def _ending(until: str | None, length: str | None, folder: StateFolder) -> Pause:
    if until is not None and length is not None:
        raise UserError("Give a pause either an end or a length, not both.")
    if length is not None:
        if not (parts := LENGTH.fullmatch(length.strip().lower())) or not float(parts[1]):
            raise UserError(f"{length[:40]!r} is not a length of time, such as 90m, 2h or 3d.")
        return Pause(round(time.time() + float(parts[1]) * UNIT_SECONDS[parts[2][0]]), on_pc=True)
    if until is None:
        return Pause()
    if seconds(until) <= max(read_status(folder).get("time", 0), 0):
        raise UserError(f"{until} has already passed on the server's clock.")
    return Pause(seconds(until))
