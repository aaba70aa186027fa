"""The numbers behind the report's charts, thinned so that the page stays quick however long the history is."""

import base64
import html
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bot.journal.run import COSTS, Run
from bot.market.market import Market
from bot.research.summary import drawdown
from strategies.base import Floats
from strategies.learner import Card

MOST_POINTS = 2000
MOST_CANDLES = 80_000
MOST_TRADES = 50_000


def everything(
    runs: Mapping[str, Run], markets: Sequence[Market], cards: Sequence[Card], folds: Sequence[str]
) -> dict[str, Any]:
    """The first run is the strategy's. Plotly reads tags in the names of lines, so those are escaped."""
    run = next(iter(runs.values()))
    start = run.decided[0].time if run.decided else run.end
    curves: dict[str, list[dict[str, Any]]] = {}
    for place, card in enumerate(cards, 1):
        for name, values in card.curves.items():
            steps, kept = thinned(np.arange(1.0, len(values) + 1), np.array(values, float))
            label = f"fold {place}" if folds else html.escape(card.symbol)
            curves.setdefault(name, []).append({"name": label, "x": _packed(steps), "y": _packed(kept)})
    return {
        "equity": [{"name": html.escape(name), **_equity(each, start)} for name, each in runs.items()],
        "folds": folds,
        "candles": [_candles(market, start, run.end) for market in markets],
        "curves": list(curves.items()),
        "trades": _trades(run),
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


def _equity(run: Run, start: int) -> dict[str, Any]:
    times, equity = run.equity["time"].to_numpy("int64"), run.equity["equity"].to_numpy()
    fall = -drawdown(run)[0].to_numpy()
    if len(times) == 1:
        times, equity, fall = np.r_[start, times], np.r_[run.balance, equity], np.r_[0, fall]
    lines = {"equity": equity, "fall": fall}
    return {name: [*map(_packed, thinned(1000.0 * times, values.round(2)))] for name, values in lines.items()}


def _candles(market: Market, start: int, end: int) -> dict[str, Any]:
    bars = market.bars[(market.bars["time"] >= start) & (market.bars["time"] < end)]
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
    return {"symbol": market.symbol, "digits": market.terms.digits, "width": width, **packed}


def _trades(run: Run) -> dict[str, list[Any]]:
    trades = run.trades.tail(MOST_TRADES)
    times = {name: 1000 * trades[name].astype("int64") for name in ("entry_time", "exit_time")}
    shown = trades.assign(**times, costs=trades[list(COSTS)].sum(axis=1).round(2)).drop(columns=["gross", *COSTS])
    return {str(name): column.tolist() for name, column in shown.items()}


def _packed(values: ArrayLike) -> str:
    return base64.b64encode(np.asarray(values, "<f8").tobytes()).decode()
