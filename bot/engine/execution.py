"""Sends one symbol's orders, one at a time, and never while the fate of the last is unknown."""

from collections.abc import Sequence

from bot.brokers.port import Cancel, Order, Place, Protect, Quote, Receipt, Request, RestingOrder
from bot.engine.account import Bookkeeper
from bot.engine.deals import DUST
from bot.engine.recorder import Recorder
from bot.engine.records import Event, EventKind, Intent
from bot.engine.timetable import Timetable
from bot.market.money import exact

UNRECORDED = Receipt("refused", "the journal cannot be written", "soon")
KEPT_ORDERS = 8
"""Besides those that rest or may still fill."""
DOUBT_SECONDS = 300
"""An entry that the broker has not shown may still fill for this long, and until its bar ends."""
VANISHED_SECONDS = 60
"""A resting order that is gone may turn out to have filled for this long."""

# How long to wait for the broker to show something, in multiples of `live.settle_seconds`.
WHILE_TICKING = 1
"""For an order of unknown outcome, once the market's clock has moved on by a minute as well."""
WHILE_STILL = 5
WHEN_CERTAIN = 10
"""For a fill that the broker has confirmed, or the deal behind a position that has changed."""
FEWEST_LOOKS = 4
"""A process that was stalled has not waited: it must have asked the broker this often."""


class Execution:
    def __init__(self, symbol: str, books: Bookkeeper, journal: Recorder, times: Timetable) -> None:
        self.symbol, self._books, self._journal, self._bar_seconds = symbol, books, journal, times.bar_seconds
        self._orders = journal.state.orders
        self._recent = self._orders.recent.setdefault(symbol, [])
        self._has_placed = any(intent.price for intent in self._recent)
        self._waiting_since: float | None = None
        self._looks = 0
        self._known_mismatch = 0.0
        self._last_refused: Intent | None = None

    def send(self, request: Request, quote: Quote, cause: str = "", why: str = "") -> Receipt:
        """An order's intent is journalled first. An exit goes out even if that fails; an entry does not."""
        if isinstance(request, Protect):
            return self._books.broker.send(request)
        if isinstance(request, Cancel):
            return self._cancel(request)
        intent = self._write_down(request, quote, cause, why)
        self._remember(intent)
        self._orders.unsettled.add(self.symbol)
        self._waiting_since = None
        recorded = self._journal.commit()
        receipt = self._books.broker.send(request) if recorded or intent.closes else UNRECORDED
        intent.outcome, intent.reason = receipt.outcome, receipt.reason
        self._journal.amend(intent)
        if receipt.outcome == "refused":
            self._last_refused = self._recent.pop()
            self._orders.unsettled.discard(self.symbol)
        elif intent.price:
            intent.ticket = receipt.order
        elif receipt.outcome == "done":
            intent.filled = receipt.lots
        return receipt

    def is_closing(self) -> bool:
        """Whether the last order is an exit."""
        return bool(self._recent[-1].closes)

    def last_order_is_settled(self, held: float) -> bool:
        if self.symbol not in self._orders.unsettled:
            return True
        last = self._recent[-1]
        if not (self._resolve_placing(last) if last.price else self._resolve(last, held)):
            return False
        self._orders.unsettled.discard(self.symbol)
        self._waiting_since = None
        return True

    def review_resting(self) -> Sequence[Intent]:
        """Follows our resting orders. Returns those that have filled since the last look, in the order they did."""
        books = self._books
        if not (self._has_placed or self.symbol in books.resting):
            return ()
        shown = books.resting.get(self.symbol, [])
        for order in shown:
            self._claim(order)
        placed = [intent for intent in self._recent if intent.price]
        fills = sorted((intent for intent in placed if intent.booked != intent.filled), key=lambda fill: fill.ended)
        for fill in fills:
            expected = self._orders.expected.get(self.symbol, 0.0)
            self._orders.expected[self.symbol] = exact(expected + fill.booked - fill.filled)
            fill.filled = fill.booked
            self._conclude(fill, "done" if fill.filled == fill.lots else fill.outcome)
        for intent in placed:
            if intent.outcome == "resting" and books.sees_orders and all(one.id != intent.ticket for one in shown):
                intent.ended = min(intent.expires or books.now, books.now)
                intent.doubt_until = intent.ended + VANISHED_SECONDS
                self._conclude(intent, "gone")
        return fills

    def is_explained(self, held: float, closing_out: bool) -> bool:
        """Whether the positions shown can be acted on. Closing them all needs less certainty than the rest.

        If someone else has changed our position, the deal that says who may be slow to show.
        """
        expected = self._orders.expected.setdefault(self.symbol, held)
        if held == expected:
            return True
        mismatch = self._books.unexplained(self.symbol)
        if mismatch not in (0.0, self._known_mismatch):
            # On a netting account, a position that has grown or turned may now be partly the owner's.
            only_shrank = held * expected >= 0 and abs(held) <= abs(expected)
            if closing_out and (self._books.account.hedging or only_shrank):
                return True
            if self._waited() < WHEN_CERTAIN:
                return False
            self._tell(EventKind.DEALS_DISAGREE, held=held, booked=held - mismatch)
        self._known_mismatch = mismatch
        self._waiting_since = None
        return True

    def accept(self, held: float) -> float:
        """Takes these lots as what we hold from now on. Returns what had been expected."""
        expected = self._orders.expected[self.symbol]
        self._orders.expected[self.symbol] = held
        return expected

    def _cancel(self, request: Cancel) -> Receipt:
        receipt = self._books.broker.send(request)
        for intent in self._recent:
            if receipt.outcome == "done" and intent.ticket == request.order:
                intent.ended = self._books.now
                self._conclude(intent, "cancelled")
        return receipt

    def _write_down(self, order: Order | Place, quote: Quote, cause: str, why: str) -> Intent:
        """An order that is refused again and again within a bar stays one record."""
        closes, price, expires = (order.closes, 0.0, 0) if isinstance(order, Order) else (0, order.price, order.expires)
        refused, self._last_refused = self._last_refused, None
        repeats = refused and refused.time >= quote.bar and refused.lots == order.lots and refused.closes == closes
        if not repeats:
            self._orders.count += 1
        intent = Intent(
            id=refused.id if refused and repeats else self._orders.count,
            symbol=self.symbol,
            time=quote.time,
            lots=order.lots,
            stop=order.stop,
            closes=closes,
            cause=cause,
            before=self._books.held(self.symbol),
            bid=quote.bid,
            ask=quote.ask,
            target=order.target,
            price=price,
            expires=expires,
            why=why,
        )
        if repeats:
            self._journal.amend(intent)
        else:
            self._journal.add(intent)
        return intent

    def _remember(self, intent: Intent, place: int | None = None) -> None:
        recent, now = self._recent, self._books.now
        recent.insert(len(recent) if place is None else place, intent)
        self._has_placed |= bool(intent.price)
        if len(recent) > KEPT_ORDERS:
            alive = [old for old in recent[:-KEPT_ORDERS] if old.outcome == "resting" or old.doubt_until > now]
            recent[:-KEPT_ORDERS] = alive

    def _claim(self, order: RestingOrder) -> None:
        """Ties an order that the broker shows to its intent. One from an earlier journal is given an intent."""
        intent = next((intent for intent in self._recent if intent.ticket == order.id), None) or next(
            (
                one
                for one in reversed(self._recent)
                if (one.ticket, one.price, one.lots) == (0, order.price, order.lots)
            ),
            None,
        )
        if intent is None:
            self._orders.count += 1
            intent = Intent(
                id=self._orders.count,
                symbol=self.symbol,
                time=self._books.now,
                lots=order.lots,
                stop=order.stop,
                closes=0,
                cause="signal",
                before=self._books.held(self.symbol),
                bid=0.0,
                ask=0.0,
                target=order.target,
                price=order.price,
            )
            self._journal.add(intent)
            self._remember(intent, place=0)
        if intent.outcome not in ("resting", "cancelled") and intent.booked != intent.lots:
            intent.ticket, intent.expires, intent.doubt_until, intent.ended = order.id, order.expires, 0, 0
            self._conclude(intent, "resting")

    def _resolve_placing(self, intent: Intent) -> bool:
        for order in self._books.resting.get(self.symbol, ()):
            self._claim(order)
        if intent.outcome == "resting" or intent.booked:
            return True
        if not self._books.sees_orders or self._may_still_fill(intent, 0.0):
            return False
        self._doubt(intent)
        self._tell(EventKind.ORDER_LOST, order=intent.id)
        self._conclude(intent, "lost")
        return True

    def _resolve(self, intent: Intent, held: float) -> bool:
        """Finds out what became of a market order. False while that cannot be told."""
        by_positions = exact(held - intent.before)
        filled = max(intent.booked, by_positions) if intent.lots > 0 else min(intent.booked, by_positions)
        position_is_gone = bool(intent.closes) and not self._books.is_open(intent.closes)
        fully_filled = abs(filled) >= abs(intent.lots) - DUST
        if not (position_is_gone or fully_filled) and self._may_still_fill(intent, filled):
            return False
        if not intent.closes and abs(filled) < abs(intent.filled or intent.lots) - DUST:
            self._doubt(intent)
        if intent.outcome == "unknown":
            self._conclude(intent, "done" if filled else "lost")
        if intent.filled and not intent.closes:
            # A confirmed entry is never sent again. If it does not show, that counts as a close by someone else.
            filled = max(filled, intent.filled, key=abs)
        elif not filled and not position_is_gone:
            self._tell(EventKind.ORDER_LOST, order=intent.id)
        # Our order explains no more than its own size: the rest is someone else's doing.
        self._orders.expected[self.symbol] = exact(intent.before + min(filled, intent.lots, key=abs))
        return True

    def _doubt(self, entry: Intent) -> None:
        bar_ends = (entry.time // self._bar_seconds + 1) * self._bar_seconds
        entry.doubt_until = max(bar_ends, entry.time + DOUBT_SECONDS)
        self._journal.amend(entry)

    def _conclude(self, intent: Intent, outcome: str) -> None:
        intent.outcome = outcome
        self._journal.amend(intent)

    def _may_still_fill(self, intent: Intent, filled: float) -> bool:
        books = self._books
        if books.broker.in_flight(self.symbol, books.magic):
            self._waiting_since = None
            return True
        confirmed_part_shows = intent.filled and abs(filled) > abs(intent.filled) - DUST
        if confirmed_part_shows:
            return False
        if intent.outcome == "done":
            return self._waited() < WHEN_CERTAIN
        market_moved_on = books.now >= intent.time + 60
        return self._waited() < (WHILE_TICKING if market_moved_on else WHILE_STILL)

    def _waited(self) -> float:
        if self._waiting_since is None:
            self._waiting_since, self._looks = self._books.stopwatch(), 0
        self._looks += 1
        return self._books.waited(self._waiting_since) if self._looks >= FEWEST_LOOKS else 0.0

    def _tell(self, kind: EventKind, **facts: float) -> None:
        self._journal.add(Event(self._books.now, kind, facts, self.symbol))
