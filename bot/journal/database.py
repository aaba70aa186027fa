"""The journal on disk: one SQLite file."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from os.path import samestat
from typing import Any, Self

import numpy as np
from peewee import SQL, DatabaseError, OperationalError, SqliteDatabase, chunked, fn
from pydantic import TypeAdapter

from bot.engine.recorder import Recorder
from bot.engine.records import Decision, Event, Fill, Intent, Record
from bot.engine.state import State
from bot.journal import migrations
from bot.journal.folder import StateFolder, Unusable
from bot.journal.tables import BARS, DECISIONS, STATE, TABLES
from bot.market.bars import BAR
from bot.market.market import Market
from strategies.base import LOOKBACK, Bars

KEPT_ROWS = 100_000
"""Of orders, of deals and of events."""
NO_SPACE = ("SQLITE_IOERR", "SQLITE_FULL", "SQLITE_CANTOPEN")

_STATE = TypeAdapter(State)


class Journal(Recorder):
    def __init__(self, folder: StateFolder, *, writing: bool = False) -> None:
        """A reader sees the journal as it stood when opened, changes nothing, and holds up no writer."""
        super().__init__()
        self.folder = folder
        self.path = (folder if writing else folder.used()).journal
        self.news: list[Record] = []
        """Added or amended, for the live bot to announce and clear."""
        self.failure = ""
        """Why the last commit failed, if it did."""
        self._unsaved: dict[int, Record] = {}
        self._bars: list[tuple[Any, ...]] = []
        self._last_bar: dict[str, int] = {}
        self._lookbacks: dict[str, int] = {}
        with self._plain_errors():
            # Sharing the journal takes a side file. On a full disk, it matters more that exits go on.
            if not self._open_shared(writing):
                self._open(writing, locking="EXCLUSIVE")

    def _open_shared(self, writing: bool) -> bool:
        try:
            self._open(writing, locking="NORMAL")
        except OperationalError as error:
            if getattr(error.__context__, "sqlite_errorname", "").startswith(NO_SPACE):
                return False
            raise
        return True

    def _open(self, writing: bool, locking: str) -> None:
        self.db = _connect(str(self.path))
        try:
            self.db.pragma("locking_mode", locking)
            self._bring_up_to_date(writing)
            self._file = self.path.stat()
            stored = dict(STATE.select().tuples().execute(self.db))
            self.state = _STATE.validate_json(stored.get("state", "{}"))
            self.status: dict[str, Any] = json.loads(stored.get("status", "{}"))
            """What the `status` command shows. Replace it, and the next commit stores it."""
            self._saved_state, self._saved_status = _STATE.dump_json(self.state), self.status
        except BaseException:
            self.close()
            raise

    def _bring_up_to_date(self, writing: bool) -> None:
        version, latest = self.db.user_version, len(migrations.STEPS)
        if version > latest:
            raise Unusable(f"{self.path} was written by a newer release (format {version}): update the bot.")
        if writing:
            _make_durable(self.db)
        elif version < latest:
            # An earlier release may still be running on the file, so a reader migrates a copy.
            original, self.db = self.db, _connect(":memory:")
            with original.connection_context():
                original.connection().backup(self.db.connection())
        migrations.migrate(self.db, self.path)
        if not writing:
            self.db.execute_sql("BEGIN")

    def is_deleted(self) -> bool:
        """Linux lets a program go on writing to a file that is gone."""
        try:
            return not samestat(self.path.stat(), self._file)
        except FileNotFoundError:
            return True

    def write_anew(self) -> None:
        """All of it, from the deleted file that is still open."""
        with self._plain_errors(), closing(sqlite3.connect(":memory:")) as copy:
            self.db.connection().backup(copy)
            for file in self.path.parent.glob(f"{self.path.name}*"):
                file.unlink()
            db = _connect(str(self.path))
            copy.backup(db.connection())
            _make_durable(db)
            self.db.close()
            self.db, self._file = db, self.path.stat()

    def close(self) -> None:
        self.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def add(self, record: Record) -> None:
        self._unsaved[id(record)] = record
        self.news.append(record)

    amend = add

    def saw(self, symbol: str, bars: Bars) -> None:
        self._lookbacks[symbol] = max(len(bars), self._lookbacks.get(symbol, LOOKBACK))
        if symbol not in self._last_bar:
            latest = self._rows(BARS.select(fn.MAX(BARS.time)).where(BARS.symbol == symbol).tuples())
            self._last_bar[symbol] = latest[0][0] or 0
        if new := bars[bars["time"].searchsorted(self._last_bar[symbol], "right") :].tolist():
            self._bars += [(symbol, *bar) for bar in new]
            self._last_bar[symbol] = new[-1][0]

    def commit(self) -> bool:
        state = _STATE.dump_json(self.state)
        if not self._unsaved and state == self._saved_state and self.status is self._saved_status:
            return True
        try:
            self.db.begin("IMMEDIATE")
            self._write(state)
            self.db.commit()
        except DatabaseError as error:
            self.failure = str(error)
            with suppress(DatabaseError):  # after a full disk, SQLite has rolled back by itself
                self.db.rollback()
            return False
        self._unsaved, self._bars, self.failure = {}, [], ""
        self._saved_state, self._saved_status = state, self.status
        return True

    def _write(self, state: bytes) -> None:
        for record in self._unsaved.values():
            kind = TABLES[type(record)]
            kind.table.replace(**kind.row(record)).execute(self.db)
        bar_columns = [getattr(BARS, name) for name in ("symbol", *(BAR.names or ()))]
        for some in chunked(self._bars, 100):
            BARS.replace(some, columns=bar_columns).execute(self.db)
        values = [("state", state.decode()), ("status", json.dumps(self.status))]
        STATE.replace(values, columns=[STATE.key, STATE.value]).execute(self.db)

    def prune(self, keep_bars: int) -> None:
        """SQLite fills the freed pages again, so the file stops growing."""
        with suppress(OperationalError):
            for symbol in self.state.symbols:
                self._keep_latest(DECISIONS, keep_bars, by=DECISIONS.time, among=DECISIONS.symbol == symbol)
            for series, lookback in self._lookbacks.items():
                self._keep_latest(BARS, keep_bars + lookback, by=BARS.time, among=BARS.symbol == series)
            for kind in Intent, Fill, Event:
                self._keep_latest(TABLES[kind].table, KEPT_ROWS, by=SQL("rowid"), among=SQL("1"))

    def _keep_latest(self, table: Any, count: int, by: Any, among: Any) -> None:
        newest_to_go = table.select(by).where(among).order_by(by.desc()).limit(1).offset(count)
        table.delete().where(among & (by <= newest_to_go)).execute(self.db)

    def decisions(self, symbol: str, count: int) -> list[Decision]:
        latest = DECISIONS.select().where(DECISIONS.symbol == symbol).order_by(DECISIONS.time.desc()).limit(count)
        return self._records(Decision, latest)[::-1]

    def experiences(self, symbol: str, model: int, after: int) -> list[tuple[int, bytes]]:
        own = DECISIONS.symbol == symbol, DECISIONS.model == model, DECISIONS.time > after
        taught = DECISIONS.select(DECISIONS.time, DECISIONS.experience).where(*own, DECISIONS.experience.is_null(False))
        return self._rows(taught.order_by(DECISIONS.time).tuples())

    def all[Kind](self, kind: type[Kind]) -> list[Kind]:
        """Every record of a kind, oldest first."""
        table = TABLES[kind].table
        return self._records(kind, table.select().order_by(table.time, SQL("rowid")))

    def markets(self) -> list[Market]:
        """The closed bars that the decisions rest on, with the terms of the bot's last start."""
        markets = []
        for symbol, terms in self.state.accounts.terms.items():
            if len(bars := self.bars(symbol)):
                markets.append(Market(symbol, bars, terms, "the live journal"))
        return markets

    def bars(self, series: str, count: int | None = None) -> Bars:
        """The latest so many, or all. `series` is a traded symbol, or a `series_name`."""
        query = BARS.select(*(getattr(BARS, name) for name in BAR.names or ())).where(BARS.symbol == series)
        return np.array(self._rows(query.order_by(BARS.time.desc()).limit(count).tuples())[::-1], BAR)

    def _records[Kind](self, kind: type[Kind], query: Any) -> list[Kind]:
        with self._plain_errors():
            return TABLES[kind].records(query.iterator(self.db))

    def _rows(self, query: Any) -> list[Any]:
        with self._plain_errors():
            return list(query.iterator(self.db))

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except (OperationalError, sqlite3.OperationalError) as error:
            raise Unusable(f"{self.path} cannot be used: {error}.") from None
        except DatabaseError, sqlite3.DatabaseError, ValueError, KeyError:
            raise Unusable(f"{self.path} is damaged: restore it, or move it away to start anew.") from None


def _make_durable(db: SqliteDatabase) -> None:
    for name, value in {"journal_mode": "WAL", "synchronous": "FULL", "journal_size_limit": 0}.items():
        db.pragma(name, value)


def _connect(name: str) -> SqliteDatabase:
    # The scheduler's thread polls, and the main thread starts and stops, but never both at once.
    return SqliteDatabase(name, timeout=1, thread_safe=False, check_same_thread=False, autoconnect=True)
