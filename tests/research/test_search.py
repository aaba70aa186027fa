"""`optimize`: the device against the replay, the choice, and the refusals."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from bot import api
from bot.config import load
from bot.models import training
from bot.research.search import batches
from bot.research.search.choosing import plateaus
from bot.research.search.optimization import Optimizer
from bot.research.search.ranking import Ranker
from bot.research.search.space import Axis, Space, space_of
from tests.brokers.markets import walk
from tests.cli.running import run
from tests.research.samples import LAGS, frictionless, market, saved

MEANS = """
import numpy as np
from strategies import Plan, indicators, parameter

FAST, UNITS, OWN = parameter("fast", 5, [2, 5]), parameter("units", 1, [1]), parameter("own", False, [False])

def signals(bars):
    close = bars["close"]
    gap = indicators.sma(close, FAST) - indicators.sma(close, 20)
    units = np.nan_to_num(UNITS * np.clip(gap * 1500, -1, 1)).round()
    side = np.sign(units)
    return Plan(units, stop=close - 0.004 * side, target=close + 0.003 * side) if OWN else units
"""
PEEKS = 'from strategies import parameter\nLAG = parameter("lag", 1, [1, 2, 3])\n' + (
    "def decide(bars, situation): return situation.units * 0 + (1 if bars[-LAG][4] < bars[-LAG][1] else -1)\nWARMUP = 3"
)
NO_LIMITS = {
    "risk": {"daily_loss_percent": 0, "max_drawdown_percent": 0, "max_leverage": 0},
    "simulator": {"balance": 1e7},
}


def file_of(source):
    Path("mine.py").write_text(source)
    return "mine.py"


def reverses(lag):
    return lambda moves, hour: -0.25 * moves[-lag]


def test_the_device_equals_the_replay():
    strategy, sometimes = file_of(MEANS), lambda *values: st.sampled_from([0, 0, *values])

    @settings(max_examples=20, derandomize=True, phases=[Phase.generate], database=None, deadline=None)
    @given(
        seed=st.integers(0, 99),
        parameters=st.fixed_dictionaries({"units": st.sampled_from([1, 3]), "own": st.booleans()}),
        risk=st.fixed_dictionaries(
            {
                "stop_atr": st.sampled_from([0.5, 1, 3]),
                "target_atr": sometimes(0.7, 2),
                "trail_atr": sometimes(1, 2),
                "break_even_atr": sometimes(0.5),
                "max_bars": sometimes(1, 5),
                "cooldown_bars": sometimes(1, 4),
                "weekend_flat_hour": st.sampled_from([None, None, 20]),
            }
        ),
    )
    def check(seed, parameters, risk):
        config = load(None, [NO_LIMITS, {"strategy": strategy, "parameters": parameters, "risk": risk | {"lots": 1}}])
        history = walk(500, seed=seed, commission=7)
        space = space_of(config, strategy, training.fixed(strategy).parameters, {})
        ranker = Ranker(config, [history], space, [], 0)
        assert ranker.needs_replays(0) == (parameters["units"] > 1 and risk["break_even_atr"] > 0)
        for place, sums in enumerate(ranker.rank(np.arange(space.size)).sums):
            assert sums[0, 0] == pytest.approx(ranker.replayed(place)[0, 0], abs=25)

    check()


def test_a_plateau_beats_a_spike():
    space, scores = Space([Axis("a", list(range(9)))]), np.array([0, 3, 0, 0, 1.8, 2, 1.9, 0, 0])
    assert plateaus(space, np.arange(9), scores).argmax() == 5


def test_it_recovers_a_planted_setting_survives_one_that_raises_and_counts_against_a_later_validate():
    words = "--data", saved(market(frictionless(), reverses(4), 3000)), "--strategy", file_of(LAGS), "--json"
    words += "--set", "market.synthetic=true", "--set", "risk.lots=0.01"
    result = run("optimize", *words, "--over", "risk.stop_atr=3,6")
    found = result.json
    assert (found["best"]["lag"], found["best"]["side"], found["tried"], found["verdict"]) == (3, "against", 32, "edge")
    assert found["overfit_probability"] < 0.1 and "eight is too many" in result.err and found["failed"] == 4
    Path("best.toml").write_text(found["paste"])
    assert run("validate", *words, "--config", "best.toml").json["trials"] == 33


def test_on_noise_the_best_in_sample_is_no_edge_and_no_fold_is_chosen_on_its_own_bars():
    config = frictionless({"strategy": file_of(LAGS)}, "risk.lots=0.01")
    prices, changed = market(config, count=1500), market(config, count=1500)
    first = Optimizer(config, [prices]).run()
    assert first.finding.verdict == "no edge" and first.tuning.choices[0].peak_in_sample_sharpe > 1
    later = market(config, reverses(2), 1500).bars[1240:]
    for price in "open", "high", "low", "close":
        changed.bars[price][1240:] = (later[price] + prices.bars["close"][1239] - later["open"][0]).round(5)
    again = Optimizer(config, [changed]).choices().result
    assert [choice.settings for choice in again.choices] == [choice.settings for choice in first.tuning.choices]


def test_a_grid_too_large_is_bred_within_the_budget():
    config = frictionless({"strategy": file_of(LAGS)})
    over = {"risk.stop_atr": range(1, 30), "risk.max_bars": range(1, 30)}
    result = Optimizer(config, [market(config, reverses(3), 2000)], over, budget=300).choices().result
    assert (result.tried, result.possible, result.best["lag"], result.best["side"]) == (300, 13_456, 2, "against")


def test_a_strategy_that_reads_its_position_is_searched_by_replays_on_several_symbols():
    frames = [api.demo_bars(seed)[:900] for seed in (0, 1)]
    frames[1].attrs = {"symbol": "GBPUSD"}
    found = api.optimize(frames, file_of(PEEKS), config=api.settings(validation={"folds": 2}))
    assert (found.tried, len(found.choices), list(found.validation.replay.symbols.index)) == (
        3,
        2,
        ["EURUSD", "GBPUSD"],
    )


def test_an_interrupted_search_resumes(monkeypatch):
    config, ranked = frictionless({"strategy": file_of(LAGS)}), []
    prices, rank = market(config, count=1000), Ranker.rank
    monkeypatch.setattr(batches, "SIGNAL_STEPS", 2000)
    monkeypatch.setattr("bot.research.cores.helpers", lambda: 0)

    def counted(ranker, places):
        ranked.append(places)
        if len(ranked) == 6:
            raise KeyboardInterrupt
        return rank(ranker, places)

    whole = Optimizer(config, [prices]).choices().result
    monkeypatch.setattr(Ranker, "rank", counted)
    with pytest.raises(KeyboardInterrupt):
        Optimizer(config, [prices]).choices()
    assert Optimizer(config, [prices]).choices().result == whole and len(ranked) == 6 + 1 + 3


@pytest.mark.parametrize(
    ("over", "named"),
    [
        (["lga=1,2"], "Unknown parameter lga"),
        (["lag=5:1"], "range of lag is empty"),
        (["risk.stop=1,2"], "risk.stop"),
        (["lag=1:9999", "risk.stop_atr=1:999", "risk.max_bars=1:999"], "past the limit"),
    ],
)
def test_a_search_that_makes_no_sense_is_refused_by_name(over, named):
    assert named in run("optimize", "--strategy", file_of(LAGS), *(f"--over={each}" for each in over)).refusal


def test_signals_that_look_ahead_are_refused():
    source = LAGS.replace(
        'indicators.previous(bars["close"] - bars["open"], LAG)', 'np.roll(bars["close"] - bars["open"], -LAG)'
    )
    assert "mine.py: signals" in run("optimize", "--strategy", file_of(source)).refusal
