"""The daily-loss and drawdown limits, on the whole account's equity."""

from math import inf

from bot.brokers.port import Unavailable
from bot.config import Config
from bot.engine.account import Bookkeeper
from bot.engine.recorder import Recorder
from bot.engine.records import Event
from bot.market.clock import Clock
from bot.market.money import DAY


class LossLimits:
    def __init__(self, config: Config, journal: Recorder, afresh: bool = False) -> None:
        """With `afresh`, a drawdown halt is going to be lifted, so its limit holds no entry back."""
        self.risk, self.journal, self.marks, self.afresh = config.risk, journal, journal.memory.marks, afresh
        self._server = Clock.named(config.market.server_timezone)
        self._reset = Clock.named(self.risk.reset_timezone) if self.risk.reset_timezone else None
        self._trailing = self.risk.drawdown == "trailing" and self.risk.max_drawdown_percent > 0
        self._measure()

    def check(self, statement: Bookkeeper) -> None:
        marks, equity = self.marks, statement.account.equity
        if statement.funds != marks.funds:
            self._fund(statement.funds - marks.funds, equity)
            marks.funds = statement.funds
        if marks.start is None or marks.account_size != self.risk.account_size:
            marks.account_size = self.risk.account_size
            marks.start = marks.peak = marks.account_size or equity
            self._measure()
        # After a restart, the day is unknown until there is a price.
        if statement.now and not statement.blind:
            if statement.now >= marks.day_end and statement.sure:
                self._start_day(statement)
            if statement.now < marks.day_end:
                marks.positions, marks.missing = statement.positions, statement.missing
        if equity > self.ceiling and statement.sure:
            marks.peak = equity
            self._measure()
        if equity <= self.floor:
            self._halt(statement, "drawdown" if equity <= self.drawdown_floor else "daily", "reached")

    def room(self, equity: float) -> float:
        """What can be lost before the nearer limit."""
        return equity - (self.day_floor if self.afresh else max(self.day_floor, self.drawdown_floor))

    def exhaust(self, statement: Bookkeeper, least_risk: float) -> None:
        """Entries shrink as the drawdown limit nears, so it might never be reached. Once none fits, that is a halt."""
        room = statement.account.equity - self.drawdown_floor
        if room < min(least_risk, (self.top - self.drawdown_floor) / 2) and not (self.afresh or statement.ours):
            self._halt(statement, "drawdown", "leaves no room for an entry before")

    def lift(self, now: int, equity: float) -> None:
        """Ends a halt. A limit that was reached counts anew from this equity."""
        marks = self.marks
        if marks.halt == "drawdown" or equity <= self.drawdown_floor:
            marks.start = marks.peak = equity
        if marks.halt == "daily" or equity <= self.day_floor:
            marks.day_equity = marks.day_cash = equity
        self.journal.add(Event(now, "resume", f"The {marks.halt} halt is lifted, at equity {equity:,.2f}"))
        marks.halt = ""
        self._measure()

    def _measure(self) -> None:
        """Sets each limit as a level of equity; `floor` is the next to halt us and `ceiling` the next peak."""
        risk, marks = self.risk, self.marks
        bases = {"equity": marks.day_equity, "balance": marks.day_cash}
        self.day_base = bases.get(risk.daily_base, max(bases.values()))
        self.day_floor = self._below(self.day_base, risk.daily_loss_percent) if marks.day_end else -inf
        self.top = marks.peak if risk.drawdown == "trailing" else marks.start or 0.0
        self.drawdown_floor = self._below(self.top, risk.max_drawdown_percent)
        floors = {"": max(self.day_floor, self.drawdown_floor), "daily": self.drawdown_floor, "drawdown": -inf}
        self.floor: float = floors[marks.halt]
        self.ceiling: float = marks.peak if self._trailing else inf

    def _below(self, base: float, percent: float) -> float:
        return round(base - (self.risk.account_size or base) * percent / 100, 6) if percent else -inf

    def _fund(self, amount: float, equity: float) -> None:
        """Moves the marks so that a deposit or withdrawal leaves each loss as large, next to its limit, as it was."""
        marks, before = self.marks, equity - amount
        scale, shift = (1.0, amount) if self.risk.account_size or min(before, equity) <= 0 else (equity / before, 0.0)
        marks.peak, marks.day_equity, marks.day_cash = (
            mark * scale + shift for mark in (marks.peak, marks.day_equity, marks.day_cash)
        )
        if marks.start is not None:
            marks.start = marks.start * scale + shift
        self._measure()

    def _start_day(self, statement: Bookkeeper) -> None:
        marks, (start, end) = self.marks, self._day_around(statement.now)
        try:
            cash, equity = statement.at(start, marks.positions if marks.day_end else statement.positions)
        except Unavailable:
            return
        # A loss whose deals have yet to load may be today's.
        undated = max(statement.missing - marks.missing, 0.0)
        cash, equity = cash + undated, equity + undated
        if marks.day_end:
            text = f"The day ended {equity - marks.day_equity:+,.2f}, with equity at {equity:,.2f}"
            self.journal.add(Event(statement.now, "day", text))
        marks.day_end, marks.day_cash, marks.day_equity = end, cash, equity
        if marks.halt == "daily":
            marks.halt = ""
            self.journal.add(Event(statement.now, "resume", "A new day lifts the daily halt"))
        self._measure()

    def _day_around(self, now: int) -> tuple[int, int]:
        """The last reset and the next, on the server's clock."""
        server, zone, hour = self._server, self._reset, 3600 * self.risk.reset_hour
        shown = zone.from_utc(server.to_utc(now)) if zone else now
        start = (shown - hour) // DAY * DAY + hour
        if zone:
            return server.from_utc(zone.to_utc(start)), server.from_utc(zone.to_utc(start + DAY))
        return start, start + DAY

    def _halt(self, statement: Bookkeeper, kind: str, verb: str) -> None:
        floor, base = (self.day_floor, self.day_base) if kind == "daily" else (self.drawdown_floor, self.top)
        limit = f"the {kind} limit of {floor:,.2f}, counted from {base:,.2f}"
        self.journal.add(Event(statement.now, kind, f"Halted: equity {statement.account.equity:,.2f} {verb} {limit}"))
        self.marks.halt = kind
        self._measure()
