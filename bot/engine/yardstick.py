"""Where the risk settings put one symbol's stop and target."""

from bot.config.trading import Risk
from bot.engine.account import Bookkeeper
from bot.market import money
from strategies import ranges
from strategies.base import Bars, Causal

NEEDED_BARS = ranges.LONG_PERIOD + 1


class Yardstick:
    def __init__(self, symbol: str, risk: Risk, books: Bookkeeper) -> None:
        self.symbol, self._risk, self._books = symbol, risk, books
        self.ranges = Causal(ranges.stop_range, lambda bars: ranges.stop_range(bars[-NEEDED_BARS:]))

    def range(self, bars: Bars) -> float:
        return self.ranges.last(bars)

    def stop(self, side: int, bid: float, ask: float, bars: Bars | None = None) -> float | None:
        """0 if the settings want none, and None if there are too few bars to tell."""
        distance = self._times_range(self._risk.stop_atr, bars)
        if distance is None or not self._risk.stop_atr:
            return distance
        return money.stop_price(self._books.terms(self.symbol), side, bid, ask, distance)

    def target(self, side: int, bid: float, ask: float, bars: Bars | None = None) -> float | None:
        """It counts from the entry's price, so it lies where the stop of the opposite trade would."""
        distance = self._times_range(self._risk.target_atr, bars)
        if distance is None or not self._risk.target_atr:
            return distance
        return money.stop_price(self._books.terms(self.symbol), -side, bid, ask, distance)

    def _times_range(self, multiple: float, bars: Bars | None) -> float | None:
        if not multiple:
            return 0.0
        if bars is None:
            bars = self._books.broker.bars(self.symbol, NEEDED_BARS)
        return multiple * self.range(bars) if len(bars) > ranges.PERIOD else None
