"""The report's tables."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

import pandas as pd
from pydantic_core import to_json

from bot.config import Config
from bot.journal.run import COSTS, Run
from bot.market.market import Market
from bot.models.training import USE
from bot.research.report.pages import day
from bot.research.summary import results
from strategies.learner import Card

CURVES = {
    "best fitness": "The best member's score in each generation, on the bars it is bred on. It proves no edge.",
    "mean fitness": "The typical parent's score. It nears the best as the population comes to agree.",
    "held-back fitness": "The best member's score on bars kept out of breeding. Only a rise here speaks for an edge.",
    "loss": "How far its forecasts of profit missed, in each pass. Prices are mostly noise, so it levels off above 0.",
    "disagreement": "How much the ensemble's members differ, in each pass. It falls as the market grows familiar.",
}
SWAP_UNITS = {
    "points": "in points a night",
    "money": "in money for a lot and a night",
    "percent": "in percent a year",
    "percent of entry": "in percent of the entry a year",
}


class Months(NamedTuple):
    years: dict[int, dict[int, float]]
    largest: float


def file_name(path: str) -> str:
    """A report gets shared, and folders tell who the user is. A Windows path takes both kinds of slash."""
    return PureWindowsPath(path).name


def strategy_name(config: Config, markets: Sequence[Market], cards: Sequence[Card]) -> str:
    learners = {card.symbol: card.strategy for card in cards}
    names = (learners.get(market.symbol) or config.for_symbol(market.symbol).strategy for market in markets)
    return ", ".join(dict.fromkeys(map(file_name, names))) or file_name(config.strategy)


def with_reasons(run: Run) -> pd.DataFrame:
    """The trades, numbered, with what the strategy said when it opened each, and when it closed it."""
    times: dict[str, list[int]] = {}
    reasons: dict[str, list[str]] = {}
    for decision in run.decided:
        times.setdefault(decision.symbol, []).append(decision.time)
        reasons.setdefault(decision.symbol, []).append(decision.reason)

    def said(symbol: str, time: int) -> str:
        place = bisect_right(times.get(symbol, ()), time)
        return reasons[symbol][place - 1] if place else ""

    trades = run.trades.assign(number=range(1, len(run.trades) + 1))
    for end in "entry", "exit":
        trades[f"{end}_reason"] = pd.Series(
            map(said, trades["symbol"], trades[f"{end}_time"].astype("int64"), strict=True), dtype=str
        )
    trades["exit_reason"] = trades["exit_reason"].where(trades["cause"] == "signal", "")
    return trades


def curves(cards: Sequence[Card]) -> dict[str, str]:
    """What each of the learners' curves means."""
    return {name: CURVES.get(name, "") for card in cards for name in card.curves}


def months(run: Run) -> Months:
    """The change in equity, so a trade held over a month's end counts in both months."""
    bars = results(run)
    times = pd.DatetimeIndex(bars.index)
    sums = bars.groupby([times.year, times.month]).sum()
    years: dict[int, dict[int, float]] = {}
    for (year, month), amount in zip(sums.index, sums, strict=True):
        years.setdefault(year, {})[month] = amount
    return Months(years, max([0.01, *sums.abs()]))


def totals(run: Run) -> dict[str, float]:
    """The sums of trades.csv."""
    return {column: float(run.trades[column].sum()) for column in ("gross", *COSTS, "net")}


def market(config: Config, market: Market) -> dict[str, str]:
    """The data and the assumptions."""
    terms, times, risk = market.terms, market.bars["time"], config.for_symbol(market.symbol).risk
    size = f"{risk.percent:g}% of equity at the stop" if risk.percent else f"{risk.lots or terms.volume_min:g} lots"
    limits = {"a day": risk.daily_loss_percent, f"{risk.drawdown} drawdown": risk.max_drawdown_percent}
    return {
        "Symbol": market.symbol,
        "Source": file_name(market.source),
        "Bars": f"{len(times):,}" + (f", {day(times[0])} to {day(times[-1])}" if len(times) else ""),
        "Spread": f"each bar's own, at least {_points(terms.min_spread_points)}",
        "Slippage": f"{_points(terms.slippage_points)} a fill",
        "Commission": f"{terms.commission:g} {terms.currency} a lot and round trip",
        "Swap": f"{terms.swap_long:g} long and {terms.swap_short:g} short, {SWAP_UNITS[terms.swap_long_unit]}",
        "Size": size,
        "Stop-loss": f"{risk.stop_atr:g} ATR" if risk.stop_atr else "none",
        "Quiet hours": ", ".join(map(str, risk.quiet_hours)) or "none",
        "Loss limits": ", ".join(f"{percent:g}% {name}" for name, percent in limits.items() if percent) or "none",
    } | ({"Remarks": " ".join(market.notes)} if market.notes else {})


def _points(count: float) -> str:
    return f"{count:g} point" + "s" * (abs(count) != 1)


def settings(config: Config, markets: Sequence[Market], cards: Sequence[Card], run: Run) -> str:
    """Only the tables that shape a result: no login, address or path. A model brings its own settings."""
    shown: dict[str, Any] = dict.fromkeys(["market", "risk", "costs", "simulator", "retrain", "validation"], True)
    shown["symbols"] = {"__all__": {"risk", "costs"}}
    tables = config.model_dump(mode="json", include=shown)
    tables["market"]["symbols"] = [market.symbol for market in markets]
    for symbol, values in run.parameters.items():
        tables[f"symbols.{symbol}.parameters" if len(markets) > 1 else "parameters"] = values
    for card in cards:
        own = card.settings | getattr(config, card.strategy).model_dump(include=USE, exclude_unset=True)
        own |= {key: file_name(str(own[key])) for key in ("start_from", "inputs") if own.get(key)}
        tables[f"{card.symbol}: {card.strategy}" if len(markets) > 1 else card.strategy] = own
    return "\n".join(_lines(tables))


def _lines(table: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _lines(value, f"{prefix}{key}.")
        elif value is not None:
            yield f"{prefix}{key} = {to_json(value).decode()}"
