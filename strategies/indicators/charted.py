"""Bands, channels and oscillators that are built from the averages and extremes."""

from typing import NamedTuple

import numpy as np

from strategies.base import Bars, Floats
from strategies.indicators.series import Series, ema, floats, highest, lowest, previous, sma, smma, stddev


class Bands(NamedTuple):
    upper: Floats
    middle: Floats
    lower: Floats


class Directional(NamedTuple):
    adx: Floats
    plus: Floats
    minus: Floats


class Oscillator(NamedTuple):
    main: Floats
    signal: Floats


class Ichimoku(NamedTuple):
    tenkan: Floats
    kijun: Floats
    span_a: Floats
    span_b: Floats
    """Both spans are the cloud as it is drawn at the bar, so they were computed `kijun` bars earlier."""


def bollinger(values: Series, period: int = 20, deviations: float = 2) -> Bands:
    middle, width = sma(values, period), deviations * stddev(values, period)
    return Bands(upper=middle + width, middle=middle, lower=middle - width)


def donchian(bars: Bars, period: int = 20) -> Bands:
    """The bar's own high and low are included, so a close can only break the `previous` channel."""
    upper, lower = highest(bars["high"], period), lowest(bars["low"], period)
    return Bands(upper=upper, middle=(upper + lower) / 2, lower=lower)


def ichimoku(bars: Bars, tenkan: int = 9, kijun: int = 26, span_b: int = 52) -> Ichimoku:
    """Without the lagging line, which is a later close drawn at an earlier bar."""
    fast, slow, slowest = (donchian(bars, period).middle for period in (tenkan, kijun, span_b))
    return Ichimoku(fast, slow, span_a=previous((fast + slow) / 2, kijun), span_b=previous(slowest, kijun))


def stochastic(bars: Bars, period: int = 5, signal: int = 3, slowing: int = 3) -> Oscillator:
    """MetaTrader slows the two distances, not their ratio."""
    upper, _, lower = donchian(bars, period)
    main = _percent(sma(floats(bars["close"]) - lower, slowing), sma(upper - lower, slowing), flat=100)
    return Oscillator(main, signal=sma(main, signal))


def williams(bars: Bars, period: int = 14) -> Floats:
    """The percent range, from -100 to 0. Where the price has stood still, it keeps its value."""
    upper, _, lower = donchian(bars, period)
    moved = np.maximum.accumulate(np.where(upper == lower, 0, np.arange(len(upper))))
    return _percent(floats(bars["close"]) - upper, upper - lower, flat=np.nan)[moved]


def momentum(values: Series, period: int = 14) -> Floats:
    """As a percentage of the earlier value, so 100 is no change."""
    return _percent(floats(values), previous(values, period), flat=np.nan)


def adx(bars: Bars, period: int = 14) -> Directional:
    """MetaTrader's own kind: exponential averages of each bar's share of its range. It is quicker than Wilder's."""
    *moves, ranges = _directional_moves(bars)
    plus, minus = (ema(np.nan_to_num(_percent(move, ranges, flat=0)), period) for move in moves)
    return Directional(ema(_strength(plus, minus), period), plus, minus)


def adx_wilder(bars: Bars, period: int = 14) -> Directional:
    *moves, ranges = (smma(each, period) for each in _directional_moves(bars))
    plus, minus = (_percent(move, ranges, flat=0) for move in moves)
    return Directional(smma(_strength(plus, minus), period), plus, minus)


def sar(bars: Bars, step: float = 0.02, maximum: float = 0.2) -> Floats:
    """The parabolic stop and reverse. It lies below the bar in a rise, and above it in a fall."""
    # A fall is a rise of the prices turned upside down.
    highs, lows = floats(bars["high"]), floats(bars["low"])
    (fronts, backs), other_side = ((-lows).tolist(), (-highs).tolist()), (highs.tolist(), lows.tolist())
    levels = [np.nan] * len(fronts)
    if len(levels) > 1:
        side, level, extreme, speed = -1, min(backs[:2]), fronts[1], step
        for bar in range(1, len(levels)):
            if backs[bar] < level:
                side, level, speed = -side, -max(extreme, fronts[bar]), step
                (fronts, backs), other_side = other_side, (fronts, backs)
                extreme = fronts[bar]
            elif fronts[bar] > extreme:
                extreme, speed = fronts[bar], min(speed + step, maximum)
            levels[bar] = side * level
            level = min(level + speed * (extreme - level), backs[bar], backs[bar - 1])
    return np.array(levels)


def _directional_moves(bars: Bars) -> tuple[Floats, Floats, Floats]:
    """Up, down, and the true range. Only the larger of the two moves counts."""
    high, low, before = floats(bars["high"]), floats(bars["low"]), previous(bars["close"])
    up, down = np.maximum(high - previous(high), 0), np.maximum(previous(low) - low, 0)
    return up * (up > down), down * (down > up), np.maximum(high, before) - np.minimum(low, before)


def _strength(plus: Floats, minus: Floats) -> Floats:
    return _percent(np.abs(plus - minus), plus + minus, flat=0)


def _percent(part: Floats, total: Floats, flat: float) -> Floats:
    return np.divide(100 * part, total, out=np.full(len(part), float(flat)), where=total != 0)
