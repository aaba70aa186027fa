"""The real `live` command against the fake terminal, with a strategy that turns round on every bar."""

import time

from bot.engine.records import Fill
from bot.journal.database import Journal
from tests.live.rig import Command

LOTS, MAGIC = 0.1, 3038
STRATEGY = "def decide(bars, situation):\n    return 1 if situation.time // 3600 % 2 else -1\n"
CONFIG = f"""
strategy = '%s'
risk = {{ lots = {LOTS}, stop_atr = 20, quiet_hours = [], daily_loss_percent = 20, max_drawdown_percent = 30 }}
live = {{ magic = {MAGIC} }}
terminal = {{ timeout_seconds = 0.5 }}
"""
# The command itself, on a PC whose clock is off by as many seconds as the names of the files in a folder add up to.
SKEWED = """
import datetime, os, sys, time
true_time, folder = time.time, sys.argv.pop(1)
time.time = lambda: true_time() + sum(map(int, os.listdir(folder)))
class Skewed(datetime.datetime):
    now = classmethod(lambda cls, zone=None: cls.fromtimestamp(time.time(), zone))
import apscheduler.schedulers.base, apscheduler.executors.base, bot.cli, bot.live.service
for module in apscheduler.schedulers.base, apscheduler.executors.base, bot.live.service:
    module.datetime = Skewed
sys.exit(bot.cli.main())
"""


class RunningBot(Command):
    def __init__(self, terminal, folder):
        self.skew, strategy, config = folder / "skew", folder / "turn.py", folder / "config.toml"
        self.skew.mkdir()
        strategy.write_text(STRATEGY, encoding="utf-8")
        config.write_text(CONFIG % strategy, encoding="utf-8")
        self.program = "-c", SKEWED, self.skew
        quick = "--set", "live.poll_seconds=0.002", "--set", "live.settle_seconds=0.04"
        super().__init__(terminal, folder, "--config", config, *quick)

    def wanted(self):
        return LOTS if self.terminal.broker.time // 3600 % 2 else -LOTS

    def held(self):
        with self.terminal.lock:
            return round(sum(p.lots for p in self.terminal.broker.positions() if p.magic == MAGIC), 8)

    def deals(self, since=0):
        with self.terminal.lock:
            return [deal for deal in self.terminal.broker.deals(since) if deal.magic == MAGIC]

    def journalled(self):
        with Journal(self.folder) as journal:
            return sorted(fill.id for fill in journal.all(Fill))

    def until(self, condition, seconds=30):
        deadline = time.monotonic() + seconds
        while not condition():
            assert self.process.poll() is None and time.monotonic() < deadline, self.output[-3000:]
            time.sleep(0.003)

    def polls(self, count=4):
        self.terminal.wait("terminal_info", 4 * count)

    def in_position(self):
        """Until the wanted position is held and journalled, and a few polls more for a second fill to show."""
        self.until(lambda: self.held() == self.wanted() and self.journalled() == [deal.id for deal in self.deals()])
        self.until(lambda: not self.terminal.pending())
        self.polls()

    def turned_once(self):
        """On this bar, the old position was closed and the new one opened, each lot once, with a stop."""
        self.in_position()
        deals = self.deals(self.terminal.broker.time)
        traded = [round(sum(deal.lots for deal in deals if deal.kind == kind), 8) for kind in ("out", "in", "reverse")]
        assert traded == [self.wanted(), self.wanted(), 0], self.output[-3000:]
        assert all(position.stop for position in self.terminal.broker.positions() if position.magic == MAGIC)
        return True
