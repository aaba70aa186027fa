"""Sends one symbol's orders, one at a time, and never while the fate of the last is unknown."""

from bot.brokers.port import Order, Quote, Receipt
from bot.engine.account import DUST, Bookkeeper
from bot.engine.recorder import Recorder
from bot.engine.records import Event, Intent
from bot.engine.state import Stance
from bot.market.money import exact

UNRECORDED = Receipt("refused", "the journal cannot be written", "later")

# How long to wait for the broker to show something, in multiples of `live.settle_seconds`.
WHILE_TICKING = 1
"""For an order of unknown outcome, once the market's clock has moved on by a minute as well."""
WHILE_STILL = 5
WHEN_CERTAIN = 10
"""For a fill that the broker has confirmed, or the deal behind a position that has changed."""


class Execution:
    def __init__(self, symbol: str, statement: Bookkeeper, journal: Recorder, stance: Stance) -> None:
        self.symbol, self.statement, self.journal, self.stance = symbol, statement, journal, stance
        self._unsettled = statement.accounts.unsettled
        self._sent = statement.accounts.sent.setdefault(symbol, [])
        self._since: float | None = None
        self._looks = 0
        self._tolerated = 0.0
        self._refused: Intent | None = None

    def send(self, lots: float, quote: Quote, cause: str, *, stop: float = 0.0, closes: int = 0) -> Receipt:
        """The intent is journalled first. An exit goes out even if that fails; an entry does not."""
        statement, journal = self.statement, self.journal
        intent = self._intent(lots, quote, cause, stop, closes)
        self._sent[:] = [*self._sent[-7:], intent]
        self._unsettled.add(self.symbol)
        self._since = None
        if journal.commit() or closes:
            receipt = statement.broker.send(Order(self.symbol, lots, statement.magic, stop, closes))
        else:
            receipt = UNRECORDED
        intent.outcome, intent.reason = receipt.outcome, receipt.reason
        journal.amend(intent)
        if receipt.outcome == "refused":
            self._refused = self._sent.pop()
            self._unsettled.discard(self.symbol)
        elif receipt.outcome == "done":
            intent.filled = receipt.lots
        return receipt

    def settled(self, urgent: bool) -> bool:
        """Whether the positions shown can be acted on. When `urgent`, all that follows is to close them."""
        statement, stance = self.statement, self.stance
        held = statement.held(self.symbol)
        if self.symbol in self._unsettled:
            intent = self._sent[-1]
            if not self._resolve(intent, held) and not (urgent and held and not intent.closes):
                return False
        if stance.expected is None:
            stance.expected = held
        if held == stance.expected or self.symbol in self._unsettled:
            return True
        unexplained = statement.unexplained(self.symbol)
        if unexplained not in (0.0, self._tolerated):
            # On a netting account, a position that has grown may now be partly the user's.
            if urgent and (statement.account.hedging or 0 <= held * stance.expected <= stance.expected**2):
                return True
            if self._waited() < WHEN_CERTAIN:
                return False
            self._warn(f"We hold {held:g} lots, but the deals add up to {held - unexplained:g}")
        self._tolerated, self._since = unexplained, None
        return True

    def _intent(self, lots: float, quote: Quote, cause: str, stop: float, closes: int) -> Intent:
        """An order that is refused again and again stays one record."""
        accounts, refused, self._refused = self.statement.accounts, self._refused, None
        facts = self.symbol, quote.time, lots, stop, closes, cause, self.statement.held(self.symbol)
        if refused and (refused.lots, refused.closes) == (lots, closes) and refused.time >= quote.bar:
            intent = Intent(refused.id, *facts, quote.bid, quote.ask)
            self.journal.amend(intent)
        else:
            accounts.orders += 1
            intent = Intent(accounts.orders, *facts, quote.bid, quote.ask)
            self.journal.add(intent)
        return intent

    def _resolve(self, intent: Intent, held: float) -> bool:
        """Asks the broker what became of the order."""
        statement = self.statement
        shown = exact(held - intent.before)
        filled = max(intent.booked, shown) if intent.lots > 0 else min(intent.booked, shown)
        gone = intent.closes and all(position.id != intent.closes for position in statement.positions)
        if not gone and abs(filled) < abs(intent.lots) - DUST:
            if statement.broker.in_flight(self.symbol, statement.magic):
                self._since = None
                return False
            if not 0 < abs(intent.filled) < abs(filled) + DUST and not self._given_up(intent):
                return False
        if intent.outcome == "unknown":
            intent.outcome = "done" if filled else "lost"
            self.journal.amend(intent)
        if intent.filled and not intent.closes:
            # A confirmed entry is never sent again. If it does not show, that counts as a close by someone else.
            filled = max(filled, intent.filled, key=abs)
        elif not filled and not gone:
            self._warn(f"The broker shows no trace of order {intent.id}, so it counts as not filled")
        # Our close explains no more than its own size: the rest is someone else's doing.
        self.stance.expected = exact(intent.before + min(filled, intent.lots, key=abs))
        self._unsettled.discard(self.symbol)
        self._since = None
        return True

    def _given_up(self, intent: Intent) -> bool:
        waited = self._waited()
        if intent.outcome == "done":
            return waited >= WHEN_CERTAIN
        return waited >= (WHILE_TICKING if self.statement.now >= intent.time + 60 else WHILE_STILL)

    def _waited(self) -> float:
        """Counts only once the broker has been asked a few times, so that a stalled process has not "waited"."""
        if self._since is None:
            self._since, self._looks = self.statement.clock(), 0
        self._looks += 1
        return self.statement.waited(self._since) if self._looks > 3 else 0.0

    def _warn(self, text: str) -> None:
        self.journal.add(Event(self.statement.now, "warning", text, self.symbol))
