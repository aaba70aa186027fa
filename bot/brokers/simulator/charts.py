"""Closed bars of any symbol at hand, at any timeframe that they add up to."""

from bisect import bisect_right
from collections.abc import Sequence

from bot.market.bars import TIMEFRAMES, bar_seconds, length_name, resampled
from bot.market.market import Market, Watched
from bot.market.names import same_market
from kernels.errors import UserError
from strategies.base import Bars


class ClosedBars:
    def __init__(self, markets: Sequence[Market]) -> None:
        self._histories: dict[str, Market | Watched] = {one.symbol: one for market in markets for one in market.also}
        self._histories |= {market.symbol: market for market in markets}
        self._built: dict[tuple[str, str], tuple[Bars, list[int]]] = {}

    def closed(self, symbol: str, timeframe: str, count: int, time: int) -> Bars:
        """The latest of those that had closed by that time."""
        if (symbol, timeframe) not in self._built:
            bars = self._build(symbol, timeframe)
            self._built[symbol, timeframe] = bars, (bars["time"] + TIMEFRAMES[timeframe]).tolist()
        bars, ends = self._built[symbol, timeframe]
        end = bisect_right(ends, time)
        return bars[max(end - count, 0) : end]

    def _build(self, symbol: str, timeframe: str) -> Bars:
        if timeframe not in TIMEFRAMES:
            raise UserError(f"{timeframe!r} is not a timeframe: use one of {', '.join(TIMEFRAMES)}.")
        spellings = (history for name, history in self._histories.items() if same_market(name, symbol))
        if (history := self._histories.get(symbol) or next(spellings, None)) is None:
            raise UserError(f"There are no bars of {symbol}: give its history with --also FILE.")
        for bars in (history.bars, *history.finer[::-1]):
            if not len(bars) or TIMEFRAMES[timeframe] % bar_seconds(bars) == 0:
                return resampled(bars, TIMEFRAMES[timeframe])
        raise UserError(
            f"{timeframe} bars of {symbol} cannot be built from the {length_name(bar_seconds(bars))} bars of "
            f"{history.source}: give {timeframe} or M1 bars too."
        )
