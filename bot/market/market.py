"""A history that is ready to be traded."""

from typing import NamedTuple

from bot.market.bars import between
from bot.market.rates import Rates
from bot.market.terms import Terms
from strategies.base import Bars


class Watched(NamedTuple):
    """A history that is read but not traded, and so needs no terms."""

    symbol: str
    bars: Bars
    """Of the traded timeframe, or the file's own if those are longer."""
    source: str
    finer: tuple[Bars, ...] = ()
    notes: tuple[str, ...] = ()

    def before(self, end: int | None) -> "Watched":
        finer = tuple(between(bars, None, end) for bars in self.finer)
        return self._replace(bars=between(self.bars, None, end), finer=finer)


class Market(NamedTuple):
    symbol: str
    bars: Bars
    terms: Terms
    source: str
    """Where the bars come from, for the user's eyes."""
    synthetic: bool = False
    notes: tuple[str, ...] = ()
    """What the user should know of how the bars were read."""
    finer: tuple[Bars, ...] = ()
    """Shorter bars behind all or some of `bars`, the shortest first. They count only where they add up to the bar."""
    rates: Rates | None = None
    """The conversion rate through time. Without it, the one in the terms serves throughout."""
    also: tuple[Watched, ...] = ()

    def between(self, start: int | None = None, end: int | None = None) -> "Market":
        """With the bars that open from `start` up to but without `end`, which may be none."""
        return self._replace(
            bars=between(self.bars, start, end), also=tuple(watched.before(end) for watched in self.also)
        )
