"""Our side of the speed comparisons, in seconds, through the code that `train` and `replay` run."""

import time
from typing import Any

import numpy as np

from bot.config import Config, load
from bot.data import demo
from bot.models import training
from bot.models.evd import EPISODE
from strategies.inputs import warmup

BARS = 12_000
FRICTIONLESS = {
    "costs": {"commission": 0, "slippage_points": 0, "min_spread_points": 0, "swap_long": 0, "swap_short": 0},
    "risk": {"lots": 1, "stop_atr": 0, "quiet_hours": []},
    "simulator": {"balance": 1e7},
}
"""One lot, and the bars' spread as the only cost."""


def dense(*sizes: int) -> list[dict[str, Any]]:
    return [{"kind": "dense", "size": size} for size in sizes]


REFERENCE = {
    "genetic": {"window": 20, "holdout": 0, "layers": dense(64, 32), "population": 128, "patience": 0},
    "evd": {"window": 20, "holdout": 0, "layers": dense(128, 100), "member_size": 200, "agents": 1, "passes": 1}
    | {"propagate": False},
}


def reference(strategy: str, **changes: Any) -> Config:
    """A preset takes the place of the reference net."""
    settings = changes if "preset" in changes else REFERENCE[strategy] | changes
    return load(None, [{"strategy": strategy, strategy: settings}])


def steps(config: Config, bars: int) -> np.ndarray:
    """The time of each step of a training on so many bars."""
    market = demo.planted_market(demo.trend, config, 0, bars + warmup(getattr(config, config.strategy)))
    times: list[float] = []
    training.prepare(config, market, progress=lambda done, total: times.append(time.perf_counter()))
    return np.diff(times)


def generation(config: Config, bars: int = BARS, runs: int = 10) -> float:
    """Scoring, choosing the champion, selection and breeding."""
    genetic = config.genetic.model_copy(update={"generations": 1 + runs})
    return steps(config.model_copy(update={"genetic": genetic}), bars)[1:].min()


def evd_bar(config: Config, runs: int = 5) -> float:
    """The whole cycle: features, decision, risk, orders, journal, transition and update."""
    return steps(config, (1 + runs) * EPISODE)[1:].min() / EPISODE
