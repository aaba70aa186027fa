"""The demo's own strategy file, which shows resting orders and targets."""

from strategies import Plan
from strategies.base import Bars, Situation


def decide(bars: Bars, situation: Situation) -> Plan | list[Plan]:
    if situation.units:
        return Plan(situation.units, "waiting for the stop or the target")
    high, low = bars["high"][-12:].max(), bars["low"][-12:].min()
    height = high - low
    up, down = high + height / 10, low - height / 10
    return [
        Plan(1, "a break above the last 12 hours", entry=up, stop=up - height / 2, target=up + height),
        Plan(-1, "a break below the last 12 hours", entry=down, stop=down + height / 2, target=down - height),
    ]
