"""What keeps the bot from protecting the account, though it reaches its broker."""

from contextlib import suppress

from bot.brokers.port import Unavailable
from bot.engine.cycle import Cycle
from bot.journal.wording import danger_text
from bot.market.bars import HOUR, iso
from bot.market.rollover import WEEK
from bot.market.sessions import WEEKS, hours_usually_open

SILENT_HOURS = 2
"""Whole ones in which the market is usually open."""


class Peril(Exception):
    """The owner hears of it at once, and again for as long as it lasts."""


class Lookout:
    def __init__(self, cycle: Cycle) -> None:
        self._cycle = cycle
        self._ticks: dict[str, tuple[int, float]] = {}
        """By symbol, the time of its latest tick, and when that was first seen on the stopwatch."""
        self._silences: dict[str, tuple[int, int, bool]] = {}
        """By symbol: the last tick, the hour for which it was judged, and whether the market is usually open."""

    def perils(self) -> dict[str, Exception]:
        """After a poll. By symbol, or by part of the terminal."""
        books = self._cycle.books
        exposed = books.ours.keys() | books.resting.keys()
        perils: dict[str, Exception] = {}
        if exposed and books.account.barred:
            perils["Trading"] = Peril(f"nothing can be closed, since {books.account.barred}")
        for symbol, trader in self._cycle.traders.items():
            tick = trader.quote.time if trader.quote else 0
            if self._ticks.get(symbol, (None,))[0] != tick:
                self._ticks[symbol] = tick, books.stopwatch()
            if trader.danger:
                perils[symbol] = Peril(danger_text(trader.danger))
            elif symbol in exposed and tick and self._is_silent(symbol):
                perils[symbol] = Peril(f"no price since {iso(tick)}, in hours when it usually trades")
        return perils

    def _is_silent(self, symbol: str) -> bool:
        books, (tick, seen) = self._cycle.books, self._ticks[symbol]
        now = max(books.now, tick + int(books.stopwatch() - seen))
        if now - tick < SILENT_HOURS * HOUR:
            return False
        if self._silences.get(symbol, ())[:2] != (tick, now // HOUR):
            with suppress(Unavailable):
                times = books.broker.bars(symbol, (WEEKS + 1) * WEEK // HOUR, "H1")["time"]
                self._silences[symbol] = tick, now // HOUR, hours_usually_open(times, tick, now) >= SILENT_HOURS
        judged_tick, _, is_usually_open = self._silences.get(symbol, (0, 0, False))
        return judged_tick == tick and is_usually_open
