"""`live` as a process of its own, and the commands that go with it from a second shell."""

import json
import os
import signal
import subprocess
import sys

import pytest

from bot.brokers.port import Order
from bot.journal.folder import StateFolder
from bot.live.status import read_status
from tests.brokers.markets import walk
from tests.cli.running import run
from tests.live.learners import trained
from tests.live.rig import ROOT, Command

PASSWORD = "pa55-w0rd-to-hide"


@pytest.fixture
def terminal(terminal_for):
    market = walk(1100)
    return terminal_for([market], int(market.bars["time"][1010]))


@pytest.fixture
def state(tmp_path):
    return "--set", f"live.state_dir='{tmp_path / 'state'}'"


def lots(terminal):
    return [position.lots for position in terminal.broker.positions()]


def test_the_running_bot_obeys_a_second_shell_and_stops_cleanly(terminal, tmp_path, state, monkeypatch):
    monkeypatch.setenv("MT5_PASSWORD", PASSWORD)
    terminal.password = PASSWORD
    terminal.trade_by_hand("EURUSD", -0.05)
    with Command(terminal, tmp_path, "--strategy", "hold", "--set", f"terminal.login={terminal.login}") as bot:
        assert bot.start().settle()
        status = run("status", *state, "--json").json
        assert status["alive"] and [position["lots"] for position in status["positions"]] == [0.01]
        assert status["symbols"]["EURUSD"]["decision"]["reason"] == "buy and hold"
        assert 190 < status["room"]["daily"] < 200
        for folder in state, ("--set", f"live.state_dir='{tmp_path / 'other'}'"):
            assert "Another copy" in run("live", *folder, "--strategy", "hold").refusal

        assert run("flatten", *state).status == 0
        bot.bars(2)
        assert lots(terminal) == [-0.05]
        assert "PAUSED" in run("status", *state).out
        assert run("resume", *state, "--json").json["lifted"] == ["pause"]
        bot.await_line("The pause is over")  # a poll that began before would still find the next bar paused
        bot.bars(1)
        assert lots(terminal) == [-0.05, 0.01]
        assert "by: flatten" in run("audit", *state).out

        if sys.platform != "win32":
            bot.process.send_signal(signal.SIGTERM)
            assert bot.process.wait(30) == 0
            assert "Still open" in bot.output and "EURUSD long 0.01" in bot.output
    assert not run("status", *state, "--json").json["alive"]
    assert bot.folder.log.read_text(encoding="utf-8").count(": buy and hold") >= 4
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and PASSWORD.encode() in path.read_bytes()]
    assert run("flatten", *state).status == 0
    assert lots(terminal) == [-0.05]


def test_with_no_model_it_trains_first_and_a_restart_keeps_that_model(terminal, state):
    quick = "--strategy", "genetic", "--set", "genetic.generations=2", "--set", "genetic.population=8"
    assert "Training genetic on the terminal's 1,010 bars" in run("live", "--once", *quick, *state).err
    terminal.advance()
    again = run("live", "--once", *quick, *state, "--json")
    assert "Training" not in again.err and again.json["symbols"]["EURUSD"]["model"]["number"] == 1
    assert "no earlier model" in run("rollback", *state).refusal


def test_a_dry_run_sends_nothing_and_once_trades_a_bar_once(terminal, state):
    assert "dry run" in run("live", "--once", "--dry-run", "--strategy", "hold", *state).err
    assert not terminal.requests
    for _ in range(2):
        assert run("live", "--once", "--strategy", "hold", *state).status == 0
    assert len(terminal.requests) == 1


def test_nothing_done_to_a_dry_runs_state_touches_the_real_position(terminal, tmp_path, state):
    for dry in (), ("--dry-run",):
        run("live", "--once", "--strategy", "hold", *state, *dry)
    its_state = "--set", f"live.state_dir='{tmp_path / 'state' / 'dry-run'}'"
    assert run("status", *its_state).out.startswith("The dry run is NOT RUNNING")
    for command in ["flatten"], ["live", "--once", "--strategy", "flat"]:
        assert "dry run's state" in run(*command, *its_state).refusal
    assert lots(terminal) == [0.01]


def test_a_dry_run_may_watch_a_real_account(terminal, state):
    terminal.trade_mode = 2
    assert run("live", "--once", "--dry-run", "--strategy", "hold", *state, "--json").json["real"]
    assert not terminal.requests


def test_flatten_says_when_no_bot_has_used_the_folder(terminal, state):
    terminal.broker.send(Order("EURUSD", 0.1, 5))
    assert "live.magic = 3038" in run("flatten", *state).err
    assert lots(terminal) == [0.1]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a termination signal")
def test_status_tells_that_the_bot_is_waiting_for_the_terminal(terminal, tmp_path, state):
    terminal.connected, seen = False, []

    def look(call):
        seen.append(read_status(StateFolder(tmp_path / "state"))["troubles"])
        if len(seen) == 20:
            os.kill(os.getpid(), signal.SIGTERM)

    terminal.after = look
    run("live", "--strategy", "hold", *state, "--set", "live.poll_seconds=0.01")
    assert "Connection" in seen[19]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_flatten_starts_and_closes_on_a_disk_that_takes_no_byte(terminal, state):
    run("live", "--once", "--strategy", "hold", *state)
    full = "import resource as r, runpy; r.setrlimit(r.RLIMIT_FSIZE, (0, 0)); runpy.run_module('bot', {}, '__main__')"
    ended = subprocess.run([sys.executable, "-B", "-c", full, "flatten", *state], cwd=ROOT, capture_output=True)
    assert (ended.returncode, lots(terminal), b"Traceback" in ended.stderr) == (0, [], False)
    assert "sold 0.01" in run("live", "--once", "--strategy", "hold", *state).err


def test_resume_lifts_a_halt_while_the_bot_is_down(terminal, state):
    once = "live", "--once", "--strategy", "hold", *state, "--set", "live.settle_seconds=0.05", "--json"
    run(*once)
    terminal.broker.ledger.balance -= 1500
    assert run(*once).json["positions"] == []
    assert "HALTED by the drawdown limit" in run("status", *state).out
    assert run("resume", *state, "--json").json["lifted"] == ["drawdown halt"]
    terminal.advance()
    run(*once)
    assert lots(terminal) == [0.01]


def test_audit_finds_a_missed_bar_dearer_costs_and_a_deal_that_differs(terminal, state):
    once = "live", "--once", "--strategy", "random", *state, "--set", "costs.slippage_points=0"
    for skip in 1, 1, 4, 1:
        run(*once)
        for _ in range(skip):
            terminal.advance()
    deals = terminal.broker.ledger.deals
    deals[2] = deals[2]._replace(profit=deals[2].profit + 1)
    result = run("audit", *state, "--json")
    findings = json.loads(result.out)
    assert "not running" in findings["replay"]["disagreement"]["why"]
    assert findings["costs"]["EURUSD"]["slippage_points"] == {"paid": 1, "assumed": 0}
    assert (result.status, findings["deals"]["different"]) == (1, [deals[2].id])


@pytest.mark.parametrize(
    ("switch", "setting", "cause"),
    [({"trade_mode": 2}, "risk.lots=1", "real money"), ({}, 'market.symbols=["NOSUCH"]', "NOSUCH")],
)
def test_a_mistake_in_the_set_up_ends_the_bot_before_any_order(terminal, state, switch, setting, cause):
    vars(terminal).update(switch)
    assert cause in run("live", "--strategy", "hold", *state, "--set", setting).refusal
    assert not terminal.requests


def test_exploring_is_refused_on_a_real_account_but_keeps_no_position_from_being_closed(terminal, state):
    terminal.trade_mode, real = 2, (*state, "--set", "terminal.allow_real=true", "--set", "evd.explore=true")
    assert "evd.explore" in run("live", "--once", *real).refusal
    terminal.broker.send(Order("EURUSD", 0.1, 3038))
    assert (run("flatten", *real).status, lots(terminal)) == (0, [])


def test_a_model_of_a_synthetic_market_trades_a_demo_account_but_never_real_money(terminal, tmp_path, state):
    trained("genetic", walk(600)._replace(synthetic=True), 600, path := tmp_path / "model.safetensors")
    live, model = ("live", "--once", *state, "--set", "terminal.allow_real=true"), ("--model", path)
    terminal.trade_mode = 2
    assert "synthetic" in run(*live, *model).refusal
    assert not list((tmp_path / "state").rglob("*.safetensors"))  # or a restart or a rollback could take it up
    terminal.trade_mode = 0
    assert run(*live, *model).status == 0
    terminal.trade_mode = 2
    assert "synthetic" in run(*live, "--strategy", "genetic").refusal


@pytest.mark.skipif(sys.platform == "win32", reason="needs a termination signal")
def test_stopped_without_an_answer_from_the_broker_it_does_not_claim_to_be_flat(terminal, state):
    terminal.connected = False
    terminal.after = lambda call: call == "initialize" and os.kill(os.getpid(), signal.SIGTERM)
    assert "the account cannot be read" in run("live", "--strategy", "hold", *state).err.splitlines()[-1]


@pytest.mark.parametrize("command", ["status", "pause", "resume", "audit", "rollback"])
def test_a_folder_that_no_bot_has_used_is_named(command, state):
    assert "no journal" in run(command, *state).refusal
