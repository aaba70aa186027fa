"""Turns the journal's news and the bot's troubles into log lines and notifications, each once."""

from collections.abc import Callable, Mapping
from typing import Any

from bot.brokers.port import Unavailable
from bot.engine.records import Decision, Event, EventKind, Fill, Intent, Record
from bot.journal.wording import HALT_EVENTS, WARNINGS, event_text, explanation
from bot.live.logs import log
from bot.live.notifier import Notifier
from bot.live.perils import Peril
from bot.live.status import open_positions, outlook
from bot.market.bars import iso
from kernels.errors import UserError

LASTING = 3
"""Polls in a row after which the broker's silence is worth a word."""
REPEAT_SECONDS = 6 * 3600
"""The same warning is not sent to the owner again within this time."""
FIRST_REMINDER, SLOWEST_REMINDER = 300, 3600
"""Seconds. While something is open, a trouble is told again after the first, and then half as often each time."""
CONNECTION = "Connection"


class Alerts:
    def __init__(self, notifier: Notifier, trades: bool, stopwatch: Callable[[], float]) -> None:
        self.notifier, self._trades, self._stopwatch = notifier, trades, stopwatch
        self.troubles: dict[str, str] = {}
        """Those that have been announced and are not over."""
        self._polls: dict[str, int] = {}
        self._said: dict[tuple[type, str], object] = {}
        self._told: dict[str, float] = {}
        self._reminders: dict[str, tuple[float, float]] = {}
        """By trouble, when it was first and last told."""

    def news(self, records: list[Record], status: Mapping[str, Any]) -> None:
        for record in {id(record): record for record in records}.values():
            match record:
                case Decision():
                    self._decision(record)
                case Intent():
                    self._order(record)
                case Fill():
                    self._fill(record, status)
                case Event():
                    self._event(record, status)

    def trouble(self, troubles: Mapping[str, Exception], status: Mapping[str, Any]) -> None:
        """Takes all that is wrong after a poll, and says what has begun, what lasts and what is over."""
        if CONNECTION not in troubles:
            for name in [name for name in self.troubles if name not in troubles]:
                del self.troubles[name]
                self.say(f"{name} regained" if name == CONNECTION else f"{name} works again")
        self._polls = {name: self._polls.get(name, 0) + 1 for name in troubles}
        for name, error in troubles.items():
            if name in self.troubles or self._polls[name] >= LASTING or not isinstance(error, Unavailable):
                self._tell_trouble(name, error, open_positions(status))

    def relinked(self) -> None:
        self.warn("The link to the terminal was lost and is made anew, which starts a terminal that was closed", "link")

    def say(self, line: str, level: str = "INFO", *, urgent: bool = False) -> None:
        self.notifier.tell(log(line, level), urgent=urgent)

    def warn(self, line: str, topic: str) -> None:
        now, line = self._stopwatch(), log(line, "WARNING")
        self._told = {told: time for told, time in self._told.items() if now - time < REPEAT_SECONDS}
        if topic not in self._told:
            self._told[topic] = now
            self.notifier.tell(line)

    def _tell_trouble(self, name: str, error: Exception, exposure: str) -> None:
        now, is_new = self._stopwatch(), name not in self.troubles
        began, told = (now, now) if is_new else self._reminders[name]
        rest = min(max(told - began, FIRST_REMINDER), SLOWEST_REMINDER) if exposure else REPEAT_SECONDS
        self.troubles[name] = text = str(error) or type(error).__name__
        if is_new or now - told >= rest:
            self._reminders[name] = began, now
            line = f"{name} lost: {text}" if name == CONNECTION else f"{name}: {text}"
            line = line if is_new else f"After {(now - began) / 60:,.0f} minutes, still: {line}"
            line = f"{line.rstrip('.')}. Open: {exposure}" if exposure else line
            self.say(line, "WARNING", urgent=isinstance(error, Peril))
        if is_new and not isinstance(error, Unavailable | UserError | OSError | Peril):
            log("This is a fault in the bot", "ERROR", error)

    def _event(self, event: Event, status: Mapping[str, Any]) -> None:
        text = event_text(event)
        place = " ".join(filter(None, [event.symbol, iso(event.time) if event.time else ""]))
        line = f"{place}: {text}" if place else text
        if event.kind in HALT_EVENTS:
            self.say(line, "ERROR", urgent=True)
        elif event.kind in WARNINGS:
            self.warn(line, topic=event.symbol + text)
        elif event.kind == EventKind.DAY_ENDED:
            self.say(f"Daily summary, {line}. {outlook(status)}")
        else:
            self.say(line)

    def _decision(self, decision: Decision) -> None:
        if self._is_new(decision, (decision.time, decision.position, decision.obstacle)):
            held, before = _holding(decision.position), decision.before
            move = f"stays {held}" if decision.position == before else f"{_holding(before)} -> {held}"
            move += "".join(f", {'buy' if lots > 0 else 'sell'} {abs(lots):g} at {at}" for lots, at in decision.resting)
            log(f"{decision.symbol} {iso(decision.time)}: wants {decision.wanted:+d}, {move}: {explanation(decision)}")

    def _order(self, intent: Intent) -> None:
        if intent.outcome in ("refused", "unknown") and self._is_new(intent, (intent.id, intent.outcome)):
            order = f"{intent.symbol} {iso(intent.time)}: {'buy' if intent.lots > 0 else 'sell'} {abs(intent.lots):g}"
            fate = "not filled" if intent.outcome == "refused" else "has an unknown outcome"
            order += f" at {intent.price}" if intent.price else ""
            self.warn(f"{order} {fate}: {intent.reason}", intent.symbol + intent.reason)

    def _fill(self, fill: Fill, status: Mapping[str, Any]) -> None:
        deal = f"{'bought' if fill.lots > 0 else 'sold'} {abs(fill.lots):g} at {fill.price}"
        line = f"{fill.symbol} {iso(fill.time)}: {deal}"
        shown = next((held for held in status.get("positions", ()) if held.get("id") == fill.position), None)
        if fill.cause == "reopening":
            log(f"{line}, as the broker restates the position")
            return
        if not fill.opens:
            line += f", closed by {fill.cause}, {fill.result:+,.2f}"
        elif shown:
            line += f", stop {shown['stop']}" if shown["stop"] else ", no stop"
            line += f", target {shown['target']}" if shown["target"] else ""
        (self.say if self._trades else log)(f"{line}: {fill.why}" if fill.why else line)

    def _is_new(self, record: Decision | Intent, facts: object) -> bool:
        key = type(record), record.symbol
        known, self._said[key] = self._said.get(key), facts
        return known != facts


def _holding(lots: float) -> str:
    return f"{'long' if lots > 0 else 'short'} {abs(lots):g}" if lots else "flat"
