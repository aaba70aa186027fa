"""From the first answer that shows a new bar to the order's arrival, timed at the fake terminal.

The bot is the real `live` command, with default-sized models, its bridge, and its journal on disk.
`status` is timed from a second shell while that bot polls once a second, Python's start included.

python -m benchmarks.latency
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from bot.config import load
from bot.data.demo import planted_market, trend
from tests.fake_terminal import FakeTerminal
from tests.live.learners import unproven_model
from tests.live.rig import ROOT, Command

TRAINED, BARS, TARGET_MS = 3000, 400, 20
SHOWS_BARS = "symbol_info_tick", "copy_rates_from_pos"


def measure(strategy, folder):
    market = planted_market(trend, load(), 1, TRAINED + BARS + 1)
    words = ["--strategy", strategy]
    if strategy != "random":
        words += ["--model", unproven_model(strategy, market._replace(bars=market.bars[:TRAINED]), folder)]
    delays, calls = [], {}
    start = int(market.bars["time"][TRAINED])
    with FakeTerminal([market], start=start) as terminal, Command(terminal, folder, *words) as bot:
        terminal.before = lambda name: calls.setdefault(name, time.perf_counter())
        assert bot.start().settle(), bot.output
        for _ in range(BARS):
            with terminal.lock:
                terminal.advance()
                calls.clear()
            terminal.wait("positions_get", 3)
            assert bot.settle(), bot.output
            if "order_send" in calls:
                delays.append(1000 * (calls["order_send"] - min(calls.get(name, np.inf) for name in SHOWS_BARS)))
        bot.kill()
        bot.start("--set", "live.poll_seconds=1").bars(1)
        return np.array(delays), [status_seconds(bot) for _ in range(10)]


def status_seconds(bot):
    began = time.perf_counter()
    subprocess.run([sys.executable, "-m", "bot", "status", *bot.settings], cwd=ROOT, capture_output=True, check=True)
    return time.perf_counter() - began


if __name__ == "__main__":
    print(f"{'strategy':<10}{'orders':>8}{'median':>9}{'99%':>9}{'worst':>9}   ms; the target is under {TARGET_MS}")
    statuses = []
    for strategy in "random", "genetic", "evd":
        with tempfile.TemporaryDirectory() as folder:
            delays, seconds = measure(strategy, Path(folder))
        statuses += seconds
        print(f"{strategy:<10}{len(delays):>8}" + "".join(f"{ms:>9.1f}" for ms in np.percentile(delays, [50, 99, 100])))
    print(f"status: median {np.median(statuses):.2f} s and worst {max(statuses):.2f} s of {len(statuses)} runs")
