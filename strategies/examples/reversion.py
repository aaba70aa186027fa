"""Fades a close outside the Bollinger bands, aims for their middle, and gives up after some bars.

It shows how to write one. It is not known to have an edge: `validate` says whether it has one on your bars.
"""

from strategies import Plan, indicators, parameter
from strategies.base import Bars, Situation

PERIOD = parameter("period", 20, [14, 20, 30, 50])
WIDTH = parameter("width", 2.5, [2.0, 2.5, 3.0])
PATIENCE = parameter("patience", 12, [6, 12, 24])
WARMUP = 60


def decide(bars: Bars, situation: Situation) -> Plan:
    if situation.entry_time is not None:
        bars_held = 1 + len(bars) - bars["time"].searchsorted(situation.entry_time, "right")
        return Plan(0, "its time is up") if bars_held >= PATIENCE else Plan(situation.units, "waiting for the middle")

    upper, middle, lower = (band[-1] for band in indicators.bollinger(bars[-PERIOD:], PERIOD, WIDTH))
    close = bars["close"][-1]
    if lower <= close <= upper:
        return Plan(0, "inside the bands")
    side = 1 if close < lower else -1
    return Plan(side, "a close outside the bands", stop=close - (middle - close), target=middle)
