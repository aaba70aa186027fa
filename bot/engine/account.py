"""The account as the broker last showed it, and the deals that explain it.

A broker shows an order, its deal, its position and the new balance at different moments. So nothing here is
inferred from one of them alone: a difference is a reason to wait.
"""

from collections.abc import Callable
from math import inf

from bot.brokers.port import Account, Broker, Position, RestingOrder, Unavailable
from bot.engine.deals import NO_RESULT, DealBook, net
from bot.engine.recorder import Recorder
from bot.engine.records import Intent
from bot.engine.state import Booked
from bot.market.bars import DAY
from bot.market.money import exact
from bot.market.terms import Terms
from kernels.errors import UserError
from strategies.base import Bars

MISMATCH = 0.01
"""Share of equity by which the stated one may differ from the balance and the positions, read a moment apart."""
LASTING_READS = 3
"""After which a stated equity is believed, though the positions do not bear it out."""


class Bookkeeper:
    account: Account

    def __init__(
        self, broker: Broker, journal: Recorder, magic: int, patience: float, stopwatch: Callable[[], float]
    ) -> None:
        """The stopwatch only measures how long the broker has had to show something; `patience` is in its seconds."""
        self.broker, self.journal, self.magic = broker, journal, magic
        self.patience, self.stopwatch = patience, stopwatch
        self.accounts, self._orders = journal.state.accounts, journal.state.orders
        self.now = 0
        """Market time: that of the latest quote."""
        self.positions: list[Position] = []
        self.ours: dict[str, list[Position]] = {}
        self.resting: dict[str, list[RestingOrder]] = {}
        """Ours, by symbol."""
        self.charts: dict[tuple[str, str], tuple[Bars, int]] = {}
        """That this poll has read, with how many bars were asked for."""
        self.sees_orders = True
        """If not, `resting` is as it was last seen."""
        self.equity = 0.0
        """The owner's, so without the broker's credit."""
        self._deals = DealBook(journal, magic, self.terms)
        self.exits = self._deals.exits
        self.result = self._deals.realised
        """Of all our trades, open and closed."""
        self.funds = self.accounts.funds
        """What the owner has paid in, less what was taken out. Only its changes mean anything."""
        self.missing = 0.0
        """The fall of the balance that no deal explains."""
        self.sure = True
        """False for a moment after a change of the balance that no deal explains."""
        self.blind = ""
        """Why the positions could not be read."""
        self._shape: list[tuple[int, float]] | None = None
        self._cash, self._sighted = 0.0, stopwatch()
        self._gap_since = self._sighted if self.accounts.doubtful else -inf
        self._tidy = self._traded = False
        self._mismatches = 0

    def read(self, latest_tick: int = 0) -> None:
        self.now = latest_tick or self.now
        try:
            self._read()
        except Unavailable:
            self._interrupt()
            raise

    def _read(self) -> None:
        # The orders come first: one that fills meanwhile then shows twice rather than not at all.
        orders_changed = self._read_orders()
        self.account = account = self.broker.account()
        try:
            self.positions, self.blind = self.broker.positions(), ""
        except Unavailable as trouble:
            self.blind = str(trouble) or "the positions cannot be read"
            self._interrupt()
        accounts, cash = self.accounts, account.balance + account.credit
        shape = [(position.id, position.lots) for position in self.positions]
        if not self._tidy or cash != self._cash or shape != self._shape or orders_changed or self._orders.unsettled:
            self._traded |= shape != self._shape and self._shape is not None
            self._catch_up(cash)
            self._shape, self._cash = shape, cash
        self.ours, self.result, floating = {}, self._deals.realised, 0.0
        for position in self.positions:
            floating += position.profit + position.swap
            if position.id in accounts.open or (position.magic == self.magic and position.id not in accounts.shared):
                self.ours.setdefault(position.symbol, []).append(position)
                self.result += position.profit + position.swap
        self.equity = account.equity - account.credit
        if abs(self.equity - account.balance - floating) > MISMATCH * account.balance:
            self._doubt_equity(account.balance + floating)
        else:
            self._mismatches = 0

    def _read_orders(self) -> bool:
        """Returns whether they have changed."""
        before = self.resting
        try:
            orders, self.sees_orders = self.broker.resting(), True
        except Unavailable:
            self.sees_orders = False
            return False
        if not (orders or before):
            return False
        self.resting = {}
        for order in orders:
            if order.magic == self.magic:
                self.resting.setdefault(order.symbol, []).append(order)
        return self.resting != before

    def _doubt_equity(self, by_positions: float) -> None:
        """One wrong figure must bring no halt and no new peak. In a real crash, the positions show the loss too."""
        self._mismatches += 1
        if self.blind:
            again = self.broker.account()
            self.equity = min(max(self.equity, again.equity - again.credit), by_positions)
        elif self._mismatches < LASTING_READS or by_positions < self.equity:
            self.equity = by_positions

    def _interrupt(self) -> None:
        """Time without answers does not count as time in which the broker could have shown something."""
        self._sighted = self.stopwatch()

    def waited(self, since: float) -> float:
        """As a multiple of the patience."""
        return (self.stopwatch() - max(since, self._sighted)) / self.patience

    def terms(self, symbol: str) -> Terms:
        """The last ones known will do, so that a symbol in trouble holds up no other."""
        known = self.accounts.terms
        try:
            known[symbol] = self.broker.terms(symbol)
        except Unavailable, UserError:
            if symbol not in known:
                raise
        return known[symbol]

    def bars(self, symbol: str, count: int, timeframe: str) -> Bars:
        """Read once in a poll, however many strategies ask."""
        known, asked = self.charts.get((symbol, timeframe), (None, 0))
        if known is None or asked < count:
            known, asked = self.charts[symbol, timeframe] = self.broker.bars(symbol, count, timeframe), count
        return known[-count:]

    def held(self, symbol: str) -> float:
        ours = self.ours.get(symbol)
        if not ours:
            return 0.0
        return ours[0].lots if len(ours) == 1 else exact(sum(position.lots for position in ours))

    def is_open(self, position: int) -> bool:
        return any(shown.id == position for shown in self.positions)

    def others_hold(self, symbol: str) -> bool:
        ours = self.ours.get(symbol, ())
        return any(position.symbol == symbol and position not in ours for position in self.positions)

    def entries_on_the_way(self) -> list[Intent]:
        """Those that the broker shows neither as filled nor as resting, and that may fill all the same."""
        orders, now = self._orders, self.now
        return [
            intent
            for symbol, recent in orders.recent.items()
            for intent in recent
            if (intent.doubt_until > now and intent.booked != intent.lots)
            or (intent is recent[-1] and symbol in orders.unsettled and not intent.closes)
        ]

    def ordered_levels(self, position: Position) -> tuple[float, float]:
        """The stop and the target with which it was opened. Its deal can show later than it does."""
        if booked := self.accounts.open.get(position.id):
            return booked.stop, booked.target
        recent = reversed(self._orders.recent.get(position.symbol, ()))
        source = next((order for order in recent if not order.closes and order.lots * position.lots > 0), position)
        return source.stop, source.target

    def entry_price(self, symbol: str) -> float:
        """By the deals, since clearing restates a position at each day's price."""
        paid = lots = 0.0
        for position in self.ours[symbol]:
            booked = self.accounts.open.get(position.id)
            paid += abs(position.lots) * ((booked and booked.price) or position.price)
            lots += abs(position.lots)
        return exact(paid / lots)

    def unexplained(self, symbol: str) -> float:
        """Our lots by the positions, less those by the deals."""
        booked = sum(booked.lots for booked in self.accounts.open.values() if booked.symbol == symbol)
        return exact(self.held(symbol) - booked)

    def adopted(self, symbol: str) -> bool:
        """Whether none of our positions was ordered by this journal, under this name of the symbol."""
        booked = (self.accounts.open.get(position.id) for position in self.ours.get(symbol, ()))
        return all(each and not (each.ordered and each.symbol == symbol) for each in booked)

    def at(self, time: int, earlier: list[Position]) -> tuple[float, float]:
        """Balance and equity at a moment just past, given the positions as they were last seen before it."""
        deals = self.broker.deals(time)
        since = sum(net(deal) for deal in deals if deal.kind not in NO_RESULT and deal.id in self.accounts.seen)
        cash = self.account.balance - since
        alive = {position.id for position in self.positions} | {deal.position for deal in deals}
        # Of a position that was not seen then, a loss counts as made since, and a gain as made before.
        floating = {p.id: max(p.profit + p.swap, 0.0) for p in self.positions if p.time < time}
        floating |= {p.id: p.profit + p.swap for p in earlier if p.time < time and p.id in alive}
        return cash, cash + sum(floating.values())

    def _catch_up(self, cash: float) -> None:
        accounts = self.accounts
        if not accounts.began:
            self._begin(cash)
        try:
            # A deal can show up after later ones, and the server's clock is set back each autumn.
            for overlap in 0, DAY:
                for deal in self.broker.deals(max(accounts.latest - overlap, accounts.began)):
                    if deal.id not in accounts.seen:
                        self._deals.book(deal, self.positions)
                self._tidy = abs(cash - accounts.cash) < 0.005 and self._positions_match()
                if self._tidy and not self._orders.unsettled:
                    break
                if self._tidy and all(self._orders.recent[symbol][-1].booked for symbol in self._orders.unsettled):
                    break
        except Unavailable:
            self._tidy = False
            self._interrupt()
        self._weigh(cash - accounts.cash)

    def _begin(self, cash: float) -> None:
        """Takes the account as it stands, with any position that already has our magic number."""
        if self.blind or not self.now:
            raise Unavailable(self.blind or "there is no price yet")
        accounts, account = self.accounts, self.account
        ours = {position.id: position for position in self.positions if position.magic == self.magic}
        deals = self.broker.deals(min([self.now - DAY, *(position.time for position in ours.values())]))
        accounts.open = {id: Booked(position.symbol, 0.0, position.stop) for id, position in ours.items()}
        for deal in deals:
            if deal.position in ours:
                self._deals.book(deal, self.positions)
            accounts.seen[deal.id] = deal.time
        kept = ours.keys() - accounts.shared
        accounts.open = {
            id: Booked(held.symbol, held.lots, held.stop, ordered=False, target=held.target)
            for id, held in ours.items()
            if id in kept
        }
        accounts.theirs = {position.id for position in self.positions} - ours.keys()
        accounts.login, accounts.server, accounts.currency = account.login, account.server, account.currency
        accounts.began = accounts.latest = self.now
        accounts.cash, accounts.opening = cash, account.balance

    def _positions_match(self) -> bool:
        accounts = self.accounts
        shown = {
            position.id: position.lots
            for position in self.positions
            if position.id in accounts.open or (position.magic == self.magic and position.id not in accounts.shared)
        }
        return shown == {id: booked.lots for id, booked in accounts.open.items()}

    def _weigh(self, gap: float) -> None:
        """Decides what to make of a change of the balance that the deals do not explain yet.

        If no position changed with it, it is taken for a deposit or a withdrawal. A withdrawal whose deal
        does not follow soon counts as a loss.
        """
        accounts = self.accounts
        if abs(gap) < 0.005:
            accounts.gap = accounts.excused = accounts.doubtful = 0.0
            self._traded, self.sure = False, True
        else:
            if abs(gap - accounts.gap) >= 0.005:
                accounts.doubtful += 0.0 if self._traded else gap - accounts.gap
                accounts.gap, self._gap_since, self._traded = gap, self.stopwatch(), False
            self.sure = self.stopwatch() - self._gap_since >= self.patience
            if self.sure:
                accounts.excused, accounts.doubtful = max(accounts.excused + accounts.doubtful, 0.0), 0.0
        self.funds = accounts.funds + accounts.excused + accounts.doubtful - self.account.credit
        self.missing = max(-accounts.gap, 0.0)
