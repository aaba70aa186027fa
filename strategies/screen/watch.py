"""Notices that an edge has ended, by Page's test on how much of each forecast comes true."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from strategies.base import Floats
from strategies.screen.chart import HOUR, YEAR, Chart, ago
from strategies.screen.sample import SURPRISE, Rhythm

LEAST_SHARE = 0.4
"""Of the forecasts, that must come true. Where costs take more than this, they set the share."""
GAP = 0.8
"""Between the shares that come true of a living edge and of a dead one."""


class Gauge(NamedTuple):
    """Turns the moves of the symbols that share an edge into evidence that it is over."""

    rhythms: dict[str, Rhythm]
    share: float = LEAST_SHARE
    weight: float = 1.0
    """Makes a log-likelihood of it, allowing for symbols that move together."""
    limit: float = 4.0

    def strains(self, symbol: str, charts: Mapping[str, Chart], drifts: Mapping[str, Floats]) -> Floats:
        """For each bar of this symbol. They are a bar old, so that a symbol which ticks late is still counted."""
        return self.summed(symbol, charts[symbol], self.shortfalls(charts, drifts))

    def shortfalls(self, charts: Mapping[str, Chart], drifts: Mapping[str, Floats]) -> dict[str, Floats]:
        """Each symbol's own part of the strain."""
        each = {}
        for name in sorted(self.rhythms.keys() & drifts.keys()):
            forecast, move = self._outcomes(name, charts[name], drifts[name])
            each[name] = forecast * (self.share * forecast - move).clip(-SURPRISE, SURPRISE)
        return each

    def summed(self, symbol: str, chart: Chart, shortfalls: Mapping[str, Floats]) -> Floats:
        total = np.zeros(len(chart.times))
        for name, each in shortfalls.items():
            total += each if name == symbol else chart.aligned(name, each, stale=0.0)
        return ago(GAP * self.weight * total, 1)

    def calibrated(self, charts: Mapping[str, Chart], drifts: Mapping[str, Floats]) -> Gauge:
        """A strong edge gets a higher limit: it reaches that quickly when dead, and would raise false alarms often."""
        symbol = max(self.rhythms, key=lambda name: len(charts[name].times))
        power = sum(
            float(np.square(self._outcomes(name, charts[name], drifts[name])[0]).sum()) for name in self.rhythms
        )
        noise = float(np.square(self.strains(symbol, charts, drifts) / GAP).sum())
        weight = min(0.9 * power / noise, 1.2) if noise else 1.0
        years = max(int(np.ptp(charts[symbol].times)), 1) / YEAR
        return self._replace(weight=weight, limit=2.0 + math.log1p(weight * power / years / 3))

    def _outcomes(self, symbol: str, chart: Chart, drift: Floats) -> tuple[Floats, Floats]:
        """Each bar's forecast and its move, in the size expected of it. Bars around the quiet hours are left out."""
        rhythm = self.rhythms[symbol]
        size, hours = ago(rhythm.expected(chart), 1), np.array(rhythm.sizes) > 0
        counted = hours[chart.times // HOUR % 24] & hours[(chart.times + chart.seconds) // HOUR % 24]
        return ago(drift, 1) * counted / size, (chart.close - chart.open) / ago(chart.volatility, 1) / size


class Watch(NamedTuple):
    doubt: float = 0.0
    """The logarithm of the odds that the edge has ended, since it was last seen alive."""
    ended: bool = False

    def after(self, strain: float, limit: float) -> Watch:
        """It takes as much evidence to start again as it took to stop, and more once the doubt has grown."""
        doubt = min(max(self.doubt + strain, 0.0), 2 * limit)
        return Watch(doubt, doubt > (limit / 4 if self.ended else limit))
