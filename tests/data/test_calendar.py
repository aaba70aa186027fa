import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Event, Thread
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from bot.config import Config
from bot.config.market import MarketSettings
from bot.data import calendar as reader
from bot.data.calendar import calendar_for, feed, read_calendar
from bot.data.calendar.feed import CalendarFeed
from bot.market.bars import BAR, iso, weekend
from bot.market.dates import seconds
from kernels.errors import UserError

SETTINGS = MarketSettings()
# New York's summer time began on 10 March 2024.
WANTED = [("2024-03-08T15:30:00", "USD", "Payrolls"), ("2024-03-12T15:30:00", "USD", "CPI, core")]
FOREX_FACTORY = """Title,Country,Date,Time,Impact,Forecast,Previous,URL
Bank Holiday,JPY,03-04-2024,12:00am,Holiday,,,https://example.org/1
Payrolls,USD,03-08-2024,1:30pm,High,198K,353K,https://example.org/2
"CPI, core",USD,03-12-2024,12:30pm,High,0.3%,0.4%,https://example.org/3
"""
AS_JSON = json.dumps(
    [
        {"title": "Bank Holiday", "country": "JPY", "date": "2024-03-03T19:00:00-05:00", "impact": "Holiday"},
        {"title": "Payrolls", "country": "USD", "date": "2024-03-08T08:30:00-05:00", "impact": "High"},
        {"title": "CPI, core", "country": "USD", "date": "2024-03-12T08:30:00-04:00", "impact": "High"},
    ]
)
EVENT = "<event><title>{}</title><country>{}</country><date><![CDATA[{}]]></date><time>{}</time><impact>{}</impact>"
FORMS = {
    "Forex Factory's CSV": FOREX_FACTORY,
    "Forex Factory's JSON": AS_JSON,
    "Forex Factory's XML": '<?xml version="1.0" encoding="windows-1252"?>\n<weeklyevents>'
    + EVENT.format("Bank Holiday", "JPY", "03-04-2024", "All Day", "Holiday")
    + "<forecast /></event>"
    + EVENT.format("Payrolls", "USD", "03-08-2024", "1:30pm", "High")
    + "</event>"
    + EVENT.format("CPI, core", "USD", "03-12-2024", "12:30pm", "High")
    + "</event></weeklyevents>",
    "MetaTrader's": "Time\tCurrency\tEvent\tPriority\tPeriod\tActual\r\n2024.03.04 02:00\tJPY\tHoliday\tNone\r\n"
    "2024.03.08 15:30\tUSD\tPayrolls\tHigh\tFeb\t275 K\r\n2024.03.12 15:30\tUSD\tCPI, core\tHigh\tFeb\t\r\n",
    "an MQL5 script's": "time;country;currency;importance;name\n2024.03.12 15:30:00;US;USD;CALENDAR_IMPORTANCE_HIGH;"
    "CPI, core\n2024.03.08 15:30:00;US;USD;3;Payrolls\n2024.03.04 02:00:00;JP;JPY;CALENDAR_IMPORTANCE_MODERATE;PMI\n",
    "an MQL5 script's JSON": '{"events": [{"name": "CPI, core", "currency": "USD", "time_utc": "2024-03-12 12:30:00", '
    '"importance": 3}, {"name": "Payrolls", "currency": "USD", "time_utc": "2024-03-08 13:30:00", "importance": 3}]}',
    "typed by hand": "My news\n\nDate;Time (America/New_York);Currency;Event\n8 Mar 2024;8:30;usd;Payrolls\n\n"
    "12 Mar 2024;8:30;USD;CPI, core\n",
}


@pytest.fixture
def read(tmp_path):
    def of_text(text, settings=SETTINGS, encoding="utf-8"):
        (tmp_path / "news").write_bytes(text.encode(encoding))
        return read_calendar(str(tmp_path / "news"), settings)

    return of_text


def listed(calendar):
    return [(iso(release.time), release.currency, release.name) for release in calendar.releases]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_releases_on_the_servers_clock(read, form, encoding):
    calendar = read(FORMS[form], encoding=encoding)
    assert listed(calendar) == WANTED
    assert not any(release.seconds for release in calendar.releases)
    assert calendar.covers(seconds("2024-03-12 23:59")) and not calendar.covers(seconds("2024-03-13"))


def test_times_follow_the_servers_zone(read):
    on_utc = read(FOREX_FACTORY, MarketSettings(server_timezone="UTC"))
    assert [time for time, *_ in listed(on_utc)] == ["2024-03-08T13:30:00", "2024-03-12T12:30:00"]


@pytest.mark.parametrize("hour", ["Tentative", "All Day", ""])
def test_a_release_without_an_hour_lasts_its_day(read, hour):
    (release,) = read(f"date,time,currency,impact\n2024-03-19,{hour},JPY,High\n").releases
    assert (iso(release.time), release.seconds) == ("2024-03-19T00:00:00", 86_400)


def test_months_that_it_says_nothing_of_are_not_covered(read):
    calendar = read("time,currency\n2024-01-05 15:30,USD\n2024-02-02 15:30,USD\n2024-06-07 15:30,USD\n")
    days = "2023-12-20", "2024-01-02", "2024-01-20", "2024-04-01", "2024-06-05"
    assert [calendar.covers(seconds(day)) for day in days] == [False, True, True, False, True]


def claims(zone):
    """A year of a weekly release, as a clock shows it."""
    moments = pd.date_range("2024-01-04 08:30", periods=52, freq="7D", tz="America/New_York").tz_convert(zone)
    return "time,currency,event\n" + "".join(f"{each:%Y.%m.%d %H:%M},USD,Initial Jobless Claims\n" for each in moments)


@pytest.mark.parametrize("zone", ["Etc/GMT-2", "Etc/GMT-3"], ids=["exported in winter", "in summer"])
def test_metatraders_events_of_the_other_season_are_put_right(read, zone):
    assert {time[11:] for time, *_ in listed(read(claims(zone)))} == {"15:30:00"}


def test_a_calendar_on_another_clock_than_it_seems_is_refused(read):
    with pytest.raises(UserError, match=r"line 2: .* Name the calendar's clock"):
        read(claims("Asia/Tokyo"))
    named = read(claims("Asia/Tokyo").replace("time", "Time (Asia/Tokyo)"))
    assert {time[11:] for time, *_ in listed(named)} == {"15:30:00"}


def test_bars_on_another_clock_than_the_servers_are_refused(tmp_path):
    (file := tmp_path / "news.json").write_text(AS_JSON)
    times = seconds("2024-01-01") + 3600 * np.arange(2000)
    bars = np.zeros(2000, BAR)[~weekend(times)]
    bars["time"] = times[~weekend(times)]
    assert listed(calendar_for(Config(risk={"calendar": str(file)}), bars)) == WANTED
    bars["time"] -= 2 * 3600
    with pytest.raises(UserError, match="opens at 22:00"):
        calendar_for(Config(risk={"calendar": str(file)}), bars)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "needs headings"),
        ("time,open,high,low,close\n2024-03-08,1,1,1,1", "needs headings"),
        ("[]", "lists no events"),
        ("time,currency,impact\n", "lists no events"),
        (AS_JSON[:-30], "cut short"),
        ("[" * 100_000, "cut short"),
        (FORMS["Forex Factory's XML"][:-30], "cut short"),
        (FOREX_FACTORY[: FOREX_FACTORY.index(",High,0.3")], "line 4 is damaged"),
        (FOREX_FACTORY.replace("Payrolls", '"Payrolls'), "is damaged"),
        ("<!DOCTYPE html><html>Request Denied</html>", "a web page"),
        ("BEGIN:VCALENDAR", "JSON, CSV or XML"),
        (FOREX_FACTORY.replace("High", "Hoch"), "line 3: the impact 'Hoch'"),
        (FOREX_FACTORY.replace("USD", "United States"), "line 3: 'United States' is not a currency"),
        (FOREX_FACTORY.replace("03-08-2024", ""), "line 3: '' is no date"),
        (FOREX_FACTORY.replace("1:30pm", "soon"), "line 3: 'soon' holds no time"),
        ("time,currency\n03/04/2024 15:30,USD", "market.date_order"),
    ],
    ids=lambda text: text[-20:],
)
def test_a_calendar_that_cannot_be_trusted_is_refused_with_the_cause(read, text, cause):
    with pytest.raises(UserError, match=cause):
        read(text)


@pytest.fixture
def site():
    """Serves `body`, once `awake` is set."""
    state = SimpleNamespace(body=AS_JSON, status=200, asked=0, missing=0, awake=Event())
    state.awake.set()

    class Page(BaseHTTPRequestHandler):
        def do_GET(self):
            state.asked += 1
            state.awake.wait()
            self.send_response(state.status)
            self.send_header("Content-Length", len(state.body) + state.missing)
            self.end_headers()
            self.wfile.write(state.body.encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Page) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        state.address = f"http://127.0.0.1:{server.server_port}/week.json?key=SECRET"
        yield state
        state.awake.set()
        server.shutdown()


def test_an_address_is_read_within_limits_and_its_key_is_never_shown(site, monkeypatch):
    assert listed(read_calendar(site.address, SETTINGS)) == WANTED
    monkeypatch.setattr(reader, "MAX_BYTES", 1000)
    for change, cause in ({"missing": 9}, "cut short"), ({"body": " " * 2000}, "limit"), ({"status": 429}, "Too Many"):
        vars(site).update(change)
        with pytest.raises(UserError, match=cause) as raised:
            read_calendar(site.address, SETTINGS)
        assert "SECRET" not in str(raised.value)


class PcClock:
    time = seconds("2024-03-08 10:00")

    def __call__(self):
        return self.time


def test_an_address_is_asked_hourly_and_its_last_answer_serves_for_a_day(site, tmp_path):
    clock = PcClock()
    news = CalendarFeed(site.address, SETTINGS, tmp_path / "kept.json", clock)

    def minutes_later(minutes):
        for _ in range(minutes):
            clock.time += 60
            news.refresh()
        return news.latest(0)

    assert listed(minutes_later(120)) == WANTED and site.asked == 2
    site.body = "<html>Request Denied</html>"
    assert not minutes_later(60).trouble and site.asked == 2 + 12
    assert not CalendarFeed(site.address, SETTINGS, tmp_path / "kept.json", clock).latest(0).trouble
    clock.time += 86_400
    assert "a web page" in minutes_later(1).trouble and listed(news.latest(0)) == WANTED


def test_a_silent_site_delays_no_poll(site, tmp_path, monkeypatch):
    monkeypatch.setattr(feed, "START_SECONDS", 0)
    site.awake.clear()
    with CalendarFeed(site.address, SETTINGS, tmp_path / "kept.json") as news:
        assert "not been read yet" in news.latest(0).trouble


def test_a_changed_file_is_taken_up_and_the_past_is_remembered(tmp_path):
    clock, file = PcClock(), tmp_path / "news.csv"
    clock.time = seconds("2024-03-10")
    news = CalendarFeed(str(file), SETTINGS, tmp_path / "kept.json", clock)
    for text, names, trouble in (
        (FOREX_FACTORY, ["Payrolls", "CPI, core"], ""),
        ("junk", ["Payrolls", "CPI, core"], "not a calendar"),
        ("time,currency,event\n2024-03-20 21:00,USD,FOMC", ["Payrolls", "FOMC"], ""),
    ):
        file.write_text(text)
        news.refresh()
        calendar = news.latest(0)
        assert [release.name for release in calendar.releases] == names
        assert trouble in calendar.trouble and calendar.covers(seconds("2024-03-08")) == (not trouble)


def test_a_server_on_another_clock_than_the_configured_one_is_trouble(tmp_path):
    clock, file = PcClock(), tmp_path / "news.csv"
    file.write_text(FOREX_FACTORY)
    for hours, trouble in (2, ""), (0, "the server is on UTC+0"):
        news = CalendarFeed(str(file), SETTINGS, tmp_path / "kept.json", clock)
        news.refresh()
        tick = clock.time + 3600 * hours
        assert not news.latest(tick - 1).trouble  # it may be the last price before a weekend
        assert news.latest(tick).trouble.partition(" by ")[0] == trouble
