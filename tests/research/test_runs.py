import webbrowser
from pathlib import Path

import pytest

from bot import api
from tests.cli.running import run
from tests.research.samples import frictionless, market, saved

SOURCE = """from strategies import parameter
LAG = parameter("lag", 3)
WARMUP = 30
def decide(bars, situation):
    return 1 if bars["close"][-1] > bars["close"][-LAG] else -1
"""


@pytest.fixture
def data():
    Path("mine.py").write_text(SOURCE)
    return "--data", saved(market(frictionless(), count=500)), "--strategy", "mine.py", "--json"


def test_each_run_is_kept_and_two_can_be_compared(data, monkeypatch):
    first = run("validate", *data, "--set", "notify.urls=['json://secret.invalid']").json
    page = Path(first["report"]).read_bytes()
    Path("mine.py").write_text(SOURCE.replace("else -1", "else 0"))
    saved(market(frictionless(), count=500, seed=2))
    second = run("validate", *data, "--set", "parameters.lag=5", "--set", "risk.stop_atr=2").json

    newer, older = run("runs", "--json").json["runs"]
    assert [each["figures"]["net_profit"] for each in (older, newer)] == [first["net_profit"], second["net_profit"]]
    assert Path(older["report"]).read_bytes() == page != Path(second["report"]).read_bytes()
    assert "secret" not in Path("state/runs/1/run.json").read_text()
    assert "notify" not in Path("state/runs/1/run.json").read_text()
    compared = run("runs", 1, "last", "--json").json
    changes = {each["name"]: (each["first"], each["second"]) for each in compared["differences"]}
    assert (changes["parameters.lag"], changes["risk.stop_atr"]) == ((3, 5), (3, 2))
    assert "EURUSD.fingerprint" in changes
    assert "risk.max_units" not in changes
    assert '+    return 1 if bars["close"][-1] > bars["close"][-LAG] else 0' in run("runs", 1, 2).out

    monkeypatch.setattr(webbrowser, "open", (opened := []).append)
    assert "fingerprint" in run("runs", 1, "--open").out
    assert opened == [Path(older["report"]).resolve().as_uri()]


def test_the_oldest_go_once_the_size_is_reached_and_an_unfinished_one_is_not_listed(data):
    api.replay(api.load_bars("EURUSD.csv"), "crossover")
    room = 2.5 * Path("state/runs/1/report.html").stat().st_size / 10**6
    Path("state/runs/2").mkdir()
    for _ in range(2):
        assert run("replay", *data, "--set", f"runs.keep_mb={room}").status == 0
    assert [each["number"] for each in run("runs", "--json").json["runs"]] == [4, 3]
    assert "no run 1 in" in run("runs", 1).refusal
    assert "mine.py" in run("runs").out


def test_nothing_is_saved_with_no_room(data):
    assert run("replay", *data, "--set", "runs.keep_mb=0").json["report"] is None
    assert "No run has been saved" in run("runs").out
