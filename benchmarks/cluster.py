"""Two one-core workers against one, on loopback: the whole of `validate`, and of a population's `train`.

python -m benchmarks.cluster [--only TEXT]
"""

import argparse
import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from distributed import Client

ROOT = Path(__file__).parents[1]
TARGET = 1.7
LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
REFERENCE = [
    *("--strategy", "genetic", "--set", "genetic.population=128", "--set", "genetic.patience=0"),
    *("--set", "genetic.layers=[{kind='dense', size=64}, {kind='dense', size=32}]", "--set", "genetic.window=20"),
]
"""128 nets of 240-64-32-3."""
WORK = {
    "validate, default genetic": ["validate", "--strategy", "genetic"],
    "validate, default evd": ["validate", "--strategy", "evd"],
    "train, default genetic": ["train", "--strategy", "genetic"],
    "train, 128 nets of 240-64-32-3": ["train", *REFERENCE],
    "train, 512 such nets": ["train", *REFERENCE, "--set", "genetic.population=512", "--set", "genetic.generations=60"],
}
BRIEF = "--to", "2017-07-01", "--set", "genetic.generations=2", "--set", "validation.seeds=1"


@contextmanager
def loopback_cluster(folder: Path, workers: int):
    """Yields the address of a real scheduler, and its worker processes. Each is held to a core where the system can."""
    card = folder / "scheduler.json"
    # By default Dask knocks on a dead worker's door for 30 s.
    environment = os.environ | {"PYTHONPATH": str(ROOT), "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "3s"}
    with ExitStack() as stack:
        log = stack.enter_context((folder / "dask.log").open("wb"))

        def start(*words):
            command = [sys.executable, "-m", "dask", *words, "--scheduler-file", str(card), *LOOPBACK]
            process = psutil.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
            stack.callback(stop, process)
            return process

        start("scheduler", "--port", "0")
        started = [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(workers)]
        if hasattr(psutil.Process, "cpu_affinity"):
            for process, core in zip(started, psutil.Process().cpu_affinity(), strict=False):
                process.cpu_affinity([core])
        deadline = time.monotonic() + 120
        while not card.exists():
            assert time.monotonic() < deadline, (folder / "dask.log").read_text("utf-8")
            time.sleep(0.1)
        with Client(scheduler_file=str(card), set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=120)
            address = client.scheduler.address
        yield address, started


def stop(process):
    if process.poll() is None:
        process.kill()
        process.wait()


def timed(words, workers: int) -> float:
    """A short run first has the workers import the bot and build its kernels."""
    with TemporaryDirectory() as folder, loopback_cluster(Path(folder), workers) as (address, _):
        command = [sys.executable, "-m", "bot", *words, "--scheduler", address]
        options = {"cwd": folder, "env": os.environ | {"PYTHONPATH": str(ROOT)}, "capture_output": True, "check": True}
        subprocess.run([*command, *BRIEF], **options)
        began = time.perf_counter()
        subprocess.run(command, **options)
        return time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="rows whose name has this text")
    only = parser.parse_args().only
    print("| Command | One worker | Two workers | Speed-up |\n|---|---|---|---|")
    slowest = float("inf")
    for name in [name for name in WORK if only in name]:
        one, two = (timed(WORK[name], workers) for workers in (1, 2))
        print(f"| {name} | {one:.1f} s | {two:.1f} s | {one / two:.2f} |", flush=True)
        slowest = min(slowest, one / two)
    return int(slowest < TARGET)


if __name__ == "__main__":
    sys.exit(main())
