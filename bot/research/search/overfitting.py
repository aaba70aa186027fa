"""The probability of backtest overfitting, by symmetric cross-validation (Bailey, Borwein, Lopez de Prado and Zhu)."""

import numpy as np
from numpy.typing import NDArray

from bot.research.search.choosing import ratios

PARTS = 16
"""Of the history, equally long."""
SPLITS = 200
"""Each is used both ways round."""
MOST_SETTINGS = 10_000
"""A sample of more."""


def overfit_probability(sums: NDArray[np.float32], bars: int) -> float | None:
    """How often the best setting on half of the parts is below the median on the other half.

    `sums` is [settings][PARTS][2], and `bars` is their number in all the parts.
    """
    sums = sums[~np.isnan(sums[:, 0, 0])]
    if len(sums) < 2 or not sums.any():
        return None
    first_half = np.random.default_rng(0).permuted(np.tile(np.arange(PARTS) % 2, (SPLITS, 1)), axis=1)
    halves = [
        ratios(np.tensordot(half.astype(np.float32), sums, (1, 1)), bars / 2) for half in (first_half, 1 - first_half)
    ]
    below = []
    for chosen_on, judged_on in halves, halves[::-1]:
        own = judged_on[np.arange(SPLITS), chosen_on.argmax(axis=1), None]
        below.append(np.sign((judged_on > own).sum(axis=1) - (judged_on < own).sum(axis=1)))
    return float(np.mean(below) + 1) / 2
