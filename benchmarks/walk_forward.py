"""The `validate` command with both learners, as a Markdown table.

python -m benchmarks.walk_forward            two noise and two planted markets; fails on a wrong verdict
python -m benchmarks.walk_forward FILE...    the last six years of each history

It fails too if a run takes over five minutes.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.verdicts import YEARS, hours, momentum
from bot.data import demo

ROOT = Path(__file__).parents[1]
MOST_SECONDS = 300
SYNTHETIC = {
    "noise 1": (demo.noise, "no edge"),
    "noise 2": (demo.noise, "no edge"),
    "momentum": (momentum(0.2), "edge"),
    "hours": (hours(0.25), "edge"),
}
COLUMNS = "Market", "Learner", "Verdict", "Net profit", "Other seeds", "Trades", "Sharpe", "Buy and hold", "Seconds"


def write_bars(bars, path: Path) -> Path:
    table = pd.DataFrame(bars).rename(columns={"volume": "tick_volume"})
    table.assign(time=pd.to_datetime(table["time"], unit="s")).to_csv(path, index=False)
    return path


def command(*words) -> dict:
    """In an empty folder, so that no config.toml and no earlier trial counts."""
    with TemporaryDirectory() as folder:
        line = [sys.executable, "-m", "bot", *map(str, words), "--json"]
        result = subprocess.run(line, cwd=folder, env=os.environ | {"PYTHONPATH": str(ROOT)}, stdout=subprocess.PIPE)
    result.check_returncode()
    return json.loads(result.stdout)


def real(files):
    for file in files:
        last = pd.Timestamp(command("inspect", file.resolve())["last"])
        yield file.stem, ["--data", file.resolve(), "--from", (last - pd.DateOffset(years=YEARS)).date()], None


def synthetic(folder):
    for seed, (name, (rule, verdict)) in enumerate(SYNTHETIC.items(), 1):
        bars = demo.plant(rule, seed, YEARS * demo.BARS_A_YEAR).bars
        yield name, ["--data", write_bars(bars, Path(folder, "EURUSD.csv")), "--set", "market.synthetic=true"], verdict


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE")
    parser.add_argument("--strategy", action="append", help="instead of evd and genetic")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    settings = [word for setting in arguments.set for word in ("--set", setting)]
    print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
    failed = False
    with TemporaryDirectory() as folder:
        for name, data, right in real(arguments.files) if arguments.files else synthetic(folder):
            for strategy in arguments.strategy or ("evd", "genetic"):
                began = time.perf_counter()
                found = command("validate", *data, "--strategy", strategy, *settings)
                seconds = time.perf_counter() - began
                others = [f"{each['net_profit']:,.2f}" for each in found["seeds"] if each["seed"] != found["seed"]]
                row = [name, strategy, found["verdict"], f"{found['net_profit']:,.2f}", "; ".join(others) or "-"]
                row += [f"{found['trades']:,}", f"{found['sharpe']:.2f}" if found["sharpe"] else "-"]
                row += [f"{found['baselines']['buy and hold']['net_profit']:,.2f}", f"{seconds:.0f}"]
                print(f"| {' | '.join(row)} |", flush=True)
                failed |= right not in (None, found["verdict"]) or seconds > MOST_SECONDS
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
