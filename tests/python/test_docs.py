"""Each page's examples run in order in an empty folder, on short made-up histories and with brief training.

A Python or TOML block whose first line is `# NAME.py` or `# NAME.toml` is saved under that name. Histories and
models that a page takes for granted are made. A command that needs a terminal,
a journal or a cluster only has its options and settings checked.
"""

import functools
import importlib
import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bot.cli import options
from bot.config import load
from bot.data import demo
from bot.data.catalogue import known_symbol, plausible
from tests.cli.running import run

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ON_HISTORY = ("init", "inspect", "replay", "train", "validate")
BRIEF = """
evd = { passes = 1, agents = 1, updates_per_bar = 0.1 }
genetic = { generations = 2, population = 8 }
validation = { folds = 2, seeds = 1 }
"""


@functools.cache
def history():
    """One week in each half of the years from 2015 to 2025."""
    bars, expected = demo.plant(demo.trend, 0, 120 * 22, start=int(pd.Timestamp("2015-01-05").timestamp()))
    bars["time"] += np.arange(len(bars)) // 120 * 25 * 7 * 86_400
    return demo.Planted(bars, expected)


def supply_histories(code):
    for symbol, name in re.findall(r"(\w+=)?([\w/.]+\.csv)", code):
        low, high = plausible(known_symbol(symbol or name) or "EURUSD")
        frame = pd.DataFrame(history().bars).astype({"time": "datetime64[s]"})
        frame[["open", "high", "low", "close"]] *= (low * high) ** 0.5
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        frame.to_csv(name, index=False)


def run_command(words, monkeypatch):
    with monkeypatch.context() as patch:
        if words[0] not in ("--help", *ON_HISTORY) or "--scheduler" in words:
            module = importlib.import_module(f"bot.cli.{words[0]}")

            @functools.wraps(module.command)
            def check_only(config_file, overrides, **others):
                options.configure(None, overrides)

            patch.setattr(module, "command", check_only)
        elif words[0] == "init" and "--config" not in words:
            patch.chdir(Path("empty"))
        elif "--model" in words and not Path(model := words[words.index("--model") + 1]).exists():
            learner = "evd" if "evd" in model else "genetic"
            assert run("train", "--strategy", learner, "--to", "2019", "--out", model).status == 0
        result = run(*words)
    assert result.status == 0, f"{shlex.join(words)}\n{result.err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    planted = history()
    monkeypatch.setattr(demo, "plant", lambda *_, **__: planted)
    Path("empty").mkdir()
    Path("config.toml").write_text(BRIEF)
    variables = {"__name__": "example"}
    for language, code in re.findall(r"(?ms)^ *```(\w+)\n(.*?)^ *```", page.read_text("utf-8")):
        supply_histories(code)
        if named := re.match(r"# (\w+\.(py|toml))\n", code):
            Path(named[1]).write_text(code, "utf-8")
        if language == "toml":
            Path("example.toml").write_text(code, "utf-8")
            load(Path("example.toml"))
        elif language == "python" and not named:
            exec(compile(code, page.name, "exec"), variables)
        elif language == "sh":
            for line in re.findall(r"python -m bot (.+)", code.replace("\\\n", " ")):
                run_command(shlex.split(line, comments=True), monkeypatch)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!\w+:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
