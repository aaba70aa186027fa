from contextlib import ExitStack

import pytest

from bot.brokers.mt5.broker import Mt5Broker
from bot.config import load
from bot.config.broker import Simulator
from tests.brokers.markets import walk
from tests.brokers.waiting import skip_waits_for_history
from tests.fake_terminal import FakeTerminal


@pytest.fixture
def stack(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    skip_waits_for_history(monkeypatch)
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def start_terminal(stack, monkeypatch):
    """Starts a fake terminal at a bar of these markets, for hosts started later to find."""

    def start(*markets, at=200, **account):
        markets = markets or [walk(400)]
        terminal = stack.enter_context(FakeTerminal(markets, Simulator(**account), int(markets[0].bars["time"][at])))
        for name, value in terminal.environment().items():
            monkeypatch.setenv(name, value)
        return terminal

    return start


@pytest.fixture
def terminal(start_terminal):
    return start_terminal()


@pytest.fixture
def connect(stack):
    return lambda *overrides: stack.enter_context(Mt5Broker(load(None, list(overrides))))
