"""The range in which stops, targets and trailing are measured."""

import numpy as np

from strategies.base import Bars, Floats
from strategies.indicators import atr

PERIOD = 14
LONG_PERIOD = 200
LEAST_SHARE = 0.5


def stop_range(bars: Bars) -> Floats:
    """ATR(14), but at least half of ATR(200): a few dead hours must not make a tiny stop and a huge position."""
    usual = atr(bars, LONG_PERIOD)
    early = atr(bars[:LONG_PERIOD], 1)
    usual[:LONG_PERIOD] = early.cumsum() / np.arange(len(early)).clip(min=1)
    return np.maximum(atr(bars, PERIOD), LEAST_SHARE * usual)
