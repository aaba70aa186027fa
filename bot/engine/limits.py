"""The daily-loss and drawdown limits and the profit target, on the whole account's equity."""

from math import inf

from bot.brokers.port import Unavailable
from bot.config import Config
from bot.engine.account import Bookkeeper
from bot.engine.reasons import CloseOut
from bot.engine.recorder import Recorder
from bot.engine.records import Event, EventKind
from bot.market.clock import TradingDay


class LossLimits:
    day_floor: float
    drawdown_floor: float
    floor: float
    """The equity at which the next halt comes."""
    ceiling: float
    """The equity above which a trailing limit moves."""
    goal: float
    """The equity at which the profit target is reached."""

    def __init__(self, config: Config, books: Bookkeeper, journal: Recorder, afresh: bool = False) -> None:
        """With `afresh`, a drawdown halt is going to be lifted, so its limit holds no entry back."""
        self.risk, self.marks = config.risk, journal.state.marks
        self._books, self._journal, self._afresh = books, journal, afresh
        self._day = TradingDay(config.market.server_timezone, self.risk.reset_timezone, self.risk.reset_hour)
        self._set_floors()

    def check(self, prices_are_sound: bool = True) -> None:
        """A gain counts only on sound prices. A loss counts at once."""
        marks, books = self.marks, self._books
        equity = books.equity
        if books.funds != marks.funds:
            self._allow_for_funds(books.funds - marks.funds, equity)
            marks.funds = books.funds
        if marks.start is None or marks.account_size != self.risk.account_size:
            marks.account_size = self.risk.account_size
            marks.start = marks.peak = marks.account_size or equity
            marks.profit_from = None
            self._set_floors()
        # After a restart, the day is unknown until there is a price.
        if books.now and not books.blind:
            if books.now >= marks.day_end and books.sure:
                self._start_day()
            if books.now < marks.day_end:
                marks.positions, marks.missing = books.positions, books.missing
        if books.sure and prices_are_sound:
            if equity > self.ceiling:
                marks.peak = equity
                self._set_floors()
            if equity >= self.goal:
                self._halt(CloseOut.PROFIT)
        if equity <= self.floor:
            self._halt(CloseOut.DRAWDOWN if equity <= self.drawdown_floor else CloseOut.DAILY)

    def is_clear(self, equity: float) -> bool:
        """Whether that equity would neither reach a limit nor move one."""
        return self.floor < equity <= self.ceiling and equity < self.goal

    def room(self) -> float:
        """What can be lost before the nearer limit."""
        nearer = self.day_floor if self._afresh else max(self.day_floor, self.drawdown_floor)
        return self._books.equity - nearer

    def allowances(self) -> dict[str, float]:
        """Each loss limit's whole size."""
        return {"daily": self._day_base - self.day_floor, "drawdown": self._drawdown_base - self.drawdown_floor}

    def halt_if_exhausted(self, least_risk: float) -> None:
        """Entries shrink as the drawdown limit nears, so it might never be reached. Once none fits, that is a halt."""
        room = self._books.equity - self.drawdown_floor
        half_the_allowance = (self._drawdown_base - self.drawdown_floor) / 2
        if room < min(least_risk, half_the_allowance) and not (self._afresh or self._books.ours or self.marks.halt):
            self._halt(CloseOut.DRAWDOWN, exhausted=True)

    def lift(self, now: int) -> None:
        """Ends a halt. A limit that was reached counts anew from the present equity, but a firm's never from lower."""
        marks, equity = self.marks, self._books.equity
        if marks.halt == CloseOut.DRAWDOWN or equity <= self.drawdown_floor:
            firms_size = None if self._afresh else marks.account_size
            marks.profit_from = marks.profit_from or marks.start
            marks.start, marks.peak = firms_size or equity, max(firms_size or 0.0, equity)
        if marks.halt == CloseOut.PROFIT:
            marks.profit_from = equity
        if marks.halt == CloseOut.DAILY or equity <= self.day_floor:
            marks.day_equity = marks.day_cash = equity
        self._journal.add(Event(now, EventKind.HALT_LIFTED, {"limit": marks.halt, "equity": equity}))
        marks.halt = None
        self._set_floors()

    def _set_floors(self) -> None:
        risk, marks = self.risk, self.marks
        trailing = risk.drawdown == "trailing"
        bases = {"equity": marks.day_equity, "balance": marks.day_cash, "higher": max(marks.day_equity, marks.day_cash)}
        self._day_base = bases[risk.daily_base]
        self._drawdown_base = marks.peak if trailing else marks.start or 0.0
        self.day_floor = self._below(self._day_base, risk.daily_loss_percent) if marks.day_end else -inf
        self.drawdown_floor = self._below(self._drawdown_base, risk.max_drawdown_percent)
        floors = {None: max(self.day_floor, self.drawdown_floor), CloseOut.DAILY: self.drawdown_floor}
        self.floor = floors.get(marks.halt, -inf)
        self.ceiling = marks.peak if trailing and risk.max_drawdown_percent else inf
        self._profit_base = marks.profit_from or marks.start or 0.0
        has_goal = risk.profit_target_percent and self._profit_base and marks.halt in (None, CloseOut.DAILY)
        self.goal = self._below(self._profit_base, -risk.profit_target_percent) if has_goal else inf

    def _below(self, base: float, percent: float) -> float:
        return round(base - (self.risk.account_size or base) * percent / 100, 6) if percent else -inf

    def _allow_for_funds(self, amount: float, equity: float) -> None:
        """Moves the marks so that a deposit or withdrawal leaves each loss as large, next to its limit, as it was.

        A prop firm's floor is the exception: no payout lowers it.
        """
        marks, before = self.marks, equity - amount
        in_proportion = not self.risk.account_size and min(before, equity) > 0

        def moved(mark: float) -> float:
            return mark * (equity / before) if in_proportion else mark + amount

        marks.day_equity = moved(marks.day_equity)
        marks.day_cash = moved(marks.day_cash)
        size = self.risk.account_size
        if not size:
            marks.peak = moved(marks.peak)
            marks.start = marks.start and moved(marks.start)
            marks.profit_from = marks.profit_from and moved(marks.profit_from)
        elif amount > 0 and abs(self._books.account.balance - size) < 0.005:  # the firm has reset the account
            marks.peak, marks.profit_from = size, None
        self._set_floors()

    def _start_day(self) -> None:
        marks, books = self.marks, self._books
        start, end = self._day.around(books.now)
        try:
            cash, equity = books.at(start, marks.positions if marks.day_end else books.positions)
        except Unavailable:
            return
        # A loss whose deals have yet to load may be today's.
        undated = max(books.missing - marks.missing, 0.0)
        cash, equity = cash + undated, equity + undated
        if marks.day_end:
            facts = {"change": equity - marks.day_equity, "equity": equity}
            self._journal.add(Event(books.now, EventKind.DAY_ENDED, facts))
        marks.day_end, marks.day_cash, marks.day_equity = end, cash, equity
        if marks.halt == CloseOut.DAILY:
            marks.halt = None
            self._journal.add(Event(books.now, EventKind.NEW_DAY_LIFTS_HALT, {}))
        self._set_floors()

    def _halt(self, limit: CloseOut, *, exhausted: bool = False) -> None:
        level, base = {
            CloseOut.DAILY: (self.day_floor, self._day_base),
            CloseOut.DRAWDOWN: (self.drawdown_floor, self._drawdown_base),
            CloseOut.PROFIT: (self.goal, self._profit_base),
        }[limit]
        facts = {"equity": self._books.equity, "floor": level, "base": base, "exhausted": exhausted}
        self._journal.add(Event(self._books.now, EventKind(limit), facts))
        self.marks.halt = limit
        self._set_floors()
