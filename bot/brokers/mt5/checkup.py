"""What `doctor` finds out about the terminal. It sends no order."""

import time
from collections.abc import Iterator
from typing import Literal, NamedTuple

from bot.brokers.mt5.broker import EXCHANGE_MODEL, HEDGING, Mt5Broker
from bot.brokers.mt5.orders import EXECUTIONS, FILLINGS, fillings
from bot.brokers.mt5.terminal import REAL_FIX, Trouble, is_real, permissions
from bot.brokers.port import Unavailable, patiently
from bot.config import Config
from bot.market import money
from bot.market.bars import iso
from bot.market.clock import Clock, offset_name, offset_of_tick
from bot.market.rollover import USUAL
from kernels.errors import UserError
from strategies.base import LOOKBACK

PATIENCE = 5.0
"""Seconds that a terminal gets to load what is asked of it."""
_ALLOWED = "disabled", "long only", "short only", "close only", "full"


class Diagnosis(NamedTuple):
    name: str
    status: Literal["ok", "warning", "failed"]
    detail: str
    fix: str = ""


def diagnosis(name: str, passed: object, detail: str, fix: str, *, vital: bool = True) -> Diagnosis:
    return Diagnosis(name, "ok", detail) if passed else Diagnosis(name, "failed" if vital else "warning", detail, fix)


def _failure(name: str, error: Exception, fix: str) -> Diagnosis:
    return Diagnosis(name, "failed", *(error.args if isinstance(error, Trouble) else (str(error), fix)))


def examine(broker: Mt5Broker, config: Config) -> Iterator[Diagnosis]:
    """Stops at a failure that leaves nothing more to be learnt."""
    stage = "Terminal"
    try:
        terminal = broker.terminal.call("terminal_info")
        yield Diagnosis(stage, "ok", f"{terminal['name']}, build {terminal['build']}")
        stage = "Login"
        terminal, account = patiently(broker.terminal.check, PATIENCE)
    except (Unavailable, UserError) as error:
        yield _failure(stage, error, "restart the terminal and log in")
        return
    yield Diagnosis(
        stage, "ok", f"{account['login']} on {account['server']}, {account['equity']:,.2f} {account['currency']}"
    )
    real = is_real(account)
    yield diagnosis("Account", not real or config.terminal.allow_real, "real money" if real else "demo", REAL_FIX)
    for switch, (on, fix) in permissions(terminal, account).items():
        yield diagnosis(switch, on, "on" if on else "off", fix)
    netting = "netting: a symbol that you hold by hand is left alone"
    kind = {EXCHANGE_MODEL: "the exchange model, which the bot refuses", HEDGING: "hedging"}.get(
        account["margin_mode"], netting
    )
    yield diagnosis("Positions", account["margin_mode"] != EXCHANGE_MODEL, kind, "use a netting or a hedging account")
    ticks = []
    for symbol in config.market.symbols:
        try:
            ticks.append(patiently(lambda: broker.quote(symbol), PATIENCE).time)  # noqa: B023
            yield from _examine_symbol(broker, config, symbol, terminal["maxbars"])
        except (Unavailable, UserError) as error:
            yield _failure(symbol, error, "open its chart in the terminal, and wait until it has loaded")
    if ticks:
        yield clock_check(max(ticks), int(time.time()), config.market.server_timezone)


def _examine_symbol(broker: Mt5Broker, config: Config, symbol: str, maxbars: int) -> Iterator[Diagnosis]:
    name, terms, risk = broker.chart(symbol).name, broker.terms(symbol), config.for_symbol(symbol).risk
    info = broker.terminal.call("symbol_info", name)
    detail = f"{name} at this broker; trading: {_ALLOWED[info['trade_mode']]}"
    yield diagnosis(symbol, info["trade_mode"] == 4, detail, "set market.symbols to one that this account may trade")
    policies = fillings(info)
    detail = f"{EXECUTIONS[info['trade_exemode']]} execution, {FILLINGS[policies[0]] if policies else 'none stated'}"
    yield diagnosis(f"{symbol} filling", policies, detail, "try it with --test-trade", vital=False)
    lots = money.round_lots(terms, risk.lots or terms.volume_min)
    detail = f"{terms.volume_min:g} to {terms.volume_max:g} in steps of {terms.volume_step:g}"
    yield diagnosis(f"{symbol} lots", lots, detail, f"set risk.lots to {terms.volume_min:g} or more")
    detail = f"at least {terms.stops_level} points away, frozen within {info['trade_freeze_level']}"
    kept = info["order_gtc_mode"] != 1
    detail += "" if kept else "; the broker deletes stops at the end of each day"
    yield diagnosis(f"{symbol} stops", kept, detail, "keep the bot running, since it sets them again", vital=False)
    wanted = config.live.history_bars
    bars = patiently(lambda: broker.bars(symbol, wanted), PATIENCE)
    detail = f"{len(bars):,} {config.market.timeframe} bars" + (f" since {iso(bars['time'][0])}" if len(bars) else "")
    fix = "scroll its chart back in the terminal to download more"
    if len(bars) >= maxbars - 2:
        fix = "raise Tools > Options > Charts > Max bars in chart, and restart the terminal"
    enough = len(bars) >= min(wanted, 5 * LOOKBACK)
    yield diagnosis(f"{symbol} history", enough, detail, fix, vital=len(bars) < 100)


def clock_check(tick: int, now: int, zone: str) -> Diagnosis:
    """`now` is on the PC's clock."""
    if (offset := offset_of_tick(tick, now)) is None:
        detail = f"unknown: the latest price is from {iso(tick)}, so the market is shut or this PC's clock is wrong"
        return Diagnosis("Clock offset", "warning", detail, "ask again while the market is open")
    name = offset_name(offset)
    detail = f"the server is on {name}"
    rollover = (USUAL.to_utc(tick // money.DAY * money.DAY) + offset) // 3600 % 24
    detail += f", where the rollover is at {rollover:02}:00"
    fix = f'set market.server_timezone to "{name}", or to a zone with its summer time'
    return diagnosis("Clock offset", Clock.named(zone).from_utc(now) - now == offset, detail, fix, vital=False)
