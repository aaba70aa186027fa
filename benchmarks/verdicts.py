"""How often `validate` says "edge" when there is none, and when there is one, with a learner cheap enough to repeat.
Then how often retraining promotes a model that is no better, and one that is.

python -m benchmarks.verdicts [--markets 10] [--only TEXT]
"""

import argparse
import statistics
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.workloads import FRICTIONLESS
from bot.config import Config, load
from bot.data import demo
from bot.data.catalogue import terms_for
from bot.market.market import Market
from bot.models.retraining import compare
from bot.research.replay import replay
from bot.research.validation import validate
from strategies.base import Causal, Signal, Strategy

YEARS = 6
LAGS = 4
HOURLY_MOVE = 0.001


def inputs(bars):
    """For each bar: its move and the three before, and which hour comes next."""
    moves = (bars["close"] / bars["open"] - 1) / HOURLY_MOVE
    lagged = [np.r_[np.zeros(lag), moves[: len(moves) - lag]] for lag in range(LAGS)]
    return np.column_stack([*lagged, np.eye(24)[(bars["time"] // 3600 + 1) % 24]])


def best_side(expected, held, half_spread):
    return max((held, 0, 1, -1), key=lambda side: side * expected - half_spread * abs(side - held))


class Regression(Strategy):
    """Least squares, with no test of its own for an edge: it trades whatever it has fitted, noise included."""

    def __init__(self, config, market, seed, *, minds_spread, **_):
        rows = inputs(market.bars)
        weights = np.linalg.lstsq(rows[:-1], rows[1:, 0])[0]
        self._expected = Causal(lambda bars: inputs(bars) @ weights * HOURLY_MOVE * bars["close"])
        self._half_spread = market.bars["spread"][-1] * market.terms.point / 2 if minds_spread else 0

    def preview(self, bars):
        self._expected.preview(bars)

    def decide(self, bars, situation):
        return Signal(best_side(self._expected.last(bars), situation.units, self._half_spread), "fitted")


def momentum(strength):
    return lambda moves, hour: strength * moves[-1]


def hours(strength):
    return lambda moves, hour: strength * ((8 <= hour < 12) - (15 <= hour < 19))


def seesaw(moves, hour):
    """About 6 points, up and down by turns."""
    return 0.05 if hour % 2 else -0.05


def planted(rule, seed: int, config: Config, spread: float = demo.SPREAD_POINTS) -> tuple[Market, float]:
    """A market, and the annual Sharpe ratio after spread of an oracle that knows its rule."""
    bars, expected = demo.plant(rule, seed, YEARS * demo.BARS_A_YEAR)
    bars["spread"] = spread
    market = Market(demo.SYMBOL, bars, terms_for(demo.SYMBOL, config), "planted", synthetic=True)
    half_spread, held = spread * market.terms.point / 2, [0]
    for drift in expected.tolist():
        held.append(best_side(drift, held[-1], half_spread))
    gains = held[1:] * (bars["close"] - bars["open"]) - half_spread * np.abs(np.diff(held))
    return market, gains.mean() / (gains.std() or 1) * demo.BARS_A_YEAR**0.5


CASES = [
    # name, rule, spread, whether the learner minds it, markets as a multiple of --markets
    ("noise", demo.noise, 8, True, 4),
    ("noise, free to trade", demo.noise, 0, True, 4),
    ("6-point edge under the spread", seesaw, 8, False, 2),
    ("the same edge, free to trade", seesaw, 0, False, 1),
    ("momentum 0.082", momentum(0.082), 8, True, 2),
    ("momentum 0.067", momentum(0.067), 8, True, 1),
    ("momentum 0.045", momentum(0.045), 8, True, 1),
    ("hours 0.09", hours(0.09), 8, True, 2),
]


def promoted(strength: float, held_back: int, seed: int) -> bool:
    """The current model was fitted to noise. The new one is fitted to this market, which may be noise too."""
    config, bars = load(None, [FRICTIONLESS, "risk.quiet_hours=[0, 1]"]), 2 * demo.BARS_A_YEAR
    market = demo.planted_market(momentum(strength), config, seed, bars + held_back)
    start = int(market.bars["time"][bars])
    current = Regression(config, demo.planted_market(demo.noise, config, 10**6 + seed, bars), seed, minds_spread=True)
    wanted = {each.time: each.wanted for each in replay(config, [market], {market.symbol: current}, start).decided}
    new = Regression(config, market.between(None, start), seed, minds_spread=True)
    return compare(config, market, new, wanted).accepted


def promotions(markets: int) -> None:
    print("\n| The new model has | Promoted on 500 bars | On 2,000 |\n|---|---|---|")
    for name, strength, multiple in ("no edge", 0, 20), ("momentum 0.1", 0.1, 4), ("momentum 0.2", 0.2, 4):
        seeds = range(multiple * markets)
        counts = (sum(promoted(strength, bars, seed) for seed in seeds) for bars in (500, 2000))
        print(f"| {name} | {' | '.join(f'{count} of {len(seeds)}' for count in counts)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--markets", type=int, default=10, help="per row, and more for the rows that have a target")
    parser.add_argument("--only", default="", help="rows whose name has this text, or 'promotions'")
    arguments = parser.parse_args()
    print("| Market | Oracle's Sharpe ratio | Learner's | \"edge\" |\n|---|---|---|---|")
    false_alarms = 0
    for name, rule, spread, minds_spread, multiple in CASES:
        if arguments.only not in name:
            continue
        oracles, learners, edges = [], [], 0
        for seed in range(multiple * arguments.markets):
            with TemporaryDirectory() as folder:
                empty = Path(folder, "config.toml")
                empty.touch()
                # Any strategy without a seed: `train` stands in for it.
                config = load(empty, [FRICTIONLESS, {"strategy": "crossover", "live": {"state_dir": folder}}])
                market, oracle = planted(rule, seed, config, spread)
                found = validate(config, [market], train=partial(Regression, minds_spread=minds_spread))
            oracles.append(oracle)
            learners.append(found.seeds["sharpe"][0] or 0)
            edges += found.verdict == "edge"
        ratios = " | ".join(f"{statistics.median(each):z.1f}" for each in (oracles, learners))
        print(f"| {name} | {ratios} | {edges} of {len(oracles)} |", flush=True)
        false_alarms += (rule is demo.noise or (rule is seesaw and spread > 0)) and edges > len(oracles) / 20
    if arguments.only in "promotions":
        promotions(arguments.markets)
    return int(false_alarms > 0)


if __name__ == "__main__":
    sys.exit(main())
