"""How much of a planted edge do the learners keep out of sample?

python -m benchmarks.learning                 both learners, on every rule
python -m benchmarks.learning disagreement    EVD with and without its uses of disagreement, on one rule

Each trains on four years of a generated market and trades the next two, with one lot and the spread as the only cost.
The oracle knows the rule, and holds what is best for the coming bar after the cost of changing to it.
"""

import sys
from collections.abc import Iterable
from statistics import median

import numpy as np

from benchmarks.workloads import FRICTIONLESS
from bot.config import Config, load
from bot.data import demo
from bot.market import money
from bot.market.market import Market
from bot.models import training
from bot.research.replay import replay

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
LEARNERS = {"EVD": [], "Genetic": ["strategy=genetic"]}
OFF = ["evd.bonus=0", "evd.propagate=false"]
DISAGREEMENT = {
    "No bonus": OFF,
    "`caution = 2`": ["evd.caution=2"],
    "Own reward only": ["evd.reward=equity"],
    "Own reward only, no bonus": ["evd.reward=equity", *OFF],
}


def oracle_profit(market: Market, expected: np.ndarray) -> float:
    tables = money.tables(market.bars, market.terms)
    costs, drifts = (tables.buy + tables.sell) / 2, expected * tables.price_value
    held, profit = 0, 0.0
    for bar in range(TRAINING, BARS):
        side = max((held, 0, 1, -1), key=lambda side: side * drifts[bar] - costs[bar] * abs(side - held))
        held, profit = side, profit + side * tables.long[bar] - costs[bar] * abs(side - held)
    return profit


def trial(config: Config, rule: demo.Rule, seed: int) -> float:
    """The share of the oracle's profit; on noise, the share of bars spent flat."""
    market = demo.planted_market(rule, config, seed, BARS)
    start = int(market.bars["time"][TRAINING])
    run = replay(config, [market], {market.symbol: training.prepare(config, market.between(None, start), seed)}, start)
    if rule is demo.noise:
        return (run.decisions["position"] == 0).mean()
    return run.net_profit / oracle_profit(market, demo.plant(rule, seed, BARS).expected)


def table(rules: Iterable[str], columns: dict[str, list[str]]) -> None:
    """The median of the seeds, and the lowest."""
    print(f"| Planted rule | {' | '.join(columns)} |\n|---{'|---' * len(columns)}|")
    for name in rules:
        configs = [load(None, [FRICTIONLESS, *settings]) for settings in columns.values()]
        shares = [[trial(config, RULES[name], seed) for seed in SEEDS] for config in configs]
        cells = [f"{median(each):.0%} ({min(each):.0%}){' flat' * (name == 'noise')}" for each in shares]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:] == ["disagreement"]:
        table(["momentum by day, reversal by night"], DISAGREEMENT)
    else:
        table(RULES, LEARNERS)
