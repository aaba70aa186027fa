"""The screen alone as a trader: it takes a side when its outlook is strong, and keeps it until that has faded."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from strategies.base import Floats

MEMORY = 300
"""Bars for which a side is kept without the outlook calling for it anew. A bound keeps live trading like a replay."""
ENTRIES = (0.03, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9, 1.2, 1.6, 2.2, 3.0, 4.5, 7.0)
"""In root mean squares of the outlook."""
EXITS = (-1.0, -0.5, -0.2, 0.001, 0.25, 0.5, 0.75, 1.0)
"""As shares of the entry."""


class Stakes(NamedTuple):
    """What each bar is expected to bring, in units of volatility."""

    drift: Floats
    rent: Floats
    """What holding either side costs."""
    cost: Floats
    """Of changing by one unit."""

    def net(self, sides: NDArray[np.int8]) -> float:
        return float(sides @ self.drift - np.abs(sides) @ self.rent - np.abs(np.diff(sides, prepend=0)) @ self.cost)


class Band(NamedTuple):
    enter: float
    leave: float

    def sides(self, outlook: Floats) -> NDArray[np.int8]:
        """An outlook of NaN changes nothing."""
        return self._holds(outlook).astype(np.int8) - self._holds(-outlook)

    def _holds(self, outlook: Floats) -> NDArray[np.bool_]:
        places = np.arange(1, len(outlook) + 1, dtype=np.int32)
        entered = np.maximum.accumulate(places * (outlook > self.enter))
        left = np.maximum.accumulate(places * (outlook < self.leave))
        return (entered > left) & (places - entered < MEMORY)


def best_band(outlook: Floats, stakes: Stakes) -> Band:
    """The one with the most expected profit. The moves that followed play no part, so it cannot be fitted to luck."""
    size = float(np.sqrt(np.nanmean(outlook**2))) or 1.0

    def best(entries: Sequence[float], exits: Sequence[float]) -> tuple[float, float]:
        def net(both: tuple[float, float]) -> float:
            return stakes.net(Band(both[0] * size, both[0] * both[1] * size).sides(outlook))

        return max(product(entries, exits), key=net)

    entry, _ = best(ENTRIES, (0.001, 0.75))
    entry, share = best(ENTRIES[max(ENTRIES.index(entry) - 1, 0) :][:3], EXITS)
    return Band(entry * size, entry * share * size)
