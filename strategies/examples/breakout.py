"""A London breakout on H1: trades the first break of the Asian range, and is flat by the evening.

It shows how to write one. It is not known to have an edge: `validate` says whether it has one on your bars.
Hours are on the server's clock, where London usually opens at 10:00.
"""

from strategies import Plan, parameter
from strategies.base import Bars, Situation

REWARD = parameter("reward", 2.0, [1.0, 1.5, 2.0, 3.0])
OPENS = parameter("opens", 10, [9, 10, 11])
RANGE_STARTS, LAST_ENTRY, CLOSES = 2, 15, 22
HOUR, DAY = 3600, 86_400


def decide(bars: Bars, situation: Situation) -> Plan | list[Plan]:
    midnight, hour = situation.time // DAY * DAY, situation.time % DAY // HOUR
    if not OPENS <= hour < CLOSES:
        return Plan(0, "outside the session")
    if situation.units:
        return Plan(situation.units, "waiting for the stop or the target")

    today = bars[bars["time"].searchsorted(midnight + RANGE_STARTS * HOUR) :]
    asia = today[: today["time"].searchsorted(midnight + OPENS * HOUR)]
    if hour > LAST_ENTRY or len(asia) < 4:
        return Plan(0, "no entry at this hour")
    high, low = asia["high"].max(), asia["low"].min()
    margin = (high - low) / 10
    up, down = high + margin, low - margin
    if not down < today["low"].min() <= today["high"].max() < up:
        return Plan(0, "today's range has been broken")

    # A bracket: both orders rest at the broker, and the first to fill cancels the other.
    return [
        Plan(1, "a break above the Asian range", entry=up, stop=low, target=up + REWARD * (up - low)),
        Plan(-1, "a break below the Asian range", entry=down, stop=high, target=down - REWARD * (high - down)),
    ]
