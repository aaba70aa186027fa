"""Tries the settings, and chooses among them on the bars up to each of several times."""

from collections.abc import Sequence

import numpy as np

from bot.research.search import breeding, overfitting
from bot.research.search.batches import Batches
from bot.research.search.choosing import plateaus, ratios
from bot.research.search.ranking import Scorecard
from bot.research.search.space import Places, Space
from kernels.errors import UserError
from strategies.base import Floats

YEAR = 365.25 * 86_400
GENERATIONS = 5
"""For each choice."""


class Blocks:
    """The history, cut at the ends of the tuning stretches and into equal parts."""

    def __init__(self, times: Places, ends: Sequence[int]) -> None:
        """`times` are those of all the bars. There is one choice before each of the `ends`, and one on all the bars."""
        parts = times[len(times) * np.arange(1, overfitting.PARTS) // overfitting.PARTS].tolist()
        self.cuts = sorted({*parts, *ends})
        self.parts = [0, *(self.cuts.index(time) + 1 for time in parts)]
        """The first block of each part."""
        self.known = [*(self.cuts.index(end) + 1 for end in ends), len(self.cuts) + 1]
        """For each choice, the blocks that it may know of."""
        self.bars = [*times.searchsorted(ends).tolist(), len(times)]
        self.annual = float(np.sqrt(len(times) * YEAR / (times[-1] - times[0])))


class Sweep:
    """A choice is made among settings that were found, and scored, on its own bars alone."""

    def __init__(self, space: Space, blocks: Blocks, batches: Batches, budget: int, seed: int) -> None:
        self.space, self._blocks = space, blocks
        choices, random = len(blocks.known), np.random.default_rng(seed)
        self._fair = np.arange(space.size) if space.size <= budget else breeding.drawn(space, -(-budget // 3), random)
        """The places that were tried with no regard to any result."""
        self.marks = batches.rank(self._fair)
        self._candidates: list[Places] = []
        for choice in range(choices):
            for generation in range(GENERATIONS):
                places, left = self.marks.places, min(budget, space.size) - len(self.marks.places)
                if count := left // ((choices - choice) * GENERATIONS - generation):
                    children = breeding.offspring(space, places, self.scores(choice), count, random)
                    self.marks = Scorecard.joined([self.marks, batches.rank(children)]) if len(children) else self.marks
            self._candidates.append(self.marks.places)

    @property
    def failed(self) -> int:
        return int(np.isnan(self.marks.sums[:, 0, 0]).sum())

    def scores(self, choice: int) -> Floats:
        """Each setting's annual Sharpe ratio on the bars that this choice may know of."""
        blocks = self._blocks
        known = np.einsum("sbk->sk", self.marks.sums[:, : blocks.known[choice]])
        return ratios(known, blocks.bars[choice]) * blocks.annual

    def choose(self, choice: int) -> list[tuple[int, float]]:
        """The plateau and the peak, each as its place and its score."""
        places = self._candidates[choice]
        scores = self.scores(choice)[self.marks.places.searchsorted(places)]
        if np.isnan(scores).all():
            raise UserError(f"Every setting failed. The first: {next(iter(self.marks.errors.values()))}")
        rows = np.nanargmax(plateaus(self.space, places, scores)), np.nanargmax(scores)
        return [(int(places[row]), float(scores[row])) for row in rows]

    def strike(self, place: int, error: str) -> None:
        """For a setting that failed only once it was traded."""
        self.marks.sums[self.marks.places.searchsorted(place)] = np.nan
        self.marks.errors[place] = error

    def overfit_probability(self) -> float | None:
        """Bred settings are left out: they were picked for doing well in both halves."""
        sample = np.random.default_rng(0).permutation(self._fair)[: overfitting.MOST_SETTINGS]
        sums = self.marks.sums[self.marks.places.searchsorted(sample)]
        return overfitting.overfit_probability(np.add.reduceat(sums, self._blocks.parts, axis=1), self._blocks.bars[-1])
