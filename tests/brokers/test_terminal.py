"""The link: the host's life, the password and the account."""

import subprocess
import sys
import traceback
from pathlib import Path

import psutil
import pytest

from bot.brokers.port import Order, Unavailable
from kernels.errors import UserError
from tests.brokers.processes import gone
from tests.brokers.waiting import time_out_only_when_hung

BUY = Order("EURUSD", 0.1, 7)
SECRET = "pässw0rd-1"


@pytest.mark.parametrize("fault", ["hang", "die", "pipe", "none", "raise"])
def test_a_failed_call_is_no_answer_and_the_next_one_works(terminal, connect, monkeypatch, fault):
    time_out_only_when_hung(monkeypatch, terminal)
    broker = connect()
    broker.account()
    [first] = terminal.hosts
    terminal.inject("positions_get", fault)
    with pytest.raises(Unavailable, match="positions_get"):
        broker.positions()
    assert broker.positions() == []
    assert terminal.calls["initialize"] == (1 if fault == "none" else 2)
    assert gone(first) if fault in ("hang", "die") else terminal.hosts == {first}


def test_a_call_is_given_up_after_the_configured_time(terminal, connect):
    terminal.inject("initialize", "hang")
    with pytest.raises(Unavailable, match=r"no answer from the terminal in 0\.05 s"):
        connect("terminal.timeout_seconds=0.05").account()


def test_a_hung_host_does_not_outlive_a_killed_bot(terminal):
    terminal.inject("account_info", "hang")
    code = (
        "from bot.brokers.mt5.bridge import Bridge; b = Bridge((), 600); b.call('initialize'); b.call('account_info')"
    )
    with subprocess.Popen([sys.executable, "-c", code], cwd=Path(__file__).parents[2]) as bot:
        with terminal.lock:
            assert terminal.lock.wait_for(lambda: terminal.hung, 120)
        family = [child.pid for child in psutil.Process(bot.pid).children(recursive=True)]
        bot.kill()
    assert terminal.hosts < set(family)
    assert all(map(gone, family))


def test_a_hung_worker_is_ended_even_if_its_supervisor_was_killed(terminal, connect, monkeypatch):
    time_out_only_when_hung(monkeypatch, terminal)
    broker = connect()
    broker.account()
    [worker] = terminal.hosts
    terminal.inject("terminal_info", "hang")
    terminal.before = lambda call: psutil.Process(worker).parent().kill()
    with pytest.raises(Unavailable):
        broker.account()
    assert gone(worker)


def test_the_password_reaches_the_terminal_and_nothing_else(terminal, connect, monkeypatch):
    monkeypatch.setenv("MT5_PASSWORD", SECRET)
    terminal.password = SECRET
    terminal.inject("initialize", "raise")  # with its arguments in the message
    broker = connect(f"terminal.login={terminal.login}")
    with pytest.raises(Unavailable) as caught:
        broker.account()
    report = "".join(traceback.TracebackException.from_exception(caught.value, capture_locals=True).format())
    assert "'password': '***'" in report
    assert SECRET not in report
    assert broker.account().login == terminal.login
    assert SECRET not in str([child.cmdline() for child in psutil.Process(*terminal.hosts).parents()[:1]])


def test_a_refused_login_names_the_fix(terminal, connect):
    terminal.password = SECRET
    with pytest.raises(UserError, match=r"Authorization failed.*MT5_PASSWORD"):
        connect(f"terminal.login={terminal.login}").account()


def test_a_python_that_is_missing_or_lacks_the_package_names_the_fix(terminal, connect):
    with pytest.raises(UserError, match=r"no-such-python cannot be started.*terminal\.python"):
        connect('terminal.python=["no-such-python"]').account()
    with pytest.raises(UserError, match="cannot import MetaTrader5"):
        connect(f"terminal.python=['{sys.executable}', '-I', '-S']").account()


@pytest.mark.parametrize("mode", [2, None])
def test_real_money_is_refused_unless_allowed(terminal, connect, mode):
    terminal.trade_mode = mode
    broker = connect()
    with pytest.raises(UserError, match="allow_real"):
        broker.account()
    assert broker.send(BUY).outcome == "refused"
    assert not terminal.requests
    assert connect("terminal.allow_real=true").send(BUY).outcome == "done"


@pytest.mark.parametrize(
    ("switch", "value"), [("trade_mode", 2), ("login", 42), ("server", "Other-Demo"), ("connected", False)]
)
def test_nothing_is_read_or_sent_while_the_account_is_not_ours_or_not_live(terminal, connect, switch, value):
    broker, usual = connect(), getattr(terminal, switch)
    broker.quote("EURUSD")
    # As late as can be: while the order is being priced.
    terminal.before = lambda call: call == "symbol_info_tick" and setattr(terminal, switch, value)
    assert broker.send(BUY)[::2] == ("refused", "soon", 0)
    assert not terminal.requests
    for query, *arguments in (
        ("account",),
        ("positions",),
        ("deals", 0),
        ("quote", "EURUSD"),
        ("bars", "EURUSD", 5),
        ("in_flight", "EURUSD", 7),
    ):
        with pytest.raises(Unavailable):
            getattr(broker, query)(*arguments)
    terminal.before = lambda call: None
    setattr(terminal, switch, usual)
    assert broker.send(BUY).outcome == "done"


def test_each_permission_that_is_off_is_named_and_nothing_is_sent(terminal, connect):
    broker = connect()
    for switch, name in (
        ("algo_trading", "Algo"),
        ("api_disabled", "Python"),
        ("trade_allowed", "Account"),
        ("trade_expert", "Expert"),
    ):
        setattr(terminal, switch, not getattr(terminal, switch))
        receipt = broker.send(BUY)
        assert (receipt.retry, receipt.reason.split()[0]) == ("soon", name)
        delattr(terminal, switch)
    assert not terminal.requests
