"""A genetic search, for a grid too large to try whole."""

import numpy as np

from bot.research.search.choosing import neighbours, plateaus
from bot.research.search.space import Places, Space
from strategies.base import Floats

PARENTS = 0.05
"""The share of the settings so far that breed."""
MUTATION = 0.1
"""The usual size of a mutation, as a share of an axis."""


def drawn(space: Space, count: int, random: np.random.Generator) -> Places:
    return np.sort(random.choice(space.size, count, replace=False))


def offspring(space: Space, places: Places, scores: Floats, count: int, random: np.random.Generator) -> Places:
    """Up to `count` untried places: first the neighbours of the best, which a plateau is judged by, then children."""
    best = places[np.argsort(-np.nan_to_num(scores, nan=-np.inf), kind="stable")]
    level = places[np.argsort(-np.nan_to_num(plateaus(space, places, scores), nan=-np.inf), kind="stable")]
    beside = _untried(neighbours(space, np.transpose([level[:count], best[:count]]).ravel()), places)[: count // 2]
    parents = best[: max(int(PARENTS * len(best)), min(4, len(best)))]
    # Squaring favours the better parents.
    mothers, fathers = parents[(random.random((2, 4 * count)) ** 2 * len(parents)).astype(int)]
    children = np.zeros(4 * count, np.int64)
    for number, axis in enumerate(space.axes):
        size = len(axis.values)
        steps = space.steps(np.where(random.random(len(children)) < 0.5, mothers, fathers), number)
        near = steps + np.rint(random.standard_t(3, len(steps)) * max(MUTATION * size, 1)).astype(int)
        mutants = near.clip(0, size - 1) if axis.is_ordered else random.integers(size, size=len(steps))
        children += np.where(random.random(len(steps)) < 1.5 / len(space.axes), mutants, steps) * space.stride(number)
    strangers = random.integers(space.size, size=4 * count)
    return np.sort(_untried(np.concatenate([beside, children, strangers]), places)[:count])


def _untried(candidates: Places, tried: Places) -> Places:
    """Each once, in their order."""
    once = candidates[np.sort(np.unique(candidates, return_index=True)[1])]
    return once[~np.isin(once, tried)]
