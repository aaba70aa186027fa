from bot.market.news import Calendar, NewsWindows, Release
from bot.market.quiet import NEVER

PAYROLLS, ECB, BOJ = Release(10_000, "USD", "Payrolls"), Release(10_500, "EUR", "ECB"), Release(50_000, "JPY", "BOJ")
CALENDAR = Calendar((PAYROLLS, ECB, BOJ), covered=((0, 60_000), (90_000, 99_000)))


def test_a_window_reaches_the_minutes_to_both_sides_and_no_further():
    news = NewsWindows(CALENDAR, ("XAU", "USD"), minutes=5)
    assert [bool(news.at(time)) for time in (9699, 9700, 10_300, 10_301)] == [False, True, True, False]
    assert [news.next_start(time) for time in (0, 9699, 9700)] == [9700, 9700, NEVER]


def test_windows_that_overlap_are_one():
    assert NewsWindows(CALENDAR, ("EUR", "USD"), minutes=5).windows == [(9700, 10_801, PAYROLLS)]


def test_only_the_symbols_currencies_count_unless_they_are_unknown():
    assert not NewsWindows(CALENDAR, ("EUR", "USD"), minutes=5).at(BOJ.time)
    assert NewsWindows(CALENDAR, (), minutes=5).at(BOJ.time).release == BOJ
    for listed in "CNY", "ALL":
        assert NewsWindows(Calendar((Release(7, listed, "GDP"),)), ("USD", "CNH"), minutes=5).at(7)


def test_a_release_without_an_hour_takes_its_whole_day():
    news = NewsWindows(Calendar((Release(0, "JPY", "BOJ", 86_400), Release(9000, "JPY", "CPI"))), ("JPY",), minutes=1)
    assert news.at(86_460) and not news.at(86_461)


def test_it_covers_its_stretches_while_it_can_be_read():
    times = -1, 0, 59_999, 60_000, 90_000, 99_000
    assert [CALENDAR.covers(time) for time in times] == [False, True, True, False, True, False]
    assert not CALENDAR._replace(trouble="no such file").covers(0)
