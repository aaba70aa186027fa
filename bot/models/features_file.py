"""The `features` in a user's own file, which the screen may use besides its own clues."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bot.models.lookahead import refuse_unfair
from bot.models.script import MAX_BYTES, Script
from bot.text import printable, read_text
from kernels.errors import UserError
from strategies.base import FEATURES_LOOKBACK, Bars, Floats


class FeaturesFile:
    def __init__(self, file: Path, digest: str | None = None) -> None:
        """With a model's `digest`, no file is run but the very one that it was trained with."""
        self.file = file.resolve()
        self.digest = hashlib.sha256(read_text(self.file, MAX_BYTES).replace("\r\n", "\n").encode()).hexdigest()
        if digest not in (None, self.digest):
            raise UserError(f"{file} has changed since the model was trained with it: restore it, or train again.")
        self._script: Script | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_script": None}

    def __call__(self, bars: Bars) -> dict[str, Floats]:
        script = self._script = self._script or Script(self.file)
        if not callable(function := script.names.get("features")):
            raise UserError(f"{self.file} has no function features(bars).")
        answer = script.call(function, bars.copy())
        if not (isinstance(answer, Mapping) or hasattr(answer, "columns")) or not len(answer.keys()):
            raise UserError(f"{self.file.name}: features must return a dict of named arrays, not {answer!r:.60}.")
        return {printable(str(name)[:60]): self._numbers(name, answer[name], len(bars)) for name in answer}

    def check(self, bars: Bars) -> None:
        refuse_unfair(self, bars, f"{self.file.name}: features", FEATURES_LOOKBACK)

    def _numbers(self, name: object, values: Any, count: int) -> Floats:
        try:
            numbers = np.array(values, float)
        except TypeError, ValueError:
            raise UserError(f"{self.file.name}: the feature {name!r:.60} is not an array of numbers.") from None
        if numbers.shape != (count,):
            raise UserError(
                f"{self.file.name}: the feature {name!r:.60} has the shape {numbers.shape}. "
                f"It needs one value for each of the {count:,} bars."
            )
        return np.where(np.isfinite(numbers), numbers, np.nan)
