"""The owner's commands, the state folder and the settings in force."""

import json
import shutil
import time

import pytest

from bot.brokers.port import Order
from bot.live.in_force import ConfigWatch
from bot.live.status import read_status
from bot.research.hindrances import hindrances
from strategies import Plan
from tests.brokers.markets import HOUR
from tests.cli.running import run
from tests.engine.plays import START, Script, market
from tests.live.learners import QUICK

BOTH = "market.symbols=['EURUSD', 'GBPUSD']"


@pytest.fixture
def two(terminal_for, bench_on):
    """A bot that wants nothing on the first bar, and then a long in each of two symbols."""
    terminal = terminal_for([market(*[0] * 9, symbol=name, calm=1010) for name in ("EURUSD", "GBPUSD")], START)
    bench = bench_on(terminal, BOTH, strategies={"EURUSD": Script(0, 1), "GBPUSD": Script(0, 1)})
    bench.settle()
    return bench


def command(bench, *words):
    return run(*words, "--set", f"live.state_dir='{bench.folder.path}'")


def held(bench):
    return sorted(position.symbol for position in bench.terminal.broker.positions())


def test_one_symbol_is_paused_and_resumed(two):
    assert "in GBPUSD until `resume`" in command(two, "pause", "gbpusd").out
    two.bars(1)
    assert held(two) == ["EURUSD"] and "PAUSED: no position is opened in GBPUSD" in command(two, "status").out
    assert command(two, "resume", "GBPUSD", "--json").json["lifted"] == ["pause in GBPUSD"]
    two.poll()
    assert held(two) == ["EURUSD", "GBPUSD"]
    assert "EURUSD, GBPUSD" in command(two, "pause", "USDJPY").refusal


def test_resuming_one_symbol_does_not_lift_the_pause_of_all(two):
    command(two, "pause")
    assert "still holds" in command(two, "resume", "EURUSD").out
    two.bars(1)
    assert held(two) == []


def test_a_pause_ends_at_its_time_on_the_servers_clock_also_after_a_restart(two):
    assert "has already passed" in command(two, "pause", "--until", "2024-01-15 09:00").refusal
    command(two, "pause", "--until", "2024-01-15 13:00")
    two.stop()
    two.bars(2)
    assert held(two) == []
    two.bars(1)
    two.poll()
    assert len(held(two)) == 2 and not read_status(two.folder)["paused"]


def test_a_pause_ends_after_its_length(two, monkeypatch):
    assert "such as 90m" in command(two, "pause", "--for", "soon").refusal
    command(two, "pause", "--for", "2h")
    two.bars(1)
    assert held(two) == []
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + 2 * HOUR + 5)
    two.poll()
    assert len(held(two)) == 2


def test_flatten_closes_one_symbol_and_leaves_the_other_trading(two):
    two.bars(1)
    two.stop()
    assert "holds nothing in GBPUSD" in command(two, "flatten", "GBPUSD", "--set", BOTH).out
    two.bars(1)
    assert held(two) == ["EURUSD"]


@pytest.mark.parametrize("trouble", ["journal", "newer journal", "address", "setting", "strategy", "folder"])
def test_flatten_needs_only_the_terminal_and_the_magic_number(two, trouble):
    two.bars(1)
    two.journal.db.user_version += 99 * (trouble == "newer journal")
    two.stop()
    if trouble == "journal":
        two.folder.journal.write_bytes(b"garbage" * 1000)
    if trouble == "folder":
        shutil.rmtree(two.folder.path)
        two.folder.path.write_text("in the way")
    wrong = {"address": "notify.urls=['nonsense']", "setting": "risk.lots=-1", "strategy": "strategy=gone.py"}
    result = command(two, "flatten", "--set", wrong.get(trouble, "risk.lots=1"))
    assert (result.status, held(two)) == (0, []), result
    assert not two.folder.flatten.exists() and two.folder.paused.exists() == (trouble != "folder")


def test_a_position_that_two_bots_share_on_a_netting_account_is_reported(scripted):
    bench = scripted([0] * 3, [1], hedging=False)
    bench.settle()
    bench.terminal.broker.send(Order("EURUSD", 0.1, magic=7))
    bench.poll(2)
    bench.stop()
    result = command(bench, "flatten")
    assert "EURUSD stays open" in result.err and "nothing of its own" in result.out


def test_a_state_folder_that_is_deleted_is_written_anew_with_its_pause_and_its_model(scripted):
    bench = scripted([0] * 4, [0], QUICK, "strategy='genetic'")
    bench.strategies = {}
    bench.settle()
    bench.folder.paused.touch()
    bench.bars(1)
    try:
        shutil.rmtree(bench.folder.path)
    except PermissionError:
        pytest.skip("this system lets nobody delete an open journal")
    bench.poll()
    bench.stop()
    bench.bars(1)
    assert any("has been written anew" in line for line in bench.told) and bench.folder.paused.exists()
    assert [decision.model for decision in bench.run().decided] == [1, 1, 1]


def test_an_edited_config_is_told_and_shown_in_status(scripted, tmp_path):
    bench, file = scripted([0] * 3, [1]), tmp_path / "config.toml"
    file.write_text("[risk]\nlots = 0.1")
    bench.settle()
    bench.bot._config_watch = ConfigWatch(file)
    with bench.folder.claimed():
        for text, differs in ("[risk]\nlots = 0.1 # a remark", False), ("[risk]\nlots = 5", True):
            file.write_text(text)
            bench.poll(2)
            assert ("config.toml differs" in command(bench, "status").out) == differs
    assert sum("until it is restarted" in line for line in bench.told) == 1


def test_audit_goes_by_the_settings_in_force_and_the_journal_holds_no_secret(scripted):
    bench = scripted(
        [10, 20, 30, 40, 50, 60], [1], "strategy='hold'", "notify.heartbeat_url='http://127.0.0.1:9/SECRET'"
    )
    bench.strategies = {}
    bench.start()
    bench.bot.alerts.notifier.beat = lambda: None
    bench.settle()
    bench.bars(3)
    found = json.loads(command(bench, "audit", "--set", "risk.lots=5", "--json").out)["replay"]
    assert (found["bars"], found["disagreement"]) == (3, None)
    bench.stop()
    assert b"SECRET" not in bench.folder.journal.read_bytes()
    bench.config = bench.config.model_copy(update={"risk": bench.config.risk.model_copy(update={"lots": 0.2})})
    bench.start()
    bench.bot.alerts.notifier.beat = lambda: None
    bench.bars(1)
    assert "The settings changed at 2024-01-15T13:00:00" in command(bench, "audit").out


def test_an_account_on_the_exchange_model_is_refused(scripted):
    bench = scripted([0] * 3, [1])
    bench.terminal.margin_mode = 1
    assert "exchange model" in command(bench, "live", "--once", "--strategy", "hold").refusal


def test_a_reason_is_never_parsed(scripted):
    bench = scripted([0] * 3, [Plan(1, "waiting for the broker to confirm; cut to 5 lots by risk.max_total_lots")])
    assert bench.settle() and list(hindrances(bench.run())) == []
