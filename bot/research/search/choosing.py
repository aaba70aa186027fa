"""From the marks of the settings to the one to trade."""

import numpy as np
from numpy.typing import NDArray

from bot.research.search.space import Places, Space
from strategies.base import Floats


def ratios(sums: NDArray[np.floating], bars: float) -> Floats:
    """The Sharpe ratio of one bar, from [..., 2]: the sum of so many bars' results, and of their squares."""
    mean, squares = sums[..., 0] / np.float64(bars), sums[..., 1] / np.float64(bars)
    return mean / np.sqrt(np.maximum(squares - mean**2, 1e-6 * squares) + 1e-30)


def plateaus(space: Space, places: Places, scores: Floats) -> Floats:
    """Half a setting's own score, and half the mean of its neighbours', one step away along each ordered axis.

    So a lone spike counts half, and still more than the settings beside it.
    """
    ordered = [number for number, axis in enumerate(space.axes) if axis.is_ordered and len(axis.values) > 1]
    around = np.zeros(len(scores))
    for axis in ordered:
        below, above = (_beside(space, places, scores, axis, side) for side in (-1, 1))
        # A neighbour that is off the grid, failed or untried is taken to be no better than what is known.
        known = np.fmin(below, above)
        stand_in = np.minimum(scores, np.nan_to_num(known))
        around += np.where(np.isnan(below), stand_in, below) + np.where(np.isnan(above), stand_in, above)
    return (scores + around / (2 * len(ordered))) / 2 if ordered else scores


def neighbours(space: Space, places: Places) -> Places:
    """Of the first place, then of the second, and so on."""
    found = [
        np.where(_has_step(space, places, axis, side), places + side * space.stride(axis), places)
        for axis in range(len(space.axes))
        for side in (-1, 1)
    ]
    return np.transpose(found).ravel()


def _has_step(space: Space, places: Places, axis: int, side: int) -> NDArray[np.bool_]:
    return space.steps(places, axis) != (0 if side < 0 else space.shape[axis] - 1)


def _beside(space: Space, places: Places, scores: Floats, axis: int, side: int) -> Floats:
    wanted = places + side * space.stride(axis)
    rows = places.searchsorted(wanted).clip(max=len(places) - 1)
    return np.where((places[rows] == wanted) & _has_step(space, places, axis, side), scores[rows], np.nan)
