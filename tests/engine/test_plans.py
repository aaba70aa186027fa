"""Plans and the rules that manage a trade, in a replay. The bars before the start have a range of 10 pips."""

import math
from dataclasses import replace

import pytest

from bot.config import load
from bot.engine.cycle import Cycle
from bot.live.lineup import load_strategies
from bot.market.news import Calendar, Release
from bot.research.replay import replay
from kernels.errors import UserError
from strategies import Plan
from strategies.base import Signal, Strategy
from strategies.baselines import BASELINES
from tests.brokers.markets import DAY, HOUR, walk
from tests.cli.running import run
from tests.engine.plays import START, Script, market, play, positions

BRACKET = [Plan(1, entry=1.101, stop=1.0995, target=1.103), Plan(-1, entry=1.099, stop=1.1005, target=1.097)]


def exits(run):
    return run.trades[["entry_price", "exit_price", "cause"]].values.tolist()


def test_percent_sizes_by_the_plans_own_stop_so_that_2r_is_2r():
    plan = Plan(1, stop=1.098, target=1.104)
    lost, won = (play([0, end, end], [plan, 1, 0], "risk.percent=0.5").trades for end in (-30, 50))
    assert (lost["lots"][0], lost["net"][0], won["net"][0]) == (0.25, -50, 100)


@pytest.mark.parametrize(
    ("bar", "trade"),
    [((0, 40, 0, 40), [1.101, 1.103, "target"]), ((0, 0, -40, -40), [1.099, 1.097, "target"])],
)
def test_a_bracket_fills_one_side_and_the_other_is_gone(bar, trade):
    assert exits(play([bar, 0, 0], [BRACKET, 0])) == [trade]


def test_a_stop_order_fills_through_a_gap_and_a_limit_order_only_while_it_is_repeated():
    assert exits(play([0, (20, 20, 20, 20), 20], [BRACKET, 1]))[0][0] == 1.102
    limit = Plan(1, entry=1.099)
    assert exits(play([0, -15, -15], [limit, limit]))[0][0] == 1.099
    assert exits(play([0, -15, -15], [limit, 0])) == []


def test_a_stop_moves_toward_the_price_and_never_away():
    stops = [1.098, 1.099, 1.095, None]
    run = play([10, 10, 10, 10], [Plan(1, stop=stop) for stop in stops])
    assert [decision.stop for decision in run.decided] == [1.098, 1.099, 1.099, 1.099]


@pytest.mark.parametrize(
    ("rule", "trade"),
    [
        ("target_atr=2", [1.1, 1.102, "target"]),
        ("trail_atr=1", [1.1, 1.1019, "stop"]),
        ("break_even_atr=2", [1.1, 1.1, "stop"]),
        ("max_bars=2", [1.1, 1.103, "time"]),
    ],
)
def test_the_risk_settings_manage_any_strategys_trade(rule, trade):
    bars = [(0, 10, 0, 10), (10, 30, 10, 30), (30, 30, -10, -10), -10]
    [(entry, exit, cause)] = exits(play(bars, [1], f"risk.{rule}", "risk.lots=0.1"))
    assert [entry, pytest.approx(exit, abs=3e-5), cause] == trade


def test_resting_orders_count_against_the_room():
    [decision, *_] = play([0, 0], [[plan._replace(target=None) for plan in BRACKET]], "risk.lots=5").decided
    assert [lots for lots, _ in decision.resting] == [0.66, -0.66]


@pytest.mark.parametrize(
    ("plan", "cause"),
    [
        (Plan(1, stop=1.2), "the stop of a long, 1.2, lies above"),
        (Plan(-1, entry=1.09, target=1.095), "the target of a short"),
        (Plan(1, stop=math.nan), "its stop is nan"),
        ([Plan(1, entry=1.2), Plan(1, entry=1.0)], "a bracket is one long and one short"),
    ],
)
def test_a_plan_that_makes_no_sense_ends_a_replay_with_the_bar_and_the_cause(plan, cause):
    with pytest.raises(UserError, match=f"2024-01-15T11:00:00 in EURUSD: {cause}"):
        play([0, 0, 0], [0, plan])


def test_a_target_inside_the_spread_is_never_sent():
    run = play([0, 0], [Plan(1, target=1.1001), 0], spread=20)
    assert run.trades.empty and "inside the spread" in run.decisions["obstacle"][0]


def test_the_profit_target_closes_out_and_halts():
    run = play([20, 60, 60, 60], [1], "risk.profit_target_percent=5", "risk.stop_atr=1")
    assert (run.net_profit, run.halts["kind"].tolist(), positions(run)) == (500, ["profit"], [1, 1, 0, 0])


def test_a_signal_near_news_waits_until_the_window_ends():
    config, history = load(None, ["risk.calendar='news.csv'"]), market(0, 0, 0)
    for currency, delay in ("USD", 20 * 60 + 1), ("JPY", 0):
        calendar = Calendar((Release(START + 300, currency, "Payrolls"),), ((0, 2 * START),))
        run = replay(config, [history], {"EURUSD": Script(1)}, START, calendar=calendar)
        assert run.fills[0].time == START + delay


def test_very_quiet_bars_do_not_blow_up_the_size():
    run = play([(0, 0.4, -0.4, 0)] * 17 + [0, (-30, -30, -30, -30)], [0] * 17 + [1], "risk.percent=1", calm=200)
    assert run.trades["lots"][0] < 0.75 and run.net_profit > -250


@pytest.mark.parametrize(
    ("setting", "lots", "rule"),
    [("risk.max_leverage=20", 1.81, "max_leverage"), ("simulator.leverage=10", 0.81, "margin")],
)
def test_a_size_is_cut_to_the_leverage_cap_and_to_the_free_margin(setting, lots, rule):
    more = {"leverage": 10} if rule == "margin" else {}
    run = play([0, 0], [1], "risk.lots=50", "risk.stop_atr=0.1", setting, **more)
    assert positions(run)[0] == pytest.approx(lots, abs=0.1) and rule in run.decisions["reason"][0]


def test_a_cooldown_counts_bars_and_not_the_weekend():
    times = [START, *(START + 3 * DAY + HOUR * place for place in range(6))]
    assert positions(play([-40] * 7, [1], "risk.lots=0.1", times=times)) == [0.1, 0, 0, 0, 0, 0.1, 0.1]


def test_history_gives_only_closed_bars_of_any_timeframe_and_symbol():
    markets, seen = [walk(6000), walk(6000, "GBPUSD", seed=1)], []

    class Looker(Strategy):
        def decide(self, bars, situation):
            seen.append((situation.time, situation.history(timeframe="D1"), situation.history("GBPUSD", "H4")))
            return Signal(0, "")

    replay(load(None, []), markets, {"EURUSD": Looker(), "GBPUSD": Script(0)}, int(markets[0].bars["time"][-60]))
    for time, days, pounds in seen:
        closes = [
            each.bars["close"][each.bars["time"] < time // length * length][-1]
            for each, length in zip(markets, (DAY, 4 * HOUR), strict=True)
        ]
        assert len(days) > 200 and [days["close"][-1], pounds["close"][-1]] == closes
    assert len(seen) == 60


@pytest.mark.parametrize(
    ("name", "causes"),
    [("breakout", {"stop", "target", "signal"}), ("trend", {"stop"}), ("reversion", {"stop", "target", "signal"})],
)
def test_init_writes_an_example_that_trades(tmp_path, monkeypatch, name, causes):
    monkeypatch.chdir(tmp_path)
    assert run("init", "--strategy", name, "--json").json == {"strategy": f"{name}.py", "config": "config.toml"}
    assert "exists already" in run("init", "--strategy", name).refusal
    config, history = load(None, ["risk.max_drawdown_percent=0"]), walk(6500)
    trades = replay(config, [history], load_strategies(config, 0), int(history.bars["time"][5000])).trades
    assert len(trades) > 10 and causes <= set(trades["cause"])


@pytest.mark.parametrize(
    "rules",
    [
        [],
        ["risk.lots=1", "risk.stop_atr=1", "risk.daily_loss_percent=1"],
        ["risk.lots=0.2", "risk.target_atr=2", "risk.weekend_flat_hour=20", "risk.profit_target_percent=3"],
        ["risk.percent=1", "risk.trail_atr=2", "risk.max_drawdown_percent=4", "risk.reset_hour=7"],
    ],
)
@pytest.mark.parametrize("afresh", [False, True])
def test_skipping_the_bars_that_change_nothing_changes_nothing(monkeypatch, rules, afresh):
    markets = [walk(1500), walk(1200, "GBPUSD", seed=1), walk(1500, "USDJPY", seed=2, price=150)]
    markets[2] = markets[2]._replace(bars=markets[2].bars[markets[2].bars["time"] // HOUR % 24 > 8])

    def facts():
        strategies = {
            each.symbol: BASELINES[name](0) for each, name in zip(markets[:2], ("crossover", "hold"), strict=True)
        }
        strategies[markets[2].symbol] = asked = Diarist()
        run = replay(load(None, rules), markets, strategies, afresh=afresh)
        rounded = [replace(each, result=round(each.result, 6), spread=round(each.spread, 9)) for each in run.decided]
        return run.fills, run.events, rounded, asked.diary

    skipping = facts()
    monkeypatch.setattr(Cycle, "idle_until", lambda self: 0)
    assert skipping == facts()


class Diarist(Strategy):
    """Notes all that it is shown, and now and then gives a plan."""

    def __init__(self):
        self.diary = []

    def decide(self, bars, situation):
        self.diary.append((len(bars), *situation[:-1], situation.history(timeframe="H4")["time"][-1:].tolist()))
        count, close = len(self.diary), bars["close"][-1]
        side = count // 17 % 3 - 1
        plan = Plan(side, stop=close - side * 0.003) if count % 7 == 0 and side else Plan(side)
        return Signal(side, f"bar {count}", plans=(plan,) * (count % 2))
