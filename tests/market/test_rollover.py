from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bot.config import Config
from bot.data.catalogue import terms_for
from bot.data.history import load_market
from bot.data.history.zones import on_clock
from bot.market.bars import BAR, weekend
from bot.market.clock import Clock
from bot.market.market import Market
from bot.market.quiet import NEVER, QuietHours
from bot.market.rollover import DAY, HOUR, rollovers, unexpected_rollover
from bot.models.job import Job

USUAL = "America/New_York+7"
REAL = sorted(Path(__file__).parents[3].glob("shared/data/bars/*.csv"))


def year(zone, seconds=HOUR, hours=range(24), weekends=False):
    """A year's bar times on that clock, and their times of day on the usual one, where the rollover is midnight."""
    utc = np.arange(int(pd.Timestamp("2023-01-04").timestamp()), int(pd.Timestamp("2023-12-20").timestamp()), seconds)
    usual = on_clock(utc, Clock.named(USUAL))
    traded = (weekends | ~weekend(usual)) & np.isin(usual // HOUR % 24, hours)
    return on_clock(utc[traded], Clock.named(zone)), usual[traded] % DAY


def quiet(times, seconds=HOUR, server=USUAL, hours=(0, 1)):
    return QuietHours(hours, seconds, server).each_acts_from(times) == NEVER


def after_two_weeks(times):
    return times > times[0] + 14 * DAY


@pytest.mark.parametrize("hours", [range(24), range(1, 24)], ids=["forex", "gold"])
@pytest.mark.parametrize("zone", [USUAL, "UTC", "UTC-5", "Europe/London", "America/New_York", "Asia/Tokyo", "+5:30"])
def test_the_quiet_hours_follow_the_rollover_through_summer_time(zone, hours):
    times, usual = year(zone, hours=hours)
    known = after_two_weeks(times)
    np.testing.assert_array_equal(quiet(times)[known], usual[known] < 2 * HOUR)


@pytest.mark.parametrize("zone", ["Europe/Athens", "UTC+2", "Europe/Berlin"])
def test_a_clock_near_the_usual_one_is_followed_from_the_first_bar_that_differs(zone):
    times, usual = year(zone, seconds=900)
    np.testing.assert_array_equal(quiet(times, 900)[500:], usual[500:] < 2 * HOUR)


@pytest.mark.parametrize("hours", [range(24), range(1, 24)], ids=["forex", "gold"])
def test_a_utc_file_needs_no_sunday_bars(hours):
    times, usual = year("UTC", hours=hours)
    times, usual = times[~weekend(times)], usual[~weekend(times)]
    known = after_two_weeks(times)
    np.testing.assert_array_equal(quiet(times)[known], usual[known] < 2 * HOUR)
    assert unexpected_rollover(times, HOUR, USUAL) == 21
    assert unexpected_rollover(times, HOUR, "UTC") is None


@pytest.mark.parametrize("hours", [range(24), range(1, 23), range(3, 24), range(9, 18), range(16, 23), range(22)])
def test_on_the_usual_clock_nothing_moves_it(hours):
    times, _ = year(USUAL, hours=hours)
    hour_of_week = (times // HOUR + 72) % 168
    holidays = times[(times // DAY % 45 != 0) | (times % DAY < 20 * HOUR)]
    early_fridays = times[hour_of_week < 119]
    for variant in times, holidays, early_fridays:
        assert not rollovers(variant, HOUR, USUAL).any()


def test_nor_does_a_stray_tick_at_the_weekend():
    strays = [int(pd.Timestamp(day).timestamp()) for day in ("2023-05-06", "2023-08-06 23:00")]
    assert not rollovers(np.union1d(year(USUAL)[0], strays), HOUR, USUAL).any()


@pytest.mark.parametrize("path", REAL, ids=lambda path: path.stem)
def test_nor_does_it_move_in_real_files_on_that_clock(path):
    assert not rollovers(load_market(str(path), Config()).bars["time"], HOUR, USUAL).any()


def test_bars_without_weekends_go_by_the_servers_zone():
    times, usual = year("UTC", weekends=True)
    np.testing.assert_array_equal(quiet(times, server="UTC"), usual < 2 * HOUR)
    np.testing.assert_array_equal(quiet(times), times % DAY < 2 * HOUR)


def test_any_other_list_is_of_server_hours():
    times, _ = year("UTC")
    for hours in (), (0,), (23, 0, 1), range(24):
        np.testing.assert_array_equal(quiet(times, hours=hours), np.isin(times // HOUR % 24, hours))


@pytest.mark.parametrize(("zone", "seconds"), [("UTC", HOUR), ("Europe/Athens", HOUR), ("Europe/Berlin", 300)])
def test_bar_by_bar_and_after_any_restart_it_answers_as_for_the_whole_file(zone, seconds):
    times, _ = year(zone, seconds)
    bars = np.zeros(len(times), BAR)
    bars["time"] = times
    running = QuietHours((0, 1), seconds, USUAL)
    whole = running.each_acts_from(times)
    for place in range(0, len(times), 23 * HOUR // seconds):

        def history(count, place=place):
            return bars[:place][-min(count, 1000 * HOUR // seconds) :]

        for asked in running, QuietHours((0, 1), seconds, USUAL):
            assert asked.acts_from(int(times[place]), history) == whole[place]


@pytest.mark.parametrize(
    ("hours", "length", "opens", "acts"),
    [((0, 1), 24, 0, 2), ((0, 1), 4, 0, 2), ((0, 1), 4, 4, 4), ((0, 1), 2, 0, None), ((22, 23, 0), 4, 20, 20)],
)
def test_a_long_bar_is_acted_on_once_the_quiet_hours_end(hours, length, opens, acts):
    tuesday, asked = int(pd.Timestamp("2023-05-02").timestamp()), QuietHours(hours, length * HOUR, USUAL)
    time, expected = tuesday + opens * HOUR, NEVER if acts is None else tuesday + acts * HOUR
    assert asked.acts_from(time, lambda count: np.zeros(0, BAR)) == expected
    assert asked.each_acts_from(np.array([time])).tolist() == [expected]


def test_a_learner_on_a_utc_server_is_not_offered_the_rollover():
    times, usual = year("UTC")
    bars = np.ones(len(times), BAR)
    bars["time"] = times
    market = Market("EURUSD", bars, terms_for("EURUSD", Config()), "a UTC server")
    known = after_two_weeks(times)
    np.testing.assert_array_equal(Job(Config(), market).tables().may_trade[known], usual[known] >= 2 * HOUR)
