"""The running bot's side of `pause`, `resume` and `flatten`."""

from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from bot.engine.cycle import Cycle
from bot.engine.reasons import CloseOut
from bot.engine.records import Event, EventKind
from bot.journal.folder import StateFolder
from bot.journal.orders import ALL, StandingOrders, covered
from bot.live.alerts import Alerts


class OwnersOrders:
    def __init__(self, cycle: Cycle, folder: StateFolder, alerts: Alerts, carried_out: Callable[[Path], None]) -> None:
        self._cycle, self._folder, self._alerts, self._carried_out = cycle, folder, alerts, carried_out
        self.standing = StandingOrders({}, set())

    def poll_cycle(self, deciding: Collection[str]) -> None:
        cycle = self._cycle
        self._read()
        if self._folder.resume.exists() and not self._resume():
            return
        self._poll(deciding)
        if unlisted := (cycle.books.ours.keys() | cycle.books.resting.keys()) - cycle.traders.keys():
            for symbol in unlisted:
                cycle.journal.add(Event(cycle.books.now, EventKind.UNLISTED_SYMBOL, {}, symbol))
                cycle.add_symbol(symbol).retire()
            troubles = cycle.troubles
            self._read()
            self._poll(())
            cycle.troubles |= troubles
        for symbol in self.standing.flattening:
            if cycle.is_clear_of(covered([symbol], cycle.traders)):
                self._carried_out(self._folder.flatten_of(symbol))

    def _poll(self, deciding: Collection[str]) -> None:
        pauses, flattening = (covered(named, self._cycle.traders) for named in self.standing)
        self._cycle.poll(deciding, dict.fromkeys(flattening, CloseOut.FLATTEN), pauses)

    def _read(self) -> None:
        before, cycle = self.standing.pauses, self._cycle
        self.standing = StandingOrders.read(self._folder, {*cycle.traders, *cycle.journal.state.symbols})
        pauses = self.standing.pauses
        for symbol in [symbol for symbol, pause in pauses.items() if pause.is_over(cycle.books.now)]:
            del pauses[symbol]
            with suppress(OSError):
                self._folder.pause_of(symbol).unlink()
        for symbol, pause in pauses.items():
            if pause != before.get(symbol):
                self._alerts.say(f"Paused: no position is opened{_in(symbol)} {pause.ending()}")
        for symbol in before.keys() - pauses.keys():
            self._alerts.say(f"The pause{_in(symbol)} is over")

    def _resume(self) -> bool:
        """Lifts the halt that the owner knew of, but none that this look at the account brings. False is "wait"."""
        cycle, marks = self._cycle, self._cycle.limits.marks
        known_halt, known_day = marks.halt, marks.day_end
        try:
            self._poll(())
        finally:
            another_day = marks.halt == CloseOut.DAILY and marks.day_end != known_day
            if outdated := not marks.halt or marks.halt != known_halt or another_day:
                self._carried_out(self._folder.resume)
        if not outdated and cycle.books.sure:
            cycle.limits.lift(cycle.books.now)
            self._carried_out(self._folder.resume)
        return outdated or cycle.books.sure


def _in(symbol: str) -> str:
    return "" if symbol == ALL else f" in {symbol}"
