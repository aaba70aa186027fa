"""Asks one symbol's strategy what to hold on each new bar, and hands it what it is to learn from."""

from math import copysign

from bot.brokers.port import Quote, Unavailable
from bot.engine.account import Bookkeeper
from bot.engine.reasons import Cut, SizeRule
from bot.engine.recorder import Recorder
from bot.engine.records import Decision, Event, EventKind
from bot.engine.sizing import Sizing
from bot.engine.state import Wish
from bot.market import money
from bot.market.bars import iso
from strategies.base import Bars, Books, Situation, Strategy, Vector, warming_up


class Decider:
    def __init__(
        self, symbol: str, wish: Wish, sizing: Sizing, books: Bookkeeper, journal: Recorder, *, learns_first: bool
    ) -> None:
        self.symbol, self.wish = symbol, wish
        self._sizing, self._books, self._journal = sizing, books, journal
        self._learns_first = learns_first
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

    def decide(self, quote: Quote, held: float, unit: float, may_trade: bool) -> Decision:
        """Decides the bar that has just opened. `unit` is the lots in one unit of what is held."""
        wish, strategy, books = self.wish, self.strategy, self._books
        assert strategy
        self.bars = bars = books.broker.bars(self.symbol, strategy.lookback)
        last_closed = bars["time"].item(-1) if len(bars) else 0
        if not wish.bar <= last_closed < quote.bar:
            raise Unavailable(f"its bars do not follow on the last one decided, {iso(wish.bar)}")
        units = _units(held, unit) if held else 0
        warmed_up = len(bars) >= strategy.warmup
        if warmed_up:
            money_side = self._money_side(quote, bars, held, unit) if strategy.learns else None
            follows = wish.standing and last_closed == wish.bar
            ask = strategy.decide_and_learn if money_side and self._learns_first else strategy.decide
            signal = ask(bars, Situation(quote.bar, units, may_trade, follows, money_side))
            if money_side:
                wish.result += money_side.earned
                wish.banked += money_side.banked
        else:
            signal = warming_up(units)
        wanted, lesson = signal.units, signal.experience
        self.lesson = None if self._learns_first else lesson
        decision = Decision(
            symbol=self.symbol,
            time=quote.bar,
            wanted=wanted,
            reason=signal.reason,
            before=held,
            position=held,
            result=books.result,
            spread=quote.ask - quote.bid,
            detail=signal.detail,
            experience=None if lesson is None else lesson.tobytes(),
            model=wish.model,
        )
        wish.bar, wish.standing = quote.bar, warmed_up
        wish.units = wanted if may_trade else units
        most = self._sizing.risk.max_units
        if may_trade and abs(wanted) > most:
            wish.units = most if wanted > 0 else -most
            decision.cuts = (Cut(SizeRule.MAX_UNITS, most),)
        self._journal.add(decision)
        self._journal.saw(self.symbol, bars)
        return decision

    def learn(self) -> None:
        """The lesson is committed first, so that a restart can repeat it."""
        lesson, self.lesson = self.lesson, None
        if lesson is not None and self.strategy:
            self._journal.commit()
            self.strategy.learn(lesson)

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


def _units(held: float, unit: float) -> int:
    """An adopted position, or what is left of a unit, counts as one."""
    count = round(abs(held) / unit) if unit else 1
    return int(copysign(count or 1, held))
