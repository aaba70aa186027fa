"""Where a result came from, and what it was like to live through."""

import re
from itertools import groupby
from typing import NamedTuple

import pandas as pd

from bot.journal.run import Run
from bot.research.report.pages import duration
from bot.research.summary import daily, drawdown, money, results

WEEKDAYS = "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"
MOST_REASONS = 8
FIGURE = re.compile(r"[-+]?\d[\d,]*(?:\.\d+)?")


class TradeGroup(NamedTuple):
    name: str
    trades: int
    win_rate: float
    net: float


class Breakdowns(NamedTuple):
    """Each one holds every closed trade once. Hours and weekdays are those of the entry."""

    symbol: list[TradeGroup]
    side: list[TradeGroup]
    reason: list[TradeGroup]
    cause: list[TradeGroup]
    weekday: list[TradeGroup]
    hour: list[TradeGroup]


def breakdowns(trades: pd.DataFrame) -> Breakdowns:
    def by(keys: pd.Series) -> list[TradeGroup]:
        return [
            TradeGroup(name=str(key), trades=len(net), win_rate=float((net > 0).mean()), net=round(float(net.sum()), 2))
            for key, net in trades["net"].groupby(keys)
        ]

    entered = trades["entry_time"].dt
    return Breakdowns(
        symbol=by(trades["symbol"]),
        side=by(trades["side"]),
        reason=sorted(by(_kinds(trades["entry_reason"])), key=lambda group: -group.trades),
        cause=by(trades["cause"]),
        weekday=[group._replace(name=WEEKDAYS[int(group.name)]) for group in by(entered.day_of_week)],
        hour=by(entered.hour),
    )


def _kinds(reasons: pd.Series) -> pd.Series:
    """Reasons that quote a price or a score are all different, so those are told apart by their words alone."""
    reasons = reasons.replace("", "none given")
    if reasons.nunique() > MOST_REASONS:
        reasons = reasons.str.replace(FIGURE, "…", regex=True)
    return reasons.where(reasons.isin(reasons.value_counts().index[:MOST_REASONS]), "other reasons")


def ups_and_downs(run: Run) -> dict[str, str]:
    """Of a run with at least one closed trade."""
    net, days = run.trades["net"], daily(results(run))
    held = (run.trades["exit_time"] - run.trades["entry_time"]).median()
    streaks = [list(losses) for lost, losses in groupby(net, key=lambda amount: amount < 0) if lost]
    streak = max(streaks, key=lambda losses: (len(losses), -sum(losses)), default=[])
    return {
        "Expectancy": f"{money(net.mean())} a trade",
        "Average win": _mean(net[net > 0]),
        "Average loss": _mean(net[net < 0]),
        "Worst trade": money(net.min()),
        "Best day": f"{money(days.max())} on {days.idxmax():%Y-%m-%d}" if len(days) else "-",
        "Worst day": f"{money(days.min())} on {days.idxmin():%Y-%m-%d}" if len(days) else "-",
        "Longest losing streak": f"{len(streak)} in a row, {money(sum(streak))}" if streak else "none",
        "Longest time below a peak": duration(_longest_below_a_peak(run).total_seconds()),
        "Usual time in a trade": duration(held.total_seconds()),
    }


def _longest_below_a_peak(run: Run) -> pd.Timedelta:
    times, below = run.equity["time"], drawdown(run)[0] >= 0.005
    last_peak = times.where(~below).ffill().fillna(times.iloc[0])
    return (times - last_peak).max()


def _mean(amounts: pd.Series) -> str:
    return money(amounts.mean()) if len(amounts) else "-"
