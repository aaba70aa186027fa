"""Positions and resting orders, and the prices at which they act."""

from dataclasses import dataclass

from bot.brokers.simulator.feed import Feed
from bot.market import money

DUST = 1e-9
"""An ask is a sum, and may fall this short of a level that it has reached."""


@dataclass(slots=True, eq=False)
class Ticket:
    id: int
    feed: Feed
    magic: int
    lots: float
    price: float
    stop: float
    target: float

    def stopped(self, bid: float, ask: float) -> bool:
        return bid <= self.stop if self.lots > 0.0 else 0.0 < self.stop <= ask + DUST

    def on_target(self, bid: float, ask: float) -> bool:
        return 0.0 < self.target <= bid if self.lots > 0.0 else ask - DUST <= self.target


@dataclass(slots=True, eq=False)
class Holding(Ticket):
    time: int
    margin: float = 0.0
    swap: float = 0.0
    _valued: tuple[object, ...] = ()
    _profit: float = 0.0

    def profit(self) -> float:
        """It is asked for several times at each price, so the last answer is kept."""
        feed = self.feed
        facts = feed.bid if self.lots > 0.0 else feed.bid + feed.spread, self.lots, self.price, feed.terms
        if facts != self._valued:
            self._valued, self._profit = facts, money.profit(feed.terms, self.lots, self.price, facts[0])
        return self._profit


@dataclass(slots=True, eq=False)
class Waiting(Ticket):
    expires: int
    is_limit: bool
    doubtful: bool = False
    """Another order might have filled first."""

    def reached(self, bid: float, ask: float) -> bool:
        price = ask if self.lots > 0.0 else bid
        from_above = self.is_limit == (self.lots > 0.0)
        return price - DUST <= self.price if from_above else price + DUST >= self.price
