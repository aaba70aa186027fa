"""Learners small enough to train in a moment, made to trade whatever their record."""

from bot.config import load
from bot.journal.wording import explanation
from bot.models import training

QUICK = {
    "evd": {
        "passes": 1,
        "holdout": 0,
        "window": 4,
        "agents": 1,
        "batch": 8,
        "buffer": 500,
        "layers": [{"kind": "dense", "size": 16, "activation": "tanh"}],
    },
    "genetic": {
        "generations": 3,
        "holdout": 0,
        "window": 4,
        "population": 16,
        "risk_aversion": 0,
        "layers": [{"kind": "dense", "size": 8, "activation": "tanh"}],
    },
}


def trained(strategy, market, bars, path, *settings):
    """Saves a model of the market's first bars, and returns the settings that use it."""
    config = load(None, [QUICK, {"strategy": strategy}, *settings])
    training.prepare(config, market._replace(bars=market.bars[:bars]), seed=1).save(path)
    return [QUICK, {"strategy": strategy, "model": path}, *settings]


def facts(run):
    """All that live and replay must agree on. A replay's last trade is closed by the end of the history."""
    decisions = [(d.time, d.wanted, d.position, explanation(d), d.detail, d.experience) for d in run.decided]
    trades = run.trades[run.trades["exit_time"] <= run.decisions["time"].iloc[-1]]
    # Only the simulator knows what a stop paid in spread and slippage.
    return decisions, trades.drop(columns=["gross", "spread", "slippage"]).values.tolist()


def unproven_model(strategy, market, folder):
    """A model of the default size, for the benchmarks."""
    config = load(None, [{"strategy": strategy, strategy: {"holdout": 0}}, "genetic.generations=20", "evd.passes=1"])
    training.prepare(config, market).save(path := folder / "model.safetensors")
    return path
