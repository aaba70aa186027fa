"""The one shape that bars have everywhere in the program."""

import math
from bisect import bisect_left

import numpy as np
from numpy.typing import NDArray

from strategies.base import Bars

BAR = np.dtype(
    [("time", "i8"), ("open", "f8"), ("high", "f8"), ("low", "f8"), ("close", "f8"), ("volume", "f8"), ("spread", "f8")]
)
"""Opening time in seconds on the server's clock, bid prices, tick volume, and the spread in points."""

HOUR, DAY = 3600, 86_400
TIMEFRAMES = {
    **{f"M{minutes}": 60 * minutes for minutes in (1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30)},
    **{f"H{hours}": HOUR * hours for hours in (1, 2, 3, 4, 6, 8, 12)},
    "D1": DAY,
}
"""Seconds in a bar."""


def iso(time: int) -> str:
    return str(np.datetime64(int(time), "s"))


def weekend(times: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Whether each time is on a Saturday or a Sunday. Day 0 was a Thursday."""
    return (times // DAY + 3) % 7 >= 5


def bar_seconds(bars: Bars) -> int:
    """The length of bars that lie on their timeframe's grid. A single bar is taken for an hour's."""
    times = bars["time"]
    return math.gcd(int(np.gcd.reduce(np.diff(times))) or HOUR, DAY, int(times[0]) if len(times) else 0)


def length_name(seconds: int) -> str:
    unit, size = next(pair for pair in (("D", DAY), ("H", HOUR), ("M", 60), ("S", 1)) if seconds % pair[1] == 0)
    return f"{unit}{seconds // size}"


def between(bars: Bars, start: int | None = None, end: int | None = None) -> Bars:
    """The bars that open from `start` up to but without `end`, which may be none."""
    # NumPy's own search would first copy the whole column.
    first, last = (None if time is None else bisect_left(bars["time"], time) for time in (start, end))
    return bars[first:last]


def resampled(bars: Bars, seconds: int) -> Bars:
    """As MetaTrader builds its bars: volumes add up, and the spread is the least. Any further field keeps its last."""
    periods = bars["time"] // seconds
    starts = np.flatnonzero(np.diff(periods, prepend=-1))
    if len(starts) == len(bars) and not (bars["time"] % seconds).any():
        return bars
    result = bars[np.r_[starts[1:], len(bars)] - 1]
    result["time"], result["open"] = periods[starts] * seconds, bars["open"][starts]
    for role, combine in ("high", np.maximum), ("low", np.minimum), ("volume", np.add), ("spread", np.fmin):
        result[role] = combine.reduceat(bars[role], starts)
    return result
