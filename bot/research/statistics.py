"""Statistics of a series of daily results."""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from strategies.base import Floats

_NORMAL = NormalDist()
DRAWS = 2000
"""Of random timings."""


def sharpe(results: Floats) -> float:
    """Mean over standard deviation, per period. Results that never vary have none: 0."""
    deviation = float(results.std(ddof=1)) if len(results) > 1 else 0.0
    return float(results.mean()) / deviation if deviation > 1e-9 else 0.0


def shape(results: Floats) -> tuple[float, float]:
    """Skewness and kurtosis, which are 0 and 3 for a normal distribution."""
    if sharpe(results) == 0:
        return 0.0, 3.0
    scores = (results - results.mean()) / results.std()
    return float((scores**3).mean()), float((scores**4).mean())


def luckiest(trials: int) -> float:
    """The expected best of so many standard normal draws."""
    if trials < 2:
        return 0.0
    upper, outer = _NORMAL.inv_cdf(1 - 1 / trials), _NORMAL.inv_cdf(1 - 1 / (trials * math.e))
    return (1 - np.euler_gamma) * upper + np.euler_gamma * outer


def deflated_sharpe(ratio: float, periods: int, trials: int, variance: float, skew: float, kurtosis: float) -> float:
    """Confidence that a Sharpe ratio beats the luckiest of `trials` worthless ones (Bailey and Lopez de Prado 2014).

    `ratio`, and the `variance` of the trials' ratios, are per period.
    """
    hurdle = math.sqrt(variance) * luckiest(trials)
    spread = max(1 - skew * ratio + (kurtosis - 1) / 4 * ratio**2, 1e-12)
    return _NORMAL.cdf((ratio - hurdle) * math.sqrt((periods - 1) / spread))


def smallest_sharpe(years: float, trials: int, level: float) -> float:
    """The yearly ratio that just rules out luck at that level. A true one of that size passes half of the time."""
    return (_NORMAL.inv_cdf(1 - level) + luckiest(trials)) / math.sqrt(years)


def next_days(places: NDArray[np.int64], count: int, spell: float, random: np.random.Generator) -> NDArray[np.int64]:
    """A step of the stationary bootstrap (Politis and Romano 1994): the day after, or once in a `spell` any day."""
    draws = random.random(len(places)) * spell
    after = np.where(draws < 1, (draws * count).astype(int), places + 1)
    after[after == count] = 0
    return after


def total_interval(results: Floats, level: float, draws: int = 10_000) -> tuple[float, float]:
    """Bounds on the sum, each wrong with probability `level`. Whole spells are resampled, since calm days cluster."""
    if sharpe(results) == 0:
        return float(results.sum()), float(results.sum())
    random, spell = np.random.default_rng(0), math.ceil(len(results) ** (1 / 3))
    places, totals = random.integers(len(results), size=draws), np.zeros(draws)
    for _ in results:
        totals += results[places]
        places = next_days(places, len(results), spell, random)
    low, high = np.quantile(totals, [level, 1 - level])
    return float(low), float(high)


def random_timing(moves: Floats, sizes: Floats, lengths: NDArray[np.intp], seed: int = 0) -> Floats:
    """What trades of these signed sizes and lengths in bars make in all, when each starts on a random bar.

    `moves` is what size 1 makes on each bar. A trade that runs past the last bar goes on from the first.
    """
    path = np.r_[0, np.tile(moves, 2).cumsum()]
    random = np.random.default_rng(seed)
    starts = (random.integers(len(moves), size=len(sizes)) for _ in range(DRAWS))
    return np.array([((path[start + lengths] - path[start]) * sizes).sum() for start in starts])
