"""Screens some symbols together: once on all their bars, and once more without each stretch that is held back."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kernels.errors import UserError
from strategies.base import Floats, Tables
from strategies.inputs import warmup
from strategies.screen.bands import Stakes, best_band
from strategies.screen.chart import YEAR, Chart
from strategies.screen.forecast import Forecast, Style, outlook_of
from strategies.screen.sample import Candidates, Sample
from strategies.screen.search import Effect, Hunt
from strategies.screen.watch import LEAST_SHARE, Gauge, Watch
from strategies.settings import LearnerSettings

RISK_RENT = 0.4
"""A bar in the market must earn this share of the drift that is usual there. That gives the best Sharpe ratio."""
STRONG = 4.0
"""A yearly Sharpe ratio. Beyond it that rent falls away, since risk then matters less than profit."""
MOST_FOLDS = 10


class Foresight(NamedTuple):
    """For each bar of a symbol, in units of volatility. Where no order can follow, they are 0 and NaN."""

    drift: Floats
    outlook: Floats


class Survey:
    def __init__(
        self, settings: LearnerSettings, charts: Mapping[str, Chart], tables: Mapping[str, Tables], most_effects: int
    ) -> None:
        """The symbols that have `tables` are learnt. The other charts only give clues."""
        self._settings, self.charts, self._tables = settings, charts, tables
        longest = max((charts[symbol] for symbol in tables), key=lambda chart: len(chart.times))
        columns = sorted({name for symbol in tables for name in charts[symbol].columns})
        candidates = Candidates(longest.seconds, len(longest.times), settings.window, sorted(charts), columns)
        self.samples = {symbol: self._sample(symbol, candidates) for symbol in sorted(tables)}
        self._search = Hunt(self.samples, candidates)
        self.effects = self._search.effects(most_effects)

    def size(self, symbol: str) -> Floats:
        """What a move of one volatility is worth on one lot, at each bar's close."""
        chart = self.charts[symbol]
        return chart.volatility * chart.bars["close"] * self._tables[symbol].price_value

    def years(self, symbol: str) -> float:
        return max(int(np.ptp(self.samples[symbol].times)), 1) / YEAR

    def effects_of(self, symbol: str) -> tuple[Effect, ...]:
        return tuple(effect for effect in self.effects if symbol in effect.symbols)

    def kin(self, symbol: str) -> list[str]:
        """The symbols that have just the same effects, itself among them. They prove them together."""
        return [other for other in self.samples if self.effects_of(other) == self.effects_of(symbol)]

    @cached_property
    def held_back(self) -> dict[str, Foresight]:
        """Each bar as foreseen by a whole new search that knew nothing of the moves in its stretch."""
        times = np.concatenate([sample.times for sample in self.samples.values()])
        folds = min(max(round(1 / (self._settings.holdout or 0.2)), 2), MOST_FOLDS)
        edges = [-math.inf, *np.quantile(times, np.arange(1, folds) / folds).tolist(), math.inf]
        joined = {symbol: self._foresight(symbol, ()) for symbol in self.samples}
        for start, end in pairwise(edges):
            effects = self._search.effects(len(self.effects) + 1, unseen=(start, end))
            for symbol, whole in joined.items():
                inside = (start <= self.charts[symbol].coming) & (self.charts[symbol].coming < end)
                for all_bars, fold in zip(whole, self._foresight(symbol, effects), strict=True):
                    all_bars[inside] = fold[inside]
        return joined

    def held_back_sides(self, symbol: str, wear: float) -> NDArray[np.int8]:
        """What the screen alone would have held after each bar."""
        foresight = self.held_back[symbol]
        return self._style(symbol, foresight, wear).band.sides(foresight.outlook)

    def forecast(self, symbol: str, wear: float, come_true: float = 1.0) -> Forecast:
        """`wear` is the round trips that stops and targets force on each bar held."""
        effects = tuple(effect.times(come_true) for effect in self.effects_of(symbol))
        style = self._style(symbol, self._foresight(symbol, effects), wear)
        named = {
            term.clue.name for effect in effects for term, _ in effect.terms if term.clue.kind in ("other", "against")
        }
        whole_basket = any("basket" in term.clue.kind for effect in effects for term, _ in effect.terms)
        others = tuple(name for name in sorted(self.charts) if name != symbol and (whole_basket or name in named))
        gauge = Gauge({name: self.samples[name].rhythm for name in (self.kin(symbol) if effects else [symbol])})
        return Forecast(symbol, self.charts[symbol].seconds, effects, style, gauge, others)

    def watched(self, forecast: Forecast, cost_share: float) -> tuple[Forecast, Watch]:
        """With its gauge set, and the watch as the held-back bars leave it: an edge may have ended among them."""
        drifts = {name: self.held_back[name].drift for name in forecast.gauge.rhythms}
        gauge = forecast.gauge._replace(share=max(LEAST_SHARE, min(cost_share, 0.8))).calibrated(self.charts, drifts)
        watch = Watch()
        for strain in gauge.strains(forecast.symbol, self.charts, drifts).tolist():
            watch = watch.after(strain, gauge.limit)
        return forecast._replace(gauge=gauge), watch

    def come_true(self, symbols: Sequence[str]) -> tuple[float, float]:
        """The share of their forecasts that the held-back bars bore out, wild moves included, and its error."""
        gains, power = [], 1e-20
        for symbol in symbols:
            sample = self.samples[symbol]
            drift = self.held_back[symbol].drift[sample.rows] / sample.sizes
            gains.append(drift * sample.moves / sample.sizes)
            power += float(drift @ drift)
        together = by_time([self.samples[symbol].times for symbol in symbols], gains)
        return float(together.sum()) / power, float(np.linalg.norm(together)) / power

    def _sample(self, symbol: str, candidates: Candidates) -> Sample:
        tables, first = self._tables[symbol], warmup(self._settings)
        fills = first + np.flatnonzero(tables.may_trade[first:-1])
        if not len(fills):
            raise UserError("There is nothing to learn: every training bar falls in risk.quiet_hours.")
        # A position is held through the quiet bars after it, so their moves count with its own.
        gains = np.add.reduceat((tables.long - tables.short)[:-1] / 2, fills)
        return Sample(self.charts[symbol], fills - 1, (gains / self.size(symbol)[fills - 1]).clip(-15, 15), candidates)

    def _foresight(self, symbol: str, effects: Sequence[Effect]) -> Foresight:
        sample, own = self.samples[symbol], [effect for effect in effects if symbol in effect.symbols]
        values = [effect.on(sample) for effect in own]
        drift, outlook = np.zeros(len(sample.chart.times)), np.full(len(sample.chart.times), np.nan)
        drift[sample.rows], outlook[sample.rows] = sum(values), outlook_of(own, values, len(sample.rows))
        return Foresight(drift, outlook)

    def _style(self, symbol: str, foresight: Foresight, wear: float) -> Style:
        tables, size = self._tables[symbol], self.size(symbol)
        cost, carry = (np.roll(both / 2, -1) / size for both in (tables.buy + tables.sell, tables.long + tables.short))
        drift, outlook = (float(np.sqrt(np.nanmean(values**2))) or 1.0 for values in foresight)
        usual_cost = float(np.median(cost))
        in_market = drift**2 / (float(np.abs(foresight.drift).mean()) or np.inf)
        sharpe = drift * (len(size) / self.years(symbol)) ** 0.5
        rent = RISK_RENT * in_market * min((STRONG / sharpe) ** 2, 1) + 2 * usual_cost * wear
        band = best_band(foresight.outlook, Stakes(foresight.drift, rent - carry, cost))
        sides = band.sides(foresight.outlook)
        holds = 2 * np.abs(sides).sum() / max(np.abs(np.diff(sides)).sum(), 1)
        volatility = float(np.median(self.charts[symbol].volatility))
        return Style(band, drift, outlook, rent, usual_cost, float(holds), volatility)


def by_time(times: Sequence[NDArray[np.int64]], amounts: Sequence[Floats]) -> Floats:
    """Summed over the symbols, so that those which move together do not count as independent."""
    return np.bincount(np.unique(np.concatenate(times), return_inverse=True)[1], np.concatenate(amounts)).astype(float)
