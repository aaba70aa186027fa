"""The owner changes the settings, the state or the account between two runs of `live --once`."""

import shutil
from pathlib import Path

import pytest

from bot.brokers.port import Order
from bot.journal.run import read_run
from tests.brokers.markets import walk
from tests.cli.running import run
from tests.engine.plays import START, market
from tests.live.learners import trained


@pytest.fixture
def terminal(terminal_for, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return terminal_for(
        [market(*[0] * 10, *[-30] * 5, calm=1010), market(*[0] * 15, symbol="GBPUSD", calm=1010)], START
    )


def once(strategy, *settings):
    words = [word for setting in ("live.settle_seconds=0.05", *settings) for word in ("--set", setting)]
    return run("live", "--once", "--model" if strategy.endswith(".safetensors") else "--strategy", strategy, *words)


def lots(terminal):
    return [position.lots for position in terminal.broker.positions()]


def models(*names):
    for seed, name in enumerate(names):
        trained("genetic", walk(600, seed=seed), 600, Path(name))
    return names


def test_a_new_state_does_not_stack_on_a_position_that_it_adopts(terminal):
    Path("three.py").write_text("def decide(bars, situation):\n    return 3\n")
    for folder in "state", "other":
        once("three.py", "risk.lots=0.05", f"live.state_dir='{folder}'")
        assert lots(terminal) == [0.15]
        terminal.advance()
    once("flat", "live.state_dir='other'")
    assert lots(terminal) == []


def test_a_restored_backup_does_not_bring_back_an_old_size(terminal):
    once("hold", "risk.lots=0.3")
    shutil.copytree("state", "backup")
    for strategy in "flat", "hold":
        terminal.advance()
        once(strategy)
    for _ in range(7):
        terminal.advance()
        once("hold", "live.state_dir='backup'")
    assert lots(terminal) == [0.01]


@pytest.mark.parametrize(("then", "held"), [("hold", [0.01]), ("flat", [])])
def test_an_entry_that_had_to_wait_goes_with_its_strategy(terminal, then, held):
    run("flatten")
    once("hold")
    run("resume")
    once(then)
    assert lots(terminal) == held


def test_a_model_rolled_back_decides_no_further_bar(terminal):
    for model in models("a.safetensors", "b.safetensors"):
        once(model)
        terminal.advance()
    assert run("rollback").status == 0
    assert "already waiting" in run("rollback").refusal
    once("b.safetensors")
    assert [decision.model for decision in read_run(Path("state")).decided] == [1, 2, 3]


def test_a_rollback_is_dropped_if_the_config_has_replaced_the_model_too(terminal):
    for model in models("a.safetensors", "b.safetensors"):
        once(model)
        terminal.advance()
    run("rollback")
    said = once("a.safetensors").err
    assert "rollback is dropped" in said and "a rollback to" not in said
    once("hold")
    assert "No model" in run("rollback").refusal


@pytest.mark.parametrize("setting", ["live.magic=7", "market.timeframe=M15"])
def test_flatten_closes_whatever_the_settings_have_become(terminal, setting):
    once("hold")
    assert "`flatten`" in once("hold", setting).refusal
    assert (run("flatten", "--set", setting).status, lots(terminal)) == (0, [])


def test_a_limit_closes_a_symbol_that_is_no_longer_listed(terminal):
    once("hold", "risk.lots=1", "risk.stop_atr=0")
    for _ in range(12):
        terminal.advance()
    assert "Halted" in once("flat", "market.symbols=['GBPUSD']").err
    assert lots(terminal) == []


def test_yesterdays_resume_does_not_lift_todays_halt(terminal_for, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    terminal = terminal_for([market(0, *[-30] * 25, *[-60] * 3, calm=1010)], START)
    terminal.broker.send(Order("EURUSD", 1, 0))
    once("flat")
    for _ in range(2):
        terminal.advance()
    assert "daily limit" in once("flat").err
    run("resume")
    for _ in range(25):
        terminal.advance()
    once("hold")
    assert (run("status", "--json").json["halt"], lots(terminal)) == ("daily", [1])


def test_flatten_names_a_position_that_has_become_the_owners(terminal_for, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    terminal = terminal_for([market(0, 0, calm=1010)], START, hedging=False)
    once("hold")
    terminal.trade_by_hand("EURUSD", 0.02)
    assert "EURUSD stays open" in run("flatten").err
