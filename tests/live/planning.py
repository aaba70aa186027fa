"""A strategy file that makes every kind of plan, by a hash of the bar's time."""

from random import Random

from strategies import Plan


def decide(bars, situation):
    luck, close = Random(situation.time), bars["close"][-1]
    step, side = (bars["high"] - bars["low"])[-14:].mean(), luck.choice([1, -1])
    kind = luck.choice(["market", "bracket", "bracket", "limit", "flat"] + ["trail"] * 6 * abs(situation.units))
    if kind == "trail":
        side = situation.units
        return Plan(side, "trail", stop=close - side * step, target=close + side * 2 * step)
    if kind == "market":
        return Plan(side, "market", stop=close - side * 2 * step, target=close + side * 2 * step)
    if kind == "limit":
        return Plan(side, "limit", entry=close - side * step / 2, stop=close - side * 2 * step)
    if kind == "flat":
        return 0
    return [
        Plan(
            side, "bracket", entry=close + side * step / 2, stop=close - side * 2 * step, target=close + side * 3 * step
        )
        for side in (1, -1)
    ]
