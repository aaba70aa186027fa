"""What the account has at stake, in our positions and in all that might still fill, and how much more it may take."""

from collections.abc import Iterator, Mapping
from math import inf
from typing import NamedTuple

from bot.config.trading import Risk
from bot.engine.account import Bookkeeper
from bot.engine.limits import LossLimits
from bot.engine.reasons import Cut, SizeRule
from bot.engine.state import SymbolState
from bot.market import money
from bot.market.terms import Terms

USABLE_MARGIN = 0.9
"""Of the free margin. The rest pays the spread and the commission."""


class Stake(NamedTuple):
    terms: Terms
    lots: float
    price: float
    stop: float
    profit: float = 0.0

    @property
    def at_risk(self) -> float:
        """What it can still lose at its stop."""
        if not self.stop:
            return 0.0
        return max(self.profit + money.loss_at_stop(self.terms, self.lots, self.price, self.stop) * abs(self.lots), 0.0)

    @property
    def worth(self) -> float:
        return abs(self.lots) * self.price * money.price_value(self.terms, self.price)

    @property
    def margin(self) -> float:
        return money.margin(self.terms, self.lots, self.price)


class Exposure:
    def __init__(self, risk: Risk, books: Bookkeeper, limits: LossLimits, symbols: Mapping[str, SymbolState]) -> None:
        self._risk, self._books, self._limits, self._symbols = risk, books, limits, symbols

    def allowance(self, symbol: str, one_lot: Stake, sides: int = 1) -> Cut:
        """The most lots of this entry that may be added, and the rule that says so. A bracket's `sides` share alike."""
        books, risk, terms = self._books, self._risk, one_lot.terms
        room, free_margin = self._limits.room(), USABLE_MARGIN * (books.account.equity - books.account.margin)
        worth = risk.max_leverage * books.equity if risk.max_leverage else inf
        lots = (risk.max_total_lots or inf) - sum([abs(position.lots) for position in books.positions])
        for stake in self._held():
            room, worth = room - stake.at_risk, worth - stake.worth
        for stake in self._might_fill(symbol):
            room, worth = room - stake.at_risk, worth - stake.worth
            free_margin, lots = free_margin - stake.margin, lots - abs(stake.lots)
        at_risk, margin = one_lot.at_risk, one_lot.margin
        most, rule = min(
            (terms.volume_max * sides, SizeRule.LARGEST_ORDER),
            (room / at_risk if at_risk else inf, SizeRule.ROOM),
            (lots, SizeRule.TOTAL_LOTS),
            (worth / one_lot.worth, SizeRule.LEVERAGE),
            (free_margin / margin if margin else inf, SizeRule.MARGIN),
        )
        return Cut(rule, money.round_lots(terms, max(most, 0.0) / sides))

    def _held(self) -> Iterator[Stake]:
        for symbol, positions in self._books.ours.items():
            terms, own = self._books.terms(symbol), self._symbols.get(symbol)
            for held in positions:
                about_to_be_restored = own.levels.stop if own and held.id in own.levels.positions else 0.0
                stop = held.stop or about_to_be_restored or self._books.ordered_levels(held)[0]
                yield Stake(terms, lots=held.lots, price=held.price, stop=stop, profit=held.profit)

    def _might_fill(self, entering: str) -> Iterator[Stake]:
        """The resting orders of the symbol that is entering are left out, since they give way first."""
        books = self._books
        for intent in books.entries_on_the_way():
            price = intent.price or (intent.ask if intent.lots > 0 else intent.bid)
            yield Stake(books.terms(intent.symbol), lots=intent.lots - intent.booked, price=price, stop=intent.stop)
        for symbol, orders in books.resting.items():
            if symbol != entering:
                for order in orders:
                    yield Stake(books.terms(symbol), lots=order.lots, price=order.price, stop=order.stop)
