"""One symbol's bars as the screen reads them.

Every series has a value for each bar, known at its close. Each rests on a bounded number of earlier bars, and is the
same to the last bit wherever the history starts, so that live trading and a replay agree.
"""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from strategies.base import Bars, Floats

type Places = NDArray[np.int64]

HOUR, DAY = 3600, 86_400
YEAR = 365.25 * DAY
VOLATILITY_BARS = 400
WILDEST = 15
"""Usual moves. A larger one counts as this much toward the volatility, so that a bad price does not inflate it."""


def ago(values: Floats, bars: int) -> Floats:
    """The first value stands in for those before it."""
    bars = min(bars, len(values))
    return np.concatenate([np.repeat(values[:1], bars), values[: len(values) - bars]])


def average(values: Floats, bars: int) -> Floats:
    """Of the last so many, or of as many as there are. Sums of whole numbers do not depend on where they start."""
    grain = 2.0**-40
    sums = np.rint(values / grain).astype(np.int64).cumsum()
    sums[bars:] = sums[bars:] - sums[:-bars]
    return sums * grain / np.arange(1, len(values) + 1).clip(max=bars)


def weekday(times: Places) -> Places:
    """Monday is 0."""
    return (times // DAY + 3) % 7


class Chart:
    def __init__(self, bars: Bars, seconds: int, now: int | None = None) -> None:
        """`seconds` is the length of a bar. `now` is when the bar after the last one opened, if it has."""
        self.bars, self.seconds = bars, seconds
        self.times: Places = np.ascontiguousarray(bars["time"])
        self.coming: Places = np.append(self.times[1:], self.times[-1:] + seconds if now is None else now)
        """When the next bar opens. A decision is taken then, so this is no look-ahead."""
        self.open, self.high, self.low, self.close = (np.log(bars[name]) for name in ("open", "high", "low", "close"))
        self.others: dict[str, Chart] = {}
        self.columns: Mapping[str, Floats] = {}
        """The user's own inputs, each about as large as 1."""
        self._moves: dict[int, Floats] = {}
        self._known: list[tuple[object, Any]] = []
        self._places: dict[str, Places | None] = {}
        """Of our bars among another symbol's. None where both have the same bars."""

    @cached_property
    def volatility(self) -> Floats:
        """About the standard deviation of a bar's move, as a share of the price."""
        sizes = np.abs(self.close - ago(self.close, 1))
        usual = average(np.minimum(sizes, WILDEST * average(sizes, 100)), VOLATILITY_BARS)
        return np.maximum(1.4 * usual, 1e-7)

    @cached_property
    def hour(self) -> Places:
        """Of the coming bar."""
        return self.coming // HOUR % 24

    def once[Answer](self, question: object, work: Callable[[], Answer]) -> Answer:
        """The models of symbols that share an edge each ask the same of every chart."""
        for asked, answer in self._known:
            if asked == question:
                return answer
        self._known.append((question, answer := work()))
        return answer

    def scaled(self, distance: Floats, bars: float = 1) -> Floats:
        """In standard deviations of a move over so many bars."""
        return distance / self.volatility / bars**0.5

    def move(self, bars: int) -> Floats:
        if bars not in self._moves:
            self._moves[bars] = self.scaled(self.close - ago(self.close, bars), bars)
        return self._moves[bars]

    def move_of(self, symbol: str, bars: int) -> Floats:
        """Another symbol's move, up to its last bar that is no later than ours. It is NaN where that is stale."""
        if symbol not in self.others:
            return np.full(len(self.times), np.nan)
        return self.aligned(symbol, self.others[symbol].move(bars), bars)

    def aligned(self, symbol: str, values: Floats, within: int = 1, stale: float = np.nan) -> Floats:
        """Another symbol's series at our bars. It is `stale` where none of its bars lies `within` so many of ours."""
        times = self.others[symbol].times
        if symbol not in self._places:
            self._places[symbol] = (
                None if np.array_equal(times, self.times) else times.searchsorted(self.times, "right") - 1
            )
        if (places := self._places[symbol]) is None:
            return values
        fresh = (places >= 0) & (times[places] > self.times - within * self.seconds)
        return np.where(fresh, values[places], stale)


def introduce(charts: Mapping[str, Chart]) -> None:
    """Lets each chart read the others."""
    for symbol, chart in charts.items():
        chart.others = {name: other for name, other in charts.items() if name != symbol and len(other.times)}
