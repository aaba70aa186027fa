"""Ticks the live bot: with APScheduler until it is stopped, for one cycle, or until it has closed out."""

import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from apscheduler.executors.debug import DebugExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from bot.brokers.port import Unavailable
from bot.config import Config
from bot.engine.execution import WHEN_CERTAIN
from bot.engine.reasons import WAITING
from bot.journal.wording import explanation, obstacle_text
from bot.live.alerts import CONNECTION
from bot.live.bot import LiveBot
from bot.live.logs import log
from bot.live.startup import StopSignal, started
from bot.live.status import farewell
from bot.market.bars import TIMEFRAMES, iso
from kernels.errors import UserError

GLANCE = 0.05
"""Seconds between looks at whether to stop."""
POLLS_ONCE = 10
"""That a single cycle spends on an order which is refused or held up."""


class Every(BaseTrigger):
    """The library's interval trigger lists each run that it missed, which takes for ever after the PC has slept."""

    def __init__(self, seconds: float) -> None:
        self._interval = timedelta(seconds=seconds)

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        return now + self._interval


def live(
    config: Config, config_file: Path | None = None, *, seed: int = 0, dry_run: bool = False, once: bool = False
) -> dict[str, Any]:
    """Returns the status at the end. The owner is told if the `config_file` is edited meanwhile."""
    fresh = TIMEFRAMES[config.market.timeframe] * config.live.stale_percent / 100
    if config.live.poll_seconds >= fresh:
        raise UserError(f"A signal is stale after {fresh:g} s, so live.poll_seconds must be less than that.")
    config.check_tables(config.market.symbols)
    with (
        StopSignal() as stop,
        started(config, stop, seed=seed, config_file=config_file, dry_run=dry_run, patient=not once) as bot,
    ):
        if bot is None:
            return {}
        try:
            (_once if once else _until_stopped)(bot, stop)
        finally:
            bot.note_status()
            bot.journal.commit()
            account_read = CONNECTION not in bot.troubles and bool(bot.cycle.books.now)
            (log if once else bot.alerts.say)(farewell(bot.journal, account_read))
        return bot.journal.status


def close_out(config: Config, order: Path, seconds: float) -> None:
    """Carries out `flatten` when no bot is running."""
    with StopSignal() as stop, started(config, stop, only_closing=True) as bot:
        deadline = time.monotonic() + seconds
        while bot and order.exists() and time.monotonic() < deadline and not stop.asked:
            bot.poll()
            time.sleep(GLANCE)
        if bot:
            bot.note_status()
            bot.journal.commit()


def _once(bot: LiveBot, stop: StopSignal) -> None:
    """Polls until each symbol has decided its bar, the broker has shown the orders, and no model is in training."""
    settings, traders = bot.config.live, bot.cycle.traders
    bars_before = {symbol: traders[symbol].wish.bar for symbol in bot.config.market.symbols}
    deadline, polls_left = 0.0, POLLS_ONCE
    while not stop.asked:
        deciding = bot.deciding()
        bot.poll()
        _refuse_if_nothing_can_trade(bot)
        bot.resting |= {symbol for symbol in deciding if _has_decided(bot, symbol, bars_before[symbol])}
        training = bot.lineup.is_training()
        if training or not deadline:
            deadline = time.monotonic() + (WHEN_CERTAIN + 1) * settings.settle_seconds
        broken = {name for name, error in bot.troubles.items() if not isinstance(error, Unavailable)}
        if bars_before.keys() <= bot.resting | broken and bot.cycle.at_rest() and not training:
            polls_left -= 1
            if not polls_left or all(trader.trade.done for trader in traders.values()):
                return
        if time.monotonic() > deadline:
            if not bot.resting:
                cause = next(iter(bot.troubles.values()), obstacle_text(WAITING))
                raise UserError(f"No cycle could be completed: {cause}.")
            return
        time.sleep(min(settings.poll_seconds, 0.2))


def _has_decided(bot: LiveBot, symbol: str, bar_before: int) -> bool:
    """In this run, or in an earlier one if no bar has closed since."""
    trader = bot.cycle.traders[symbol]
    if trader.wish.bar != bar_before:
        return True
    if not trader.decision or bot.troubles.keys() & {symbol, CONNECTION} or not bot.cycle.at_rest():
        return False
    log(f"{symbol}: no bar has closed since {iso(trader.decision.time)}: {explanation(trader.decision)}")
    return True


def _until_stopped(bot: LiveBot, stop: StopSignal) -> None:
    seconds, polled_at, busy = bot.config.live.poll_seconds, time.monotonic(), False

    def poll() -> None:
        nonlocal polled_at, busy
        if not stop.asked:
            bot.poll()
        polled_at, busy = time.monotonic(), not bot.cycle.at_rest()

    # This executor runs the job in the scheduler's own thread, so polls never overlap.
    scheduler = BackgroundScheduler(executors={"default": DebugExecutor()}, timezone=UTC)
    job = scheduler.add_job(poll, Every(seconds), misfire_grace_time=None, next_run_time=datetime.now(UTC))
    scheduler.start()
    try:
        while not stop.asked:
            time.sleep(GLANCE)
            _refuse_if_nothing_can_trade(bot)
            # The scheduler goes by the PC's clock, and would sleep through the time by which that is set back.
            # Nor should an order, ours or the owner's, wait for a slow poll.
            if time.monotonic() > polled_at + 1 + (0 if busy or bot.folder.has_orders() else seconds):
                job.modify(next_run_time=datetime.now(UTC))
    finally:
        stop.asked = True
        scheduler.shutdown()


def _refuse_if_nothing_can_trade(bot: LiveBot) -> None:
    """A mistake in the set-up ends the bot, unless it has a position to guard or has traded since it started."""
    errors = [bot.troubles.get(symbol) for symbol in bot.config.market.symbols]
    if all(isinstance(error, UserError) for error in errors) and not (bot.worked or bot.cycle.books.ours):
        raise UserError(str(errors[0]))
