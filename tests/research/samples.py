"""Small markets, and rules to trade them with."""

from benchmarks.verdicts import FRICTIONLESS
from benchmarks.walk_forward import write_bars
from bot.config import load
from bot.data import demo
from strategies.base import Signal, Strategy

LAGS = """
import numpy as np
from strategies import indicators, parameter

LAG, SIDE = parameter("lag", 1, range(1, 9)), parameter("side", "with", ["with", "against"])

def signals(bars):
    if LAG == 8:
        raise ValueError("eight is too many")
    move = indicators.previous(bars["close"] - bars["open"], LAG)
    return np.nan_to_num(np.sign(move)) * (1 if SIDE == "with" else -1)
"""


class Rule(Strategy):
    def __init__(self, units, reason="by rule"):
        self.units, self.reason = units, reason

    def decide(self, bars, situation):
        return Signal(int(self.units(bars, situation.time // 3600 % 24)), self.reason)


def follow(bars, hour):
    return 1 if bars["close"][-1] > bars["open"][-1] else -1


def trainer(units):
    return lambda config, market, seed, **_: Rule(units)


def momentum(moves, hour):
    return 0.3 * moves[-1]


def frictionless(*settings):
    return load(None, [FRICTIONLESS, "strategy='crossover'", *settings])


def market(config, rule=demo.noise, count=2400, seed=1):
    return demo.planted_market(rule, config, seed, count)


def saved(market):
    return write_bars(market.bars, "EURUSD.csv")
