"""The published recipes.

python -m benchmarks.articles              the population's speed beside NumPy's; needs the extra `peers`
python -m benchmarks.articles FILE YEAR    trains them and the defaults on two years from YEAR, and trades the next

The population is bred for 50 generations.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks import workloads
from benchmarks.walk_forward import command, write_bars
from bot import api
from bot.config import load
from bot.data import demo
from bot.models import training
from bot.models.genetic import begin

RUNS = {
    "genetic, article": ("genetic", "genetic.preset=article", "genetic.generations=50"),
    "genetic, default": ("genetic",),
    "EVD, article": ("evd", "evd.preset=article"),
    "EVD, default": ("evd",),
}


def rates() -> None:
    from benchmarks import peers

    config = load(None, [{"strategy": "genetic"}, "genetic.preset=article"])
    net = begin(training.Job(config, demo.demo_market(config))).champion.chooser.net
    seconds, limit = workloads.generation(config, runs=2), peers.numpy_flops()
    flops = 2 * net.multiplies * config.genetic.population * workloads.BARS / seconds
    print(f"Nets of {net.genes:,} weights on {workloads.BARS:,} bars: {seconds:.1f} s a generation, breeding included.")
    print(f"That is {flops / 1e9:.0f} GFLOP/s, {flops / limit:.0%} of NumPy's {limit / 1e9:.0f}.")


def results(file: str, year: int) -> None:
    print("| Learner | Net profit | Costs | Trades | Win rate | Sharpe | Halts |\n" + "|---" * 7 + "|")
    table = api.load_bars(file).loc[str(year) : str(year + 2)].reset_index(names="time")
    table["time"] = (table["time"] - pd.Timestamp(0)) // np.timedelta64(1, "s")
    with TemporaryDirectory() as folder:
        data, model = ("--data", write_bars(table, Path(folder, "EURUSD.csv"))), Path(folder, "model.safetensors")
        for name, (strategy, *settings) in RUNS.items():
            options = [word for setting in settings for word in ("--set", setting)]
            command("train", *data, "--strategy", strategy, *options, "--to", year + 2, "--out", model)
            found = command("replay", *data, "--model", model)
            cells = [f"{found['net_profit']:.2f}", f"{found['costs']:.2f}", f"{found['trades']:,}"]
            cells += [f"{found['win_rate']:.0%}", f"{found['sharpe']:.2f}"] if found["trades"] else ["-", "-"]
            print(f"| {name} | {' | '.join(cells)} | {found['halts']} |", flush=True)
    print(f"\nBuy and hold: {found['baselines']['buy and hold']['net_profit']:.2f}")


if __name__ == "__main__":
    if sys.argv[1:]:
        results(sys.argv[1], int(sys.argv[2]))
    else:
        rates()
