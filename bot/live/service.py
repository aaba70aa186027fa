"""Starts the live bot, ticks it with APScheduler, and stops it cleanly."""

import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

from apscheduler.executors.debug import DebugExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from bot.brokers.mt5.broker import Mt5Broker
from bot.brokers.port import Order, Receipt, Unavailable
from bot.config import Config
from bot.engine.execution import WHEN_CERTAIN
from bot.engine.state import Memory
from bot.engine.symbol_trader import LONGEST_REST, WAITING
from bot.journal.database import Journal
from bot.journal.folder import DRY_RUN, StateFolder, account_claimed
from bot.live.alerts import CONNECTION
from bot.live.bot import LiveBot
from bot.live.logs import log, logging_to
from bot.live.notifier import Notifier
from bot.live.status import open_positions
from bot.market.bars import TIMEFRAMES, iso
from kernels.errors import UserError

GLANCE = 0.05
"""Seconds between looks at whether to stop."""
STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGBREAK") if hasattr(signal, name)]


class DryBroker(Mt5Broker):
    def send(self, order: Order) -> Receipt:
        return Receipt("refused", "this is a dry run")


class Every(BaseTrigger):
    """The library's interval trigger lists each run that it missed, which takes for ever after the PC has slept."""

    def __init__(self, seconds: float) -> None:
        self._interval = timedelta(seconds=seconds)

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        return now + self._interval


class Stop:
    """Ctrl+C or a termination signal lets the poll in progress finish. A second one does not."""

    asked = False

    def __enter__(self) -> "Stop":
        self._before: list[Any] = [signal.signal(number, self._ask) for number in STOP_SIGNALS]
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in zip(STOP_SIGNALS, self._before, strict=True):
            signal.signal(number, handler)

    def _ask(self, number: int, frame: object) -> None:
        self.asked = True
        signal.signal(number, signal.SIG_DFL)


def live(config: Config, *, seed: int = 0, dry_run: bool = False, once: bool = False) -> dict[str, Any]:
    """Returns the status at the end."""
    fresh = TIMEFRAMES[config.market.timeframe] * config.live.stale_percent / 100
    if config.live.poll_seconds >= fresh:
        raise UserError(f"A signal is stale after {fresh:g} s, so live.poll_seconds must be less than that.")
    config.check_tables(config.market.symbols)
    with Stop() as stop, _trader(config, dry_run) as (trader, resources):
        trader.load_strategies(seed)
        if dry_run:
            log("This is a dry run: no order is sent")
        connected = _connect(trader, resources, stop, patient=not once)
        try:
            if connected:
                (_once if once else _run)(trader, stop)
        finally:
            trader.note_status()
            trader.journal.commit()
            (log if once else trader.announcer.say)(_farewell(trader))
        return trader.journal.status


def _farewell(trader: LiveBot) -> str:
    if trader.folder.dry:
        return "The dry run has stopped"
    still = open_positions(trader.journal.status)
    if CONNECTION in trader.troubles or not trader.cycle.statement.now:
        ending = f"Stopped while the account cannot be read. Last seen open: {still or 'nothing'}"
    else:
        ending = f"Stopped. Still open, with no limit watched: {still}" if still else "Stopped. Nothing is open"
    unsettled = ", ".join(sorted(trader.journal.memory.accounts.unsettled))
    return ending + (f". An order in {unsettled} is not confirmed yet" if unsettled else "")


def close_out(config: Config, seconds: float) -> None:
    """Carries out `flatten` when no bot is running."""
    with Stop() as stop, _trader(config, closing=True) as (trader, resources):
        _connect(trader, resources, stop, patient=False)
        deadline = time.monotonic() + seconds
        while trader.folder.flatten.exists() and time.monotonic() < deadline and not stop.asked:
            trader.poll()
            time.sleep(GLANCE)


@contextmanager
def _trader(config: Config, dry_run: bool = False, closing: bool = False) -> Iterator[tuple[LiveBot, ExitStack]]:
    """A dry run has a state of its own, so that it can neither use up a bar nor teach the real model."""
    folder = StateFolder(config.live.state_dir / DRY_RUN) if dry_run else StateFolder(config.live.state_dir).real()
    with folder.claimed(), logging_to(folder.log), ExitStack() as resources:
        journal = resources.enter_context(Journal(folder, writing=True))
        if closing and journal.memory.accounts.began:
            config = _as_begun(config, journal.memory)
        broker = resources.enter_context(DryBroker(config, reading=True) if dry_run else Mt5Broker(config))
        notifier = Notifier(config.notify, dry_run)
        resources.callback(notifier.close)
        yield LiveBot(config, broker, folder, journal, notifier), resources


def _as_begun(config: Config, memory: Memory) -> Config:
    """Settings that have changed since must not keep a position from being closed."""
    market = config.market.model_copy(update={"timeframe": memory.timeframe})
    return config.model_copy(update={"market": market, "live": config.live.model_copy(update={"magic": memory.magic})})


def _connect(trader: LiveBot, resources: ExitStack, stop: Stop, patient: bool) -> bool:
    """Started at boot, the bot may well be up before the terminal."""
    settings, began = trader.config.live, time.monotonic()
    while not stop.asked:
        try:
            account = trader.connect()
        except Unavailable as trouble:
            if not patient and time.monotonic() > began + settings.settle_seconds:
                raise UserError(f"The terminal does not answer: {trouble}.") from None
            trader.announcer.trouble({CONNECTION: trouble})
            trader.note_status()
            trader.journal.commit()
            time.sleep(min(settings.poll_seconds, 1))
            continue
        if not isinstance(trader.broker, DryBroker):
            resources.enter_context(account_claimed(account.server, account.login, settings.magic))
        return True
    return False


def _once(trader: LiveBot, stop: Stop) -> None:
    """Polls until each symbol has decided its bar, the broker has shown the orders, and no model is in training."""
    settings, desks = trader.config.live, trader.cycle.desks
    undecided = {symbol: desks[symbol].stance.bar for symbol in trader.config.market.symbols}
    deadline, retries = 0.0, LONGEST_REST
    while not stop.asked:
        deciding = trader.deciding()
        trader.poll()
        _refuse_if_nothing_can_trade(trader)
        for symbol in deciding:
            if desks[symbol].stance.bar == undecided[symbol]:
                last = desks[symbol].decision
                if not last or trader.troubles.keys() & {symbol, CONNECTION} or not trader.at_rest():
                    continue
                log(f"{symbol}: no bar has closed since {iso(last.time)}: {last.explanation}")
            trader.resting.add(symbol)
        training = any(keeper.job for keeper in trader.keepers.values())
        if training or not deadline:
            deadline = time.monotonic() + (WHEN_CERTAIN + 1) * settings.settle_seconds
        broken = {name for name, error in trader.troubles.items() if not isinstance(error, Unavailable)}
        finished = undecided.keys() <= trader.resting | broken and trader.at_rest() and not training
        if finished and (all(desk.stance.done for desk in desks.values()) or not (retries := retries - 1)):
            return
        if time.monotonic() > deadline:
            if not trader.resting:
                raise UserError(f"No cycle could be completed: {next(iter(trader.troubles.values()), WAITING)}.")
            return
        time.sleep(min(settings.poll_seconds, 0.2))


def _run(trader: LiveBot, stop: Stop) -> None:
    seconds, polled, busy = trader.config.live.poll_seconds, time.monotonic(), False

    def poll() -> None:
        nonlocal polled, busy
        if not stop.asked:
            trader.poll()
        polled, busy = time.monotonic(), not trader.at_rest()

    # This executor runs the job in the scheduler's own thread, so polls never overlap.
    scheduler = BackgroundScheduler(executors={"default": DebugExecutor()}, timezone=UTC)
    job = scheduler.add_job(poll, Every(seconds), misfire_grace_time=None, next_run_time=datetime.now(UTC))
    scheduler.start()
    try:
        while not stop.asked:
            time.sleep(GLANCE)
            _refuse_if_nothing_can_trade(trader)
            # The scheduler goes by the PC's clock, and would sleep through the time by which that is set back.
            # Nor should an order, ours or the owner's, wait for a slow poll.
            if time.monotonic() > polled + 1 + (0 if busy or trader.folder.has_orders() else seconds):
                job.modify(next_run_time=datetime.now(UTC))
    finally:
        stop.asked = True
        scheduler.shutdown()


def _refuse_if_nothing_can_trade(trader: LiveBot) -> None:
    """A mistake in the set-up ends the bot, unless it has a position to guard or has traded since it started."""
    errors = [trader.troubles.get(symbol) for symbol in trader.config.market.symbols]
    if all(isinstance(error, UserError) for error in errors) and not (trader.worked or trader.cycle.statement.ours):
        raise UserError(str(errors[0]))
