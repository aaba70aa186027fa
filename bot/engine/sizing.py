"""How large an entry may be, and where its stop goes."""

from collections.abc import Iterator
from itertools import chain
from math import inf
from typing import NamedTuple

from bot.brokers.port import Quote
from bot.config.trading import Risk
from bot.engine.account import Bookkeeper
from bot.engine.limits import LossLimits
from bot.engine.reasons import Blocked, Cut, Obstacle, SizeRule
from bot.engine.records import Intent
from bot.market import money
from bot.market.money import exact
from bot.market.terms import Terms
from strategies.base import Bars, Causal
from strategies.indicators import atr

ATR_PERIOD = 14


class Entry(NamedTuple):
    lots: float
    """To add, without a sign."""
    stop: float
    unit: float
    """Lots per unit of the position."""
    cut: Cut | None


class Sizing:
    def __init__(self, symbol: str, risk: Risk, books: Bookkeeper, limits: LossLimits) -> None:
        self.symbol, self.risk = symbol, risk
        self._books, self._limits = books, limits
        self.atr = Causal(lambda bars: atr(bars, ATR_PERIOD))

    def entry(self, units: int, unit: float, quote: Quote, bars: Bars | None) -> Entry | Obstacle:
        """What to add to reach these units. A position keeps the `unit` and the stop of its first entry."""
        books, side = self._books, 1 if units > 0 else -1
        terms, held = books.terms(self.symbol), books.held(self.symbol)
        stop = books.ours[self.symbol][0].stop if held else 0.0
        if not stop:
            if bars is None:
                bars = books.broker.bars(self.symbol, ATR_PERIOD + 1)
            if self.risk.stop_atr and len(bars) <= ATR_PERIOD:
                return Obstacle(Blocked.TOO_FEW_BARS)
            stop = self._stop(terms, side, quote, bars)
            fresh_unit = self._unit(terms, side, quote, stop)
            if not fresh_unit:
                return Obstacle(Blocked.UNDER_MINIMUM, terms.volume_min)
            unit = unit if held else fresh_unit
        missing = exact(abs(units) * unit - abs(held))
        allowed = self._allowance(terms, side, quote, stop)
        lots = money.round_lots(terms, min(missing, allowed.size))
        if not lots:
            if stop:
                self._limits.halt_if_exhausted(terms.volume_min * _loss_per_lot(terms, side, quote, stop))
            if allowed.size < missing:
                return Obstacle(Blocked.NO_FIT, allowed.rule)
            return Obstacle(Blocked.REST_UNDER_MINIMUM)
        cut = Cut(allowed.rule, lots) if lots < missing else None
        return Entry(lots, stop, unit if held else min(unit, lots), cut)

    def likely_unit(self, terms: Terms, quote: Quote, bars: Bars) -> float:
        """The lots of the next entry, as far as they can be told before it is wanted."""
        if not self.risk.percent:
            return self.risk.lots or terms.volume_min
        if len(bars) <= ATR_PERIOD:
            return terms.volume_min
        return self._unit(terms, 1, quote, self._stop(terms, 1, quote, bars)) or terms.volume_min

    def _stop(self, terms: Terms, side: int, quote: Quote, bars: Bars) -> float:
        if not self.risk.stop_atr:
            return 0.0
        return money.stop_price(terms, side, quote.bid, quote.ask, self.risk.stop_atr * self.atr.last(bars))

    def _unit(self, terms: Terms, side: int, quote: Quote, stop: float) -> float:
        if not self.risk.percent:
            return money.round_lots(terms, self.risk.lots or terms.volume_min)
        at_stake = self._books.account.equity * self.risk.percent / 100
        return money.lots_for_risk(terms, at_stake, side, quote.ask if side > 0 else quote.bid, stop)

    def _allowance(self, terms: Terms, side: int, quote: Quote, stop: float) -> Cut:
        """The most lots that may be added now, and the rule that says so."""
        books, room = self._books, self._limits.room()
        on_the_way = books.entries_on_the_way()
        limits = [(terms.volume_max, SizeRule.LARGEST_ORDER)]
        if stop and room < inf:
            for at_risk in self._at_risk(on_the_way):
                room -= at_risk
            loss = _loss_per_lot(terms, side, quote, stop)
            limits.append((room / loss if loss > 0 else 0.0, SizeRule.ROOM))
        if self.risk.max_total_lots:
            total = sum(abs(held.lots) for held in books.positions) + sum(abs(order.lots) for order in on_the_way)
            limits.append((self.risk.max_total_lots - total, SizeRule.TOTAL_LOTS))
        lots, rule = min(limits)
        return Cut(rule, money.round_lots(terms, max(lots, 0.0)))

    def _at_risk(self, on_the_way: list[Intent]) -> Iterator[float]:
        """What each of our positions, and each of these entries, can still lose at its stop."""
        terms_of = self._books.terms
        for held in chain.from_iterable(self._books.ours.values()):
            if held.stop:
                per_lot = money.loss_at_stop(terms_of(held.symbol), held.lots, held.price, held.stop)
                yield max(held.profit + per_lot * abs(held.lots), 0.0)
        for order in on_the_way:
            if order.stop:
                price = order.ask if order.lots > 0 else order.bid
                yield money.loss_at_stop(terms_of(order.symbol), order.lots, price, order.stop) * abs(order.lots)


def _loss_per_lot(terms: Terms, side: int, quote: Quote, stop: float) -> float:
    return money.loss_at_stop(terms, side, quote.ask if side > 0 else quote.bid, stop)
