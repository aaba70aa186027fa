"""When a market is open, as its own bars show."""

import numpy as np

from bot.market.bars import DAY, HOUR
from bot.market.rollover import WEEK, Times, rollover, week_of

WEEKS = 4
"""Looked back on."""
HOLIDAY = 2 * HOUR
"""A week that ends this much earlier than usual was cut short."""


def weekly_close(monday: int, times: Times, seconds: int, server_timezone: str) -> int | None:
    """When the market will shut in the week that begins then. None if it has not been seen to.

    It is counted from the rollover, since that is what moves on a server's clock when summer time begins.
    """

    def friday_rollover(start: int) -> int:
        hour = rollover(week_of(start), times, seconds, server_timezone)
        return start + 4 * DAY + (hour if hour >= DAY / 2 else hour + DAY)

    closes = []
    for start in range(monday - WEEKS * WEEK, monday, WEEK):
        last = times.searchsorted(start + 5 * DAY + DAY // 2) - 1
        if last >= 0 and start + 3 * DAY <= times[last] < start + 5 * DAY + 8 * HOUR:
            opened = times.item(last) - friday_rollover(start)
            closes.append(min(opened + seconds, 0) if opened < 0 else opened + seconds)
    if not closes:
        return None
    usual = sorted(closes)[len(closes) // 2]
    return friday_rollover(monday) + min(close for close in closes if close > usual - HOLIDAY)


def hours_usually_open(times: Times, start: int, end: int) -> int:
    """How many whole hours between these times were traded in most of the latest weeks. `times` are of H1 bars."""
    hours = np.arange(start // HOUR + 1, end // HOUR) * HOUR
    weeks = np.arange(1, WEEKS + 1) * WEEK
    before = hours[:, None] - ((hours - start) // WEEK * WEEK)[:, None] - weeks
    known = (before >= times[0]).sum(axis=1) if len(times) else 0
    return int((2 * np.isin(before, times).sum(axis=1) > known).sum())
