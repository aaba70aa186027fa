"""Bounds the requests to the broker, since brokers and prop firms ban hyperactive programs."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.brokers.port import Cancel, Order, Protect, Receipt, Request
from bot.engine.account import Bookkeeper
from bot.engine.reasons import Blocked, Danger, Errand, Obstacle
from bot.market.bars import DAY, HOUR

REQUOTES = 3
"""Tries of a request that the broker asks for again at a fresh price, within one poll."""
LONGEST_REST = 120
"""Seconds between tries of a request that keeps failing."""
HOURLY_SHARE = 1 / 4
"""Of the day's requests."""
ORDINARY_SHARE = 3 / 4
"""Of the hour's and of the day's. After that, requests only close and cancel."""
RETRY_SHARE = 1 / 5
"""Of the day's. The tries of those are then spread over it."""


def errand_of(request: Request) -> Errand:
    if isinstance(request, Order) and request.closes:
        return Errand.CLOSE
    if isinstance(request, Protect):
        return Errand.PROTECT
    return Errand.CANCEL if isinstance(request, Cancel) else Errand.ENTER


class RequestBudget:
    """Of the whole account, over the latest 24 hours on the server's clock."""

    def __init__(self, per_day: int, by_hour: dict[int, int]) -> None:
        self.per_day, self._by_hour = per_day, by_hour
        self._hour = self._earlier = 0

    def count(self, now: int) -> None:
        self._by_hour[now // HOUR] = self._by_hour.get(now // HOUR, 0) + 1

    def is_spent(self, now: int) -> bool:
        hour, by_hour = now // HOUR, self._by_hour
        if hour != self._hour:
            for past in [past for past in by_hour if past < hour - 24]:
                del by_hour[past]
            self._hour, self._earlier = hour, sum(by_hour.values()) - by_hour.get(hour, 0)
        this_hour, ordinary = by_hour.get(hour, 0), ORDINARY_SHARE * self.per_day
        return bool(ordinary) and (this_hour >= HOURLY_SHARE * ordinary or self._earlier + this_hour >= ordinary)


@dataclass(slots=True)
class Tries:
    receipt: Receipt
    poll: int
    count: int = 0
    """Of those that reached the broker."""
    seconds: float = 0.0
    time: int = 0
    """When the last of them was made: on the stopwatch, and on the market's clock."""


class Backoff:
    """One symbol's requests that have been sent and are still called for. Each waits twice as long as the last time."""

    def __init__(self, books: Bookkeeper, budget: RequestBudget) -> None:
        self._books, self._budget = books, budget
        self._tries: dict[tuple[object, ...], Tries] = {}
        self._poll = 0

    def begin_poll(self) -> None:
        self._poll += 1

    def count(self, request: Request) -> int:
        tries = self._tries.get(_same_as(request))
        return tries.count if tries else 0

    def keep_only(self, requests: Sequence[Request]) -> None:
        if self._tries:
            self._tries = {key: self._tries[key] for key in map(_same_as, requests) if key in self._tries}

    def forget_entries(self) -> None:
        if self._tries:
            self._tries = {key: tries for key, tries in self._tries.items() if key[0] != Errand.ENTER}

    def note(self, request: Request, receipt: Receipt) -> None:
        books, key = self._books, _same_as(request)
        tries = self._tries.setdefault(key, Tries(receipt, self._poll))
        tries.receipt, tries.poll = receipt, self._poll
        if receipt.retry != "soon":
            self._budget.count(books.now)
            tries.count, tries.seconds, tries.time = tries.count + 1, books.stopwatch(), books.now
        if receipt.outcome == "done" and key[0] == Errand.ENTER:
            del self._tries[key]

    def is_due(self, request: Request) -> bool:
        """By either clock, so that the first tick after a weekend is not missed."""
        books, budget = self._books, self._budget
        if not self._tries or (tries := self._tries.get(_same_as(request))) is None:
            return True
        if tries.poll == self._poll:
            return tries.receipt.retry == "now" and tries.count < REQUOTES
        rest: float = min(2 ** min(tries.count, 20) // 4, LONGEST_REST)
        if tries.count and budget.is_spent(books.now):
            symbols_in_line = len(books.ours.keys() | books.resting.keys())
            rest = max(rest, symbols_in_line * DAY / (RETRY_SHARE * budget.per_day))
        return max(books.stopwatch() - tries.seconds, books.now - tries.time) >= rest

    def refusal(self, requests: Sequence[Request]) -> Obstacle | None:
        """Of the most urgent of these that has been refused."""
        for request in requests:
            if (tries := self._tries.get(_same_as(request))) and tries.receipt.outcome == "refused":
                return Obstacle(Blocked.REFUSED, tries.receipt.reason)
        return None

    def danger(self, requests: Sequence[Request]) -> Danger | None:
        for request in requests:
            tries, errand = self._tries.get(_same_as(request)), errand_of(request)
            if tries and errand != Errand.ENTER and (tries.count >= REQUOTES or tries.receipt.retry == "soon"):
                return Danger(errand, tries.receipt.reason)
        return None


def _same_as(request: Request) -> tuple[object, ...]:
    """An entry is the same one while it keeps its side, since its size and levels follow the price."""
    if isinstance(request, Protect | Cancel):
        return request
    if isinstance(request, Order) and request.closes:
        return Errand.CLOSE, request.closes, request.lots
    return Errand.ENTER, request.lots > 0
