"""When a symbol may be entered. How large the entry is, `sizing` says."""

from statistics import median_low

from bot.brokers.port import Quote
from bot.config import Config
from bot.engine.account import Bookkeeper
from bot.engine.limits import LossLimits
from bot.engine.pacing import RequestBudget
from bot.engine.reasons import WAITING, Blocked, Obstacle
from bot.engine.state import SymbolState
from bot.market import money
from bot.market.bars import TIMEFRAMES
from strategies.base import Bars

UNUSUAL_SPREAD = 5
"""Times the usual one."""
TRIFLING_SPREAD = 1e-4
"""Of the price. No spread below it is waited out, however narrow the usual one is."""
PASSING = {
    Blocked.WAITING,
    Blocked.PAUSED,
    Blocked.STALE,
    Blocked.WIDE_SPREAD,
    Blocked.UNUSUAL_SPREAD,
    Blocked.SOMEONE_ELSES,
    Blocked.IN_DOUBT,
    Blocked.NO_CALENDAR,
}
"""What may be gone by the next poll. After any other obstacle, the entry is dropped for this bar."""


class EntryRules:
    def __init__(
        self,
        symbol: str,
        state: SymbolState,
        config: Config,
        books: Bookkeeper,
        limits: LossLimits,
        budget: RequestBudget,
    ) -> None:
        """`config` is the symbol's own."""
        self.symbol, self.risk = symbol, config.risk
        self._wish, self._cooldown = state.wish, state.cooldown
        self._books, self._limits, self._budget = books, limits, budget
        self.fresh_seconds = TIMEFRAMES[config.market.timeframe] * config.live.stale_percent / 100
        self._usual_spread = 0, 0.0
        """The bar for which it was worked out, and the spread."""

    def start_cooldown(self, side: int, closed_at: int, *, by_owner: bool = False) -> None:
        cooldown = self._cooldown
        cooldown.side, cooldown.counted_to = side, closed_at
        cooldown.bars_left = None if by_owner else self.risk.cooldown_bars

    def review_cooldown(self, bars: Bars | None) -> None:
        """After each decision. It ends when its bars have passed, or as soon as the signal changes."""
        cooldown, wish = self._cooldown, self._wish
        if not cooldown.side or bars is None:
            return
        if cooldown.bars_left is not None and wish.bar > cooldown.counted_to:
            cooldown.bars_left -= int((bars["time"] > cooldown.counted_to).sum())
            cooldown.counted_to = wish.bar - 1
            if cooldown.bars_left <= 0:
                cooldown.side = 0
        if not wish.favours(cooldown.side):
            cooldown.side = 0

    def is_cooling_down(self) -> bool:
        return bool(self._cooldown.side)

    def cools_down(self, side: int) -> bool:
        return self._cooldown.side == side

    def ban(self, paused: bool) -> Obstacle | None:
        """What forbids any entry, so that no order may rest either."""
        if not self._wish.standing:
            return Obstacle(Blocked.STRATEGY_REPLACED)
        if paused:
            return Obstacle(Blocked.PAUSED)
        if not self._books.account.hedging and self._books.others_hold(self.symbol):
            return Obstacle(Blocked.SOMEONE_ELSES)
        return None

    def uncertainty(self) -> Obstacle | None:
        """What must be known before another entry is sent."""
        books = self._books
        day_is_unknown = books.now >= self._limits.marks.day_end
        if books.accounts.doubtful or day_is_unknown or not books.sees_orders:
            return WAITING
        if books.broker.in_flight(self.symbol, books.magic):
            return WAITING
        if any(intent.symbol == self.symbol for intent in books.entries_on_the_way()):
            return Obstacle(Blocked.IN_DOUBT)
        return Obstacle(Blocked.TOO_MANY_REQUESTS) if self._budget.is_spent(books.now) else None

    def against_market_entry(self, side: int, quote: Quote, paused: bool, fresh_from: int) -> Obstacle | None:
        if ban := self.ban(paused):
            return ban
        if self._books.now > fresh_from + self.fresh_seconds:
            return Obstacle(Blocked.STALE)
        if self.cools_down(side):
            return Obstacle(Blocked.COOLDOWN)
        if widest := self.risk.max_spread_points:
            too_wide = Obstacle(Blocked.WIDE_SPREAD, widest) if self._spread_points(quote) > widest else None
        else:
            too_wide = self.unusual_spread(quote)
        return too_wide or self.uncertainty()

    def unusual_spread(self, quote: Quote) -> Obstacle | None:
        """Orders by signal wait for it to narrow. One that `risk.max_spread_points` allows is never unusual."""
        spread = quote.ask - quote.bid
        if spread <= TRIFLING_SPREAD * quote.bid:
            return None
        points, least = self._spread_points(quote), self._books.terms(self.symbol).min_spread_points
        if points <= max(UNUSUAL_SPREAD * least, self.risk.max_spread_points or 0):
            return None
        if self._usual_spread[0] != quote.bar:
            self._usual_spread = quote.bar, self._usual(quote.bar)
        return Obstacle(Blocked.UNUSUAL_SPREAD) if spread > UNUSUAL_SPREAD * self._usual_spread[1] > 0 else None

    def _usual(self, bar: int) -> float:
        """A bar records only its narrowest spread, so those that the latest decisions met count too."""
        terms, bars = self._books.terms(self.symbol), self._books.broker.bars(self.symbol, 100)
        met = [decision.spread for decision in self._books.journal.decisions(self.symbol, 25) if decision.time < bar]
        return max(median_low(spreads or [0.0]) for spreads in (money.spreads(terms, bars).tolist(), met[-24:]))

    def _spread_points(self, quote: Quote) -> float:
        return round((quote.ask - quote.bid) / self._books.terms(self.symbol).point, 3)
