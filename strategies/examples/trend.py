"""Follows the daily trend on H1: enters as a pullback ends, and trails a stop behind the close.

It shows how to write one. It is not known to have an edge: `validate` says whether it has one on your bars.
"""

from strategies import Plan, indicators, parameter
from strategies.base import Bars, Situation

DAYS = parameter("days", 200, [50, 100, 200])
TRAIL = parameter("trail", 4.0, [2.0, 3.0, 4.0, 6.0])
WARMUP = 100


def decide(bars: Bars, situation: Situation) -> Plan:
    close, distance = bars["close"][-1], TRAIL * indicators.atr(bars[-WARMUP:], 24)[-1]
    if situation.units:  # a stop never moves away from the price, so this trails it
        return Plan(situation.units, "riding the trend", stop=close - situation.units * distance)

    days = situation.history(timeframe="D1")["close"]
    if len(days) < DAYS:
        return Plan(0, f"waiting for {DAYS} days of history")
    side = 1 if days[-1] > days[-DAYS:].mean() else -1
    recent = bars["close"][-WARMUP:]
    if indicators.crossed(recent, indicators.sma(recent, 20))[-1] == side:
        return Plan(side, "a pullback in the daily trend has ended", stop=close - side * distance)
    return Plan(0, "waiting for a pullback to end")
