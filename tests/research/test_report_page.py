"""The report in a real browser."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from bot.research.baselines import baselines
from bot.research.replay import replay
from bot.research.report import write_results
from bot.research.validation import validate
from strategies.learner import Card
from tests.browser import PHONE, fits_the_screen, texts
from tests.research.samples import Rule, follow, load, market, momentum, trainer

MARKUP = "</script><b id=x>{{7*7}}<!--"


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    """Of a rule that reverses on most trades."""
    folder = tmp_path_factory.mktemp("walk")
    config = load(None, [{"strategy": "crossover", "live": {"state_dir": folder}}])
    prices = market(config, momentum)
    found = validate(config, [prices], train=trainer(follow))
    report = write_results(folder, config, [prices], found.run, baselines=found.baselines, finding=found)
    return report.as_uri(), found.run.trades, prices.bars


def view(page):
    first, last = page.text_content("#price-note").replace(";", ",").split(",")[0].split(" to ")
    return pd.Timestamp(first), pd.Timestamp(last)


def spot(page, x, y):
    """Where a point of the price chart is on the screen."""
    return page.evaluate(
        """([x, y]) => {
            const box = $("#price").getBoundingClientRect(), { xaxis, yaxis } = $("#price")._fullLayout;
            return [box.x + xaxis._offset + xaxis.l2p(x), box.y + yaxis._offset + yaxis.l2p(y)];
        }""",
        [x, y],
    )


def test_a_trade_is_found_by_keyboard_marked_on_the_chart_and_told_under_the_pointer(visit, walk):
    url, trades, bars = walk
    page = visit(url)
    assert texts(page, "#verdict") == ["Edge"]
    assert texts(page, "#equity .legendtext") == ["crossover", "flat", "buy and hold", "random trading"]
    page.press("#next", "Enter")
    assert texts(page, "#list tbody tr:first-child td")[:2] == ["16", f"{trades['entry_time'][15]:%Y-%m-%d %H:%M}"]
    page.press("#list th.net button", "Enter")
    assert page.get_attribute("#list th.net", "aria-sort") == "ascending"
    while not page.locator("#list tbody :focus").count():
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    number, worst = trades["net"].idxmin() + 1, trades.loc[trades["net"].idxmin()]
    assert texts(page, "#list [aria-current] :focus") == [str(number)]
    assert texts(page, "#price .annotation-text") == [f"entry {worst.entry_price:.5f}", f"stop {worst.stop:.5f}"]
    assert "(by rule)" in page.text_content("#chosen")
    assert view(page)[0] < worst.entry_time < worst.exit_time < view(page)[1]

    assert worst.entry_time == trades["exit_time"][number - 2], "this entry should be a reversal"
    page.mouse.move(*spot(page, page.evaluate("chart.place(chart.chosen.entry_time)"), worst.entry_price))
    told = page.text_content("#price .hovertext")
    assert told.startswith(f"Trade {number}: {worst.side}") and f"It ends at {worst.net:.2f}" in told

    first = page.evaluate("chart.first")
    page.mouse.move(*spot(page, first + 10, worst.entry_price))
    page.mouse.down()
    page.mouse.move(*spot(page, first + 30, worst.entry_price), steps=3)
    page.mouse.up()
    page.wait_for_function("() => chart.length === 21")
    start = bars["time"].searchsorted(view(page)[0].timestamp())
    assert page.evaluate("$('#price').data[0].close") == bars["close"][start : start + 21].tolist()
    page.mouse.dblclick(*spot(page, first + 20, worst.entry_price))
    page.wait_for_function("() => chart.length === 84")
    page.click("[data-days='99999']")
    assert 200 < page.locator("#price .box").count() <= 600

    page.emulate_media(media="print")
    page.set_viewport_size({"width": 700, "height": 900})
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert fits_the_screen(page)


def test_on_a_phone_nothing_is_cut_off_unannounced_and_charts_let_the_page_scroll(visit, walk):
    page = visit(walk[0], PHONE)
    assert fits_the_screen(page)
    cut = page.evaluate(
        """$$("table").filter((table) => table.offsetWidth > table.parentNode.clientWidth + 1)
            .map((table) => getComputedStyle(table.closest(".table"), "::before").content)"""
    )
    assert len(cut) > 2 and all("Scroll sideways" in sign for sign in cut)
    finger = page.context.new_cdp_session(page)
    for chart in "#equity", "#price":
        page.evaluate("(chart) => $(chart).scrollIntoView()", chart)
        before = page.evaluate("scrollY")
        for kind, heights in ("Start", [250]), ("Move", [200]), ("Move", [150]), ("Move", [100]), ("End", []):
            points = [{"x": 200, "y": y} for y in heights]
            finger.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
        page.wait_for_function("(before) => scrollY > before + 50", arg=before)


def test_a_week_is_a_week_and_names_notes_and_reasons_stay_text(visit):
    config = load(None, [{"strategy": "<i id=x>.py"}])
    prices = market(config, count=600)
    prices = prices._replace(bars=prices.bars[119:])  # from a Friday's last bar
    other = prices._replace(symbol="<i id=x>", terms=replace(prices.terms, symbol="<i id=x>"), notes=(MARKUP,))
    markets = [prices, other]
    traded = replay(config, markets, {each.symbol: Rule(follow, MARKUP) for each in markets})
    origin = {"strategy": "evd", "timeframe": "H1", "seed": 0, "settings": {}, "first_bar": 0, "last_bar": 1}
    card = Card(symbol=other.symbol, note=MARKUP, curves={MARKUP: [1, 2, float("nan"), 3]}, **origin)
    extras = {"cards": [card], "warnings": [MARKUP], "baselines": {"flat": traded}}
    page = visit(write_results(Path("out"), config, markets, traded, **extras).resolve().as_uri())
    page.click("[data-days='7']")
    week = view(page)
    assert week[1] - week[0] <= pd.Timedelta(days=7) and page.locator("#price .box").count() == 120
    page.click("#earlier")
    assert view(page) == tuple(end - pd.Timedelta(days=7) for end in week)
    page.click("#later")
    assert view(page) == week

    page.click("#list tbody tr:nth-child(6)")
    page.mouse.move(*spot(page, *page.evaluate("[chart.place(chart.chosen.entry_time), chart.chosen.entry_price]")))
    assert MARKUP in page.text_content("#price .hovertext") and MARKUP in page.text_content("#chosen")
    assert texts(page, ".warning, #curves h3") == [MARKUP] * 2
    assert texts(page, "#equity .legendtext")[0] == "<i id=x>.py, evd"
    assert set(texts(page, "#list td.symbol")) == {"<i id=x>", "EURUSD"} <= set(texts(page, "#where th"))
    assert not page.locator("#x").count()


def test_a_run_of_one_bar_and_no_trade_has_a_page_too(visit):
    config = load(None, ["strategy='flat'"])
    prices = market(config, count=50)
    idle = replay(config, [prices], {"EURUSD": Rule(lambda *_: 0)}, int(prices.bars["time"][-1]))
    report = write_results(Path("out"), config, [prices], idle, baselines=baselines(config, [prices], idle))
    assert texts(visit(report.resolve().as_uri()), "#verdict, #page") == ["Flat", "none"]
