"""Both learners, from a market to a model file."""

import subprocess
import sys
import time

import numpy as np
import pytest

from benchmarks.workloads import FRICTIONLESS
from bot.config import load
from bot.data import demo
from bot.models import evd as evd_training
from bot.models import job as jobs
from bot.models import training
from bot.models.genetic import begin
from bot.research.replay import replay
from kernels.errors import UserError
from strategies import models
from tests.cli.running import run
from tests.live.learners import QUICK, facts

MARKET = demo.planted_market(demo.trend, load(None, []), 0, 1000)
either = pytest.mark.parametrize("strategy", training.LEARNERS)


def quick(strategy, *settings):
    return load(None, [QUICK, {"strategy": strategy}, *settings])


@pytest.fixture
def checkpoints(monkeypatch):
    """Short episodes, and a checkpoint at every chance."""
    monkeypatch.setattr(evd_training, "EPISODE", 200)
    monkeypatch.setattr(jobs.Job, "pause", lambda job, save: save(job.checkpoint))


def interrupt(config, path, seed=0, market=MARKET):
    def progress(done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        training.prepare(config, market, seed, out=path, progress=progress)


def first_step(config, path, seed=0, market=MARKET):
    steps = []
    training.prepare(config, market, seed, out=path, progress=lambda done, total: steps.append(done))
    return steps[0]


@either
def test_an_interrupted_run_resumes_and_ends_with_the_same_file(strategy, checkpoints, tmp_path):
    config, whole, resumed = quick(strategy, f"{strategy}.holdout=0.3"), tmp_path / "whole", tmp_path / "resumed"
    assert first_step(config, whole) == 0
    interrupt(config, resumed)
    assert first_step(config, resumed) == 2
    assert resumed.read_bytes() == whole.read_bytes()
    assert sorted(tmp_path.iterdir()) == [resumed, whole]


def test_only_the_same_data_settings_and_seed_resume(checkpoints, tmp_path):
    config, path, bars = quick("genetic"), tmp_path / "model", MARKET.bars.copy()
    interrupt(config, path)
    bars["volume"][500] += 1
    assert first_step(config, path, seed=1) == 0
    assert first_step(config, path, market=MARKET._replace(bars=bars)) == 0
    assert first_step(quick("genetic", "genetic.mutation=0.2"), path) == 0
    dearer = demo.planted_market(demo.trend, quick("genetic", "costs.commission=7"), 0, 1000)
    assert first_step(config, path, market=dearer) == 0
    assert first_step(config, path) == 2


def test_a_killed_command_resumes_and_ends_with_the_same_file(tmp_path):
    words = ["train", "--strategy", "genetic", "--to", "2018", "--set", "genetic={generations=400,patience=0}", "--out"]
    hasty = "import sys, bot.cli, bot.models.job as j; j.CHECKPOINT_SECONDS = 0; bot.cli.main(sys.argv[1:])"
    with subprocess.Popen([sys.executable, "-c", hasty, *words, tmp_path / "killed"]) as process:
        while process.poll() is None and not any(tmp_path.glob("*.checkpoint")):
            time.sleep(0.01)
        process.kill()
    assert "Resuming" in run(*words, tmp_path / "killed").err
    assert run(*words, tmp_path / "whole").status == 0
    assert (tmp_path / "killed").read_bytes() == (tmp_path / "whole").read_bytes()


@either
def test_a_saved_model_trades_like_the_trained_one_and_another_seed_does_not(strategy, tmp_path):
    config, start = quick(strategy), int(MARKET.bars["time"][700])
    trained = training.prepare(config, MARKET.between(None, start), out=tmp_path / "model")
    other = training.prepare(config, MARKET.between(None, start), seed=1)
    learners = trained, training.load(config, "EURUSD", tmp_path / "model"), other
    first, loaded, different = (facts(replay(config, [MARKET], {"EURUSD": each}, start)) for each in learners)
    assert first == loaded != different


def test_a_model_that_cannot_be_trusted_is_refused(checkpoints, tmp_path, monkeypatch):
    config, path = quick("genetic"), tmp_path / "model"
    training.prepare(config, MARKET, out=path)
    sound = path.read_bytes()
    for symbol, timeframe in ("GBPUSD", "H1"), ("EURUSD", "M5"):
        with pytest.raises(UserError, match=f"trained on EURUSD H1, so it cannot trade {symbol} {timeframe}"):
            training.load(quick("genetic", {"market": {"timeframe": timeframe}}), symbol, path)
    for damaged in b"", sound[:-1], sound[:-1] + bytes([sound[-1] ^ 1]), sound.replace(b"EURUSD", b"GBPUSD"):
        path.write_bytes(damaged)
        with pytest.raises(UserError, match="damaged"):
            training.load(config, "EURUSD", path)
    path.write_bytes(sound)
    with monkeypatch.context() as older, pytest.raises(UserError, match="newer version"):
        older.setattr(models, "FORMAT", 0)
        training.load(config, "EURUSD", path)
    interrupt(config, path, seed=1)
    with pytest.raises(UserError, match="unfinished"):
        training.load(config, "EURUSD", next(tmp_path.glob("*.checkpoint")))


def test_a_members_score_equals_its_replay():
    costs = {"commission": 7, "swap_long": -6, "swap_short": 1.5}
    risk = {"lots": 1, "stop_atr": 0, "daily_loss_percent": 0, "max_drawdown_percent": 0}
    config = quick("genetic", {"costs": costs, "risk": risk, "simulator": {"balance": 1e6}}, "genetic.window=20")
    market = demo.planted_market(demo.trend, config, 0, 3000)
    evolution = begin(training.Job(config, market))
    for member, score in enumerate(evolution.score(range(4))):
        evolution.champion.weights = evolution.population.member(member)
        result = replay(config, [market], {"EURUSD": evolution.champion})
        assert len(result.trades) > 100
        assert result.net_profit == pytest.approx(score, abs=0.5)


@either
def test_it_learns_a_planted_edge_and_stays_out_of_noise(strategy):
    config = load(None, [FRICTIONLESS, {"strategy": strategy}, "evd={agents=1,passes=1}", "genetic.generations=30"])

    def trade(rule):
        market = demo.planted_market(rule, config, 3, 7000)
        start = int(market.bars["time"][6000])
        learner = training.prepare(config, market.between(None, start))
        return replay(config, [market], {"EURUSD": learner}, start)

    assert trade(lambda moves, hour: -0.4 * moves[-3]).net_profit > 15_000
    idle = trade(demo.noise)
    assert not len(idle.trades) and "no proven edge" in idle.decided[-1].reason


@either
def test_a_model_whose_screen_found_nothing_stays_flat_whatever_its_record(strategy):
    lenient = {strategy: {"min_t": -100}}
    config = load(None, [{"strategy": strategy}, "evd={agents=1,passes=1}", "genetic.generations=3", lenient])
    market = demo.planted_market(demo.noise, config, 3, 1500)
    start = int(market.bars["time"][1200])
    learner = training.prepare(config, market.between(None, start))
    assert "It stays flat" in learner.card.note
    assert not len(replay(config, [market], {"EURUSD": learner}, start).trades)


@pytest.mark.parametrize("factor", [0.1, 0.85, 1.15])
def test_one_impossible_bar_leaves_no_mark_on_evds_buffer_or_evidence(factor):
    config, bars = quick("evd", FRICTIONLESS), MARKET.bars.copy()
    bars["open"][800] *= factor
    bars["low"], bars["high"] = np.minimum(bars["low"], bars["open"]), np.maximum(bars["high"], bars["open"])
    start = int(bars["time"][700])
    evd = training.prepare(config, MARKET.between(None, start))
    replay(config, [MARKET._replace(bars=bars)], {"EURUSD": evd}, start)
    assert evd.healthy()
    assert np.abs(evd.agent.learner.state()["buffer"]).max() < 10
    assert evd.record.evidence.squares < 300  # a bar adds about 0.5


def test_a_run_survives_an_equal_one_that_finishes_while_it_saves(monkeypatch, tmp_path):
    config, path, write = quick("genetic"), tmp_path / "model", models.save_file
    monkeypatch.setattr(jobs, "CHECKPOINT_SECONDS", 0)

    def write_and_be_overtaken(*arguments):
        write(*arguments)
        monkeypatch.undo()
        training.prepare(config, MARKET, out=path)

    monkeypatch.setattr(models, "save_file", write_and_be_overtaken)
    training.prepare(config, MARKET, out=path)
    assert training.load(config, "EURUSD", path).card.finished
    assert list(tmp_path.iterdir()) == [path]


@either
def test_the_article_preset_runs_within_the_risk_limits(strategy):
    settings = {"preset": "article"} | ({"population": 4, "generations": 2} if strategy == "genetic" else {"passes": 1})
    config, start = (
        load(None, [{"strategy": strategy, strategy: settings}, "risk.max_units=2"]),
        MARKET.bars["time"][330],
    )
    learner = training.prepare(config, MARKET.between(None, start))
    result = replay(config, [MARKET], {"EURUSD": learner}, start, MARKET.bars["time"][530])
    assert len(result.trades) and result.decisions["position"].abs().max() <= 0.02


@pytest.mark.parametrize("source", ["population", "champion", "evd"])
def test_a_population_starts_from_a_saved_model_of_the_same_layers(source, tmp_path):
    path, layers = tmp_path / "model", {"evd": {"layers": QUICK["genetic"]["layers"]}}
    learner = training.prepare(quick("evd" if source == "evd" else "genetic", layers), MARKET, out=path)
    if source == "champion":
        learner.save(path)
    saved, start = models.read(path), {"genetic": {"start_from": path}}
    population = begin(training.Job(quick("genetic", start), MARKET, seed=5)).population
    first = population.member(0)["layer1.weights"]
    if source == "population":
        np.testing.assert_array_equal(population.read(), saved.tensors["population"])
    elif source == "champion":
        np.testing.assert_array_equal(first, learner.weights["layer1.weights"])
    else:
        np.testing.assert_array_equal(first, np.delete(saved.tensors["net.layer1.weights"][0, 0], [-3, -2], axis=0))
    with pytest.raises(UserError, match="its window is 4, not 5"):
        begin(training.Job(quick("genetic", start, "genetic.window=5"), MARKET))
