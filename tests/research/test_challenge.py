from pathlib import Path

import numpy as np
import pytest

from bot.config import load
from bot.config.research import ChallengeSettings
from bot.research.challenge.days import days_of
from bot.research.challenge.odds import EquityDays, chances
from bot.research.replay import replay
from tests.cli.running import run
from tests.engine.plays import START, Script
from tests.engine.plays import market as scripted_market
from tests.research.samples import LAGS, frictionless, market, saved


def coin(share, count=40_000):
    """Days that make or lose 1%."""
    close = np.random.default_rng(0).permutation(np.where(np.arange(count) < share * count, 0.01, -0.01))
    return EquityDays(close, close.clip(max=0), close.clip(min=0), 0 * close)


@pytest.mark.parametrize("share", [0.5, 0.55])
def test_it_agrees_with_the_gamblers_ruin(share):
    rules = ChallengeSettings(target_percent=0.75, max_loss_percent=1.15, daily_loss_percent=0)
    found, odds = chances(coin(share), rules, 0.1), (1 - share) / share
    expected = 12 / 20 if share == 0.5 else (1 - odds**12) / (1 - odds**20)
    assert found.outcome.passed == pytest.approx(expected, abs=0.025)
    assert found.by_luck.passed == pytest.approx(0.6, abs=0.03) and found.outcome.fail_daily == 0


def test_a_short_history_gives_a_wide_interval():
    short, long = (chances(coin(0.55, count), ChallengeSettings(), 1) for count in (100, 10_000))
    assert short.high.passed - short.low.passed > 2 * (long.high.passed - long.low.passed)


def test_streaks_stay_together():
    shuffled = coin(0.5, 2000)
    streaky = EquityDays._make(
        column[np.argsort(shuffled.close.reshape(-1, 20), axis=1) + np.arange(0, 2000, 20)[:, None]].ravel()
        for column in shuffled
    )
    rules = ChallengeSettings(target_percent=50, max_loss_percent=8, max_days=20)
    assert chances(streaky, rules, 1).outcome.fail_total > chances(shuffled, rules, 1).outcome.fail_total + 0.05


def test_a_day_fails_on_its_lowest_equity_though_it_closes_higher():
    config, history = (
        load(None, ["risk.lots=1", "risk.stop_atr=0", "risk.daily_loss_percent=0"]),
        scripted_market((0, 0, -60, 10), 10),
    )
    days = days_of(replay(config, [history], {"EURUSD": Script(1)}, START), [history], config, 1)
    assert [column.tolist() for column in days[:2]] == [[pytest.approx(0.01)], [pytest.approx(-0.06)]]
    assert chances(days, ChallengeSettings(), 1).outcome.fail_daily == 1


def test_an_edge_passes_more_often_than_luck_and_a_tuned_strategy_is_judged_out_of_sample():
    Path("lags.py").write_text(LAGS)
    words = "--data", saved(market(frictionless(), lambda moves, hour: 0.3 * moves[-2], 3000)), "--json"
    words += "--set", "challenge.risk_percents=[0.5, 3]", "--strategy", "lags.py"
    whole = run("challenge", *words).json
    careful, reckless = whole["risks"]
    assert careful["pass"] > 0.9 > careful["pass_by_luck"] > 0.3 and reckless["fail_daily"] > careful["fail_daily"]
    assert careful["interval"]["pass"][0] <= careful["pass"] and careful["median_days"] > reckless["median_days"]
    run("optimize", *words)
    tuned = run("challenge", *words).json
    assert tuned["days"] < 0.7 * whole["days"] and "optimized on these bars" in tuned["notes"][0]
    assert [each["kind"] for each in run("runs", "--json").json["runs"]] == ["challenge", "optimize", "challenge"]


def test_a_strategy_that_never_trades_neither_passes_nor_fails():
    result = run("challenge", "--data", saved(market(frictionless())), "--strategy", "flat")
    assert result.status == 0 and "neither passes nor fails" in result.out
