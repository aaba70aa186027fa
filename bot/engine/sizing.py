"""How large an entry may be, and where its stop goes."""

from collections.abc import Iterator
from itertools import chain
from math import inf
from typing import NamedTuple

from bot.brokers.port import Quote
from bot.config.trading import Risk
from bot.engine.account import Bookkeeper
from bot.engine.records import Intent
from bot.market import money
from bot.market.terms import Terms
from strategies.base import Bars, Causal
from strategies.indicators import atr

ATR_PERIOD = 14


class Entry(NamedTuple):
    unit: float
    """Lots per unit; 0 if there is no size that the rules allow."""
    stop: float = 0.0
    obstacle: str = ""


class Sizing:
    def __init__(self, risk: Risk, statement: Bookkeeper) -> None:
        self.risk, self.statement = risk, statement
        self.atr = Causal(lambda bars: atr(bars, ATR_PERIOD))

    def first_entry(self, terms: Terms, side: int, quote: Quote, bars: Bars) -> Entry:
        """The size and stop of a new position. They stay as they are until it is closed."""
        risk, stop = self.risk, 0.0
        if risk.stop_atr:
            if len(bars) <= ATR_PERIOD:
                return Entry(0.0, obstacle="too few bars to place a stop")
            distance = risk.stop_atr * self.atr.last(bars)
            stop = money.stop_price(terms, side, quote.bid, quote.ask, distance)
        if risk.percent:
            amount = self.statement.account.equity * risk.percent / 100
            unit = money.lots_for_risk(terms, amount, side, quote.ask if side > 0 else quote.bid, stop)
        else:
            unit = money.round_lots(terms, risk.lots or terms.volume_min)
        return Entry(unit, stop, "" if unit else f"the size is under the minimum of {terms.volume_min:g} lots")

    def allowance(self, terms: Terms, side: int, quote: Quote, stop: float, room: float) -> tuple[float, str]:
        """The most lots that may be added now, and the rule that says so."""
        risk, statement = self.risk, self.statement
        accounts = statement.accounts
        on_the_way = [order for symbol in accounts.unsettled if not (order := accounts.sent[symbol][-1]).closes]
        limits = [(terms.volume_max, "the broker's largest order")]
        if stop and room < inf:
            for at_risk in self._at_risk(on_the_way):
                room -= at_risk
            loss = loss_per_lot(terms, side, quote, stop)
            limits.append((room / loss if loss > 0 else 0.0, "the room left to the loss limits"))
        if risk.max_total_lots:
            total = sum(abs(held.lots) for held in statement.positions) + sum(abs(order.lots) for order in on_the_way)
            limits.append((risk.max_total_lots - total, "risk.max_total_lots"))
        lots, rule = min(limits)
        return money.round_lots(terms, max(lots, 0.0)), rule

    def _at_risk(self, on_the_way: list[Intent]) -> Iterator[float]:
        """What each of our positions, and each of these entries, can still lose at its stop."""
        terms_of = self.statement.terms
        for held in chain.from_iterable(self.statement.ours.values()):
            if held.stop:
                per_lot = money.loss_at_stop(terms_of(held.symbol), held.lots, held.price, held.stop)
                yield max(held.profit + per_lot * abs(held.lots), 0.0)
        for order in on_the_way:
            if order.stop:
                price = order.ask if order.lots > 0 else order.bid
                yield money.loss_at_stop(terms_of(order.symbol), order.lots, price, order.stop) * abs(order.lots)


def loss_per_lot(terms: Terms, side: int, quote: Quote, stop: float) -> float:
    return money.loss_at_stop(terms, side, quote.ask if side > 0 else quote.bid, stop)
