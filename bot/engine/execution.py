"""Sends one symbol's orders, one at a time, and never while the fate of the last is unknown."""

from bot.brokers.port import Order, Quote, Receipt
from bot.engine.account import DUST, Bookkeeper
from bot.engine.recorder import Recorder
from bot.engine.records import Event, EventKind, Intent
from bot.market.money import exact

UNRECORDED = Receipt("refused", "the journal cannot be written", "later")
KEPT_ORDERS = 8

# How long to wait for the broker to show something, in multiples of `live.settle_seconds`.
WHILE_TICKING = 1
"""For an order of unknown outcome, once the market's clock has moved on by a minute as well."""
WHILE_STILL = 5
WHEN_CERTAIN = 10
"""For a fill that the broker has confirmed, or the deal behind a position that has changed."""
FEWEST_LOOKS = 4
"""A process that was stalled has not waited: it must have asked the broker this often."""


class Execution:
    def __init__(self, symbol: str, books: Bookkeeper, journal: Recorder) -> None:
        self.symbol, self._books, self._journal = symbol, books, journal
        self._orders = journal.state.orders
        self._recent = self._orders.recent.setdefault(symbol, [])
        self._waiting_since: float | None = None
        self._looks = 0
        self._known_mismatch = 0.0
        self._last_refused: Intent | None = None

    def send(self, order: Order, quote: Quote, cause: str) -> Receipt:
        """The intent is journalled first. An exit goes out even if that fails; an entry does not."""
        intent = self._write_down(order, quote, cause)
        self._recent.append(intent)
        del self._recent[:-KEPT_ORDERS]
        self._orders.unsettled.add(self.symbol)
        self._waiting_since = None
        recorded = self._journal.commit()
        receipt = self._books.broker.send(order) if recorded or order.closes else UNRECORDED
        intent.outcome, intent.reason = receipt.outcome, receipt.reason
        self._journal.amend(intent)
        if receipt.outcome == "refused":
            self._last_refused = self._recent.pop()
            self._orders.unsettled.discard(self.symbol)
        elif receipt.outcome == "done":
            intent.filled = receipt.lots
        return receipt

    def settled(self, held: float, closing_out: bool) -> bool:
        """Whether the positions shown can be acted on. Closing them all needs less certainty than the rest."""
        orders = self._orders
        if self.symbol in orders.unsettled:
            last = self._recent[-1]
            if not self._resolve(last, held):
                return closing_out and bool(held) and not last.closes
        expected = orders.expected.setdefault(self.symbol, held)
        return held == expected or self._change_is_explained(held, expected, closing_out)

    def accept(self, held: float) -> float:
        """Takes these lots as what we hold from now on. Returns what had been expected."""
        expected = self._orders.expected.get(self.symbol, held)
        self._orders.expected[self.symbol] = held
        return expected

    def _change_is_explained(self, held: float, expected: float, closing_out: bool) -> bool:
        """Someone else has changed our position, and the deal that says who may be slow to show."""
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

    def _write_down(self, order: Order, quote: Quote, cause: str) -> Intent:
        """An order that is refused again and again within a bar stays one record."""
        refused, self._last_refused = self._last_refused, None
        repeats = (
            refused and refused.time >= quote.bar and refused.lots == order.lots and refused.closes == order.closes
        )
        if not repeats:
            self._orders.count += 1
        intent = Intent(
            id=refused.id if refused and repeats else self._orders.count,
            symbol=self.symbol,
            time=quote.time,
            lots=order.lots,
            stop=order.stop,
            closes=order.closes,
            cause=cause,
            before=self._books.held(self.symbol),
            bid=quote.bid,
            ask=quote.ask,
        )
        if repeats:
            self._journal.amend(intent)
        else:
            self._journal.add(intent)
        return intent

    def _resolve(self, intent: Intent, held: float) -> bool:
        """Finds out what became of an order. False while that cannot be told."""
        by_positions = exact(held - intent.before)
        filled = max(intent.booked, by_positions) if intent.lots > 0 else min(intent.booked, by_positions)
        position_is_gone = bool(intent.closes) and not self._books.is_open(intent.closes)
        fully_filled = abs(filled) >= abs(intent.lots) - DUST
        if not (position_is_gone or fully_filled) and self._may_still_fill(intent, filled):
            return False
        if intent.outcome == "unknown":
            intent.outcome = "done" if filled else "lost"
            self._journal.amend(intent)
        if intent.filled and not intent.closes:
            # A confirmed entry is never sent again. If it does not show, that counts as a close by someone else.
            filled = max(filled, intent.filled, key=abs)
        elif not filled and not position_is_gone:
            self._tell(EventKind.ORDER_LOST, order=intent.id)
        # Our order explains no more than its own size: the rest is someone else's doing.
        self._orders.expected[self.symbol] = exact(intent.before + min(filled, intent.lots, key=abs))
        self._orders.unsettled.discard(self.symbol)
        self._waiting_since = None
        return True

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
