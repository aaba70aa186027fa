import pytest

from bot.config import load
from bot.market.dates import seconds
from bot.research.replay import replay
from kernels.errors import UserError
from tests.brokers.markets import DAY, HOUR
from tests.engine.plays import START, Script, market, play, positions

NO_STOP = "risk.stop_atr=0"
NO_DAILY = "risk.daily_loss_percent=0"
SMALL = "risk.lots=0.1"


def test_an_order_fills_at_the_next_open_and_the_rest_closes_at_the_end():
    run = play([10, (12, 20, 12, 20), 5], [1, -1], NO_STOP, spread=10)
    assert positions(run) == [1, -1, -1]
    assert run.trades[["side", "entry_price", "exit_price", "cause", "gross", "spread", "net"]].values.tolist() == [
        ["long", 1.1001, 1.1012, "signal", 120, 10, 110],
        ["short", 1.1012, 1.1006, "end", 70, 10, 60],
    ]
    assert run.net_profit == 170
    assert run.equity["equity"].tolist() == [10_000, 10_110, 10_020, 10_170]


def test_by_default_the_minimum_lot_is_traded_with_a_stop_at_three_atr():
    (trade,) = replay(load(), [market(0, -40)], {"EURUSD": Script(1)}, START).trades.itertuples()
    assert (trade.lots, trade.stop, trade.cause, trade.net) == (0.01, 1.097, "stop", -3)


def test_a_percentage_of_equity_is_rounded_down_and_never_up_to_the_minimum():
    assert positions(play([0], [1], "risk.percent=0.5")) == [0.16]  # 50 dollars over 30 pips is 0.1667 lots
    run = play([0], [1], "risk.percent=0.02")
    assert positions(run) == [0]
    assert "under the minimum" in run.decisions["reason"][0]


def test_size_and_stop_stay_as_they_were_at_entry():
    run = play([100, 200, 300], [1], "risk.percent=1", NO_DAILY)
    assert positions(run) == [0.33] * 3
    assert run.trades["stop"].tolist() == [1.097]


@pytest.mark.parametrize("hedging", ["true", "false"])
def test_stacked_units_are_capped_and_share_one_stop(hedging):
    run = play([1] * 6, [1, 2, 9, 1, -2, 0], SMALL, "risk.max_units=3", f"simulator.hedging={hedging}")
    assert positions(run) == [0.1, 0.2, 0.3, 0.1, -0.2, 0]
    assert set(run.trades.query("side == 'long'")["stop"]) == {1.097}
    assert run.trades["net"].sum() == pytest.approx(run.net_profit)


def test_in_quiet_hours_the_position_stays_but_its_stop_acts():
    eleven = START + 13 * HOUR
    assert positions(play([0] * 4, [1, -1], SMALL, start=eleven)) == [0.1, 0.1, 0.1, -0.1]
    assert positions(play([0, -40, -40, -40], [1], SMALL, start=eleven)) == [0.1, 0.1, 0, 0]


def test_after_a_stop_the_side_is_shut_until_the_cooldown_ends_or_the_signal_changes():
    prices = [-40] * 5
    assert positions(play(prices, [1], SMALL, "risk.cooldown_bars=2")) == [0.1, 0, 0, 0.1, 0.1]
    assert positions(play(prices, [1, 1, 0, 1], SMALL, "risk.cooldown_bars=9")) == [0.1, 0, 0, 0.1, 0.1]
    assert positions(play(prices, [1, -1], SMALL, "risk.cooldown_bars=9"))[:2] == [0.1, -0.1]


def test_the_daily_limit_acts_inside_a_bar_and_clears_at_the_reset():
    run = play([(0, 0, -50, 0), *[0] * 16], [1], NO_STOP)
    assert run.trades.loc[0, ["cause", "net"]].tolist() == ["halt", -200]
    assert run.halts["kind"].tolist() == ["daily"]
    assert positions(run) == [1] + [0] * 15 + [1]  # the reset is at 00:00, and the quiet hours end at 02:00


def test_a_weekend_gap_counts_against_the_new_day():
    friday = START + 4 * DAY + 13 * HOUR
    run = play([0, (-25, -25, -25, -25)], [1], NO_STOP, start=friday, times=[friday, friday + 2 * DAY + HOUR])
    assert run.halts["kind"].tolist() == ["daily"]
    assert positions(run) == [1, 0]


@pytest.mark.parametrize(("day", "hour"), [("2024-01-15", 1), ("2024-03-18", 2), ("2024-07-15", 1)])
def test_the_reset_follows_the_firms_time_zone_through_clock_changes(day, hour):
    start = seconds(day) + 22 * HOUR
    run = play([-30] * 6, [1], NO_STOP, "risk.quiet_hours=[]", 'risk.reset_timezone="Europe/Prague"', start=start)
    assert positions(run).index(1, 1) == 2 + hour


@pytest.mark.parametrize(
    ("base", "overnight", "floor"),
    [
        ("equity", 50, 10_290),
        ("balance", 50, 9_800),
        ("higher", 50, 10_290),
        ("equity", -10, 9_702),
        ("higher", -10, 9_800),
    ],
)
def test_the_days_loss_is_counted_from_the_chosen_base(base, overnight, floor):
    run = play([overnight, -90], [1], NO_STOP, f'risk.daily_base="{base}"', start=START + 13 * HOUR)
    assert 10_000 + run.net_profit == pytest.approx(floor, abs=1)


@pytest.mark.parametrize(
    ("settings", "floor"),
    [([], 9_900), (['risk.drawdown="fixed"'], 9_000), (['risk.drawdown="fixed"', "risk.account_size=10500"], 9_450)],
)
def test_the_drawdown_is_trailing_or_fixed_and_its_halt_lasts(settings, floor):
    run = play([(0, 100, 0, 50), -200, *[0] * 30], [1], NO_STOP, NO_DAILY, *settings)
    assert 10_000 + run.net_profit == pytest.approx(floor, abs=1)
    assert run.halts["kind"].tolist() == ["drawdown"]
    assert not any(positions(run)[2:])
    assert set(run.decisions["obstacle"][2:]) == {"halted by the drawdown limit"}  # in the quiet hours too


def test_afresh_goes_on_after_a_drawdown_halt():
    run = play([-200, -200], [1], NO_STOP, NO_DAILY, afresh=True)
    assert (positions(run), len(run.halts)) == ([1, 1], 1)


def test_an_entry_risks_no_more_than_the_room_left_counting_what_other_symbols_risk():
    assert positions(play([0], [1])) == [0.66]  # 200 dollars over 30 pips
    markets, both = [market(0), market(0, symbol="GBPUSD")], {"EURUSD": Script(1), "GBPUSD": Script(-1)}
    assert positions(replay(load(None, ["risk.lots=0.5"]), markets, both, START)) == [0.5, -0.16]


def test_running_out_of_room_for_any_entry_is_reported_as_a_halt():
    run = play([-40] * 3, [1], NO_DAILY, "risk.max_drawdown_percent=1", "risk.cooldown_bars=0")
    assert (positions(run), run.net_profit) == ([0.33, 0, 0], -99)
    assert "no room for an entry" in run.halts["reason"].item()


def test_total_exposure_is_capped_over_all_symbols_each_with_its_own_size():
    config = load(None, [SMALL, "symbols.GBPUSD.risk.lots=0.3", "risk.max_total_lots=0.25"])
    run = replay(config, [market(0), market(0, symbol="GBPUSD")], {"EURUSD": Script(1), "GBPUSD": Script(-1)}, START)
    assert positions(run) == [0.1, -0.15]


def test_a_wide_spread_stops_an_entry_but_no_exit():
    history = market(0, 0, 0)
    history.bars["spread"][-3:] = 20, 21, 20
    config = load(None, [SMALL, "risk.max_spread_points=20"])
    assert positions(replay(config, [history], {"EURUSD": Script(1, -1)}, START)) == [0.1, 0, -0.1]


def test_nothing_is_held_over_the_weekend_if_so_set():
    friday = START + 4 * DAY + 11 * HOUR
    times = [friday, friday + HOUR, friday + 2 * HOUR, friday + 2 * DAY + 5 * HOUR]
    run = play([0] * 4, [1], SMALL, "risk.weekend_flat_hour=22", start=friday, times=times)
    assert positions(run) == [0.1, 0, 0, 0.1]
    assert run.trades["cause"][0] == "weekend"


@pytest.mark.parametrize(
    "settings",
    [["risk.percent=1", NO_STOP], ['risk.reset_timezone="Mars"'], ["risk.quiet_hours=[24]"], ["live.magic=0"]],
)
def test_impossible_settings_are_refused(settings):
    with pytest.raises(UserError, match=r"risk|live"):
        load(None, settings)
