"""From a configuration to a bot that is ready to poll: the state folder, the journal, the terminal and the account."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import current_thread, main_thread
from typing import Any, Self

from bot.brokers.mt5.broker import Mt5Broker
from bot.brokers.port import Account, Receipt, Request, Unavailable
from bot.config import Config
from bot.config.trading import Notify
from bot.data.calendar.feed import CalendarFeed
from bot.engine.state import Purpose
from bot.journal.database import Journal
from bot.journal.folder import StateFolder, account_claimed
from bot.live.alerts import CONNECTION, Alerts
from bot.live.bot import LiveBot
from bot.live.controls import refuse_dry_run
from bot.live.in_force import ConfigWatch, keep_settings
from bot.live.lineup import load_strategies
from bot.live.logs import log, logging_to
from bot.live.notifier import Notifier
from bot.live.status import farewell, pulse
from bot.market.news import Calendar
from kernels.errors import UserError

STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGBREAK") if hasattr(signal, name)]


class DryBroker(Mt5Broker):
    def send(self, request: Request) -> Receipt:
        return Receipt("refused", "this is a dry run")


class StopSignal:
    """Ctrl+C or a termination signal lets the poll in progress finish. A second one does not."""

    asked = False

    def __enter__(self) -> Self:
        numbers = STOP_SIGNALS if current_thread() is main_thread() else ()  # no other thread hears signals
        self._before: dict[int, Any] = {number: signal.signal(number, self._ask) for number in numbers}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)

    def _ask(self, number: int, frame: object) -> None:
        self.asked = True
        signal.signal(number, signal.SIG_DFL)


@contextmanager
def started(
    config: Config,
    stop: StopSignal,
    *,
    seed: int = 0,
    config_file: Path | None = None,
    dry_run: bool = False,
    patient: bool = False,
    only_closing: bool = False,
) -> Iterator[LiveBot | None]:
    """A `patient` start waits for the terminal, and gives None if it is stopped first.

    A dry run has a state of its own, so that it can neither use up a bar nor teach the real model.
    """
    config_watch = ConfigWatch(config_file) if config_file else None
    folder = StateFolder(config.live.state_dir / "dry-run" if dry_run else config.live.state_dir)
    with folder.claimed(), logging_to(folder.log), ExitStack() as resources:
        journal = resources.enter_context(Journal(folder, writing=True))
        if only_closing and journal.state.accounts.began:
            config = _as_begun(config, journal.state.purpose)
        claim_journal(journal, config, dry_run)
        broker = resources.enter_context(DryBroker(config, reading=True) if dry_run else Mt5Broker(config))
        notifier = _notifier(config.notify, dry_run, only_closing)
        resources.callback(notifier.close)
        alerts = Alerts(notifier, config.notify.trades, time.monotonic)
        broker.terminal.on_new_link = alerts.relinked
        strategies = {} if only_closing else load_strategies(config, seed)
        calendar = _calendar(None if only_closing else config.risk.calendar, config, folder, resources)
        if dry_run:
            log("This is a dry run: no order is sent")
        account = _await_account(config, broker, journal, alerts, stop, patient, only_closing)
        if account is None:
            alerts.say(farewell(journal, account_read=False))
            yield None
            return
        if not dry_run:
            resources.enter_context(account_claimed(account.server, account.login, config.live.magic))
        bot = LiveBot(
            config,
            broker,
            account,
            journal,
            alerts,
            strategies,
            seed=seed,
            calendar=calendar,
            config_watch=config_watch,
        )
        if not only_closing:
            keep_settings(config, journal)
        yield bot


def claim_journal(journal: Journal, config: Config, dry_run: bool) -> None:
    """A state folder serves one timeframe and one magic number, for real or for a dry run."""
    state, path = journal.state, journal.folder.path
    if not dry_run:
        refuse_dry_run(journal)
    purpose = Purpose(config.market.timeframe, config.live.magic, dry_run)
    if state.accounts.began:
        if dry_run and not state.purpose.dry_run:
            raise UserError(f"{path} holds a real bot's state, which a dry run must not use: check live.state_dir.")
        for key, then, now in (
            ("market.timeframe", state.purpose.timeframe, purpose.timeframe),
            ("live.magic", state.purpose.magic, purpose.magic),
        ):
            if then != now:
                first = "close its positions with `flatten`, then " if state.accounts.open else ""
                raise UserError(f"{path} holds the state for {key} = {then}: {first}use another live.state_dir.")
    state.purpose = purpose


def _notifier(settings: Notify, dry_run: bool, only_closing: bool) -> Notifier:
    try:
        return Notifier(settings, dry_run)
    except UserError as mistake:
        if not only_closing:
            raise
        log(str(mistake), "WARNING")
        return Notifier(Notify())


def _calendar(
    source: str | None, config: Config, folder: StateFolder, resources: ExitStack
) -> Callable[[int], Calendar]:
    if not source:
        return lambda tick: Calendar()
    return resources.enter_context(CalendarFeed(source, config.market, folder.calendar)).latest


def _as_begun(config: Config, purpose: Purpose) -> Config:
    """Settings that have changed since must not keep a position from being closed."""
    market = config.market.model_copy(update={"timeframe": purpose.timeframe})
    live = config.live.model_copy(update={"magic": purpose.magic})
    return config.model_copy(update={"market": market, "live": live})


def _await_account(
    config: Config,
    broker: Mt5Broker,
    journal: Journal,
    alerts: Alerts,
    stop: StopSignal,
    patient: bool,
    only_closing: bool,
) -> Account | None:
    """Started at boot, the bot may well be up before the terminal."""
    deadline = time.monotonic() + config.live.settle_seconds
    while not stop.asked:
        try:
            if not only_closing:
                broker.refuse_exchange_model()
            return broker.account()
        except Unavailable as trouble:
            if not patient and time.monotonic() > deadline:
                raise UserError(f"The terminal does not answer: {trouble}.") from None
            alerts.trouble({CONNECTION: trouble}, journal.status)
            journal.status = journal.status | pulse(config, alerts.troubles)
            journal.commit()
            time.sleep(min(config.live.poll_seconds, 1))
    return None
