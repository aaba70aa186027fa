"""Clues: things about the past that have a direction, such as the move over two days. Each is about as large as 1."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from strategies import indicators
from strategies.base import Floats
from strategies.screen.chart import DAY, Chart, Places, ago, average

SPANS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 36, 48, 72, 96, 128, 180, 256, 360, 512, 720, 1024, 1440, 2048, 2880, 4096, 8192)
"""In bars. Moves over neighbouring spans are so alike that a blend of two stands for any span between."""
LONGEST = 180 * DAY
PERIOD_DAYS = {"day": 1, "week": 7, "month": 31}
MOST_LAGS = 64
MOST_NAMED = 12
"""Other symbols that are clues one by one. The rest count toward the basket only."""

Kind = Literal[
    "constant", "move", "bar", "average", "crossing", "range", "break", "wicks", "gap", "rsi",
    "period so far", "period before", "period range", "last period's range", "last period's break",
    "other", "against", "basket", "against basket", "column", "column change",
]  # fmt: skip
Shape = Literal["bounded", "plain", "sign", "large", "rise", "fall"]


class Clue(NamedTuple):
    kind: Kind
    span: int = 0
    """In bars."""
    name: str = ""
    """Of a period, a symbol or a column."""
    shape: Shape = "bounded"
    size: float = 0.0
    """From which a value is "large"."""

    def values(self, chart: Chart) -> Floats:
        return self.shaped(self.measure(chart))

    def shaped(self, measure: Floats) -> Floats:
        match self.shape:
            case "bounded":
                return np.tanh(measure)
            case "plain":
                return measure.clip(-5, 5)
            case "sign":
                return np.sign(measure)
            case "large":
                return measure.clip(-5, 5) * (np.abs(measure) > self.size)
            case "rise":
                return np.tanh(measure).clip(min=0)
            case "fall":
                return np.tanh(measure).clip(max=0)

    def measure(self, chart: Chart) -> Floats:
        """Before it is given its shape."""
        span, close = self.span, chart.close
        match self.kind:
            case "constant":
                return np.ones(len(close))
            case "move":
                return chart.move(span)
            case "bar":
                return chart.scaled(ago(close, span) - ago(close, span + 1))
            case "average":
                return chart.scaled(close - average(close, span), span / 3)
            case "crossing":
                return chart.scaled(average(close, span // 4) - average(close, span), span / 5)
            case "range":
                return _place(close, *_range(chart, span))
            case "break":
                low, high = _range(chart, span)
                return _outside(close, ago(low, 1), ago(high, 1))
            case "wicks":
                return 2 * chart.scaled(chart.open + close - chart.high - chart.low)
            case "gap":
                return 3 * chart.scaled(chart.open - ago(close, 1))
            case "rsi":
                return ((indicators.rsi(chart.bars["close"]) - 50) / 12).round(6)
            case "other":
                return _known(chart.move_of(self.name, span))
            case "against":
                return _known(chart.move(span) - chart.move_of(self.name, span))
            case "basket":
                return 2 * _basket(chart, span)
            case "against basket":
                return chart.move(span) - _basket(chart, span)
            case "column":
                return self._column(chart)
            case "column change":
                return _standing(self._column(chart) - ago(self._column(chart), span))
        return self._of_period(chart)

    def reach(self, seconds: int) -> int:
        """The closed bars that it rests on, apart from the volatility's."""
        return 2 * PERIOD_DAYS[self.name] * DAY // seconds if "period" in self.kind else self.span + 2

    def _column(self, chart: Chart) -> Floats:
        return chart.columns.get(self.name, np.zeros(len(chart.close)))

    def _of_period(self, chart: Chart) -> Floats:
        """The period is the day, week or month of the coming bar."""
        periods, close = _period(chart.times, self.name), chart.close
        first = periods.searchsorted(periods)
        begins = _period(chart.coming, self.name) != periods
        before = np.where(begins, np.arange(len(close)), first - 1).clip(min=0)
        low = pd.Series(chart.low).groupby(periods).cummin().to_numpy()
        high = pd.Series(chart.high).groupby(periods).cummax().to_numpy()
        bars = PERIOD_DAYS[self.name] * DAY / chart.seconds
        match self.kind:
            case "period so far":
                return chart.scaled(close - close[before], bars / 2)
            case "period before":
                return chart.scaled(close[before] - chart.open[first[before]], bars)
            case "period range":
                return _place(close, low, high) * ~begins
            case "last period's range":
                return _place(close, low[before], high[before]) / 2
        return _outside(close, low[before], high[before])


def _range(chart: Chart, bars: int) -> tuple[Floats, Floats]:
    lows, highs = (pd.Series(prices).rolling(bars, min_periods=1) for prices in (chart.low, chart.high))
    return lows.min().to_numpy(), highs.max().to_numpy()


def _place(close: Floats, low: Floats, high: Floats) -> Floats:
    return 1.5 * (2 * close - high - low) / np.maximum(high - low, 1e-7)


def _outside(close: Floats, low: Floats, high: Floats) -> Floats:
    return 1.0 * (close > high) - (close < low)


def _known(values: Floats) -> Floats:
    return np.where(np.isnan(values), 0.0, values)


def _basket(chart: Chart, bars: int) -> Floats:
    """The mean move of the symbols that are not stale."""
    moves = np.array([chart.move(bars), *(chart.move_of(symbol, bars) for symbol in sorted(chart.others))])
    return _known(moves).sum(axis=0) / (~np.isnan(moves)).sum(axis=0)


def _standing(values: Floats) -> Floats:
    """Against their own recent size."""
    return values / np.maximum(average(np.abs(values), 400), 1e-9)


def _period(times: Places, name: str) -> Places:
    if name == "month":
        return times.astype("datetime64[s]").astype("datetime64[M]").astype(np.int64)
    return times // DAY if name == "day" else (times // DAY + 4) // 7  # a week starts on Sunday


def catalogue(seconds: int, bars: int, window: int, symbols: Sequence[str], columns: Sequence[str]) -> list[list[Clue]]:
    """Every clue that is tried on so many bars, in families that are held equally likely to have an edge.

    The clues about other symbols come last.
    """
    spans = [span for span in SPANS if span == 1 or span <= min(bars / 12, LONGEST / seconds)]
    fewer, lags = spans[::2], range(1, min(window, MOST_LAGS))
    longer = [span for span in fewer if span >= 12]
    periods = [name for name, days in PERIOD_DAYS.items() if seconds < days * DAY <= spans[-1] * seconds]
    families = [
        [Clue("move", span) for span in spans],
        [*_shaped_moves(fewer), *(Clue("move", span, shape="plain") for span in spans if span <= 24)],
        [
            *(Clue("bar", lag, shape=shape) for lag in lags for shape in ("plain", "sign")),
            *(Clue("wicks"), Clue("gap"), Clue("rsi"), Clue("rsi", shape="large", size=1.6)),
        ],
        [
            Clue(kind, span, shape=shape)
            for kind in ("average", "crossing")
            for span in longer
            for shape in ("bounded", "sign")
        ],
        [*(Clue("range", span) for span in longer), *(Clue("break", span, shape="plain") for span in longer)],
        [clue for name in periods for clue in _of_period(name)],
        [clue for name in columns for clue in _of_column(name)],
    ]
    if len(symbols) > 1:
        named, some = symbols[:MOST_NAMED], [span for span in spans if span <= 1024]
        families += [
            [Clue("other", span, name) for name in named for span in (*some[:2], *some[2::2])],
            [Clue("against", span, name) for name in named for span in some[4::4]],
            [Clue(kind, span) for kind in ("basket", "against basket") for span in some],
        ]
    return [family for family in families if family]


def _shaped_moves(spans: Sequence[int]) -> Iterator[Clue]:
    for span in spans:
        yield from (Clue("move", span, shape=shape) for shape in ("sign", "rise", "fall"))
        sizes = (0.7, 1.0, 1.25, 1.5, 1.75, 2.0, 2.5) if span == 1 else (1.0, 1.6)
        yield from (Clue("move", span, shape="large", size=size) for size in sizes)


def _of_period(name: str) -> Iterator[Clue]:
    yield from (Clue(kind, name=name) for kind in ("period so far", "period before", "period range"))
    yield Clue("last period's range", name=name)
    yield Clue("last period's break", name=name, shape="plain")


def _of_column(name: str) -> Iterator[Clue]:
    yield from (Clue("column", name=name, shape=shape) for shape in ("bounded", "plain", "sign", "rise", "fall"))
    yield Clue("column", name=name, shape="large", size=1.5)
    yield from (Clue("column change", span, name) for span in (1, 6, 24))
