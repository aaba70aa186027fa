"""`live` with 30 symbols of EVD on the fake terminal: the delay of the last order, and the cost of an idle bot.

python -m benchmarks.many_symbols
"""

import sys
import time
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from benchmarks.latency import SHOWS_BARS
from benchmarks.verdicts import momentum
from bot.config import load
from bot.data.demo import planted_market
from bot.models import training
from tests.fake_terminal import FakeTerminal
from tests.live.rig import Command

SYMBOLS = [f"{''.join(letters)}USD" for letters in product("ABCDE", "XY", "JKL")]
TRAINED, BARS, IDLE_SECONDS = 6000, 60, 30


def main(folder: Path) -> int:
    config, markets = load(None, ["costs.commission=0"]), []
    for seed, symbol in enumerate(SYMBOLS):
        market = planted_market(momentum(0.3), config, seed, TRAINED + BARS + 1)
        markets.append(market._replace(symbol=symbol, terms=replace(market.terms, symbol=symbol)))
    start = int(markets[0].bars["time"][TRAINED])
    models, _ = training.train_each(training.Company(config, markets).before(start), 0, folder / "models")
    words = "--model", models, "--set", f"market.symbols={SYMBOLS}", "--set", "risk.max_requests_per_day=0"
    calls, delays, orders = [], [], []
    with FakeTerminal(markets, start=start) as terminal, Command(terminal, folder, *words) as bot:
        terminal.before = lambda name: calls.append((name, time.perf_counter()))
        assert bot.start().settle(), bot.output
        for _ in range(BARS):
            with terminal.lock:
                terminal.advance()
                calls.clear()
            time.sleep(1)  # looking at the journal meanwhile would take the bot's core
            assert bot.settle(), bot.output
            if sent := [moment for name, moment in calls if name == "order_send"]:
                delays.append(1000 * (sent[-1] - next(moment for name, moment in calls if name in SHOWS_BARS)))
                orders.append(len(sent))
        bot.kill()
        assert bot.start("--set", f"live.poll_seconds={config.live.poll_seconds}").settle(), bot.output
        time.sleep(5)
        share = _busy(psutil.Process(bot.process.pid))
    print(
        f"The last of a median {np.median(orders):.0f} orders: {np.median(delays):.0f} ms, at worst {max(delays):.0f}"
    )
    print(f"Idle, with its bridge: {share:.1%} of a core")
    return int(np.median(delays) > 100 or share > 0.02)


def _busy(bot: psutil.Process) -> float:
    family = bot, *bot.children(recursive=True)
    before = sum(sum(each.cpu_times()[:2]) for each in family)
    time.sleep(IDLE_SECONDS)
    return (sum(sum(each.cpu_times()[:2]) for each in family) - before) / IDLE_SECONDS


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
