import csv
import html
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bot.journal.run import COSTS
from bot.research.baselines import baselines
from bot.research.replay import replay
from bot.research.report import charts, write_results
from bot.research.validation import validate
from strategies.learner import Card
from tests.cli.running import run
from tests.fake_terminal import FakeTerminal
from tests.live.rig import Bench
from tests.research.browser import CHROMIUM, look
from tests.research.samples import Rule, follow, load, market, momentum, saved, trainer

browser = pytest.mark.skipif(not CHROMIUM, reason="needs chromium")
MARKUP = "</script><b id=x>{{7*7}}<!--"


def shown(page, name):
    return float(re.search(f'id="{name}"[^>]*>([^<]*)<', page)[1].replace(",", ""))


def assert_totals_equal_trades(folder):
    page, trades = Path(folder, "report.html").read_text("utf-8"), pd.read_csv(Path(folder, "trades.csv"))
    assert shown(page, "trades") == len(trades) > 5
    assert shown(page, "total-net") == pytest.approx(trades["net"].sum())
    assert shown(page, "costs") == pytest.approx(trades[list(COSTS)].sum().sum())
    for kind in COSTS:
        assert shown(page, f"total-{kind}") == pytest.approx(-trades[kind].sum())
    return page, trades


def test_a_replays_totals_equal_its_trades():
    data = saved(market(load(), count=1500))
    run("replay", "--data", data, "--strategy", "crossover", "--set", "costs.commission=7", "--out", "out")
    page, trades = assert_totals_equal_trades("out")
    assert shown(page, "net_profit") == pytest.approx(trades["net"].sum())
    months = re.findall(r'--share: [\d.]+">([^<]*)<', page)
    assert sum(map(float, months)) == pytest.approx(trades["net"].sum(), abs=0.02)


def test_the_live_journal_is_reported_while_the_bot_runs(tmp_path, monkeypatch):
    prices = market(load(), count=300)
    with FakeTerminal([prices], start=int(prices.bars["time"][200])) as terminal:
        for name, value in terminal.environment().items():
            monkeypatch.setenv(name, value)
        bench = Bench(terminal, tmp_path / "state", strategies={"EURUSD": Rule(follow)})
        bench.bars(30)
        result = run("report", "--json").json
        bench.stop()
    page, trades = assert_totals_equal_trades("results/live")
    assert result["trades"] == len(trades)
    assert "Live journal: crossover on EURUSD H1" in page


def test_report_without_a_journal_says_so():
    assert "live" in run("report").refusal


def test_a_shared_report_holds_no_login_token_or_folder():
    secrets = "terminal.login=987654321", "terminal.server='Broker-Live'", "notify.urls=['json://localhost/tok3n']"
    config = load(None, [*secrets, r"strategy='C:\Users\alice\mine.py'"])
    prices = market(config, count=200)._replace(source="/home/alice/EURUSD.csv")
    traded = replay(config, [prices], {"EURUSD": Rule(follow)})
    page = write_results(Path("out"), config, [prices], traded).read_text("utf-8")
    assert "mine.py" in page
    assert not re.search(r"987654321|Broker-Live|tok3n|\balice\b", page)


def test_the_settings_shown_are_those_of_the_symbol_and_the_model_that_traded():
    config = load(None, ["market.symbols=['GBPUSD']", "genetic.window=5", "genetic.min_t=9"])
    prices = market(config, count=50)
    own = {"window": 7, "min_t": 2, "start_from": "/home/alice/first.safetensors"}
    card = Card(strategy="genetic", symbol="EURUSD", timeframe="H1", seed=0, settings=own, first_bar=0, last_bar=1)
    traded = replay(config, [prices], {"EURUSD": Rule(follow)})
    page = html.unescape(write_results(Path("out"), config, [prices], traded, cards=[card]).read_text("utf-8"))
    assert re.findall(r"(?m)(?:market.symbols|^genetic\.\w+|^evd\.\w+) = [^<\n]*", page) == [
        'market.symbols = ["EURUSD"]',
        "genetic.window = 7",
        "genetic.min_t = 9.0",
        'genetic.start_from = "first.safetensors"',
    ]


def test_a_reason_that_looks_like_a_formula_stays_text():
    config = load()
    prices = market(config, count=50)
    write_results(Path("out"), config, [prices], replay(config, [prices], {"EURUSD": Rule(follow, "=1+1")}))
    decisions = pd.read_csv("out/decisions.csv")
    assert decisions["reason"].iloc[-1].startswith("'=1+1")
    assert decisions["position"].min() == -0.01


@pytest.mark.parametrize("delimiter", ",;")
def test_no_cell_becomes_a_formula_however_a_spreadsheet_splits_the_line(delimiter):
    config = load()
    prices = market(config, count=50)
    run = replay(config, [prices], {"EURUSD": Rule(follow, 'a;=2+2;b,=3+3;"@x')})
    write_results(Path("out"), config, [prices], run)
    rows = list(csv.reader(Path("out/decisions.csv").read_text().splitlines(), delimiter=delimiter))
    assert not [cell for row in rows for cell in row if cell.startswith(("=", "@"))]
    assert "2+2" in "".join(rows[-1])


def test_thinning_keeps_the_ends_and_the_extremes():
    equity = np.random.default_rng(0).normal(size=100_003).cumsum()
    places, kept = charts.thinned(np.arange(len(equity)), equity)
    assert len(kept) <= charts.MOST_POINTS + 2
    assert {0, len(equity) - 1, equity.argmin(), equity.argmax()} <= set(places)


@browser
def test_the_page_draws_offline_pages_sorts_and_zooms(monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    config = load(None, ["strategy='crossover'"])
    prices = market(config, momentum)
    found = validate(config, prices, train=trainer(follow))
    report = write_results(Path("out"), config, [prices], found.run, baselines=found.baselines, finding=found)
    seen = look(
        report,
        """
        const price = document.querySelector("#price"), count = (kind) => price.querySelectorAll(kind).length;
        seen.verdict = texts("#verdict");
        seen.lines = texts("#equity .legendtext");
        seen.week = [count(".box"), count(".point")];
        document.querySelector("#next").click();
        seen.second = texts("#list tbody tr:first-child td");
        document.querySelector("#list th:last-child").click();
        seen.worst = texts("#list tbody tr:first-child td");
        document.querySelector("#list tbody tr").click(); await drawn();
        seen.around = price.layout.xaxis.range;
        document.querySelector("nav button:last-of-type").click(); await drawn();
        seen.all = count(".box");
        Plotly.relayout(price, {"xaxis.range[0]": "2017-03-07 00:10:30.5", "xaxis.range[1]": "2017-03-07 09:30"});
        await drawn();
        seen.closes = price.data[0].close;
        """,
    )
    trades = found.run.trades
    assert seen["verdict"] == ["Edge"]
    assert seen["lines"] == ["crossover", "flat", "buy and hold", "random trading"]
    assert min(seen["week"]) > 50
    assert seen["second"][4] == f"{trades['entry_time'][15]:%Y-%m-%d %H:%M}"
    assert float(seen["worst"][-1]) == trades["net"].min()
    assert seen["around"][0] < seen["worst"][4] < seen["around"][1]
    assert 200 < seen["all"] <= 600
    first = prices.bars["time"].searchsorted(pd.Timestamp("2017-03-07").timestamp())
    assert seen["closes"] == prices.bars["close"][first : first + 10].tolist()


@browser
def test_names_and_notes_stay_text_in_the_page():
    config = load(None, [{"strategy": "<i id=x>.py"}])
    prices = market(config, count=300)
    other = prices._replace(symbol="<i id=x>", terms=replace(prices.terms, symbol="<i id=x>"), notes=(MARKUP,))
    markets = [prices, other]
    traded = replay(config, markets, {each.symbol: Rule(follow) for each in markets})
    origin = {"strategy": "evd", "timeframe": "H1", "seed": 0, "settings": {}, "first_bar": 0, "last_bar": 1}
    card = Card(symbol=other.symbol, note=MARKUP, curves={MARKUP: [1, 2, float("nan"), 3]}, **origin)
    report = write_results(
        Path("out"), config, markets, traded, cards=[card], warnings=[MARKUP], baselines={"flat": traded}
    )
    seen = look(
        report,
        """
        seen.injected = texts("#x");
        seen.said = [...texts(".warning"), ...texts("#curves h3")];
        seen.name = texts("#equity .legendtext")[0];
        seen.symbols = [...new Set(texts("#list td:nth-child(2)"))].sort();
        """,
    )
    assert seen == {"injected": [], "said": [MARKUP] * 2, "name": "<i id=x>.py, evd", "symbols": ["<i id=x>", "EURUSD"]}


@browser
def test_a_run_of_one_bar_and_no_trade_has_a_page_too():
    config = load(None, ["strategy='flat'"])
    prices = market(config, count=50)
    idle = replay(config, [prices], {"EURUSD": Rule(lambda *_: 0)}, int(prices.bars["time"][-1]))
    report = write_results(Path("out"), config, [prices], idle, baselines=baselines(config, [prices], idle))
    assert look(report, 'seen.said = texts("#verdict, #page");') == {"said": ["Flat", "none"]}
