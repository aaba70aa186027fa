"""The live bot, one poll at a time: the owner's orders, the cycle, the models, and the news."""

import time
from collections.abc import Callable
from pathlib import Path

from bot.brokers.port import Account, Broker, Unavailable
from bot.config import Config
from bot.engine.cycle import Cycle
from bot.engine.reasons import CloseOut
from bot.engine.records import Event, EventKind, Fill, Record
from bot.journal.database import Journal
from bot.journal.wording import CLOSE_OUTS, WARNINGS
from bot.live.alerts import CONNECTION, Alerts
from bot.live.lineup import Lineup, Strategies
from bot.live.logs import log
from bot.live.status import snapshot
from bot.models.background import Start, in_background
from kernels.errors import UserError

STATUS_SECONDS = 0.5
PRUNE_POLLS = 1000


class LiveBot:
    def __init__(
        self,
        config: Config,
        broker: Broker,
        account: Account,
        journal: Journal,
        alerts: Alerts,
        strategies: Strategies,
        *,
        seed: int = 0,
        start_job: Start = in_background,
        stopwatch: Callable[[], float] = time.monotonic,
    ) -> None:
        """It is ready to poll. A symbol with no entry in `strategies` decides nothing, but is guarded and closed."""
        self.config, self.journal, self.folder, self.alerts = config, journal, journal.folder, alerts
        self._check_account(account)
        self.cycle = Cycle(config, broker, config.market.symbols, journal, survives=Exception, stopwatch=stopwatch)
        self.lineup = Lineup(self.cycle, self.folder, strategies, account.real, start_job, seed)
        self.troubles: dict[str, Exception] = {}
        self.resting: set[str] = set()
        """Symbols that are to decide no further bar."""
        self.worked = False
        """Whether any symbol has been through a poll without trouble."""
        self._stopwatch, self._paused = stopwatch, False
        self._polls, self._status_due = 0, 0.0
        self._greet(account)

    def poll(self) -> None:
        """Raises nothing that the next poll could get over."""
        journal = self.journal
        troubles = self._trade_and_tend()
        if journal.news or self._stopwatch() >= self._status_due:
            self.note_status()
        if not journal.commit():
            troubles["The journal"] = UserError(f"{journal.failure}; nothing is opened until it can be written")
        elif self._polls % PRUNE_POLLS == 0:
            journal.prune(self.config.live.keep_bars)
        self._polls += 1
        self.troubles = troubles
        news, journal.news = journal.news, []
        if journal.state.purpose.dry_run:
            news = [record for record in news if not _is_the_real_bots(record)]
        self.alerts.news(news, journal.status)
        self.alerts.trouble(troubles)

    def note_status(self) -> None:
        self.journal.status = self.journal.status | snapshot(self.cycle, self.alerts.troubles)
        self._status_due = self._stopwatch() + STATUS_SECONDS

    def deciding(self) -> set[str]:
        return self.lineup.in_charge() - self.resting

    def _check_account(self, account: Account) -> None:
        """The broker holds on to the account that it first sees, so once is enough."""
        known = self.journal.state.accounts
        if known.began and (known.login != account.login or known.server != account.server):
            raise UserError(
                f"{self.folder.path} belongs to account {known.login} on {known.server}, and the terminal is on "
                f"{account.login} on {account.server}: switch back, or use another live.state_dir."
            )

    def _greet(self, account: Account) -> None:
        kind = f"{'REAL' if account.real else 'demo'}, {'hedging' if account.hedging else 'netting'}"
        log(f"Account {account.login} on {account.server} ({kind}), equity {account.equity:,.2f} {account.currency}")
        if (size := self.config.risk.account_size) and not size / 2 < account.equity < 2 * size:
            text = f"The loss limits are shares of risk.account_size = {size:,.0f}, but equity is {account.equity:,.2f}"
            self.alerts.say(text, "WARNING")
        if halt := self.journal.state.marks.halt:
            log(f"Still {CLOSE_OUTS[halt]}", "WARNING")

    def _trade_and_tend(self) -> dict[str, Exception]:
        """Returns all that is wrong, by symbol or by part of the bot."""
        cycle = self.cycle
        try:
            self._trade()
        except Unavailable as trouble:
            mistakes: dict[str, Exception] = {s: e for s, e in cycle.troubles.items() if isinstance(e, UserError)}
            return mistakes if mistakes.keys() == cycle.traders.keys() else mistakes | {CONNECTION: trouble}
        except Exception as error:
            return {"The cycle": error}
        self.worked |= bool(self.deciding() - cycle.troubles.keys())
        self.alerts.notifier.beat()
        return self.lineup.tend() | cycle.troubles

    def _trade(self) -> None:
        cycle, folder = self.cycle, self.folder
        close_out = CloseOut.FLATTEN if folder.flatten.exists() else None
        paused = folder.paused.exists()
        if paused != self._paused:
            self.alerts.say("Paused: no position is opened until `resume`" if paused else "The pause is over")
            self._paused = paused
        self.lineup.roll_back(self._carried_out)
        if folder.resume.exists() and not self._resume(close_out):
            return
        cycle.poll(self.deciding(), close_out, paused)
        if unlisted := cycle.books.ours.keys() - cycle.traders.keys():
            for symbol in unlisted:
                self.journal.add(Event(cycle.books.now, EventKind.UNLISTED_SYMBOL, {}, symbol))
                cycle.add_symbol(symbol).retire()
            troubles = cycle.troubles
            cycle.poll((), close_out, paused)
            cycle.troubles |= troubles
        if close_out and not cycle.books.ours and cycle.at_rest():
            self._carried_out(folder.flatten)

    def _resume(self, close_out: CloseOut | None) -> bool:
        """Lifts the halt that the owner knew of, but none that this look at the account brings. False is "wait"."""
        cycle, marks = self.cycle, self.journal.state.marks
        known_halt, known_day = marks.halt, marks.day_end
        try:
            cycle.poll((), close_out, self._paused)
        finally:
            another_day = marks.halt == CloseOut.DAILY and marks.day_end != known_day
            if outdated := not marks.halt or marks.halt != known_halt or another_day:
                self._carried_out(self.folder.resume)
        if not outdated and cycle.books.sure:
            cycle.limits.lift(cycle.books.now)
            self._carried_out(self.folder.resume)
        return outdated or cycle.books.sure

    def _carried_out(self, order: Path) -> None:
        """Whoever waits for the order's file to go finds the journal up to date."""
        self.note_status()
        self.journal.commit()
        order.unlink(missing_ok=True)


def _is_the_real_bots(record: Record) -> bool:
    """A dry run sees the real bot's deals, and would warn about them."""
    return isinstance(record, Fill) or (isinstance(record, Event) and record.kind in WARNINGS)
