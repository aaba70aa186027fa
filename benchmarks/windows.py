"""Runs the installed build as a trader would on a Windows VPS: doctor, fetch, train, replay and live.

    python -m benchmarks.windows [--register-opencl]

It works in a folder with spaces and accents in its name, against the fake terminal. An administrator's process
needs `--register-opencl` once, which adds the embedded runtime to the registry. It runs on any system.
"""

import ctypes
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.brokers.markets import walk
from tests.brokers.processes import gone
from tests.fake_terminal import FakeTerminal

HISTORY, LIVE_BARS = 3000, 12
CONFIG = """
[evd]
min_t = -99
passes = 1
[genetic]
min_t = -99
generations = 5
[live]
poll_seconds = 0.05
"""


class Trial:
    def __init__(self, terminal, folder):
        self.terminal = terminal
        environment = os.environ | terminal.environment() | {"XDG_STATE_HOME": folder}
        self.where = {"cwd": folder, "env": environment, "stdin": subprocess.DEVNULL}

    def run(self, *words):
        began = time.monotonic()
        done = subprocess.run([sys.executable, "-m", "bot", *words, "--json"], capture_output=True, **self.where)
        assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")
        print(f"ok {time.monotonic() - began:5.1f} s  {' '.join(words)!a}", flush=True)
        return json.loads(done.stdout)

    def trade_until_killed(self, *words):
        """Lets the bot decide some bars, and then kills it while its host hangs."""
        terminal, quiet = self.terminal, {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([sys.executable, "-m", "bot", "live", *words], **self.where, **quiet) as bot:
            try:
                terminal.wait("positions_get", 10, timeout=120)
                for _ in range(LIVE_BARS):
                    terminal.advance()
                    terminal.wait("positions_get", 10, timeout=120)
                self.run("status")
                terminal.inject("account_info", "hang")
                while terminal.pending():
                    time.sleep(0.05)
            finally:
                bot.kill()
        assert all(map(gone, terminal.hosts)), "a host outlived the bot"
        print(f"ok          live for {LIVE_BARS} bars, then a kill", flush=True)


def main():
    elevated = sys.platform == "win32" and bool(ctypes.windll.shell32.IsUserAnAdmin())
    print(f"{sys.platform}, {'elevated' if elevated else 'not elevated'}", flush=True)
    market = walk(HISTORY + 100)
    with (
        tempfile.TemporaryDirectory(prefix="Mon robot à l'été ", ignore_cleanup_errors=True) as folder,
        FakeTerminal([market], start=market.bars["time"][HISTORY]) as terminal,
    ):
        (Path(folder) / "config.toml").write_text(CONFIG, encoding="utf-8")
        trial, data = Trial(terminal, folder), "données/EURUSD_H1.csv"
        trial.run("doctor", "--test-trade", *sys.argv[1:])
        assert trial.run("fetch", "--out", "données")["symbols"]["EURUSD"]["bars"] == HISTORY
        for learner in "genetic", "evd":
            model = f"modèles/{learner} été.safetensors"
            device = trial.run("train", "--data", data, "--strategy", learner, "--to", "2024-06-01", "--out", model)[
                "device"
            ]
            assert trial.run("replay", "--data", data, "--model", model, "--from", "2024-06-01", "--out", "résultats")[
                "bars"
            ]
        print(f"            on {device}", flush=True)
        trial.run("live", "--once")  # with no model, it trains in a process of its own
        trial.trade_until_killed()
        trial.run("audit")
        terminal.advance()
        trial.run("live", "--once", "--strategy", "hold")
        assert [position.lots for position in terminal.broker.positions()] == [0.01]
        trial.run("flatten")
        assert not terminal.broker.positions()


if __name__ == "__main__":
    main()
