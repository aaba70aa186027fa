"""`parameter` and `signals` in a user's file."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bot.config import load
from bot.data.demo import noise, plant
from bot.data.history import load_market
from bot.market.bars import iso
from bot.models.strategy_file import load_strategy
from kernels.errors import UserError
from strategies.base import Situation
from tests.cli.running import run

BARS = plant(noise, 5, 12_000).bars
HEAD = "import numpy as np, pandas as pd\nfrom strategies import Plan, indicators, parameter\n"
MEANS = """
FAST, SLOW = parameter("fast", 10, [5, 10]), parameter("slow", 30)
WARMUP = SLOW
def signals(bars):
    return np.where(indicators.mean(bars["close"], FAST) > indicators.mean(bars["close"], SLOW), 1, -1)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(BARS[:1200]).to_csv("EURUSD.csv")


def saved(source):
    Path("mine.py").write_text(HEAD + source)
    return "mine.py"


def replay(strategy, *words):
    return run("replay", "--data", "EURUSD.csv", "--strategy", strategy, "--json", *words)


def giving(expression, head=""):
    return load_strategy(saved(f"{head}\ndef signals(bars):\n close = pd.Series(bars['close'])\n return {expression}"))


def test_signals_trade_like_the_built_in_strategy_of_the_same_rule():
    own, built_in = replay(saved(MEANS)).json, replay("crossover").json
    assert own["trades"] == built_in["trades"] > 30
    assert own["net_profit"] == built_in["net_profit"]


def test_a_symbols_own_value_wins_and_the_report_keeps_every_value():
    settings = "--set", "parameters.fast=3", "--set", "symbols.EURUSD.parameters.fast=7.0"
    changed = replay(saved(MEANS), *settings, "--out", "out").json
    assert "parameters.fast = 7\nparameters.slow = 30" in Path("out/report.html").read_text("utf-8")
    assert changed["net_profit"] == replay(saved(MEANS.replace('"fast", 10', '"fast", 7'))).json["net_profit"]


@pytest.mark.parametrize(
    ("source", "setting", "cause"),
    [
        (MEANS, "fsat=3", "Unknown parameter fsat: mine.py has fast, slow. Did you mean fast?"),
        (MEANS, "fast=quick", "parameter fast should be a number, not 'quick'"),
        (MEANS, "fast=[1,2]", "parameter fast takes numbers"),
        (MEANS.replace("[5, 10]", "range(5, 5)"), "fast=3", "parameter fast needs from 1 to 10,000 values"),
        (MEANS.replace("[5, 10]", "range(10**12)"), "fast=3", "parameter fast needs from 1 to 10,000 values"),
        (MEANS.replace('"slow"', '"fast"'), "fast=3", "declared twice"),
        (MEANS.replace(", FAST)", ", parameter('late', 3))"), "fast=3", "at the top of the file"),
    ],
)
def test_a_bad_parameter_is_named(source, setting, cause):
    with pytest.raises(UserError) as refusal:
        load_strategy(saved(source), parameters=load(None, [f"parameters.{setting}"]).parameters).preview(BARS[:100])
    assert cause in str(refusal.value)


def test_a_file_that_is_just_imported_gets_the_defaults():
    assert runpy.run_path(saved(MEANS))["FAST"] == 10


RISES = np.diff(BARS["close"])


@pytest.mark.parametrize(
    ("expression", "first"),
    [
        ("np.sign(close.shift(-1) - close)", 0),
        ("close > close.mean()", 0),
        ("close.shift(-1) - close > 0.005", int((RISES > 0.005).argmax())),
        (
            "(close.diff() > 0) & ~(close.diff().shift(-1) < -0.002)",
            1 + ((RISES[:-1] > 0) & (RISES[1:] < -0.002)).argmax(),
        ),
        ("Plan(np.ones(len(bars)), stop=close.rolling(5, center=True).min() - 0.01)", 2),
    ],
)
def test_looking_ahead_is_refused_with_the_first_bar_that_shows_it(expression, first):
    with pytest.raises(UserError, match=f"mine.py: signals looks ahead. For the bar of {iso(BARS['time'][first])}"):
        giving(expression).preview(BARS)


@pytest.mark.parametrize("expression", ["close > close.expanding().mean()", "close > close.ewm(span=6000).mean()"])
def test_what_live_trading_would_not_repeat_is_refused_there_too(expression):
    with pytest.raises(UserError, match=r"would differ in live trading.* MEMORY"):
        giving(expression).preview(BARS)
    strategy = giving(expression)
    with pytest.raises(UserError, match="would differ in live trading"):
        strategy.decide(BARS[-strategy.lookback :], Situation(time=0))


@pytest.mark.parametrize(
    "expression",
    [
        "np.sign(close.ewm(span=50).mean() - close.ewm(span=200).mean())",
        "close.rolling(2).mean() > close.rolling(4).mean()",
    ],
)
def test_honest_signals_pass_and_give_live_what_they_gave_on_the_whole(expression):
    previewed, live = giving(expression), giving(expression)
    previewed.preview(BARS)
    for end in range(11_990, 12_000):
        shown = BARS[end - live.lookback : end]
        assert live.decide(shown, Situation(time=0)) == previewed.decide(shown, Situation(time=0))


def test_a_plan_of_arrays_gives_each_bar_its_levels():
    strategy = giving("Plan(close * 0 + 1, 'why', stop=close - 0.01, target=close.where(close < 0))")
    strategy.preview(BARS[:50])
    (plan,) = strategy.decide(BARS[:20], Situation(time=0)).plans
    assert plan == (1, "why", BARS["close"][19] - 0.01, None, None)


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("None", "gave None"),
        ("close[1:] > 0", "for each of the 600 bars, but gave 599"),
        ("close", "must give whole numbers"),
        ("'long'", "must give numbers"),
        ("(close * 0).where(close.index != 40)", f"gave nan for the bar of {iso(BARS['time'][40])}"),
        ("1 / 0", "line 6, failed: ZeroDivisionError"),
    ],
)
def test_a_bad_answer_is_named(expression, cause):
    with pytest.raises(UserError, match=cause):
        giving(expression).preview(BARS[:600])


def test_it_trades_live_as_in_replay_and_the_journal_keeps_its_parameters(terminal_for, bench_on):
    start = int(BARS["time"][1100])
    replay(saved(MEANS), "--set", "parameters.fast=3", "--from", iso(start), "--out", "out")
    terminal = terminal_for([load_market("EURUSD.csv", load())], start)
    bench = bench_on(terminal, "strategy='mine.py'", "parameters.fast=3")
    assert bench.settle()
    bench.bars(40)
    held = bench.run().decisions["position"].tolist()
    assert held == pd.read_csv("out/decisions.csv")["position"][:41].tolist()
    assert {0.01, -0.01} <= set(held)
    assert bench.run().parameters == {"EURUSD": {"fast": 3, "slow": 30}}
    audit = run("audit", "--set", f"live.state_dir='{bench.folder.path}'", "--json")
    assert '"disagreement": null' in audit.out
