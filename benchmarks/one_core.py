"""Does live's background training leave a one-core VPS to the terminal? `python -m benchmarks.one_core`

Everything is held to one core. This process stands in for the terminal: it sleeps, wakes, and has some work to do.
A busy loop at normal priority shows what a neighbour that does not give way would cost.
"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

TICKS, PAUSE, WORK = 200, 0.05, 0.01
START_UP = 8
AS_IN_LIVE = "import runpy, bot.models.priority as p; p.give_way(); runpy.run_module('bot', run_name='__main__')"
"""The `train` command at the priority of live's training."""


def answer_times() -> np.ndarray:
    """From when each tick is due until its work is done."""
    times = []
    for _ in range(TICKS):
        due = time.perf_counter() + PAUSE
        time.sleep(PAUSE)
        done = time.thread_time() + WORK
        while time.thread_time() < done:
            pass
        times.append(time.perf_counter() - due)
    return np.array(times)


def main() -> None:
    own = psutil.Process()
    own.cpu_affinity(own.cpu_affinity()[:1])
    print(f"| Beside it | {1e3 * WORK:.0f} ms of work take, median | At worst |\n|---|---|---|")
    with TemporaryDirectory() as folder:
        train = "-c", AS_IN_LIVE, "train", "--out", Path(folder, "model.safetensors"), "--strategy"
        neighbours = {
            "nothing": ("-c", "import time; time.sleep(600)"),
            "training of `evd`": (*train, "evd", "--set", "evd.passes=100"),
            "training of the article's population": (*train, "genetic", "--set", "genetic.preset=article"),
            "a busy loop at normal priority": ("-c", "while True: pass"),
        }
        for name, words in neighbours.items():
            with subprocess.Popen([sys.executable, *words], stderr=subprocess.DEVNULL) as neighbour:
                time.sleep(START_UP)
                times, ended = 1e3 * answer_times(), neighbour.poll() is not None
                neighbour.kill()
            if ended:
                raise RuntimeError(f"{name} ended too early")
            print(f"| {name} | {np.median(times):.1f} ms | {times.max():.1f} ms |", flush=True)


if __name__ == "__main__":
    main()
