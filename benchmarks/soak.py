"""The live bot on the fake terminal, under random faults and kills. A broken promise is an AssertionError.

The bot runs in this process, one poll at a time, so that a seed repeats exactly and a kill can fall before or after
any send or commit. `soak_command` drives the command itself.

python -m benchmarks.soak bars [SEED]    10,000 bars of a learning EVD agent, on a netting account
python -m benchmarks.soak year [SEED]    a year of three symbols, with prop-firm rules, retraining and manual trades
python -m benchmarks.soak plans [SEED]   2,000 bars of brackets, limits and trailing stops, hedging and then netting
"""

import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

import psutil
from loguru import logger

from bot.config.broker import Simulator
from bot.live.bot import PRUNE_POLLS
from tests.brokers.markets import walk
from tests.fake_terminal import FakeTerminal
from tests.live.learners import QUICK
from tests.live.rig import Bench
from tests.live.soak import PLANNING, Soak

HISTORY = 1100
COMMON = {"strategy": "evd", "live": {"keep_bars": 1000, "history_bars": 1000}}
BARS = {"risk": {"lots": 0.1, "max_drawdown_percent": 0}}
YEAR = {
    "market": {"symbols": ["EURUSD", "USDJPY", "XAUUSD"]},
    "symbols": {"USDJPY": {"strategy": "genetic"}, "XAUUSD": {"strategy": "crossover", "risk": {"lots": 0.04}}},
    "risk": {
        "lots": 0.1,
        "daily_loss_percent": 1,
        "max_drawdown_percent": 5,
        "max_total_lots": 0.6,
        "max_spread_points": 60,
        "weekend_flat_hour": 22,
    },
    "retrain": {"every_days": 20, "holdback_bars": 200, "keep_models": 3},
}
PRICES = {"EURUSD": 1.1, "USDJPY": 150, "XAUUSD": 2000}


def bounded_state(bench):
    """Each part is held to its own bound: their sum swings with SQLite's write-ahead log, which is emptied at 4 MB."""
    config, folder = bench.config, bench.folder
    journal, ahead, models = (
        sum(path.stat().st_size for path in folder.path.glob(files)) / 1e6 for files in ("*.sqlite", "*-wal", "*/*/*")
    )
    assert ahead < 5, "the write-ahead log grows"
    for symbol in config.market.symbols:
        kept = len(bench.journal.decisions(symbol, 10**6))
        assert kept <= config.live.keep_bars + PRUNE_POLLS // 2, "decisions pile up"  # a bar takes several polls
    for checkpoints in folder.models.iterdir():
        assert len(list(checkpoints.iterdir())) <= 7 * config.retrain.keep_models, "model files pile up"
    return f"journal {journal:.1f} MB and {ahead:.1f} written ahead, models {models:.1f} MB"


def soak_plans(hedging, seed, folder):
    market = walk(HISTORY + 2001, seed=seed)
    with FakeTerminal([market], Simulator(hedging=hedging), int(market.bars["time"][HISTORY])) as terminal:
        os.environ.update(terminal.environment())
        bench = Bench(terminal, folder, BARS, {"strategy": PLANNING})
        trial = Soak(bench, seed, rate=0.2)
        trial.run(2000)
        requests = Counter(sent.request["action"] for sent in terminal.log)
        print("hedging" if hedging else "netting", trial.finish(), "requests by action:", dict(requests), flush=True)
        bench.stop()


def soak(year, seed, folder):
    bars, settings = (52 * 120, YEAR) if year else (10_000, BARS)
    symbols = list(PRICES.items())[: 3 if year else 1]
    markets = [walk(HISTORY + bars + 1, name, seed + place, price) for place, (name, price) in enumerate(symbols)]
    with FakeTerminal(markets, Simulator(hedging=year), int(markets[0].bars["time"][HISTORY])) as terminal:
        os.environ.update(terminal.environment())
        bench = Bench(terminal, folder, QUICK, COMMON, settings)
        trial, memory = Soak(bench, seed, rate=0.05, by_hand=year), []
        for tenth in range(10):
            trial.kills = tenth < 7  # a restart would hide a leak
            trial.run(bars // 10)
            memory.append(psutil.Process().memory_info().rss / 1e6)
            print(f"{trial.counts['bars']:>6,} bars: memory {memory[-1]:.0f} MB, {bounded_state(bench)}", flush=True)
        for name, count in sorted(trial.finish().items()):
            print(f"{name:>22} {count:,}")
        bench.stop()
    assert memory[-1] - memory[-4] < 10, "memory grows"


if __name__ == "__main__":
    if sys.argv[1:2] not in (["bars"], ["year"], ["plans"]):
        sys.exit(__doc__)
    logger.remove()
    with tempfile.TemporaryDirectory() as folder:
        seed = int(sys.argv[2]) if sys.argv[2:] else 0
        if sys.argv[1] == "plans":
            for hedging in True, False:
                soak_plans(hedging, seed, Path(folder, str(hedging)))
        else:
            soak(sys.argv[1] == "year", seed, Path(folder))
