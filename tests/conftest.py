import pytest
from loguru import logger

from bot.config.broker import Simulator
from kernels.device import open_device
from tests.browser import chromium, visit  # noqa: F401 (fixtures)
from tests.engine.plays import START, Script, market
from tests.fake_terminal import FakeTerminal
from tests.live.rig import Bench


def pytest_addoption(parser):
    parser.addoption("--device", default="auto", help="The OpenCL device for the kernel tests, as in compute.device.")


@pytest.fixture(scope="session")
def device(request):
    return open_device(request.config.getoption("--device"))


@pytest.fixture
def terminal_for(monkeypatch, tmp_path):
    """Starts a fake terminal that this process's brokers will find."""
    terminals = []
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))

    def start(markets, start, **simulator):
        terminals.append(terminal := FakeTerminal(markets, Simulator(**simulator), start).__enter__())
        for name, value in terminal.environment().items():
            monkeypatch.setenv(name, value)
        return terminal

    yield start
    for terminal in terminals:
        terminal.__exit__()


@pytest.fixture
def bench_on(tmp_path):
    benches = []
    logger.remove()

    def make(terminal, *settings, strategies=None):
        benches.append(Bench(terminal, tmp_path / "state", *settings, strategies=strategies))
        return benches[-1]

    yield make
    for bench in benches:
        bench.stop()


@pytest.fixture
def scripted(terminal_for, bench_on):
    """The live bot, not polled yet, wanting these units of a tenth of a lot on these prices."""

    def make(prices, units, *settings, hedging=True, start=START):
        terminal = terminal_for([market(*prices, calm=1010, start=start)], start, hedging=hedging)
        return bench_on(terminal, "risk.lots=0.1", *settings, strategies={"EURUSD": Script(*units, start=start)})

    return make
