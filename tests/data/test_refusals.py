from calendar import month_abbr

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.data.demo import noise, plant
from bot.data.history import tables
from kernels.errors import UserError
from tests.data.files import BARS, assert_same, read, refusal, table, text


def edited(column, value, row=20):
    """With blank lines above it, so that row 20 is on line 25."""
    frame = table().astype(str)
    frame.loc[row, column] = value
    rows = text(frame).splitlines()
    return "\n".join(["Title", *rows[:5], "", " ", *rows[5:]])


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [
        ("open", "", "the open '' is not a price"),
        ("close", "#DIV/0!", "the close '#DIV/0!' is not a price"),
        ("low", "nan", "not a price"),
        ("high", "inf", "not a price"),
        ("low", "0", "must be above 0"),
        ("high", "1.0", "the high is not the highest"),
        ("low", "1.2", "the low is not the lowest"),
        ("high", "11.3", "over 3 times the low"),
        ("volume", "many", "the volume 'many' is not a number"),
        ("spread", "-3", "is negative"),
        ("time", "", "is no date"),
        ("time", "2017-02-30 10:00:00", "is no date"),
        ("time", "2017-01-02 25:00:00", "no time of day"),
        ("time", "1917-01-02 20:00:00", "not between 1970"),
        ("time", "2017-01-02 20:00:00+02:00", "only one names its zone"),
        ("time", "2017-01-02 19:00:00", "conflicting duplicate: line 24"),
        ("time", "2017-01-02 19:30:00", "lies across two H1 bars"),
    ],
)
def test_a_bad_cell_is_named_with_its_line(tmp_path, column, value, cause):
    message = refusal(tmp_path, edited(column, value))
    assert "line 25: " in message
    assert cause in message


def slipped():
    frame = table()
    frame.loc[20, ["open", "high", "low", "close"]] *= 10
    return text(frame)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("Dear diary", "holds no bars"),
        ("time,open,high,low,close\n", "holds no bars"),
        (text(header=list("pqrstuw")), "line 1: no column for open, high, low, close among the headings 'p'"),
        (text(table().drop(columns="close")), "line 1: no column for close"),
        ("<DATE>\t<TIME>\t<BID>\t<ASK>\t<LAST>\n2024.01.02\t10:00:00.123\t1.1\t\t1.1\n", "no tick has both"),
        (text().replace(".", ","), "line 2: 11 cells under 7 headings"),
        (text()[:-20], "line 401: 4 cells"),
        (text(header=False).replace(",1.12,", ",,", 1), "line 1: the date is not followed by four prices"),
        (slipped(), "line 22: impossible prices"),
        (text(table()[::24]), "D1 bars (17 from 2017-01-02T00:00:00"),
        (text(table()[::4]), "coarser than the timeframe, H1"),
        (text(table(plant(noise, 0, 50, start=1_483_317_000).bars)), "line 2: the H1 bar at 2017-01-02T00:30:00"),
        (text(table()[:100], date_format="%d/%m/%Y %H:%M"), "line 2: the date '02/01/2017 00:00' is ambiguous"),
        (text(date_format="%y.%m.%d %H:%M"), "may start or end with the year"),
        (table().to_parquet()[:-100], "damaged Parquet"),
        (b"PK\3\4...", "save it as CSV"),
        ("x" * 30_000, "longer than the limit"),
    ],
    ids=lambda value: str(value)[:30].encode("ascii", "ignore").hex()[:8],
)
def test_a_file_that_cannot_be_read_for_certain_says_why(tmp_path, content, cause):
    assert cause in refusal(tmp_path, content)


@pytest.mark.parametrize(("order", "spelling"), [("day-first", "%d/%m/%Y"), ("month-first", "%m/%d/%Y")])
def test_a_setting_settles_ambiguous_dates(tmp_path, order, spelling):
    content = text(table()[:100], date_format=spelling + " %H:%M")
    assert_same(read(tmp_path, content, f"market.date_order={order}").bars, BARS[:100])


def test_dukascopys_order_is_assumed_only_while_its_dates_are_spelt_its_way(tmp_path):
    week = table()[5:100].rename(columns={"time": "Local time"})
    assert_same(read(tmp_path, text(week, date_format="%d.%m.%Y %H:%M:%S.000")).bars, BARS[5:100])
    assert "ambiguous" in refusal(tmp_path, text(week, date_format="%m/%d/%Y %H:%M"))


@pytest.mark.parametrize(("swapped", "right"), [("%Y-%d-%m", "%Y-%m-%d"), ("%m-{month}-%Y", "%d-%b-%Y")])
def test_dates_that_a_spreadsheet_swapped_up_to_the_twelfth_are_refused(tmp_path, swapped, right):
    def resaved(early):
        spellings = (early.format(month=month_abbr[t.day]) if t.day <= 12 else "%d/%m/%Y" for t in table()["time"])
        return text(
            table().assign(time=[f"{t:{way} %H:%M}" for t, way in zip(table()["time"], spellings, strict=True)])
        )

    assert "line 218: '13/01/2017 00:00' is spelt unlike" in refusal(tmp_path, resaved(swapped))
    assert_same(read(tmp_path, resaved(right)).bars)


def test_another_symbols_prices_are_refused(tmp_path):
    assert "line 2: prices near 1.1" in refusal(tmp_path, text(), name="USDJPY_H1.csv")


def test_bars_that_do_not_add_up_to_the_timeframe_are_refused(tmp_path):
    content = text(table(plant(noise, 0, 90, seconds=1200).bars))
    assert "M20 bars do not add up to M30" in refusal(tmp_path, content, "market.timeframe=M30")


@pytest.mark.parametrize(("limit", "content"), [("MAX_BYTES", text()), ("MAX_ROWS", table().to_parquet())], ids="ab")
def test_a_file_past_a_limit_is_refused(tmp_path, monkeypatch, limit, content):
    monkeypatch.setattr(tables, limit, 399)
    assert "limit" in refusal(tmp_path, content)


SMALL = table()[240:252]
SEEDS = [
    text(SMALL),
    text(SMALL, header=False, date_format="%d.%m.%Y %H:%M:%S.000 GMT+0200"),
    text(SMALL, sep=";", decimal=",", date_format="%d %b %y %I:%M %p"),
    text(SMALL.assign(time=BARS["time"][240:252])),
]
SCRAPS = st.text('0123456789,.;:-+/ "\n\r\teTZ\0é²٣', max_size=4) | st.text(max_size=2)


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.sampled_from(SEEDS), st.lists(st.tuples(st.integers(0, 700), st.integers(0, 12), SCRAPS), max_size=3))
def test_any_damage_gives_sound_bars_or_a_message(tmp_path_factory, content, edits):
    for place, cut, scrap in edits:
        content = content[:place] + scrap + content[place + cut :]
    try:
        bars = read(tmp_path_factory.getbasetemp(), content).bars
    except UserError:
        assert edits
        return
    assert (bars["time"][1:] > bars["time"][:-1]).all()
    assert not (bars["time"] % 3600).any()
    assert ((bars["low"] > 0) & (bars["low"] <= bars["close"]) & (bars["close"] <= bars["high"])).all()
    assert ((bars["spread"] >= 0) & (bars["volume"] >= 0)).all()


@pytest.mark.parametrize("decimals", [2, 3])
def test_prices_that_a_spreadsheet_rounded_are_refused_unless_they_could_be_typed(tmp_path, decimals):
    frame = table(plant(noise, 1, 2000).bars)
    rounded = frame.round(dict.fromkeys(["open", "high", "low", "close"], decimals))
    assert "rounded to 0.001 or coarser" in refusal(tmp_path, text(rounded))
    assert "rounded" in read(tmp_path, text(rounded[:300])).notes[0]
    assert not read(tmp_path, text(frame.round(dict.fromkeys(["open", "high", "low", "close"], 4)))).notes


def test_times_that_a_spreadsheet_dropped_are_named_as_the_cause(tmp_path):
    assert "dropped them" in refusal(tmp_path, text(date_format="%Y-%m-%d"))


def test_a_rounded_stretch_is_refused_with_its_dates(tmp_path):
    frame = table(plant(noise, 1, 5000).bars)
    frame.loc[3600:, "open":"close"] = frame.loc[3600:, "open":"close"].round(3)
    assert f"From {frame['time'][3600].isoformat()}" in refusal(tmp_path, text(frame))


def with_opens(opens, closes=lambda frame: frame["close"]):
    frame = table(plant(noise, 1, 2000).bars)
    frame["close"] = closes(frame).round(5)
    frame["open"] = opens(frame).bfill().round(5)
    prices = frame.loc[:, "open":"close"]
    return text(frame.assign(high=prices.max(axis=1), low=prices.min(axis=1)))


def test_opens_that_lag_are_refused_but_gaps_are_not(tmp_path):
    heikin_ashi = with_opens(
        lambda frame: frame["close"].ewm(alpha=0.5).mean().shift(),
        lambda frame: frame.loc[:, "open":"close"].mean(axis=1),
    )
    for flawed in heikin_ashi, with_opens(lambda frame: frame["open"].shift()):
        assert "Heikin-Ashi" in refusal(tmp_path, flawed)
    assert not read(tmp_path, with_opens(lambda frame: frame["close"])).notes
