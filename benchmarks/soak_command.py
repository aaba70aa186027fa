"""The real `live` command for 10,000 bars of a learning EVD agent, under seeded faults and SIGKILL.

python -m benchmarks.soak_command [SEED]

The seed fixes the market and the faults. Which step of the bot a fault meets also depends on timing.
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

from bot.config import load
from bot.config.broker import Simulator
from bot.engine.records import Decision
from bot.journal.database import Journal
from bot.journal.wording import obstacle_text
from bot.models.checkpoints import Checkpoints, teach
from tests.brokers.markets import walk
from tests.fake_terminal import FakeTerminal
from tests.live.learners import trained
from tests.live.rig import ROOT, Command
from tests.live.soak import ORDER_FAULTS, READS

HISTORY, BARS, LOTS = 1100, 10_000, 0.1
FAULTS, KILLS = 0.1, 0.005
"""The chance of each, per bar."""
SETTINGS = f"risk.lots={LOTS}", "risk.max_drawdown_percent=0", "terminal.timeout_seconds=1", "evd.min_t=-99"
ORDERS = [*ORDER_FAULTS.values(), {"answer": "hang", "filled": True}, {"answer": "die", "filled": True}]
ROUTINE = "quiet hours", "cooling down", "halted", "no entry fits"


class Trial:
    def __init__(self, terminal, bot, seed):
        self.terminal, self.bot, self.rng = terminal, bot, random.Random(seed)
        self.counts, self._fuse = Counter(), (None, 0)
        terminal.after = self._after_call

    def bar(self, may_kill):
        rng, terminal = self.rng, self.terminal
        with terminal.lock:
            if rng.random() < FAULTS:
                self.counts["faults"] += 1
                order, read = rng.choice(ORDERS), (rng.choice(READS), rng.choice(["none", "pipe"]))
                terminal.inject("order_send", **order) if rng.random() < 0.6 else terminal.inject(*read)
            if may_kill and rng.random() < KILLS:
                self._fuse = rng.choice([("order_send", 1), ("account_info", rng.randint(1, 20))])
            terminal.advance()
        deadline = time.monotonic() + 60
        while not (self._restarted() and self._as_decided()):
            assert time.monotonic() < deadline, self.bot.output[-3000:]
            time.sleep(0.003)
        assert not self.counts["duplicates"], self.bot.output[-3000:]

    def _restarted(self):
        if self.bot.settle():
            return True
        self.counts["restarts"] += 1
        assert self.counts["restarts"] <= self.counts["kills"], self.bot.output[-3000:]
        self.bot.start()
        return False

    def _as_decided(self):
        """The broker holds what was wanted, unless a risk rule says otherwise, and the journal knows each position."""
        with Journal(self.bot.folder) as journal, self.terminal.lock:
            (decision,), booked = journal.decisions("EURUSD", 1), journal.state.accounts.open
            positions = {position.id: position.lots for position in self.terminal.broker.positions()}
        held, unit = sum(positions.values()), journal.state.stances["EURUSD"].unit or LOTS  # less, near a limit
        right = held == decision.position and (
            held == decision.wanted * unit or obstacle_text(decision.obstacle).startswith(ROUTINE)
        )
        return right and positions == {id: position.lots for id, position in booked.items()}

    def _after_call(self, name):
        self.counts["duplicates"] += sum(abs(held.lots) for held in self.terminal.broker.positions()) > LOTS + 1e-9
        if name == self._fuse[0]:
            self._fuse = name, self._fuse[1] - 1
            if not self._fuse[1]:
                self.counts["kills"] += 1
                self.bot.kill()


def check_transitions(folder):
    """The first model, taught every journalled transition in one go, must equal the bot's last checkpoint."""
    checkpoints = Checkpoints(load(None, list(SETTINGS)), "EURUSD", folder.models)
    first, *_, last = checkpoints.times(1)
    with Journal(folder) as journal:
        experiences = journal.experiences("EURUSD", 1, first)
        assert len(experiences) == len(journal.all(Decision)) == BARS + 1, "a bar without its transition"
    teach(twin := checkpoints.take(1, first), [row for row in experiences if row[0] <= last])
    twin.save(path := folder.path / "twin.safetensors")
    assert path.read_bytes() == checkpoints.path(1, last).read_bytes(), "a transition was lost or repeated"


def soak(seed, folder):
    market, model, memory = walk(HISTORY + BARS + 1, seed=seed), folder / "model.safetensors", []
    trained("evd", market, HISTORY, model)
    words = [word for setting in SETTINGS for word in ("--set", setting)]
    with (
        FakeTerminal([market], Simulator(hedging=False), int(market.bars["time"][HISTORY])) as terminal,
        Command(terminal, folder, "--model", model, *words) as bot,
    ):
        trial = Trial(terminal, bot, seed)
        assert bot.start().settle(), bot.output
        for tenth in range(10):
            for _ in range(BARS // 10):
                trial.bar(may_kill=tenth < 6)  # a restart would hide a leak
            memory.append(psutil.Process(bot.process.pid).memory_info().rss / 1e6)
            print(f"{(tenth + 1) * BARS // 10:>6,} bars: memory {memory[-1]:.0f} MB", flush=True)
        bot.kill()
        terminal.clear_faults()
        command = [sys.executable, "-m", "bot", "audit", *bot.settings, *words, "--json"]
        audit = subprocess.run(command, cwd=ROOT, env=bot.environment(), stdout=subprocess.PIPE, check=True)
        deals = json.loads(audit.stdout)["deals"]["compared"]
        assert deals == len(terminal.broker.deals(0)) - 1, "the journal lacks deals"  # one is the first deposit
    check_transitions(bot.folder)
    assert memory[-1] - memory[-4] < 10, "memory grows"
    print(f"{trial.counts['faults']:,} faults, {trial.counts['kills']} kills, and {deals:,} deals as journalled")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        soak(int(sys.argv[1]) if sys.argv[1:] else 0, Path(folder))
