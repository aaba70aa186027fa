"""Averages and extremes of any series: prices, or another indicator."""

from typing import Any

import numpy as np

from strategies.base import Floats

Series = Any
"""Numbers, oldest first. Bars stand for their closes."""
NEGLIGIBLE = 1e-17


def sma(values: Series, period: int) -> Floats:
    """The simple moving average."""
    return _weighted(floats(values), np.ones(whole(period)))


def lwma(values: Series, period: int) -> Floats:
    """The linear weighted moving average."""
    return _weighted(floats(values), np.arange(1.0, whole(period) + 1))


def ema(values: Series, period: int) -> Floats:
    """The exponential moving average. It starts from the first value."""
    return _exponential(floats(values), weight=2 / (whole(period) + 1), seed_bars=1)


def smma(values: Series, period: int) -> Floats:
    """The smoothed moving average, which is Wilder's. It starts from the first simple one."""
    return _exponential(floats(values), weight=1 / whole(period), seed_bars=whole(period))


def stddev(values: Series, period: int = 20) -> Floats:
    """The standard deviation around the simple average, with `period` as the divisor."""
    values, period = floats(values), whole(period)
    centre = sma(values, period)[period - 1 :]
    squares = sum((values[lag : lag + len(centre)] - centre) ** 2 for lag in range(min(period, len(values) + 1)))
    return _padded(np.sqrt(np.asarray(squares) / period), len(values))


def highest(values: Series, period: int) -> Floats:
    """Of the last `period` values, the bar's own included."""
    extremes, span = floats(values), 1
    while span < whole(period):  # two overlapping stretches make one of up to twice the length
        step = min(span, whole(period) - span)
        extremes, span = np.maximum(extremes, previous(extremes, step)), span + step
    return extremes


def lowest(values: Series, period: int) -> Floats:
    return -highest(-floats(values), period)


def previous(values: Series, bars: int = 1) -> Floats:
    """For each bar, the value so many bars before."""
    values = floats(values)
    return _padded(values[: max(len(values) - whole(bars, least=0), 0)], len(values))


def crossed(values: Series, level: Series) -> Floats:
    """1 on a bar that is above the level, a number or a series, when the one before was not. -1 for below, else 0."""
    side = np.sign(floats(values) - (floats(level) if np.ndim(level) else level))
    return np.where(np.abs(side - previous(side)) > 0, side, 0.0)


def floats(values: Series) -> Floats:
    array = np.asarray(values)
    if array.ndim != 1:
        raise ValueError('an indicator takes a value for each bar, as in bars["close"], not one number or a table')
    return np.array(array["close"] if array.dtype.names else array, float)


def whole(period: int, least: int = 1) -> int:
    if not (period >= least and period == int(period)):
        raise ValueError(f"a number of bars must be whole and {least} or more, not {period!r}")
    return int(period)


def _padded(latest: Floats, count: int) -> Floats:
    return np.concatenate([np.full(count - len(latest), np.nan), latest])


def _weighted(values: Floats, weights: Floats) -> Floats:
    """Each window is summed afresh, so its value is the same wherever the series starts."""
    sums = np.correlate(values, weights) if len(values) >= len(weights) else values[:0]
    return _padded(sums / weights.sum(), len(values))


def _exponential(values: Floats, weight: float, seed_bars: int) -> Floats:
    """Instead of a step for each bar, each pass doubles the number of earlier bars that every value has taken in."""
    known = values[np.logical_or.accumulate(~np.isnan(values))] if np.isnan(values[:1]).any() else values
    if len(known) < seed_bars:
        return np.full(len(values), np.nan)
    levels = weight * known[seed_bars - 1 :]
    levels[0] = known[:seed_bars].mean()
    span = 1
    while span < len(levels) and (kept := (1 - weight) ** span) > NEGLIGIBLE:
        levels[span:] += kept * levels[:-span]
        span *= 2
    return _padded(levels, len(values))
