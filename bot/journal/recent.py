"""The latest part of a journal, for those who look at it again and again while the bot runs."""

from collections.abc import Collection

import numpy as np
from peewee import SQL, fn

from bot.engine.records import Decision, Event, EventKind, Fill
from bot.journal.database import Journal
from bot.journal.run import Run
from bot.journal.tables import DECISIONS, TABLES
from strategies.base import Floats

DEALS, EVENTS = TABLES[Fill].table, TABLES[Event].table


class RecentJournal(Journal):
    def edition(self) -> str:
        """Changes with each new bar, deal or event."""
        newest = [self._rows(table.select(fn.MAX(SQL("rowid"))).tuples())[0][0] for table in (DECISIONS, DEALS, EVENTS)]
        return ".".join(str(row or 0) for row in newest)

    def events(self, count: int, kinds: Collection[EventKind] = tuple(EventKind)) -> list[Event]:
        """Oldest first."""
        chosen = EVENTS.select().where(EVENTS.kind.in_([str(kind) for kind in kinds]))
        return self._records(Event, chosen.order_by(SQL("rowid").desc()).limit(count))[::-1]

    def results(self, since: int = 0) -> tuple[Floats, Floats]:
        """The times of the bars and of the last poll, and what all our trades had made by each."""
        rows: dict[int, float] = {}
        for symbol in self.state.symbols:
            own = DECISIONS.symbol == symbol, DECISIONS.time >= since
            rows |= dict(self._rows(DECISIONS.select(DECISIONS.time, DECISIONS.result).where(*own).tuples()))
        if "result" in self.status:
            rows[self.status["time"] + 1] = self.status["result"]
        times, amounts = np.array(sorted(rows.items()), float).reshape(-1, 2).T
        return times, amounts

    def last_trades(self, deals: int) -> Run:
        """The run of so many deals, with only the decisions that led to them."""
        fills = self._records(Fill, DEALS.select().order_by(DEALS.id.desc()).limit(deals))[::-1]
        causes = [decision for fill in fills for decision in self._decision_at(fill.symbol, fill.time)]
        return self.as_run(causes, fills)

    def as_run(self, decided: list[Decision], fills: list[Fill]) -> Run:
        accounts = self.state.accounts
        return Run(
            balance=accounts.opening,
            currency=accounts.currency,
            net_profit=self.status.get("result", 0.0),
            end=self.status.get("time", 0) + 1,
            decided=decided,
            fills=fills,
            events=[],
        )

    def _decision_at(self, symbol: str, time: int) -> list[Decision]:
        earlier = DECISIONS.select().where(DECISIONS.symbol == symbol, DECISIONS.time <= time)
        return self._records(Decision, earlier.order_by(DECISIONS.time.desc()).limit(1))
