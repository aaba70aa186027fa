"""Strategies that learn nothing, to measure the learners against."""

import random
from collections.abc import Callable

from strategies.base import FOR_EVER, Bars, Causal, Signal, Situation, Strategy
from strategies.indicators import mean


class Constant(Strategy):
    def __init__(self, units: int, reason: str) -> None:
        self._signal = Signal(units, reason)

    def decide(self, bars: Bars, situation: Situation) -> Signal:
        return self._signal

    def steady_until(self, time: int) -> int:
        return FOR_EVER


class Random(Strategy):
    """Long, short or flat by lot. The draw depends on the seed and the bar alone, so a restart changes nothing."""

    def __init__(self, seed: int) -> None:
        self._seed = seed

    def decide(self, bars: Bars, situation: Situation) -> Signal:
        return Signal(random.Random(self._seed << 40 | situation.time).randint(-1, 1), "drawn at random")


class Crossover(Strategy):
    warmup = 30
    _ABOVE = Signal(1, "the 10-bar mean is above the 30-bar mean")
    _BELOW = Signal(-1, "the 10-bar mean is not above the 30-bar mean")

    def __init__(self) -> None:
        self._above = Causal(lambda bars: mean(bars["close"], 10) > mean(bars["close"], 30))

    def preview(self, bars: Bars) -> None:
        self._above.preview(bars)

    def decide(self, bars: Bars, situation: Situation) -> Signal:
        return self._ABOVE if self._above.last(bars) else self._BELOW

    def steady_until(self, time: int) -> int:
        return self._above.steady_until(time)


BASELINES: dict[str, Callable[[int], Strategy]] = {
    "flat": lambda seed: Constant(0, "always flat"),
    "hold": lambda seed: Constant(1, "buy and hold"),
    "random": Random,
    "crossover": lambda seed: Crossover(),
}
"""Each baseline by name, made from a seed."""
