import json

import numpy as np
import pytest

from bot.brokers.mt5 import checkup, trial
from tests.cli.running import run


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(checkup, "PATIENCE", 0.1)


def doctor(*words):
    """The exit status, and the checks by name."""
    result = run("doctor", "--json", "--set", "live.history_bars=150", *words)
    return result.status, {check["name"]: check for check in json.loads(result.out)["checks"]}


def failures(checks):
    return {name: check["fix"] for name, check in checks.items() if check["status"] == "failed"}


def test_a_sound_terminal_passes_and_gets_no_order(terminal):
    terminal.suffix = "[b]"
    result = run("doctor")
    assert result.status == 0
    for fact in (
        "Compute device",
        "7000000001 on Fake-Demo",
        "demo",
        "hedging",
        "EURUSD[b]",
        "fill or kill",
        "200 H1 bars",
    ):
        assert fact in result.out
    assert not terminal.requests


def test_each_failure_comes_with_its_own_fix(terminal):
    terminal.trade_mode, terminal.algo_trading, terminal.api_disabled, terminal.maxbars = 2, False, True, 50
    terminal.trade_allowed = terminal.trade_expert = False
    status, checks = doctor("--set", 'market.symbols=["EURUSD", "US30"]', "--set", "risk.lots=0.001", "--test-trade")
    fixes = {
        "Account": "allow_real",
        "Algo Trading": "button",
        "Python trading": "Python API",
        "Account trading": "investor",
        "Expert trading": "broker",
        "EURUSD lots": "risk.lots",
        "EURUSD history": "Max bars",
        "US30": "market.symbols",
        "Test trade": "first",
    }
    assert (status, list(failures(checks))) == (1, list(fixes))
    assert all(word in checks[name]["fix"] for name, word in fixes.items())
    assert not terminal.requests


def test_tells_a_missing_terminal_from_a_missing_connection(terminal):
    terminal.inject("initialize", "pipe")
    assert failures(doctor()[1]) == {"Terminal": "start it, and log in by hand"}
    terminal.connected = False
    assert list(failures(doctor()[1])) == ["Login"]


def test_a_test_trade_tries_each_kind_of_request_and_leaves_the_rest_alone(terminal, monkeypatch):
    monkeypatch.setattr(trial, "PATIENCE", 120)
    terminal.trade_by_hand("EURUSD", 0.5)
    terminal.inject("order_send", 10012, late=2)
    status, checks = doctor("--test-trade")
    assert status == 0 and [check["status"] for name, check in checks.items() if name.startswith("Test")] == ["ok"] * 7
    assert [sent["action"] for sent in terminal.requests] == [1, 6, 1, *[5, 8] * 4]
    assert {sent["type"] for sent in terminal.requests if sent["action"] == 5} == {2, 3, 4, 5}
    assert ([position.lots for position in terminal.broker.positions()], terminal.broker.resting()) == ([0.5], [])


def test_a_test_trade_says_where_the_broker_differs_and_cleans_up(terminal):
    terminal.drops_stops = True
    terminal.change_contract("EURUSD", expiration_mode=1)
    terminal.inject("order_send", 10006, action=6)
    terminal.inject("order_send", 10006, action=8)
    status, checks = doctor("--test-trade")
    assert status == 1 and "cannot be moved" in checks["Test levels"]["detail"]
    assert (terminal.broker.positions(), terminal.broker.resting()) == ([], [])
    status, checks = doctor("--test-trade")
    assert "dropped" in checks["Test trade"]["detail"] and "cannot expire" in checks["Test buy stop"]["detail"]


def test_a_test_trade_gets_round_a_wrongly_stated_filling_policy_as_live_does(terminal):
    terminal.filling_mode, terminal.symbol_fields = 2, {"filling_mode": 1}
    assert doctor("--test-trade")[1]["Test trade"]["status"] == "ok"


def test_no_test_trade_is_made_with_real_money_or_into_a_netted_position(start_terminal):
    terminal = start_terminal(hedging=False)
    terminal.trade_mode = 2
    assert list(failures(doctor("--test-trade", "--set", "terminal.allow_real=true")[1])) == ["Test trade"]
    terminal.trade_mode = 0
    terminal.trade_by_hand("EURUSD", 0.5)
    assert list(failures(doctor("--test-trade")[1])) == ["Test trade"]
    assert not terminal.requests


@pytest.mark.parametrize(
    ("ahead", "status", "told"),
    [
        (3 * 3600 - 2, "ok", "UTC+3"),
        (-1, "warning", 'market.server_timezone to "UTC+0"'),
        (11 * 1800, "warning", '"UTC+5:30"'),
        (3600, "warning", "rollover is at 22:00"),
        (-40 * 3600, "warning", "shut"),
    ],
)
def test_the_clock_offset_is_measured_only_on_a_fresh_tick(ahead, status, told):
    july = int(np.datetime64("2024-07-10T12:00", "s").astype(int))
    check = checkup.clock_check(july + ahead, july, "America/New_York+7")
    assert check.status == status
    assert told in check.detail + check.fix
