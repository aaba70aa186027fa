"""The real `live` command against the fake terminal, with a strategy that turns round on every bar."""

import os
import subprocess
import sys
import time
from pathlib import Path

from bot.trading.folder import StateFolder
from bot.trading.records import Fill
from bot.trading.store import StoredJournal

LOTS, MAGIC = 0.1, 3038
STRATEGY = "def decide(bars, situation):\n    return 1 if situation.time // 3600 % 2 else -1\n"
CONFIG = f"""
strategy = "turn.py"
risk = {{ lots = {LOTS}, stop_atr = 20, quiet_hours = [], daily_loss_percent = 20, max_drawdown_percent = 30 }}
live = {{ poll_seconds = 0.002, settle_seconds = 0.04, magic = {MAGIC}, state_dir = '%s' }}
terminal = {{ timeout_seconds = 0.5 }}
"""
# The command itself, on a PC whose clock is as many seconds off as the name of the file in `skew` says.
LAUNCHER = """
import datetime, os, sys, time
true_time = time.time
time.time = lambda: true_time() + sum(map(int, os.listdir("skew")))
class Skewed(datetime.datetime):
    now = classmethod(lambda cls, zone=None: cls.fromtimestamp(time.time(), zone))
import apscheduler.schedulers.base, apscheduler.executors.base, bot.cli, bot.trading.live
for module in apscheduler.schedulers.base, apscheduler.executors.base, bot.trading.live:
    module.datetime = Skewed
sys.exit(bot.cli.main(["live"]))
"""


class RunningBot:
    def __init__(self, terminal, folder):
        self.terminal, self.folder = terminal, folder
        (folder / "skew").mkdir()
        (folder / "turn.py").write_text(STRATEGY, encoding="utf-8")
        (folder / "config.toml").write_text(CONFIG % (folder / "state"), encoding="utf-8")
        environment = os.environ | terminal.environment() | {"XDG_CACHE_HOME": str(folder)}
        environment["PYTHONPATH"] += os.pathsep + str(Path(__file__).parents[2])
        with (folder / "log").open("wb") as log:
            self.process = subprocess.Popen([sys.executable, "-c", LAUNCHER], cwd=folder, env=environment, stderr=log)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def log(self):
        return (self.folder / "log").read_text(encoding="utf-8", errors="replace")

    def wanted(self):
        return LOTS if self.terminal.broker.time // 3600 % 2 else -LOTS

    def held(self):
        with self.terminal.lock:
            return round(sum(p.lots for p in self.terminal.broker.positions() if p.magic == MAGIC), 8)

    def deals(self, since=0):
        with self.terminal.lock:
            return [deal for deal in self.terminal.broker.deals(since) if deal.magic == MAGIC]

    def journalled(self):
        with StoredJournal(StateFolder(self.folder / "state")) as journal:
            return sorted(fill.id for fill in journal.all(Fill))

    def until(self, condition, seconds=30):
        deadline = time.monotonic() + seconds
        while not condition():
            assert self.process.poll() is None and time.monotonic() < deadline, self.log()[-3000:]
            time.sleep(0.003)

    def polls(self, count=4):
        self.terminal.wait("terminal_info", 4 * count)

    def settle(self):
        """Until the wanted position is held and journalled, and a few polls more for a second fill to show."""
        self.until(lambda: self.held() == self.wanted() and self.journalled() == [deal.id for deal in self.deals()])
        self.until(lambda: not self.terminal.pending())
        self.polls()

    def turned_once(self):
        """On this bar, the old position was closed and the new one opened, each lot once, with a stop."""
        self.settle()
        deals = self.deals(self.terminal.broker.time)
        traded = [round(sum(deal.lots for deal in deals if deal.kind == kind), 8) for kind in ("out", "in", "reverse")]
        assert traded == [self.wanted(), self.wanted(), 0], self.log()[-3000:]
        assert all(position.stop for position in self.terminal.broker.positions() if position.magic == MAGIC)
        return True
