"""Two ways to run the live bot in step with the fake terminal: in this process, and as the real command."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from bot.brokers.mt5.broker import Mt5Broker
from bot.brokers.port import Unavailable
from bot.config import load
from bot.engine.reasons import WAITING
from bot.journal.database import Journal
from bot.journal.folder import StateFolder
from bot.journal.run import read_run
from bot.live.alerts import Alerts
from bot.live.bot import LiveBot
from bot.live.in_force import keep_settings
from bot.live.lineup import load_strategies
from bot.live.notifier import Notifier
from bot.live.startup import claim_journal
from bot.market.news import Calendar
from bot.models.background import at_once
from kernels.errors import UserError

ROOT = Path(__file__).parents[2]


class Killed(BaseException):
    """Ends the bot where it stands: all that is not committed is lost."""


class Bench:
    """The live bot in this process, polled by hand. Each poll takes one second on its stopwatch."""

    def __init__(self, terminal, folder, *settings, strategies=None):
        """The terminal's environment must be this process's. `strategies` replace the configured ones, by symbol."""
        self.terminal, self.strategies = terminal, strategies or {}
        self.config = load(None, [{"strategy": "crossover", "live": {"state_dir": folder}}, *settings])
        self.folder, self.seconds, self.bot = StateFolder(folder), 0.0, None
        self.at = lambda point: None
        """Called before and after each send and each commit. It may raise Killed."""
        self.after_poll = lambda: None
        self.told, self.kills, self.broker = [], 0, None
        self.calendar = Calendar()
        terminal.stopwatch = self.stopwatch
        folder.mkdir(parents=True, exist_ok=True)

    def start(self):
        self.broker = broker = Mt5Broker(self.config, stopwatch=self.stopwatch)
        self.journal = journal = Journal(self.folder, writing=True)
        journal.db.pragma("synchronous", "OFF")  # only a loss of power could tell
        broker.send = self._watched("send", broker.send)
        journal.commit = self._watched("commit", journal.commit)
        notifier = Notifier(self.config.notify)
        notifier.tell = lambda line, urgent=False: self.told.append(line)
        alerts = Alerts(notifier, self.config.notify.trades, self.stopwatch)
        broker.terminal.on_new_link = alerts.relinked
        strategies = load_strategies(self.config, 0) | self.strategies
        claim_journal(journal, self.config, dry_run=False)
        self.bot = LiveBot(
            self.config,
            broker,
            broker.account(),
            journal,
            alerts,
            strategies,
            calendar=lambda tick: self.calendar,
            start_job=at_once,
            stopwatch=self.stopwatch,
        )
        keep_settings(self.config, journal)

    def stop(self):
        if self.broker:
            self.broker.close()
            self.journal.close()
            self.bot = self.broker = None

    def stopwatch(self):
        return self.seconds

    def poll(self, times=1):
        for _ in range(times):
            self.seconds += 1
            try:
                if not self.bot:
                    self.start()
                self.bot.poll()
            except Killed:
                self.kills += 1
                self.stop()
            except Unavailable:
                self.stop()
            self.after_poll()

    def settle(self, most=60):
        """Polls until every symbol has decided its bar and no order is waiting."""
        for _ in range(most):
            self.poll()
            if self.bot and self.bot.cycle.at_rest() and caught_up(self.journal, self.terminal):
                return True
        return False

    def bars(self, count):
        for _ in range(count):
            self.terminal.advance()
            assert self.settle()

    def fill_disk(self, full=True):
        """From now on, every write to the journal fails."""
        if self.bot:
            self.journal.db.pragma("query_only", int(full))

    def run(self):
        return read_run(self.folder.path)

    def _watched(self, name, call):
        def watched(*arguments):
            self.at(f"before {name}")
            result = call(*arguments)
            self.at(f"after {name}")
            return result

        return watched


class Command:
    """`python -m bot live` as a process of its own. Use it in a `with`; what it prints goes to `output`."""

    program = "-m", "bot"

    def __init__(self, terminal, folder, *words):
        self.terminal, self.folder, self.process = terminal, StateFolder(folder / "state"), None
        self.settings = ["--set", f"live.state_dir='{self.folder.path}'"]
        self.words = ["--set", "live.poll_seconds=0.005", "--set", "live.settle_seconds=0.2", *map(str, words)]
        self._output = folder / "output.txt"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def output(self):
        return self._output.read_text(encoding="utf-8")

    def start(self, *words):
        command = [sys.executable, *self.program, "live", *self.settings, *self.words, *words]
        with self._output.open("ab") as output:
            self.process = subprocess.Popen(command, cwd=ROOT, env=self.environment(), stdout=output, stderr=output)
        return self

    def environment(self):
        locks = str(self._output.parent)  # all fake terminals share a login
        return os.environ | self.terminal.environment() | {"PYTHONUTF8": "1", "XDG_STATE_HOME": locks}

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def settle(self, seconds=120):
        """Waits until the journal shows this bar decided and no order waiting. False if the bot ends first."""
        deadline = time.monotonic() + seconds
        while self.process.poll() is None:
            with suppress(UserError), Journal(self.folder) as journal:
                last = [decision for symbol in journal.state.symbols for decision in journal.decisions(symbol, 1)]
                waiting = journal.state.orders.unsettled or any(decision.obstacle == WAITING for decision in last)
                if not waiting and caught_up(journal, self.terminal):
                    return True
            assert time.monotonic() < deadline, self.output
            time.sleep(0.003)
        return False

    def await_line(self, text, seconds=60):
        deadline = time.monotonic() + seconds
        while text not in self.output:
            assert time.monotonic() < deadline, self.output
            time.sleep(0.003)

    def bars(self, count):
        for _ in range(count):
            self.terminal.advance()
            assert self.settle(), self.output


def caught_up(journal, terminal):
    with terminal.lock:
        symbols, broker = journal.state.symbols, terminal.broker
        return bool(symbols) and all(own.wish.bar == broker.quote(symbol).bar for symbol, own in symbols.items())
