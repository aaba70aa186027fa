"""Numbers, with either decimal mark and with or without thousands."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bot.data.history.sheet import PRICES, Mask, Sheet
from strategies.base import Floats

OTHER = {".": ",", ",": "."}
SPACERS = " '\u2019\xa0\u202f"
SAMPLE = 5000
LARGEST = 1e15


def decimal_mark(sheet: Sheet) -> str:
    """The one that more of the prices fit. Prices such as 155,140 fit both, and are taken for decimals."""
    rows = np.linspace(0, len(sheet.origin.lines) - 1, min(SAMPLE, len(sheet.origin.lines))).astype(int)
    texts = [sheet.columns[role] for role in PRICES if sheet.columns[role].type == pa.string()]
    sample = pa.chunked_array([chunk for column in texts for chunk in column.take(rows).chunks], pa.string())
    if not pc.any(pc.match_substring(sample, ",")).as_py():
        return "."
    commas, points = (_fits(sample, mark).sum() for mark in ",.")
    if commas == points == len(sample):
        example = sheet.cell("open", 0)
        sheet.origin.notes.append(
            f"In prices such as {example}, the comma is read as a decimal mark, not as thousands."
        )
    return "," if commas >= points else "."


def prices(sheet: Sheet, role: str, mark: str) -> Floats:
    values = parse(sheet.columns[role], mark)
    sheet.origin.refuse(~(abs(values) < LARGEST), lambda row: f"the {role} {sheet.cell(role, row)} is not a price.")
    # Scripts write 1.11851 as 1.1185100000000001.
    return values.round(10)


def counts(sheet: Sheet, role: str, mark: str) -> Floats:
    """A volume or a spread. An empty cell is NaN."""
    column = sheet.columns[role]
    values = parse(column, mark)
    wrong = values > LARGEST
    if column.type == pa.string() and np.isnan(values).any():
        blank = pc.match_substring_regex(column, r"^(?i:|-|nan|null|none|#?n/?a)$").to_numpy()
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
