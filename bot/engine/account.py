"""The account as the broker last showed it, and the deals that explain it.

A broker shows an order, its deal, its position and the new balance at different moments. So nothing here is
inferred from one of them alone: a difference is a reason to wait.
"""

from collections.abc import Callable
from math import inf

from bot.brokers.port import Account, Broker, Deal, Position, Unavailable
from bot.engine.recorder import Recorder
from bot.engine.records import Event, EventKind, Fill, Intent
from bot.engine.state import Booked
from bot.market import money
from bot.market.money import DAY, exact
from bot.market.terms import Terms
from kernels.errors import UserError

DUST = 1e-9
"""Lots that are only rounding."""


def net(deal: Deal) -> float:
    return deal.profit + deal.commission + deal.swap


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
        self.result = self._realised = sum(self.accounts.realised.values())
        """Of all our trades, open and closed."""
        self.funds = self.accounts.funds
        self.missing = 0.0
        """The fall of the balance that no deal explains."""
        self.sure = True
        """False for a moment after a change of the balance that no deal explains."""
        self.blind = ""
        """Why the positions could not be read."""
        self.exits: dict[str, int] = {}
        """By symbol, when a position of ours was last closed."""
        self._shape: list[tuple[int, float]] | None = None
        self._cash, self._sighted = 0.0, stopwatch()
        self._gap_since = self._sighted if self.accounts.doubtful else -inf
        self._tidy = self._traded = False

    def read(self, latest_tick: int = 0) -> None:
        self.now = latest_tick or self.now
        try:
            self._read()
        except Unavailable:
            self._interrupt()
            raise

    def _read(self) -> None:
        self.account = account = self.broker.account()
        try:
            self.positions, self.blind = self.broker.positions(), ""
        except Unavailable as trouble:
            self.blind = str(trouble) or "the positions cannot be read"
            self._interrupt()
        accounts, cash = self.accounts, account.balance + account.credit
        shape = [(position.id, position.lots) for position in self.positions]
        if not self._tidy or cash != self._cash or shape != self._shape or self._orders.unsettled:
            self._traded |= shape != self._shape and self._shape is not None
            self._catch_up(cash)
            self._shape, self._cash = shape, cash
        self.ours, self.result = {}, self._realised
        for position in self.positions:
            if position.id in accounts.open or (position.magic == self.magic and position.id not in accounts.shared):
                self.ours.setdefault(position.symbol, []).append(position)
                self.result += position.profit + position.swap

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
        except (Unavailable, UserError):
            if symbol not in known:
                raise
        return known[symbol]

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
        last_orders = (self._orders.recent[symbol][-1] for symbol in self._orders.unsettled)
        return [order for order in last_orders if not order.closes]

    def unexplained(self, symbol: str) -> float:
        """Our lots by the positions, less those by the deals."""
        booked = sum(booked.lots for booked in self.accounts.open.values() if booked.symbol == symbol)
        return exact(self.held(symbol) - booked)

    def adopted(self, symbol: str) -> bool:
        """Whether none of our positions was ordered by this journal, under this name of the symbol."""
        booked = (self.accounts.open.get(position.id) for position in self.ours.get(symbol, ()))
        return all(each and not (each.ordered and each.symbol == symbol) for each in booked)

    def at(self, time: int, earlier: list[Position]) -> tuple[float, float]:
        """Cash and equity at a moment just past, given the positions as they were last seen before it."""
        deals = self.broker.deals(time)
        cash = self._cash - sum(net(deal) for deal in deals if deal.kind != "funds" and deal.id in self.accounts.seen)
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
                        self._book(deal)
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
                self._book(deal)
            accounts.seen[deal.id] = deal.time
        kept = ours.keys() - accounts.shared
        accounts.open = {id: Booked(p.symbol, p.lots, p.stop, ordered=False) for id, p in ours.items() if id in kept}
        accounts.login, accounts.server, accounts.currency = account.login, account.server, account.currency
        accounts.began = accounts.latest = self.now
        accounts.cash = accounts.opening = cash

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
        self.funds = accounts.funds + accounts.excused + accounts.doubtful
        self.missing = max(-accounts.gap, 0.0)

    def _book(self, deal: Deal) -> None:
        accounts = self.accounts
        if deal.kind == "funds":
            accounts.funds += net(deal)
            self.journal.add(Event(deal.time, EventKind.FUNDS, {"amount": net(deal)}))
        elif deal.kind != "charge" and deal.position not in accounts.shared:
            if deal.position in accounts.open and deal.kind != "out" and deal.magic != self.magic:
                self._hand_over(deal)
            elif deal.position in accounts.open or (deal.magic == self.magic and deal.kind == "in"):
                self._book_ours(deal)
        accounts.cash = exact(accounts.cash + net(deal))
        accounts.latest = max(accounts.latest, deal.time)
        accounts.seen[deal.id] = deal.time
        if len(accounts.seen) % 64 == 0:
            accounts.seen = {id: time for id, time in accounts.seen.items() if time >= accounts.latest - 2 * DAY}

    def _hand_over(self, deal: Deal) -> None:
        accounts = self.accounts
        accounts.shared &= {position.id for position in self.positions}
        accounts.shared.add(deal.position)
        symbol = accounts.open[deal.position].symbol
        if deal.kind == "reverse":
            self._book_ours(deal._replace(kind="out", lots=-accounts.open[deal.position].lots))
        accounts.open.pop(deal.position, None)
        self.journal.add(Event(deal.time, EventKind.HANDED_OVER, {}, symbol))

    def _book_ours(self, deal: Deal) -> None:
        accounts, opens = self.accounts, deal.kind == "in"
        intent = self._intent_behind(deal)
        spread, slippage = deal.spread, deal.slippage
        if intent and intent.bid and not (spread or slippage):
            spread, slippage = money.friction(self.terms(deal.symbol), deal.lots, intent.bid, intent.ask, deal.price)
        if intent:
            intent.booked = exact(intent.booked + deal.lots)
            intent.outcome = "done" if intent.outcome == "lost" else intent.outcome
            self.journal.amend(intent)
        elif opens and accounts.began:
            self.journal.add(Event(deal.time, EventKind.NOT_OUR_ORDER, {"magic": self.magic}, deal.symbol))
        if (booked := accounts.open.get(deal.position)) is None:
            stop = intent.stop if intent else next((p.stop for p in self.positions if p.id == deal.position), 0.0)
            booked = accounts.open[deal.position] = Booked(deal.symbol, 0.0, stop, ordered=bool(intent))
        booked.lots = exact(booked.lots + deal.lots)
        if not booked.lots:
            del accounts.open[deal.position]
        if not opens:
            self.exits[deal.symbol] = deal.time
        accounts.realised[deal.symbol] = exact(accounts.realised.get(deal.symbol, 0.0) + net(deal))
        self._realised = sum(accounts.realised.values())
        fill = Fill(
            id=deal.id,
            position=deal.position,
            symbol=deal.symbol,
            time=deal.time,
            opens=opens,
            cause=intent.cause if intent else deal.cause,
            lots=deal.lots,
            price=deal.price,
            stop=booked.stop,
            profit=deal.profit,
            commission=deal.commission,
            swap=deal.swap,
            spread=spread,
            slippage=slippage,
            intent=intent.id if intent else 0,
        )
        self.journal.add(fill)

    def _intent_behind(self, deal: Deal) -> Intent | None:
        if deal.magic != self.magic or (deal.kind != "in" and deal.cause not in ("program", "other")):
            return None
        closes = 0 if deal.kind == "in" else deal.position
        lost = None
        # Deals come in the order of their orders, but one that was given up has the least claim.
        for intent in self._orders.recent.get(deal.symbol, ()):
            if (
                intent.booked != intent.lots
                and intent.closes == closes
                and intent.lots * deal.lots > 0
                and abs(intent.booked + deal.lots) < abs(intent.filled or intent.lots) + DUST
            ):
                if intent.outcome != "lost":
                    return intent
                lost = lost or intent
        return lost
