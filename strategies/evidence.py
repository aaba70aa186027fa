"""A model's record on bars that it had not learnt from, which decides whether it may trade."""

import math
from typing import NamedTuple

from strategies.settings import LearnerSettings

MEMORY = 10_000
"""Bars after which a result counts about a third as much."""


class Evidence(NamedTuple):
    """The sum of the bars' net profits, and of their squares."""

    total: float = 0.0
    squares: float = 0.0
    found: bool = True
    """False if the screen found nothing. Any profit is then luck, and no record suffices."""

    @property
    def t(self) -> float:
        """How many standard errors the net profit is above zero."""
        return self.total / math.sqrt(self.squares) if self.squares > 0 else 0.0

    def after(self, profit: float) -> Evidence:
        kept = 1 - 1 / MEMORY
        return Evidence(kept * self.total + profit, kept * kept * self.squares + profit * profit, self.found)

    def suffices(self, settings: LearnerSettings) -> bool:
        return not settings.holdout or (self.found and self.t >= settings.min_t)

    def objection(self, settings: LearnerSettings) -> str:
        if not self.found:
            return "no proven edge: nothing in its training bars foretold a move"
        shown = 10 * self.t // 1 / 10  # rounded down, so that a near miss does not read as the mark itself
        return f"no proven edge after costs on held-back bars (t = {shown:.1f}, needs {settings.min_t:g})"

    def verdict(self, settings: LearnerSettings) -> str:
        if not settings.holdout:
            return "No bars were held back, so it trades unproven."
        if self.suffices(settings):
            return (
                f"It trades: its net profit on held-back bars has t = {self.t:.1f}, and {settings.min_t:g} is needed."
            )
        return f"It stays flat: {self.objection(settings)}."
