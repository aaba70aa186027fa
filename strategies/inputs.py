"""What a learner's net sees of the market: a window of features, or the terms that a screen found in it."""

from typing import Any, Self

import numpy as np
from pydantic import TypeAdapter

from kernels.errors import UserError
from strategies import features
from strategies.base import Bars, Tables, Vector
from strategies.screening import Term, screen
from strategies.settings import LearnerSettings

FEWEST_BARS = 200
"""To train on, after the warm-up and without the held-back ones."""
_TERMS = TypeAdapter(list[Term])


def warmup(settings: LearnerSettings) -> int:
    """Closed bars before the first decision."""
    return features.WARMUP + settings.window


def held_back_from(settings: LearnerSettings, bars: Bars) -> int:
    """The place of the first bar that is kept out of training."""
    first, usable = warmup(settings), 1 - settings.holdout
    needed = first + int(np.ceil(FEWEST_BARS / usable))
    if len(bars) < needed:
        raise UserError(f"Too few bars to train on: there are {len(bars):,}, and it takes at least {needed:,}.")
    return first + round((len(bars) - first) * usable)


class Inputs:
    """A state is the last `window` rows, flattened, plus `code`."""

    def __init__(self, settings: LearnerSettings, terms: list[Term]) -> None:
        self.terms, self._screen = terms, settings.screen
        self._features = features.scaled if settings.features == "scaled" else features.raw
        self.window, self.width = (1, self._screen.size) if self._screen else (settings.window, features.WIDTH)
        coded = settings.position_code and not self._screen
        self.code = features.position_code(self.window) if coded else np.zeros(self.window * self.width, np.float32)

    @classmethod
    def fit(cls, settings: LearnerSettings, bars: Bars, tables: Tables) -> Self:
        """Screens on the bars that are not held back."""
        inputs, first, end = cls(settings, []), warmup(settings), held_back_from(settings, bars)
        fills = first + np.flatnonzero(tables.may_trade[first : end - 1])
        if not len(fills):
            raise UserError("There is nothing to learn: every training bar falls in risk.quiet_hours.")
        if settings.screen:
            bars = bars[:end]
            # A position is held through the quiet bars after it, so their moves count with its own.
            gains = np.add.reduceat((tables.long - tables.short)[: end - 1] / 2, fills)
            moves = (gains / tables.price_value[fills] / features.volatility(bars)[fills - 1]).clip(-5, 5)
            values, size = inputs._features(bars), settings.screen.size
            inputs.terms = screen(values, bars["time"], fills - 1, moves, settings.window, size)
        return inputs

    def rows(self, bars: Bars) -> Vector:
        """[bars][width]"""
        values = self._features(bars)
        if not self._screen:
            return values
        rows = np.zeros((len(bars), self.width), np.float32)
        for place, term in enumerate(self.terms):
            rows[:, place] = term.values(values, bars["time"])
        return rows

    @property
    def found(self) -> bool:
        """False if a screen looked, and saw only chance."""
        return not self._screen or any(term.significant for term in self.terms)

    def finding(self) -> str:
        """What the screen found, as a sentence and a space; nothing if there is no screen."""
        found = [str(term) for term in self.terms if term.significant]
        if not found:
            return "Nothing in the training bars foretold the next move beyond chance. " if self._screen else ""
        more = f"; and {len(found) - 3} more" if len(found) > 3 else ""
        return f"In the training bars the next move followed: {'; '.join(found[:3])}{more}. "

    def dump(self) -> Any:
        return _TERMS.dump_python(self.terms, mode="json")

    @classmethod
    def restore(cls, settings: LearnerSettings, dumped: Any) -> Self:
        return cls(settings, _TERMS.validate_python(dumped))
