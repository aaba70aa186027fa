"""Technical indicators as MetaTrader 5 defines them. Each gives a value for every bar, from that bar and earlier ones.

Before its first value an indicator is NaN, with which no comparison holds. Those of `classic` are 0 there.
"""

from strategies.indicators.charted import (
    adx,
    adx_wilder,
    bollinger,
    donchian,
    ichimoku,
    momentum,
    sar,
    stochastic,
    williams,
)
from strategies.indicators.classic import atr, cci, macd, mean, rsi, smoothed
from strategies.indicators.series import crossed, ema, highest, lowest, lwma, previous, sma, smma, stddev

__all__ = [
    "adx",
    "adx_wilder",
    "atr",
    "bollinger",
    "cci",
    "crossed",
    "donchian",
    "ema",
    "highest",
    "ichimoku",
    "lowest",
    "lwma",
    "macd",
    "mean",
    "momentum",
    "previous",
    "rsi",
    "sar",
    "sma",
    "smma",
    "smoothed",
    "stddev",
    "stochastic",
    "williams",
]
