import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bot.models.training import prepare
from bot.research import trials
from bot.research.validation import validate
from kernels.errors import UserError
from tests.cli.running import run
from tests.research.samples import Rule, follow, frictionless, load, market, saved, trainer

QUIET = "risk.quiet_hours=[0, 1]"


def test_each_fold_is_traded_once_by_a_model_trained_up_to_the_gap_before_it():
    config = frictionless(QUIET, "validation.folds=3", "validation.gap_bars=50", "validation.training_percent=40")
    prices, spans = market(config, count=1000), []

    def train(config, market, seed, **_):
        spans.append((len(market.bars), seen := []))
        return Rule(lambda bars, hour: seen.append(bars["time"][-1]) or follow(bars, hour))

    found = validate(config, [prices], train=train)
    times = prices.bars["time"]
    assert [(trained, seen[0], seen[-1]) for trained, seen in spans[::-1]] == [
        (start - 50, times[start - 1], times[start + 198]) for start in (400, 600, 800)
    ]
    assert [decision.time for decision in found.run.decided] == times[400:].tolist()
    total = pytest.approx(found.run.net_profit)
    assert found.folds["net_profit"].sum() == total
    assert found.run.trades["net"].sum() == total
    assert found.folds["hold"].sum() == pytest.approx(found.baselines["buy and hold"].net_profit)


def test_a_strategy_that_does_not_train_is_judged_on_all_the_bars():
    config = frictionless(QUIET)
    prices = market(config, count=800)
    found = validate(config, [prices])
    assert [decision.time for decision in found.run.decided] == prices.bars["time"][1:].tolist()
    assert not found.trained and "not seen" not in found.conclusion


def test_a_drawdown_halt_does_not_end_a_fold():
    config = frictionless(QUIET, "simulator.balance=100_000", "risk.max_drawdown_percent=1")
    found = validate(config, [market(config, count=900)], train=trainer(follow))
    assert len(found.run.halts) > 4
    assert found.folds["in_market"].min() > 0.5


def test_the_seed_with_the_middle_profit_is_judged():
    config = frictionless(QUIET, "strategy='random'")
    found = validate(config, [market(config, count=800)], 7)
    assert found.seeds["seed"].tolist() == [7, 8, 9]
    assert found.seeds["net_profit"].nunique() == 3
    assert found.run.net_profit == found.seeds["net_profit"].median()


@pytest.mark.parametrize("damage", [False, True])
def test_an_interrupted_validation_resumes_and_ends_the_same(damage):
    config = frictionless(QUIET, "strategy='random'")
    prices, calls = market(config, count=800), []

    def train(*arguments, **options):
        calls.append(arguments)
        if len(calls) == 6:
            raise KeyboardInterrupt
        return prepare(*arguments, **options)

    with pytest.raises(KeyboardInterrupt):
        validate(config, [prices], train=train)
    if damage:
        next(Path("state/research").glob("*/*-0.json")).write_text('{"version": 1, "net')
    resumed = validate(config, [prices], train=train)
    assert len(calls) == 12 + 1 + damage
    whole = validate(config, [prices], train=prepare)
    assert resumed.figures() == whole.figures()
    assert resumed.run.trades.equals(whole.run.trades)
    assert not list(Path("state/research").glob("*/*-0.json"))


@pytest.mark.parametrize("change", ["settings", "bars"])
def test_legs_of_other_settings_or_bars_are_not_taken_over(change):
    config = frictionless(QUIET)

    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        validate(config, [market(config, count=800)], train=trainer(follow), progress=interrupt)
    config = frictionless(QUIET, "risk.lots=2") if change == "settings" else config
    prices = market(config, count=800, seed=2 if change == "bars" else 1)
    assert validate(config, [prices], train=trainer(lambda *_: 0)).run.trades.empty


def test_trials_count_each_different_setting_once_on_the_same_prices():
    config = load(None, ["strategy='genetic'"])
    prices = market(config)
    assert trials.record(config, [prices], 0) == 1
    assert trials.record(load(None, ["strategy='genetic'", "live.magic=5"]), [prices], 0) == 1
    assert trials.record(config, [prices], 1) == 2
    assert trials.record(load(None, ["strategy='genetic'", "genetic.window=7"]), [prices], 0) == 3
    shorter = prices._replace(bars=prices.bars[500:1900], source="another file")
    assert trials.record(load(None, ["strategy='genetic'", "risk.stop_atr=2"]), [shorter], 0) == 4
    assert trials.record(config, [market(config, seed=5)], 0) == 1


def test_a_ledger_from_a_newer_release_is_refused():
    config = frictionless()
    trials.record(config, [market(config)], 0)
    [path] = Path("state/research/trials").iterdir()
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": 2}))
    with pytest.raises(UserError, match="newer release"):
        trials.record(config, [market(config, seed=2)], 0)


def test_replays_and_edits_of_ones_own_strategy_deflate_the_sharpe_ratio():
    data = "--data", saved(market(frictionless(), count=900))
    source = "def decide(bars, situation):\n    return 1 if bars['close'][-1] > bars['open'][-1] else -1\n"
    Path("mine.py").write_text(source)
    first = run("validate", *data, "--strategy", "mine.py", "--json").json
    assert run("replay", *data, "--strategy", "crossover").status == 0
    Path("mine.py").write_text(source + "WARMUP = 2\n")
    second = run("validate", *data, "--strategy", "mine.py", "--json").json
    assert (first["trials"], second["trials"], len(second["seeds"])) == (1, 3, 1)
    assert second["net_profit"] == first["net_profit"]
    assert second["deflated_sharpe"] < first["deflated_sharpe"]


def test_a_starting_model_that_has_seen_the_folds_is_refused():
    data = "--data", saved(market(frictionless())), "--strategy", "genetic", "--set", "genetic.generations=1"
    assert run("train", *data, "--out", "seen").status == 0
    assert "in sample" in run("validate", *data, "--set", "genetic.start_from='seen'").refusal


def test_the_command_prints_the_verdict_and_writes_the_trades_it_judged():
    data = "--data", saved(market(frictionless(), count=1200)), "--strategy", "crossover", "--from", "2017-01-10"
    result = run("validate", *data, "--out", "found", "--json").json
    trades = pd.read_csv("found/trades.csv")
    assert (result["verdict"], result["trades"]) == ("no edge", len(trades))
    assert np.isclose(trades["net"].sum(), result["net_profit"])
    assert Path(result["report"]).exists()
    plain = run("validate", *data)
    assert "Verdict: no edge" in plain.out
    assert "100%" in plain.err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--to", "2017-01-20"], "too few"),
        (["--from", "2030-01-01"], "no bars between"),
        (["--set", "validation.folds=1"], "validation.folds"),
        (["--strategy", "crosover"], "crossover"),
        (["--strategy", "absent.py"], "absent.py"),
    ],
)
def test_a_mistake_is_refused_in_one_line(words, cause):
    assert cause in run("validate", "--data", saved(market(frictionless(), count=900)), *words).refusal


def test_the_random_baseline_starts_each_fold_afresh_as_the_strategy_does():
    config = frictionless(QUIET, "strategy='random'", "validation.seeds=1", "simulator.balance=3000")
    folds = validate(config, [market(config, count=800)]).folds
    assert folds["random"].tolist() == folds["net_profit"].tolist()
