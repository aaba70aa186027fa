"""When a symbol may be entered. How large the entry is, `sizing` says."""

from bot.brokers.port import Quote
from bot.config import Config
from bot.engine.account import Bookkeeper
from bot.engine.limits import LossLimits
from bot.engine.reasons import WAITING, Blocked, Obstacle
from bot.engine.state import Cooldown
from bot.market.bars import TIMEFRAMES

FRIDAY = 4
PASSING = {Blocked.WAITING, Blocked.PAUSED, Blocked.WIDE_SPREAD, Blocked.SOMEONE_ELSES}
"""What may be gone by the next poll. After any other obstacle, the entry is dropped for this bar."""


class EntryRules:
    def __init__(self, symbol: str, cooldown: Cooldown, config: Config, books: Bookkeeper, limits: LossLimits) -> None:
        """`config` is the symbol's own."""
        self.symbol, self.risk = symbol, config.risk
        self._cooldown, self._books, self._limits = cooldown, books, limits
        self._bar_seconds = TIMEFRAMES[config.market.timeframe]
        self._fresh_seconds = self._bar_seconds * config.live.stale_percent / 100
        self._quiet_hours = frozenset(self.risk.quiet_hours)

    def is_quiet(self, bar: int) -> bool:
        return bar // 3600 % 24 in self._quiet_hours

    def is_weekend(self, time: int) -> bool:
        """Whether the rule against holding over the weekend applies."""
        hour = self.risk.weekend_flat_hour
        hours_since_monday = (time // 3600 + 72) % 168  # day 0 was a Thursday
        return hour is not None and hours_since_monday >= 24 * FRIDAY + hour

    def start_cooldown(self, side: int, closed_at: int) -> None:
        closing_bar = closed_at // self._bar_seconds
        self._cooldown.side = side
        self._cooldown.until = (closing_bar + 1 + self.risk.cooldown_bars) * self._bar_seconds

    def review_cooldown(self, bar: int, wanted: int) -> None:
        """It ends with time, or as soon as the signal changes."""
        cooldown = self._cooldown
        if cooldown.side and (bar >= cooldown.until or wanted * cooldown.side <= 0):
            cooldown.side = 0

    def obstacle(self, side: int, quote: Quote, paused: bool) -> Obstacle | None:
        books = self._books
        if paused:
            return Obstacle(Blocked.PAUSED)
        if books.now > quote.bar + self._fresh_seconds:
            return Obstacle(Blocked.STALE)
        if (widest := self.risk.max_spread_points) and self._spread_points(quote) > widest:
            return Obstacle(Blocked.WIDE_SPREAD, widest)
        if not books.account.hedging and books.others_hold(self.symbol):
            return Obstacle(Blocked.SOMEONE_ELSES)
        day_is_unknown = books.now >= self._limits.marks.day_end
        if books.accounts.doubtful or day_is_unknown or books.broker.in_flight(self.symbol, books.magic):
            return WAITING
        if self._cooldown.side == side:
            return Obstacle(Blocked.COOLDOWN)
        return None

    def _spread_points(self, quote: Quote) -> float:
        return round((quote.ask - quote.bid) / self._books.terms(self.symbol).point, 3)
