"""Where the rollover, 17:00 in New York, falls on the clock of a set of bars.

The forex week runs from one rollover to another, so the edges of a weekend show the clock. Each week is read from
the latest few weekends up to its own first bar. No price is used, and nothing later.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bot.market.clock import Clock

type Times = NDArray[np.int64]

HOUR, DAY, WEEK = 3600, 86_400, 7 * 86_400
SUNDAY = 3 * DAY
"""The first one after day 0. Weeks are counted from it, since no clock shows the forex week open as Sunday begins."""
WEEKENDS = 4
USUAL = Clock.named("America/New_York+7")
"""The clock on which the rollover is midnight."""
ZONES = tuple(Clock.named(name) for name in ("UTC", "Europe/London", "America/New_York+5"))
"""UTC in winter, each with its own summer time. The likeliest comes first."""
OFFSETS = np.append(HOUR * np.arange(-11, 14), 11 * HOUR // 2)
"""Whole hours, and India's half."""
IMPOSSIBLE = 3
"""A bar outside the forex week counts against a clock this many times as much as a late open or an early close."""


class Weekend(NamedTuple):
    week: int
    """The one that it opens."""
    closed: int
    """Seconds after Friday's end. Like `opened`, it is 0 for a currency pair on the usual clock."""
    opened: int
    """Seconds after Monday's start."""
    cut: bool
    """It opens at midnight though other nights are traded through, so Sunday's bars may have been left out."""


def week_of(time: int) -> int:
    return (time - SUNDAY) // WEEK


def rollovers(times: Times, seconds: int, server_timezone: str) -> Times:
    """For each bar, the time of day of the rollover, in seconds. `seconds` is a bar's length."""
    times = np.ascontiguousarray(times)
    weeks, places = np.unique((times - SUNDAY) // WEEK, return_inverse=True)
    return np.array([rollover(week, times, seconds, server_timezone) for week in weeks.tolist()], np.int64)[places]


def rollover(week: int, times: Times, seconds: int, server_timezone: str) -> int:
    """Its time of day in that week. The server's clock stands unless the bars speak against it.

    They cannot if they are longer than an hour, have no weekend, or keep an exchange's short hours.
    """
    server = Clock.named(server_timezone)
    recent = (_weekend(each, times, seconds) for each in range(week - WEEKENDS + 1, week + 1))
    weekends = [weekend for weekend in recent if weekend]
    if not _speak_against(server, weekends):
        return _shift(server, week) % DAY
    cut = all(weekend.cut for weekend in weekends)
    misfits = np.array([[_misfits(server, each, delay, cut) for each in weekends] for delay in (0, HOUR)])
    best = misfits.sum(axis=1).min(axis=0).argmin()
    return int(_shifts(server, week)[best]) % DAY


def unexpected_rollover(times: Times, seconds: int, server_timezone: str) -> int | None:
    """Its commonest hour, if in most weeks it is not where the server's clock puts it."""
    found = rollovers(times, seconds, server_timezone)
    expected = rollovers(times, WEEK, server_timezone)  # bars this long tell nothing
    elsewhere = found[found != expected]
    return int(np.bincount(elsewhere // HOUR).argmax()) if len(elsewhere) > len(times) / 3 else None


def _weekend(week: int, times: Times, seconds: int) -> Weekend | None:
    """The one before this week, if it is that of a market that trades around the clock, and no long holiday."""
    sunday = SUNDAY + week * WEEK
    first = int(times.searchsorted(sunday))
    if seconds > HOUR or not 0 < first < len(times):
        return None
    closed, opened = times.item(first - 1) + seconds - (sunday - DAY), times.item(first) - (sunday + DAY)
    friday = sunday - 2 * DAY
    cut = 0 <= opened < HOUR and times.item(times.searchsorted(friday - HOUR)) < friday
    longest = (9 if cut else 3) * HOUR
    return Weekend(week, closed, opened, cut) if -2 * HOUR <= opened - closed <= longest else None


def _speak_against(server: Clock, weekends: list[Weekend]) -> bool:
    """A bar lies outside its forex week, or weeks without a Sunday all end hours early. One hour early is common."""
    early = [_shift(server, weekend.week - 1) - weekend.closed for weekend in weekends]
    late = [weekend.opened - _shift(server, weekend.week) for weekend in weekends]
    sundays_cut = len(weekends) > 1 and all(weekend.cut for weekend in weekends)
    return min(early + late, default=0) < 0 or (sundays_cut and min(early) >= 2 * HOUR)


def _misfits(server: Clock, weekend: Weekend, delay: int, cut: bool) -> Times:
    """How badly a weekend fits each clock, in a market that opens `delay` after the rollover, as gold does."""
    early = _shifts(server, weekend.week - 1) - weekend.closed
    late = weekend.opened - _shifts(server, weekend.week)
    opens_on_time = (late >= delay) & (cut | (late < delay + HOUR))
    return np.where(early < 0, IMPOSSIBLE, early >= HOUR) + np.where(late < 0, IMPOSSIBLE, ~opens_on_time)


def _shifts(server: Clock, week: int) -> Times:
    """`_shift` of every clock that bars may be on: the server's, the usual one, and then the rest."""
    others = np.add.outer([_shift(zone, week) for zone in ZONES], OFFSETS)
    return np.append([_shift(server, week), 0], others)


@cache
def _shift(clock: Clock, week: int) -> int:
    """How far a clock is ahead of the usual one, which is when it shows the rollover."""
    wednesday = SUNDAY + week * WEEK + 3 * DAY
    return clock.from_utc(wednesday) - USUAL.from_utc(wednesday)
