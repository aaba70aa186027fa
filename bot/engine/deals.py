"""Books the broker's deals: which are ours, which of our orders is behind each, and what they made."""

from collections.abc import Callable, Sequence

from bot.brokers.port import Deal, Position
from bot.engine.recorder import Recorder
from bot.engine.records import Event, EventKind, Fill, Intent
from bot.engine.state import Booked
from bot.market import money
from bot.market.bars import DAY
from bot.market.money import exact
from bot.market.terms import Terms

DUST = 1e-9
"""Lots that are only rounding."""
NO_RESULT = ("funds", "credit")
"""Kinds of deal."""


def net(deal: Deal) -> float:
    return deal.profit + deal.commission + deal.swap


class DealBook:
    def __init__(self, journal: Recorder, magic: int, terms: Callable[[str], Terms]) -> None:
        self._journal, self._magic, self._terms = journal, magic, terms
        self._accounts, self._orders = journal.state.accounts, journal.state.orders
        self.realised = sum(self._accounts.realised.values())
        self.exits: dict[str, Deal] = {}
        """By symbol, what last closed a position of ours."""

    def book(self, deal: Deal, positions: Sequence[Position]) -> None:
        """`positions` are everyone's, as the broker shows them now."""
        accounts = self._accounts
        if deal.kind in NO_RESULT:
            accounts.funds += net(deal)
            self._journal.add(Event(deal.time, EventKind(deal.kind), {"amount": net(deal)}))
        elif deal.kind != "charge" and deal.position not in accounts.shared:
            self._book_trade(deal, positions)
        accounts.cash = exact(accounts.cash + net(deal))
        accounts.latest = max(accounts.latest, deal.time)
        accounts.seen[deal.id] = deal.time
        if len(accounts.seen) % 64 == 0:
            accounts.seen = {id: time for id, time in accounts.seen.items() if time >= accounts.latest - 2 * DAY}

    def _book_trade(self, deal: Deal, positions: Sequence[Position]) -> None:
        accounts, by_us = self._accounts, deal.magic == self._magic
        if deal.position in accounts.open:
            if by_us or deal.kind == "out" or deal.cause == "reopening":
                self._book_ours(deal, positions)
            else:
                self._hand_over(deal, positions)
        elif deal.cause == "reopening":
            return
        elif by_us and deal.position in accounts.theirs:
            self._share(deal, positions, EventKind.JOINED_THEIRS)
        elif by_us and deal.kind == "in":
            self._book_ours(deal, positions)
        elif deal.kind == "in":
            accounts.theirs = accounts.theirs & {position.id for position in positions} | {deal.position}

    def _hand_over(self, deal: Deal, positions: Sequence[Position]) -> None:
        accounts = self._accounts
        booked = accounts.open[deal.position]
        if deal.kind == "reverse":
            self._book_ours(deal._replace(kind="out", lots=-booked.lots), positions)
        accounts.open.pop(deal.position, None)
        self._share(deal._replace(symbol=booked.symbol), positions, EventKind.HANDED_OVER)

    def _share(self, deal: Deal, positions: Sequence[Position], news: EventKind) -> None:
        accounts = self._accounts
        accounts.shared = accounts.shared & {position.id for position in positions} | {deal.position}
        self._journal.add(Event(deal.time, news, {}, deal.symbol))

    def _book_ours(self, deal: Deal, positions: Sequence[Position]) -> None:
        accounts, opens = self._accounts, deal.kind == "in"
        reopening = deal.cause == "reopening"
        intent = None if reopening else self._intent_behind(deal)
        spread, slippage = deal.spread, deal.slippage
        if intent:
            if intent.bid and not (spread or slippage):
                spread, slippage = self._friction(deal, intent)
            intent.booked, intent.ended = exact(intent.booked + deal.lots), deal.time
            intent.outcome = "done" if intent.outcome == "lost" else intent.outcome
            self._journal.amend(intent)
        elif opens and accounts.began and not reopening:
            self._journal.add(Event(deal.time, EventKind.NOT_OUR_ORDER, {"magic": self._magic}, deal.symbol))
        if (booked := accounts.open.get(deal.position)) is None:
            source = intent or next((shown for shown in positions if shown.id == deal.position), None)
            stop, target = (source.stop, source.target) if source else (0.0, 0.0)
            booked = accounts.open[deal.position] = Booked(deal.symbol, 0.0, stop, bool(intent), target)
        booked.result = exact(booked.result + net(deal))
        if not reopening:
            self._resize(booked, deal)
        accounts.realised[deal.symbol] = exact(accounts.realised.get(deal.symbol, 0.0) + net(deal))
        self.realised = sum(accounts.realised.values())
        fill = Fill(
            id=deal.id,
            position=deal.position,
            symbol=deal.symbol,
            time=deal.time,
            opens=opens,
            cause=_cause(deal, intent),
            lots=deal.lots,
            price=deal.price,
            stop=booked.stop,
            profit=deal.profit,
            commission=deal.commission,
            swap=deal.swap,
            spread=spread,
            slippage=slippage,
            intent=intent.id if intent else 0,
            target=booked.target,
            why=intent.why if intent else "",
            result=booked.result,
        )
        self._journal.add(fill)

    def _resize(self, booked: Booked, deal: Deal) -> None:
        lots = exact(booked.lots + deal.lots)
        if deal.kind != "in":
            self.exits[deal.symbol] = deal
        elif not booked.lots:
            booked.price = deal.price
        elif booked.price and lots:
            booked.price = (booked.price * booked.lots + deal.price * deal.lots) / lots
        booked.lots = lots
        if not lots:
            del self._accounts.open[deal.position]

    def _friction(self, deal: Deal, intent: Intent) -> tuple[float, float]:
        """For a resting order, the spread is taken to be the one when it was placed."""
        shift = intent.price and intent.price - (intent.ask if intent.lots > 0 else intent.bid)
        return money.friction(self._terms(deal.symbol), deal.lots, intent.bid + shift, intent.ask + shift, deal.price)

    def _intent_behind(self, deal: Deal) -> Intent | None:
        if deal.magic != self._magic or (deal.kind != "in" and deal.cause not in ("program", "other")):
            return None
        recent = self._orders.recent.get(deal.symbol, ())
        closes = 0 if deal.kind == "in" else deal.position
        best = None
        # Deals come in the order of their orders, but one that was given up has the least claim.
        for intent in recent:
            if intent.ticket:
                if intent.ticket == deal.order:
                    return intent
            elif (
                intent.booked != intent.lots
                and (intent.closes == closes or intent.price)
                and intent.lots * deal.lots > 0
                and abs(intent.booked + deal.lots) < abs(intent.filled or intent.lots) + DUST
                and (best is None or (best.outcome == "lost" and intent.outcome != "lost"))
            ):
                best = intent
        return best


def _cause(deal: Deal, intent: Intent | None) -> str:
    """On a netting account, a resting order that should have been gone closes the position that it meets."""
    if intent is None:
        return deal.cause
    return "unwanted" if intent.price and deal.kind != "in" else intent.cause
