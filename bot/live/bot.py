"""The live bot, one poll at a time: the owner's orders, the cycle, the models, and the news."""

import time
from collections.abc import Callable
from pathlib import Path

from bot.brokers.port import Account, Broker, Unavailable
from bot.config import Config
from bot.engine.cycle import Cycle
from bot.engine.records import Event, Fill, Record
from bot.journal.database import Journal
from bot.journal.wording import CLOSE_OUTS, WARNINGS
from bot.live.alerts import CONNECTION, Alerts
from bot.live.in_force import ConfigWatch
from bot.live.lineup import Lineup, Strategies
from bot.live.logs import log
from bot.live.owner import OwnersOrders
from bot.live.perils import Lookout
from bot.live.status import snapshot
from bot.market.bars import iso
from bot.market.news import Calendar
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
        calendar: Callable[[int], Calendar] = lambda tick: Calendar(),
        config_watch: ConfigWatch | None = None,
        start_job: Start = in_background,
        stopwatch: Callable[[], float] = time.monotonic,
    ) -> None:
        """It is ready to poll. A symbol with no entry in `strategies` decides nothing, but is guarded and closed.

        `calendar` gives the latest news, for the time of the latest tick.
        """
        self.config, self.journal, self.folder, self.alerts = config, journal, journal.folder, alerts
        self._check_account(account)
        self.cycle = Cycle(config, broker, config.market.symbols, journal, survives=Exception, stopwatch=stopwatch)
        self.lineup = Lineup(self.cycle, self.folder, strategies, account.real, start_job, seed)
        self.troubles: dict[str, Exception] = {}
        self.resting: set[str] = set()
        """Symbols that are to decide no further bar."""
        self.worked = False
        """Whether any symbol has been through a poll without trouble."""
        self._owner, self._lookout = (
            OwnersOrders(self.cycle, self.folder, alerts, self._carried_out),
            Lookout(self.cycle),
        )
        self._stopwatch, self._calendar, self._config_watch = stopwatch, calendar, config_watch
        self._polls, self._status_due = 0, 0.0
        self._greet(account)

    def poll(self) -> None:
        """Raises nothing that the next poll could get over."""
        journal = self.journal
        troubles = self._mend_folder() | self._trade_and_tend()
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
        self.alerts.trouble(troubles, journal.status)

    def note_status(self) -> None:
        edited = self._config_watch.file.name if self._config_watch and self._config_watch.differs() else ""
        if edited and not self.journal.status.get("config_differs"):
            self.alerts.say(
                f"{edited} has been edited. The bot keeps its old settings until it is restarted", "WARNING"
            )
        self.journal.status = (
            self.journal.status | snapshot(self.cycle, self.alerts.troubles) | {"config_differs": edited}
        )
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
            if self.config.risk.calendar:
                cycle.use_calendar(self._calendar(cycle.books.now))
            self.lineup.roll_back(self._carried_out)
            self._owner.poll_cycle(self.deciding())
        except Unavailable as trouble:
            mistakes: dict[str, Exception] = {s: e for s, e in cycle.troubles.items() if isinstance(e, UserError)}
            return mistakes if mistakes.keys() == cycle.traders.keys() else mistakes | {CONNECTION: trouble}
        except Exception as error:
            return {"The cycle": error}
        self.worked |= bool(self.deciding() - cycle.troubles.keys())
        perils = {} if self.journal.state.purpose.dry_run else self._lookout.perils()
        if not perils:
            self.alerts.notifier.beat()
        return self.lineup.tend() | self._calendar_trouble() | cycle.troubles | perils

    def _calendar_trouble(self) -> dict[str, Exception]:
        calendar, now = self.cycle.calendar, self.cycle.books.now
        if calendar is None or calendar.covers(now) or not self.deciding():
            return {}
        cause = calendar.trouble.rstrip(".") or f"it is stale, since it does not reach {iso(now)[:10]}"
        return {"The news calendar": UserError(f"{cause}. Nothing is opened meanwhile")}

    def _mend_folder(self) -> dict[str, Exception]:
        """Else a halt or a pause would be lost at the next restart."""
        try:
            if self.journal.is_deleted():
                self.folder.claim_anew()
                self._owner.standing.leave(self.folder)
                self.journal.write_anew()
                for upkeep in self.lineup.upkeeps.values():
                    upkeep.save_anew()
                self.alerts.say(f"The state in {self.folder.path} was deleted, and has been written anew", "WARNING")
        except (OSError, UserError) as error:
            return {"The state folder": error}
        return {}

    def _carried_out(self, order: Path) -> None:
        """Whoever waits for the order's file to go finds the journal up to date."""
        self.note_status()
        self.journal.commit()
        order.unlink(missing_ok=True)


def _is_the_real_bots(record: Record) -> bool:
    """A dry run sees the real bot's deals, and would warn about them."""
    return isinstance(record, Fill) or (isinstance(record, Event) and record.kind in WARNINGS)
