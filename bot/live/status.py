"""What the running bot notes for `status`, and how it reads."""

import time
from collections.abc import Iterator, Mapping
from math import isfinite
from typing import TYPE_CHECKING, Any

from bot.brokers.port import Position
from bot.config import Config
from bot.journal.database import Journal
from bot.journal.folder import StateFolder
from bot.journal.wording import explanation
from bot.market.bars import iso

if TYPE_CHECKING:
    from bot.engine.cycle import Cycle
    from bot.engine.symbol_trader import SymbolTrader

SILENT_SECONDS = 120
"""Beyond its poll interval, after which a bot that holds its lock is taken to hang."""
ACCOUNT_FIGURES = "login", "server", "currency", "real", "hedging", "balance", "equity"


def pulse(config: Config, troubles: Mapping[str, str]) -> dict[str, Any]:
    """What can be said while the account cannot be read."""
    return {"polled_at": time.time(), "poll_seconds": config.live.poll_seconds, "troubles": dict(troubles)}


def snapshot(cycle: "Cycle", troubles: Mapping[str, str]) -> dict[str, Any]:
    books, limits = cycle.books, cycle.limits
    if not limits.marks.day_end or not books.now or not hasattr(books, "account") or books.blind:
        return pulse(cycle.config, troubles)
    account = books.account
    rooms = {"daily": account.equity - limits.day_floor, "drawdown": account.equity - limits.drawdown_floor}
    return pulse(cycle.config, troubles) | {
        "time": books.now,
        "halt": limits.marks.halt or "",
        **{key: getattr(account, key) for key in ACCOUNT_FIGURES},
        "result": round(books.result, 2),
        "today": round(account.equity - limits.marks.day_equity, 2),
        "room": {limit: round(room, 2) if isfinite(room) else None for limit, room in rooms.items()},
        "positions": [_position(position) for positions in books.ours.values() for position in positions],
        "handed_over": [position.symbol for position in books.positions if position.id in books.accounts.shared],
        "symbols": {symbol: _symbol(trader, cycle) for symbol, trader in cycle.traders.items()},
    }


def _position(position: Position) -> dict[str, Any]:
    shown = {key: getattr(position, key) for key in ("symbol", "lots", "price", "stop")}
    return shown | {"profit": round(position.profit + position.swap, 2)}


def _symbol(trader: "SymbolTrader", cycle: "Cycle") -> dict[str, Any]:
    strategy = cycle.config.for_symbol(trader.symbol).strategy
    facts: dict[str, Any] = {"strategy": strategy, "decision": None, "model": None}
    if last := trader.decision:
        outcome = {"wanted": last.wanted, "position": last.position, "reason": explanation(last)}
        facts["decision"] = {"time": iso(last.time), **outcome}
    if trader.wish.model:
        model = cycle.journal.state.lineages[trader.symbol].models[-1]
        age = round(max(cycle.books.now - model.trained, 0) / 86_400, 1)
        facts["strategy"] = model.strategy
        facts["model"] = {"number": model.number, "trained_to": iso(model.trained), "age_days": age}
    return facts


def read_status(folder: StateFolder) -> dict[str, Any]:
    with Journal(folder) as journal:
        status, halt, dry_run = journal.status, journal.state.marks.halt, journal.state.purpose.dry_run
    silent = round(time.time() - status["polled_at"], 1) if status else None
    running = folder.running()
    alive = running and (silent is None or silent < status["poll_seconds"] + SILENT_SECONDS)
    state = {"alive": alive, "running": running, "seconds_since_poll": silent, "paused": folder.paused.exists()}
    state |= {"flattening": folder.flatten.exists(), "dry_run": dry_run}
    halt = None if folder.resume.exists() else halt
    return {**state, "positions": [], "symbols": {}, "troubles": {}, **status, "halt": halt}


def describe(status: Mapping[str, Any]) -> Iterator[str]:
    state = "alive" if status["alive"] else "running, but NOT POLLING" if status["running"] else "NOT RUNNING"
    silent = status["seconds_since_poll"]
    who = "dry run" if status["dry_run"] else "bot"
    yield f"The {who} is {state}" + ("." if silent is None else f"; its last poll was {silent:,.0f} s ago.")
    if halt := status["halt"]:
        yield f"HALTED by the {halt} limit, until {'the next reset or ' * (halt == 'daily')}`resume`."
    if status["flattening"]:
        yield "FLATTENING: its positions are closed as soon as they can be. `resume` cancels that."
    if status["paused"]:
        yield "PAUSED: no position is opened until `resume`."
    for name, trouble in status["troubles"].items():
        yield f"Trouble    {name}: {trouble}"
    if "equity" not in status:
        return
    kind = "real" if status["real"] else "demo"
    yield f"Account    {status['login']} on {status['server']} ({kind}), at {iso(status['time'])} server time"
    yield f"Equity     {status['equity']:,.2f} {status['currency']}, today {status['today']:+,.2f}"
    yield f"Room left  {_rooms(status)}"
    yield f"Positions  {open_positions(status) or 'none'}"
    for symbol in status.get("handed_over", ()):
        yield f"Yours now  {symbol}, since you traded into the bot's position"
    for symbol, facts in status["symbols"].items():
        model, last = facts["model"], facts["decision"]
        yield f"{symbol:<10} {facts['strategy']}" + (
            f", model {model['number']}, {model['age_days']:g} days old" if model else ""
        )
        yield " " * 11 + (f"{last['time']}: wants {last['wanted']:+d}: {last['reason']}" if last else "no decision yet")


def open_positions(status: Mapping[str, Any]) -> str:
    return "; ".join(
        f"{p['symbol']} {'long' if p['lots'] > 0 else 'short'} {abs(p['lots']):g} at {p['price']}, "
        f"stop {p['stop'] or 'none'}, {p['profit']:+,.2f}"
        for p in status.get("positions", ())
    )


def outlook(status: Mapping[str, Any]) -> str:
    halt = f"STILL HALTED by the {status['halt']} limit. " if status["halt"] else ""
    return f"{halt}Room left: {_rooms(status)}. Open: {open_positions(status) or 'nothing'}"


def farewell(journal: Journal, account_read: bool) -> str:
    """What a bot that stops leaves behind."""
    if journal.state.purpose.dry_run:
        return "The dry run has stopped"
    still = open_positions(journal.status)
    if account_read:
        ending = f"Stopped. Still open, with no limit watched: {still}" if still else "Stopped. Nothing is open"
    else:
        ending = f"Stopped while the account cannot be read. Last seen open: {still or 'nothing'}"
    unsettled = ", ".join(sorted(journal.state.orders.unsettled))
    return ending + (f". An order in {unsettled} is not confirmed yet" if unsettled else "")


def _rooms(status: Mapping[str, Any]) -> str:
    return ", ".join(f"{limit} {'off' if room is None else f'{room:,.2f}'}" for limit, room in status["room"].items())
