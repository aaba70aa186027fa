"""A history that is ready to be traded."""

from typing import NamedTuple

from bot.market.terms import Terms
from strategies.base import Bars


class Market(NamedTuple):
    symbol: str
    bars: Bars
    terms: Terms
    source: str
    """Where the bars come from, for the user's eyes."""
    synthetic: bool = False
    notes: tuple[str, ...] = ()
    """What the user should know of how the bars were read."""

    def between(self, start: int | None = None, end: int | None = None) -> "Market":
        """With the bars that open from `start` up to but without `end`, which may be none."""
        first, last = (None if time is None else self.bars["time"].searchsorted(time) for time in (start, end))
        return self._replace(bars=self.bars[first:last])
