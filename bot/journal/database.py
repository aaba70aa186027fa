"""The journal on disk: one SQLite file, whose tables have the fields of the records."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields, is_dataclass
from typing import Any, Self

import numpy as np
from pydantic import TypeAdapter, ValidationError

from bot.engine.recorder import Record, Recorder
from bot.engine.records import Decision, Event, Fill, Intent
from bot.engine.state import Memory
from bot.journal.folder import StateFolder
from bot.market.bars import BAR
from bot.market.market import Market
from kernels.errors import UserError
from strategies.base import LOOKBACK, Bars

VERSION = 1
KEPT_ROWS = 100_000
"""Of orders, of deals and of events."""

_TABLES: dict[Any, str] = {Decision: "decisions", Intent: "orders", Fill: "deals", Event: "events"}
_COLUMNS = {kind: [f.name for f in fields(kind)] if is_dataclass(kind) else kind._fields for kind in _TABLES}
_SCHEMA = f"""
    BEGIN;
    CREATE TABLE decisions ({", ".join(_COLUMNS[Decision])}, PRIMARY KEY (symbol, time));
    CREATE TABLE orders ({", ".join(_COLUMNS[Intent])}, PRIMARY KEY (id));
    CREATE TABLE deals ({", ".join(_COLUMNS[Fill])}, PRIMARY KEY (id));
    CREATE TABLE events ({", ".join(_COLUMNS[Event])});
    CREATE TABLE bars (symbol, {", ".join(BAR.names or ())}, PRIMARY KEY (symbol, time)) WITHOUT ROWID;
    CREATE TABLE state (key PRIMARY KEY, value);
    PRAGMA user_version = {VERSION};
    COMMIT;
"""
_MEMORY = TypeAdapter(Memory)


class Journal(Recorder):
    def __init__(self, folder: StateFolder, *, writing: bool = False) -> None:
        """A reader sees the journal as it stood when opened, and holds up no writer."""
        super().__init__()
        self.path = (folder if writing else folder.used()).journal
        self.news: list[Record] = []
        """Added or amended, for the live driver to announce and clear."""
        self.failure = ""
        """Why the last commit failed, if it did."""
        self._unsaved: dict[int, Record] = {}
        self._bars: list[tuple[Any, ...]] = []
        self._last_bar: dict[str, int] = {}
        with self._reading():
            try:
                self._connect(writing, "NORMAL")
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith(("SQLITE_IOERR", "SQLITE_FULL", "SQLITE_CANTOPEN")):
                    raise
                # Sharing the journal takes a side file. On a full disk, it matters more that exits go on.
                self._connect(writing, "EXCLUSIVE")

    def _connect(self, writing: bool, locking: str) -> None:
        self.db = sqlite3.connect(self.path, timeout=1, isolation_level=None, check_same_thread=False)
        try:
            self.db.execute(f"PRAGMA locking_mode = {locking}")
            self._open(writing)
        except BaseException:
            self.db.close()
            raise

    def _open(self, writing: bool) -> None:
        version = self.db.execute("PRAGMA user_version").fetchone()[0]
        if version > VERSION:
            raise UserError(f"{self.path} was written by a newer release (format {version}): update the bot.")
        if writing:
            self.db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 0")
            self.db.executescript("" if version else _SCHEMA)
        else:
            self.db.execute("BEGIN")
        state = dict(self.db.execute("SELECT key, value FROM state"))
        self.memory = _MEMORY.validate_json(state.get("memory", "{}"))
        self.status: dict[str, Any] = json.loads(state.get("status", "{}"))
        """What the `status` command shows. Replace it, and the next commit stores it."""
        self._saved = _MEMORY.dump_json(self.memory), self.status

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.db.close()

    def add(self, record: Record) -> None:
        self._unsaved[id(record)] = record
        self.news.append(record)

    amend = add

    def saw(self, symbol: str, bars: Bars) -> None:
        if symbol not in self._last_bar:
            self._last_bar[symbol] = self._select("coalesce(max(time), 0) FROM bars WHERE symbol = ?", symbol)[0][0]
        if new := bars[bars["time"].searchsorted(self._last_bar[symbol], "right") :].tolist():
            self._bars += [(symbol, *bar) for bar in new]
            self._last_bar[symbol] = new[-1][0]

    def commit(self) -> bool:
        memory = _MEMORY.dump_json(self.memory)
        if not self._unsaved and memory == self._saved[0] and self.status is self._saved[1]:
            return True
        try:
            self.db.execute("BEGIN IMMEDIATE")
            for record in self._unsaved.values():
                row = _row(record)
                self.db.execute(f"REPLACE INTO {_TABLES[type(record)]} VALUES ({','.join('?' * len(row))})", row)
            self.db.executemany("REPLACE INTO bars VALUES (?, ?, ?, ?, ?, ?, ?, ?)", self._bars)
            state = ("memory", memory.decode()), ("status", json.dumps(self.status))
            self.db.executemany("REPLACE INTO state VALUES (?, ?)", state)
            self.db.execute("COMMIT")
        except sqlite3.DatabaseError as error:
            self.failure = str(error)
            with suppress(sqlite3.DatabaseError):
                self.db.rollback()
            return False
        self._unsaved, self._bars, self._saved, self.failure = {}, [], (memory, self.status), ""
        return True

    def prune(self, keep_bars: int) -> None:
        """SQLite fills the freed pages again, so the file stops growing."""
        with suppress(sqlite3.OperationalError):
            for symbol in self.memory.stances:
                for table, count in ("decisions", keep_bars), ("bars", keep_bars + LOOKBACK):
                    edge = f"SELECT time FROM {table} WHERE symbol = :s ORDER BY time DESC LIMIT 1 OFFSET {count}"
                    self.db.execute(f"DELETE FROM {table} WHERE symbol = :s AND time <= ({edge})", {"s": symbol})
            for table in "orders", "deals", "events":
                edge = f"SELECT rowid FROM {table} ORDER BY rowid DESC LIMIT 1 OFFSET {KEPT_ROWS}"
                self.db.execute(f"DELETE FROM {table} WHERE rowid <= ({edge})")

    def decisions(self, symbol: str, count: int) -> list[Decision]:
        rows = self._select("* FROM decisions WHERE symbol = ? ORDER BY time DESC LIMIT ?", symbol, count)
        return [_decision(row) for row in reversed(rows)]

    def experiences(self, symbol: str, model: int, after: int) -> list[tuple[int, bytes]]:
        where = "symbol = ? AND model = ? AND time > ? AND experience IS NOT NULL"
        return self._select(f"time, experience FROM decisions WHERE {where} ORDER BY time", symbol, model, after)

    def all(self, kind: type) -> list[Any]:
        """Every record of a kind, oldest first."""
        rows = self._select(f"* FROM {_TABLES[kind]} ORDER BY time, rowid")
        return [_decision(row) if kind is Decision else kind(*row) for row in rows]

    def markets(self) -> list[Market]:
        """The closed bars that the decisions rest on, with the terms of the bot's last start."""
        markets = []
        for symbol, terms in self.memory.terms.items():
            if rows := self._select("* FROM bars WHERE symbol = ? ORDER BY time", symbol):
                markets.append(Market(symbol, np.array([row[1:] for row in rows], BAR), terms, "the live journal"))
        return markets

    def _select(self, query: str, *values: object) -> list[Any]:
        with self._reading():
            return self.db.execute(f"SELECT {query}", values).fetchall()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise UserError(f"{self.path} cannot be used: {error}.") from None
        except (sqlite3.DatabaseError, ValidationError, json.JSONDecodeError):
            raise UserError(f"{self.path} is damaged: restore it, or move it away to start anew.") from None


def _row(record: Record) -> list[Any]:
    values = (getattr(record, column) for column in _COLUMNS[type(record)])
    return [json.dumps(value) if isinstance(value, dict) else value for value in values]


def _decision(row: tuple[Any, ...]) -> Decision:
    decision = Decision(*row)
    decision.detail = json.loads(str(decision.detail or "null"))
    return decision
