"""Records as rows with named columns, and back. A record's fields are its table's columns."""

import json
from collections.abc import Iterable
from typing import Any

from peewee import Table
from pydantic import TypeAdapter

from bot.engine.records import Decision, Event, Fill, Intent
from bot.market.bars import BAR


class RecordTable[Kind]:
    def __init__(self, name: str, kind: type[Kind], in_json: tuple[str, ...] = ()) -> None:
        """The fields named `in_json` hold more than one value."""
        self._fields, self._in_json = list(kind.__annotations__), in_json
        self._adapter = TypeAdapter(kind)
        self.table: Any = Table(name, self._fields)

    def row(self, record: Kind) -> dict[str, Any]:
        row = {field: getattr(record, field) for field in self._fields}
        return row | {field: json.dumps(row[field]) for field in self._in_json if row[field] is not None}

    def records(self, rows: Iterable[dict[str, Any]]) -> list[Kind]:
        unpacked = (row | {field: json.loads(row[field] or "null") for field in self._in_json} for row in rows)
        return [self._adapter.validate_python(row) for row in unpacked]


TABLES: dict[type, RecordTable[Any]] = {
    Decision: RecordTable("decisions", Decision, in_json=("detail", "obstacle", "cuts", "resting")),
    Intent: RecordTable("orders", Intent),
    Fill: RecordTable("deals", Fill),
    Event: RecordTable("events", Event, in_json=("facts",)),
}
DECISIONS = TABLES[Decision].table
BARS: Any = Table("bars", ["symbol", *(BAR.names or ())])
STATE: Any = Table("state", ["key", "value"])
