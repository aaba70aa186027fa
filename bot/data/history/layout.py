"""Where a text file's table starts, and how it is laid out."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from bot.data.history import headings
from bot.data.history.sheet import PRICES, QUOTES
from kernels.errors import UserError

MAX_TITLE_LINES = 100
MAX_LINE = 20_000
MAX_NAMED_COLUMNS = 200
PADDING = ' \t"\xa0\ufeff'


class Dialect(NamedTuple):
    separator: str
    quoted: bool

    def rows(self, lines: list[str]) -> Iterator[list[str]]:
        with suppress(csv.Error):  # a quote that is never closed
            for row in csv.reader(lines, delimiter=self.separator, quotechar='"' if self.quoted else None):
                yield [cell.strip(PADDING) for cell in row]

    def cells(self, line: str) -> list[str]:
        return next(self.rows([line]), [])


# Unquoted, for lines that a spreadsheet took for one cell and quoted whole.
DIALECTS = [Dialect(separator, quoted) for quoted in (True, False) for separator in "\t;,| "]


class Layout(NamedTuple):
    separator: str
    quoted: bool
    start: int
    """Lines above the bars."""
    width: int
    roles: dict[str, int]
    titles: list[str]
    """The headings, if there are any."""


def find_layout(text: str, source: str, notes: list[str]) -> Layout:
    """The table starts at the first line that names the prices, or that is a bar in MetaTrader's order."""
    top = re.split(r"\r\n|\r|\n", text[: MAX_TITLE_LINES * MAX_LINE], maxsplit=MAX_TITLE_LINES)[:MAX_TITLE_LINES]
    for number, line in enumerate(top, 1):
        if len(line) > MAX_LINE:
            raise UserError(f"{source}, line {number} is longer than the limit of {MAX_LINE:,} characters.")
    for index, line in enumerate(top):
        for dialect in DIALECTS:
            cells = dialect.cells(line)
            if len(cells) <= len(QUOTES):
                continue
            if headings.name_prices(cells[:MAX_NAMED_COLUMNS]):
                return _headed(top, index, dialect, source, notes)
            if roles := headings.by_position(cells):
                for above in reversed(range(index)):
                    if _fills_the_row(dialect.cells(top[above]), len(cells)):
                        return _headed(top, above, dialect, source, notes)
                return Layout(*dialect, index, len(cells), roles, [])
    for index, line in enumerate(top):
        for dialect in DIALECTS[:4]:
            if _fills_the_row(dialect.cells(line), 2):
                return _headed(top, index, dialect, source, notes)
    if not any(map(str.strip, top)):
        raise UserError(f"{source} is empty.")
    raise UserError(f"{source} holds no bars: none of its first lines has a date and four prices.")


def _fills_the_row(cells: list[str], width: int) -> bool:
    """As headings or a damaged bar do, and a title does not."""
    return sum(map(bool, cells)) >= max(2, min(width, len(PRICES)))


def _headed(top: list[str], index: int, dialect: Dialect, source: str, notes: list[str]) -> Layout:
    titles = dialect.cells(top[index])
    where = f"{source}, line {index + 1}"
    if titles and headings.DATE.match(titles[0]) and titles[0][0].isdigit():
        raise UserError(f"{where}: the date is not followed by four prices.")
    rows = enumerate(dialect.rows(top[index + 1 :]), index + 2)
    ticks = "bid" in headings.by_name(titles[:MAX_NAMED_COLUMNS])
    numeric = (row for row in rows if sum(bool(headings.NUMBER.fullmatch(cell)) for cell in row[1]) > 1 - ticks)
    number, first = next(numeric, (0, titles))
    try:
        roles = headings.roles(titles[:MAX_NAMED_COLUMNS], first, notes)
    except ValueError as error:
        raise UserError(f"{where}: {error}") from None
    count = f"{len(first)} cells under {len(titles)} headings"
    extra = sum(map(bool, first[len(titles) :]))
    if max(roles.values()) >= len(first) or any(titles[len(first) :]):
        raise UserError(f"{source}, line {number}: {count}. Correct the headings, so that each names its column.")
    if extra > 1 and dialect.separator == "," and not any("." in first[roles[role]] for role in _prices(roles)):
        fix = "If commas are both the decimal mark and the separator, save the file with semicolons."
        raise UserError(f"{source}, line {number}: {count}. {fix}")
    if extra:
        notes.append(f"Its lines have {count}: the last {'one is' if extra == 1 else 'ones are'} ignored.")
    return Layout(*dialect, index + 1, len(first), roles, titles)


def _prices(roles: dict[str, int]) -> list[str]:
    return [role for role in (*PRICES, *QUOTES) if role in roles]
