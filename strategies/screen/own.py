"""The user's own inputs: the `features` of a Python file, and named columns of a history file."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from kernels.errors import UserError
from strategies.base import Bars, Floats, History
from strategies.screen.chart import HOUR, Chart, ago, introduce
from strategies.screen.wording import duration

Features = Callable[[Bars], Mapping[str, Floats]]

MOST_INPUTS = 64
HORIZONS = (1, 2, 3, 4, 6, 8, 12, 24, 48, 120, 240)
TOO_GOOD = 0.5
"""A rank correlation with a coming move that no honest input has. A very good one has 0.05."""
SAME_MOVE = 0.35
"""A correlation between one symbol's move and a later one of another."""


class Scale(NamedTuple):
    centre: float
    size: float

    @classmethod
    def of(cls, values: Floats) -> Scale:
        """An input that has a sign, or is mostly 0, keeps its zero."""
        known = values[np.isfinite(values)]
        if not len(known):
            return cls(0.0, 1.0)
        low, centre, high = np.quantile(known, [0.2, 0.5, 0.8]).tolist()
        centre = 0.0 if low <= 0 <= high else centre
        distances = np.abs(known - centre)
        return cls(centre, 1.5 * float(np.median(distances[distances > 0])) if distances.any() else 1.0)

    def applied(self, values: Floats) -> Floats:
        return np.nan_to_num((values - self.centre) / self.size).clip(-1000, 1000)


Scales = dict[str, dict[str, Scale]]
"""By symbol and input."""


def inputs_of(history: History, features: Features | None) -> dict[str, Floats]:
    computed = features(history.bars) if features else {}
    if twice := computed.keys() & history.columns.keys():
        raise UserError(f"{min(twice)} is the name of both a feature and a column: rename the feature.")
    inputs = {**history.columns, **computed}
    if len(inputs) > MOST_INPUTS:
        raise UserError(f"There are {len(inputs):,} features and columns, and the limit is {MOST_INPUTS}.")
    return inputs


def charts_of(
    histories: Mapping[str, History], seconds: int, scales: Scales, features: Features | None, now: int | None = None
) -> dict[str, Chart]:
    """With those of the user's inputs that have a scale."""
    charts = {symbol: Chart(history.bars, seconds, now) for symbol, history in histories.items() if len(history.bars)}
    for symbol in charts.keys() & scales.keys():
        inputs = inputs_of(histories[symbol], features)
        if missing := scales[symbol].keys() - inputs.keys():
            raise UserError(
                f"The model reads the input {min(missing)!r}, which {symbol} lacks here. "
                "A file's column must be named in market.columns, and a terminal has none."
            )
        charts[symbol].columns = {name: scale.applied(inputs[name]) for name, scale in scales[symbol].items()}
    introduce(charts)
    return charts


def refuse_foresight(symbol: str, bars: Bars, inputs: Mapping[str, Floats]) -> None:
    """An input must not hold a coming move, be it as a change, as a later price, or summed up."""
    close = np.ascontiguousarray(bars["close"])
    coming = {h: _ranks(close[h:] - close[:-h]) for h in HORIZONS if len(close) >= 150 * h}
    for name, values in inputs.items():
        for form in (values, values - close, values - ago(values, 1)):
            ranks = _ranks(form)
            for horizon, moves in coming.items():
                known = ~np.isnan(ranks[:-horizon])
                if known.sum() < 150 * horizon or not ranks[:-horizon][known].std() * moves[known].std():
                    continue
                likeness = abs(np.corrcoef(ranks[:-horizon][known], moves[known])[0, 1])
                if likeness > TOO_GOOD:
                    ahead = "bar" if horizon == 1 else f"{horizon} bars"
                    raise UserError(
                        f"The input {name!r} of {symbol} holds the future: its correlation with the move of the next "
                        f"{ahead} is {likeness:.2f}. A bar's row may hold only what was known when that bar closed."
                    )


def refuse_shifted_clocks(charts: Mapping[str, Chart]) -> None:
    """Of two related symbols whose files are on different clocks, one seems to know the other's next moves."""
    for symbol, chart in charts.items():
        moves = chart.move(1).clip(-3, 3)
        for other in chart.others:
            theirs = np.nan_to_num(chart.move_of(other, 1)).clip(-3, 3)
            scale = float(np.linalg.norm(moves[theirs != 0]) * np.linalg.norm(theirs))
            for lag in {max(hours * HOUR // chart.seconds, 1) for hours in range(13)}:
                if np.count_nonzero(theirs) > 500 + lag and abs(moves[lag:] @ theirs[:-lag]) > SAME_MOVE * scale:
                    raise UserError(
                        f"The moves of {other} come again in {symbol} {duration(lag, chart.seconds)} later, as in no "
                        "real market. Their histories seem to be on different clocks: put both on the server's."
                    )


def _ranks(values: Floats) -> Floats:
    return np.asarray(pd.Series(values).rank(), float)
