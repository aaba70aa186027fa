"""Dates and times as files spell them. Millions of bars share a few thousand days and times, each parsed once."""

import re
from datetime import date
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bot.data.history import numbers
from bot.data.history.headings import DATE, MONTHS
from bot.data.history.sheet import Ints, Sheet, as_text
from strategies.base import Floats

DAY = 86_400
LATEST = 130 * 365 * DAY
MAX_SPELLINGS = 200_000
EXCEL_DAYS_TO_1970 = 25_569
COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(\d{4}|\d{6})?", re.ASCII)
CLOCK = re.compile(
    r"(?:(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d{1,9})?))?)?\s?(?:([ap])\.?m\.?)?\s?"
    r"(z|utc|gmt)?(?:([+-])([01]?\d):?([0-5]\d)?)?",
    re.IGNORECASE | re.ASCII,
)


class Stamps(NamedTuple):
    times: Ints
    kind: Literal["plain", "epoch", "utc", "zoned"]
    """`plain` and `epoch` times are as written. The other two were stamped, with no offset or some, and are UTC."""


class Spellings(NamedTuple):
    texts: list[str]
    rows: Ints
    """Which text each row has."""


def read_stamps(sheet: Sheet, order: str | None) -> Stamps:
    """`order` settles dates that could be day-first or month-first."""
    if sheet.holds_ticks:
        _drop_fractions(sheet)
    time = as_text(sheet.columns["time"][0]) if "time" in sheet.columns else ""
    # Beside a date, a column called time holds either the time of day or the whole stamp.
    role = "time" if "date" not in sheet.columns or (len(time) > 6 and DATE.match(time)) else "date"
    stamps = _whole(sheet, role, order)
    if role == "date" and "time" in sheet.columns and not (stamps.times % DAY).any():
        stamps = _add_clock(sheet, "time", stamps.times, _spellings(sheet, sheet.columns["time"].cast(pa.string())))
    sheet.origin.refuse(
        (stamps.times < 0) | (stamps.times > LATEST),
        lambda row: f"the date {sheet.cell(role, row)} is not between 1970 and 2099.",
    )
    return stamps


def _drop_fractions(sheet: Sheet) -> None:
    """Of a second, as in 10:00:00.125 or HistData's 100000125."""
    for role in sheet.columns.keys() & {"date", "time"}:
        if (column := sheet.columns[role]).type == pa.string():
            sheet.columns[role] = pc.replace_substring_regex(column, r"(:\d\d)[.,]\d+|( \d{6})\d{3}$", r"\1\2")


def _whole(sheet: Sheet, role: str, order: str | None) -> Stamps:
    column = sheet.columns[role]
    if pa.types.is_timestamp(column.type):
        times = column.cast(pa.timestamp("s", column.type.tz), safe=False).cast(pa.int64()).fill_null(-1).to_numpy()
        return Stamps(times, "plain" if column.type.tz is None else "utc" if column.type.tz == "UTC" else "zoned")
    first = column[0].as_py()
    if re.fullmatch(r"\d+([.,]\d+)?(e\+?\d+)?", first, re.IGNORECASE) and not COMPACT.fullmatch(first):
        return _counted(sheet, role)
    days, clocks = _split(sheet, column)
    return _add_clock(sheet, role, DAY * _days(sheet, role, days, order)[days.rows].astype(np.int64), clocks)


def _counted(sheet: Sheet, role: str) -> Stamps:
    """A spreadsheet's count of days, or seconds since 1970, or thousandths of them down to nanoseconds."""
    column = sheet.columns[role]
    values = numbers.parse(column, "," if pc.any(pc.match_substring(column, ",")).as_py() else ".")
    size = values[0]
    in_days = size < 10**5
    if in_days:
        # A spreadsheet keeps too few decimals for whole seconds.
        seconds = np.round((values - EXCEL_DAYS_TO_1970) * 1440) * 60
    else:
        seconds = values / next((unit for unit in (1, 1e3, 1e6) if size / unit < LATEST), 1e9)
        seconds = np.floor(seconds + 1e-6) if sheet.holds_ticks else np.round(seconds)
    sheet.origin.refuse(~((seconds > 10**8) & (seconds < LATEST)), lambda row: f"{sheet.cell(role, row)} is no date.")
    return Stamps(seconds.astype(np.int64), "plain" if in_days else "epoch")


def _split(sheet: Sheet, column: pa.ChunkedArray) -> tuple[Spellings, Spellings]:
    """Into the day and the rest. Cutting at a fixed width, where that works, is ten times as quick as matching."""
    first = column[0].as_py()
    compact = COMPACT.fullmatch(first)
    width = 8 if compact else len(re.split("[ T]", first)[0])
    if width >= 8:
        days = _spellings(sheet, pc.utf8_slice_codeunits(column, 0, width))
        if all(re.fullmatch(r"[\d./-]+", text) for text in days.texts):
            clocks = _spellings(sheet, pc.utf8_slice_codeunits(column, width))
            if compact or all(text[:1] in " T" for text in clocks.texts):
                return days, clocks
    parts = pc.extract_regex(column, r"(?s)^(?P<day>.*?)(?P<clock>[ T,_]+(?:\d\d?:\d\d.*|\d{6}))?$")
    return _spellings(sheet, pc.struct_field(parts, "day")), _spellings(sheet, pc.struct_field(parts, "clock"))


def _spellings(sheet: Sheet, column: pa.ChunkedArray) -> Spellings:
    texts = pc.unique(column)
    if len(texts) > MAX_SPELLINGS:
        raise sheet.origin.error(0, f"over {MAX_SPELLINGS:,} different days or times of day.")
    return Spellings(texts.to_pylist(), pc.index_in(column, texts).to_numpy())


def _days(sheet: Sheet, role: str, days: Spellings, order: str | None) -> Floats:
    """Days since 1970 for each spelling, read in the one order that suits them all."""

    def read(way: str) -> Floats:
        return np.array([_day(text, way) for text in days.texts], float)

    year_first = all(re.match(r"\d{4}", text) for text in days.texts)
    readings = {way: read(way) for way in (["year-first"] if year_first else ["day-first", "month-first"])}
    fitting = {way: reading for way, reading in readings.items() if not np.isnan(reading).any()}
    if not fitting:
        wrong = min(map(np.isnan, readings.values()), key=np.sum)[days.rows]
        sheet.origin.refuse(wrong, lambda row: f"{sheet.cell(role, row)} is no date, or not in the others' order.")
    _check_unswapped(sheet, role, days, list(fitting.values()))
    if len(fitting) == 2 and (unsure := readings["day-first"] != readings["month-first"]).any():
        if order is None:
            row = int(unsure[days.rows].argmax())
            raise sheet.origin.error(
                row,
                f"the date {sheet.cell(role, row)} is ambiguous: it could be day-first or month-first. "
                'Set market.date_order to "day-first" or "month-first".',
            )
        return fitting[order]
    chosen = next(iter(fitting.values()))
    # Read day first, 24.01.30 and 24.01.31 are a year apart.
    if not year_first and np.ptp(read("year-first")) < np.ptp(chosen):
        raise sheet.origin.error(0, f"{sheet.cell(role, 0)} may start or end with the year: write it in four digits.")
    return chosen


def _check_unswapped(sheet: Sheet, role: str, days: Spellings, readings: list[Floats]) -> None:
    """A spreadsheet of another country swaps day and month up to the 12th, and leaves later days as they were spelt."""
    plain = np.array([bool(re.match(r"\d\d?\W+\d", text)) for text in days.texts])
    if not any((steps >= 0).all() or (steps <= 0).all() for steps in map(np.diff, readings)):
        sheet.origin.refuse(
            (plain != plain[0])[days.rows],
            lambda row: (
                f"{sheet.cell(role, row)} is spelt unlike {sheet.cell(role, 0)}, and the dates are out of order. "
                "A spreadsheet may have swapped day and month: use the original file."
            ),
        )


def _day(text: str, way: str) -> float:
    compact = COMPACT.fullmatch(text)
    parts = list(compact.groups()[:3]) if compact else re.split(r"[-./, ]+", text[:40].lower().strip("., "))
    named = [part for part in parts if part.isalpha() and part[:3] in MONTHS]
    try:
        if named:
            parts.remove(named[0])
            parts.insert(1, str(MONTHS.index(named[0][:3]) + 1))
        one, two, three = parts
        if len(one) == 4 or (way == "year-first" and len(three) < 4):
            year, month, day = one, two, three
        else:
            year, month, day = (three, one, two) if way == "month-first" and not named else (three, two, one)
        century = {4: 0, 2: 2000 if int(year) < 70 else 1900}[len(year)]
        return (date(century + int(year), int(month), int(day)) - date(1970, 1, 1)).days
    except ValueError, KeyError, OverflowError:
        return np.nan


def _add_clock(sheet: Sheet, role: str, midnights: Ints, clocks: Spellings) -> Stamps:
    texts = [(text or "").lstrip(" T,_") for text in clocks.texts]
    # A spreadsheet strips the zeros from 000100, so the longest entry tells what the digits are.
    width = 2 * ((max(map(len, texts)) + 1) // 2)
    seconds, offsets = np.array([_clock(text, width) for text in texts], float).T
    sheet.origin.refuse(np.isnan(seconds)[clocks.rows], lambda row: f"{sheet.cell(role, row)} holds no time of day.")
    stamped = ~np.isnan(offsets)
    sheet.origin.refuse(
        (stamped != stamped[clocks.rows[0]])[clocks.rows],
        lambda row: f"of {sheet.cell(role, 0)} and {sheet.cell(role, row)}, only one names its zone.",
    )
    offsets = np.nan_to_num(offsets)
    times = midnights + (seconds - offsets).astype(np.int64)[clocks.rows]
    return Stamps(times, "zoned" if offsets.any() else "utc" if stamped.any() else "plain")


def _clock(text: str, width: int) -> tuple[float, float]:
    """Seconds since midnight, and the seconds by which its zone is ahead of UTC. NaN is none."""
    if re.fullmatch(r"0[.,]\d+", text, re.ASCII):
        return round(float(text.replace(",", ".")) * 1440) * 60, np.nan
    if text.isdigit() and (width <= 6 or text == "0"):
        text = ":".join(re.findall("..", text.zfill(min(width, 6)).ljust(4, "0")))
    parts = CLOCK.fullmatch(text)
    if parts is None:
        return np.nan, np.nan
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in parts.groups("0")[:3])
    half, utc, sign = parts.group(4, 5, 6)
    if hours > (12 if half else 23) or minutes > 59 or seconds >= 60:
        return np.nan, np.nan
    if half:
        hours = hours % 12 + 12 * (half.lower() == "p")
    offset = int(sign + "1") * (3600 * int(parts[7]) + 60 * int(parts[8] or 0)) if sign else 0 if utc else np.nan
    return 3600 * hours + 60 * minutes + round(seconds), offset
