"""The indicators that saved models read, to the last bit. As in MetaTrader, the bars before the first value hold 0."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from strategies.base import Bars, Floats


def mean(values: Floats, period: int) -> Floats:
    """Simple moving average. Each window is summed afresh, so its value is the same wherever the series starts."""
    result = np.zeros(len(values))
    if len(values) >= period:
        result[period - 1 :] = np.correlate(values, np.ones(period)) / period
    return result


def smoothed(values: Floats, weight: float) -> Floats:
    """Exponential average, seeded with the first value."""
    levels = values.tolist()
    for i in range(1, len(levels)):
        levels[i] = levels[i - 1] + weight * (levels[i] - levels[i - 1])
    return np.array(levels, float)


def atr(bars: Bars, period: int = 14) -> Floats:
    """The simple mean of the true range, not Wilder's smoothing."""
    before = bars["close"][:-1]
    ranges = np.maximum(bars["high"][1:], before) - np.minimum(bars["low"][1:], before)
    return np.concatenate([np.zeros(min(1, len(bars))), mean(ranges, period)])


def rsi(close: Floats, period: int = 14) -> Floats:
    result = np.zeros(len(close))
    if len(close) > period:
        changes = np.diff(close)
        gain, loss = (
            smoothed(np.r_[side[:period].mean(), side[period:]], 1 / period)
            for side in (changes.clip(min=0), (-changes).clip(min=0))
        )
        result[period:] = np.divide(100 * gain, gain + loss, out=np.full(len(gain), 50.0), where=gain + loss > 0)
    return result


def cci(bars: Bars, period: int = 14) -> Floats:
    result = np.zeros(len(bars))
    if len(bars) >= period:
        typical = (bars["high"] + bars["low"] + bars["close"]) / 3
        centre = mean(typical, period)[period - 1 :]
        distance = sum(np.abs(column - centre) for column in sliding_window_view(typical, period).T) / period
        # Rounding leaves a trace of distance between equal prices, which must count as none.
        moved = distance > 1e-12 * centre
        np.divide(typical[period - 1 :] - centre, 0.015 * distance, out=result[period - 1 :], where=moved)
    return result


def macd(close: Floats, fast: int = 12, slow: int = 26, signal: int = 9) -> tuple[Floats, Floats]:
    """The main line and its signal, which is a simple mean."""
    main = smoothed(close, 2 / (fast + 1)) - smoothed(close, 2 / (slow + 1))
    return main, mean(main, signal)
