"""How large an entry is, and where its stop and its target go."""

from typing import NamedTuple

from bot.brokers.port import Quote
from bot.config.trading import Risk
from bot.engine.account import Bookkeeper
from bot.engine.exposure import Exposure, Stake
from bot.engine.limits import LossLimits
from bot.engine.reasons import Blocked, Cut, Obstacle
from bot.engine.state import Setup
from bot.engine.yardstick import Yardstick
from bot.market import money
from bot.market.money import exact
from bot.market.terms import Terms
from strategies.base import Bars


class Entry(NamedTuple):
    lots: float
    """To add, with the sign of its side."""
    stop: float
    target: float
    unit: float
    """Lots per unit of the position."""
    cut: Cut | None


class Sizing:
    def __init__(
        self, symbol: str, risk: Risk, books: Bookkeeper, limits: LossLimits, exposure: Exposure, yardstick: Yardstick
    ) -> None:
        self.symbol, self.risk = symbol, risk
        self._books, self._limits, self._exposure, self._yardstick = books, limits, exposure, yardstick

    def entry(self, setup: Setup, unit: float, quote: Quote, bars: Bars | None, sides: int = 1) -> Entry | Obstacle:
        """What to add to reach the setup's units. An open position keeps its `unit`, and the setup has its levels."""
        books, side = self._books, 1 if setup.units > 0 else -1
        terms, held = books.terms(self.symbol), books.held(self.symbol)
        bid, ask = (setup.entry, setup.entry) if setup.entry else (quote.bid, quote.ask)
        price, closing_price = (ask, bid) if side > 0 else (bid, ask)
        stop = setup.stop or (0.0 if held else self._yardstick.stop(side, bid, ask, bars))
        target = setup.target or (0.0 if held else self._yardstick.target(side, bid, ask, bars))
        if stop is None or target is None:
            return Obstacle(Blocked.TOO_FEW_BARS)
        if setup.stop and not money.is_far_enough(terms, (closing_price - stop) * side):
            return Obstacle(Blocked.LEVEL_TOO_NEAR, "stop")
        if setup.target and not money.is_far_enough(terms, (target - price) * side):
            return Obstacle(Blocked.LEVEL_TOO_NEAR, "target")
        unit = unit if held else self._unit(terms, side, price, stop)
        if not unit:
            return Obstacle(Blocked.UNDER_MINIMUM, terms.volume_min)
        missing, one_lot = exact(abs(setup.units) * unit - abs(held)), Stake(terms, side, price, stop)
        allowed = self._exposure.allowance(self.symbol, one_lot, sides)
        lots = money.round_lots(terms, min(missing, allowed.size))
        if not lots:
            self._limits.halt_if_exhausted(terms.volume_min * one_lot.at_risk * sides)
            if allowed.size < missing:
                return Obstacle(Blocked.NO_FIT, allowed.rule)
            return Obstacle(Blocked.REST_UNDER_MINIMUM)
        cut = Cut(allowed.rule, lots) if lots < missing else None
        return Entry(lots=side * lots, stop=stop, target=target, unit=unit if held else min(unit, lots), cut=cut)

    def likely_unit(self, terms: Terms, quote: Quote, bars: Bars) -> float:
        """The lots of the next entry, as far as they can be told before it is wanted."""
        if not self.risk.percent:
            return self.risk.lots or terms.volume_min
        stop = self._yardstick.stop(1, quote.bid, quote.ask, bars)
        return (stop and self._unit(terms, 1, quote.ask, stop)) or terms.volume_min

    def _unit(self, terms: Terms, side: int, price: float, stop: float) -> float:
        if not self.risk.percent:
            return money.round_lots(terms, self.risk.lots or terms.volume_min)
        return money.lots_for_risk(terms, self._books.equity * self.risk.percent / 100, side, price, stop)
