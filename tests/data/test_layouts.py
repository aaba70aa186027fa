import json

import numpy as np
import pandas as pd
import pytest

from bot.config import Config
from bot.data.history.reading import rows_of
from bot.data.history.tables import read_sheet
from tests.cli.running import run
from tests.data.files import BARS, SHARED, assert_same, needs_shared, read, table, text

EXPECTED = json.loads((SHARED / "layouts/expected.json").read_text("utf-8")) if SHARED.exists() else {}
PRICES = ["open", "high", "low", "close"]


@needs_shared
@pytest.mark.parametrize("name", EXPECTED)
def test_real_layouts_give_their_known_rows(name):
    bars, _ = rows_of(read_sheet(SHARED / "layouts" / name), Config().market)
    assert len(bars) == EXPECTED[name]["rows"]
    for bar, known in (bars[0], EXPECTED[name]["oldest"]), (bars[-1], EXPECTED[name]["newest"]):
        assert bar["time"] == pd.Timestamp(known["time"]).timestamp()
        assert [bar[price] for price in PRICES] == pytest.approx([known[price] for price in PRICES], abs=1e-9)


@needs_shared
@pytest.mark.parametrize(
    ("name", "bars", "first"),
    [
        ("bars/EURUSD_2015_2022.csv", 45_779, "2015-03-09T14:00:00"),
        ("bars/EURUSD_2017_2025.csv", 50_000, "2017-05-01T10:00:00"),
        ("bars/USDJPY_2021_2025.csv", 25_421, "2021-01-04T00:00:00"),
        ("bars/XAUUSD_2016_2026.csv", 58_958, "2016-03-21T01:00:00"),
        ("layouts/copy_rates_epoch_index_M1.csv", 8, "2021-11-15T01:00:00"),
        ("layouts/dukascopy_gmt.csv", 399, "2019-11-21T02:00:00"),
        ("layouts/dukascopy_local.csv", 120, "2021-10-11T00:00:00"),
        ("layouts/mt4_history_center_header.csv", 399, "2019-02-15T14:00:00"),
        ("layouts/mt5_chart_save_M15_utf16.csv", 101, "2023-03-10T04:00:00"),
    ],
)
def test_real_files_become_hourly_bars_on_the_servers_clock(name, bars, first):
    facts = run("inspect", SHARED / name, "--json").json
    assert (facts["bars"], facts["first"]) == (bars, first)


def dated(spelling):
    return text(date_format=spelling)


def split(day, clock):
    frame = table()
    times = frame.pop("time").dt
    return pd.concat([times.strftime(day).rename("<DATE>"), times.strftime(clock).rename("<TIME>"), frame], axis=1)


def lines(change):
    return "\n".join(change(text().splitlines()))


def unpadded():
    spelt = [f"{t.month}/{t.day}/{t.year}" + f" {t.hour}:00" * bool(t.hour) for t in table()["time"]]
    return text(table().assign(time=spelt))


RESAVED = {
    "tabs": lambda: text(sep="\t"),
    "bars": lambda: text(sep="|"),
    "spaces": lambda: text(split("%Y.%m.%d", "%H:%M"), sep=" "),
    "decimal commas": lambda: text(sep=";", decimal=","),
    "quoted decimal commas": lambda: text(decimal=","),
    "thousands": lambda: text(table().assign(volume=table()["volume"].map("{:,}".format))),
    "thousands points": lambda: text(
        table().assign(volume=[f"{volume:,}".replace(",", ".") for volume in table()["volume"]]), sep=";", decimal=","
    ),
    "padded": lambda: text().replace(",", " , "),
    "capitals": lambda: text().upper(),
    "German": lambda: lines(lambda rows: ["Zeit,Eröffnung,Hoch,Tief,Schluss,Volumen,Spread", *rows[1:]]).encode(
        "cp1252"
    ),
    "UTF-8 with a mark": lambda: text().encode("utf-8-sig"),
    "UTF-16": lambda: text(lineterminator="\r\n").encode("utf-16"),
    "UTF-16 without a mark": lambda: text().encode("utf-16-le"),
    "old Mac": lambda: text(lineterminator="\r"),
    "titles": lambda: "sep=,\nEURUSD, hourly, from my broker\nSaved on 3 May 2024 at 10:00\n,,,,,,\n\n" + text(),
    "blank rows": lambda: lines(lambda rows: [*rows[:9], "", "  ", ",,,,,,", *rows[9:], "", ""]),
    "totals": lambda: text() + "Total,400,400,400,400,9,9\nEnd of report\n",
    "joined exports": lambda: lines(lambda rows: [*rows[:200], rows[0], *rows[150:]]),
    "newest first": lambda: text(table()[::-1]),
    "shuffled": lambda: text(table().sample(frac=1, random_state=0)),
    "columns reversed": lambda: text(table().iloc[:, ::-1]),
    "extra columns": lambda: text(table().assign(note="a, b\nc", **{"Adj Close": 1.0}), index=True),
    "unnamed index": lambda: text(table().set_index("time").rename_axis(None), index=True),
    "each line one cell": lambda: lines(lambda rows: [f'"{row}"' for row in rows]),
    "trailing separators": lambda: lines(lambda rows: [rows[0], *(row + "," for row in rows[1:])]),
    "day first": lambda: dated("%d/%m/%Y %H:%M"),
    "month first": unpadded,
    "short years": lambda: dated("%d.%m.%y %H:%M"),
    "twelve hours": lambda: dated("%m/%d/%Y %I:%M:%S %p"),
    "month names": lambda: dated("%d-%b-%y %H:%M"),
    "long month names": lambda: dated("%B %d, %Y %I:%M %p"),
    "ISO": lambda: dated("%Y-%m-%dT%H:%M:%S.000"),
    "compact": lambda: dated("%Y%m%d %H%M%S"),
    "all digits": lambda: dated("%Y%m%d%H%M"),
    "date and time": lambda: text(split("%Y.%m.%d", "%H:%M:%S"), sep="\t"),
    "date with midnight": lambda: text(split("%Y-%m-%d 00:00:00", "%H:%M")),
    "times without zeros": lambda: text(split("%Y%m%d", "%H%M%S").astype({"<TIME>": int})),
    "serial days": lambda: text(table().assign(time=(BARS["time"] / 86400 + 25569).round(5))),
    "seconds": lambda: text(table().assign(time=BARS["time"])),
    "milliseconds": lambda: text(table().assign(time=BARS["time"] * 1000)),
    "Parquet": lambda: table().to_parquet(),
    "Parquet with an index": lambda: table().set_index("time").rename_axis(None).to_parquet(),
    "Parquet in single precision": lambda: table().astype(dict.fromkeys(PRICES, "float32")).to_parquet(),
    "Parquet of seconds": lambda: pd.DataFrame(BARS).to_parquet(),
}


@pytest.mark.parametrize("form", RESAVED)
def test_a_resaved_file_gives_the_same_bars(tmp_path, form):
    assert_same(read(tmp_path, RESAVED[form]()).bars)


@pytest.mark.parametrize("frame", [table(), split("%Y.%m.%d", "%H:%M"), split("%Y%m%d", "%H%M%S")])
def test_a_file_without_headings_is_in_metatraders_order(tmp_path, frame):
    bars = read(tmp_path, "My history\n" + text(frame, header=False)).bars
    assert_same(bars, fields=["time", *PRICES, "volume"])


def test_gold_with_thousands_and_decimal_commas_keeps_its_size(tmp_path):
    gold = table().assign(**{price: (table()[price] * 1500).round(2) for price in PRICES})
    swap = str.maketrans(",.", ".,")
    spelt = gold.assign(**{price: [f"{value:,.2f}".translate(swap) for value in gold[price]] for price in PRICES})
    bars = read(tmp_path, text(spelt, sep=";"), name="XAUUSD.csv").bars
    np.testing.assert_array_equal(bars["close"], gold["close"])


def test_three_decimals_after_a_comma_are_no_thousands(tmp_path):
    yen = table().assign(**{price: (table()[price] * 100).round(3) for price in PRICES})
    market = read(tmp_path, text(yen, decimal=",", float_format="%.3f"), name="USDJPY.csv")
    np.testing.assert_array_equal(market.bars["close"], yen["close"])
    assert market.notes == ("In prices such as '112,000', the comma is read as a decimal mark, not as thousands.",)
