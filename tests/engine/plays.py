"""Scripted strategies on scripted prices. One pip on one lot of EURUSD is 10 dollars."""

from bot.config import load
from bot.research.replay import replay
from strategies.base import Plan, Signal, Strategy
from tests.brokers.markets import HOUR, MONDAY, candles

CALM = 20
"""Bars before the start, whose ATR is 10 pips."""
START = MONDAY + 7 * 24 * HOUR + 10 * HOUR


class Script(Strategy):
    """Wants these units, plans or brackets, one per bar from `start` on, and then the last of them."""

    def __init__(self, *units, start=START):
        self.units, self.start = units, start

    def decide(self, bars, situation):
        place = int((bars["time"] >= self.start).sum())
        wish = self.units[min(place, len(self.units) - 1)]
        if isinstance(wish, Plan):
            return Signal(wish.units, wish.reason, plans=(wish,))
        return Signal(0, "a bracket", plans=tuple(wish)) if isinstance(wish, list) else Signal(wish, "scripted")


def market(*pips, symbol="EURUSD", start=START, calm=CALM, spread=0, times=None, **terms):
    """A bar is its close in pips from 1.1 and opens at the last close, or is (open, high, low, close)."""
    rows, last = [(0, 5, -5, 0)] * calm, 0
    for bar in pips:
        rows.append(bar if isinstance(bar, tuple) else (last, max(last, bar), min(last, bar), bar))
        last = rows[-1][3]
    before = [start + HOUR * place for place in range(-calm, 0)]
    times = before + (times or [start + HOUR * place for place in range(len(pips))])
    return candles([[round(1.1 + pip / 10_000, 5) for pip in row] for row in rows], symbol, times, spread, **terms)


def play(prices, units, *settings, start=START, afresh=False, **more):
    config, history = load(None, ["risk.lots=1", *settings]), market(*prices, start=start, **more)
    return replay(config, [history], {"EURUSD": Script(*units, start=start)}, start, afresh=afresh)


def positions(run):
    return run.decisions["position"].tolist()
