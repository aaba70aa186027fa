"""What one currency was worth in another, moment by moment."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bot.market.bars import bar_seconds
from strategies.base import Bars, Floats


class Rates(NamedTuple):
    times: NDArray[np.int64]
    values: Floats
    """Each holds from its time on. The first also serves before it."""

    @classmethod
    def of(cls, bars: Bars) -> Rates:
        """A pair's bids as they became known: each open when its bar began, and each close in its last second."""
        times = np.column_stack([bars["time"], bars["time"] + bar_seconds(bars) - 1])
        return cls(times.ravel(), np.column_stack([bars["open"], bars["close"]]).ravel())

    def at(self, time: int) -> float:
        return self.values.item(max(int(self.times.searchsorted(time, "right")) - 1, 0))

    def at_each(self, times: NDArray[np.int64]) -> Floats:
        return self.values[np.maximum(self.times.searchsorted(times, "right") - 1, 0)]

    def fixed_at(self, times: NDArray[np.int64], value: float) -> Rates:
        """With this value from each of these times on, until the next that is known."""
        places = self.times.searchsorted(times, "right")
        return Rates(np.insert(self.times, places, times), np.insert(self.values, places, value))

    def inverted(self) -> Rates:
        return Rates(self.times, 1 / self.values)

    def through(self, onward: Rates) -> Rates:
        """The cross rate, as from yen to dollars and on to euros."""
        times = np.union1d(self.times, onward.times)
        return Rates(times, self.at_each(times) * onward.at_each(times))
