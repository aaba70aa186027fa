"""No unprotected position and no doubled order, whatever the broker does."""

import pytest

from bot.brokers.port import Protect
from bot.engine.pacing import LONGEST_REST
from bot.live.audit import compare_deals, faults
from bot.live.status import describe, read_status
from kernels.errors import UserError
from tests.brokers.markets import HOUR, walk
from tests.engine.plays import START, Script
from tests.fake_terminal.codes import Action, Reason

FALL = [(0, 0, -300, -300), *[-300] * 3]


def positions(bench):
    return bench.terminal.broker.positions()


def told(bench, words):
    return [line for line in bench.told if words in line]


def test_a_stop_that_the_broker_drops_is_set_in_the_same_poll_and_told_as_shown(scripted):
    bench = scripted([0] * 3, [1])
    bench.terminal.drops_stops = True
    bench.poll()
    assert [held.stop for held in positions(bench)] == [1.097]
    assert told(bench, "The broker shows no stop") and told(bench, "bought 0.1 at 1.1, stop 1.097")


def test_a_stop_that_is_wiped_while_the_bot_is_down_is_set_again(scripted):
    bench = scripted([0] * 3, [1])
    bench.settle()
    bench.stop()
    bench.terminal.wipe_stops()
    bench.poll(2)
    assert [held.stop for held in positions(bench)] == [1.097]


@pytest.mark.parametrize("fault", ["refused", "ignored", "passed"])
def test_a_position_whose_stop_cannot_be_set_again_is_closed(scripted, fault):
    bench = scripted([-50, -50] if fault == "passed" else [0, 0], [1])
    bench.settle()
    bench.terminal.wipe_stops()
    bench.terminal.ignores_protection = fault == "ignored"
    bench.terminal.inject("order_send", 10006, action=Action.PROTECT, times=99 * (fault == "refused"))
    while bench.terminal.tick():
        pass
    bench.poll(6)
    assert positions(bench) == []
    assert bench.run().trades["cause"].tolist() == ["stop" if fault == "passed" else "unprotected"]


@pytest.mark.parametrize(("owners", "kept"), [(1.099, 1.099), (1.09, 1.097)])
def test_a_stop_that_the_owner_tightens_stays_and_a_looser_one_does_not(scripted, owners, kept):
    bench = scripted([0] * 3, [1])
    bench.settle()
    bench.terminal.broker.send(Protect("EURUSD", positions(bench)[0].id, owners, 0.0))
    bench.poll(2)
    bench.terminal.wipe_stops()
    bench.bars(1)
    assert positions(bench)[0].stop == kept


@pytest.mark.parametrize("seconds", [20, 60, 120])
def test_an_entry_that_times_out_and_fills_late_is_sent_once(scripted, seconds):
    bench = scripted([0] * 3, [1])
    bench.terminal.inject("order_send", 10012, seconds=seconds, listed=False, times=9)
    bench.poll(seconds + 5)
    assert (len(bench.terminal.requests), [held.lots for held in positions(bench)]) == (1, [0.1])


def test_flatten_names_an_entry_in_doubt_and_closes_its_late_fill(scripted):
    bench = scripted([0] * 3, [1])
    bench.terminal.inject("order_send", 10012, seconds=40, listed=False)
    bench.poll(25)
    bench.folder.paused.touch()
    bench.folder.flatten.touch()
    bench.poll(3)
    assert bench.folder.flatten.exists()
    assert "order to buy 0.1, unconfirmed, may still fill" in "".join(describe(read_status(bench.folder)))
    bench.poll(20)
    assert (positions(bench), bench.folder.flatten.exists(), len(bench.run().trades)) == ([], False, 1)


def test_an_exit_that_is_refused_is_tried_for_ever_at_a_harmless_rate_and_told_again(scripted):
    bench = scripted(FALL, [1], "risk.stop_atr=0")
    bench.settle()
    bench.terminal.inject("order_send", 10006, times=10_000)
    beats = []
    while bench.terminal.tick():
        pass
    bench.poll(5)
    bench.bot.alerts.notifier.beat = lambda: beats.append(1)
    for _ in range(120):
        bench.seconds += 9
        bench.poll()
    assert 10 <= len(bench.terminal.requests) <= 20 and not beats
    reminders = told(bench, "its position cannot be closed")
    assert len(reminders) == 3 and all("Open: EURUSD long 0.1" in line for line in reminders)
    bench.terminal.clear_faults()
    bench.seconds += LONGEST_REST
    bench.poll(2)
    assert positions(bench) == [] and beats and told(bench, "EURUSD works again")


def test_the_last_of_the_days_requests_are_kept_for_exits(scripted):
    bench = scripted([0] * 12, [1, -1] * 6, "risk.max_requests_per_day=20")
    bench.settle()
    bench.bars(11)
    assert len(bench.terminal.requests) == 16 and positions(bench) == []
    assert "kept for exits" in bench.run().decisions["obstacle"].iloc[-1]


def test_a_spread_far_wider_than_usual_holds_up_signals_but_not_flatten(scripted):
    bench = scripted([0] * 5, [0, 1, 0])
    terminal = bench.terminal
    terminal.set_spread("EURUSD", 10)
    bench.settle()
    terminal.set_spread("EURUSD", 300)
    bench.bars(1)
    assert positions(bench) == []
    terminal.set_spread("EURUSD", 10)
    bench.poll()
    terminal.set_spread("EURUSD", 300)
    bench.bars(1)
    assert len(positions(bench)) == 1
    bench.folder.flatten.touch()
    bench.poll()
    assert positions(bench) == []


@pytest.mark.parametrize("reading", [{"tick_delay": 30 * HOUR}, {"equity_factor": 1.15}, {"equity_factor": 0.85}])
@pytest.mark.parametrize("halted", [False, True])
def test_one_impossible_reading_changes_no_limit(scripted, reading, halted):
    bench = scripted(FALL if halted else [0] * 4, [1], "risk.stop_atr=0")
    bench.settle()
    bench.bars(1)
    marks = bench.journal.state.marks
    before = marks.halt, marks.peak, marks.day_end, positions(bench)
    with bench.terminal.switched(**reading):
        bench.poll()
    bench.poll(2)
    assert (marks.halt, marks.peak, marks.day_end, positions(bench)) == before and bool(marks.halt) == halted


def test_a_bar_that_opens_at_a_tenth_of_the_price_never_reaches_the_strategy(scripted):
    bench, lows = scripted([0] * 6, [0]), []
    bench.strategies["EURUSD"].decide = lambda bars, situation: (
        lows.append(bars["low"].min()) or Script(0).decide(bars, 0)
    )
    bench.settle()
    bench.terminal.spoil_next_open("EURUSD")
    for _ in range(3):
        bench.terminal.advance()
        bench.poll(2)
        bench.terminal.tick()
        bench.poll(2)
    assert len(lows) == 4 and min(lows) > 1


def test_a_real_crash_closes_out_at_once(scripted):
    bench = scripted([0, (-3000, -3000, -3000, -3000)], [1], "risk.stop_atr=0")
    bench.settle()
    bench.terminal.advance()
    bench.poll()
    assert (positions(bench), bench.journal.state.marks.halt) == ([], "drawdown")


@pytest.mark.parametrize(("last_bar", "hours", "alarm"), [(1010, 4, True), (1010, 1.5, False), (1079, 47, False)])
def test_a_symbol_that_stops_ticking_is_a_trouble_unless_it_is_usually_shut(
    terminal_for, bench_on, last_bar, hours, alarm
):
    history = walk(1200)
    terminal = terminal_for([history], int(history.bars["time"][last_bar]))
    bench = bench_on(terminal, 'strategy="hold"', "risk.quiet_hours=[]")
    assert bench.settle() and positions(bench)
    bench.seconds += hours * HOUR
    bench.poll(2)
    assert bool(told(bench, "no price since")) == ("EURUSD" in read_status(bench.folder)["troubles"]) == alarm


def test_the_owner_hears_that_an_open_position_could_not_be_closed(scripted):
    bench = scripted([0] * 3, [1])
    bench.settle()
    bench.terminal.algo_trading = False
    bench.poll()
    assert told(bench, "nothing can be closed, since Algo Trading is off")


@pytest.mark.parametrize("reason", [Reason.CLEARING, Reason.ROLLOVER])
@pytest.mark.parametrize("keeps_magic", [True, False])
def test_a_position_that_the_broker_reopens_stays_one_trade_of_ours(scripted, reason, keeps_magic):
    bench = scripted([10, 20, 20, 20], [1, 1, 0])
    bench.terminal.reopening_keeps_magic = keeps_magic
    bench.settle()
    bench.bars(1)
    bench.terminal.reopen_positions(reason)
    bench.poll(2)
    bench.stop()
    bench.bars(1)
    assert positions(bench) == [] and not told(bench, "another bot")
    assert bench.run().trades[["lots", "entry_price", "exit_price", "net"]].values.tolist() == [[0.1, 1.1, 1.102, 20]]
    assert not faults(compare_deals(bench.journal, bench.broker))


def test_credit_widens_no_limit(scripted):
    bench = scripted([0, -210, -210], [1], "risk.stop_atr=0")
    bench.settle()
    bench.terminal.grant_credit(5000)
    bench.bars(1)
    assert read_status(bench.folder)["room"] == {"daily": 200, "drawdown": 1000}
    bench.bars(1)
    assert bench.journal.state.marks.halt == "daily"


@pytest.mark.parametrize(("profit", "transfer"), [(800, -800), (-500, 500)], ids=["a payout", "a reset"])
@pytest.mark.parametrize(("drawdown", "floors"), [("fixed", (9200, 9200)), ("trailing", (10_000, 9200))])
def test_a_firms_floor_is_where_the_firm_has_it(scripted, profit, transfer, drawdown, floors):
    rules = (
        "account_size=10000",
        "max_drawdown_percent=8",
        f"drawdown='{drawdown}'",
        "daily_loss_percent=0",
        "stop_atr=0",
    )
    bench = scripted([profit] * 4, [1, 0], *(f"risk.{rule}" for rule in rules))
    bench.settle()
    bench.bars(1)
    bench.terminal.deposit(transfer)
    bench.bars(1)
    assert bench.bot.cycle.limits.drawdown_floor == floors[profit < 0]


def test_a_prop_firms_demo_account_counts_as_real(scripted):
    bench = scripted([0] * 3, [1])
    bench.terminal.server = "FTMO-Demo2"
    with pytest.raises(UserError, match=r"prop firm.*allow_real"):
        bench.start()


def test_commission_is_learnt_from_the_deals(scripted):
    bench = scripted([0] * 4, [1, 0])
    bench.terminal.change_terms("EURUSD", commission=9)
    bench.settle()
    bench.bars(2)
    assert bench.broker.terms("EURUSD").commission == 9


def test_a_closed_terminal_is_tried_ever_more_slowly_and_its_start_is_told(scripted):
    bench = scripted([0] * 3, [1])
    bench.settle()
    bench.terminal.running = False
    bench.poll(300)
    assert len(bench.terminal.initialized) < 15 and told(bench, "Connection lost")
    bench.terminal.running = True
    bench.poll(61)
    assert told(bench, "starts a terminal that was closed") and told(bench, "Connection regained")


def test_the_weekend_rule_acts_before_a_market_that_shuts_earlier(terminal_for, bench_on):
    history = walk(1300)
    history = history._replace(bars=history.bars[(history.bars["time"] - START + 10 * HOUR) // HOUR % 168 < 96 + 21])
    friday = int(history.bars["time"][(history.bars["time"] - START) // HOUR % 168 == 96 + 8][8])
    bench = bench_on(
        terminal_for([history], friday), 'strategy="hold"', "risk.weekend_flat_hour=22", "risk.stop_atr=30"
    )
    bench.settle()
    bench.bars(1)
    assert positions(bench)
    bench.bars(1)
    assert positions(bench) == [] and bench.terminal.broker.time == friday + 2 * HOUR
