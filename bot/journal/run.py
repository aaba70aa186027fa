"""The outcome of a replay or of live trading, as tables."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd

from bot.engine.records import Decision, Event, EventKind, Fill
from bot.engine.replay import Playback
from bot.journal.database import Journal
from bot.journal.folder import StateFolder
from bot.journal.wording import HALT_EVENTS, event_text, explanation, obstacle_text
from kernels.errors import UserError
from strategies.base import Bars
from strategies.parameters import Value

COSTS = ("spread", "slippage", "commission", "swap")
"""Columns of `Run.trades`. A cost is positive, and `net` is `gross` less all four."""

_TRADE = {"symbol": str, "side": str, "lots": float, "entry_time": "datetime64[s]", "entry_price": float}
_TRADE |= {"exit_time": "datetime64[s]", "exit_price": float, "stop": float, "target": float, "cause": str}
_TRADE |= dict.fromkeys(("gross", *COSTS, "net"), float)


@dataclass(frozen=True)
class Run:
    """Times are on the server's clock and money is in the account's currency. A table is built when first read."""

    balance: float
    """At the start."""
    currency: str
    net_profit: float
    """Of our own trades. A replay ends flat; in a live journal this includes what is still open."""
    end: int
    decided: Sequence[Decision]
    fills: Sequence[Fill]
    events: Sequence[Event]
    bars: Mapping[str, Bars] = field(default_factory=dict)
    """By symbol: the bars traded, and some before them."""
    doubtful: int = 0
    """How many trades of a replay met a bar that could have gone either way, and was counted against them."""

    @classmethod
    def of_playback(cls, playback: Playback) -> Self:
        """Of a replay that has ended."""
        accounts, records = playback.journal.state.accounts, playback.journal.records
        return cls(
            balance=accounts.opening,
            currency=accounts.currency,
            net_profit=playback.net_profit,
            end=playback.broker.time + 1,
            decided=records[Decision],
            fills=records[Fill],
            events=records[Event],
            bars={market.symbol: market.bars for market in playback.markets},
            doubtful=playback.broker.doubtful,
        )

    @classmethod
    def of_journal(cls, journal: Journal) -> Self:
        accounts, status, decided = journal.state.accounts, journal.status, journal.all(Decision)
        if not decided:
            raise UserError(f"The journal in {journal.folder.path} holds no decision yet.")
        return cls(
            balance=accounts.opening,
            currency=accounts.currency,
            net_profit=status.get("result", decided[-1].result),
            end=max(status.get("time", 0), decided[-1].time + 1),
            decided=decided,
            fills=journal.all(Fill),
            events=journal.all(Event),
            bars={market.symbol: market.bars for market in journal.markets()},
        )

    @property
    def parameters(self) -> dict[str, dict[str, Value]]:
        """By symbol, those last in force."""
        return {event.symbol: event.facts["values"] for event in self.events if event.kind == EventKind.PARAMETERS}

    @cached_property
    def trades(self) -> pd.DataFrame:
        """One row per closed position, in order of exit. Prices are means over its deals; a stop of 0 is none."""
        positions: dict[int, list[Fill]] = {}
        for fill in self.fills:
            positions.setdefault(fill.position, []).append(fill)
        closed = [fills for fills in positions.values() if _is_round_trip(fills)]
        return _table(map(_round_trip, sorted(closed, key=lambda fills: fills[-1].time)), _TRADE)

    @cached_property
    def decisions(self) -> pd.DataFrame:
        """One row per symbol and bar: the units `wanted`, the lots held after acting, and why."""
        rows = (
            (d.time, d.symbol, d.position, d.wanted, explanation(d), obstacle_text(d.obstacle), d.detail)
            for d in self.decided
        )
        columns = {"time": "datetime64[s]", "symbol": str, "position": float, "wanted": int, "reason": str}
        return _table(rows, columns | {"obstacle": str, "detail": object})

    @cached_property
    def equity(self) -> pd.DataFrame:
        """The opening balance plus our own results, at each bar's open before acting, and at the end."""
        results = {decision.time: decision.result for decision in reversed(self.decided)} | {self.end: self.net_profit}
        rows = ((time, self.balance + results[time]) for time in sorted(results))
        return _table(rows, {"time": "datetime64[s]", "equity": float})

    @cached_property
    def halts(self) -> pd.DataFrame:
        """Each time a limit was reached: `kind` is "daily", "drawdown" or "profit"."""
        rows = ((event.time, str(event.kind), event_text(event)) for event in self.events if event.kind in HALT_EVENTS)
        return _table(rows, {"time": "datetime64[s]", "kind": str, "reason": str})


def read_run(state_dir: Path) -> Run:
    """Of a live journal, also while the bot is running."""
    with Journal(StateFolder(state_dir)) as journal:
        return Run.of_journal(journal)


def _table(rows: Iterable[tuple[Any, ...]], columns: Mapping[str, Any]) -> pd.DataFrame:
    values = list(zip(*rows, strict=True)) or [()] * len(columns)
    return pd.DataFrame(
        {name: pd.Series(column, dtype=kind) for (name, kind), column in zip(columns.items(), values, strict=True)}
    )


def _is_round_trip(fills: list[Fill]) -> bool:
    traded = [fill.lots for fill in fills if fill.cause != "reopening"]
    return bool(traded) and fills[0].opens and abs(sum(traded)) < 1e-9


def _round_trip(fills: list[Fill]) -> tuple[Any, ...]:
    first, last = fills[0], fills[-1]
    lots = paid = got = profit = spread = slippage = commission = swap = 0.0
    for fill in fills:
        if fill.opens and fill.cause != "reopening":
            lots += fill.lots
            paid += fill.lots * fill.price
        elif fill.cause != "reopening":
            got -= fill.lots * fill.price
        profit += fill.profit
        spread += fill.spread
        slippage += fill.slippage
        commission -= fill.commission
        swap -= fill.swap
    money = (profit + spread + slippage, spread, slippage, commission, swap, profit - commission - swap)
    return (
        *(first.symbol, "long" if lots > 0 else "short", round(abs(lots), 8)),
        *(first.time, round(paid / lots, 8), last.time, round(got / lots, 8), first.stop, first.target, last.cause),
        *(round(amount, 2) + 0.0 for amount in money),
    )
