"""What the screen has found for one symbol, as a function of the bars."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from strategies.base import LOOKBACK, Floats, Vector
from strategies.screen import bands
from strategies.screen.bands import Band
from strategies.screen.chart import Chart, ago
from strategies.screen.own import Scales
from strategies.screen.search import Effect
from strategies.screen.watch import Gauge

WIDTH = 4
"""Values in a learner's state: the drift, the outlook, the side that the screen alone would hold, the volatility."""
DRIFT, VOLATILITY, LAST_DRIFT, LAST_SIDE, STRAIN = range(WIDTH, WIDTH + 5)
SETTLING = 650
"""Bars that the volatility and the states of the market rest on."""


class Style(NamedTuple):
    """How a forecast is best traded at its symbol's costs. Amounts are in units of volatility."""

    band: Band
    drift: float
    """Its root mean square, like the next."""
    outlook: float
    rent: float
    """What a bar in the market must earn: for its risk, and for entering again after stops and targets."""
    cost: float
    """The usual one, of changing by one unit."""
    holds: float
    """Bars in the mean trade."""
    volatility: float
    """The usual one, as a share of the price."""


class Forecast(NamedTuple):
    symbol: str
    seconds: int
    effects: tuple[Effect, ...]
    style: Style
    gauge: Gauge
    others: tuple[str, ...]
    """The symbols that it takes clues from. Those that only share its effects are in the gauge."""

    @property
    def lookback(self) -> int:
        reaches = (term.clue.reach(self.seconds) for effect in self.effects for term, _ in effect.terms)
        return max(max(reaches, default=0) + SETTLING + bands.MEMORY, LOOKBACK)

    def readings(self, charts: Mapping[str, Chart]) -> Vector:
        """[bars][a state, then the values named from DRIFT on]. A missing symbol counts as a stale one."""
        chart, style = charts[self.symbol], self.style
        question = self.effects, self.gauge
        parts, drifts, shortfalls = charts[min(charts)].once(question, lambda: self._of_kin(charts))
        drift, outlook = drifts[self.symbol], outlook_of(self.effects, parts[self.symbol], len(chart.times))
        may_trade = np.array(self.gauge.rhythms[self.symbol].sizes)[chart.hour] > 0
        sides = style.band.sides(np.where(may_trade, outlook, np.nan)).astype(float)
        strengths = [2.5 * np.tanh(values / 2.5) for values in (drift / style.drift, outlook / style.outlook)]
        state = [*strengths, sides, np.log(chart.volatility / style.volatility)]
        drift = drift * may_trade  # the bar before the quiet hours has their drift in its own
        size, strains = chart.volatility * chart.bars["close"], self.gauge.summed(self.symbol, chart, shortfalls)
        return np.stack([*state, drift, size, ago(drift, 1), ago(sides, 1), strains], axis=1, dtype=np.float32)

    def _of_kin(
        self, charts: Mapping[str, Chart]
    ) -> tuple[dict[str, list[Floats]], dict[str, Floats], dict[str, Floats]]:
        """By symbol: each effect's drift, their sum, and how far the moves fell short of it."""
        parts = {name: [e.values(charts[name]) for e in self.effects] for name in self.gauge.rhythms if name in charts}
        drifts = {name: sum(each, np.zeros(len(charts[name].times))) for name, each in parts.items()}
        return parts, drifts, self.gauge.shortfalls(charts, drifts)

    def needed(self, scales: Scales) -> Scales:
        """Those of the user's inputs that it reads."""
        parts = [part for effect in self.effects for term, _ in effect.terms for part in (term.clue, term.state)]
        names = {part.name for part in parts if part.kind.startswith("column")}
        kept = {
            symbol: {name: scales[symbol][name] for name in sorted(names & scales[symbol].keys())} for symbol in scales
        }
        return {symbol: own for symbol, own in kept.items() if own and symbol in self.gauge.rhythms}


def outlook_of(effects: Sequence[Effect], values: Sequence[Floats | Vector], bars: int) -> Floats:
    """What is to be gained by holding on, rather than on the coming bar alone."""
    return np.array([effect.lasts for effect in effects]) @ np.reshape(values, (len(effects), bars))
