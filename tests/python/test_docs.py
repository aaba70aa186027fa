"""Each page's examples run in order in an empty folder, on short made-up histories and with brief training.

A Python or TOML block whose first line is `# NAME.py` or `# NAME.toml` is saved under that name. Histories and
models that a page takes for granted are made. A command that needs a terminal,
a journal or a cluster only has its options and settings checked.

Links must lead somewhere, and the reference must name every setting, command and option.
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
from pydantic import BaseModel

from bot.cli import COMMANDS, options
from bot.config import Config, load
from bot.data import demo
from bot.data.history.locating import locate
from bot.data.typical import plausible
from tests.cli.running import run

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
REFERENCE = [page.read_text("utf-8") for page in ROOT.glob("docs/reference/**/*.md")]
CODE_BLOCK = re.compile(r"(?ms)^ *```(\w*)\n(.*?)^ *```")
SHARED_OPTIONS = {"--config", "--set", "--json", "--help"}
ON_HISTORY = ("init", "inspect", "replay", "train", "validate", "optimize", "challenge")
BRIEF = """
evd = { passes = 1, agents = 1, updates_per_bar = 0.1 }
genetic = { generations = 2, population = 8 }
validation = { folds = 2, seeds = 1 }
"""
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


@functools.cache
def history():
    """One week in each half of the years from 2015 to 2025."""
    bars, expected = demo.plant(demo.trend, 0, 120 * 22, start=int(pd.Timestamp("2015-01-05").timestamp()))
    bars["time"] += np.arange(len(bars)) // 120 * 25 * 7 * 86_400
    return demo.Planted(bars, expected)


def supply_histories(code):
    for symbol, name in re.findall(r"(\w+=)?([\w/.]+\.csv)", code):
        low, high = plausible(locate(symbol + name, Config()).symbol) or (1, 1)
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


@every_page
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    planted = history()
    monkeypatch.setattr(demo, "plant", lambda *_, **__: planted)
    Path("empty").mkdir()
    Path("config.toml").write_text(BRIEF)
    variables = {"__name__": "example"}
    for language, code in CODE_BLOCK.findall(page.read_text("utf-8")):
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


def prose(page):
    return CODE_BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.+)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@every_page
def test_links_lead_to_files_and_headings(page):
    links = re.findall(r"\]\((?!\w+:)([^)]+)\)", prose(page))
    assert [link for link in links if not leads_somewhere(link, page)] == []


def setting_names(table, prefix=""):
    for name, value in table:
        if isinstance(value, BaseModel):
            yield from setting_names(value, f"{prefix}{name}.")
        else:
            yield prefix + name


def test_the_reference_names_every_setting():
    """In full, as `risk.lots`. A table whose keys the user chooses counts as named by `[symbols.NAME]` or the like."""
    text = "\n".join(REFERENCE)
    missing = [name for name in setting_names(Config()) if not re.search(rf"`{name}`|`\[{name}[].]", text)]
    assert missing == []


@pytest.mark.parametrize("command", COMMANDS)
def test_the_reference_has_a_heading_for_every_command_and_names_its_options(command):
    pages = [text for text in REFERENCE if f"# `{command}`\n" in text]
    assert len(pages) == 1, f"One page of the reference needs the heading `{command}`."
    offered = set(re.findall(r"(?m)^  (?:-\w, )?(--[\w-]+)", run(command, "--help").out))
    assert offered >= SHARED_OPTIONS
    assert offered - SHARED_OPTIONS - set(re.findall(r"--[\w-]+", pages[0])) == set()
