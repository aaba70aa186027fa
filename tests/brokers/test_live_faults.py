"""Each fault ends with the right position and no second fill. One running bot meets them in turn, a bar each.

Throughout, the terminal rewrites comments, and its market is years behind the PC's clock.
"""

import time

import psutil
import pytest

from bot.config.broker import Simulator
from tests.brokers.markets import DAY, HOUR, walk
from tests.brokers.running_bot import RunningBot
from tests.fake_terminal import FakeTerminal

FIRST = 1201
ORDER_FAULTS = {
    "fills but times out": {"answer": 10012, "filled": True},
    "fills but answers None": {"answer": "none", "filled": True},
    "fills but the pipe breaks": {"answer": "pipe", "filled": True},
    "fills but never answers": {"answer": "hang", "filled": True},
    "fills but the host dies": {"answer": "die", "filled": True},
    "times out unfilled": {"answer": 10012},
    "is done but shows late": {"answer": 10009, "late": 4, "listed": False},
    "is placed and fills late": {"answer": 10008, "late": 8},
    "times out and shows late": {"answer": 10012, "late": 4, "listed": False},
    "is partly filled": {"answer": 10010, "share": 0.3},
    "is partly filled and times out": {"answer": 10012, "share": 0.3},
    "is requoted again and again": {"answer": 10004, "times": 5},
    "meets a closed market": {"answer": 10018, "times": 3},
}


@pytest.fixture(scope="module", params=["hedging", "netting"])
def started(request, tmp_path_factory):
    """It starts on a suffixed and hidden symbol, whose history is at first stale and then short."""
    market = walk(2000)
    market.bars["time"][1560:] += HOUR  # the server's clock goes forward one weekend, and back on the next
    market.bars["time"][1680:] -= HOUR
    with FakeTerminal([market], Simulator(hedging=request.param == "hedging"), market.bars["time"][FIRST]) as terminal:
        terminal.suffix, terminal.hidden, terminal.history_lag = ".pro", {"EURUSD"}, 3
        with RunningBot(terminal, tmp_path_factory.mktemp("live")).start() as bot:
            bot.until(lambda: terminal.calls["copy_rates_from_pos"] > 3)
            assert not terminal.requests
            with terminal.lock:
                terminal.history_lag, terminal.history_ready = 0, 12
            terminal.wait("copy_rates_from_pos", 3)
            assert not terminal.requests
            terminal.history_ready = None
            bot.in_position()
            assert len(bot.deals()) == 1
            yield bot


@pytest.fixture
def bot(started):
    yield started
    started.terminal.clear_faults()
    started.terminal.after = lambda call: None


@pytest.mark.parametrize("order", ["exit", "entry"])
@pytest.mark.parametrize("fault", ORDER_FAULTS)
def test_an_order_that(bot, order, fault):
    with bot.terminal.lock:
        bot.terminal.inject("order_send", 10009, filled=True, times=order == "entry")
        bot.terminal.inject("order_send", **ORDER_FAULTS[fault])
        bot.terminal.advance()
    assert bot.turned_once()


@pytest.mark.parametrize(
    ("call", "answer"),
    [("positions_get", "none"), ("positions_get", "empty"), ("history_deals_get", "empty"), ("account_info", "none")],
)
def test_failed_reads_before_and_after_each_order(bot, call, answer):
    terminal = bot.terminal
    with terminal.lock:
        terminal.inject(call, answer, times=3)
        terminal.after = lambda made: made == "order_send" and terminal.inject(call, answer, times=3)
        terminal.advance()
    assert bot.turned_once()


@pytest.mark.parametrize(
    ("switch", "value"),
    [("connected", False), ("algo_trading", False), ("market_open", False), ("trade_mode", 2), ("login", 5)],
)
def test_a_switch_that_goes_off_between_the_exit_and_the_entry_and_on_again(bot, switch, value):
    terminal = bot.terminal
    terminal.after = lambda call: call == "order_send" and setattr(terminal, switch, value)
    terminal.advance()
    bot.until(lambda: not bot.held())
    bot.polls()
    with terminal.lock:
        assert not bot.held()
        terminal.after = lambda call: None
        delattr(terminal, switch)
    assert bot.turned_once()


def test_every_filling_mask_and_execution_mode(bot):
    terminal = bot.terminal
    for execution, mask in [(mode, mask) for mode in range(4) for mask in range(4) if (mode, mask) != (2, 0)]:
        with terminal.lock:
            terminal.execution, terminal.filling_mode, sent = execution, mask, len(terminal.requests)
            terminal.advance()
        assert bot.turned_once()
        assert len(terminal.requests) == sent + 2


def test_a_stops_level_that_is_raised_beyond_the_stop(bot):
    with bot.terminal.lock:
        bot.terminal.change_terms("EURUSD", stops_level=9000)
        bot.terminal.advance()
    assert bot.turned_once()
    [held] = bot.terminal.broker.positions()
    assert abs(held.price - held.stop) == pytest.approx(0.09, abs=0.0005)


def test_a_late_first_tick_trades_unless_the_signal_is_stale_by_then(bot):
    terminal = bot.terminal
    for terminal.tick_delay, traded in (600, 2), (3000, 1):
        terminal.advance()
        bot.until(lambda: len(bot.deals(terminal.broker.time)) == traded)  # noqa: B023
        bot.polls()
        assert bot.held() == (bot.wanted() if traded == 2 else 0)
    with terminal.lock:
        terminal.advance()
        terminal.tick_delay = 0
    bot.in_position()


def test_flatten_works_while_the_bars_lag(bot):
    with bot.terminal.lock:
        bot.terminal.history_lag = 2
        bot.terminal.advance()
    bot.folder.flatten.touch()
    bot.until(lambda: not bot.held() and not bot.folder.flatten.exists())
    bot.terminal.history_lag = 0
    bot.in_position()


def test_a_deposit_and_a_withdrawal_trip_no_limit(bot):
    for amount in 50_000, -50_000:
        with bot.terminal.lock:
            bot.terminal.deposit(amount)
            bot.terminal.advance()
        assert bot.turned_once()
    assert "Halted" not in bot.output


@pytest.mark.parametrize("skew", [5 * DAY, -5 * DAY])
def test_a_pc_clock_that_jumps(bot, skew):
    (bot.skew / str(skew)).touch()
    bot.polls(1)
    bot.terminal.advance()
    assert bot.turned_once()


def test_bars_that_pass_while_the_bot_is_stalled_are_never_traded(bot):
    process, before = psutil.Process(bot.process.pid), len(bot.deals())
    family = [process, *process.children(recursive=True)]
    for member in family:
        member.suspend()
    for _ in range(3):
        bot.terminal.advance()
    time.sleep(0.1)
    for member in family:
        member.resume()
    assert bot.turned_once()
    assert len(bot.deals()) == before + 2


@pytest.mark.parametrize("week", [12, 13, 14], ids=["clock unchanged", "clock forward", "clock back"])
def test_a_weekend(bot, week):
    terminal, times = bot.terminal, bot.terminal.broker.times
    with terminal.lock:
        while terminal.broker.time < times[120 * week - FIRST - 1]:
            terminal.advance()
    bot.in_position()
    sent, held = len(terminal.requests), bot.held()
    while terminal.tick():
        pass
    bot.polls()
    assert len(terminal.requests) == sent
    terminal.advance()
    bot.in_position()
    assert len(terminal.requests) == sent + 2 * (held != bot.wanted())
