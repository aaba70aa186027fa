"""Turns one symbol's wish into the goal that the planner works toward, by all the rules that have a say in it."""

from collections.abc import Sequence

from bot.brokers.port import Order, Place, Position, Quote, Receipt
from bot.engine.account import Bookkeeper
from bot.engine.decider import Decider
from bot.engine.entry_rules import PASSING, EntryRules
from bot.engine.pacing import RequestBudget
from bot.engine.planner import Goal
from bot.engine.protection import Protection
from bot.engine.reasons import Blocked, CloseOut, Cut, Exit, Obstacle
from bot.engine.resting import RestingEntries
from bot.engine.sizing import Sizing
from bot.engine.state import Setup, SymbolState
from bot.engine.timetable import Timetable
from bot.market.money import exact

FLAT = Goal()
DECIDING_SECONDS = 60
"""For which the last bar's orders go on resting while the new bar is not decided."""


class Aim:
    def __init__(
        self,
        state: SymbolState,
        books: Bookkeeper,
        decider: Decider,
        rules: EntryRules,
        sizing: Sizing,
        protection: Protection,
        resting: RestingEntries,
        times: Timetable,
    ) -> None:
        self.symbol, self._wish, self._trade, self._levels = decider.symbol, state.wish, state.trade, state.levels
        self._books, self._decider, self._rules, self._sizing = books, decider, rules, sizing
        self._protection, self._resting, self._times = protection, resting, times
        self._cut: Cut | None = None
        self._dropped: Obstacle | None = None
        """Why this bar's entry at the market was given up."""

    def wanted_lots(self, held: float) -> float:
        """What the wanted units come to in the open position. 0 if there is none on their side."""
        units, unit = self._wish.units, self._trade.unit
        if units * held <= 0:
            return 0.0
        return exact(units * unit) if unit else held

    def guarding(self, quote: Quote, close_out: CloseOut | None, paused: bool, budget: RequestBudget) -> Goal:
        """While the wish cannot be acted on: keeps the levels, and the resting orders as far as they may stay."""
        goal = self._protected(quote, close_out, budget)
        undecided = quote.bar != self._wish.bar and quote.time > quote.bar + DECIDING_SECONDS
        if close_out or undecided or self.symbol not in self._books.resting or self._rules.ban(paused):
            return goal
        return goal._replace(resting=self._resting.as_they_are())

    def goal(
        self, quote: Quote, close_out: CloseOut | None, paused: bool, budget: RequestBudget
    ) -> tuple[Goal, Obstacle | None]:
        """And what keeps it from being the wish, if anything does."""
        wish, trade = self._wish, self._trade
        if close_out:
            return self._closed_out(quote, close_out, budget)
        if quote.bar != wish.bar:
            return self.guarding(quote, None, paused, budget), Obstacle(Blocked.BAR_PASSED)
        goal, is_open = self._protected(quote, None, budget), self.symbol in self._books.ours
        if (is_open and not goal.lots) or (trade.done and not wish.entries):
            return goal, self._dropped
        if hold_up := self._times.hold_up(quote.time):
            self._resting.withdraw()
            return goal, hold_up
        if trade.moves_levels:
            if is_open:
                self._protection.move(wish.stop, wish.target, self._decider.closed_bars(), quote)
                goal = self._protected(quote, None, budget)
            trade.moves_levels = False
        if not trade.done:
            self._dropped = None
            goal, obstacle = self._at_the_market(goal, quote, paused)
            if not trade.done or not wish.entries:
                return goal, obstacle
        if ban := self._rules.ban(paused) or self._times.blind_spot(quote.time):
            self._resting.withdraw()
            return goal, ban
        known = self._resting.obstacle
        places, obstacle = self._resting.wanted(quote, self._decider.bars)
        if obstacle and obstacle != known and obstacle.kind == Blocked.LEVEL_TOO_NEAR:
            self._decider.note_skipped_plan(obstacle)
        return goal._replace(resting=places), obstacle

    def entry_was_sent(self, entry: Order | Place, receipt: Receipt) -> None:
        given_up = receipt.outcome == "refused" and receipt.retry == "never"
        refusal = Obstacle(Blocked.REFUSED, receipt.reason)
        if isinstance(entry, Place):
            if given_up or receipt.outcome != "refused":
                self._resting.tried(entry, refusal if given_up else None)
            cut = self._resting.cuts.pop(entry.lots, None) if receipt.outcome != "refused" else None
        else:
            if given_up:
                self._trade.done, self._dropped = True, refusal
            cut = self._cut if receipt.outcome != "refused" else None
        if cut:
            self._decider.note_cut(cut)

    def _closed_out(self, quote: Quote, close_out: CloseOut, budget: RequestBudget) -> tuple[Goal, Obstacle | None]:
        self._resting.withdraw()
        self._trade.done |= self.symbol not in self._books.ours
        overruled = self._wish.units or self._wish.entries or (self._decider.decision and self._decider.decision.wanted)
        return self._protected(quote, close_out, budget), Obstacle(Blocked.CLOSED_OUT, close_out) if overruled else None

    def _protected(self, quote: Quote, close_out: CloseOut | None, budget: RequestBudget) -> Goal:
        """The open position with its levels, or with no lots if it must be closed whatever the signal."""
        positions = self._books.ours.get(self.symbol)
        if not positions:
            return FLAT
        levels, protection = self._levels, self._protection
        if protection.is_in_order(positions):
            return Goal(0.0 if close_out else self._books.held(self.symbol), levels.stop, levels.target)
        protection.review(positions, quote)
        own = [position for position in positions if position.lots * levels.side > 0]
        if not levels.exit and _lacks_stop(own, levels.stop) and budget.is_spent(self._books.now):
            protection.leave(Exit.UNPROTECTED)
        leaves = close_out or levels.exit not in (None, Exit.TIME)
        return Goal(0.0 if leaves else exact(sum([held.lots for held in own])), *protection.to_send(own[0], quote))

    def _at_the_market(self, goal: Goal, quote: Quote, paused: bool) -> tuple[Goal, Obstacle | None]:
        """`goal` keeps what is held. A reversal closes first, and enters once the broker shows that."""
        held, is_open = goal.lots, self.symbol in self._books.ours
        if is_open and not held:
            return goal, None
        lots = 0.0 if is_open and self._levels.exit else self.wanted_lots(held)
        if abs(lots) < abs(held):
            too_wide = self._rules.unusual_spread(quote)
            return (goal, too_wide) if too_wide else (goal._replace(lots=lots), None)
        if lots != held or (self._wish.units and not is_open):
            return self._entry(goal, quote, paused)
        self._trade.done = True
        return goal, None

    def _entry(self, goal: Goal, quote: Quote, paused: bool) -> tuple[Goal, Obstacle | None]:
        wish, trade = self._wish, self._trade
        stop, target = (goal.stop, goal.target) if goal.lots else (wish.stop, wish.target)
        entry = (
            self._rules.against_market_entry(1 if wish.units > 0 else -1, quote, paused, trade.fresh_from)
            or self._times.blind_spot(quote.time)
            or self._sizing.entry(Setup(wish.units, 0.0, stop, target), trade.unit, quote, self._decider.bars)
        )
        if isinstance(entry, Obstacle):
            if entry.kind not in PASSING:
                trade.done, self._dropped = True, entry
            if entry.kind == Blocked.LEVEL_TOO_NEAR:
                self._decider.note_skipped_plan(entry)
            return goal, entry
        trade.unit, self._cut = entry.unit, entry.cut
        return Goal(exact(goal.lots + entry.lots), entry.stop, entry.target), None


def _lacks_stop(positions: Sequence[Position], stop: float) -> bool:
    return bool(stop) and not all(position.stop for position in positions)
