"""The two learners behind a screen. It says what move to expect, and they decide what to hold at these costs.

A faint edge is a thirtieth of a bar's noise, so they are taught with the screen's forecast in the place of each move.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from kernels.device import Device
from kernels.scoring import Series
from strategies.base import FOR_EVER, Bars, History, Signal, Situation, Vector
from strategies.evd import DAY, Evd, Lesson, Moment
from strategies.genetic import Champion
from strategies.learner import Card, Learner
from strategies.screen.forecast import LAST_DRIFT, STRAIN, VOLATILITY, WIDTH
from strategies.screen.guide import Guide
from strategies.settings import EvdSettings, GeneticSettings

NEWS = 0.5
"""EVD learns from new bars' surprises too, cut down to this share of the usual drift. In training it does not:
the screen has learnt from those."""
MOST_DISCOUNT = 0.98


class Guided(Learner):
    guide: Guide
    settings: Any

    def follow(self, guide: Guide) -> None:
        self.guide, self.lookback, self.learns = guide, guide.lookback, guide.is_proven(self.settings)

    def preview(self, bars: Bars) -> None:
        """`preview_market` has done it."""

    def steady_until(self, time: int) -> int:
        return time if self.learns else FOR_EVER

    def explain(self) -> None:
        self.guide.explain(self.card, self.settings)

    def _unproven(self) -> Signal:
        return Signal(0, f"flat: {self.guide.objection(self.settings)}")


class GuidedChampion(Guided, Champion):
    """Its net stays as it is. What it learns is whether the edge is still there."""

    def __init__(self, settings: GeneticSettings, guide: Guide, card: Card, device: Device) -> None:
        super().__init__(settings, guide, card, device)
        self.follow(guide)
        self._chosen: list[int] = []

    def preview_market(self, histories: Mapping[str, History]) -> None:
        if self.learns:
            self.guide.preview(histories)
        if self.learns and self.guide.places:
            self._chosen = self._levels_of(self.guide.readings[:-1], list(self.guide.places))

    def decide(self, bars: Bars, situation: Situation) -> Signal:
        if not self.learns:
            return self._unproven()
        reading, time = self.guide.reading(bars, situation), bars["time"].item(-1)
        experience = np.array([*divmod(time, DAY), reading[STRAIN]], np.float32)
        if objection := self.guide.objection(self.settings):
            return Signal(0, f"flat: {objection}", experience=experience)
        place = self.guide.places.get(time) if self._chosen else None
        level = self._levels_of(reading[None], [time])[0] if place is None else self._chosen[place]
        return Signal(level, self._signals[level].reason, experience=experience)

    def learn(self, experience: Vector) -> None:
        day, second, strain = experience.tolist()
        self.card.last_bar = max(self.card.last_bar, int(day) * DAY + int(second))
        self.guide.note(strain)

    def _levels_of(self, readings: Vector, times: list[int]) -> list[int]:
        series = Series(readings[:, :WIDTH], np.array(times))
        return self.chooser.answers(self.weights, series, self.card.seed)[:, 0].astype(int).tolist()


class GuidedEvd(Guided, Evd):
    """An experience ends with the last bar's forecast, the side that the screen held on it, and its strain."""

    def __init__(self, settings: EvdSettings, guide: Guide, card: Card, device: Device) -> None:
        self._style = style = guide.forecast.style
        self._worth = max(2 * style.drift, style.cost)
        """Rewards are counted in this, so that what matters is about as large as 1."""
        # It must look at least as far ahead as a trade lasts.
        discount = max(settings.discount, min(1 - 0.5 / max(style.holds, 1), MOST_DISCOUNT))
        super().__init__(settings.model_copy(update={"discount": discount}), guide, card, device)
        self.follow(guide)

    def preview_market(self, histories: Mapping[str, History]) -> None:
        if self.learns and self.mode == "trading":  # training has previewed all its episodes at once
            self.guide.preview(histories)

    def decide(self, bars: Bars, situation: Situation) -> Signal:
        return super().decide(bars, situation) if situation.books else self._unproven()

    def _see(self, bars: Bars, situation: Situation) -> tuple[Vector, float, Vector]:
        reading = self.guide.reading(bars, situation)
        return reading[:WIDTH], reading.item(VOLATILITY), reading[LAST_DRIFT:]

    def _taught(self, now: Moment, experience: Vector) -> Lesson:
        drift, side, _ = experience[-3:].tolist()
        rent, move = self._style.rent, (now.gain_long - now.gain_short) / 2
        news = min(NEWS * self._style.drift, 1.0) if self.mode == "trading" else 0.0
        noise = (1 - news) * (move - drift)
        # What the screen alone makes is taken off every action alike. That changes no choice, and keeps values small.
        base = side * drift - abs(side) * rent
        long, short = now.gain_long - noise - rent - base, now.gain_short + noise - rent - base
        reward = now.reward
        if self.settings.reward == "equity":
            reward = (reward - now.held * noise - abs(now.held) * rent - base) / self._worth
        return Lesson([gain / self._worth for gain in (short, -base, long)], reward, now.cost / self._worth)

    def _objection(self) -> str:
        return self.guide.objection(self.settings)

    def _remember(self, experience: Vector) -> None:
        super()._remember(experience)
        if self.mode == "trading":
            self.guide.note(experience.item(-1))
