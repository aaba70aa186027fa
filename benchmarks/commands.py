"""Runs the bot's commands as a user would, and watches what they cost."""

import json
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import psutil


class Cost(NamedTuple):
    seconds: float
    gigabytes: float
    """At the peak."""


def watched(*words: str | Path) -> tuple[dict[str, Any], Cost]:
    """The command's JSON answer. Start-up is included."""
    start, peak = time.perf_counter(), 0
    with TemporaryFile() as answer, TemporaryFile() as remarks:
        command = psutil.Popen([sys.executable, "-m", "bot", *words, "--json"], stdout=answer, stderr=remarks)
        while command.poll() is None:
            with suppress(psutil.NoSuchProcess):  # on Windows, a child of the environment's launcher does the work
                family = command, *(command.children() if psutil.WINDOWS else ())
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.02)
        cost = Cost(time.perf_counter() - start, peak / 1e9)
        for file in answer, remarks:
            file.seek(0)
        if command.returncode:
            raise RuntimeError(remarks.read().decode())
        return json.load(answer), cost
