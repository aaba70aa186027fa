"""High-impact news, and the windows around it in which a strategy sends no order. Times are on the server's clock."""

from bisect import bisect_right
from collections.abc import Collection
from typing import NamedTuple

from bot.market.quiet import NEVER

EVERY_CURRENCY = "ALL"
_SAME_ECONOMY = {"CNH": "CNY", "USDT": "USD", "USDC": "USD"}


class Release(NamedTuple):
    time: int
    currency: str
    name: str
    seconds: int = 0
    """A day, for one whose hour is not announced."""


class NewsWindow(NamedTuple):
    start: int
    end: int
    """The first second in which orders may be sent again."""
    release: Release
    """The first, where the windows of several run into each other."""


class Calendar(NamedTuple):
    releases: tuple[Release, ...] = ()
    """Those of high impact, oldest first."""
    covered: tuple[tuple[int, int], ...] = ()
    """From when and until when it can be trusted to list them all, oldest first."""
    trouble: str = ""
    """Why it could not be read. It then covers no time, though the releases known from before still count."""

    def covers(self, time: int) -> bool:
        place = bisect_right(self.covered, (time, NEVER))
        return place > 0 and time < self.covered[place - 1][1] and not self.trouble


class NewsWindows:
    """Of one symbol. If its currencies are not known, every release counts."""

    def __init__(self, calendar: Calendar, currencies: Collection[str], minutes: float) -> None:
        own = {EVERY_CURRENCY, *currencies, *(_SAME_ECONOMY.get(currency) for currency in currencies)}
        margin = round(60 * minutes)
        self.covers = calendar.covers
        self.windows: list[NewsWindow] = []
        for release in calendar.releases:
            if release.currency in own or not currencies:
                start, end = release.time - margin, release.time + release.seconds + margin + 1
                if self.windows and start <= (last := self.windows[-1]).end:
                    self.windows[-1] = last._replace(end=max(end, last.end))
                else:
                    self.windows.append(NewsWindow(start, end, release))
        self._starts = [window.start for window in self.windows]

    def at(self, time: int) -> NewsWindow | None:
        """The window that this time lies in. One exactly `minutes` from a release does."""
        place = bisect_right(self._starts, time)
        return window if place and time < (window := self.windows[place - 1]).end else None

    def next_start(self, time: int) -> int:
        """When the first window after this time begins, or NEVER."""
        place = bisect_right(self._starts, time)
        return self._starts[place] if place < len(self._starts) else NEVER
