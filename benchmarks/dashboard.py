"""The dashboard's time to load, with 20,000 decisions for each of 10 symbols. `python -m benchmarks.dashboard`"""

import json
import subprocess
import sys
import time
from dataclasses import replace
from itertools import chain
from pathlib import Path
from statistics import median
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
STOPWATCH = """
const shown = (selector) => new Promise((done) => {
  const look = () => document.querySelector(selector) && requestAnimationFrame(() => done(performance.now() / 1000));
  new MutationObserver(look).observe(document, { childList: true, subtree: true });
});
window.times = Promise.all([shown("#symbols li"), shown("#equity .main-svg")]);
"""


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
        times = []
        settings = "--set", f"live.state_dir='{folder}'", "--set", "dashboard.port=0"
        command = [sys.executable, "-m", "bot", "dashboard", "--json", *settings]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            address = json.loads(server.stdout.readline())["url"]
            page = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"]).new_page()
            page.add_init_script(STOPWATCH)
            for load_number in range(1, 6):
                time.sleep(2)  # for the browser to finish starting, and to close the last page
                page.goto(address)
                times.append(page.evaluate("times"))
                print(
                    f"Load {load_number}: the state after {times[-1][0]:.2f} s, all charts after {times[-1][1]:.2f} s"
                )
                page.goto("about:blank")
            server.terminate()
    return int(median(charts for _, charts in times) > 2)


if __name__ == "__main__":
    sys.exit(main())
