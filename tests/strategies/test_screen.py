"""The screen: what it finds, in one symbol and in several, and what it refuses."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from benchmarks.faint_markets import SETTINGS, Rule, plant
from bot.config import load
from bot.data import demo
from bot.models import training
from bot.research.replay import replay
from kernels.errors import UserError
from strategies.screen.guide import Guide
from tests.brokers.waiting import skip_waits_for_history
from tests.cli.running import run
from tests.data.files import table
from tests.live.learners import facts

BRIEF = [*SETTINGS, "evd={agents=1,passes=1}", "genetic.generations=15", "genetic.population=64"]
RULES = {
    "reversal": Rule(1, lambda past: -0.2 * np.tanh(past.move(48))),
    "follower": Rule(2, lambda past: 0.25 * np.tanh(past.move(6)[0]) * np.array([0, 1])),
    "shared": Rule(6, lambda past: -0.045 * np.tanh(past.move(12))),
    "noise": Rule(1, lambda past: 0.0),
}


@cache
def planted(rule, **how):
    return plant(RULES[rule], 1, **{"years": 2, "training_years": 1} | how)


def company_of(faint, *settings):
    return training.Company(load(None, [*BRIEF, *settings]), faint.markets).before(faint.split)


def screened(company, symbol="AAAUSD"):
    return company.screening(symbol, company.config.evd)


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_it_says_what_it_found_with_its_direction_size_and_worth():
    found = screened(company_of(planted("reversal"))).findings[0]
    assert found.real and " fall " in found.words and found.points < -found.cost_points == -10
    assert f"at a spread under {abs(found.points):,.1f}" in str(found)


def test_an_edge_under_the_costs_is_named_and_not_traded():
    faint = planted("reversal")
    dear = [market._replace(terms=replace(market.terms, min_spread_points=900)) for market in faint.markets]
    screening = screened(company_of(faint._replace(markets=dear)))
    assert screening.findings[0].real and not screening.evidence.suffices(load().evd)
    assert "at which spread it would pay" in screening.advice[0]


def test_symbols_are_learnt_together_where_that_helps_and_apart_where_it_does_not():
    shared = planted("shared")
    assert not screened(company_of(shared._replace(markets=shared.markets[:1]))).evidence.found
    assert len(screened(company_of(shared)).findings[0].symbols) == 6
    company = company_of(planted("follower"))
    assert not screened(company).evidence.found and "after AAAUSD rose" in screened(company, "BBBUSD").findings[0].words


def test_no_later_bar_of_any_symbol_changes_a_forecast():
    faint = planted("follower")
    company = company_of(faint)
    guide = Guide(screened(company, "BBBUSD"))
    guide.preview(training.Company(company.config, faint.markets).histories())
    whole = guide.readings
    guide.preview(company.histories())
    np.testing.assert_array_equal(guide.readings[:-1], whole[: len(guide.readings) - 1])


@pytest.mark.parametrize("strategy", training.LEARNERS)
def test_a_learner_keeps_the_edge_and_stops_once_it_has_ended(strategy):
    faint = planted("reversal", ends=1.4)
    company = company_of(faint, {"strategy": strategy})
    learner = training.prepare(company.config, company.markets[0], company=company)
    decisions = replay(company.config, faint.markets, {"AAAUSD": learner}, faint.split).decisions
    lots = decisions.set_index(decisions["time"].astype("int64"))[["position"]].set_axis(["AAAUSD"], axis=1)
    assert faint.sharpe(lots) > 0.6 * faint.oracle()
    assert not lots[-1500:].any().any() and "faded" in decisions["reason"].iloc[-1]


def test_a_file_of_features_is_used_and_one_that_looks_ahead_is_refused(tmp_path):
    faint, file = planted("noise"), tmp_path / "mine.py"
    bars = faint.markets[0].bars.copy()
    bars["volume"][:-1] = (
        2000
        + 2 * (np.arange(len(bars) - 1) % 50)
        + ((bars["close"] > bars["open"])[1:] ^ (np.arange(len(bars) - 1) % 5 < 2))
    )
    company = company_of(faint._replace(markets=[faint.markets[0]._replace(bars=bars)]), {"evd": {"inputs": file}})
    file.write_text("def features(bars): return {'odd volume': bars['volume'] % 2 - 0.5}")
    assert "odd volume" in screened(company).findings[0].words and screened(company).findings[0].real
    file.write_text("import numpy as np\ndef features(bars): return {'next': np.roll(bars['close'], -1)}")
    with pytest.raises(UserError, match=r"mine\.py: features"):
        screened(company)


@pytest.mark.parametrize(("noise", "outcome"), [(6, "with tip high"), (0, "'tip' of EURUSD holds the future")])
def test_a_named_column_is_used_unless_it_holds_the_next_move(noise, outcome):
    bars = planted("noise").markets[0].bars[:5000]
    move = np.roll(bars["close"] - bars["open"], -1)
    table(bars).assign(tip=move / move.std() + noise * np.random.default_rng(0).normal(size=5000)).to_csv(
        "EURUSD.csv", index=False
    )
    result = run(
        "train", "--data", "EURUSD.csv", "--set", "market.columns=['tip']", "--strategy", "genetic", "--set", BRIEF[-2]
    )
    assert outcome in result.out + result.err


def test_several_symbols_train_into_a_folder_that_replay_trades_and_validate_judges_as_one_account(tmp_path):
    faint = planted("follower")
    for market, name in zip(faint.markets, ("EURUSD", "GBPUSD"), strict=True):
        (tmp_path / "data").mkdir(exist_ok=True)
        table(market.bars[:7000]).to_csv(f"data/{name}_H1.csv", index=False)
    words = "--data", "data", "--strategy", "genetic", "--set", "genetic.generations=15", "--json"
    assert (
        "after EURUSD rose"
        in run("train", *words, "--to", "2017-10", "--out", "models").json["symbols"]["GBPUSD"]["findings"][0]["words"]
    )
    traded = run("replay", *words, "--model", "models").json["symbols"]
    assert traded["EURUSD"]["trades"] == 0 < traded["GBPUSD"]["net_profit"]
    assert "clues from EURUSD" in run("replay", "--data", "data/GBPUSD_H1.csv", "--model", "models").refusal
    found = run(
        "validate",
        *words,
        "--set",
        "validation={folds=2,seeds=1,training_percent=50}",
        "--set",
        "market.synthetic=true",
    ).json
    assert (found["verdict"], found["symbols"]["GBPUSD"]["net_profit"]) == ("edge", found["net_profit"])
    assert found["smallest_sharpe"] == pytest.approx(
        (2.326 + 0.52) / (found["days"] / 260) ** 0.5, rel=1e-3
    )  # 2 trials


@pytest.mark.parametrize("strategy", training.LEARNERS)
def test_live_learns_symbols_together_equals_a_replay_and_waits_for_no_late_one(
    terminal_for, bench_on, monkeypatch, strategy
):
    skip_waits_for_history(monkeypatch)
    markets = [each.between(None, int(each.bars["time"][4040])) for each in planted("follower").markets]
    start = int(markets[0].bars["time"][4000])
    terminal = terminal_for(markets, start, balance=1e8)
    settings = {"strategy": strategy, "market": {"symbols": ["AAAUSD", "BBBUSD"], "synthetic": True}}
    bench = bench_on(terminal, *BRIEF, settings)
    assert bench.settle(), bench.told
    for bar in range(30):
        if bar == 12:
            bench.stop()
        bench.bars(1)
    company = training.Company(bench.config, markets).before(start)
    learners = {each.symbol: training.prepare(bench.config, each, company=company) for each in company.markets}
    live, again = (
        facts(bench.run())[0],
        facts(replay(bench.config, markets, learners, start, terminal.broker.time + 1))[0],
    )
    assert live == again and len({decision[2] for decision in live}) > 1
    terminal.silent = {"AAAUSD"}
    terminal.advance()
    bench.poll(3)
    assert bench.journal.state.symbols["BBBUSD"].wish.bar == terminal.broker.time


def test_a_product_of_two_past_moves_is_found():
    config = load(None, [])
    market = demo.planted_market(lambda moves, hour: 0.3 * np.tanh(moves[-2] * moves[-9]), config, 1, 10_000)
    found = screened(training.Company(config, [market]), market.symbol).findings[0]
    assert found.real and "(else the other way)" in found.words
