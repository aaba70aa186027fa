from dataclasses import replace
from pathlib import Path

import numpy as np

from bot.config import Config
from bot.data.history import load_market
from bot.market.bars import iso
from tests.brokers.markets import walk
from tests.cli.running import run

FILE = Path("data/EURUSD_H1.csv")


def test_replay_gets_the_closed_bars_and_the_brokers_terms(start_terminal):
    market = walk(400, contract_size=1000, swap_long=-9.5, volume_min=0.1, leverage=30, triple_swap_day=5)
    terminal = start_terminal(market)
    terminal.suffix, terminal.trade_mode = ".r", 2
    assert run("fetch", "--json", "--set", "costs.swap_long=0").json["symbols"]["EURUSD"]["bars"] == 200
    saved = load_market(str(FILE), Config())
    assert (saved.bars.tolist(), saved.terms) == (market.bars[:200].tolist(), market.terms)
    assert not terminal.requests


def test_extends_an_earlier_download_past_the_terminals_limit_and_lists_gaps(start_terminal):
    market = walk(400)
    market = market._replace(bars=np.delete(market.bars, slice(180, 186)))
    terminal = start_terminal(market)
    terminal.maxbars = 100
    assert "Max bars in chart" in run("fetch").out
    for _ in range(60):
        terminal.advance()
    result = run("fetch", "--json").json["symbols"]["EURUSD"]
    assert load_market(str(FILE), Config()).bars.tolist() == market.bars[101:260].tolist()
    assert result["added"] == 60
    [gap] = result["gaps"]
    assert iso(market.bars["time"][179]) in gap.values()


def test_overwrites_nothing_that_it_cannot_extend(terminal):
    run("fetch")
    fetched = FILE.read_bytes()
    terminal.server = "Other-Demo"
    assert "from Fake-Demo" in run("fetch").refusal
    terminal.server, terminal.timeframe = "Fake-Demo", 30
    assert "another timeframe" in run("fetch", "--out", FILE, "--set", 'market.timeframe="M30"').refusal
    assert FILE.read_bytes() == fetched
    terminal.timeframe = 16385
    FILE.write_bytes(fetched.replace(b",", b";"))
    assert "has been changed" in run("fetch").refusal
    FILE.with_suffix(".terms.json").unlink()
    assert "not written by fetch" in run("fetch").refusal
    assert FILE.read_bytes() == fetched.replace(b",", b";")


def test_a_symbol_with_no_typical_terms_can_be_replayed_once_fetched(start_terminal):
    market = walk(400, price=0.85, conversion_rate=1.25)
    start_terminal(market._replace(symbol="EURGBP", terms=replace(market.terms, symbol="EURGBP")))
    run("fetch", "EURGBP", "--out", "here")
    assert load_market("here/EURGBP_H1.csv", Config()).terms.conversion_rate == 1.25
