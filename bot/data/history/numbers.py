"""Numbers, with either decimal mark and with or without thousands."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bot.data.history.sheet import PRICES, Mask, Sheet
from strategies.base import Bars, Floats

OTHER = {".": ",", ",": "."}
SPACERS = " '\u2019\xa0\u202f"
SAMPLE = 5000
LARGEST = 1e15
BLANK = r"^(?i:|-|nan|null|none|#?n/?a)$"
MAX_DIGITS = 8


def decimal_mark(sheet: Sheet) -> str:
    """The one that more of the prices fit. Prices such as 155,140 fit both, and are taken for decimals."""
    rows = np.linspace(0, len(sheet.origin.lines) - 1, min(SAMPLE, len(sheet.origin.lines))).astype(int)
    texts = [sheet.columns[role] for role in sheet.prices if sheet.columns[role].type == pa.string()]
    sample = pa.chunked_array([chunk for column in texts for chunk in column.take(rows).chunks], pa.string())
    if not pc.any(pc.match_substring(sample, ",")).as_py():
        return "."
    commas, points = (_fits(sample, mark).sum() for mark in ",.")
    if commas == points == len(sample):
        example = sheet.cell(sheet.prices[0], 0)
        sheet.origin.notes.append(
            f"In prices such as {example}, the comma is read as a decimal mark, not as thousands."
        )
    return "," if commas >= points else "."


def prices(sheet: Sheet, role: str, mark: str) -> Floats:
    values = parse(sheet.columns[role], mark)
    sheet.origin.refuse(~(abs(values) < LARGEST), lambda row: f"the {role} {sheet.cell(role, row)} is not a price.")
    # Scripts write 1.11851 as 1.1185100000000001.
    return values.round(10)


def figures(sheet: Sheet, role: str, mark: str) -> Floats:
    """Any numbers. An empty cell is NaN."""
    column = sheet.columns[role]
    values = parse(column, mark)
    blank = pc.match_substring_regex(column, BLANK).to_numpy() if column.type == pa.string() else np.isnan(values)
    sheet.origin.refuse(
        ~(abs(values) < LARGEST) & ~blank, lambda row: f"the {role} {sheet.cell(role, row)} is not a number."
    )
    return values


def quotes(sheet: Sheet, role: str, mark: str) -> Floats:
    """One side of the ticks, which may be empty."""
    values = figures(sheet, role, mark)
    sheet.origin.refuse(values < 0, lambda row: f"the {role} {sheet.cell(role, row)} is not a price.")
    return values.round(10)


def written_digits(sheet: Sheet) -> int | None:
    """The decimals of the prices, if all are written with as many."""
    column = sheet.columns[sheet.prices[0]]
    if column.type != pa.string():
        return None
    cells = filter(None, column[:SAMPLE].to_pylist())
    counts = {len(decimals[0]) if (decimals := re.search(r"(?<=[.,])\d*$", cell)) else 0 for cell in cells}
    return counts.pop() if len(counts) == 1 else None


def digits(bars: Bars, written: int | None = None) -> int:
    """The decimals that the prices use; single precision will do. A tick of 0.5 may be written with a zero after it."""
    sample = bars[:: 1 + len(bars) // SAMPLE]
    distinct = np.unique([sample[role] for role in PRICES])
    fits = (count for count in range(MAX_DIGITS) if np.isclose(distinct, distinct.round(count), 1e-7, 0).mean() > 0.95)
    used = next(fits, MAX_DIGITS)
    return written if written is not None and used < written <= max(used + 1, 2) else used


def counts(sheet: Sheet, role: str, mark: str) -> Floats:
    """A volume or a spread. An empty cell is NaN."""
    column = sheet.columns[role]
    values = parse(column, mark)
    wrong = values > LARGEST
    if column.type == pa.string() and np.isnan(values).any():
        blank = pc.match_substring_regex(column, BLANK).to_numpy()
        # Investing.com shortens volumes, as in 12.5K.
        bare = pc.utf8_rtrim(column, "KMB")
        scale = np.select([pc.ends_with(column, letter).to_numpy() for letter in "KMB"], [1e3, 1e6, 1e9], 1)
        values = scale * min(parse(bare, mark), parse(bare, OTHER[mark]), key=lambda read: np.isnan(read).sum())
        wrong = ~(values <= LARGEST) & ~blank
    sheet.origin.refuse(wrong, lambda row: f"the {role} {sheet.cell(role, row)} is not a number.")
    sheet.origin.refuse(values < 0, lambda row: f"the {role} {sheet.cell(role, row)} is negative.")
    return values


def parse(column: pa.ChunkedArray, mark: str) -> Floats:
    """NaN for a cell that is no number."""
    if column.type != pa.string():
        return _floats(column)
    with suppress(pa.ArrowInvalid):
        if mark == ".":
            return _floats(column)
        if not pc.any(pc.match_substring(column, ".")).as_py():
            return _floats(pc.replace_substring(column, ",", "."))
    fitting = pc.if_else(_fits(column, mark), column, None)
    return _floats(pc.replace_substring(pc.replace_substring_regex(fitting, f"[{OTHER[mark]}{SPACERS}]", ""), ",", "."))


def _floats(column: pa.ChunkedArray) -> Floats:
    return column.cast(pa.float64(), safe=False).to_numpy()


def _fits(column: pa.ChunkedArray, mark: str) -> Mask:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{OTHER[mark]}{SPACERS}]\d{{3}})+)"
    return pc.match_substring_regex(column, rf"^[+-]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?$").to_numpy()
