import numpy as np
import pandas as pd
import pytest

from bot.engine.records import Decision, Fill
from bot.journal.run import Run
from bot.research import statistics, summary
from bot.research.baselines import FLAT, HOLD, baselines
from bot.research.replay import replay
from strategies.baselines import Crossover
from tests.research.samples import load, market

DAY = 86_400
MONDAY = 4 * DAY


def test_the_deflated_sharpe_ratio_equals_the_papers_example():
    assert statistics.deflated_sharpe(2.5 / 250**0.5, 1250, 100, 0.5 / 250, -3, 10) == pytest.approx(0.9004, abs=5e-5)


def test_the_interval_of_independent_days_is_the_normal_one():
    days = np.random.default_rng(0).normal(size=1000)
    low, high = statistics.total_interval(days, 0.01, 2000)
    assert (low + high) / 2 == pytest.approx(days.sum(), abs=8)
    assert (high - low) / 2 == pytest.approx(2.326 * 1000**0.5, rel=0.15)


def test_the_interval_widens_when_good_days_come_in_runs():
    random = np.random.default_rng(0)
    runs = random.normal(size=200).repeat(5)
    widths = [np.ptp(statistics.total_interval(days, 0.01, 1000)) for days in (runs, random.permutation(runs))]
    assert widths[0] > 1.6 * widths[1]


def test_randomly_timed_trades_earn_the_drift_for_their_side_size_and_length():
    totals = statistics.random_timing(np.ones(10), np.array([2.0, -1.0]), np.array([7, 3]))
    assert set(totals) == {2 * 7 - 3}


def test_the_figures_of_a_run_are_those_worked_out_by_hand():
    nets, fills = [100.0, -50.0, -30.0, 60.0], []
    for day, net in enumerate(nets):
        time = MONDAY + day * DAY
        fills.append(Fill(0, day, "EURUSD", time, True, "signal", 1, 1.0, 0, 0, -7, 0, 8, 1, 1))
        fills.append(Fill(0, day, "EURUSD", time + 3600, False, "signal", -1, 1.0, 0, net + 7, 0, 0, 0, 1, 1))
    decided = [Decision("EURUSD", MONDAY + day * DAY, 1, "", 0, day % 2, sum(nets[:day]), 0) for day in range(4)]
    figures = summary.summarise(Run(900, "USD", 80, MONDAY + 4 * DAY, decided, fills, []))
    sharpe = 20 / (15_400 / 3) ** 0.5 * 260**0.5
    assert figures == pytest.approx((80, 4 * 17, 4, 0.5, 2, 80, 8, sharpe, 0.5))


@pytest.mark.parametrize("sizing", ["risk.lots=0.3", "risk.percent=1"])
def test_the_holder_keeps_one_position_of_the_strategys_size_through_stops_and_limits(sizing):
    config = load(None, [sizing, "risk.stop_atr=1", "risk.daily_loss_percent=1"])
    prices = market(config, count=600)
    run = replay(config, [prices], {"EURUSD": Crossover()}, int(prices.bars["time"][100]), afresh=True)
    others = baselines(config, [prices], run)
    [held] = others[HOLD].trades.itertuples()
    assert held.lots == pytest.approx(config.risk.lots or run.trades["lots"].median(), abs=0.01)
    assert held.gross == pytest.approx(
        (prices.bars["close"][-1] - prices.bars["open"][100]) * held.lots * 1e5, abs=0.03
    )
    assert summary.summarise(others[FLAT]) == (0, 0, 0, None, None, 0, 0, None, 0)


@pytest.mark.parametrize(("sundays", "days"), [(0, 260), (3, 260), (52, 312)])
def test_a_few_stray_sundays_do_not_lengthen_the_year(sundays, days):
    open_days = pd.bdate_range("2021", "2022").union(pd.date_range("2021", periods=sundays, freq="W-SUN"))
    assert summary.days_a_year(pd.Series(1.0, open_days)) == days
