"""How much of a planted edge do the learners keep out of sample? `python -m benchmarks.learning [KEY=VALUE...]`

Each trains on four years of a generated market and trades the next two, with one lot and the spread as the only cost.
The oracle knows the rule, and holds what is best for the coming bar after the cost of changing to it.
"""

import sys
import time
from collections.abc import Iterable, Sequence
from statistics import median

import numpy as np

from benchmarks.workloads import FRICTIONLESS
from bot import training
from bot.config import Config, load
from bot.market import demo, money
from bot.market.market import Market
from bot.research.summary import summarise
from bot.trading.replay import replay

TRAINING, BARS, SEEDS = 4 * demo.BARS_A_YEAR, 6 * demo.BARS_A_YEAR, range(1, 6)
RULES: dict[str, demo.Rule] = {
    "the last move goes on": lambda moves, hour: 0.2 * moves[-1],
    "two sessions drift": lambda moves, hour: 0.25 * ((3 <= hour < 7) - (13 <= hour < 18)),
    "momentum by day, reversal by night": lambda moves, hour: 0.25 * moves[-1] * (1 if 7 <= hour < 17 else -1),
    "the move 19 bars ago reverses": lambda moves, hour: -0.2 * moves[-19],
    "a slow trend over 16 bars": lambda moves, hour: 0.03 * sum(moves[-16:]),
    "the signs of two moves agree": lambda moves, hour: 0.2 * np.sign(moves[-2] * moves[-7]),
    "only large moves reverse": lambda moves, hour: -0.25 * moves[-1] * (abs(moves[-1]) > 1.5),
    "momentum after calm, else reversal": lambda moves, hour: 0.2 * moves[-1] * (1 if abs(moves[-4]) < 0.6 else -1),
    "noise": demo.noise,
}


def oracle_profit(market: Market, expected: np.ndarray) -> float:
    tables = money.tables(market.bars, market.terms, ())
    costs, drifts = (tables.buy + tables.sell) / 2, expected * tables.price_value
    held, profit = 0, 0.0
    for bar in range(TRAINING, BARS):
        side = max((held, 0, 1, -1), key=lambda side: side * drifts[bar] - costs[bar] * abs(side - held))
        held, profit = side, profit + side * tables.long[bar] - costs[bar] * abs(side - held)
    return profit


def trial(config: Config, rule: demo.Rule, seed: int) -> tuple[float, float, float]:
    """The share of the oracle's profit, the share of bars spent flat, and the seconds of training."""
    market = demo.planted_market(rule, config, seed, BARS)
    start, began = int(market.bars["time"][TRAINING]), time.perf_counter()
    learner = training.prepare(config, market.between(None, start), seed)
    seconds = time.perf_counter() - began
    run = replay(config, [market], {market.symbol: learner}, start)
    best = oracle_profit(market, demo.plant(rule, seed, BARS).expected)
    return summarise(run).net_profit / best if best else 0.0, (run.decisions["position"] == 0).mean(), seconds


def main(overrides: Sequence[str], strategies: Iterable[str] = training.LEARNERS, seeds: range = SEEDS) -> None:
    print(
        "| Planted rule | Learner | Share of the oracle's profit | Lowest | Bars flat | Training, s |\n"
        + "|---" * 6
        + "|"
    )
    for name, rule in RULES.items():
        for strategy in strategies:
            config = load(None, [FRICTIONLESS, {"strategy": strategy}, *overrides])
            shares, flat, seconds = zip(*(trial(config, rule, seed) for seed in seeds), strict=True)
            kept = "- | -" if rule is demo.noise else f"{median(shares):.0%} | {min(shares):.0%}"
            print(f"| {name} | {strategy} | {kept} | {median(flat):.0%} | {median(seconds):.0f} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
