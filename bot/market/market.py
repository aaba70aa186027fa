"""A history that is ready to be traded."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bot.market.bars import bar_seconds, between
from bot.market.names import same_market
from bot.market.rates import Rates
from bot.market.terms import Terms
from strategies.base import Bars, Floats, History


class Watched(NamedTuple):
    """A history that is read but not traded, and so needs no terms."""

    symbol: str
    bars: Bars
    """Of the traded timeframe, or the file's own if those are longer."""
    source: str
    finer: tuple[Bars, ...] = ()
    notes: tuple[str, ...] = ()

    def before(self, end: int | None) -> Watched:
        finer = tuple(between(bars, None, end) for bars in self.finer)
        return self._replace(bars=between(self.bars, None, end), finer=finer)


class Market(NamedTuple):
    symbol: str
    bars: Bars
    terms: Terms
    source: str
    """Where the bars come from, for the user's eyes."""
    synthetic: bool = False
    notes: tuple[str, ...] = ()
    """What the user should know of how the bars were read."""
    finer: tuple[Bars, ...] = ()
    """Shorter bars behind all or some of `bars`, the shortest first. They count only where they add up to the bar."""
    rates: Rates | None = None
    """The conversion rate through time. Without it, the one in the terms serves throughout."""
    also: tuple[Watched, ...] = ()
    columns: Mapping[str, Floats] = {}
    """The file's columns that `market.columns` names, with a value for each bar."""

    def between(self, start: int | None = None, end: int | None = None) -> Market:
        """With the bars that open from `start` up to but without `end`, which may be none."""
        bars, first = between(self.bars, start, end), 0 if start is None else len(between(self.bars, None, start))
        columns = {name: values[first : first + len(bars)] for name, values in self.columns.items()}
        return self._replace(bars=bars, columns=columns, also=tuple(watched.before(end) for watched in self.also))


class Histories(dict[str, History]):
    """By symbol. A model finds the ones that it was trained with under any of their names."""

    @classmethod
    def of(cls, markets: Sequence[Market], seconds: int) -> Histories:
        """Of the traded symbols and the watched. Longer bars are left out: they close later than ours."""
        watched = {each.symbol: each.bars for market in markets for each in market.also if len(each.bars)}
        histories = cls({symbol: History(bars) for symbol, bars in watched.items() if bar_seconds(bars) <= seconds})
        histories.update({market.symbol: History(market.bars, market.columns) for market in markets})
        return histories

    def __missing__(self, symbol: str) -> History:
        for name, history in self.items():
            if same_market(name, symbol):
                return history
        raise KeyError(symbol)


def opening_times(markets: Sequence[Market]) -> NDArray[np.int64]:
    """Of the bars of any of them."""
    return np.unique(np.concatenate([market.bars["time"] for market in markets]))


def notes_on(markets: Sequence[Market]) -> list[str]:
    """How all their histories were read, each note under its source."""
    histories: list[Market | Watched] = [*markets, *(watched for market in markets for watched in market.also)]
    return list(dict.fromkeys(f"{history.source}: {note}" for history in histories for note in history.notes))
