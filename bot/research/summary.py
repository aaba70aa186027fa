"""The key figures of a run, and their table."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import pandas as pd
from rich import box
from rich.table import Table
from rich.text import Text

from bot.journal.run import COSTS, Run
from bot.research.statistics import sharpe


class Summary(NamedTuple):
    """Money is in the account's currency. A figure that does not exist, such as the win rate of no trades, is None."""

    net_profit: float
    costs: float
    trades: int
    win_rate: float | None
    profit_factor: float | None
    max_drawdown: float
    max_drawdown_percent: float
    sharpe: float | None
    """Annual, from daily results."""
    in_market: float
    """Share of the decisions that left a position open."""


class SymbolResult(NamedTuple):
    """The figures of `Summary` that come from closed trades alone."""

    net_profit: float
    costs: float
    trades: int
    win_rate: float | None
    profit_factor: float | None


def by_symbol(run: Run) -> dict[str, SymbolResult]:
    trades = run.trades
    return {
        symbol: _of_trades(pd.DataFrame(trades[trades["symbol"] == symbol]))
        for symbol in (*run.bars, *trades["symbol"].unique())
    }


def _of_trades(trades: pd.DataFrame) -> SymbolResult:
    net = trades["net"]
    won, lost = float(net[net > 0].sum()), -float(net[net < 0].sum())
    return SymbolResult(
        net_profit=round(float(net.sum()), 2) + 0.0,
        costs=round(float(trades[list(COSTS)].to_numpy().sum()), 2),
        trades=len(net),
        win_rate=float((net > 0).mean()) if len(net) else None,
        profit_factor=won / lost if lost else None,
    )


def summarise(run: Run) -> Summary:
    fall, share = drawdown(run)
    days = daily(results(run))
    return Summary(
        *_of_trades(run.trades)._replace(net_profit=round(run.net_profit, 2) + 0.0),
        max_drawdown=round(float(fall.max()), 2),
        max_drawdown_percent=100 * float(share.max()),
        sharpe=sharpe(days.to_numpy()) * math.sqrt(days_a_year(days)) or None,
        in_market=sum(decision.position != 0 for decision in run.decided) / max(len(run.decided), 1),
    )


def results(run: Run) -> pd.Series:
    """What each bar made, by its opening time: the orders at its open and the move up to the next one's."""
    equity = run.equity.set_index("time")["equity"]
    return (equity.shift(-1) - equity).iloc[:-1]


def daily(amounts: pd.Series) -> pd.Series:
    """Sums by the server's day. Days with no bars are left out."""
    return amounts.groupby(pd.DatetimeIndex(amounts.index).normalize()).sum()


def days_a_year(days: pd.Series) -> int:
    """260, or more for a market that is open on most weekends. Summer time brings many a stray Sunday bar."""
    counts = pd.DatetimeIndex(days.index).day_of_week.value_counts()
    return 52 * max(5, int((counts > counts.max() / 2).sum()))


def drawdown(run: Run) -> tuple[pd.Series, pd.Series]:
    """How far equity is below its peak on each bar, as money and as a share of the peak."""
    equity = run.equity["equity"]
    peak = equity.cummax().clip(lower=run.balance)
    return peak - equity, (1 - equity / peak).where(peak > 0, 0.0)


def money(amount: float) -> str:
    return f"{round(amount, 2) + 0.0:,.2f}"


FIGURES: dict[str, tuple[str, Callable[[Any], str]]] = {
    "net_profit": ("Net profit", money),
    "costs": ("Costs", money),
    "trades": ("Trades", "{:,}".format),
    "win_rate": ("Win rate", "{:.1%}".format),
    "profit_factor": ("Profit factor", "{:.2f}".format),
    "max_drawdown": ("Max drawdown", money),
    "max_drawdown_percent": ("Max drawdown, %", "{:.2f}".format),
    "sharpe": ("Sharpe ratio", "{:.2f}".format),
    "in_market": ("In the market", "{:.0%}".format),
}
"""Each figure's label and spelling."""


def spelt(summary: Summary | SymbolResult) -> dict[str, str]:
    return {key: "-" if value is None else FIGURES[key][1](value) for key, value in summary._asdict().items()}


def table(runs: Mapping[str, Run]) -> Table:
    """One column for each run."""
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False)
    grid.add_column(Text(next(iter(runs.values())).currency))
    for name in runs:
        grid.add_column(Text(name), justify="right", overflow="fold")
    columns = [spelt(summarise(run)) for run in runs.values()]
    for key, (label, _) in FIGURES.items():
        grid.add_row(label, *(column[key] for column in columns))
    return grid


def symbol_table(run: Run) -> Table:
    """One row for each symbol."""
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False)
    grid.add_column(Text(run.currency), overflow="fold")
    for key in SymbolResult._fields:
        grid.add_column(FIGURES[key][0], justify="right", overflow="fold")
    for symbol, result in by_symbol(run).items():
        grid.add_row(Text(symbol), *spelt(result).values())
    return grid
