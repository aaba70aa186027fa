"""Where a history has no bars: its gaps, and stretches that are padded with longer bars."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bot.market.bars import DAY, HOUR, iso, weekend
from strategies.base import Bars

WEEK = 7 * 86_400
WEEKS_TO_LEARN = 4
PADDED_RUN, PADDED_HEAD = 20, 3


class Gap(NamedTuple):
    after: int
    before: int
    """Opening times of the bars on both sides."""
    missing: int


def find_gaps(bars: Bars, seconds: int) -> list[Gap]:
    """Oldest first. Hours that are empty in most weeks, such as the weekend or gold's daily break, are no gap."""
    times, size = bars["time"], WEEK // seconds
    weeks, slots = np.divmod(times // seconds, size)
    seen = len(np.unique(weeks))
    usual = ~weekend(seconds * np.arange(size))
    if seen > WEEKS_TO_LEARN:
        usual = np.bincount(slots, minlength=size) > seen / 2
    earlier = weeks * usual.sum() + (np.cumsum(usual) - usual)[slots]
    missing = np.diff(earlier) - usual[slots[:-1]]
    return [Gap(int(times[i]), int(times[i + 1]), int(missing[i])) for i in np.flatnonzero(missing > 0)]


def padded(times: NDArray[np.int64], seconds: int) -> NDArray[np.bool_]:
    """Which bars are daily or hourly ones, with which MetaTrader pads history that it lacks in bars of this length."""
    steps = np.diff(times)
    coarse = (steps >= max(2 * seconds, HOUR)) & (times[:-1] % HOUR == 0)
    found = np.zeros(len(times), bool)
    edges = np.flatnonzero(np.diff(coarse, prepend=False, append=False))
    for first, end in edges.reshape(-1, 2)[np.diff(edges)[::2] >= PADDED_RUN]:
        found[first:end] = True
    daily_head = int(np.append(coarse & (steps >= DAY) & (times[:-1] % DAY == 0), False).argmin())
    found[:daily_head] |= daily_head >= PADDED_HEAD
    # A market with a short session has no more than one bar a day of these, and is not padded.
    return found & (seconds < 8 * HOUR)


def padding_note(times: NDArray[np.int64]) -> str:
    span = f"from {iso(times[0])} to {iso(times[-1])}"
    return f"Daily or hourly bars that pad missing history are left out: {len(times):,}, {span}."
