"""The reference workloads beside the fastest peers, as a Markdown table. `python -m benchmarks.speed`

Needs the extra `peers`. The two sides take turns, and each keeps its best time. It fails if a target is missed.
"""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial

from benchmarks import history, peers, workloads
from bot.config import load
from bot.data import demo
from bot.models import training
from bot.research.replay import replay

ROUNDS = 3
Row = tuple[str, str, str, str, bool]


def shown(seconds: float) -> str:
    scale, unit = next(pair for pair in ((1, "s"), (1e-3, "ms"), (1e-6, "us"), (0, "")) if seconds >= pair[0])
    return f"{seconds / scale:.3g} {unit}"


def race(ours: Callable[[], float], theirs: Callable[[], float], rounds: int = ROUNDS) -> tuple[float, float]:
    own, other = zip(*((ours(), theirs()) for _ in range(rounds)), strict=True)
    return min(own), min(other)


def learning() -> Iterator[Row]:
    genetic, evd = workloads.reference("genetic"), workloads.reference("evd")
    generation = partial(workloads.generation, genetic), partial(peers.jax_generation, genetic.genetic, workloads.BARS)
    update = partial(workloads.evd_bar, evd), partial(peers.jax_update, evd.evd)
    for work, sides, target in ("A generation", generation, 3), ("An EVD bar with its update", update, 2.5):
        ours, theirs = race(*sides)
        result = f"{theirs / ours:.1f} times as fast"
        yield work, shown(ours), f"JAX {shown(theirs)}", result, theirs / ours >= target


def replaying() -> Iterator[Row]:
    config = load(None, [{"strategy": "genetic"}])
    market = demo.demo_market(config)
    split, end = market.bars["time"][[-workloads.BARS, -1]].tolist()
    champion, market = training.prepare(config, market.between(None, split)), market.between(split, end)
    wanted = [decision.wanted for decision in replay(config, [market], {market.symbol: champion}).decided]
    for work, strategy, its_work, its_sides in (
        ("`crossover`", training.fixed("crossover"), "", None),
        ("a genetic model", champion, " with the same signals", [*wanted[1:], 0]),
        ("a genetic model", champion, " with the crossover", None),
    ):
        own = partial(workloads.replay_bar, config, market, strategy)
        ours, theirs = race(own, partial(peers.backtesting_bar, market.bars, its_sides))
        peer, result = f"Backtesting.py{its_work} {shown(theirs)}", f"{ours / theirs:.1f} times its time"
        yield f"Replay of {work}, a bar", shown(ours), peer, result, ours <= 3 * theirs


def commands() -> Iterator[Row]:
    line = [sys.executable, "-m", "bot", "--help"]
    seconds = peers.fastest(partial(subprocess.run, line, check=True, stdout=subprocess.DEVNULL), 5)
    yield "`python -m bot --help`", shown(seconds), "", "", seconds < 0.5
    seconds, gigabytes = history.measure()
    met = seconds < 10 and gigabytes < 1.5
    yield "Reading 4 million M1 bars as H1", f"{shown(seconds)}, {gigabytes:.2f} GB", "", "", met


def main() -> int:
    print(f"{training.device_name(load(None, []))}\n\n| Work | This bot | Peer | Ratio |\n|---|---|---|---|")
    missed = []
    for rows in learning, replaying, commands:
        for *cells, met in rows():
            print(f"| {' | '.join(cells)} |", flush=True)
            missed += [] if met else cells[:1]
    print(*(f"\nTarget missed: {work}" for work in missed))
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
