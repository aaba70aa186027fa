"""The stop and limit orders that should rest at the broker for one symbol's plans."""

from collections.abc import Sequence
from dataclasses import replace

from bot.brokers.port import Place, Quote, RestingOrder
from bot.engine.account import Bookkeeper
from bot.engine.entry_rules import EntryRules
from bot.engine.planner import is_placed
from bot.engine.reasons import Blocked, Cut, Obstacle
from bot.engine.sizing import Entry, Sizing
from bot.engine.state import Setup, SymbolState
from bot.engine.timetable import Timetable
from bot.market import money
from bot.market.bars import HOUR
from strategies.base import Bars

SHORTEST_GRACE, LONGEST_GRACE = HOUR // 2, 3 * HOUR
"""For which an order outlives its bar if the bot dies. Between the two, it is three bars."""
RENEWAL_SECONDS = 300
"""An order that would expire sooner than this after its bar is placed anew."""


class RestingEntries:
    def __init__(
        self, symbol: str, state: SymbolState, books: Bookkeeper, rules: EntryRules, sizing: Sizing, times: Timetable
    ) -> None:
        self.symbol, self._state, self._ambush = symbol, state, state.ambush
        self._books, self._rules, self._sizing, self._times = books, rules, sizing, times
        self.obstacle: Obstacle | None = None
        """Why an order that this bar's plans ask for does not rest."""
        self.cuts: dict[float, Cut] = {}
        """By the lots of the order that was cut."""

    def is_armed(self) -> bool:
        return bool(self._state.wish.entries) and not self._ambush.filled_side

    def has_filled(self) -> bool:
        return bool(self._ambush.filled_side)

    def begin_bar(self) -> None:
        self._ambush.filled_side = 0
        self.withdraw()

    def withdraw(self) -> None:
        """The orders are worked out anew when they are next wanted."""
        if self._ambush.orders is not None:
            self._ambush.orders, self._ambush.tried_sides = None, []
            self.obstacle, self.cuts = None, {}

    def tried(self, place: Place, obstacle: Obstacle | None = None) -> None:
        """If it is then gone, filled or deleted by the owner, it is not placed again on this bar."""
        self.obstacle = obstacle or self.obstacle
        if _side(place.lots) not in self._ambush.tried_sides:
            self._ambush.tried_sides.append(_side(place.lots))

    def unit(self, lots: float) -> float:
        """The lots in one unit of the position that this order has opened."""
        units = next(setup.units for setup in self._state.wish.entries if setup.units * lots > 0)
        return money.round_lots(self._books.terms(self.symbol), lots / units) or abs(lots)

    def welcomes_fill(self, lots: float) -> bool:
        """Whether a fill is the one that the plans waited for. From then on they want no order."""
        ambush, side = self._ambush, _side(lots)
        if ambush.filled_side == -side or not any(setup.units * side > 0 for setup in self._state.wish.entries):
            return False
        ambush.filled_side = side
        return True

    def as_they_are(self) -> list[Place]:
        """Those that rest at a price that is still wanted."""
        prices = {(_side(setup.units), setup.entry) for setup in self._state.wish.entries}
        shown = () if self._ambush.filled_side else self._shown()
        return [self._as_placed(order) for order in shown if (_side(order.lots), order.price) in prices]

    def wanted(self, quote: Quote, bars: Bars | None) -> tuple[list[Place], Obstacle | None]:
        ambush, shown = self._ambush, self._shown()
        if ambush.filled_side:
            return [], None
        if ambush.orders is None:
            if doubt := self._rules.uncertainty():
                return self.as_they_are(), doubt
            ambush.orders = self._work_out(quote, bars)
        renew_by = min(quote.bar + self._times.bar_seconds + RENEWAL_SECONDS, self._times.next_change(quote.time))
        places, missing = [], []
        for place in ambush.orders:
            order = next((order for order in shown if is_placed(place, order)), None)
            tried = _side(place.lots) in ambush.tried_sides
            if order and (tried or not 0 < order.expires < renew_by):
                self.tried(place)
                places.append(place)
            elif not (order or tried):
                missing.append(place)
        if missing and (doubt := self._rules.uncertainty()):
            return places, doubt
        terms = self._books.terms(self.symbol)
        for place in missing:
            if money.is_far_enough(terms, abs(place.price - (quote.ask if place.lots > 0 else quote.bid))):
                places.append(place)
            else:
                self.tried(place, Obstacle(Blocked.LEVEL_TOO_NEAR, "entry"))
        return places, self.obstacle

    def _work_out(self, quote: Quote, bars: Bars | None) -> list[Place]:
        state, times = self._state, self._times
        setups = [setup for setup in state.wish.entries if not self._rules.cools_down(_side(setup.units))]
        if len(setups) < len(state.wish.entries):
            self.obstacle = Obstacle(Blocked.COOLDOWN)
        grace = min(max(3 * times.bar_seconds, SHORTEST_GRACE), LONGEST_GRACE)
        expires = min(quote.bar + times.bar_seconds + grace, times.next_change(quote.time))
        places = []
        for setup in setups:
            entry = self._sizing.entry(self._with_held_levels(setup), state.trade.unit, quote, bars, len(setups))
            if isinstance(entry, Entry):
                levels = {"price": setup.entry, "stop": entry.stop, "target": entry.target}
                places.append(Place(self.symbol, entry.lots, self._books.magic, **levels, expires=expires))
                self.cuts |= {entry.lots: entry.cut} if entry.cut else {}
            else:
                self.obstacle = entry
        return places

    def _with_held_levels(self, setup: Setup) -> Setup:
        levels = self._state.levels
        return replace(setup, stop=levels.stop, target=levels.target) if self.symbol in self._books.ours else setup

    def _shown(self) -> Sequence[RestingOrder]:
        return self._books.resting.get(self.symbol, ())

    def _as_placed(self, order: RestingOrder) -> Place:
        return Place(self.symbol, order.lots, order.magic, price=order.price, stop=order.stop, target=order.target)


def _side(lots: float) -> int:
    return 1 if lots > 0 else -1
