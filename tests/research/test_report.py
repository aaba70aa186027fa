import base64
import csv
import html
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bot.journal.run import COSTS
from bot.market.bars import iso
from bot.research.challenge.odds import Chances, Odds, Shares
from bot.research.replay import replay
from bot.research.report import charts, write_results
from bot.research.report.breakdowns import breakdowns, ups_and_downs
from bot.research.report.facts import with_reasons
from bot.research.search.result import HeatMap, SearchResult
from strategies import Plan
from strategies.base import Signal
from strategies.learner import Card
from tests.cli.running import run
from tests.engine import plays
from tests.engine.plays import START, play
from tests.fake_terminal import FakeTerminal
from tests.live.rig import Bench
from tests.research.samples import Rule, follow, load, market, saved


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


def test_the_ups_and_downs_of_a_known_run():
    # Long on each bar for one bar: +100, then three losses of 50 that run into the next day, then +300.
    prices = [10, 10, 5, 5, *[5] * 10, 0, 0, -5, -5, 25, 25]
    units = [1, 0, 1, 0, *[0] * 10, 1, 0, 1, 0, 1, 0]
    free = "risk.quiet_hours=[]", "risk.stop_atr=0", "risk.daily_loss_percent=0"
    traded = play(prices, units, *free, slippage_points=0, min_spread_points=0)
    assert traded.trades["net"].tolist() == [100, -50, -50, -50, 300]
    assert ups_and_downs(traded) == {
        "Expectancy": "50.00 a trade",
        "Average win": "200.00",
        "Average loss": "-50.00",
        "Worst trade": "-50.00",
        "Best day": f"200.00 on {iso(START + 86_400)[:10]}",
        "Worst day": f"50.00 on {iso(START)[:10]}",
        "Longest losing streak": "3 in a row, -150.00",
        "Longest time below a peak": "16 hours",
        "Usual time in a trade": "60 min",
    }
    by = breakdowns(with_reasons(traded))
    assert by.weekday == [("Monday", 2, 0.5, 50), ("Tuesday", 3, 1 / 3, 200)]
    assert {hour.name: hour.net for hour in by.hour} == {"10": 100, "12": -50, "0": -50, "2": -50, "4": 300}


def test_reasons_that_quote_a_figure_are_grouped_by_their_words():
    class Quoting(Rule):
        def decide(self, bars, situation):
            side = follow(bars, 0)
            return Signal(side, f"{'rose' if side > 0 else 'fell'} to {bars['close'][-1]}")

    config = load()
    traded = replay(config, [market(config, count=200)], {"EURUSD": Quoting(None)})
    by = breakdowns(with_reasons(traded))
    assert {group.name: group[1:] for group in by.reason} == {"rose to …": by.side[0][1:], "fell to …": by.side[1][1:]}


def test_a_heat_map_frames_the_choice_and_the_odds_stand_beside_luck():
    config = load()
    prices = market(config, count=50)
    grid = HeatMap(across="fast", down="<slow>", columns=[5, 10], rows=[20, 40], sharpe=[[0.1, None], [0.7, -0.3]])
    line = HeatMap(across="fast", down=None, columns=[5, 10], rows=[], sharpe=[[0.4, -0.3]])
    best, rest = {"fast": 5, "<slow>": 40}, {"choices": [], "failures": [], "failed": 0, "paste": ""}
    tuning = SearchResult(best=best, tried=3, possible=4, overfit_probability=0.25, heat_maps=[grid, line], **rest)
    own, luck, low, high = (Shares(passed, 0, 1 - passed, 0, None) for passed in (0.62, 0.48, 0.4, 0.8))
    odds = Odds(config.challenge, days=2, trades=9, risks=[Chances(1, own, luck, low, high)], notes=[])
    traded = replay(config, [prices], {"EURUSD": Rule(follow)})
    page = write_results(Path("out"), config, [prices], traded, tuning=tuning, odds=odds).read_text("utf-8")
    assert re.findall(r' chosen"[^>]*>([^<]*)', page) == ["0.70", "0.40"]
    assert "&lt;slow&gt; down" in page and "overfitted is 25%" in page
    assert "<b>62%</b> <small>(40% to 80%)</small><br><small>no edge: 48%</small>" in page


def test_the_chart_has_each_level_for_as_long_as_it_stood():
    waiting = Plan(1, entry=1.102, stop=1.095, target=1.11)
    played = plays.play([0, 0, 30, 30, 30], [waiting, waiting, waiting, Plan(1, stop=1.099)])
    levels = charts.candles(plays.market(0), "H1", played.decided)["levels"]

    def stretches(kind):
        first, last, price = (np.frombuffer(base64.b64decode(column)) for column in levels[kind].values())
        return [*zip((first / 1000 - plays.START) / 3600, (last / 1000 - plays.START) / 3600, price, strict=True)]

    assert stretches("order") == [(0, 2, 1.102)]
    assert (stretches("stop"), stretches("target")) == ([(3, 4, 1.099)], [(3, 4, 1.11)])
