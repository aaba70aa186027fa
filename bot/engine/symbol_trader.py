"""One symbol's part of the cycle: decide on each new bar, then close the gap between wanted and held."""

from math import copysign

from bot.brokers.port import Quote, Receipt, Unavailable
from bot.config import Config
from bot.engine.account import Bookkeeper
from bot.engine.execution import Execution
from bot.engine.limits import LossLimits
from bot.engine.recorder import Recorder
from bot.engine.records import HALTS, Decision
from bot.engine.sizing import ATR_PERIOD, Sizing, loss_per_lot
from bot.engine.state import Stance
from bot.market import money
from bot.market.bars import TIMEFRAMES, iso
from bot.market.money import exact
from strategies.base import LOOKBACK, Bars, Books, Signal, Situation, Strategy, Vector

FRIDAY = 4
RETRIES = 3
"""Of an order that the broker asks for again at a fresh price, within one poll."""
LONGEST_REST = 10
"""Polls between tries of an order that keeps being refused."""
PATIENT_POLLS = 2
WAITING = "waiting for the broker to confirm"
CLOSE_OUTS = {
    "daily": "halted by the daily loss limit",
    "drawdown": "halted by the drawdown limit",
    "weekend": "flat for the weekend",
    "flatten": "told to flatten",
    "end": "the history ends",
}
"""The causes for holding nothing, whatever the strategy wants and at any hour."""


class SymbolTrader:
    def __init__(
        self,
        symbol: str,
        strategy: Strategy,
        config: Config,
        statement: Bookkeeper,
        guard: LossLimits,
        journal: Recorder,
        eager: bool,
    ) -> None:
        self.symbol, self.strategy, self._eager = symbol, strategy, eager
        self.statement, self.guard, self.journal = statement, guard, journal
        self.risk, self.broker = config.for_symbol(symbol).risk, statement.broker
        self.sizing = Sizing(self.risk, statement)
        self.stance = journal.memory.stances.setdefault(symbol, Stance())
        self.execution = Execution(symbol, statement, journal, self.stance)
        self.decision = next(iter(journal.decisions(symbol, 1)), None) if self.stance.bar else None
        self.experience: Vector | None = None
        """Journalled, and not yet learnt."""
        self._step = TIMEFRAMES[config.market.timeframe]
        self._fresh = self._step * config.live.stale_percent / 100
        self._quiet = frozenset(self.risk.quiet_hours)
        self._weekend = None if (hour := self.risk.weekend_flat_hour) is None else 24 * FRIDAY + hour
        self._bars: Bars | None = None
        self._failures = self._rest = self._unsettled_polls = 0
        self._refused = "", 0

    def preview(self, bars: Bars) -> None:
        self.strategy.preview(bars)
        self.sizing.atr.preview(bars)

    def poll(self, quote: Quote, close_out: str, no_entry: str, may_decide: bool) -> None:
        """`close_out` and `no_entry` are the account's reasons to hold nothing and to open nothing."""
        stance = self.stance
        if not close_out and self._weekend is not None and (quote.time // 3600 + 72) % 168 >= self._weekend:
            close_out = "weekend"
        settled = self._settled(close_out)
        self._unsettled_polls = 0 if settled else self._unsettled_polls + 1
        # A new bar can wait a little for the broker, so that the strategy is told what is really held.
        if may_decide and quote.bar != stance.bar and not 0 < self._unsettled_polls <= PATIENT_POLLS:
            try:
                self._decide(quote)
                stance.done &= not close_out
            except Exception:
                if close_out and settled:
                    self._act(quote, close_out, no_entry)
                raise
        if not stance.done or (close_out and self.symbol in self.statement.ours):
            acting = not stance.done
            obstacle = self._act(quote, close_out, no_entry) if settled else WAITING
            if acting and (decision := self.decision):
                held = self.statement.held(self.symbol)
                if held != decision.position or obstacle != decision.obstacle:
                    decision.position, decision.obstacle = held, obstacle
                    self.journal.amend(decision)

    def _settled(self, close_out: str) -> bool:
        """Also notices what others did to our position."""
        stance, statement = self.stance, self.statement
        if not self.execution.settled(bool(close_out)):
            return False
        held, expected = statement.held(self.symbol), stance.expected
        if held != expected and expected is not None:
            if held * expected < expected * expected:
                closed = max(statement.exits.get(self.symbol, statement.now), stance.bar)
                stance.shut = 1 if expected > 0 else -1
                stance.shut_until = (closed // self._step + 1 + self.risk.cooldown_bars) * self._step
            elif stance.bar // 3600 % 24 not in self._quiet:
                stance.done = False
            if held and statement.adopted(self.symbol):
                stance.unit = 0.0
            stance.expected = held
        return True

    def _decide(self, quote: Quote) -> None:
        stance, statement, strategy, time = self.stance, self.statement, self.strategy, quote.bar
        self._bars = bars = self.broker.bars(self.symbol, LOOKBACK)
        last = bars["time"].item(-1) if len(bars) else 0
        if not stance.bar <= last < time:
            raise Unavailable(f"its bars do not follow on the last one decided, {iso(stance.bar)}")
        held = statement.held(self.symbol)
        units = int(copysign(round(abs(held) / (stance.unit or abs(held))) or 1, held)) if held else 0
        may_trade = time // 3600 % 24 not in self._quiet
        if len(bars) < strategy.warmup:
            signal = Signal(units, "too few bars to decide")
        else:
            books = self._books(quote, bars, held) if strategy.learns else None
            follows = stance.follows and last == stance.bar
            decide = strategy.decide_and_learn if books and self._eager else strategy.decide
            signal = decide(bars, Situation(time, units, may_trade, follows, books))
            if books:
                stance.result, stance.banked = stance.result + books.earned, stance.banked + books.banked
        wanted, reason, detail, lesson = signal
        self.experience, experience = None if self._eager else lesson, None if lesson is None else lesson.tobytes()
        facts = held, held, statement.result, quote.ask - quote.bid, detail, experience, stance.model
        self.decision = decision = Decision(self.symbol, time, wanted, reason, *facts)
        stance.bar, stance.follows = time, len(bars) >= strategy.warmup
        self._failures = self._rest = 0
        if may_trade:
            most = self.risk.max_units
            stance.wanted = wanted if -most <= wanted <= most else most if wanted > 0 else -most
            if stance.shut and (time >= stance.shut_until or wanted * stance.shut <= 0):
                stance.shut = 0
            if stance.wanted != wanted:
                decision.reason += f"; risk.max_units caps it at {most}"
            there = self._goal(stance.wanted, held) == held and bool(held) == bool(wanted)
            stance.done = there and self.symbol not in statement.accounts.unsettled
            decision.obstacle = "" if stance.done else WAITING
        else:
            stance.wanted, stance.done = units, True
            decision.obstacle = "quiet hours" if wanted != units else ""
        self.journal.add(decision)
        self.journal.saw(self.symbol, bars)

    def _goal(self, units: int, held: float) -> float:
        """The lots to hold of the present position."""
        return exact(units * self.stance.unit) or held if units * held > 0 else 0.0

    def _books(self, quote: Quote, bars: Bars, held: float) -> Books:
        stance, account, terms = self.stance, self.statement.account, self.statement.terms(self.symbol)
        floating = sum(position.profit + position.swap for position in self.statement.ours.get(self.symbol, ()))
        banked = self.statement.accounts.realised.get(self.symbol, 0.0)
        if held:
            lots = stance.unit or abs(held)
        elif self.risk.percent:
            lots = self.sizing.first_entry(terms, 1, quote, bars).unit or terms.volume_min
        else:
            lots = self.risk.lots or terms.volume_min
        return Books(
            money.price_value(terms, quote.open),
            money.half_cost(terms, quote.open, round(quote.ask - quote.bid, terms.digits)),
            *money.gains(terms, bars["time"].item(-1), bars["open"].item(-1), quote.bar, quote.open),
            round(banked + floating - stance.result, 6),
            round(banked - stance.banked, 6),
            lots,
            account.balance,
            account.equity,
            account.equity - account.margin,
            100 * account.equity / account.margin if account.margin else 0.0,
            floating,
        )

    def _act(self, quote: Quote, close_out: str, no_entry: str) -> str:
        """Sends orders until the position is the wanted one. Returns what stands in the way, if anything does."""
        # After a refusal the broker is left in peace for some polls, but a close-out tries each new price.
        if self._rest and not (close_out and (close_out, quote.time) != self._refused):
            self._rest -= 1
            return self.decision.obstacle if self.decision else ""
        retries = RETRIES
        while True:
            outcome = self._next_order(quote, close_out, no_entry)
            if isinstance(outcome, str):
                return outcome
            if outcome.outcome == "refused" and not (outcome.retry == "now" and (retries := retries - 1)):
                self._rest, self._failures = min(self._failures, LONGEST_REST), self._failures + 1
                self._refused = close_out, quote.time
                return f"order refused: {outcome.reason}"
            self.statement.read()
            if self.statement.blind or not self._settled(close_out):
                return WAITING
            quote = self.broker.quote(self.symbol)

    def _next_order(self, quote: Quote, close_out: str, no_entry: str) -> Receipt | str:
        stance, held = self.stance, self.statement.held(self.symbol)
        if quote.bar != stance.bar and not close_out:
            return "the bar has passed"
        units = 0 if close_out else stance.wanted
        goal = self._goal(units, held)
        positions = self.statement.ours.get(self.symbol)
        if positions and (not goal or abs(held) > abs(goal)):
            # Oldest first, as a broker with the FIFO rule demands.
            oldest = positions[0]
            lots = min(oldest.lots, exact(held - goal), key=abs) if goal else oldest.lots
            cause = "halt" if close_out in HALTS else close_out or "signal"
            return self.execution.send(-lots, quote, cause, closes=oldest.id)
        if not units or (held and held == goal):
            stance.done = True
            overruled = close_out and (stance.wanted or (self.decision and self.decision.wanted))
            return CLOSE_OUTS[close_out] if overruled else ""
        if not stance.follows:
            stance.done = True
            return "the strategy that wanted it is no longer in charge"
        if obstacle := no_entry or self._passing_obstacle(quote):
            return obstacle
        outcome = self._enter(quote, units, held)
        stance.done = isinstance(outcome, str) or (outcome.outcome == "refused" and outcome.retry == "never")
        return outcome

    def _passing_obstacle(self, quote: Quote) -> str:
        """What may be gone by the next poll."""
        statement, widest = self.statement, self.risk.max_spread_points
        if statement.now > quote.bar + self._fresh:
            self.stance.done = True
            return (self.decision and self.decision.obstacle.replace(WAITING, "")) or "the signal is stale"
        if widest and round((quote.ask - quote.bid) / self.statement.terms(self.symbol).point, 3) > widest:
            return f"the spread is over {widest:g} points"
        if not statement.account.hedging:
            ours = statement.ours.get(self.symbol, ())
            if any(position.symbol == self.symbol and position not in ours for position in statement.positions):
                return "someone else holds this symbol on a netting account"
        if statement.accounts.doubtful or statement.now >= self.guard.marks.day_end:
            return WAITING
        return WAITING if self.broker.in_flight(self.symbol, statement.magic) else ""

    def _enter(self, quote: Quote, units: int, held: float) -> Receipt | str:
        stance, statement, side = self.stance, self.statement, 1 if units > 0 else -1
        terms, equity = self.statement.terms(self.symbol), statement.account.equity
        if stance.shut == side:
            return "cooling down after a stop or a manual close"
        unit, stop = stance.unit, statement.ours[self.symbol][0].stop if held else 0.0
        if not stop:
            bars = self.broker.bars(self.symbol, ATR_PERIOD + 1) if self._bars is None else self._bars
            unit, stop, obstacle = self.sizing.first_entry(terms, side, quote, bars)
            if obstacle:
                return obstacle
            unit = stance.unit if held else unit
        missing = exact(abs(units) * unit - abs(held))
        allowed, rule = self.sizing.allowance(terms, side, quote, stop, self.guard.room(equity))
        lots = money.round_lots(terms, min(missing, allowed))
        if not lots:
            if stop:
                self.guard.exhaust(statement, terms.volume_min * loss_per_lot(terms, side, quote, stop))
            return f"no entry fits {rule}" if allowed < missing else "the rest is under the minimum lot"
        stance.unit = unit if held else min(unit, lots)
        receipt = self.execution.send(side * lots, quote, "signal", stop=stop)
        if lots < missing and receipt.outcome != "refused" and self.decision:
            self.decision.reason += f"; cut to {lots:g} lots by {rule}"
        return receipt
