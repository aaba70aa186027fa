import hashlib

import pandas as pd
import pytest

from bot.config import load
from bot.market.bars import iso
from bot.research.replay import replay
from strategies.baselines import Crossover
from tests.brokers.markets import walk
from tests.cli.running import run

QUICK = "--strategy", "genetic", "--set", "genetic.generations=2", "--set", "genetic.population=8"


@pytest.fixture
def history(tmp_path, monkeypatch):
    """Writes 1,500 bars of a symbol from 2024-01-08 on."""
    monkeypatch.chdir(tmp_path)

    def write(symbol="EURUSD", price=1.1):
        bars = pd.DataFrame(walk(1500, symbol, price=price).bars)
        bars.assign(time=bars["time"].map(iso)).to_csv(f"{symbol}.csv", index=False)
        return f"{symbol}.csv"

    return write


def test_a_long_baseline_replay_stays_as_it_is():
    result = replay(load(), [walk(20_000, commission=7)], {"EURUSD": Crossover()})
    fills = [
        (fill.time, fill.lots, fill.price, fill.stop, fill.profit, fill.commission, fill.swap) for fill in result.fills
    ]
    digest = hashlib.sha256(repr((fills, [decision.position for decision in result.decided])).encode()).hexdigest()
    assert (len(result.trades), result.net_profit, digest[:16]) == (780, -118.65, "3fea86a35ab0365b")


def test_the_files_agree_with_the_figures_and_the_dates_bound_the_bars(history):
    dates = "--from", "2024-02-01", "--to", "2024-03-01"
    both = "--data", history(), "--data", history("USDJPY", 150)
    result = run("replay", *both, *dates, "--strategy", "crossover", "--out", "out", "--json").json
    trades, decisions = pd.read_csv("out/trades.csv"), pd.read_csv("out/decisions.csv")
    assert (result["trades"], result["bars"]) == (len(trades), len(decisions)) == (len(trades), 2 * 21 * 24)
    assert result["net_profit"] == pytest.approx(trades["net"].sum())
    assert set(trades["symbol"]) == {"EURUSD", "USDJPY"}
    assert decisions["time"].iloc[[0, -1]].tolist() == ["2024-02-01T00:00:00", "2024-02-29T23:00:00"]


def test_without_a_date_a_learner_trades_the_last_part_beside_the_baselines(history):
    result = run("replay", "--data", history(), *QUICK)
    assert "Training genetic on 1,050 bars" in result.err
    assert all(text in result.out for text in ("450 bars", "out of sample", "Sharpe", "flat", "buy and hold"))


def test_the_demo_market_is_said_to_be_synthetic(history):
    result = run("replay", "--strategy", "flat", "--to", "2017-02-01", "--json")
    assert result.json["synthetic"] and "synthetic" in result.err


def test_a_halt_is_reported(history):
    limits = "--set", "risk.lots=5", "--set", "risk.stop_atr=0"
    result = run("replay", "--data", history(), "--strategy", "random", *limits)
    assert "daily loss limit" in result.out and "Nothing was traded after that" in result.out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--from", "2030"], "runs from 2024-01-08"),
        (["--to", "2020"], "runs from 2024-01-08"),
        (["--from", "2024-03", "--to", "2024-02"], "not before"),
        (["--from", "2020"], "no bars to train on"),
        (["--from", "2024-01-09"], "bars"),
        (["--data", "EURUSD.csv"], "Two histories"),
        (["--strategy", "crosover"], "crossover"),
        (["--model", "missing.safetensors"], "missing.safetensors"),
    ],
)
def test_a_mistake_gets_one_line(history, words, cause):
    assert cause in run("replay", "--data", history(), *words).refusal


def test_entries_that_the_limits_cut_are_told_and_the_holder_has_their_size(history):
    words = "replay", "--data", history(), "--strategy", "crossover", "--json"
    large = run(*words, "--set", "risk.lots=5", "--out", "out").json
    assert any("cut down by the room left" in warning for warning in large["warnings"])
    usual = int(100 * pd.read_csv("out/trades.csv")["lots"].median() + 1e-6)
    held, least = (result["baselines"]["buy and hold"]["net_profit"] for result in (large, run(*words).json))
    assert held == pytest.approx(usual * least, rel=0.05)
