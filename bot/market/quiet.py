"""The quiet hours, in which a strategy cannot change its position."""

from collections.abc import Callable, Sequence

import numpy as np

from bot.market.rollover import DAY, HOUR, SUNDAY, WEEK, WEEKENDS, Times, rollover, rollovers, week_of
from strategies.base import Bars

FROM_ROLLOVER = (0, 1)
"""These hours count from the real rollover. Any others count from the server's midnight."""
NEVER = 2**62
"""Later than any time."""


class QuietHours:
    """Says from when a bar may be acted on: its open, the end of the quiet hours if that lies inside it, or NEVER."""

    def __init__(self, hours: Sequence[int], seconds: int, server_timezone: str) -> None:
        self._seconds, self._server_timezone = seconds, server_timezone
        self._follows_rollover = tuple(hours) == FROM_ROLLOVER
        self._waits = [_wait(hour, hours) for hour in range(24)]
        self._week_start = self._week_end = self._day_start = 0

    def acts_from(self, time: int, history: Callable[[int], Bars]) -> int:
        """For the bar that opens at `time`. `history(count)` gives the latest closed bars, and is asked once a week."""
        if not self._week_start <= time < self._week_end:
            self._enter_week(time, history)
        clock = (time - self._day_start) % DAY
        wait = self._waits[clock // HOUR]
        if not wait:
            return time
        wait -= clock % HOUR
        return time + wait if wait < self._seconds else NEVER

    def next_start(self, time: int) -> int:
        """When the next quiet hour begins, by the week that `acts_from` was last asked about."""
        clock = (time - self._day_start) % DAY
        ahead = next((hours for hours in range(1, 25) if self._waits[(clock // HOUR + hours) % 24]), None)
        return NEVER if ahead is None else time - clock % HOUR + ahead * HOUR

    def each_acts_from(self, times: Times) -> Times:
        """The same for every bar of a history."""
        day_starts = rollovers(times, self._seconds, self._server_timezone) if self._follows_rollover else 0
        clock = (times - day_starts) % DAY
        waits = np.maximum(np.array(self._waits)[clock // HOUR] - clock % HOUR, 0)
        return np.where(waits < self._seconds, times + waits, NEVER)

    def _enter_week(self, time: int, history: Callable[[int], Bars]) -> None:
        week = week_of(time)
        if self._follows_rollover:
            closed = history((WEEKENDS + 1) * WEEK // self._seconds)["time"]
            times = np.append(closed[closed < time], time)
            self._day_start = rollover(week, times, self._seconds, self._server_timezone)
        self._week_start = SUNDAY + week * WEEK
        self._week_end = self._week_start + WEEK


def _wait(hour: int, quiet: Sequence[int]) -> int:
    """Seconds from the start of this hour to the next one that is not quiet."""
    return next((HOUR * ahead for ahead in range(24) if (hour + ahead) % 24 not in quiet), NEVER // 2)
