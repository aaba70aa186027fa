"""From a calendar as CSV, JSON or XML to its cells, by what they mean."""

import csv
import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple
from xml.etree import ElementTree

from bot.data.history.layout import DIALECTS, MAX_LINE, MAX_TITLE_LINES, PADDING
from kernels.errors import UserError

HEADINGS = {
    "date": ("date", "day", "datetime"),
    "time": ("time", "timestamp", "eventtime"),
    "currency": ("currency", "currencycode", "cur", "ccy", "country"),
    "impact": ("impact", "importance", "priority"),
    "name": ("event", "title", "eventname", "name"),
}
"""By role, the best first."""
ZONE_WORDS = re.compile(r"\(.*|\w+/.*|(utc|gmt)[-+: \d]*|server|[^a-z]")


class Listing(NamedTuple):
    headings: dict[str, str]
    """By role, as the file spells them."""
    rows: dict[int, dict[str, str]]
    """By the number of their line, or of the event. Each has a text for every role of `HEADINGS`."""
    unit: str


def read_listing(text: str, source: str) -> Listing:
    text = text.lstrip("\ufeff")
    start = text.lstrip()[:20].lower()
    if start.startswith(("<!doctype", "<html")):
        raise UserError(f"{source} is a web page, not a calendar. Forex Factory sends one if it is asked too often.")
    if start.startswith("begin:vcalendar"):
        raise UserError(f"{source} is an ICS file: use the same calendar as JSON, CSV or XML.")
    try:
        if start.startswith(("[", "{")):
            return _of_records(_json_records(json.loads(text)), source)
        if start.startswith("<") and "</" in text:
            events = ElementTree.fromstring(text.lstrip()).iter("event")
            return _of_records([{field.tag: field.text for field in event} for event in events], source)
    except (ValueError, RecursionError, ElementTree.ParseError) as error:
        raise UserError(f"{source} is damaged or cut short: {error}.") from None
    return _of_table(re.split(r"\r\n|\r|\n", text), source)


def _json_records(content: Any) -> list[dict[str, Any]]:
    """A list of events, which may be one value of an object."""
    lists = content.values() if isinstance(content, dict) else [content]
    return next((each for each in lists if isinstance(each, list) and all(isinstance(e, dict) for e in each)), [])


def _of_records(records: list[dict[str, Any]], source: str) -> Listing:
    if not records:
        raise UserError(f"{source} lists no events.")
    if not (headings := _roles({key: None for record in records for key in record})):
        raise _no_headings(source)
    return Listing(headings, {number: _row(record, headings) for number, record in enumerate(records, 1)}, "event")


def _of_table(lines: list[str], source: str) -> Listing:
    for index, line in enumerate(lines[:MAX_TITLE_LINES]):
        for dialect in DIALECTS:
            titles = dialect.cells(line[:MAX_LINE])
            if dialect.separator == " " or not (headings := _roles(titles)):
                continue
            table = csv.reader(
                lines[index + 1 :],
                delimiter=dialect.separator,
                quotechar='"' if dialect.quoted else None,
                skipinitialspace=True,
                strict=True,
            )
            rows, needed = {}, max(map(titles.index, headings.values()))
            try:
                for cells in table:
                    number = index + 1 + table.line_num
                    if 1 < len(cells) <= needed and re.search(r"\d:\d\d", "".join(cells)):
                        raise csv.Error(f"{len(cells)} cells under {len(titles)} headings")
                    rows[number] = _row(dict(zip(titles, cells, strict=False)), headings)
            except csv.Error as error:
                raise UserError(f"{source}, line {index + 1 + table.line_num} is damaged: {error}.") from None
            return Listing(headings, rows, "line")
    raise _no_headings(source)


def _roles(titles: Iterable[str]) -> dict[str, str]:
    """Empty unless they name a currency, and a date or a time."""
    plain = {ZONE_WORDS.sub("", title.lower()): title for title in reversed(list(titles))}
    found = {role: plain[name] for role, names in HEADINGS.items() for name in reversed(names) if name in plain}
    return found if "currency" in found and found.keys() & {"date", "time"} else {}


def _row(record: dict[str, Any], headings: dict[str, str]) -> dict[str, str]:
    cells = {role: record.get(headings.get(role, "\0")) for role in HEADINGS}
    return {role: "" if cell is None else str(cell).strip(PADDING + "\r\n") for role, cell in cells.items()}


def _no_headings(source: str) -> UserError:
    return UserError(f"{source} is not a calendar: it needs headings in English, such as time,currency,impact,event.")
