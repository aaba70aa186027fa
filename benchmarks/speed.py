"""The reference workloads beside the fastest peers, as a Markdown table. It fails if a target is missed.

python -m benchmarks.speed [learning] [replay] [commands]    needs the extra `peers`
"""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import history, peers, workloads
from benchmarks.commands import watched
from benchmarks.walk_forward import write_bars
from bot.config import load
from bot.data import demo
from bot.models import training
from strategies.inputs import warmup

ROUNDS = 3
Row = tuple[str, str, str, str, bool]
FEW_BARS, MANY_BARS = 10_000, 60_000
PLANS = """
from strategies import Plan

WARMUP = 30

def decide(bars, situation):
    close = bars["close"]
    side = 1 if close[-10:].mean() > close[-30:].mean() else -1
    if side * situation.units > 0:
        return side
    return Plan(side, stop=close[-1] - side * 0.004, target=close[-1] + side * 0.008)
"""


def shown(seconds: float) -> str:
    scale, unit = next(pair for pair in ((1, "s"), (1e-3, "ms"), (1e-6, "us"), (0, "")) if seconds >= pair[0])
    return f"{seconds / scale:.3g} {unit}"


def race(*sides: Callable[[], float], rounds: int = ROUNDS) -> list[float]:
    """They take turns, and each keeps its best time."""
    return np.min([[side() for side in sides] for _ in range(rounds)], axis=0).tolist()


def command(*words: str) -> Callable[[], float]:
    return lambda: watched(*words)[1].seconds


def learning() -> Iterator[Row]:
    """Ours is the time that more generations or passes add to `train`."""
    for work, strategy, key, few, many, target in (
        ("A generation", "genetic", "generations", 5, 45, 4),
        ("An EVD bar with its update", "evd", "passes", 1, 3, 3),
    ):
        settings = getattr(workloads.reference(strategy), strategy)
        data = write_bars(demo.plant(demo.trend, 0, workloads.BARS + warmup(settings)).bars, "EURUSD.csv")
        train = "train", "--data", data, "--strategy", strategy, *overrides(strategy, workloads.REFERENCE[strategy])
        if strategy == "genetic":
            peer, steps = partial(peers.jax_generation, settings, workloads.BARS), many - few
        else:
            peer, steps = partial(peers.jax_update, settings), (many - few) * workloads.BARS
        short, long, theirs = race(*(command(*train, f"--set={strategy}.{key}={n}") for n in (few, many)), peer)
        ours = (long - short) / steps
        yield work, shown(ours), f"JAX {shown(theirs)}", f"{theirs / ours:.1f} times as fast", theirs / ours >= target


def overrides(table: str, values: dict) -> list[str]:
    return [f"--set={table}.{key}={json.dumps(value).replace(':', '=')}" for key, value in values.items()]


def replaying() -> Iterator[Row]:
    """Each side's is the time that more bars add. Ours has the reading, the baselines, the summary and the report."""
    Path("plans.py").write_text(PLANS)
    bars = demo.plant(demo.noise, 0, MANY_BARS).bars
    histories = {write_bars(bars[:count], f"EURUSD-{count}.csv"): bars[:count] for count in (FEW_BARS, MANY_BARS)}
    for work, strategy, decide in (
        ("Replay of `crossover`, a bar", "crossover", None),
        ("Replay of a `decide` with stops and targets, a bar", "plans.py", training.fixed("plans.py").function),
    ):
        replay = "replay", "--strategy", strategy, "--set", "simulator.balance=1e6"
        short, long, their_short, their_long = race(
            *(command(*replay, "--data", file) for file in histories),
            *(partial(peers.backtesting_seconds, some, decide) for some in histories.values()),
        )
        ours, theirs = (long - short) / (MANY_BARS - FEW_BARS), (their_long - their_short) / (MANY_BARS - FEW_BARS)
        result = f"{ours / theirs:.1f} times its time"
        yield work, shown(ours), f"Backtesting.py {shown(theirs)}", result, ours <= 3 * theirs


def commands() -> Iterator[Row]:
    line = [sys.executable, "-m", "bot", "--help"]
    seconds = peers.fastest(partial(subprocess.run, line, check=True, stdout=subprocess.DEVNULL), 5)
    yield "`python -m bot --help`", shown(seconds), "", "", seconds < 0.5
    [seconds] = race(command("replay"))
    yield "`python -m bot replay` of the demo market", shown(seconds), "", "", seconds < 10
    seconds, gigabytes = history.measure()
    met = seconds < 10 and gigabytes < 1.5
    yield "Reading 4 million M1 bars as H1", f"{shown(seconds)}, {gigabytes:.2f} GB", "", "", met


PARTS = {"learning": learning, "replay": replaying, "commands": commands}


def main() -> int:
    print(f"{training.device_name(load(None, []))}\n\n| Work | This bot | Peer | Ratio |\n|---|---|---|---|")
    missed = []
    for name in sys.argv[1:] or PARTS:
        for *cells, met in PARTS[name]():
            print(f"| {' | '.join(cells)} |", flush=True)
            missed += [] if met else cells[:1]
    print(*(f"\nTarget missed: {work}" for work in missed))
    return int(bool(missed))


if __name__ == "__main__":
    with TemporaryDirectory() as folder, chdir(folder):
        sys.exit(main())
