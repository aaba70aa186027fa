"""A genetic population's champion as a trader."""

from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from kernels.device import Device
from kernels.net import Weights
from kernels.scoring import Chooser, Series
from strategies import models
from strategies.base import FOR_EVER, Bars, Causal, Signal, Situation, Vector
from strategies.evidence import Evidence
from strategies.inputs import Sight, warmup
from strategies.learner import Card, Learner
from strategies.settings import GeneticSettings


class Champion(Learner):
    def __init__(self, settings: GeneticSettings, inputs: Sight, card: Card, device: Device) -> None:
        self.settings, self.inputs, self.card = settings, inputs, card
        self.warmup = warmup(settings)
        self.chooser = Chooser(
            device, settings.net_layers, inputs.window, inputs.code,
            output=settings.output, sampled=settings.sampled, first_layer=settings.first_net_layer,
        )  # fmt: skip
        self.weights: Weights = {}
        self.evidence = Evidence()
        self._levels = Causal(self._choose, latest=lambda bars: self._choose(bars, len(bars)))
        how = "drew" if settings.sampled else "chose"
        sides = {-1: "short", 0: "flat", 1: "long"}
        self._signals = {units: Signal(units, f"the champion {how} {side}") for units, side in sides.items()}

    def series(self, rows: Vector, bars: Bars, first: int, end: int) -> Series:
        """The states from which the bars `first` to `end - 1` are traded."""
        return Series(rows[first - self.inputs.window : end - 1], bars["time"][first - 1 : end - 1])

    def preview(self, bars: Bars) -> None:
        if self.evidence.suffices(self.settings):
            self._levels.preview(bars)

    def decide(self, bars: Bars, situation: Situation) -> Signal:
        if not self.evidence.suffices(self.settings):
            return Signal(0, f"flat: {self.evidence.objection(self.settings)}")
        return self._signals[self._levels.last(bars)]

    def steady_until(self, time: int) -> int:
        return self._levels.steady_until(time) if self.evidence.suffices(self.settings) else FOR_EVER

    def explain(self) -> None:
        self.card.note = self.inputs.finding() + self.evidence.verdict(self.settings)

    def model(self) -> models.SavedModel:
        state = {"inputs": self.inputs.dump(), "evidence": self.evidence}
        return models.SavedModel(self.card, state, {f"champion.{name}": w for name, w in self.weights.items()})

    def save(self, path: Path) -> None:
        self.explain()
        models.write(path, self.model())

    @classmethod
    def restore(cls, model: models.SavedModel, settings: GeneticSettings, inputs: Sight, device: Device) -> Self:
        champion = cls(settings, inputs, model.card, device)
        champion.weights, champion.evidence = model.under("champion."), Evidence(*model.state["evidence"])
        return champion

    def _choose(self, bars: Bars, first: int = 0) -> NDArray[np.int8]:
        """The units wanted after each bar, once `first` of them have closed."""
        levels, first = np.zeros(len(bars), np.int8), max(first, self.warmup)
        if len(bars) >= first:
            series = self.series(self.inputs.rows(bars), bars, first, len(bars) + 1)
            levels[first - 1 :] = self.chooser.answers(self.weights, series, self.card.seed)[:, 0]
        return levels
