"""The simulated account's books: positions, deals and the balance."""

from dataclasses import dataclass
from itertools import count
from typing import Any

from bot.brokers.port import Deal
from bot.brokers.simulator.feed import Feed
from bot.market import money
from bot.market.money import exact


@dataclass(slots=True)
class Holding:
    id: int
    feed: Feed
    magic: int
    lots: float
    price: float
    time: int
    stop: float
    margin: float
    swap: float = 0.0

    def profit(self, bid: float) -> float:
        feed = self.feed
        return money.profit(feed.terms, self.lots, self.price, bid if self.lots > 0.0 else bid + feed.spread)

    def stopped(self, bid: float) -> bool:
        if self.lots > 0.0:
            return bid <= self.stop
        return 0.0 < self.stop <= bid + self.feed.spread + 1e-9


class Ledger:
    def __init__(self, balance: float) -> None:
        self.balance = balance
        self.margin = 0.0
        self.holdings: list[Holding] = []
        self.deals: list[Deal] = []
        self._tickets = count(1)

    def equity(self) -> float:
        equity = self.balance
        for holding in self.holdings:
            equity += holding.profit(holding.feed.bid) + holding.swap
        return money.cents(equity)

    def fund(self, amount: float, time: int) -> None:
        self._book(Deal(next(self._tickets), 0, 0, "", 0, time, "funds", "other", 0.0, 0.0, amount, 0.0, 0.0))

    def fill(
        self, feed: Feed, held: Holding | None, lots: float, stop: float, magic: int, time: int, cause: Any
    ) -> Deal:
        """Trades at the feed's price: opens a position, or adds to, reduces or reverses the one that is held."""
        terms, ticket = feed.terms, next(self._tickets)
        ask, slippage = feed.bid + feed.spread, terms.slippage_points * terms.point
        price = round(ask + slippage if lots > 0 else feed.bid - slippage, 10)
        if held is None:
            held = Holding(ticket, feed, magic, 0.0, price, time, stop, 0.0)
            self.holdings.append(held)
        closed = profit = swap = 0.0
        if held.lots * lots < 0:
            closed = held.lots if abs(lots) >= abs(held.lots) else -lots
            profit, swap = self._reduce(held, closed, price)
        opened = exact(lots + closed)
        if opened:
            if closed:
                held.magic, held.time, held.stop = magic, time, stop
            self._add(held, opened, price, stop)
        if not held.lots:
            self.holdings.remove(held)
        self.margin = money.cents(sum([holding.margin for holding in self.holdings]))
        kind: Any = "reverse" if opened and closed else "in" if opened else "out"
        commission, friction = money.commission(terms, opened), money.friction(terms, lots, feed.bid, ask, price)
        who = ticket, ticket, held.id, terms.symbol, magic
        return self._book(Deal(*who, time, kind, cause, lots, price, profit, commission, swap, *friction))

    def _add(self, held: Holding, lots: float, price: float, stop: float) -> None:
        held.price = (held.price * held.lots + price * lots) / (held.lots + lots) if held.lots else price
        held.lots = exact(held.lots + lots)
        held.stop = stop or held.stop
        held.margin += money.margin(held.feed.terms, lots, price)

    def _reduce(self, held: Holding, lots: float, price: float) -> tuple[float, float]:
        share = lots / held.lots
        swap = money.cents(held.swap * share)
        held.swap = money.cents(held.swap - swap)
        held.margin *= 1 - share
        held.lots = exact(held.lots - lots)
        return money.profit(held.feed.terms, lots, held.price, price), swap

    def _book(self, deal: Deal) -> Deal:
        self.balance = money.cents(self.balance + deal.profit + deal.commission + deal.swap)
        self.deals.append(deal)
        return deal
