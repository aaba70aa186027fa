"""When a clue counts: at some hours, on some days, or in some state of the market."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from strategies.base import Floats
from strategies.screen.chart import DAY, HOUR, VOLATILITY_BARS, Chart, Places, ago, average, weekday
from strategies.screen.clues import MOST_LAGS, Clue

CALM_BAR = 0.6
"""Standard deviations. About half of all bars move less."""


class Hours(NamedTuple):
    """Of the coming bar, on the server's clock."""

    start: int = 0
    length: int = 24

    def hold(self, hours: Places) -> NDArray[np.bool_]:
        return (hours - self.start) % 24 < self.length


class Dates(NamedTuple):
    """What the calendar says of some days."""

    weekday: Places
    day: Places
    left: Places
    """Days to the end of the month."""
    month: Places

    @classmethod
    def of(cls, times: Places) -> Dates:
        days = (times // DAY).astype("datetime64[D]")
        months = days.astype("datetime64[M]")
        day, left = (days - months).astype(np.int64) + 1, (months + np.timedelta64(1, "M") - days).astype(np.int64) - 1
        return cls(weekday(times), day, left, months.astype(np.int64) % 12)


class Days(NamedTuple):
    """Of the coming bar."""

    kind: Literal["all", "weekdays", "dates", "turn", "cycle", "nth weekday", "months"] = "all"
    first: int = 0
    length: int = 0

    def hold(self, dates: Dates) -> NDArray[np.bool_]:
        first, count = self.first, self.length
        match self.kind:
            case "all":
                return np.ones(len(dates.day), bool)
            case "weekdays":
                return (dates.weekday - first) % 7 < count
            case "dates":
                return (dates.day - first) % 31 < count
            case "turn":  # the last `first` days of a month, and the first `count`
                return (dates.left < first) | (dates.day <= count)
            case "cycle":  # the day `first` of a month, and every `count` days from it
                return (dates.day - first) % count == 0
            case "nth weekday":  # the weekday `first`, for the `count`th time in a month
                return (dates.weekday == first) & ((dates.day + 6) // 7 == count)
            case "months":
                return (dates.month - first) % 12 < count


class Regime(NamedTuple):
    """A gate, which is 1 or 0, or a second direction by which a clue is multiplied."""

    kind: Literal["any", "calm", "calm bar", "busy", "risen", "column", "times bar", "times sign", "times trend"] = (
        "any"
    )
    span: int = 0
    name: str = ""
    opposite: bool = False

    @property
    def is_gate(self) -> bool:
        return not self.kind.startswith("times")

    def values(self, chart: Chart) -> Floats:
        values = self._values(chart).astype(float)
        return 1 - values if self.opposite else values

    def _values(self, chart: Chart) -> NDArray[np.generic]:
        span = self.span
        match self.kind:
            case "any":
                return np.ones(len(chart.times))
            case "calm":
                return chart.scaled(1.4 * average(np.abs(chart.close - ago(chart.close, 1)), span)) < 1
            case "calm bar":
                return np.abs(Clue("bar", span).measure(chart)) < CALM_BAR
            case "busy":
                volume = np.log1p(np.nan_to_num(chart.bars["volume"]).clip(min=0))
                return average(volume, span) > average(volume, VOLATILITY_BARS)
            case "risen":
                return chart.move(span) > 0
            case "column":
                return Clue("column", name=self.name).measure(chart) > 0
            case "times bar":
                return Clue("bar", span).measure(chart).clip(-4, 4)
            case "times sign":
                return np.sign(Clue("bar", span).measure(chart))
            case "times trend":
                return np.sign(chart.move(span))


def sessions(seconds: int, lengths: Sequence[int]) -> list[Hours]:
    """Runs of whole bars."""
    bar = max(seconds // HOUR, 1)
    return [Hours(start, count) for start in range(0, 24, bar) for count in lengths if count % bar == 0]


def kinds_of_days() -> list[list[Days]]:
    """In families that are held equally likely."""
    return [
        [Days("weekdays", first, count) for first in range(7) for count in (1, 2, 3)],
        [Days("dates", first, count) for first in range(1, 32) for count in (1, 2, 3, 5, 7, 10, 15)],
        [Days("turn", last, first) for last in range(6) for first in range(6) if last or first],
        [Days("cycle", first, count) for count in range(2, 11) for first in range(1, count + 1)],
        [
            *(Days("nth weekday", day, nth) for day in range(5) for nth in range(1, 5)),
            *(Days("months", first, count) for first in range(12) for count in (1, 3, 6)),
        ],
    ]


def states(window: int, columns: Sequence[str]) -> list[list[Regime]]:
    """In families that are held equally likely. Each gate also stands for its opposite."""
    lags = range(min(window, MOST_LAGS))
    return [
        [
            *(Regime("calm", span) for span in (6, 24, 120)),
            *(Regime("busy", span) for span in (1, 24)),
            *(Regime(kind, span) for kind in ("risen", "times trend") for span in (6, 24, 120, 480)),
            *(Regime("column", name=name) for name in columns),
        ],
        [Regime(kind, lag) for kind in ("calm bar", "times bar", "times sign") for lag in lags],
    ]


class Term(NamedTuple):
    """A clue, where its conditions hold."""

    clue: Clue
    state: Regime = Regime()
    hours: Hours = Hours()
    days: Days = Days()

    def values(self, chart: Chart) -> Floats:
        values = self.clue.values(chart)
        if self.state != Regime():
            values = values * self.state.values(chart)
        if self.days != Days():
            values = values * self.days.hold(Dates.of(chart.coming))
        return values * self.hours.hold(chart.hour)
