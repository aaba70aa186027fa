import pickle
import socket
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("distributed")

from benchmarks.cluster import loopback_cluster, stop
from bot import training
from bot.research import cluster
from bot.research.scoring import Copy, Slice, scoring
from bot.research.validation import validate
from bot.training import Job, genetic
from strategies import models
from tests.cli.running import run
from tests.research.samples import frictionless, market, momentum, saved

OWN = """import random
def decide(bars, situation):
    return random.Random(SEED + situation.time).choice([-1, 1])
"""


@pytest.fixture(scope="module")
def workers(tmp_path_factory):
    """Two tests each kill one. They run in another folder than the tests, as if on another machine."""
    with loopback_cluster(tmp_path_factory.mktemp("cluster"), 3) as (address, processes):
        yield address, processes


def killing_half_way(processes):
    victim = processes.pop()

    def progress(done, total):
        if done >= total * 0.4:
            stop(victim)

    return progress


def test_ones_own_strategy_gives_the_local_result_although_a_worker_is_killed(workers):
    address, processes = workers
    Path("mine.py").write_text(OWN)
    config = frictionless("strategy='mine.py'", "risk.quiet_hours=[0, 1]")
    prices = market(config)
    there = validate(config, prices, scheduler=address, progress=killing_half_way(processes))
    here = validate(config, prices)
    assert there.figures() == here.figures()
    assert there.run.trades.equals(here.run.trades)
    assert there.seeds["net_profit"].nunique() == 3


def test_a_population_ends_as_the_local_one_although_a_worker_is_killed(workers):
    address, processes = workers
    config = frictionless("strategy='genetic'", "genetic.generations=8", "genetic.population=37")
    prices = market(config, momentum)
    training.train(Job(config, prices, 3, Path("here")))
    job = Job(config, prices, 3, Path("there"), killing_half_way(processes))
    with scoring(address, job) as scorer:
        training.train(job, scorer)
    assert_same_models("here", "there")


def test_the_commands_give_the_local_results_for_a_population_bred_from_a_saved_one(workers):
    data = "--data", saved(market(frictionless(), momentum)), "--strategy", "genetic", "--json"
    quick = "--set", "genetic.generations=3", "--set", "genetic.population=16", "--set", "genetic.min_t=-99"
    there = "--scheduler", workers[0]
    assert run("train", *data, *quick, "--out", "first").json
    onward = "train", *data, *quick, "--set", "genetic.start_from='first'"
    assert run(*onward, "--out", "here").json
    assert run(*onward, "--out", "there", *there).json
    assert_same_models("here", "there")
    walk = "validate", *data, *quick, "--set", "validation.folds=2", "--set", "validation.seeds=1"
    found = run(*walk, *there).json
    assert found == run(*walk).json
    assert found["trades"] > 0


def assert_same_models(*paths):
    here, there = (models.read(Path(path)) for path in paths)
    assert here.card == there.card
    assert here.tensors["fitness"].std() > 0
    np.testing.assert_equal(dict(here.tensors), dict(there.tensors))


def test_a_worker_that_has_missed_generations_asks_for_them_and_catches_up():
    config = frictionless("strategy='genetic'", "genetic.population=16")
    job = Job(config, market(config, momentum))
    evolution = genetic.begin(job)
    late = pickle.loads(pickle.dumps(Copy(job, evolution.champion.inputs)))
    for _ in range(3):
        evolution.breed(evolution.score(range(16)))
    assert late.score(Slice(range(5, 12), 3, evolution.fitness[-1:])) is None
    caught_up = late.score(Slice(range(5, 12), 3, evolution.fitness))
    assert caught_up.tolist() == evolution.score(range(16))[5:12].tolist()


def test_a_mistake_on_a_worker_is_told_in_one_line(workers):
    Path("mine.py").write_text("def decide(bars, situation):\n    return 1 / 0\n")
    data = saved(market(frictionless(), count=900))
    refusal = run("validate", "--data", data, "--strategy", "mine.py", "--scheduler", workers[0]).refusal
    assert "mine.py, line 2" in refusal


def test_a_worker_with_other_code_is_refused(workers, monkeypatch):
    monkeypatch.setattr(cluster, "_code", lambda: "another release")
    data = saved(market(frictionless(), count=900))
    assert "another version" in run("validate", "--data", data, "--strategy", "hold", "--scheduler", workers[0]).refusal


def test_an_address_where_no_scheduler_listens_is_refused(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    data = saved(market(frictionless(), count=900))
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{ours.getsockname()[1]}"
        assert address in run("validate", "--data", data, "--strategy", "hold", "--scheduler", address).refusal


def test_what_is_no_address_is_refused_before_any_connection():
    data = saved(market(frictionless(), count=900))
    assert "HOST:PORT" in run("validate", "--data", data, "--strategy", "hold", "--scheduler", "my cluster").refusal
