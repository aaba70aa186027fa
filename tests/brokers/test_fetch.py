from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from bot.config import Config
from bot.data.history import load_market, load_markets
from bot.market.bars import iso
from tests.brokers.markets import DAY, MONDAY, walk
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


def test_a_cross_brings_its_rate_and_its_finer_bars_and_a_replay_of_the_folder_uses_both(start_terminal):
    cross, pound = walk(9000, "EURGBP", price=0.85, conversion_rate=1.25), walk(9000, "GBPUSD", seed=1, price=1.25)
    for market in cross, pound:
        market.bars["time"] = MONDAY + 60 * np.arange(9000)
    start_terminal(cross, pound, at=7000)
    also = run("fetch", "EURGBP", "--finer", "--json").json["symbols"]["EURGBP"]["also"]
    assert [Path(each["file"]).name for each in also] == ["GBPUSD_H1.csv", "EURGBP_M1.csv"]
    [market] = load_markets(["data"], Config())
    assert (market.symbol, len(market.finer[0])) == ("EURGBP", 6960)
    assert market.rates.at(MONDAY + 50 * 3600) == pound.bars["open"][3000]


@pytest.mark.parametrize("state", ["bid over ask", "no bid or ask", "no equity"])
def test_the_bars_are_saved_with(terminal, state):
    wrong = {"bid over ask": {"bid": lambda bid: bid + 0.01}, "no bid or ask": {"bid": 0.0, "ask": 0.0}}
    terminal.inject("symbol_info_tick", wrong.get(state, {}), times=99)
    if state == "no equity":
        terminal.deposit(-10_000)
    run("fetch")
    assert len(load_market(str(FILE), Config()).bars) == 200


def test_the_daily_bars_that_pad_old_history_are_left_out_by_fetch_and_by_live(start_terminal, bench_on):
    market = walk(600)
    market.bars["time"][:240] = market.bars["time"][240] - DAY * np.arange(240, 0, -1)
    terminal = start_terminal(market, at=500)
    assert "left out: 240" in run("fetch").out
    bench = bench_on(terminal)
    bench.settle()
    assert len(load_market(str(FILE), Config()).bars) == len(bench.bot.lineup._history("EURUSD").bars) == 260
