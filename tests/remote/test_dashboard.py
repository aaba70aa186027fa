"""The dashboard: its lock over HTTP, and its page in a real browser."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event, Thread
from urllib.parse import urlsplit

import httpx
import pytest
from playwright.sync_api import expect

from bot.config import load
from bot.live.status import read_status
from bot.web import demo
from bot.web.server import DashboardServer
from kernels.errors import UserError
from strategies import Plan
from tests.browser import PHONE, fits_the_screen, texts
from tests.cli.running import run
from tests.research.samples import frictionless, market, saved

MARKUP = "</script><b id=x>{{7*7}}<!--"
expect.set_options(timeout=60_000)


@pytest.fixture
def serve():
    servers = []

    def start(config):
        server = DashboardServer(config.model_copy(update={"dashboard": load(None, ["dashboard.port=0"]).dashboard}))
        servers.append((server, thread := Thread(target=server.run)))
        thread.start()
        return server

    yield start
    for server, thread in servers:
        server.stop()
        thread.join()


@pytest.fixture
def running(scripted):
    """Starts a bot that trades these prices and then polls in a thread, until the test ends or calls what is given."""
    ended, pool = Event(), ThreadPoolExecutor(1)

    def trade(bench, bars, ready):
        with bench.folder.claimed():
            assert bench.settle()
            bench.bars(bars)
            ready.set()
            while not ended.wait(0.05):
                bench.poll()
            bench.stop()

    def stop():
        ended.set()
        pool.shutdown()

    def start(prices, units, *settings):
        bench, ready = scripted(prices, units, *settings), Event()
        pool.submit(trade, bench, len(prices) - 1, ready).add_done_callback(lambda _: ready.set())
        ready.wait()
        return bench, stop

    yield start
    stop()


def client_of(server, **headers):
    return httpx.Client(base_url=f"http://127.0.0.1:{server.port}", headers=headers, trust_env=False)


def confirm(page, control):
    page.get_by_label(control, exact=True).click()
    page.click("#confirm")


def test_only_the_token_from_this_site_under_this_name_opens_it(serve, running):
    bench, _ = running([0, 0], [1], "notify.urls=['json://127.0.0.1/hush-hush']")
    server = serve(bench.config)
    bearer, flatten = {"Authorization": f"Bearer {urlsplit(server.address).fragment}"}, "/api/controls/flatten"
    for path in "/api/now", "/api/history", "/api/chart", "/api/runs", "/runs/1", "/runs/1?key=0":
        assert client_of(server).get(path).status_code == 401
    assert client_of(server, Authorization="Bearer guess").post(flatten).status_code == 401
    assert client_of(server, Origin="https://other.example", **bearer).post(flatten).status_code == 403
    assert client_of(server, Host="other.example", **bearer).post(flatten).status_code == 400
    assert client_of(server, **bearer).get(flatten).status_code == 405
    assert read_status(bench.folder)["positions"]
    shown = client_of(server, **bearer).get("/api/now").text
    assert "long 0.1" in shown and "hush-hush" not in shown and "7000000001" not in shown


def test_a_port_in_use_and_a_weak_token_are_refused(serve):
    with pytest.raises(UserError, match="Is a dashboard running already"):
        DashboardServer(load(None, [f"dashboard.port={serve(load(None)).port}"]))
    assert "dashboard.token" in run("dashboard", "--set", "dashboard.token='hunter2'").refusal


def test_it_shows_the_bot_and_steers_it_by_keyboard_after_a_question(serve, running, visit):
    bench, stop = running([0, 10, 20, 20], [-1, Plan(1, MARKUP, target=1.11)])
    page = visit(serve(bench.config).address)
    expect(page.locator("#verdict")).to_have_text("Running")
    assert "#" not in page.url and MARKUP in page.text_content("#symbols") and not page.locator("#x").count()
    assert [texts(page, "#positions td")[place] for place in (0, 4)] == ["long 0.1", "1.11000"]
    expect(page.locator("#price .annotation", has_text="target 1.11000")).to_be_visible()
    expect(page.locator("#list tbody tr")).to_have_count(1)
    expect(page.locator("#list tbody tr")).to_contain_text("scripted")

    page.get_by_label("Flatten all").press("Enter")
    page.keyboard.press("Enter")  # the focus is on Cancel
    assert not read_status(bench.folder)["paused"]
    confirm(page, "Pause EURUSD")
    expect(page.locator("#outcome")).to_contain_text("no position is opened in EURUSD")
    page.keyboard.press("Escape")
    expect(page.locator("#symbols .badge")).to_have_text("paused")
    page.get_by_label("Flatten all").press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#outcome")).to_contain_text("holds nothing")
    expect(page.locator("#positions")).to_have_text("None.")

    stop()
    expect(page.locator("#verdict")).to_have_text("Not running")
    expect(page.locator("#list tbody tr")).to_have_count(2)


def test_on_a_phone_a_halt_is_plain_and_resume_lifts_it(serve, running, visit):
    bench, _ = running([0, -400, -400], [1], "risk.stop_atr=0", "risk.daily_loss_percent=3")
    page = visit(serve(bench.config).address, PHONE)
    expect(page.locator("#verdict")).to_have_text("Halted")
    expect(page.locator("#equity .main-svg").first).to_be_visible()
    assert "daily limit" in page.text_content("#troubles") and fits_the_screen(page)
    confirm(page, "Resume all")
    expect(page.locator("#outcome")).to_contain_text("Lifted the daily halt")


def test_with_no_bot_it_says_so_and_opens_and_compares_saved_runs(serve, visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = "--data", saved(market(frictionless(), count=600)), "--strategy", "crossover"
    for lots in 0.1, 0.2:
        assert run("replay", *data, "--set", f"risk.lots={lots}").status == 0
    server = serve(load(None))
    page = visit(server.address)
    expect(page.locator("h1")).to_have_text("No bot to show")
    for number in 1, 2:
        page.get_by_label(f"Compare run {number}").check()
    page.click("#compare")
    expect(page.locator("#comparison tr", has_text="risk.lots")).to_contain_text("0.10.2")
    with page.expect_popup() as report:
        page.get_by_role("link", name="Run 2").click()
    expect(report.value.locator("#equity .main-svg").first).to_be_visible()
    server.stop()
    expect(page.locator("#cut-off")).to_contain_text("does not answer")


def test_the_demo_trades_with_no_terminal_and_says_that_it_is_synthetic(serve, visit, monkeypatch):
    monkeypatch.setattr(demo, "BARS", 2400)
    monkeypatch.setattr(demo, "TRAINING_BARS", 2000)
    monkeypatch.setattr(demo, "HEAD_START", 40)
    with demo.demo_bot(load(None)) as config:
        page = visit(serve(config).address)
        expect(page.locator("#condition")).to_contain_text("Synthetic", ignore_case=True)
        expect(page.locator("#list tbody tr").first).to_be_visible()
        confirm(page, "Flatten all")
        expect(page.locator("#outcome")).to_contain_text("holds nothing")
        page.close()
