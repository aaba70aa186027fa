"""The one shape that bars have everywhere in the program."""

import numpy as np
from numpy.typing import NDArray

BAR = np.dtype(
    [("time", "i8"), ("open", "f8"), ("high", "f8"), ("low", "f8"), ("close", "f8"), ("volume", "f8"), ("spread", "f8")]
)
"""Opening time in seconds on the server's clock, bid prices, tick volume, and the spread in points."""

TIMEFRAMES = {f"M{minutes}": 60 * minutes for minutes in (1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30)} | {"H1": 3600}
"""Seconds in a bar."""


def iso(time: int) -> str:
    return str(np.datetime64(int(time), "s"))


def weekend(times: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Whether each time is on a Saturday or a Sunday. Day 0 was a Thursday."""
    return (times // 86400 + 3) % 7 >= 5
