"""Whole commands on five years of H1 bars, and on ten times as many. `python -m benchmarks.scale [WORD]`

It fails if time or memory grows faster than the bars. With a word, only the commands that have it in their name run.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.commands import watched
from benchmarks.walk_forward import write_bars
from bot.data import demo

USUAL, TIMES = 5 * demo.BARS_A_YEAR, 10
NOISE = 1.15
"""Of a timing."""
COMMANDS = {
    "`replay` of `crossover`, with its report": ("replay", "--strategy", "crossover"),
    "`train` of `genetic`": ("train", "--strategy", "genetic"),
    "`train` of `evd`": ("train", "--strategy", "evd"),
    "`validate` of `crossover`": ("validate", "--strategy", "crossover"),
    "`validate` of `genetic`": ("validate", "--strategy", "genetic"),
}
EVERY_BAR = "risk.max_drawdown_percent=0", "simulator.balance=1e6", "genetic.patience=0", "genetic.generations=60"
"""Nothing ends early, so that the work grows with the bars."""


def history(count: int) -> pd.DataFrame:
    """The demo's rule, with prices held near EURUSD's for all those years."""
    bars = pd.DataFrame(demo.plant(demo.trend, 1, count, start=5 * 365 * 86400).bars)
    prices, level = ["open", "high", "low", "close"], bars["open"].ewm(span=demo.BARS_A_YEAR).mean()
    bars[prices] = bars[prices].mul(1.12 / level, axis=0).round(5)
    return bars


def main(word: str = "") -> int:
    print(f"| Command | {USUAL:,} bars | {TIMES * USUAL:,} bars |\n|---|---|---|")
    too_steep = False
    with TemporaryDirectory() as folder:
        files = [write_bars(history(count), Path(folder, f"EURUSD_{count}.csv")) for count in (USUAL, TIMES * USUAL)]
        settings = [f"--set={setting}" for setting in (*EVERY_BAR, f"live.state_dir='{folder}'")]
        for name in [name for name in COMMANDS if word in name]:
            words = *COMMANDS[name], *settings, "--out", Path(folder, COMMANDS[name][0])
            usual, large = (watched(*words, "--data", file)[1] for file in files)
            cells = (f"{cost.seconds:.1f} s, {cost.gigabytes:.2f} GB" for cost in (usual, large))
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
            too_steep |= large.seconds > NOISE * TIMES * usual.seconds or large.gigabytes > TIMES * usual.gigabytes
    return int(too_steep)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
