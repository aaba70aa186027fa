"""Heat maps of the settings' scores."""

from itertools import combinations

import numpy as np

from bot.research.search.result import HeatMap
from bot.research.search.space import Places, Space
from strategies.base import Floats
from strategies.parameters import Value

MOST_CELLS = 30
"""Along one side. More values share cells."""
MOST_AXES = 4


def heat_maps(space: Space, places: Places, scores: Floats, best: int) -> list[HeatMap]:
    """One for each pair of the names that matter most, and the first for the two that matter most of all."""
    known = ~np.isnan(scores)
    places, scores = places[known], scores[known]
    sides = {axis: _side(space, places, axis, best) for axis, size in enumerate(space.shape) if size > 1}
    effects = {axis: np.nanstd(_means(cells, scores, len(labels))) for axis, (cells, labels) in sides.items()}
    axes = sorted(sides, key=lambda axis: -effects[axis])[:MOST_AXES]
    pairs: list[tuple[int, int | None]] = [*combinations(axes, 2)]
    maps = []
    for across, down in pairs or [(axes[0], None)]:
        cells, columns = sides[across]
        lines, rows = (0, []) if down is None else sides[down]
        means = _means(lines * len(columns) + cells, scores, max(len(rows), 1) * len(columns)).reshape(-1, len(columns))
        grid = [[None if np.isnan(mean) else round(mean, 3) for mean in row] for row in means.tolist()]
        maps.append(
            HeatMap(space.axes[across].name, None if down is None else space.axes[down].name, columns, rows, grid)
        )
    return maps


def _side(space: Space, places: Places, axis: int, best: int) -> tuple[Places, list[Value]]:
    """Each place's cell, and the cells' labels: their first value, or the best setting's."""
    values = space.axes[axis].values
    width = -(-len(values) // MOST_CELLS)
    labels, own = values[::width], int(space.steps(np.array(best), axis))
    labels[own // width] = values[own]
    return space.steps(places, axis) // width, labels


def _means(cells: Places, scores: Floats, count: int) -> Floats:
    sizes = np.bincount(cells, minlength=count)
    return np.where(sizes, np.bincount(cells, scores, count) / sizes.clip(min=1), np.nan)
