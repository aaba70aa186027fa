"""The journal as the cycle sees it. This one stays in memory; `bot.journal.database` keeps it on disk."""

from itertools import islice

from bot.engine.records import Decision, Event, Fill, Intent, Record
from bot.engine.state import State
from strategies.base import Bars


def series_name(symbol: str, timeframe: str) -> str:
    """Under which the bars that a strategy has asked for are kept, apart from those that it trades."""
    return f"{timeframe} of {symbol}"


class Recorder:
    def __init__(self) -> None:
        self.state = State()
        self.records: dict[type, list] = {Decision: [], Intent: [], Fill: [], Event: []}

    def add(self, record: Record) -> None:
        self.records[type(record)].append(record)

    def amend(self, record: Decision | Intent) -> None:
        """Notes that a record has changed since it was added."""

    def saw(self, symbol: str, bars: Bars) -> None:
        """Notes the bars on which a decision rests."""

    def commit(self) -> bool:
        """Makes the records and the state last, all or nothing. After False, the next commit tries again."""
        return True

    def decisions(self, symbol: str, count: int) -> list[Decision]:
        """The latest ones that are committed, oldest first."""
        own = (decision for decision in reversed(self.records[Decision]) if decision.symbol == symbol)
        return list(islice(own, count))[::-1]

    def experiences(self, symbol: str, model: int, after: int) -> list[tuple[int, bytes]]:
        """What that model learnt from after that bar, with each one's bar."""
        own = (d for d in self.records[Decision] if (d.symbol, d.model) == (symbol, model) and d.time > after)
        return [(decision.time, decision.experience) for decision in own if decision.experience]
