"""What a learner's net sees of the market: a window of features, or in a model of format 1 some products of them."""

from collections.abc import Hashable, Sequence
from typing import Any, Protocol, Self

import numpy as np
from pydantic import TypeAdapter

from kernels.errors import UserError
from strategies import features
from strategies.base import Bars, Vector
from strategies.settings import LearnerSettings
from strategies.terms import Product

FEWEST_BARS = 200
"""To train on, after the warm-up and without the held-back ones."""
_TERMS = TypeAdapter(list[Product])


def warmup(settings: LearnerSettings) -> int:
    """Closed bars before the first decision."""
    return features.WARMUP + settings.window


def needed_bars(settings: LearnerSettings) -> int:
    return warmup(settings) + int(np.ceil(FEWEST_BARS / (1 - settings.holdout)))


def held_back_from(settings: LearnerSettings, bars: Bars) -> int:
    """The place of the first bar that is kept out of training."""
    first, usable = warmup(settings), 1 - settings.holdout
    if len(bars) < (needed := needed_bars(settings)):
        raise UserError(f"Too few bars to train on: there are {len(bars):,}, and it takes at least {needed:,}.")
    return first + round((len(bars) - first) * usable)


class Sight(Hashable, Protocol):
    """A state is the last `window` rows, flattened, plus `code`."""

    window: int
    width: int
    code: Vector

    def rows(self, bars: Bars) -> Vector:
        """[bars][width]"""

    def finding(self) -> str:
        """What the screen found, as sentences and a space; nothing if there is no screen."""

    def dump(self) -> Any: ...


class Inputs:
    def __init__(self, settings: LearnerSettings, terms: Sequence[Product] = ()) -> None:
        self.terms, self._screen = list(terms), settings.screen
        self._features = features.scaled if settings.features == "scaled" else features.raw
        self.window, self.width = (1, self._screen.size) if self._screen else (settings.window, features.WIDTH)
        coded = settings.position_code and not self._screen
        self.code = features.position_code(self.window) if coded else np.zeros(self.window * self.width, np.float32)

    def rows(self, bars: Bars) -> Vector:
        values = self._features(bars)
        if not self._screen:
            return values
        rows = np.zeros((len(bars), self.width), np.float32)
        for place, term in enumerate(self.terms):
            rows[:, place] = term.values(values, bars["time"])
        return rows

    def finding(self) -> str:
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
