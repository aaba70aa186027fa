"""The simulated account's books: positions, resting orders, deals and the balance."""

from itertools import count
from typing import Any

from bot.brokers.port import Deal
from bot.brokers.simulator.feed import Feed
from bot.brokers.simulator.trades import Holding, Waiting
from bot.market import money
from bot.market.money import exact


class Ledger:
    def __init__(self, balance: float, hedging: bool) -> None:
        self.balance, self.hedging = balance, hedging
        self.margin = 0.0
        self.holdings: list[Holding] = []
        self.orders: list[Waiting] = []
        self.deals: list[Deal] = []
        self.ticket = count(1).__next__

    def equity(self) -> float:
        equity = self.balance
        for holding in self.holdings:
            equity += holding.profit() + holding.swap
        return money.cents(equity)

    def holding(self, feed: Feed, position: int) -> Holding | None:
        for held in self.holdings:
            if held.id == position and held.feed is feed:
                return held
        return None

    def netted(self, feed: Feed) -> Holding | None:
        """The position that an entry would merge with."""
        return None if self.hedging else next((held for held in self.holdings if held.feed is feed), None)

    def affords(self, feed: Feed, held: Holding | None, lots: float) -> bool:
        freed = 0.0
        if held and held.lots * lots < 0:
            if abs(lots) <= abs(held.lots):
                return True
            # A reversal frees the old position's margin, and needs it only for what is left over.
            freed, lots = held.margin, lots + held.lots
        needed = money.margin(feed.terms, lots, feed.price(lots)) - money.commission(feed.terms, lots)
        return needed <= self.equity() - self.margin + freed

    def fund(self, amount: float, time: int) -> None:
        self._book(Deal(self.ticket(), 0, 0, "", 0, time, "funds", "other", 0.0, 0.0, amount, 0.0, 0.0))

    def charge_swap(self, start: int, end: int) -> None:
        for held in self.holdings:
            feed = held.feed
            held.swap = money.cents(held.swap + money.swap(feed.terms, held.lots, feed.bid, start, end, held.price))

    def fill(
        self,
        feed: Feed,
        held: Holding | None,
        lots: float,
        magic: int,
        time: int,
        cause: Any,
        *,
        stop: float = 0.0,
        target: float = 0.0,
        order: int = 0,
        limit: float = 0.0,
    ) -> Deal:
        """Opens a position, or adds to, reduces or reverses the one that is held.

        It trades at the feed's price and slips, or else at exactly the `limit`.
        """
        terms, ticket = feed.terms, self.ticket()
        bid, ask, slippage = feed.bid, feed.bid + feed.spread, terms.slippage_points * terms.point
        if limit:
            bid, ask, slippage = (limit - feed.spread if lots > 0 else limit), limit, 0.0
        price = round(ask + slippage if lots > 0 else bid - slippage, 10)
        if held is None:
            held = Holding(order or ticket, feed, magic, lots=0.0, price=price, stop=stop, target=target, time=time)
            self.holdings.append(held)
        closed = profit = swap = 0.0
        if held.lots * lots < 0:
            closed = held.lots if abs(lots) >= abs(held.lots) else -lots
            profit, swap = self._reduce(held, closed, price)
        opened = exact(lots + closed)
        if opened:
            if closed:
                held.magic, held.time = magic, time
            held.stop, held.target = stop, target
            self._add(held, opened, price)
        if not held.lots:
            self.holdings.remove(held)
        self.margin = money.cents(sum([holding.margin for holding in self.holdings]))
        spread, slipped = money.friction(terms, lots, bid, ask, price)
        deal = Deal(
            id=ticket,
            order=order or ticket,
            position=held.id,
            symbol=terms.symbol,
            magic=magic,
            time=time,
            kind="reverse" if opened and closed else "in" if opened else "out",
            cause=cause,
            lots=lots,
            price=price,
            profit=profit,
            commission=money.commission(terms, opened),
            swap=swap,
            spread=spread,
            slippage=slipped,
        )
        return self._book(deal)

    def _add(self, held: Holding, lots: float, price: float) -> None:
        held.price = (held.price * held.lots + price * lots) / (held.lots + lots) if held.lots else price
        held.lots = exact(held.lots + lots)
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
