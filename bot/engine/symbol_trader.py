"""One symbol's part of the cycle: decide on each new bar, then close the gap between wanted and held."""

from math import copysign

from bot.brokers.port import Quote, Receipt
from bot.config import Config
from bot.engine.account import Bookkeeper
from bot.engine.decider import Decider
from bot.engine.entry_rules import PASSING, EntryRules
from bot.engine.execution import Execution
from bot.engine.limits import LossLimits
from bot.engine.pacing import Backoff
from bot.engine.planner import Goal, next_order
from bot.engine.reasons import HALTS, WAITING, Blocked, CloseOut, Obstacle
from bot.engine.recorder import Recorder
from bot.engine.sizing import Entry, Sizing
from bot.engine.state import SymbolState
from bot.market.money import exact

REQUOTES = 3
"""Tries of an order that the broker asks for again at a fresh price, within one poll."""
PATIENT_POLLS = 2
"""For which a new bar waits for the broker, so that the strategy is told what is really held."""
IN_QUIET_HOURS = Obstacle(Blocked.QUIET_HOURS)


class SymbolTrader:
    def __init__(
        self, symbol: str, config: Config, books: Bookkeeper, limits: LossLimits, journal: Recorder, learns_first: bool
    ) -> None:
        config = config.for_symbol(symbol)
        state = journal.state.symbols.setdefault(symbol, SymbolState())
        self.symbol, self.wish, self.trade = symbol, state.wish, state.trade
        self._books, self._journal = books, journal
        self.rules = EntryRules(symbol, state.cooldown, config, books, limits)
        self.sizing = Sizing(symbol, config.risk, books, limits)
        self.decider = Decider(symbol, state.wish, self.sizing, books, journal, learns_first=learns_first)
        self._execution = Execution(symbol, books, journal)
        self._backoff = Backoff()
        self._unsettled_polls = 0
        self.decision = next(iter(journal.decisions(symbol, 1)), None) if state.wish.bar else None
        """The latest."""

    def poll(self, quote: Quote, close_out: CloseOut | None, paused: bool, may_decide: bool) -> None:
        if not close_out and self.rules.is_weekend(quote.time):
            close_out = CloseOut.WEEKEND
        settled = self._settle(close_out)
        self._unsettled_polls = 0 if settled else self._unsettled_polls + 1
        bar_is_new = may_decide and quote.bar != self.wish.bar and self.decider.strategy
        if bar_is_new and (settled or self._unsettled_polls > PATIENT_POLLS):
            try:
                self._decide(quote, close_out)
            except Exception:
                if close_out and settled:
                    self._act(quote, close_out, paused)
                raise
        if not self.trade.done:
            self._note(self._act(quote, close_out, paused) if settled else WAITING)
        elif close_out and settled and self.symbol in self._books.ours:
            self._act(quote, close_out, paused)

    def is_waiting(self) -> bool:
        """Whether the wish cannot be carried out until the broker has shown something."""
        return not self.trade.done and self.decision is not None and self.decision.obstacle == WAITING

    def retire(self) -> None:
        """From now on the symbol's position is only guarded."""
        self.decider.dismiss()
        self.trade.done = True

    def _settle(self, close_out: CloseOut | None) -> bool:
        """Whether the broker's view can be acted on. Also notices what others did to our position."""
        books = self._books
        held = books.held(self.symbol)
        if not self._execution.settled(held, closing_out=close_out is not None):
            return False
        expected = self._execution.accept(held)
        if held == expected:
            return True
        shrank_or_turned = expected and (held * expected <= 0 or abs(held) < abs(expected))
        if shrank_or_turned:
            closed_at = max(books.exits.get(self.symbol, books.now), self.wish.bar)
            self.rules.start_cooldown(1 if expected > 0 else -1, closed_at)
        elif not self.rules.is_quiet(self.wish.bar):
            self.trade.done = False
        if held and books.adopted(self.symbol):
            self.trade.unit = 0.0
        return True

    def _decide(self, quote: Quote, close_out: CloseOut | None) -> None:
        held, may_trade = self._books.held(self.symbol), not self.rules.is_quiet(quote.bar)
        self.decision = decision = self.decider.decide(quote, held, self.trade.unit, may_trade)
        self._backoff.reset()
        units = self.wish.units
        if may_trade:
            self.rules.review_cooldown(quote.bar, units)
            already_there = self._lots_for(units, held) == held if held else not units
            done = already_there and self.symbol not in self._journal.state.orders.unsettled
            decision.obstacle = None if done else WAITING
        else:
            done = True
            decision.obstacle = IN_QUIET_HOURS if decision.wanted != units else None
        self.trade.done = done and not close_out

    def _note(self, obstacle: Obstacle | None) -> None:
        """Brings the bar's decision up to date with what came of it."""
        decision, held = self.decision, self._books.held(self.symbol)
        if decision and (decision.position != held or decision.obstacle != obstacle):
            decision.position, decision.obstacle = held, obstacle
            self._journal.amend(decision)

    def _act(self, quote: Quote, close_out: CloseOut | None, paused: bool) -> Obstacle | None:
        """Sends orders until the position is the wanted one. Returns what stands in the way, if anything does."""
        books = self._books
        if self._backoff.rests(close_out, quote.time):
            return self.decision.obstacle if self.decision else None
        requotes = 0
        while True:
            outcome = self._step(quote, close_out, paused)
            if not isinstance(outcome, Receipt):
                return outcome
            if outcome.outcome == "refused":
                requotes += 1
                if outcome.retry != "now" or requotes == REQUOTES:
                    self._backoff.refused(close_out, quote.time)
                    return Obstacle(Blocked.REFUSED, outcome.reason)
            books.read()
            if books.blind or not self._settle(close_out):
                return WAITING
            quote = books.broker.quote(self.symbol)

    def _step(self, quote: Quote, close_out: CloseOut | None, paused: bool) -> Receipt | Obstacle | None:
        """Sends the next order, if there is one to send."""
        if quote.bar != self.wish.bar and not close_out:
            return Obstacle(Blocked.BAR_PASSED)
        units = 0 if close_out else self.wish.units
        held = self._books.held(self.symbol)
        lots = self._lots_for(units, held)
        wants_more = abs(lots) > abs(held) or (units and self.symbol not in self._books.ours)
        if wants_more:
            return self._enter(quote, units, held, paused)
        cause = "halt" if close_out in HALTS else str(close_out or "signal")
        if receipt := self._send_toward(Goal(lots), quote, cause):
            return receipt
        self.trade.done = True
        overruled = self.wish.units or (self.decision and self.decision.wanted)
        return Obstacle(Blocked.CLOSED_OUT, close_out) if close_out and overruled else None

    def _enter(self, quote: Quote, units: int, held: float, paused: bool) -> Receipt | Obstacle | None:
        entry = self._permitted_entry(quote, units, paused)
        if isinstance(entry, Obstacle):
            self.trade.done = entry.kind not in PASSING
            # What held the entry up until it went stale says more than that it did.
            earlier = self.decision.obstacle if self.decision else None
            return earlier if entry.kind == Blocked.STALE and earlier not in (None, WAITING) else entry
        self.trade.unit = entry.unit
        receipt = self._send_toward(Goal(exact(held + copysign(entry.lots, units)), entry.stop), quote, "signal")
        if receipt and receipt.outcome == "refused":
            self.trade.done = receipt.retry == "never"
        elif entry.cut and self.decision:
            self.decision.cuts += (entry.cut,)
        return receipt

    def _permitted_entry(self, quote: Quote, units: int, paused: bool) -> Entry | Obstacle:
        if not self.wish.standing:
            return Obstacle(Blocked.STRATEGY_REPLACED)
        obstacle = self.rules.obstacle(1 if units > 0 else -1, quote, paused)
        return obstacle or self.sizing.entry(units, self.trade.unit, quote, self.decider.bars)

    def _send_toward(self, goal: Goal, quote: Quote, cause: str) -> Receipt | None:
        books = self._books
        order = next_order(self.symbol, books.magic, goal, books.ours.get(self.symbol, ()))
        return self._execution.send(order, quote, cause) if order else None

    def _lots_for(self, units: int, held: float) -> float:
        """What these units come to in the open position. 0 if there is none on their side."""
        if units * held <= 0:
            return 0.0
        return exact(units * self.trade.unit) if self.trade.unit else held
