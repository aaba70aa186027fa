"""The files in released/ were written by release 0.1.0, on made-up prices. Never write them again."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from bot.brokers.port import Order
from bot.config import load
from bot.data.saved_terms import read_terms
from bot.engine.records import Decision, Event, Fill, Intent
from bot.journal import migrations
from bot.journal.database import Journal
from bot.journal.folder import StateFolder
from bot.journal.run import read_run
from bot.journal.wording import event_text, obstacle_text
from bot.research import trials
from bot.research.backtest import trade_unseen
from tests.brokers.markets import walk
from tests.cli.running import run
from tests.engine.plays import START, market
from tests.live.rig import ROOT

WANTED = {
    "evd": "--------------+---------------0++++---+-------------+--------++--------+-----------------------++++-",
    "genetic": "--------------+-----------------+-----+-----------------------+-----------------------+--------+++--",
}
TABLES = {"decisions": Decision, "orders": Intent, "deals": Fill, "events": Event}


@pytest.fixture(autouse=True)
def released(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("released"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def rows(query, folder="state"):
    with closing(sqlite3.connect(Path(folder, "journal.sqlite"))) as db:
        db.row_factory = sqlite3.Row
        return [dict(row) for row in db.execute(query)]


def models_market():
    return walk(10)._replace(bars=np.load("bars.npy"))


def as_in_format_1(record):
    fields = {name: getattr(record, name) for name in type(record).__annotations__}
    if isinstance(record, Decision):
        return fields | {
            "obstacle": obstacle_text(record.obstacle),
            "detail": record.detail and json.dumps(record.detail),
        }
    return fields | {"text": event_text(record)} if isinstance(record, Event) else fields


@pytest.mark.parametrize("folder", ["state", "state/dry-run", "learning"])
def test_every_record_comes_through_the_migration(folder):
    before = {table: rows(f"SELECT * FROM {table} ORDER BY time, rowid", folder) for table in TABLES}
    bars = rows("SELECT * FROM bars", folder)
    with Journal(StateFolder(Path(folder)), writing=True) as journal:
        for table, kind in TABLES.items():
            for old, record in zip(before[table], journal.all(kind), strict=True):
                assert old.items() <= as_in_format_1(record).items()
    assert before["decisions"] and rows("SELECT * FROM bars", folder) == bars
    assert rows("PRAGMA user_version", folder) == [{"user_version": len(migrations.STEPS)}]


def test_a_reader_leaves_the_old_journal_to_the_bot_that_may_still_run_on_it():
    status = run("status", "--json").json
    assert (status["halt"], status["positions"][0]["stop"]) == ("daily", 1.097)
    assert run("report").status == 0
    assert rows("PRAGMA user_version") == [{"user_version": 1}]


def test_a_kill_during_the_migration_leaves_the_old_journal_whole():
    before = {table: rows(f"SELECT * FROM {table}") for table in [*TABLES, "state"]}
    killed = (
        "import os, sys, pathlib; from bot.journal import database, folder, migrations\n"
        "migrations.STEPS.append(lambda db, path: os._exit(9))\n"
        "database.Journal(folder.StateFolder(pathlib.Path(sys.argv[1])), writing=True)"
    )
    assert subprocess.run([sys.executable, "-c", killed, Path("state").resolve()], cwd=ROOT).returncode == 9
    assert rows("PRAGMA user_version") == [{"user_version": 1}]
    assert {table: rows(f"SELECT * FROM {table}") for table in before} == before
    Journal(StateFolder(Path("state")), writing=True).close()


def test_a_column_that_a_later_step_adds_stops_no_commit(monkeypatch):
    monkeypatch.setattr(
        migrations, "STEPS", [*migrations.STEPS, lambda db, _: db.execute_sql("ALTER TABLE deals ADD x")]
    )
    with Journal(StateFolder(Path("state")), writing=True) as journal:
        journal.add(journal.all(Fill)[0]._replace(id=99))
        assert journal.commit() and len(journal.all(Fill)) == 2


def number_as_then(terminal):
    terminal.broker.ledger.order_tickets, terminal.broker.ledger._deal_tickets = count(2), count(2)


def test_the_bot_goes_on_with_the_open_position_the_unsettled_order_and_the_halt(terminal_for, bench_on):
    terminal = terminal_for([market(0, 0, -25, -25, -25, calm=40), market(*[0] * 5, symbol="GBPUSD", calm=40)], START)
    number_as_then(terminal)
    terminal.trade_by_hand("EURUSD", 1.0)
    terminal.broker.send(Order("EURUSD", 0.1, 3038, stop=1.097))
    for _ in range(3):
        terminal.advance()
    terminal.broker.send(Order("GBPUSD", 0.1, 3038, stop=1.09721))  # the unsettled order was filled after all
    bench = bench_on(terminal, "risk.lots=0.1", 'strategy="hold"', 'market.symbols=["EURUSD", "GBPUSD"]')
    assert bench.settle()
    assert [(position.magic, position.lots) for position in terminal.broker.positions()] == [(0, 1.0)]
    assert bench.run().trades[["symbol", "cause", "net"]].values.tolist() == [
        ["EURUSD", "halt", -25],
        ["GBPUSD", "halt", 0],
    ]
    assert [order.outcome for order in bench.journal.all(Intent)][:2] == ["done", "done"]
    assert len(bench.run().halts) == 1 and not any("another bot" in line for line in bench.told)


def test_a_learner_goes_on_from_its_checkpoint_and_the_journal(terminal_for, bench_on):
    shutil.rmtree("state")
    Path("learning").rename("state")
    history = models_market()
    terminal = terminal_for([history], int(history.bars["time"][150]))
    number_as_then(terminal)
    terminal.broker.send(Order("EURUSD", -0.01, 3038, stop=1.09398))
    for _ in range(9):
        terminal.advance()
    bench = bench_on(terminal, {"model": "evd.safetensors"})
    bench.bars(40)
    decided = read_run(Path("state")).decided
    assert "".join("-0+"[decision.wanted + 1] for decision in decided) == WANTED["evd"][:50]
    assert {decision.model for decision in decided} == {1}


def test_a_dry_runs_state_is_still_known_for_one():
    assert "dry run's state" in run("flatten", "--set", "live.state_dir='state/dry-run'").refusal


@pytest.mark.parametrize(("learner", "net_profit"), [("evd", 17.23), ("genetic", 16.01)])
def test_a_model_trades_as_it_did(learner, net_profit):
    traded = trade_unseen(load(None, [{"model": f"{learner}.safetensors"}]), [models_market()]).run
    assert "".join("-0+"[decision.wanted + 1] for decision in traded.decided) == WANTED[learner]
    assert traded.net_profit == net_profit


def test_the_terms_file_gives_the_same_money():
    terms = read_terms(Path("EURUSD_H1.csv"))
    assert (terms.contract_size, terms.min_spread_points, terms.leverage) == (100_000, 10, 100)
    assert run("replay", "--data", "EURUSD_H1.csv", "--strategy", "hold", "--json").json["net_profit"] == -0.12


def test_an_old_trial_still_counts_against_the_same_prices():
    assert trials.record(load(None, [{"strategy": "flat"}]), [market(0, 0, calm=40)], seed=0) == 2
