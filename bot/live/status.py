"""What the running bot notes for `status`, and how it reads."""

import time
from collections.abc import Iterator, Mapping
from math import isfinite
from typing import TYPE_CHECKING, Any

from bot.journal.database import Journal
from bot.journal.folder import StateFolder
from bot.market.bars import iso

if TYPE_CHECKING:
    from bot.engine.cycle import Cycle
    from bot.engine.symbol_trader import SymbolTrader

SILENT_SECONDS = 120
"""Beyond its poll interval, after which a bot that holds its lock is taken to hang."""


def snapshot(cycle: "Cycle", troubles: Mapping[str, str]) -> dict[str, Any]:
    """Only the time and the troubles, until the account has been read."""
    statement, guard = cycle.statement, cycle.guard
    pulse = {"polled_at": time.time(), "poll_seconds": cycle.config.live.poll_seconds, "troubles": dict(troubles)}
    if not guard.marks.day_end or not statement.now or not hasattr(statement, "account") or statement.blind:
        return pulse
    account = statement.account
    rooms = {"daily": account.equity - guard.day_floor, "drawdown": account.equity - guard.drawdown_floor}
    return pulse | {
        "time": statement.now,
        "halt": guard.marks.halt,
        **{
            key: getattr(account, key)
            for key in ("login", "server", "currency", "real", "hedging", "balance", "equity")
        },
        "result": round(statement.result, 2),
        "today": round(account.equity - guard.marks.day_equity, 2),
        "room": {limit: round(room, 2) if isfinite(room) else None for limit, room in rooms.items()},
        "positions": [
            {
                "symbol": p.symbol,
                "lots": p.lots,
                "price": p.price,
                "stop": p.stop,
                "profit": round(p.profit + p.swap, 2),
            }
            for positions in statement.ours.values()
            for p in positions
        ],
        "handed_over": [p.symbol for p in statement.positions if p.id in statement.accounts.shared],
        "symbols": {symbol: _symbol(desk, cycle) for symbol, desk in cycle.desks.items()},
    }


def _symbol(desk: "SymbolTrader", cycle: "Cycle") -> dict[str, Any]:
    facts: dict[str, Any] = {"strategy": cycle.config.for_symbol(desk.symbol).strategy, "decision": None, "model": None}
    if last := desk.decision:
        outcome = {"wanted": last.wanted, "position": last.position, "reason": last.explanation}
        facts["decision"] = {"time": iso(last.time), **outcome}
    if desk.stance.model:
        reign = cycle.journal.memory.reigns[desk.symbol][-1]
        age = round(max(cycle.statement.now - reign.trained, 0) / 86_400, 1)
        facts["strategy"] = reign.strategy
        facts["model"] = {"number": reign.number, "trained_to": iso(reign.trained), "age_days": age}
    return facts


def read_status(folder: StateFolder) -> dict[str, Any]:
    with Journal(folder) as journal:
        status, halt = journal.status, journal.memory.marks.halt
    silent = round(time.time() - status["polled_at"], 1) if status else None
    running = folder.running()
    alive = running and (silent is None or silent < status["poll_seconds"] + SILENT_SECONDS)
    state = {"alive": alive, "running": running, "seconds_since_poll": silent, "paused": folder.paused.exists()}
    state |= {"flattening": folder.flatten.exists(), "dry_run": folder.dry}
    halt = "" if folder.resume.exists() else halt
    return {**state, "positions": [], "symbols": {}, "troubles": {}, **status, "halt": halt or None}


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


def _rooms(status: Mapping[str, Any]) -> str:
    return ", ".join(f"{limit} {'off' if room is None else f'{room:,.2f}'}" for limit, room in status["room"].items())
