import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import bot
from bot.config import load
from bot.data.demo import noise, plant
from bot.data.history import load_market
from bot.journal.run import read_run
from bot.market.bars import iso
from bot.models.strategy_file import load_strategy
from bot.research.trials import is_seeded, settings_digest
from strategies.base import Situation
from tests.brokers.markets import walk
from tests.cli.running import run
from tests.fake_terminal.server import FakeTerminal
from tests.live.rig import Command

BARS = plant(noise, 5, 1500).bars


@pytest.fixture
def replay(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    pd.DataFrame(BARS).to_csv("EURUSD.csv")

    def replayed(source, *words, strategy="mine.py"):
        (tmp_path / "mine.py").write_text(source)
        return run("replay", "--data", "EURUSD.csv", "--strategy", strategy, "--json", *words)

    return replayed


CROSSOVER = """
WARMUP = 30
def decide(bars, situation):
    close = bars["close"]
    return 1 if close[-10:].mean() > close[-30:].mean() else -1
"""


def test_it_trades_like_the_built_in_strategy_of_the_same_rule(replay):
    own, built_in = replay(CROSSOVER).json, replay("", strategy="crossover").json
    assert own["trades"] == built_in["trades"] > 30
    assert own["net_profit"] == built_in["net_profit"]


def test_it_can_neither_see_later_bars_nor_change_any(replay):
    spy = """
import numpy as np
def spy(bars, situation):
    owner = bars
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    assert owner["time"].max() < situation.time
    answer = decide(bars, situation)
    bars["close"] = bars["open"] = 9
    print("seen")
    return answer
"""
    assert replay(CROSSOVER + spy, strategy="mine.py:spy").json["net_profit"] == replay(CROSSOVER).json["net_profit"]


def test_the_guards_hold_whatever_it_wants(replay):
    replay("def decide(bars, situation): return 500 * (-1) ** (situation.time // 3600), 'all in'", "--out", "out")
    decisions, trades = pd.read_csv("out/decisions.csv", parse_dates=["time"]), pd.read_csv("out/trades.csv")
    assert decisions["position"].abs().max() == 0.05
    assert not pd.to_datetime(trades["entry_time"]).dt.hour.isin([0, 1]).any()
    assert (trades["stop"] > 0).all()
    assert decisions["reason"].str.startswith("all in").sum() > 1000


def test_it_may_import_a_file_beside_it(replay, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/my_rules.py").write_text(CROSSOVER)
    (tmp_path / "lib/main.py").write_text("from my_rules import WARMUP, decide")
    assert replay("", strategy="lib/main.py").json["trades"] > 30


@pytest.mark.parametrize("indent", ["", "def decide(bars, situation):\n    "], ids=["at the top", "in decide"])
def test_each_file_gets_its_own_neighbours(tmp_path, indent):
    for folder, side in ("a", 1), ("b", -1):
        (tmp_path / folder / "lib").mkdir(parents=True)
        (tmp_path / folder / "params.py").write_text("from lib.side import SIDE\ncalls = []")
        (tmp_path / folder / "lib/side.py").write_text(f"SIDE = {side}")
        body = "params.calls.append(1); return params.SIDE * len(params.calls)"
        rest = f"    {body}" if indent else f"def decide(bars, situation): {body}"
        (tmp_path / folder / "main.py").write_text(f"{indent}import params\n{rest}")
    strategies = [load_strategy(str(tmp_path / folder / "main.py")) for folder in "aba"]
    assert [each.decide(BARS, Situation(0)).units for each in strategies * 2] == [1, -1, 1, 2, -2, 2]
    assert "params" not in sys.modules


def test_tuning_a_neighbour_counts_as_another_trial(tmp_path):
    (tmp_path / "mine.py").write_text(f"import params{CROSSOVER}")
    config, digests = load().using(str(tmp_path / "mine.py")), set()
    for period in 5, 10, 5:
        (tmp_path / "params.py").write_text(f"PERIOD = {period}")
        digests.add(settings_digest(config, [walk(50)], 0))
    assert len(digests) == 2


def test_files_in_the_working_folder_do_not_stand_in_for_the_bots_modules(replay, tmp_path):
    for name in "kernels", "random", "pandas":
        (tmp_path / f"{name}.py").write_text("raise SystemExit(9)")
    (tmp_path / "strategies.py").write_text(f"from strategies import Plan{CROSSOVER}")
    words = [sys.executable, "-m", "bot", "replay", "--data", "EURUSD.csv", "--strategy", "strategies.py", "--json"]
    environment = os.environ | {"PYTHONPATH": str(Path(bot.__file__).parents[1])}
    ended = subprocess.run(words, env=environment, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    assert json.loads(ended.stdout)["trades"] > 30


def test_a_reason_is_never_taken_for_the_bots_own_words(replay):
    reason = "long; cut to 0.01 lots by the margin; quiet hours"
    result = replay(f"def decide(bars, situation): return 1, {reason!r}", "--out", "out")
    assert result.json["warnings"] == replay("def decide(bars, situation): return 1").json["warnings"] == []
    assert pd.read_csv("out/decisions.csv")["reason"][100] == reason


@pytest.mark.parametrize("answer", ["None", "0.5", "float('nan')", "'long'", "bars['close']", "(1, 2)", "10**400"])
def test_a_bad_answer_is_named(replay, answer):
    assert "must return a whole number" in replay(f"def decide(bars, situation): return {answer}").refusal


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("\ndef decide(bars, situation):\n    return 1 / 0", "mine.py, line 3, failed at 2017-01-02T01:00:00: Zero"),
        ("def decide(:", "SyntaxError"),
        ("raise SystemExit", "line 1"),
        ("def act(bars, situation): return 1", "no function decide"),
        ("WARMUP = 5000\ndef decide(bars, situation): return 1", "WARMUP must be"),
    ],
)
def test_a_broken_file_is_one_line(replay, source, cause):
    assert cause in replay(source).refusal


def test_a_misspelt_strategy_gets_a_suggestion(replay):
    assert "Did you mean crossover?" in replay("", strategy="crosover").refusal
    assert "No such file" in replay("", strategy="other.py").refusal


def test_it_trades_live_as_in_replay(replay, tmp_path):
    start = int(BARS["time"][1100])
    replay(CROSSOVER, "--from", iso(start), "--out", "out")
    terminal = FakeTerminal([load_market("EURUSD.csv", load())], start=start)
    with terminal, Command(terminal, tmp_path, "--strategy", tmp_path / "mine.py") as live:
        assert live.start().settle()
        for _ in range(40):
            terminal.advance()
            assert live.settle()
        held = read_run(live.folder.path).decisions["position"].tolist()
    assert held == pd.read_csv("out/decisions.csv")["position"][:41].tolist()
    assert {0.01, -0.01} <= set(held)


def test_a_file_that_notepad_saved_as_unicode_runs(replay, tmp_path):
    (tmp_path / "wide.py").write_text(CROSSOVER, "utf-16")
    assert replay("", strategy="wide.py").json["net_profit"] == replay(CROSSOVER).json["net_profit"]


@pytest.mark.parametrize(("line", "seeded"), [("draw = SEED + 1", True), ("SEED = 7", False), ("", False)])
def test_only_a_file_that_reads_the_given_seed_is_tried_with_several(tmp_path, line, seeded):
    (tmp_path / "mine.py").write_text(f"{CROSSOVER}{line}")
    assert is_seeded(str(tmp_path / "mine.py")) == seeded
