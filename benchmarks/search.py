"""`optimize`: its speed beside other tools, its memory, and its verdicts on noise. It fails if a target is missed.

python -m benchmarks.search speed [PYTHON]    PYTHON has RaptorBT and vectorbt; this one has Backtesting.py
python -m benchmarks.search memory
python -m benchmarks.search noise [MARKETS]
"""

import json
import subprocess
import sys
import time
import timeit
import warnings
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import backtesting
import numpy as np
import pandas as pd

from benchmarks.commands import watched
from benchmarks.walk_forward import write_bars
from benchmarks.workloads import FRICTIONLESS
from bot.config import load
from bot.data import demo
from bot.research.search.optimization import Optimizer

PEERS = Path(__file__).with_name("search_peers.py")
FAST, SLOW = range(4, 24, 2), range(30, 130, 10)
EXITS = {"risk.stop_atr": [1, 2, 3, 4, 5], "risk.target_atr": [2, 4, 6, 8]}
ATR = 0.002
"""Roughly, as a share of the price: the peers' stops and targets are percentages."""
HEAD = f"""
import numpy as np
from strategies import indicators, parameter

FAST, SLOW = parameter("fast", 10, {FAST}), parameter("slow", 30, {SLOW})
"""
SIGNALS = f"""{HEAD}
def signals(bars):
    return (indicators.sma(bars, FAST) > indicators.sma(bars, SLOW)).astype(int)
"""
DECIDE = f"""{HEAD}
WARMUP = SLOW

def decide(bars, situation):
    close = bars["close"]
    return int(close[-FAST:].sum() * SLOW > close[-SLOW:].sum() * FAST)
"""


def options(over: dict) -> list[str]:
    return [f"--over={key}={','.join(map(str, values))}" for key, values in over.items()]


def speed(python: str = sys.executable) -> bool:
    Path("signals.py").write_text(SIGNALS)
    config = load(None, ["strategy='signals.py'"])
    market = demo.planted_market(demo.noise, config, 0, 50_000)

    def rank() -> None:
        search = Optimizer(config, [market], EXITS)
        search.ranker.rank(np.arange(search.space.size))

    stops, targets = (ATR * np.array(values) for values in EXITS.values())
    np.savez("work.npz", bars=market.bars, fast=FAST, slow=SLOW, stops=stops, targets=targets)
    peers = json.loads(subprocess.check_output([python, PEERS, "work.npz"]))
    ours = min(timeit.repeat(rank, number=1, repeat=4))
    data = "--data", write_bars(market.bars, "EURUSD.csv")
    _, whole = watched("optimize", *data, "--strategy", "signals.py", *options(EXITS))
    print(f"Ranking 2,000 settings on 50,000 bars: {ours:.3f} s. The whole command: {whole.seconds:.1f} s")
    for name, seconds in peers.items():
        print(f"{name}: {seconds:.2f} s, {seconds / ours:.0f} times our ranking")
    return beside_backtesting(market.bars) and min(peers.values()) >= 10 * ours


class BarByBar(backtesting.Strategy):
    """The work of DECIDE."""

    fast, slow = 10, 30

    def init(self) -> None:
        pass

    def is_above(self) -> bool:
        close = self.data.Close
        return len(close) >= self.slow and close[-self.fast :].sum() * self.slow > close[-self.slow :].sum() * self.fast

    def next(self) -> None:
        if not self.is_above():
            self.position.close()
        elif not self.position:
            self.buy(size=1000, sl=self.data.Close[-1] * (1 - 3 * ATR))


class Beforehand(BarByBar):
    """The work of SIGNALS."""

    def init(self) -> None:
        close = self.data.Close.s
        self.above = self.I(lambda: close.rolling(self.fast).mean() > close.rolling(self.slow).mean())

    def is_above(self) -> bool:
        return self.above[-1]


def beside_backtesting(bars: np.ndarray) -> bool:
    Path("decide.py").write_text(DECIDE)
    prices = {name.title(): bars[name] for name in ("open", "high", "low", "close")}
    table, ahead = pd.DataFrame(prices, pd.to_datetime(bars["time"], unit="s")), []
    for file, strategy in ("decide.py", BarByBar), ("signals.py", Beforehand):
        _, ours = watched("optimize", "--data", "EURUSD.csv", "--strategy", file)
        began = time.perf_counter()
        with warnings.catch_warnings(action="ignore"):
            backtesting.Backtest(table, strategy, spread=1e-4).optimize(fast=FAST, slow=SLOW, maximize="Sharpe Ratio")
        theirs = time.perf_counter() - began
        print(f"100 settings of {file}, the whole command: {ours.seconds:.1f} s. Backtesting.py: {theirs:.1f} s")
        ahead.append(ours.seconds < theirs)
    return all(ahead)


def memory() -> bool:
    Path("signals.py").write_text(SIGNALS)
    data = write_bars(demo.plant(demo.noise, 0, 6000).bars, "EURUSD.csv")
    over = {"risk.stop_atr": range(1, 26), "risk.target_atr": range(1, 21), "risk.max_bars": range(5, 105, 5)}
    found, cost = watched("optimize", "--data", data, "--strategy", "signals.py", *options(over))
    print(f"{found['tried']:,} settings on 6,000 bars: {cost.seconds:.0f} s, {cost.gigabytes:.2f} GB")
    return cost.gigabytes < 2


def noise(markets: str = "100") -> bool:
    """With no costs at all, so that none hides a false edge."""
    Path("signals.py").write_text(SIGNALS.replace(".astype(int)", " * 2 - 1"))
    config, edges, peaks = load(None, [FRICTIONLESS, "strategy='signals.py'"]), 0, []
    for seed in range(int(markets)):
        market = demo.planted_market(demo.noise, config, seed, 2 * demo.BARS_A_YEAR)
        market.bars["spread"] = 0
        found = Optimizer(config, [market], EXITS).run()
        edges += found.finding.verdict == "edge"
        peaks += [(choice.peak_in_sample_sharpe, choice.peak_sharpe or 0) for choice in found.tuning.choices]
    before, after = np.mean(peaks, axis=0)
    print(f"{edges} edges in {markets} markets. The peak's Sharpe ratio: {before:.2f} in sample, {after:.2f} after")
    return edges <= int(markets) / 100


if __name__ == "__main__":
    check = {"speed": speed, "memory": memory, "noise": noise}[sys.argv[1]]
    with TemporaryDirectory() as folder, chdir(folder):
        sys.exit(not check(*sys.argv[2:]))
