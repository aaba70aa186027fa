"""From a text file, packed or not, a Parquet file or a DataFrame to a sheet."""

import gzip
import re
import zlib
from collections.abc import Sequence
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from bot.data.history import headings
from bot.data.history.layout import PADDING, Layout, find_layout
from bot.data.history.sheet import MAX_ROWS, PRICES, Mask, Origin, Sheet, as_text
from bot.text import decoded, read_text
from kernels.errors import UserError

MAX_BYTES = 1_500 * 10**6
MAX_ODD_LINES = 100_000


def read_sheet(path: Path, columns: Sequence[str] = ()) -> Sheet:
    """`columns` are the headings of further ones to read."""
    with path.open("rb") as file:
        if not file.seekable():
            raise UserError(f"{path} is a pipe: save the history as a file.")
        signature = file.read(4)
        if signature == b"PAR1":
            try:
                parquet = pyarrow.parquet.ParquetFile(file)
                _limit_rows(str(path), parquet.metadata.num_rows)
                return _typed(parquet.read(), str(path), columns)
            except (pa.ArrowException, OSError, ValueError) as error:
                raise UserError(f"{path} is a damaged Parquet file: {error}") from None
    if signature.startswith(b"\xd0\xcf"):
        raise UserError(f"{path} is a workbook: save it as CSV.")
    return _text(path, signature.startswith((b"PK\3\4", b"\x1f\x8b")), columns)


def _unpacked(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            zipped = file.read(2) == b"PK"
        if not zipped:
            with gzip.open(path) as packed:
                content = packed.read(MAX_BYTES + 1)
        else:
            with ZipFile(path) as archive, archive.open(_table_in(archive, path)) as member:
                content = member.read(MAX_BYTES + 1)
    except (BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError, NotImplementedError) as error:
        raise UserError(f"{path} cannot be unpacked ({error}): download it again, or save it as CSV.") from None
    _limit_bytes(path, len(content))
    return content


def _table_in(archive: ZipFile, path: Path) -> str:
    """HistData packs a report beside the table."""
    names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
    tables = [name for name in names if name.lower().endswith((".csv", ".tsv"))]
    tables = tables or [name for name in names if name.lower().endswith(".txt")]
    if not tables:
        raise UserError(f"{path} is a workbook, or an archive without a table: save it as CSV.")
    if tables[1:]:
        raise UserError(f"{path} holds {len(tables)} tables: unpack it, and give the folder.")
    _limit_bytes(path, archive.getinfo(tables[0]).file_size)
    return tables[0]


def _limit_bytes(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise UserError(f"{path} unpacks to more than the limit of {MAX_BYTES // 10**6:,} MB.")


def frame_sheet(frame: pd.DataFrame, further: Sequence[str] = ()) -> Sheet:
    _limit_rows("DataFrame", len(frame))
    if frame.columns.nlevels == 2 and frame.columns.get_level_values(1).nunique() == 1:  # one ticker's, from yfinance
        frame = frame.droplevel(1, axis=1)
    flat = frame.reset_index(drop=isinstance(frame.index, pd.RangeIndex), allow_duplicates=True)
    columns = [column if column.dtype.kind in "fiM" else column.astype("string") for _, column in flat.items()]
    table = pa.Table.from_arrays(list(map(pa.array, columns)), list(map(str, flat.columns)))
    return _typed(table, "DataFrame", further)


def _limit_rows(source: str, rows: int) -> None:
    if rows > MAX_ROWS:
        raise UserError(f"{source} has {rows:,} rows, and the limit is {MAX_ROWS:,}.")


def _typed(table: pa.Table, source: str, further: Sequence[str]) -> Sheet:
    origin = Origin(source, np.arange(1, len(table) + 1), "row")
    if not len(table):
        raise UserError(f"{source} holds no bars.")
    try:
        roles = headings.roles(table.column_names, [as_text(column[0]) for column in table.columns], origin.notes)
        roles |= headings.further(table.column_names, further)
    except ValueError as error:
        raise UserError(f"{source}: {error}") from None
    columns = {}
    for role, index in roles.items():
        column = table.column(index)
        exact = pa.types.is_timestamp(column.type) and role in ("date", "time")
        if not (exact or (column.type in (pa.float64(), pa.int64()) and role not in ("date", "time"))):
            # Through text, a single-precision 1.08603 stays 1.08603.
            try:
                column = pc.utf8_trim(column.cast(pa.string()).fill_null(""), PADDING)
            except pa.ArrowException:
                raise UserError(f"{source}: the {role} column holds {column.type}.") from None
        columns[role] = column
    return _bars_only(Sheet(origin, columns, {role: table.column_names[index] for role, index in roles.items()}))


def _text(path: Path, packed: bool, further: Sequence[str]) -> Sheet:
    text = decoded(_unpacked(path), path) if packed else read_text(path, MAX_BYTES)
    notes: list[str] = []
    layout = find_layout(text, str(path), notes)
    try:
        layout.roles.update(headings.further(layout.titles, further))
    except ValueError as error:
        raise UserError(f"{path}: {error}") from None
    content = text.encode()
    del text
    table, skipped = _parse(content, layout, path)
    _limit_rows(str(path), len(table))
    lines = layout.start + 1 + np.arange(len(table) + len(skipped))
    if b'"' in content and (swallowed := content.count(b"\n") - layout.start - len(lines)) > 0:
        notes.append(f"Lines that lie inside a quoted cell, and so are no bars: {swallowed:,}.")
    origin = Origin(str(path), np.delete(lines, np.array(skipped, int) - layout.start - 1), notes=notes)
    columns = {role: table[str(index)] for role, index in layout.roles.items()}
    del content, table
    for role in columns:  # one at a time, to hold one copy of the text
        columns[role] = pc.utf8_trim(columns[role], PADDING)
    titles = {role: layout.titles[index] for role, index in layout.roles.items()} if layout.titles else {}
    return _bars_only(Sheet(origin, columns, titles))


def _parse(content: bytes, layout: Layout, path: Path) -> tuple[pa.Table, list[int]]:
    """The cells as text, in columns named by number, and the lines skipped as remarks."""
    skipped: list[int] = []
    ragged: list[pyarrow.csv.InvalidRow] = []

    def on_odd_line(row: pyarrow.csv.InvalidRow) -> str:
        is_bar = row.text.lstrip(PADDING)[:1].isdigit() or len(re.findall(r"\d[.,]\d", row.text)) >= len(PRICES)
        if is_bar or len(skipped) == MAX_ODD_LINES:
            ragged.append(row)
            return "error"
        skipped.append(row.number)
        return "skip"

    names, quoted = list(map(str, range(layout.width))), layout.quoted and b'"' in content
    wanted = {names[index]: pa.string() for index in layout.roles.values()}
    # Only a single thread can tell an odd line's number.
    reading = pyarrow.csv.ReadOptions(use_threads=False, skip_rows=layout.start, column_names=names)
    parsing = pyarrow.csv.ParseOptions(
        delimiter=layout.separator,
        quote_char=quoted and '"',
        newlines_in_values=quoted,
        ignore_empty_lines=False,
        invalid_row_handler=on_odd_line,
    )
    converting = pyarrow.csv.ConvertOptions(column_types=wanted, include_columns=list(wanted))
    try:
        return pyarrow.csv.read_csv(pa.BufferReader(content), reading, parsing, converting), skipped
    except pa.ArrowInvalid as error:
        if not ragged:
            raise UserError(f"{path} is not a table of bars: {str(error)[:200]}") from None
    cause = f"{ragged[0].actual_columns} cells, but the first bar has {layout.width}. Is it cut short, or two in one?"
    raise UserError(f"{path}, line {ragged[0].number}: {cause}")


def _bars_only(sheet: Sheet) -> Sheet:
    """Drops the rows without any price, such as blank ones and repeated headings, and the totals below the bars."""
    priced = np.logical_or.reduce([_has_number(sheet.columns[role]) for role in sheet.prices])
    stamps = [column for role, column in sheet.columns.items() if role in ("date", "time")]
    dated = np.logical_or.reduce(list(map(_has_number, stamps)))
    if not (priced & dated).any():
        raise UserError(f"{sheet.origin.source} holds no bars: no {sheet.origin.unit} has a date and prices.")
    kept = priced.copy()
    kept[len(dated) - int(dated[::-1].argmax()) :] = False
    # A trade on an exchange is a tick without a quote.
    if (lost := ~kept & (priced | (dated & (not sheet.holds_ticks)))).any():
        first = sheet.origin.place(int(lost.argmax()))
        sheet.origin.notes.append(f"Rows without prices or without a date are left out: {lost.sum():,}, from {first}.")
    if not kept.all():
        sheet.origin.lines = sheet.origin.lines[kept]
        for role in sheet.columns:
            sheet.columns[role] = sheet.columns[role].filter(kept)
    return sheet


def _has_number(column: pa.ChunkedArray) -> Mask:
    if column.type != pa.string():
        return ~column.is_null(nan_is_null=True).to_numpy()
    # Nearly every cell starts with a digit, and comparing is far quicker than matching.
    found: Mask = pc.and_(pc.greater_equal(column, "0"), pc.less(column, ":")).to_numpy().copy()
    if not found.all():
        found[~found] = pc.match_substring_regex(column.filter(~found), r"\pN").to_numpy()
    return found
