"""Plans with an entry price, live."""

import pytest

from bot.journal.orders import Pause, StandingOrders
from bot.live.lineup import load_strategies
from bot.market.news import Calendar, Release
from bot.research.replay import replay
from strategies import Plan
from tests.brokers.markets import HOUR, built_from, walk
from tests.brokers.waiting import skip_waits_for_history
from tests.engine.plays import START
from tests.fake_terminal.codes import Action
from tests.live.parity import differences
from tests.live.soak import PLANNING

BRACKET = [Plan(1, "up", entry=1.102, stop=1.095, target=1.11), Plan(-1, "down", entry=1.098, stop=1.105, target=1.09)]


def resting(bench):
    return [(order.lots, order.price) for order in bench.terminal.broker.resting()]


def held(bench):
    return [position.lots for position in bench.terminal.broker.positions()]


def test_a_bracket_rests_with_its_levels_and_an_expiry_and_is_not_sent_again(scripted):
    bench = scripted([0] * 3, [BRACKET])
    bench.settle()
    bench.stop()
    bench.bars(1)
    orders = [order[3:] for order in bench.terminal.broker.resting()]
    assert orders == [(0.1, 1.102, 1.095, 1.11, START + 4 * HOUR), (-0.1, 1.098, 1.105, 1.09, START + 4 * HOUR)]
    assert len(bench.terminal.requests) == 2


def test_the_first_fill_cancels_the_other_side(scripted):
    bench = scripted([30, 30], [BRACKET])
    bench.settle()
    while bench.terminal.tick():
        bench.poll()
    assert (held(bench), resting(bench)) == ([0.1], [])


@pytest.mark.parametrize(("hedging", "left"), [(True, 1), (False, 0)])
def test_if_both_sides_fill_the_second_is_closed_and_the_owner_told(scripted, hedging, left):
    bench = scripted([(0, 30, -30, 0), 0], [BRACKET], hedging=hedging)
    bench.settle()
    while bench.terminal.tick():
        pass
    bench.poll(3)
    first = next(deal.lots for deal in bench.terminal.broker.deals(START) if deal.kind == "in")
    assert held(bench) == [first] * left and any("before it could be cancelled" in line for line in bench.told)


@pytest.mark.parametrize("cause", ["pause", "own pause", "flatten", "halt", "quiet hours", "news", "weekend", "signal"])
def test_resting_orders_are_cancelled_by(scripted, cause):
    start = START + 96 * HOUR
    setting = {"quiet hours": "quiet_hours=[11]", "weekend": "weekend_flat_hour=11", "news": "calendar='any.csv'"}
    plans = [BRACKET, 0] if cause == "signal" else [BRACKET]
    bench = scripted([0] * 3, plans, f"risk.{setting.get(cause, 'max_units=1')}", start=start)
    bench.calendar = Calendar((Release(start + HOUR + 600, "USD", "Payrolls"),), ((0, 2 * start),))
    bench.terminal.change_contract("EURUSD", expiration_mode=1)
    bench.settle()
    assert len(resting(bench)) == 2
    orders = {"pause": ({"": Pause()}, set()), "own pause": ({"EURUSD": Pause()}, set()), "flatten": ({}, {""})}
    StandingOrders(*orders.get(cause, ({}, set()))).leave(bench.folder)
    if cause == "halt":
        bench.terminal.broker.ledger.balance -= 300
    if cause in (*orders, "halt"):
        bench.poll(1 if cause == "flatten" else 6)
    else:
        bench.bars(1)
    assert (resting(bench), held(bench)) == ([], [])


def test_an_order_that_cannot_be_cancelled_is_told_and_blocks_the_next_entry(scripted):
    bench = scripted([0] * 3, [BRACKET, 1])
    bench.settle()
    bench.terminal.inject("order_send", 10006, action=Action.REMOVE, times=999)
    bench.terminal.advance()
    bench.poll(10)
    assert held(bench) == [] and any("cannot be cancelled" in line for line in bench.told)


def test_a_plan_that_makes_no_sense_is_skipped_and_told(scripted):
    bench = scripted([0] * 3, [Plan(1, stop=1.2), Plan(1, stop=1.09)])
    bench.settle()
    assert not bench.terminal.requests and any("the stop of a long, 1.2, lies above" in line for line in bench.told)
    bench.bars(1)
    assert held(bench) == [0.1]


@pytest.mark.parametrize("calendar", [Calendar(trouble="news.csv cannot be read"), Calendar((), ((0, START - 1),))])
def test_a_stale_or_unreadable_calendar_stops_entries_and_says_so(scripted, calendar):
    bench = scripted([0] * 3, [1], "risk.calendar='news.csv'")
    bench.calendar = calendar
    bench.poll(2)
    assert held(bench) == [] and any("The news calendar" in line and "Nothing is opened" in line for line in bench.told)
    bench.calendar = Calendar((), ((0, 2 * START),))
    bench.poll(2)
    assert held(bench) == [0.1]


def test_an_exit_alert_has_the_result_and_the_strategys_reason(scripted):
    bench = scripted([20, 20, 20], [1, Plan(0, "the trend has ended")])
    bench.settle()
    bench.bars(1)
    assert bench.told[-1].endswith("sold 0.1 at 1.102, closed by signal, +20.00: the trend has ended")


@pytest.mark.parametrize("hedging", [True, False])
def test_live_equals_replay_with_plans_and_kills(terminal_for, bench_on, hedging):
    history = walk(1100, seed=5)
    terminal = terminal_for([history], int(history.bars["time"][1010]), hedging=hedging)
    bench = bench_on(terminal, {"strategy": PLANNING, "simulator": {"hedging": hedging}}, "risk.lots=0.1")
    trades, different, _ = differences(bench, history, bars=80)
    assert trades > 10 and bench.kills > 3 and different == []


@pytest.mark.parametrize(("timeframe", "hours", "bars"), [("H4", 4, 30), ("D1", 24, 8)])
def test_a_long_bar_is_acted_on_when_the_quiet_hours_end_live_as_in_a_replay(
    terminal_for, bench_on, monkeypatch, timeframe, hours, bars
):
    skip_waits_for_history(monkeypatch)
    hourly = walk(1200 + hours * bars + 24)
    terminal = terminal_for([hourly], int(hourly.bars["time"][1200]))
    bench = bench_on(terminal, {"strategy": "random", "market": {"timeframe": timeframe}}, "risk.stop_atr=9")
    for _ in range(hours * bars):
        bench.poll()
        terminal.advance()
    history, start = built_from(hourly, hours * HOUR), int(hourly.bars["time"][1200])
    again = replay(bench.config, [history], load_strategies(bench.config, 0), start, terminal.broker.time)
    live, again = (
        [(fill.time, fill.lots, fill.price) for fill in run.fills if fill.cause != "end"]
        for run in (bench.run(), again)
    )
    assert live == again and any(time // HOUR % 24 == 2 for time, *_ in live)
