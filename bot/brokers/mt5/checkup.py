"""What `doctor` finds out about the terminal. Only `trial_trade` sends orders."""

import time
from collections.abc import Iterator
from typing import Literal, NamedTuple

from bot.brokers.mt5.broker import Mt5Broker
from bot.brokers.mt5.orders import EXECUTIONS, FILLINGS, fillings
from bot.brokers.mt5.terminal import REAL_FIX, Trouble, is_real, permissions
from bot.brokers.port import Order, Position, Receipt, Unavailable, patiently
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


def _check(name: str, passed: object, detail: str, fix: str, *, vital: bool = True) -> Diagnosis:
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
    yield _check("Account", not real or config.terminal.allow_real, "real money" if real else "demo", REAL_FIX)
    for switch, (on, fix) in permissions(terminal, account).items():
        yield _check(switch, on, "on" if on else "off", fix)
    netting = "netting: a symbol that you hold by hand is left alone"
    yield Diagnosis("Positions", "ok", "hedging" if account["margin_mode"] == 2 else netting)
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
    yield _check(symbol, info["trade_mode"] == 4, detail, "set market.symbols to one that this account may trade")
    policies = fillings(info)
    detail = f"{EXECUTIONS[info['trade_exemode']]} execution, {FILLINGS[policies[0]] if policies else 'none stated'}"
    yield _check(f"{symbol} filling", policies, detail, "try it with --test-trade", vital=False)
    lots = money.round_lots(terms, risk.lots or terms.volume_min)
    detail = f"{terms.volume_min:g} to {terms.volume_max:g} in steps of {terms.volume_step:g}"
    yield _check(f"{symbol} lots", lots, detail, f"set risk.lots to {terms.volume_min:g} or more")
    detail = f"at least {terms.stops_level} points away, frozen within {info['trade_freeze_level']}"
    kept = info["order_gtc_mode"] != 1
    detail += "" if kept else "; the broker deletes stops at the end of each day"
    yield _check(f"{symbol} stops", kept, detail, "trade a symbol whose stops stay in force")
    wanted = config.live.history_bars
    bars = patiently(lambda: broker.bars(symbol, wanted), PATIENCE)
    detail = f"{len(bars):,} {config.market.timeframe} bars" + (f" since {iso(bars['time'][0])}" if len(bars) else "")
    fix = "scroll its chart back in the terminal to download more"
    if len(bars) >= maxbars - 2:
        fix = "raise Tools > Options > Charts > Max bars in chart, and restart the terminal"
    enough = len(bars) >= min(wanted, 5 * LOOKBACK)
    yield _check(f"{symbol} history", enough, detail, fix, vital=len(bars) < 100)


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
    return _check("Clock offset", Clock.named(zone).from_utc(now) - now == offset, detail, fix, vital=False)


def trial_trade(broker: Mt5Broker, symbol: str, magic: int) -> Diagnosis:
    """Opens the minimum lot with a stop, and closes it."""
    try:
        return _trial_trade(broker, symbol, magic)
    except (Unavailable, UserError) as error:
        return Diagnosis("Test trade", "failed", str(error), f"close any position with magic number {magic} by hand")


def _trial_trade(broker: Mt5Broker, symbol: str, magic: int) -> Diagnosis:
    def failed(detail: str, fix: str) -> Diagnosis:
        return Diagnosis("Test trade", "failed", detail, fix)

    def send(order: Order) -> Receipt:
        for _ in range(3):
            if (receipt := broker.send(order)).retry != "now":
                break
        return receipt

    def new_position(wanted: bool) -> Position | None:
        held = [position for position in broker.positions() if position.magic == magic and position.id not in before]
        if bool(held) != wanted:
            raise Unavailable(f"the test position {'did not show up' if wanted else 'is still open'}")
        return held[0] if held else None

    account, terms, quote, positions = broker.account(), broker.terms(symbol), broker.quote(symbol), broker.positions()
    before = {position.id for position in positions}
    if account.real:
        return failed("not made with real money", "log in to a demo account")
    if not account.hedging and any(position.symbol == symbol for position in positions):
        return failed(f"it would change the open position in {symbol}", "try again when there is none")
    distance = max(quote.bid / 200, 2 * terms.stops_level * terms.point)
    entry = send(Order(symbol, terms.volume_min, magic, money.stop_price(terms, 1, quote.bid, quote.ask, distance)))
    if entry.outcome == "refused":
        return failed(f"the entry was refused: {entry.reason}", "put that right, or wait for the market to open")
    held = patiently(lambda: new_position(True), PATIENCE)
    assert held
    send(Order(symbol, -held.lots, magic, closes=held.id))
    patiently(lambda: new_position(False), PATIENCE)
    detail = f"bought and sold {held.lots:g} lots of {symbol}" + ("" if held.stop else ", but its stop was dropped")
    return _check("Test trade", held.stop, detail, "use a broker that takes a stop with the order")
