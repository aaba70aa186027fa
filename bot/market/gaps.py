"""Where a history has no bars: its gaps and its weekends."""

from typing import NamedTuple

import numpy as np

from bot.market.bars import weekend
from strategies.base import Bars

WEEK = 7 * 86_400
WEEKS_TO_LEARN = 4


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
