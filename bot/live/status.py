"""What the running bot notes for `status`, and how it reads."""

import time
from collections.abc import Iterator, Mapping
from math import isfinite
from typing import TYPE_CHECKING, Any

from bot.brokers.port import Position, RestingOrder
from bot.config import Config
from bot.journal.database import Journal
from bot.journal.folder import StateFolder
from bot.journal.orders import ALL, StandingOrders
from bot.journal.wording import explanation
from bot.market.bars import iso

if TYPE_CHECKING:
    from bot.engine.cycle import Cycle
    from bot.engine.symbol_trader import SymbolTrader

SILENT_SECONDS = 120
"""Beyond its poll interval, after which a bot that holds its lock is taken to hang."""
ACCOUNT_FIGURES = "login", "server", "currency", "real", "hedging", "balance", "credit"


def pulse(config: Config, troubles: Mapping[str, str]) -> dict[str, Any]:
    """What can be said while the account cannot be read."""
    return {"polled_at": time.time(), "poll_seconds": config.live.poll_seconds, "troubles": dict(troubles)}


def snapshot(cycle: Cycle, troubles: Mapping[str, str]) -> dict[str, Any]:
    books, limits = cycle.books, cycle.limits
    if not limits.marks.day_end or not books.now or not hasattr(books, "account") or books.blind:
        return pulse(cycle.config, troubles)
    account = books.account
    rooms = {"daily": books.equity - limits.day_floor, "drawdown": books.equity - limits.drawdown_floor}
    return pulse(cycle.config, troubles) | {
        "time": books.now,
        "halt": limits.marks.halt or "",
        **{key: getattr(account, key) for key in ACCOUNT_FIGURES},
        "equity": round(books.equity, 2),
        "synthetic": cycle.config.market.synthetic,
        "result": round(books.result, 2),
        "today": round(books.equity - limits.marks.day_equity, 2),
        "room": _amounts(rooms),
        "allowance": _amounts(limits.allowances()),
        "positions": [_position(position) for positions in books.ours.values() for position in positions],
        "resting": [_order(order) for orders in books.resting.values() for order in orders],
        "doubts": [{"symbol": intent.symbol, "lots": intent.lots} for intent in books.entries_on_the_way()],
        "handed_over": [position.symbol for position in books.positions if position.id in books.accounts.shared],
        "symbols": {symbol: _symbol(trader, cycle) for symbol, trader in cycle.traders.items()},
    }


def _amounts(by_limit: Mapping[str, float]) -> dict[str, float | None]:
    return {limit: round(amount, 2) if isfinite(amount) else None for limit, amount in by_limit.items()}


def _order(order: RestingOrder) -> dict[str, Any]:
    return {key: getattr(order, key) for key in ("symbol", "lots", "price", "stop", "target", "expires")}


def _position(position: Position) -> dict[str, Any]:
    shown = {key: getattr(position, key) for key in ("id", "symbol", "lots", "price", "stop", "target")}
    return shown | {"profit": round(position.profit + position.swap, 2)}


def _symbol(trader: SymbolTrader, cycle: Cycle) -> dict[str, Any]:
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
        status, state = journal.status, journal.state
    silent = round(time.time() - status["polled_at"], 1) if status else None
    running, (pauses, flattening) = folder.running(), StandingOrders.read(folder, state.symbols)
    return {
        "alive": running and (silent is None or silent < status["poll_seconds"] + SILENT_SECONDS),
        "running": running,
        "seconds_since_poll": silent,
        "paused": ALL in pauses,
        "pauses": {symbol: pause.ending() for symbol, pause in pauses.items()},
        "flattening": bool(flattening),
        "dry_run": state.purpose.dry_run,
        **{"positions": [], "resting": [], "doubts": [], "symbols": {}, "troubles": {}},
        **status,
        "config_differs": status.get("config_differs", "") if running else "",
        "halt": None if folder.resume.exists() else state.marks.halt,
    }


def notices(status: Mapping[str, Any]) -> Iterator[str]:
    """All that is not as usual."""
    if halt := status["halt"]:
        yield f"HALTED {_halt_cause(halt)}, until {'the next reset or ' * (halt == 'daily')}`resume`."
    if status["flattening"]:
        yield "FLATTENING: its positions are closed as soon as they can be. `resume` cancels that."
    for symbol, ending in status["pauses"].items():
        yield f"PAUSED: no position is opened{'' if symbol == ALL else f' in {symbol}'} {ending}."
    if file := status["config_differs"]:
        yield f"{file} differs from the settings in force: restart the bot to use it."
    for name, trouble in status["troubles"].items():
        yield f"Trouble    {name}: {trouble}"


def describe(status: Mapping[str, Any]) -> Iterator[str]:
    state = "alive" if status["alive"] else "running, but NOT POLLING" if status["running"] else "NOT RUNNING"
    silent = status["seconds_since_poll"]
    who = "dry run" if status["dry_run"] else "bot"
    yield f"The {who} is {state}" + ("." if silent is None else f"; its last poll was {silent:,.0f} s ago.")
    yield from notices(status)
    if "equity" not in status:
        return
    kind = "real" if status["real"] else "demo"
    yield f"Account    {status['login']} on {status['server']} ({kind}), at {iso(status['time'])} server time"
    yield f"Equity     {status['equity']:,.2f} {status['currency']}, today {status['today']:+,.2f}"
    yield f"Room left  {_rooms(status)}"
    yield f"Positions  {open_positions(status) or 'none'}"
    for symbol in status.get("handed_over", ()):
        yield f"Yours now  {symbol}, since you or another program traded into the same position"
    for symbol, facts in status["symbols"].items():
        model, last = facts["model"], facts["decision"]
        yield f"{symbol:<10} {facts['strategy']}" + (
            f", model {model['number']}, {model['age_days']:g} days old" if model else ""
        )
        yield " " * 11 + (f"{last['time']}: wants {last['wanted']:+d}: {last['reason']}" if last else "no decision yet")


def open_positions(status: Mapping[str, Any]) -> str:
    """With the orders that may still fill."""

    def levels(one: Mapping[str, Any]) -> str:
        target = f", target {one['target']}" if one.get("target") else ""
        return f"{abs(one['lots']):g} at {one['price']}, stop {one['stop'] or 'none'}{target}"

    def order(one: Mapping[str, Any]) -> str:
        return f"{one['symbol']} order to {'buy' if one['lots'] > 0 else 'sell'}"

    held = [
        f"{one['symbol']} {'long' if one['lots'] > 0 else 'short'} {levels(one)}, {one['profit']:+,.2f}"
        for one in status.get("positions", ())
    ]
    resting = [f"{order(one)} {levels(one)}" for one in status.get("resting", ())]
    doubts = [f"{order(one)} {abs(one['lots']):g}, unconfirmed, may still fill" for one in status.get("doubts", ())]
    return "; ".join(held + resting + doubts)


def outlook(status: Mapping[str, Any]) -> str:
    halt = f"STILL HALTED {_halt_cause(status['halt'])}. " if status["halt"] else ""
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


def _halt_cause(halt: str) -> str:
    return "at the profit target" if halt == "profit" else f"by the {halt} limit"


def _rooms(status: Mapping[str, Any]) -> str:
    return ", ".join(f"{limit} {'off' if room is None else f'{room:,.2f}'}" for limit, room in status["room"].items())
