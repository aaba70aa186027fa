"""The numbers behind the charts, thinned so that a page stays quick however long the history is."""

import base64
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bot.engine.records import Decision
from bot.journal.run import COSTS, Run
from bot.market.bars import TIMEFRAMES
from bot.market.market import Market
from strategies.base import Floats
from strategies.learner import Card

if TYPE_CHECKING:
    from bot.research.challenge.odds import Odds

MOST_POINTS = 2000
MOST_CANDLES = 80_000
MOST_TRADES = 50_000


def everything(
    runs: Mapping[str, Run],
    markets: Sequence[Market],
    timeframe: str,
    trades: pd.DataFrame,
    cards: Sequence[Card],
    by_fold: bool,
) -> dict[str, Any]:
    """The first run is the strategy's."""
    run = next(iter(runs.values()))
    start = run.decided[0].time if run.decided else run.end
    curves: dict[str, list[dict[str, Any]]] = {}
    for place, card in enumerate(cards, 1):
        for name, values in card.curves.items():
            steps, kept = thinned(np.arange(1.0, len(values) + 1), np.array(values, float))
            label = f"fold {place}" if by_fold else card.symbol
            curves.setdefault(name, []).append({"name": label, "x": _packed(steps), "y": _packed(kept)})
    return {
        "equity": [_equity_of(name, each, start) for name, each in runs.items()],
        "candles": [candles(market.between(start, run.end), timeframe, run.decided) for market in markets],
        "curves": list(curves.values()),
        "trades": trade_table(trades.tail(MOST_TRADES)),
    }


def thinned(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Keeps both ends and each stretch's highest and lowest point, so no peak or trough is lost."""
    if len(x) <= MOST_POINTS:
        return x, y
    width = math.ceil(2 * len(x) / MOST_POINTS)
    stretches = np.pad(y, (0, -len(y) % width), "edge").reshape(-1, width)
    starts = np.arange(0, len(y), width)
    kept = np.unique(np.r_[0, starts + stretches.argmin(1), starts + stretches.argmax(1), len(y) - 1])
    return x[kept], y[kept]


def _equity_of(name: str, run: Run, start: int) -> dict[str, Any]:
    times, values = run.equity["time"].to_numpy("int64"), run.equity["equity"].to_numpy()
    if len(times) == 1:
        times, values = np.r_[start, times], np.r_[run.balance, values]
    return equity(name, times, values, opening=run.balance)


def equity(name: str, times: Floats, values: Floats, opening: float) -> dict[str, Any]:
    lines = {"equity": values, "fall": values - np.maximum.accumulate(values).clip(opening)}
    packed = {line: [*map(_packed, thinned(1000.0 * times, amounts.round(2)))] for line, amounts in lines.items()}
    return {"name": name, **packed}


def candles(market: Market, timeframe: str, decided: Sequence[Decision]) -> dict[str, Any]:
    bars = market.bars
    width = math.ceil(len(bars) / MOST_CANDLES) or 1
    firsts = np.arange(0, len(bars), width)
    columns = {
        "time": 1000.0 * bars["time"][firsts],
        "open": bars["open"][firsts],
        "high": np.maximum.reduceat(bars["high"], firsts),
        "low": np.minimum.reduceat(bars["low"], firsts),
        "close": bars["close"][np.minimum(firsts + width, len(bars)) - 1],
    }
    packed = {name: _packed(column) for name, column in columns.items()}
    size = {"width": width, "duration": 1000 * width * TIMEFRAMES[timeframe]}
    levels = _levels([each for each in decided if each.symbol == market.symbol], TIMEFRAMES[timeframe])
    return {"symbol": market.symbol, "digits": market.terms.digits, "levels": levels, **size, **packed}


def _levels(decided: Sequence[Decision], seconds: int) -> dict[str, dict[str, str]]:
    """The stretches of time over which a stop, a target or a resting order stood at one price."""
    prices = {
        "stop": [(bar.time, bar.stop) for bar in decided if bar.stop],
        "target": [(bar.time, bar.target) for bar in decided if bar.target],
        "order": [(bar.time, price) for bar in decided for _, price in bar.resting],
    }
    return {kind: _stretches(stood, seconds) for kind, stood in prices.items() if stood}


def _stretches(stood: Sequence[tuple[int, float]], seconds: int) -> dict[str, str]:
    times, prices = np.transpose(stood)
    order = np.lexsort([times, prices])
    times, prices = times[order], prices[order]
    begins = np.r_[True, (np.diff(prices) != 0) | (np.diff(times) > seconds)]
    latest = times[begins].argsort()[-MOST_TRADES:]
    first, last = times[begins][latest], times[np.roll(begins, -1)][latest]
    return {"from": _packed(1000 * first), "to": _packed(1000 * last), "price": _packed(prices[begins][latest])}


def trade_table(trades: pd.DataFrame) -> dict[str, Any]:
    """Column by column. A reason is given by its place in a list, since most of them repeat."""
    places, reasons = pd.factorize(pd.concat([trades["entry_reason"], trades["exit_reason"]]))
    shown = trades.drop(columns=["gross", *COSTS]).assign(
        entry_time=1000 * trades["entry_time"].astype("int64"),
        exit_time=1000 * trades["exit_time"].astype("int64"),
        entry_reason=places[: len(trades)],
        exit_reason=places[len(trades) :],
        costs=trades.filter(COSTS).sum(axis=1).round(2),
    )
    return {"columns": {str(name): column.tolist() for name, column in shown.items()}, "reasons": list(reasons)}


def chances(odds: Odds) -> dict[str, list[float]]:
    """Of passing, by risk per trade."""
    kinds = "outcome", "by_luck", "low", "high"
    passed = {kind: [getattr(risk, kind).passed for risk in odds.risks] for kind in kinds}
    return {"percent": [risk.percent for risk in odds.risks], **passed}


def _packed(values: ArrayLike) -> str:
    return base64.b64encode(np.asarray(values, "<f8").tobytes()).decode()
