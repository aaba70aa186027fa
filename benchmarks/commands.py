"""Runs the bot's commands as a user would, and watches what they cost."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import psutil

ROOT = Path(__file__).parents[1]


class Cost(NamedTuple):
    seconds: float
    gigabytes: float
    """At the peak, with its helpers."""


def watched(*words: str | Path, checkout: Path = ROOT) -> tuple[dict[str, Any], Cost]:
    """The command's JSON answer. Start-up is included."""
    start, peak = time.perf_counter(), 0
    with TemporaryFile() as answer, TemporaryFile() as remarks:
        line, found = [sys.executable, "-m", "bot", *words, "--json"], os.environ | {"PYTHONPATH": str(checkout)}
        command = psutil.Popen(line, stdout=answer, stderr=remarks, env=found)
        while command.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = command, *command.children(recursive=True)
                peak = max(peak, sum(each.memory_info().rss for each in family))
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                command.wait(0.1)
        cost = Cost(time.perf_counter() - start, peak / 1e9)
        for file in answer, remarks:
            file.seek(0)
        if command.returncode:
            raise RuntimeError(remarks.read().decode())
        return json.load(answer), cost
