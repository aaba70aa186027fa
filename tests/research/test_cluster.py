import pickle
import socket
import time
from pathlib import Path

import numpy as np
import pytest

from bot.research.search.optimization import Optimizer
from tests.research.samples import LAGS

pytest.importorskip("distributed")

from distributed import get_client

from benchmarks.cluster import loopback_cluster, stop
from bot.models import genetic, training
from bot.models.job import Job
from bot.research import cluster
from bot.research.scoring import Copy, score, scoring
from bot.research.validation import validate
from strategies import models
from tests.cli.running import run
from tests.research.samples import frictionless, market, momentum, saved

OWN = """import random
from lib.sides import SIDES
def decide(bars, situation):
    return random.Random(SEED + situation.time).choice(SIDES)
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
    Path("lib").mkdir()
    Path("lib/sides.py").write_text("SIDES = [-1, 1]")
    config = frictionless("strategy='mine.py'", "risk.quiet_hours=[0, 1]")
    prices = market(config)
    there = validate(config, [prices], scheduler=address, progress=killing_half_way(processes))
    here = validate(config, [prices])
    assert there.figures() == here.figures()
    assert there.run.trades.equals(here.run.trades)
    assert there.seeds["net_profit"].nunique() == 3


def test_a_search_gives_the_local_result(workers, monkeypatch):
    Path("lags.py").write_text(LAGS)
    monkeypatch.setattr("bot.research.search.batches.SIGNAL_STEPS", 4000)
    config = frictionless("strategy='lags.py'")
    search = Optimizer(config, [market(config, momentum, 1000)])
    assert search.choices(workers[0]).result == search.choices().result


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


class Pair:
    """Two workers in this process."""

    def __init__(self, copy):
        self.sent, self.tasks = pickle.dumps(copy), 0
        self.copies = [pickle.loads(self.sent) for _ in range(2)]

    def addresses(self):
        return ["first", "second"]

    def map(self, work, shared, items):
        self.tasks += len(items)
        return [(item, work(copy, item)) for item, copy in zip(items, self.copies, strict=False)]


def test_a_worker_that_has_lost_its_population_catches_up_once_and_for_all():
    config = frictionless("strategy='genetic'", "genetic.population=16")
    job = Job(config, market(config, momentum))
    evolution = genetic.begin(job)
    pair = Pair(Copy(job, evolution.champion.inputs))
    for generation in range(8):
        if generation == 3:
            pair.copies[1] = pickle.loads(pair.sent)
        fitness = score(pair, None, evolution)
        assert fitness.tolist() == evolution.score(range(16)).tolist()
        evolution.breed(fitness)
    assert pair.tasks == 2 * (8 + 1)


def test_workers_keep_what_they_were_sent_when_dask_tidies_its_memory(tmp_path):
    def note(notes, item):
        notes.append(item)
        return len(notes)

    with loopback_cluster(tmp_path, 2) as (address, _), cluster.connect(address) as pair:
        notes = pair.share([])
        for turn in 1, 2, 3:
            assert [count for _, count in pair.map(note, notes, "ab")] == [turn, turn]
            get_client().amm.run_once()
            time.sleep(0.1)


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
