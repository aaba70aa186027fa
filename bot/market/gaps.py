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


def shifted_rollover(bars: Bars) -> int | None:
    """The hour of the rollover, if the bars are plainly on a clock where that is not midnight.

    The week opens at the rollover's hour, so on such a clock it reaches into Sunday or Saturday.
    """
    times = bars["time"]
    openings = times[1:][np.diff(times) > 36 * 3600]
    if len(openings) < 2 or not weekend(times).any():
        return None
    # Day 0 was a Thursday, so this counts from Thursday noon to the next, with Monday's midnight at 84.
    hour = int(np.median((openings - 12 * 3600) % WEEK // 3600)) - 84
    return None if hour in (0, 1) else hour % 24
