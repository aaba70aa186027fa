"""The account's books: positions, pending orders, deals and the balance. Lots are signed, positive for a buy."""

from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from tests.fake_terminal.codes import DealType, Entry, MarginMode, OrderType, Reason
from tests.fake_terminal.contract import cents
from tests.fake_terminal.tape import Tape

DUST = 1e-9


class Booking(NamedTuple):
    """A deal, with the terminal's names for its fields. The id is its ticket."""

    id: int
    time: int
    type: int
    profit: float
    order: int = 0
    entry: int = 0
    reason: int = 0
    magic: int = 0
    position_id: int = 0
    symbol: str = ""
    volume: float = 0.0
    price: float = 0.0
    commission: float = 0.0
    swap: float = 0.0
    fee: float = 0.0


@dataclass(eq=False)
class Instruction:
    """An order: one that is filled at once, or one that waits for its price."""

    ticket: int
    tape: Tape
    lots: float
    magic: int
    reason: int
    stop: float = 0.0
    target: float = 0.0
    type: int = OrderType.BUY
    price: float = 0.0
    time: int = 0
    type_time: int = 0
    expires: int = 0

    @property
    def is_limit(self):
        return self.type in (OrderType.BUY_LIMIT, OrderType.SELL_LIMIT)

    def distance(self):
        """How far the market has yet to go."""
        above = self.price - self.tape.entry_price(self.lots)
        return above if (self.lots > 0) != self.is_limit else -above


@dataclass(eq=False)
class Holding:
    identifier: int
    ticket: int
    tape: Tape
    magic: int
    time: int
    lots: float = 0.0
    price: float = 0.0
    stop: float = 0.0
    target: float = 0.0
    margin: float = 0.0
    swap: float = 0.0

    @property
    def exit_price(self):
        return self.tape.exit_price(self.lots)

    @property
    def profit(self):
        return self.tape.contract.profit(self.lots, self.price, self.exit_price)

    def level_reached(self):
        """The reason for which the broker closes it now, if there is one."""
        side = 1 if self.lots > 0 else -1
        if self.stop and side * (self.exit_price - self.stop) <= DUST:
            return Reason.STOP
        if self.target and side * (self.target - self.exit_price) <= DUST:
            return Reason.TARGET
        return None


class Ledger:
    def __init__(self, switches):
        self._switches = switches
        self.balance = self.credit = 0.0
        self.commission_due = 0.0  # charged, and to be booked when the day or the month ends
        self.holdings, self.orders, self.deals = [], [], []
        # Each kind of number has a range of its own, so that mixing two up shows.
        self.order_tickets, self._deal_tickets, self._position_tickets = count(1), count(10**9), count(5 * 10**9)

    @property
    def equity(self):
        floating = sum(held.profit + held.swap for held in self.holdings)
        return cents(self.balance + self.credit + floating + self.commission_due)

    @property
    def margin(self):
        return cents(sum(held.margin for held in self.holdings))

    @property
    def stated_balance(self):
        """On an exchange account, a trade's whole value moves the balance at once."""
        if self._switches.margin_mode != MarginMode.EXCHANGE:
            return self.balance
        return cents(self.balance - sum(held.tape.contract.value(held.lots, held.price) for held in self.holdings))

    def netted(self, tape):
        """The position that a new order in this symbol would change."""
        if self._switches.margin_mode == MarginMode.HEDGING:
            return None
        return next((held for held in self.holdings if held.tape is tape), None)

    def affords(self, order, held):
        """What an order closes frees its margin; only the rest needs any."""
        lots, freed, contract = order.lots, 0.0, order.tape.contract
        if held and held.lots * lots < 0:
            if abs(lots) <= abs(held.lots):
                return True
            lots, freed = lots + held.lots, held.margin
        needed = contract.margin(lots, order.tape.entry_price(lots)) + contract.terms.commission * abs(lots)
        return needed <= self.equity - self.margin + freed

    def book(self, type, amount, time):
        """A deal that is no trade."""
        self._record(time=time, type=type, profit=amount)

    def book_commission(self, time):
        if self.commission_due:
            due, self.commission_due = self.commission_due, 0.0
            self.book(self._switches.commission_deal or DealType.COMMISSION, due, time)

    def fill(self, order, held, time, *, slips=True):
        """At the market's price: opens a position, or adds to, reduces or reverses the one that is held."""
        terms = order.tape.contract.terms
        slippage = terms.slippage_points * terms.point * slips
        price = round(order.tape.entry_price(order.lots) + (slippage if order.lots > 0 else -slippage), 10)
        if held is None:
            held = Holding(order.ticket, next(self._position_tickets), order.tape, order.magic, time)
            self.holdings.append(held)
        closed = min(abs(order.lots), abs(held.lots)) if held.lots * order.lots < 0 else 0.0
        opened = round(abs(order.lots) - closed, 8)
        outcome = self._reduce(held, closed, price) if closed else {"profit": 0.0}
        if opened and closed:
            held.ticket, held.magic, held.time = next(self._position_tickets), order.magic, time
        if opened:
            self._add(held, opened if order.lots > 0 else -opened, price)
            held.stop, held.target = (0.0, 0.0) if self._switches.drops_stops else (order.stop, order.target)
        entry = Entry.REVERSAL if opened and closed else Entry.IN if opened else Entry.OUT
        deal = self._trade(order, held, time, entry, price, **outcome, **self._charge(terms, opened, closed))
        if self._switches.commission_deal == DealType.COMMISSION:
            self.book_commission(time)
        return deal

    def close(self, held, reason, time):
        order = Instruction(next(self.order_tickets), held.tape, -held.lots, held.magic, reason)
        self.fill(order, held, time, slips=reason != Reason.TARGET)

    def close_by(self, held, other, magic, reason, time):
        """Each closes at the other's opening price, and the first deal carries the whole result."""
        ticket, volume = next(self.order_tickets), min(abs(held.lots), abs(other.lots))
        for one, price, settled_at in (held, other.price, other.price), (other, held.price, other.price):
            order = Instruction(ticket, one.tape, -volume if one.lots > 0 else volume, magic, reason)
            deal = self._trade(order, one, time, Entry.OUT_BY, price, **self._reduce(one, volume, settled_at))
        return deal

    def reopen(self, held, reason, time, shift=0.0):
        """Books its result so far, and opens it anew under the same identifier."""
        lots, price = held.lots, round(held.exit_price, 10)
        held.magic *= self._switches.reopening_keeps_magic
        outcome = self._reduce(held, abs(lots), price)
        self._add(held, lots, round(price + shift, 10))
        held.ticket, held.time = next(self._position_tickets), time
        closing, opening = (
            Instruction(next(self.order_tickets), held.tape, signed, held.magic, reason) for signed in (-lots, lots)
        )
        self._trade(closing, held, time, Entry.OUT, price, **outcome)
        self._trade(opening, held, time, Entry.IN, held.price, profit=0.0)

    def _add(self, held, lots, price):
        held.price = (held.price * held.lots + price * lots) / (held.lots + lots) if held.lots else price
        held.lots = round(held.lots + lots, 8)
        held.margin += held.tape.contract.margin(lots, price)

    def _reduce(self, held, volume, price):
        share = volume / abs(held.lots)
        lots, swap = held.lots * share, cents(held.swap * share)
        held.lots, held.swap = round(held.lots - lots, 8), cents(held.swap - swap)
        held.margin *= 1 - share
        return {"profit": held.tape.contract.profit(lots, held.price, price), "swap": swap}

    def _charge(self, terms, opened, closed):
        volume = (opened + closed) / 2 if self._switches.commission_on_both_sides else opened
        commission = cents(-terms.commission * volume)
        if self._switches.commission_deal:
            commission, self.commission_due = 0.0, cents(self.commission_due + commission)
        return {"commission": commission, "fee": cents(-self._switches.fee * (opened + closed))}

    def _trade(self, order, held, time, entry, price, **amounts):
        if not held.lots:
            self.holdings.remove(held)
        return self._record(
            time=time,
            type=DealType.BUY if order.lots > 0 else DealType.SELL,
            order=order.ticket,
            entry=entry,
            reason=order.reason,
            magic=order.magic,
            position_id=held.identifier,
            symbol=held.tape.symbol,
            volume=abs(order.lots),
            price=price,
            **amounts,
        )

    def _record(self, **fields):
        deal = Booking(id=next(self._deal_tickets), **fields)
        if deal.type == DealType.CREDIT:
            self.credit = cents(self.credit + deal.profit)
        else:
            self.balance = cents(self.balance + deal.profit + deal.commission + deal.swap + deal.fee)
        self.deals.append(deal)
        return deal
