"""What each setting makes in each block of the history: on the device where it can, else by a replay."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bot.config import Config
from bot.market.market import Market
from bot.models import training
from bot.research.replay import replay
from bot.research.search.answers import answers
from bot.research.search.device import RULES, DeviceMarket
from bot.research.search.space import RISK, Places, Space, applied, split
from bot.research.summary import results
from kernels.errors import UserError
from strategies.base import Strategy

MOST_ERRORS = 5
"""Whose words are kept."""


class Scorecard(NamedTuple):
    places: Places
    """Rising."""
    sums: NDArray[np.float32]
    """[places][blocks][2]: the sum of the bars' net results, and of their squares. NaN for a setting that failed."""
    errors: dict[int, str]
    """By place."""

    @classmethod
    def joined(cls, parts: Sequence[Scorecard]) -> Scorecard:
        places = np.sort(np.concatenate([part.places for part in parts]))
        sums = np.empty((len(places), *parts[0].sums.shape[1:]), np.float32)
        for part in parts:
            sums[places.searchsorted(part.places)] = part.sums
        errors = sorted(error for part in parts for error in part.errors.items())
        return cls(places, sums, dict(errors[:MOST_ERRORS]))


class Ranker:
    """Trades the whole history once for each setting. A block's result rests on no later bar."""

    def __init__(self, config: Config, markets: Sequence[Market], space: Space, cuts: list[int], seed: int) -> None:
        """A new block begins at each of the times in `cuts`."""
        self.config, self.markets, self.space, self.cuts, self.seed = config, markets, space, cuts, seed
        self.fits_device = set(space.risk_keys) <= set(RULES.values())

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_on_device"}

    @cached_property
    def _on_device(self) -> list[DeviceMarket]:
        config = applied(self.config, self.space.setting(0))
        searched = self.space.risk_keys
        return [DeviceMarket(config.for_symbol(market.symbol), market, self.cuts, searched) for market in self.markets]

    def needs_replays(self, place: int) -> bool:
        """As far as the first bars show."""
        if not self.fits_device:
            return True
        market, config = self.markets[0], applied(self.config, self.space.setting(place))
        strategy = self.strategy(config, market)
        bars = market.bars[: strategy.warmup + 2000]
        columns = answers(strategy, bars, self._on_device[0].may_trade[: len(bars)])
        return columns is None or self._on_device[0].pack(columns) is None

    def rank(self, places: Places) -> Scorecard:
        marks = Scorecard(places, np.full((len(places), len(self.cuts) + 1, 2), np.nan, np.float32), {})
        _, firsts, counts = np.unique(places // self.space.per_signals, return_index=True, return_counts=True)
        packed, ranked = [], []
        for first, count in zip(firsts.tolist(), counts.tolist(), strict=True):
            rows = range(first, first + count)
            try:
                signals = self._signals(places[first]) if self.fits_device else None
            except UserError as error:
                marks.errors[int(places[first])] = str(error)
                continue
            if signals:
                packed.append(signals)
                ranked.append(rows)
            else:
                self._replay_each(rows, marks)
        if packed:
            chosen = np.concatenate([np.arange(rows.start, rows.stop) for rows in ranked])
            follows = np.arange(len(ranked)).repeat([len(rows) for rows in ranked])
            searched = self._risk_values(places[chosen])
            marks.sums[chosen] = sum(
                market.trade(own, follows, searched)
                for market, own in zip(self._on_device, zip(*packed, strict=True), strict=True)
            )
        return marks._replace(errors=dict(sorted(marks.errors.items())[:MOST_ERRORS]))

    def strategy(self, config: Config, market: Market) -> Strategy:
        own = config.for_symbol(market.symbol)
        return training.fixed(own.strategy, self.seed, own.parameters)

    def _signals(self, place: int) -> list[Any] | None:
        config, packed = applied(self.config, split(self.space.setting(place))[0]), []
        for market, on_device in zip(self.markets, self._on_device, strict=True):
            columns = answers(self.strategy(config, market), market.bars, on_device.may_trade)
            if columns is None or (row := on_device.pack(columns)) is None:
                return None
            packed.append(row)
        return packed

    def _risk_values(self, places: Places) -> dict[str, np.ndarray]:
        return {
            axis.name.removeprefix(RISK): np.array(axis.values, float)[self.space.steps(places, number)]
            for number, axis in enumerate(self.space.axes)
            if axis.name.startswith(RISK)
        }

    def _replay_each(self, rows: range, marks: Scorecard) -> None:
        for row in rows:
            try:
                marks.sums[row] = self.replayed(marks.places[row])
            except UserError as error:
                marks.errors[int(marks.places[row])] = str(error)

    def replayed(self, place: int) -> NDArray[np.float64]:
        config = applied(self.config, self.space.setting(place))
        strategies = {market.symbol: self.strategy(config, market) for market in self.markets}
        nets = results(replay(config, self.markets, strategies, seed=self.seed, afresh=True))
        blocks = np.searchsorted(self.cuts, nets.index.to_numpy().astype("datetime64[s]").astype(int), "right")
        return np.transpose([np.bincount(blocks, nets.to_numpy() ** power, len(self.cuts) + 1) for power in (1, 2)])
