"""Each fault ends with the right position and no second fill. One bot meets them in turn, a bar each.

Throughout, the terminal rewrites comments, and its market is years behind the PC's clock.
"""

import pytest

from bot.config.broker import Simulator
from tests.brokers.markets import HOUR, walk
from tests.brokers.running_bot import TurningBot, held, wanted
from tests.brokers.waiting import skip_waits_for_history, time_out_only_when_hung
from tests.fake_terminal import FakeTerminal

FIRST = 1201
READ = "copy_rates_from_pos"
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
MAY_STILL_FILL = {"times out unfilled": 0, "is partly filled and times out": 0.03}
"""So the entry is not sent again in its bar, which leaves these lots."""


@pytest.fixture(scope="module", params=["hedging", "netting"])
def started(request, tmp_path_factory):
    """It starts on a suffixed and hidden symbol, whose history is at first stale and then short."""
    market, account = walk(2000), Simulator(hedging=request.param == "hedging")
    market.bars["time"][1560:] += HOUR  # the server's clock goes forward one weekend, and back on the next
    market.bars["time"][1680:] -= HOUR
    with FakeTerminal([market], account, market.bars["time"][FIRST]) as terminal, pytest.MonkeyPatch.context() as patch:
        for name, value in terminal.environment().items():
            patch.setenv(name, value)
        skip_waits_for_history(patch)
        time_out_only_when_hung(patch, terminal)
        bot = TurningBot(terminal, tmp_path_factory.mktemp("live"))
        request.addfinalizer(bot.stop)
        terminal.suffix, terminal.hidden = ".pro", {"EURUSD"}
        with terminal.switched(history_lag=3):
            bot.poll(3)
        assert terminal.calls[READ] and not terminal.requests
        loaded = terminal.calls[READ] + 5
        terminal.before = lambda call: setattr(terminal, "history_ready", 12 if terminal.calls[READ] < loaded else None)
        bot.in_position()
        assert len(bot.deals()) == 1
        yield bot


@pytest.fixture
def bot(started):
    yield started
    started.terminal.clear_faults()
    started.terminal.after = lambda call: None


@pytest.fixture
def terminal(bot):
    return bot.terminal


@pytest.mark.parametrize("order", ["exit", "entry"])
@pytest.mark.parametrize("fault", ORDER_FAULTS)
def test_an_order_that(bot, terminal, order, fault):
    terminal.inject("order_send", 10009, filled=True, times=order == "entry")
    terminal.inject("order_send", **ORDER_FAULTS[fault])
    terminal.advance()
    if order == "entry" and fault in MAY_STILL_FILL:
        sent = len(terminal.requests)
        bot.poll(40)
        assert len(terminal.requests) == sent + 2 and abs(held(terminal)) == MAY_STILL_FILL[fault]
        terminal.advance()
        bot.in_position()
    else:
        assert bot.turned_once()


@pytest.mark.parametrize(
    ("call", "answer"),
    [("positions_get", "none"), ("positions_get", "empty"), ("history_deals_get", "empty"), ("account_info", "none")],
)
def test_failed_reads_before_and_after_each_order(bot, terminal, call, answer):
    terminal.inject(call, answer, times=3)
    terminal.after = lambda made: made == "order_send" and terminal.inject(call, answer, times=3)
    terminal.advance()
    assert bot.turned_once()


@pytest.mark.parametrize(
    ("switch", "value"),
    [("connected", False), ("algo_trading", False), ("market_open", False), ("trade_mode", 2), ("login", 5)],
)
def test_a_switch_that_goes_off_between_the_exit_and_the_entry_and_on_again(bot, terminal, switch, value):
    terminal.after = lambda call: call == "order_send" and setattr(terminal, switch, value)
    terminal.advance()
    bot.until(lambda: not held(terminal))
    bot.poll(4)
    assert not held(terminal)
    terminal.after = lambda call: None
    delattr(terminal, switch)
    assert bot.turned_once()


def test_every_filling_mask_and_execution_mode(bot, terminal):
    for execution, mask in [(mode, mask) for mode in range(4) for mask in range(4) if (mode, mask) != (2, 0)]:
        terminal.execution, terminal.filling_mode, sent = execution, mask, len(terminal.requests)
        terminal.advance()
        assert bot.turned_once()
        assert len(terminal.requests) == sent + 2


def test_a_stops_level_that_is_raised_beyond_the_stop(bot, terminal):
    terminal.change_terms("EURUSD", stops_level=9000)
    terminal.advance()
    assert bot.turned_once()
    [position] = terminal.broker.positions()
    assert abs(position.price - position.stop) == pytest.approx(0.09, abs=0.0005)


def test_a_signals_age_counts_from_the_first_tick_of_its_bar(bot, terminal):
    with terminal.switched(tick_delay=3000):
        terminal.advance()
        assert bot.turned_once()


def test_flatten_works_while_the_bars_lag(bot, terminal):
    with terminal.switched(history_lag=2):
        terminal.advance()
        bot.folder.flatten.touch()
        bot.until(lambda: not held(terminal) and not bot.folder.flatten.exists())
    bot.in_position()


def test_a_deposit_and_a_withdrawal_trip_no_limit(bot, terminal):
    for amount in 50_000, -50_000:
        terminal.deposit(amount)
        terminal.advance()
        assert bot.turned_once()
    assert bot.run().halts.empty


def test_bars_that_pass_while_the_bot_is_stalled_are_never_traded(bot, terminal):
    before = len(bot.deals())
    for _ in range(3):
        terminal.advance()
    bot.seconds += 3 * HOUR
    assert bot.turned_once()
    assert len(bot.deals()) == before + 2


@pytest.mark.parametrize("week", [12, 13, 14], ids=["clock unchanged", "clock forward", "clock back"])
def test_a_weekend(bot, terminal, week):
    while terminal.broker.time < terminal.broker.times[120 * week - FIRST - 1]:
        terminal.advance()
    bot.in_position()
    sent, before = len(terminal.requests), held(terminal)
    while terminal.tick():
        pass
    bot.poll(4)
    assert len(terminal.requests) == sent
    terminal.advance()
    bot.in_position()
    assert len(terminal.requests) == sent + 2 * (before != wanted(terminal))
