"""The stop and the target that one symbol's position should have, and when it must be closed without them."""

from collections.abc import Sequence
from contextlib import suppress

from bot.brokers.port import Position, Quote, Unavailable
from bot.config.trading import Risk
from bot.engine.account import Bookkeeper
from bot.engine.reasons import Exit
from bot.engine.state import Levels
from bot.engine.yardstick import Yardstick
from bot.market import money
from strategies.base import Bars


class Protection:
    def __init__(self, symbol: str, levels: Levels, risk: Risk, books: Bookkeeper, yardstick: Yardstick) -> None:
        self.symbol, self.levels = symbol, levels
        self._risk, self._books, self._yardstick = risk, books, yardstick
        self.has_rules = bool(risk.trail_atr or risk.break_even_atr or risk.max_bars)
        """Whether anything but a plan can change the levels from bar to bar."""

    def is_in_order(self, positions: Sequence[Position]) -> bool:
        levels = self.levels
        for position in positions:
            if position.stop != levels.stop or position.target != levels.target or position.id not in levels.positions:
                return False
        return not levels.exit and bool(levels.stop or not self._risk.stop_atr)

    def review(self, positions: Sequence[Position], quote: Quote) -> None:
        """Takes over what the owner has set, unless it is a looser stop. Notices a level that the price has passed."""
        levels = self.levels
        if not any(position.id in levels.positions and position.lots * levels.side > 0 for position in positions):
            self._take_up(positions[0])
        own = [position for position in positions if position.lots * levels.side > 0]
        levels.positions = [position.id for position in own]
        for position in own:
            levels.stop = self._tightest(levels.stop, position.stop)
            if position.target and position.target not in (levels.target, levels.former_target):
                self._aim_at(position.target)
        if levels.exit == Exit.UNPROTECTED and all(position.stop for position in own):
            levels.exit = None
        if not quote.bid or levels.exit not in (None, Exit.TIME):
            return
        if not levels.stop:
            with suppress(Unavailable):
                levels.stop = self._yardstick.stop(levels.side, quote.bid, quote.ask) or 0.0
        price = self._closing_price(quote)
        stop_is_missing = any(position.stop != levels.stop for position in own)
        target_is_missing = any(position.target != levels.target for position in own)
        if stop_is_missing and (price - levels.stop) * levels.side <= 0:
            levels.exit = Exit.STOP
        elif target_is_missing and (price - levels.target) * levels.side >= 0:
            levels.exit = Exit.TARGET

    def move(self, stop: float, target: float, bars: Bars, quote: Quote) -> None:
        """Once a bar: to the plan's levels, of which 0 leaves one alone, and by the risk settings."""
        levels, risk, terms = self.levels, self._risk, self._books.terms(self.symbol)
        if risk.max_bars and len(bars) - bars["time"].searchsorted(levels.since, "right") + 1 >= risk.max_bars:
            levels.exit = levels.exit or Exit.TIME
        if risk.trail_atr or risk.break_even_atr:
            stop = self._tightest(stop, *self._stops_by_rule(bars, quote))
        price = self._closing_price(quote)
        nearest = money.stop_price(terms, levels.side, quote.bid, quote.ask, 0.0)
        if stop and (price - stop) * levels.side > 0 and self._tightest(stop, nearest) == stop:
            stop = nearest
        levels.stop = self._tightest(levels.stop, stop)
        if target and target != levels.target:
            self._aim_at(target)

    def to_send(self, position: Position, quote: Quote) -> tuple[float, float]:
        """The stop and the target. A target that the broker would refuse must not take the stop down with it."""
        levels = self.levels
        if levels.target == position.target or not quote.bid:
            return levels.stop, levels.target
        distance = (levels.target - self._closing_price(quote)) * levels.side
        fits = money.is_far_enough(self._books.terms(self.symbol), distance)
        return levels.stop, levels.target if fits else position.target

    def leave(self, cause: Exit | None) -> None:
        self.levels.exit = cause

    def disown(self, lots: float, positions: Sequence[Position]) -> None:
        """Has the position closed that an unwanted order of these lots has made.

        Beside a position on the other side nothing need be done, since the goal is only ever on one side.
        """
        if positions and all(position.lots * lots > 0 for position in positions):
            self._take_up(positions[0])
            self.levels.positions, self.levels.exit = [position.id for position in positions], Exit.UNWANTED

    def _take_up(self, position: Position) -> None:
        levels = self.levels
        levels.side, levels.since, levels.exit = 1 if position.lots > 0 else -1, position.time, None
        levels.stop, levels.target = self._books.ordered_levels(position)
        levels.former_target = 0.0

    def _aim_at(self, target: float) -> None:
        levels = self.levels
        shown = self._books.ours[self.symbol][0].target
        levels.former_target, levels.target = levels.target if shown == target else shown, target

    def _stops_by_rule(self, bars: Bars, quote: Quote) -> list[float]:
        risk, side, terms = self._risk, self.levels.side, self._books.terms(self.symbol)
        spread = quote.ask - quote.bid if side < 0 else 0.0
        close, usual_range = bars["close"].item(-1) + spread, self._yardstick.range(bars)
        entry = self._books.entry_price(self.symbol)
        stops = []
        if risk.trail_atr:
            stops.append(close - side * risk.trail_atr * usual_range)
        if risk.break_even_atr and (close - entry) * side >= risk.break_even_atr * usual_range - 1e-12:
            stops.append(entry)
        return [money.on_tick(terms, stop) for stop in stops if stop > 0]

    def _tightest(self, *stops: float) -> float:
        """Of those that are not 0."""
        return (max if self.levels.side > 0 else min)(filter(None, stops), default=0.0)

    def _closing_price(self, quote: Quote) -> float:
        return money.exact(quote.bid if self.levels.side > 0 else quote.ask)
