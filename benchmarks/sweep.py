"""Is the speed general? Each case changes one thing in a reference workload. `python -m benchmarks.sweep [WORD]`

Needs the extra `peers`. With a word, only the cases that have it in their name run.
"""

import sys
from functools import partial

from benchmarks import peers, workloads
from benchmarks.speed import race, shown
from benchmarks.workloads import BARS, dense, reference

CONVOLUTION = {"layers": [{"kind": "convolution", "window": 36, "step": 12, "filters": 8}, *dense(32)]}
ATTENTION = {"layers": [{"kind": "attention", "heads": 2}, *dense(32)]}
EITHER = {
    "window 4": {"window": 4},
    "window 120": {"window": 120},
    "layers 37, 19, 5": {"layers": dense(37, 19, 5)},
    "layers 513, 257": {"layers": dense(513, 257)},
    "convolution": CONVOLUTION,
    "attention": ATTENTION,
}
GENERATIONS = {
    "16 members": {"population": 16},
    "2,048 members": {"population": 2048},
    "1,000 bars": {"bars": 1000},
    "120,000 bars": {"bars": 120_000},
    "600,000 bars, 16 members": {"bars": 600_000, "population": 16},
    **{name: case | {"population": 32} for name, case in EITHER.items()},
    "the article's net, 16 members": {"preset": "article", "population": 16},
}
UPDATES = {
    **{f"batch {batch}": {"batch": batch} for batch in (1, 7, 128, 512)},
    **EITHER,
    "the article's recipe": {"preset": "article", "passes": 1},
}


def generation(bars: int = BARS, **changes: object) -> tuple[float, float]:
    config = reference("genetic", **changes)
    ours, theirs = (
        partial(workloads.generation, config, bars, 3),
        partial(peers.jax_generation, config.genetic, bars, 1),
    )
    return race(ours, theirs, rounds=1)


def update(**changes: object) -> tuple[float, float]:
    config = reference("evd", **changes)
    return race(partial(workloads.evd_bar, config, 2), partial(peers.jax_update, config.evd, 2), rounds=1)


def main(word: str = "") -> None:
    print("| Case | This bot | JAX | Times as fast |\n|---|---|---|---|")
    for work, measure, cases in ("Generation", generation, GENERATIONS), ("EVD bar", update, UPDATES):
        for name, changes in cases.items():
            if word in (case := f"{work}, {name}"):
                ours, theirs = measure(**changes)
                print(f"| {case} | {shown(ours)} | {shown(theirs)} | {theirs / ours:.1f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
