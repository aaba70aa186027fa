"""Asks one symbol's strategy what to hold on each new bar, and hands it what it is to learn from."""

from collections.abc import Sequence
from dataclasses import replace
from math import copysign

from bot.brokers.port import Quote, Unavailable
from bot.engine.account import Bookkeeper
from bot.engine.reasons import Blocked, Cut, Obstacle, SizeRule
from bot.engine.recorder import series_name
from bot.engine.records import Decision, Event, EventKind
from bot.engine.sizing import Sizing
from bot.engine.state import Setup, SymbolState
from bot.market import money
from bot.market.bars import TIMEFRAMES, between, iso
from bot.market.money import exact
from bot.market.terms import Terms
from kernels.errors import UserError
from strategies.base import LOOKBACK, Bars, Books, Plan, Signal, Situation, Strategy, Vector, warming_up
from strategies.plans import BadPlan, flaw

NO_POSITION = None, None, None, None

_new = tuple.__new__  # a third of the cost of calling a NamedTuple, for what is made on every bar


class Decider:
    def __init__(
        self, symbol: str, timeframe: str, state: SymbolState, sizing: Sizing, books: Bookkeeper, *, simulated: bool
    ) -> None:
        journal = books.journal
        self.symbol, self.wish, self._trade, self._levels = symbol, state.wish, state.trade, state.levels
        self._sizing, self._books, self._journal, self._simulated = sizing, books, journal, simulated
        self._timeframe = timeframe
        self._deciding = 0
        self._answer: Signal | None = None
        """For the new bar, if the strategy has been asked ahead of the poll."""
        self._still: tuple | None = None
        """What the strategy is told of a position that nothing has changed since the last decision."""
        self.decision = next(iter(journal.decisions(symbol, 1)), None) if state.wish.bar else None
        """The latest."""
        self.strategy: Strategy | None = None
        """With none in charge no bar is decided, but the position is still guarded."""
        self.bars: Bars | None = None
        """Those behind the last decision of this run."""
        self.lesson: Vector | None = None
        """Journalled, and not yet learnt."""

    def use_strategy(self, strategy: Strategy, name: str = "", seed: int = 0) -> None:
        """Puts a strategy that is no model in charge."""
        wish = self.wish
        wish.standing &= not wish.model and wish.strategy == name and wish.seed == seed
        wish.model, wish.strategy, wish.seed = 0, name, seed
        values = {key: parameter.value for key, parameter in strategy.parameters.items()}
        if values != wish.parameters:
            wish.parameters, wish.standing = values, False
            self._journal.add(Event(self._books.now, EventKind.PARAMETERS, {"values": values}, self.symbol))
        self.strategy = strategy

    def use_model(self, learner: Strategy, number: int) -> None:
        self.wish.standing &= self.wish.model == number
        self.wish.model = number
        self.strategy = learner

    def dismiss(self) -> None:
        """Leaves no strategy in charge. An entry that the last one wanted is no longer sent."""
        self.wish.standing = False
        self.strategy = None

    def decide(self, quote: Quote, held: float, may_trade: bool) -> Decision:
        """Decides the bar that has just opened."""
        wish, strategy, books, unit = self.wish, self.strategy, self._books, self._trade.unit
        assert strategy
        bars = books.broker.bars(self.symbol, strategy.lookback)
        last_closed = bars["time"].item(-1) if len(bars) else 0
        if not wish.bar <= last_closed < quote.bar:
            raise Unavailable(f"its bars do not follow on the last one decided, {iso(wish.bar)}")
        answer = self._answer if self._deciding == quote.bar else None
        self.bars, self._deciding = bars, quote.bar
        units = _units(held, unit) if held else 0
        price, since, stop, target = self._position() if held else NO_POSITION
        warmed_up = len(bars) >= strategy.warmup
        if warmed_up:
            money_side = self._money_side(quote, bars, held, unit) if strategy.learns else None
            follows = wish.standing and last_closed == wish.bar
            ask = strategy.decide_and_learn if money_side and self._simulated else strategy.decide
            situation = (quote.bar, units, may_trade, follows, money_side, price, since, stop, target, self._history)
            signal = answer or ask(bars, _new(Situation, situation))
            if money_side:
                wish.result += money_side.earned
                wish.banked += money_side.banked
        else:
            signal = warming_up(units)
        lesson, self._answer, self._still = signal.experience, None, None
        decision = Decision(
            symbol=self.symbol,
            time=quote.bar,
            wanted=signal.units,
            reason=signal.reason,
            before=held,
            position=held,
            result=books.result,
            spread=quote.ask - quote.bid,
            detail=signal.detail,
            experience=None if lesson is None else lesson.tobytes(),
            model=wish.model,
            stop=stop or 0.0,
            target=target or 0.0,
        )
        now, later = self._setups(signal.plans, decision, units, quote) if signal.plans else (None, [])
        self.decision, self.lesson = decision, None if self._simulated else lesson
        wish.bar, wish.standing = quote.bar, warmed_up
        wish.units = self._capped(decision.wanted) if may_trade else units
        wish.stop, wish.target = (now.stop, now.target) if now else (0.0, 0.0)
        wish.entries = [replace(setup, units=self._capped(setup.units)) for setup in later] if may_trade else []
        self._journal.add(decision)
        self._journal.saw(self.symbol, bars)
        return decision

    def wants_the_same(self, bar: int, may_trade: bool) -> bool:
        """Asks ahead of a poll that might have nothing to do. That poll, or else `repeat`, uses the answer."""
        strategy, last, books = self.strategy, self.decision, self._books
        assert strategy and last
        if self._still is None:
            held = last.position
            self._still = (_units(held, self._trade.unit), *self._position()) if held else (0, *NO_POSITION)
        units, price, since, stop, target = self._still
        self._deciding = books.now = bar
        books.charts.clear()
        situation = (bar, units, may_trade, True, None, price, since, stop, target, self._history)
        try:
            signal = strategy.decide(books.broker.bars(self.symbol, strategy.lookback), _new(Situation, situation))
        except Unavailable:
            return False
        self._answer, plans = signal, signal.plans
        has_prices = plans and (plans[1:] or (plans[0].stop, plans[0].target, plans[0].entry) != (None, None, None))
        return signal.units == last.wanted and not has_prices and not signal.detail

    def repeat(self, time: int, result: float, spread: float) -> None:
        """Notes the last decision again for a new bar, on which the strategy is known to want the same."""
        last, wish = self.decision, self.wish
        assert last
        held, reason = last.position, (self._answer or last).reason
        self.decision = decision = Decision(self.symbol, time, last.wanted, reason, held, held, result, spread)
        decision.model, decision.stop, decision.target = last.model, last.stop, last.target
        wish.bar, wish.stop, wish.target, self.bars, self._answer = time, 0.0, 0.0, None, None
        self._journal.add(decision)

    def closed_bars(self) -> Bars:
        """Those behind the last decision, also after a restart."""
        return self._books.broker.bars(self.symbol, LOOKBACK) if self.bars is None else self.bars

    def note_cut(self, cut: Cut) -> None:
        if self.decision and cut not in self.decision.cuts:
            self.decision.cuts += (cut,)
            self._journal.amend(self.decision)

    def note_skipped_plan(self, cause: Obstacle) -> None:
        facts = {"strategy": (self.strategy or Strategy).name, "cause": list(cause)}
        self._journal.add(Event(self._deciding or self.wish.bar, EventKind.PLAN_SKIPPED, facts, self.symbol))

    def learn(self) -> None:
        """The lesson is committed first, so that a restart can repeat it."""
        lesson, self.lesson = self.lesson, None
        if lesson is not None and self.strategy:
            self._journal.commit()
            self.strategy.learn(lesson)

    def _position(self) -> tuple[float, int, float | None, float | None]:
        """Its entry price and time, its stop and its target."""
        oldest, levels = self._books.ours[self.symbol][0], self._levels
        since = levels.since if oldest.id in levels.positions else oldest.time
        return self._books.entry_price(self.symbol), since, oldest.stop or None, oldest.target or None

    def _history(self, symbol: str | None = None, timeframe: str | None = None) -> Bars:
        """What had closed when the bar opened, however late it is decided."""
        assert self.strategy
        symbol, timeframe = symbol or self.symbol, timeframe or self._timeframe
        if timeframe not in TIMEFRAMES:
            raise UserError(f"{timeframe!r} is not a timeframe: use one of {', '.join(TIMEFRAMES)}")
        seconds, count = TIMEFRAMES[timeframe], self.strategy.lookback
        closed_since = (self._books.now - self._deciding + seconds - 1) // seconds
        bars = self._books.bars(symbol, count + closed_since, timeframe)
        if closed_since:
            bars = between(bars, end=self._deciding - seconds + 1)[-count:]
        self._journal.saw(series_name(symbol, timeframe), bars)
        return bars

    def _setups(
        self, plans: Sequence[Plan], decision: Decision, units: int, quote: Quote
    ) -> tuple[Setup | None, list[Setup]]:
        """What is to be held now, which also goes into the decision, and what is to rest."""
        assert self.strategy and self.bars is not None
        if cause := flaw(plans, units, self.bars["close"].item(-1)):
            if self._simulated:
                when = f"{iso(quote.bar)} in {self.symbol}"
                raise BadPlan(f"{self.strategy.name} gave a plan that makes no sense at {when}: {cause}.")
            decision.wanted, decision.obstacle = units, Obstacle(Blocked.BAD_PLAN, cause)
            self.note_skipped_plan(decision.obstacle)
            return None, []
        terms = self._books.terms(self.symbol)
        setups = [_on_tick(terms, plan) for plan in plans if plan.units]
        for setup in setups:
            if not setup.entry or setup.entry == exact(quote.ask if setup.units > 0 else quote.bid):
                decision.wanted = setup.units
                return setup, []
            if setup.units * units > 0:  # the entry has been reached, and a bracket's other side is over
                decision.wanted = min(setup.units, units, key=abs)
                return setup, [setup] if abs(setup.units) > abs(units) else []
        decision.wanted = 0
        return None, setups

    def _capped(self, units: int) -> int:
        most = self._sizing.risk.max_units
        if abs(units) <= most:
            return units
        assert self.decision
        self.decision.cuts = (Cut(SizeRule.MAX_UNITS, most),)
        return most if units > 0 else -most

    def _money_side(self, quote: Quote, bars: Bars, held: float, unit: float) -> Books:
        books, wish = self._books, self.wish
        account, terms = books.account, books.terms(self.symbol)
        floating = sum(position.profit + position.swap for position in books.ours.get(self.symbol, ()))
        banked = books.accounts.realised.get(self.symbol, 0.0)
        long, short = money.gains(terms, bars["time"].item(-1), bars["open"].item(-1), quote.bar, quote.open)
        return Books(
            price_value=money.price_value(terms, quote.open),
            cost=money.half_cost(terms, quote.open, round(quote.ask - quote.bid, terms.digits)),
            gain_long=long,
            gain_short=short,
            earned=round(banked + floating - wish.result, 6),
            banked=round(banked - wish.banked, 6),
            lots=(unit or abs(held)) if held else self._sizing.likely_unit(terms, quote, bars),
            balance=account.balance,
            equity=account.equity,
            free_margin=account.equity - account.margin,
            margin_level=100 * account.equity / account.margin if account.margin else 0.0,
            floating=floating,
        )


def _on_tick(terms: Terms, plan: Plan) -> Setup:
    entry, stop, target = (
        money.on_tick(terms, price) if price else 0.0 for price in (plan.entry, plan.stop, plan.target)
    )
    return Setup(plan.units, entry=entry, stop=stop, target=target)


def _units(held: float, unit: float) -> int:
    """An adopted position, or what is left of a unit, counts as one."""
    count = round(abs(held) / unit) if unit else 1
    return int(copysign(count or 1, held))
