import socket
from pathlib import Path

import pytest

pytest.importorskip("distributed")

from benchmarks.cluster import loopback_cluster, stop
from bot.research import cluster
from bot.research.validation import validate
from tests.cli.running import run
from tests.research.samples import frictionless, market, saved

OWN = """import random
def decide(bars, situation):
    return random.Random(SEED + situation.time).choice([-1, 1])
"""


@pytest.fixture(scope="module")
def workers(tmp_path_factory):
    """Four, since two tests each kill one. They run in another folder than the tests, as on another machine."""
    with loopback_cluster(tmp_path_factory.mktemp("cluster"), 4) as (address, processes):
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
