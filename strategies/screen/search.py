"""Finds effects one after another, each in what the ones before it leave unexplained.

Hundreds of thousands of terms are tried, so the best of them always looks good. What counts is the odds that any of
them is real: each term's likelihood against chance, averaged by how likely such a term was held to be beforehand. A
plain term needs a t-statistic near 3.7 to carry these odds, and an intricate one over 5. An effect is then a blend of
the likeliest terms, which errs less than the single best.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from strategies.base import Floats, Vector
from strategies.screen.chart import Chart
from strategies.screen.conditions import Term
from strategies.screen.sample import SURPRISE, Candidates, Sample

ODDS = 3.0
"""That an effect needs. Noise reaches them in about one history of twenty."""
EXPECTED_T = 5.0
"""Of an edge worth having, on some years of bars."""
TRUST = EXPECTED_T**2 / (1 + EXPECTED_T**2)
"""The share of a measured effect that is taken to be real."""
MOST_TERMS = 12
TOGETHER = 0.6
"""How likely an effect is held to be shared between symbols, rather than one symbol's own."""


class Effect(NamedTuple):
    terms: tuple[tuple[Term, float], ...]
    """With their weights, the likeliest first. The sum is the coming move, in units of volatility."""
    symbols: tuple[str, ...]
    log_odds: float
    lasts: float = 1.0
    """What it brings in all, as a multiple of what it brings on the coming bar."""

    @property
    def significant(self) -> bool:
        return self.log_odds >= math.log(ODDS)

    def values(self, chart: Chart) -> Floats:
        return sum((weight * term.values(chart) for term, weight in self.terms), np.zeros(len(chart.times)))

    def on(self, sample: Sample) -> Vector:
        return sum((weight * sample.values(term) for term, weight in self.terms), np.zeros(len(sample.rows), "f4"))

    def times(self, factor: float) -> Effect:
        return self._replace(terms=tuple((term, factor * weight) for term, weight in self.terms))


class Ranking(NamedTuple):
    log_odds: float
    places: NDArray[np.intp]
    """Of the likeliest candidates."""
    weights: Floats


def _log_likelihood(t_squared: Vector) -> Vector:
    """Of a real effect against chance."""
    return TRUST / 2 * t_squared + math.log(1 - TRUST) / 2


class Hunt:
    def __init__(self, samples: Mapping[str, Sample], candidates: Candidates) -> None:
        self.samples, self._candidates = samples, candidates
        if len(samples) > 1:
            self._joint_noise = sum(sample.noise for sample in samples.values()) * self._crowding()[candidates.clue_of]

    def effects(self, most: int, unseen: tuple[float, float] = (0, 0)) -> list[Effect]:
        """Best first, without the moves between the times `unseen`. The first is given even if it is only chance."""
        samples = self.samples
        seen = {symbol: (s.times < unseen[0]) | (s.times >= unseen[1]) for symbol, s in samples.items()}
        share = {symbol: max(float(rows.mean()), 1e-6) for symbol, rows in seen.items()}
        fit = _Fit(samples, seen)
        scores: dict[str, Vector] = {}
        alone: dict[str, Ranking] = {}
        changed = tuple(samples)
        while len(fit.effects) < most:
            for symbol in changed:
                scores[symbol] = samples[symbol].scores(fit.pulls(symbol))
                alone[symbol] = self._rank(scores[symbol], share[symbol] * samples[symbol].noise)
            options: dict[tuple[str, ...], tuple[float, Ranking]]
            options = {(symbol,): (1 / len(samples), ranking) for symbol, ranking in alone.items()}
            if len(samples) > 1:
                options = {symbols: (chance * (1 - TOGETHER), each) for symbols, (chance, each) in options.items()}
                noise = self._joint_noise * np.float32(np.mean([*share.values()]))
                options[tuple(samples)] = TOGETHER, self._rank(np.sum([*scores.values()], axis=0), noise)
            odds = {symbols: math.log(chance) + each.log_odds for symbols, (chance, each) in options.items()}
            symbols = max(odds, key=odds.__getitem__)
            ranking = options[symbols][1]
            terms = zip(map(self._candidates.term, ranking.places.tolist()), ranking.weights.tolist(), strict=True)
            effect = Effect(tuple(terms), symbols, float(np.logaddexp.reduce([*odds.values()])))
            if fit.effects and not effect.significant:
                break
            changed = fit.add(effect._replace(symbols=self._sharing(effect, fit)))
            if not effect.significant:
                break
        return fit.weighted()

    def _rank(self, scores: Vector, noise: Vector) -> Ranking:
        # What is left of a sum after rounding must not pass for a term that is seldom in force.
        noise = np.maximum(noise, 1e-4 * noise[-1] + 1.0)
        slopes = scores / noise
        odds = self._candidates.log_chances + _log_likelihood(scores * slopes)
        best = float(odds.max())
        near = np.flatnonzero(odds > best - 12)
        likeliest = near[np.argsort(-odds[near], kind="stable")[:MOST_TERMS]]
        likeliest = likeliest[odds[likeliest] > best - 5]
        weights = np.exp(odds[likeliest] - best, dtype=float)
        log_odds = best + math.log(np.exp(odds[near] - best).sum())
        return Ranking(log_odds, likeliest, weights / weights.sum() * slopes[likeliest])

    def _crowding(self) -> Vector:
        """For each clue and the constant, how much noisier a sum over the symbols is because they move together."""
        times = np.unique(np.concatenate([sample.times for sample in self.samples.values()]))
        joint = np.zeros((len(self._candidates.clues) + 1, len(times)), np.float32)
        apart = np.zeros(len(joint), np.float32)
        for sample in self.samples.values():
            pulls, places = sample.pull(sample.moves), times.searchsorted(sample.times)
            for row, values in enumerate([*sample.clues, 1]):
                products = values * pulls
                joint[row, places] += products
                apart[row] += products @ products
        return np.maximum(np.einsum("ct,ct->c", joint, joint) / np.maximum(apart, 1e-9), 1)

    def _sharing(self, effect: Effect, fit: _Fit) -> tuple[str, ...]:
        """The symbols that have an effect which they showed together: all, unless some clearly lack it."""
        if (count := len(effect.symbols)) == 1:
            return effect.symbols
        products = np.empty((count, 2))
        for place, symbol in enumerate(effect.symbols):
            each = effect.on(self.samples[symbol]) * fit.pulls(symbol)
            products[place] = each.sum(), each @ each + 1e-20
        order = np.argsort(-products[:, 0] / np.sqrt(products[:, 1]), kind="stable")
        sums, noise = products[order].cumsum(axis=0).T
        chances = [math.log(0.5 / (count - 1)) - math.log(math.comb(count, some)) for some in range(1, count)]
        kept = order[: np.argmax(_log_likelihood(sums**2 / noise) + np.array([*chances, math.log(0.5)])) + 1]
        leading = effect.terms[0][0]  # a symbol is no clue to itself
        symbols = [effect.symbols[place] for place in sorted(kept)]
        return tuple(symbol for symbol in symbols if self.samples[symbol].values(leading).any()) or tuple(symbols)


class _Fit:
    """The effects so far, with weights that are fitted together."""

    def __init__(self, samples: Mapping[str, Sample], seen: Mapping[str, NDArray[np.bool_]]) -> None:
        self._samples, self._seen = samples, seen
        self.effects: list[Effect] = []
        self._weights = np.zeros(0)
        self._values = {symbol: np.zeros((0, len(sample.rows)), np.float32) for symbol, sample in samples.items()}

    def pulls(self, symbol: str) -> Vector:
        return self._samples[symbol].pull(self._surprises(symbol)) * self._seen[symbol]

    def add(self, effect: Effect) -> tuple[str, ...]:
        """Returns the symbols whose forecasts have changed much."""
        self.effects.append(effect)
        self._weights = np.append(self._weights, 0.0)
        for symbol, sample in self._samples.items():
            values = effect.on(sample) if symbol in effect.symbols else np.zeros(len(sample.rows), np.float32)
            self._values[symbol] = np.vstack([self._values[symbol], values])
        for _ in range(2):  # Newton's steps on Huber's loss
            slope, curve = np.zeros(len(self.effects)), 1e-3 * np.eye(len(self.effects))
            for symbol, sample in self._samples.items():
                values, tame = self._values[symbol], np.abs(self._surprises(symbol)) < SURPRISE * sample.sizes
                weights = self._seen[symbol] * max(tame.mean(), 0.5) / sample.sizes**2
                slope += values @ self.pulls(symbol)
                curve += (values * weights.astype(np.float32)) @ values.T
            self._weights += np.linalg.solve(curve + 1e-4 * np.diag(curve.diagonal()), slope)
        return effect.symbols

    def weighted(self) -> list[Effect]:
        return [
            effect.times(TRUST * weight)._replace(lasts=_persistence(self._values[effect.symbols[0]][place]))
            for place, (effect, weight) in enumerate(zip(self.effects, self._weights.tolist(), strict=True))
        ]

    def _surprises(self, symbol: str) -> Floats:
        return self._samples[symbol].moves - self._weights.astype(np.float32) @ self._values[symbol]


def _persistence(values: Vector) -> float:
    """The sum of their autocorrelations, in which the next twenty bars or so count."""
    later = sum(0.95**lag * float(values[lag:] @ values[:-lag]) for lag in range(1, 60))
    return max(1 + later / (float(values @ values) or 1.0), 0.5)
