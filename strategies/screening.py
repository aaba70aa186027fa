"""Finds the few things in a window of bars that foretell the next move, by forward stepwise regression.

A window has hundreds of values, and a net that sees them all fits their noise before it finds a faint edge.
A term is a product of up to three factors. It is taken only if it explains more than the best of as many
worthless ones would.
"""

from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from strategies.base import Floats, Vector
from strategies.features import NAMES

MOST_BARS = 100_000
MOST_LAGS = 64
LEVEL = 0.05
"""The chance that noise alone gets a term of a given length in."""
FEWEST_TERMS = 2
"""Taken even if worthless, so that a net has something to look at."""


class Factor(NamedTuple):
    kind: Literal["value", "size", "sum", "session", "weekday"]
    a: int
    b: int = 0

    def values(self, features: Vector, times: NDArray[np.int64]) -> Vector:
        """For every bar. Those without enough bars before them get values that mean nothing."""

        def ago(column: int, bars: int) -> Vector:
            return np.roll(features[:, column], bars)

        match self.kind:
            case "value":
                return ago(self.b, self.a)
            case "size":
                return np.abs(ago(0, self.a))
            case "sum":
                return sum((ago(0, lag) for lag in range(1, self.a)), ago(0, 0))
            case "session":
                return ((times // 3600 - self.a) % 24 < self.b).astype(np.float32)
            case "weekday":
                return ((times // 86400 + 3) % 7 == self.a).astype(np.float32)

    def __str__(self) -> str:
        when = "the last bar" if self.a == 0 else f"the bar {self.a} before the last"
        match self.kind:
            case "value":
                return f"{NAMES[self.b]} of {when}"
            case "size":
                return f"size of {when}"
            case "sum":
                return f"move over {self.a} bars"
            case "session":
                return f"last bar from {self.a}:00 to {(self.a + self.b) % 24}:00"
            case "weekday":
                return ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")[self.a]


class Term(NamedTuple):
    factors: tuple[tuple[Factor, float, float], ...]
    """Each with its mean and deviation on the training bars."""
    significant: bool

    def values(self, features: Vector, times: NDArray[np.int64]) -> Vector:
        parts = [(factor.values(features, times) - mean) / deviation for factor, mean, deviation in self.factors]
        return np.prod(parts, axis=0).clip(-6, 6)

    def __str__(self) -> str:
        return " x ".join(str(factor) for factor, _, _ in self.factors)


def candidates(window: int) -> list[Factor]:
    lags = range(min(window, MOST_LAGS))
    prices = [column for column, name in enumerate(NAMES) if name not in ("hour", "weekday", "month")]
    return [
        *(Factor("value", lag, column) for lag in lags for column in prices),
        *(Factor("value", lag) for lag in range(len(lags), window)),
        *(Factor("size", lag) for lag in lags),
        *(Factor("sum", bars) for bars in range(2, window + 1) if bars <= MOST_LAGS or bars % 8 == 0),
        *(Factor("session", start, hours) for start in range(24) for hours in range(1, 13)),
        *(Factor("weekday", day) for day in range(7)),
    ]


def screen(
    features: Vector, times: NDArray[np.int64], rows: NDArray[np.intp], moves: Floats, window: int, size: int
) -> list[Term]:
    """Up to `size` terms, best first. `moves` are what followed the bars `rows`."""
    rows, moves = rows[-MOST_BARS:], moves[-MOST_BARS:]
    factors, scales, table = _standardised(candidates(window), features, times, rows)
    if not factors:
        return []
    # Pairs are a matrix product. Calendar factors come last, and are not paired with each other.
    prices = table[: sum(factor.kind not in ("session", "weekday") for factor in factors)]
    basis = np.full((1, len(rows)), len(rows) ** -0.5, np.float32)
    rest = (moves - moves.mean()).astype(np.float32)
    # The spread of each sum under noise allows for large moves coming in clusters.
    squares, noise = table**2, rest**2 + np.float32(1e-3) * rest.var() + np.float32(1e-20)
    single_noise, pair_noise = squares @ noise, (squares[: len(prices)] * noise) @ squares.T
    chosen: list[tuple[int, ...]] = []
    terms: list[Term] = []
    while len(terms) < size:
        options = [_best((), table @ rest, single_noise), _best((), (prices * rest) @ table.T, pair_noise)]
        for pair in (places for places in chosen if len(places) == 2):
            both = table[pair[0]] * table[pair[1]]
            options.append(_best(pair, table @ (both * rest), squares @ (both**2 * noise), len(factors) * size))
        margin, places = max(options)
        if (margin < 0 and len(terms) >= FEWEST_TERMS) or places in chosen:
            break
        chosen.append(places)
        terms.append(Term(tuple((factors[place], *scales[place]) for place in places), margin >= 0))
        fresh = table[list(places)].prod(axis=0)
        fresh -= (basis @ fresh) @ basis
        basis = np.vstack([basis, fresh / max(float(np.linalg.norm(fresh)), 1e-6)])
        rest -= (basis[-1] @ rest) * basis[-1]
    return terms


def _standardised(
    factors: list[Factor], features: Vector, times: NDArray[np.int64], rows: NDArray[np.intp]
) -> tuple[list[Factor], list[tuple[float, float]], Vector]:
    """The factors that vary, their means and deviations, and their values [factors][rows]."""
    first = max(rows[0] - max(factor.a for factor in factors), 0)
    features, times, rows = np.asfortranarray(features[first:]), times[first:], rows - first
    table, scales = np.empty((len(factors), len(rows)), np.float32), []
    kept: list[Factor] = []
    for factor in factors:
        values = factor.values(features, times)[rows]
        mean, deviation = float(values.mean()), float(values.std())
        if deviation > 1e-5 * abs(mean):
            table[len(kept)] = (values - mean) / deviation
            kept.append(factor)
            scales.append((mean, deviation))
    return kept, scales, table[: len(kept)]


def _best(parent: tuple[int, ...], sums: Vector, noise: Vector, tried: int = 0) -> tuple[float, tuple[int, ...]]:
    """By how much the best squared t-statistic clears the bar for so many tries, and whose it is."""
    if not sums.size:
        return -np.inf, ()
    scores = sums**2 / np.maximum(noise, 1e-20)
    places = np.unravel_index(scores.argmax(), scores.shape)
    bar = NormalDist().inv_cdf(LEVEL / 2 / (tried or scores.size)) ** 2
    return float(scores[places]) - bar, (*parent, *map(int, places))
