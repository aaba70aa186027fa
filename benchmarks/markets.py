"""Whole `replay` commands on much data: ten years of M1 behind H1, and more and more symbols.

python -m benchmarks.markets
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.commands import watched
from bot.data.typical import TYPICAL
from bot.market.bars import DAY
from bot.market.names import currencies, is_currency_pair
from tests.brokers.markets import MONDAY

WORDS = ["replay", "--strategy", "crossover", "--set", "risk.max_drawdown_percent=0", "--set", "simulator.balance=1e6"]


def write(path: Path, years: int, seconds: int, price: float) -> int:
    """A random walk on weekdays, as MetaTrader exports it. Returns the number of bars."""
    times = np.arange(MONDAY - years * 364 * DAY, MONDAY, seconds)
    times, rng = times[(times - MONDAY) // DAY % 7 < 5], np.random.default_rng(list(path.name.encode()))
    steps = price * np.exp(np.cumsum(rng.normal(0, 5e-6 * seconds**0.5, 4 * len(times)))).reshape(-1, 4)
    prices = {"open": steps[:, 0], "high": steps.max(1), "low": steps.min(1), "close": steps[:, 3]}
    table = pd.DataFrame({"time": times.astype("datetime64[s]"), **prices, "tick_volume": 100, "spread": 12})
    table.round(dict.fromkeys(prices, 5 if price < 50 else 3)).to_csv(path, index=False)
    return len(times)


def main(folder: Path) -> bool:
    words = [*WORDS, "--set", f"live.state_dir='{folder / 'state'}'"]
    bars = write(folder / "EURUSD_M1.csv", 10, 60, 1.1)
    seconds, gigabytes = watched(*words, "--data", folder / "EURUSD_M1.csv")[1]
    print(f"| {bars:,} M1 bars behind H1 | {seconds:.1f} s | {gigabytes:.2f} GB |", flush=True)
    met, each = seconds < 15 and gigabytes < 1.5, []
    pairs = sorted(filter(is_currency_pair, TYPICAL), key=lambda pair: "USD" not in pair)
    for count in 7, 28:
        (data := folder / str(count)).mkdir()
        bars = sum(
            write(data / f"{pair}.csv", 2, 3600, 130 if "JPY" in currencies(pair) else 1.1) for pair in pairs[:count]
        )
        seconds, gigabytes = watched(*words, "--data", data)[1]
        each.append(seconds / bars)
        print(f"| {count} symbols, {bars:,} bars | {seconds:.1f} s | {gigabytes:.2f} GB |", flush=True)
    return met and each[1] <= each[0]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not main(Path(scratch)))
