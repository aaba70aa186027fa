"""The dashboard's time to load, with 20,000 decisions for each of 10 symbols. `python -m benchmarks.dashboard`"""

import json
import subprocess
import sys
import time
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from bot.config import load
from bot.data import demo
from bot.data.catalogue import terms_for
from bot.engine.replay import Playback
from bot.journal.database import Journal
from bot.journal.folder import StateFolder
from bot.live.status import snapshot
from bot.market.market import Market
from bot.models import training
from tests.browser import CHROMIUM

SYMBOLS, BARS = [f"{letter * 3}USD" for letter in "ABCDEFGHIJ"], 20_000
SETTINGS = {
    "strategy": "crossover",
    "market": {"symbols": SYMBOLS, "synthetic": True},
    "risk": {"daily_loss_percent": 0, "max_drawdown_percent": 0},
    "simulator": {"balance": 1e6},
}


def write_journal(folder: Path) -> None:
    config = load(None, [SETTINGS])
    walks = {name: demo.plant(demo.noise, seed, BARS).bars for seed, name in enumerate(SYMBOLS)}
    terms = terms_for("EURUSD", config)
    markets = [Market(name, bars, replace(terms, symbol=name), "") for name, bars in walks.items()]
    cycle = Playback(config, markets, {name: training.fixed("crossover") for name in SYMBOLS}).play().cycle
    with Journal(StateFolder(folder), writing=True) as journal:
        journal.state, journal.status = cycle.journal.state, snapshot(cycle, {})
        journal.state.purpose.timeframe = "H1"
        for record in chain(*cycle.journal.records.values()):
            journal.add(record)
        for market in markets:
            journal.saw(market.symbol, market.bars)
        journal.commit()


def main() -> int:
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        write_journal(Path(folder))
        settings = "--set", f"live.state_dir='{folder}'", "--set", "dashboard.port=0"
        command = [sys.executable, "-m", "bot", "dashboard", "--json", *settings]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            address = json.loads(server.stdout.readline())["url"]
            page = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"]).new_page()
            began = time.perf_counter()
            page.goto(address)
            for part, selector in ("The state", "#symbols li"), ("All the charts", "#equity .main-svg"):
                page.wait_for_selector(selector)
                print(f"{part}: {(seconds := time.perf_counter() - began):.2f} s")
            server.terminate()
    return int(seconds > 2)


if __name__ == "__main__":
    sys.exit(main())
