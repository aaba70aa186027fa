"""The twelve values that describe a bar. Each depends on that bar and earlier ones only."""

import numpy as np
from numpy.typing import NDArray

from strategies import indicators
from strategies.base import Bars, Floats, Vector

NAMES = ("move", "high", "low", "volume", "hour", "weekday", "month", "RSI", "CCI", "ATR", "MACD", "MACD signal")
WIDTH = len(NAMES)
WARMUP = 100
"""Bars before the first one whose values are complete."""


def hours(bars: Bars) -> NDArray[np.int64]:
    return bars["time"] // 3600 % 24


def volatility(bars: Bars) -> Floats:
    """The mean true range of the last hundred bars; never 0, so that it can divide."""
    return np.maximum(indicators.atr(bars, WARMUP), 1e-7 * bars["close"])


def _columns(bars: Bars) -> list[Floats]:
    weekday = (bars["time"] // 86400 + 4) % 7  # Sunday is 0, as in MetaTrader
    month = bars["time"].astype("datetime64[s]").astype("datetime64[M]").astype(int) % 12 + 1
    return [
        *(bars[price] - bars["open"] for price in ("close", "high", "low")),
        bars["volume"] / 1000,
        *(stamp.astype(float) for stamp in (hours(bars), weekday, month)),
        indicators.rsi(bars["close"]),
        indicators.cci(bars),
        indicators.atr(bars),
        *indicators.macd(bars["close"]),
    ]


def raw(bars: Bars) -> Vector:
    """[bars][12], as the articles feed them."""
    return np.stack(_columns(bars), axis=1, dtype=np.float32)


def scaled(bars: Bars) -> Vector:
    """[bars][12], each about as large as 1 in any market: prices in units of volatility, and time as waves."""
    move, high, low, volume, hour, weekday, month, rsi, cci, atr, main, signal = _columns(bars)
    unit = volatility(bars)
    columns = [
        1.5 * move / unit,
        2 * high / unit - 1,
        2 * low / unit + 1,
        2 * np.log((volume + 1e-3) / (indicators.mean(volume, WARMUP) + 1e-3)),
        *(np.sin(2 * np.pi * phase) for phase in (hour / 24, weekday / 7, month / 12)),
        (rsi - 50) / 12,
        cci / 100,
        4 * (atr / unit - 1),
        1.5 * main / unit,
        1.5 * signal / unit,
    ]
    return np.stack(columns, axis=1, dtype=np.float32).clip(-6, 6)


def position_code(window: int) -> Vector:
    """[window * 12]: what the articles add to a state to tell its bars apart."""
    bar, value = np.ogrid[:window, :WIDTH]
    angle = bar / 10000 ** ((2 * value + 1) / (WIDTH + 1))
    return np.where(value % 2, np.cos(angle), np.sin(angle)).astype(np.float32).ravel()
