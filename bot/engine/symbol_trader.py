"""One symbol's part of the cycle: decide on each new bar, then send requests until the broker shows the goal."""

from collections.abc import Sequence
from math import inf

from bot.brokers.port import Order, Place, Protect, Quote, Receipt, Request
from bot.config import Config
from bot.engine.account import Bookkeeper
from bot.engine.aim import Aim
from bot.engine.decider import Decider
from bot.engine.entry_rules import EntryRules
from bot.engine.execution import Execution
from bot.engine.exposure import Exposure
from bot.engine.limits import LossLimits
from bot.engine.pacing import Backoff, RequestBudget, errand_of
from bot.engine.planner import next_requests
from bot.engine.protection import Protection
from bot.engine.reasons import HALTS, WAITING, Blocked, CloseOut, Danger, Errand, Exit, Obstacle
from bot.engine.records import Decision, Event, EventKind, Intent
from bot.engine.resting import RestingEntries
from bot.engine.sizing import Sizing
from bot.engine.state import SymbolState
from bot.engine.timetable import IN_QUIET_HOURS, Timetable, last_saturday
from bot.engine.yardstick import Yardstick
from bot.market.quiet import NEVER

PATIENT_POLLS = 2
"""For which a new bar waits for the broker, so that the strategy is told what is really held."""
PROTECT_TRIES = 3
"""After which a position whose stop does not show is closed."""
WATCHING_SECONDS = 60
"""If the last poll is no longer ago than this, the first tick that is seen of a bar is the first that it had."""
SPREAD_WAITS = (Blocked.WIDE_SPREAD, Blocked.UNUSUAL_SPREAD)


class SymbolTrader:
    def __init__(
        self,
        symbol: str,
        config: Config,
        books: Bookkeeper,
        limits: LossLimits,
        budget: RequestBudget,
        *,
        simulated: bool,
    ) -> None:
        config, journal = config.for_symbol(symbol), books.journal
        state = journal.state.symbols.setdefault(symbol, SymbolState())
        self.symbol, self.wish, self.trade, self.levels = symbol, state.wish, state.trade, state.levels
        self._books, self._journal, self._budget = books, journal, budget
        self.times = Timetable(symbol, config, books.broker)
        self.yardstick = Yardstick(symbol, config.risk, books)
        exposure = Exposure(config.risk, books, limits, journal.state.symbols)
        sizing = Sizing(symbol, config.risk, books, limits, exposure, self.yardstick)
        self.decider = Decider(symbol, config.market.timeframe, state, sizing, books, simulated=simulated)
        self._rules = rules = EntryRules(symbol, state, config, books, limits, budget)
        self._protection = Protection(symbol, state.levels, config.risk, books, self.yardstick)
        self._resting = RestingEntries(symbol, state, books, rules, sizing, self.times)
        self._aim = Aim(state, books, self.decider, rules, sizing, self._protection, self._resting, self.times)
        self._execution, self._backoff = Execution(symbol, books, journal, self.times), Backoff(books, budget)
        self._unsettled_polls = self._bar = self._first_tick = self._steady_until = 0
        self._polled_at, self._watching = -inf, WATCHING_SECONDS + config.live.poll_seconds
        self.danger: Danger | None = None
        self.quote: Quote | None = None
        """The latest that could be read."""

    @property
    def decision(self) -> Decision | None:
        return self.decider.decision

    def poll(self, quote: Quote, close_out: CloseOut | None, paused: bool, may_decide: bool) -> None:
        """A quote whose prices are 0 could not be read. The position is then only guarded."""
        if quote.bid:
            self._watch(quote)
        if self.times.has_weekend and not close_out and quote.time >= self.times.weekend_from(quote.time):
            close_out = CloseOut.WEEKEND
        settled = self._settle(close_out)
        self._unsettled_polls = 0 if settled else self._unsettled_polls + 1
        bar_is_new = may_decide and quote.bar != self.wish.bar and self.decider.strategy
        try:
            if bar_is_new and (settled or self._unsettled_polls > PATIENT_POLLS):
                self._decide(quote, close_out)
            if self._has_work(close_out):
                self._act(quote, close_out, paused, settled, guard_only=not quote.bid)
            else:
                self.danger = None
        except Exception:
            self._act(quote, close_out, paused, self._settle(close_out), guard_only=True)
            raise

    def is_waiting(self) -> bool:
        """Whether the wish cannot be carried out until the broker has shown something."""
        busy = not self.trade.done or self._resting.is_armed()
        return busy and self.decision is not None and self.decision.obstacle == WAITING

    def wake_at(self, now: int) -> float:
        """When the clock alone will next give it something to do."""
        if self.trade.done and not self.wish.entries:
            return self.times.weekend_from(now) if self.times.has_weekend else inf
        obstacle = self.decision and self.decision.obstacle
        if obstacle and obstacle.kind in SPREAD_WAITS:
            return now + max(60, self.times.bar_seconds // 60)
        return self.times.next_change(now)

    def idle_until(self) -> int:
        """Up to when a new bar would change nothing, as long as the strategy wants the same and no deal is made."""
        wish, last, strategy = self.wish, self.decider.decision, self.decider.strategy
        if not (strategy and last and wish.standing) or strategy.learns:
            return 0
        held = self._books.held(self.symbol)
        if last.obstacle or last.cuts or last.position != held or self._rules.is_cooling_down() or self._has_work(None):
            return 0
        if (self._protection.has_rules or self._aim.wanted_lots(held) != held) if held else wish.units:
            return 0
        self._steady_until = strategy.steady_until(wish.bar)
        return self.times.weekend_from(wish.bar)

    def wants_the_same(self, bar: int) -> bool:
        """On a new bar, while it is idle."""
        return bar < self._steady_until or self.decider.wants_the_same(bar, self.times.acts_from(bar) != NEVER)

    def retire(self) -> None:
        """From now on the symbol's position is only guarded."""
        self.decider.dismiss()
        self.trade.done = True

    def _watch(self, quote: Quote) -> None:
        seconds = self._books.stopwatch()
        if quote.bar != self._bar:
            self._bar = quote.bar
            self._first_tick = quote.time if seconds - self._polled_at <= self._watching else quote.bar
        self._polled_at, self.quote = seconds, quote

    def _has_work(self, close_out: CloseOut | None) -> bool:
        if not self.trade.done or self.wish.entries or self.symbol in self._books.resting:
            return True
        positions = self._books.ours.get(self.symbol)
        return bool(positions and (close_out or not self._protection.is_in_order(positions)))

    def _settle(self, close_out: CloseOut | None) -> bool:
        """Whether the broker's view can be acted on. Also notices what happened to our position without our asking."""
        books, execution = self._books, self._execution
        held = books.held(self.symbol)
        if not execution.last_order_is_settled(held):
            return close_out is not None and bool(held) and not execution.is_closing()
        for fill in execution.review_resting():
            self._resting_order_filled(fill)
        if not execution.is_explained(held, closing_out=close_out is not None):
            return False
        expected = execution.accept(held)
        if held == expected:
            return True
        shrank_or_turned = expected and (held * expected <= 0 or abs(held) < abs(expected))
        if shrank_or_turned:
            deal = books.exits.get(self.symbol)
            closed_at = max(deal.time if deal else books.now, self.wish.bar)
            by_owner = deal is not None and deal.cause in ("manual", "program") and deal.magic != books.magic
            self._rules.start_cooldown(1 if expected > 0 else -1, closed_at, by_owner=by_owner)
        elif not self._resting.has_filled():
            self.trade.done = False
        if held and books.adopted(self.symbol):
            self.trade.unit = 0.0
        return True

    def _resting_order_filled(self, order: Intent) -> None:
        positions = self._books.ours.get(self.symbol, ())
        if self._resting.welcomes_fill(order.lots):
            self.trade.done = True
            self.trade.unit = self.trade.unit if self.wish.units else self._resting.unit(order.lots)
        elif self.wish.units * order.lots > 0:
            self.trade.done = False
        else:
            self._journal.add(Event(self._books.now, EventKind.UNWANTED_FILL, {"lots": order.lots}, self.symbol))
            self._protection.disown(order.lots, positions)

    def _decide(self, quote: Quote, close_out: CloseOut | None) -> None:
        books, wish, trade = self._books, self.wish, self.trade
        held, acts_from, bar_before = books.held(self.symbol), self.times.acts_from(quote.bar), wish.bar
        may_trade = acts_from != NEVER
        decision = self.decider.decide(quote, held, may_trade)
        if held and self.times.has_weekend and 0 < bar_before < last_saturday(quote.bar):
            self._journal.add(Event(quote.bar, EventKind.HELD_OVER_WEEKEND, {}, self.symbol))
        self._backoff.forget_entries()
        self._resting.begin_bar()
        stays = wish.units * held > 0
        trade.moves_levels = may_trade and stays and bool(self._protection.has_rules or wish.stop or wish.target)
        if may_trade:
            trade.fresh_from = max(acts_from, self._first_tick)
            self._rules.review_cooldown(self.decider.bars)
            already_there = self._aim.wanted_lots(held) == held if held else not wish.units
            unsettled = self.symbol in self._journal.state.orders.unsettled
            done = already_there and not (unsettled or trade.moves_levels)
            decision.obstacle = decision.obstacle or (None if done and not wish.entries else WAITING)
        else:
            done = True
            decision.obstacle = IN_QUIET_HOURS if decision.wanted != wish.units else decision.obstacle
        trade.done = done and not close_out

    def _act(self, quote: Quote, close_out: CloseOut | None, paused: bool, settled: bool, guard_only: bool) -> None:
        """Sends requests until none is left that may be sent now."""
        books, symbol, backoff = self._books, self.symbol, self._backoff
        was_done, was_armed = self.trade.done, self._resting.is_armed()
        backoff.begin_poll()
        while True:
            if settled and not guard_only:
                goal, obstacle = self._aim.goal(quote, close_out, paused, self._budget)
            else:
                goal, obstacle = self._aim.guarding(quote, close_out, paused, self._budget), WAITING
            positions, resting = books.ours.get(symbol, ()), books.resting.get(symbol, ())
            requests = next_requests(symbol, books.magic, goal, positions, resting)
            if settled and not guard_only:
                backoff.keep_only(requests)
            request = self._first_due(requests, settled, guard_only)
            if request is None:
                break
            receipt = self._send(request, quote, close_out, was_done)
            if receipt.outcome == "refused" and receipt.retry != "now":
                continue
            books.read()
            if books.blind:
                obstacle, requests = WAITING, []
                break
            settled = self._settle(close_out)
            quote = books.broker.quote(symbol) if quote.bid else quote
        self.danger = backoff.danger(requests)
        if not guard_only or close_out:
            self._note(backoff.refusal(requests) or obstacle, was_done, was_armed)

    def _first_due(self, requests: Sequence[Request], settled: bool, guard_only: bool) -> Request | None:
        """Setting a level or cancelling twice does no harm, so those two need no settled view."""
        for request in requests:
            errand = errand_of(request)
            if errand == Errand.PROTECT:
                allowed = not self._budget.is_spent(self._books.now)
            else:
                allowed = errand == Errand.CANCEL or (settled and not (guard_only and errand == Errand.ENTER))
            if allowed and self._backoff.is_due(request):
                return request
        return None

    def _send(self, request: Request, quote: Quote, close_out: CloseOut | None, was_done: bool) -> Receipt:
        if isinstance(request, Protect):
            return self._protect(request, quote, restores=was_done)
        closes = isinstance(request, Order) and request.closes
        exit = self._exit_behind(request) if closes else None
        cause = "halt" if close_out in HALTS else str(close_out or exit or "signal")
        why = self.decision.reason if self.decision and cause == "signal" else ""
        receipt = self._execution.send(request, quote, cause, why)
        self._backoff.note(request, receipt)
        refused = receipt.outcome == "refused"
        if isinstance(request, Place) or (isinstance(request, Order) and not closes):
            self._aim.entry_was_sent(request, receipt)
        elif exit == Exit.UNPROTECTED and refused and receipt.retry in ("soon", "later"):
            self._protection.leave(None)  # when the market opens again, the stop gets the first try
        elif exit and exit != Exit.UNWANTED and not refused:
            self._rules.start_cooldown(self.levels.side, max(quote.time, self.wish.bar))
        return receipt

    def _exit_behind(self, order: Request) -> Exit | None:
        assert isinstance(order, Order)
        return Exit.UNWANTED if order.lots * self.levels.side > 0 else self.levels.exit

    def _protect(self, request: Protect, quote: Quote, restores: bool) -> Receipt:
        shown = next(held.stop for held in self._books.ours[self.symbol] if held.id == request.position)
        is_missing = bool(request.stop) and not shown
        if shown != request.stop and (is_missing or restores) and not self._backoff.count(request):
            facts = {"shown": shown, "stop": request.stop}
            self._journal.add(Event(self._books.now, EventKind.STOP_LOST, facts, self.symbol))
        receipt = self._execution.send(request, quote)
        self._backoff.note(request, receipt)
        refused_for_now = receipt.outcome == "refused" and receipt.retry != "now"
        if is_missing and (refused_for_now or self._backoff.count(request) >= PROTECT_TRIES):
            self._protection.leave(self.levels.exit or Exit.UNPROTECTED)
        return receipt

    def _note(self, obstacle: Obstacle | None, was_done: bool, was_armed: bool) -> None:
        """Brings the bar's decision up to date with what came of it."""
        decision, books = self.decision, self._books
        if not decision or (was_done and not was_armed):
            return
        positions, resting = books.ours.get(self.symbol), books.resting.get(self.symbol, ())
        if not obstacle and decision.obstacle and decision.obstacle.kind == Blocked.BAD_PLAN:
            obstacle = decision.obstacle
        # What held the entry up until it went stale says more than that it did.
        if obstacle and obstacle.kind == Blocked.STALE and decision.obstacle not in (None, WAITING):
            obstacle = decision.obstacle
        outcome = (
            decision.position if was_done else books.held(self.symbol),
            obstacle,
            *((positions[0].stop, positions[0].target) if positions else (0.0, 0.0)),
            tuple([(order.lots, order.price) for order in resting]) or decision.resting,
        )
        if outcome != (decision.position, decision.obstacle, decision.stop, decision.target, decision.resting):
            decision.position, decision.obstacle, decision.stop, decision.target, decision.resting = outcome
            self._journal.amend(decision)
