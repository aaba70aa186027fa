"""The latest part of a journal, for those who look at it again and again while the bot runs."""

from collections.abc import Collection

import numpy as np
from peewee import SQL, Tuple, fn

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
        own = DECISIONS.symbol.in_(list(self.state.symbols)), DECISIONS.time >= since
        by_bar = DECISIONS.select(DECISIONS.time, fn.MIN(DECISIONS.result)).where(*own).group_by(DECISIONS.time)
        rows = dict(self._rows(by_bar.tuples()))
        if "result" in self.status:
            rows[self.status["time"] + 1] = self.status["result"]
        times, amounts = np.array(sorted(rows.items()), float).reshape(-1, 2).T
        return times, amounts

    def last_trades(self, deals: int) -> Run:
        """The run of so many deals, with only the decisions that led to them."""
        latest, earlier = DEALS.select().order_by(DEALS.id.desc()).limit(deals), DECISIONS.alias("earlier")
        bar = earlier.select(fn.MAX(earlier.time)).where(
            earlier.symbol == latest.c.symbol, earlier.time <= latest.c.time
        )
        causes = Tuple(DECISIONS.symbol, DECISIONS.time).in_(latest.select_from(latest.c.symbol, bar))
        accounts = self.state.accounts
        return Run(
            balance=accounts.opening,
            currency=accounts.currency,
            net_profit=self.status.get("result", 0.0),
            end=self.status.get("time", 0) + 1,
            decided=self._records(Decision, DECISIONS.select().where(causes).order_by(DECISIONS.time)),
            fills=self._records(Fill, latest)[::-1],
            events=[],
        )
