"""The one place where money is computed. Amounts are in the account's currency, and lots are signed."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from bot.market.bars import DAY
from bot.market.quiet import NEVER, QuietHours
from bot.market.rates import Rates
from bot.market.terms import EVERY_NIGHT, Terms
from strategies.base import Bars, Floats, Tables


def cents(amount: float) -> float:
    """Rounds half away from zero, as the terminal does. The nudge lifts a half that binary fell just short of."""
    return math.trunc(amount * 100.0 + (0.500001 if amount > 0.0 else -0.500001)) / 100


def exact(amount: float) -> float:
    """A sum of lots or of cents, without the dust of binary arithmetic. `round(amount, 8)` is far slower."""
    return round(amount * 1e8) / 1e8


def price_value[Price: (float, Floats)](terms: Terms, price: Price) -> Price:
    """What a price move of 1.0 is worth on one lot."""
    size = terms.tick_value / terms.tick_size if terms.tick_value else terms.contract_size
    return size * terms.conversion_rate / (price if terms.inverse else price * 0.0 + 1.0)


def profit(terms: Terms, lots: float, opened: float, closed: float) -> float:
    return cents((closed - opened) * lots * price_value(terms, closed))


def commission(terms: Terms, lots: float) -> float:
    """For the whole round trip; negative, as it is booked."""
    return cents(-terms.commission * abs(lots))


def margin(terms: Terms, lots: float, price: float) -> float:
    if terms.margin_per_lot:
        return cents(abs(lots) * terms.margin_per_lot * terms.conversion_rate / (price if terms.inverse else 1.0))
    return cents(abs(lots) * price * price_value(terms, price) / terms.leverage)


def swap(terms: Terms, lots: float, price: float, start: int, end: int, entry: float | None = None) -> float:
    """For holding from one time to another, rounded night by night."""
    night = _swap_points(terms, lots, price, entry or price) * terms.point * abs(lots) * price_value(terms, price)
    days = range(start // DAY, end // DAY)
    return cents(sum(cents(night * (_nights_before(terms, day + 1) - _nights_before(terms, day))) for day in days))


def _swap_points[Price: (float, Floats)](terms: Terms, side: float, price: Price, entry: Price) -> Price | float:
    """One night's swap in points, whatever unit the broker states it in."""
    rate, unit = (terms.swap_long, terms.swap_long_unit) if side > 0 else (terms.swap_short, terms.swap_short_unit)
    if unit == "points":
        return rate
    if unit == "money":
        return rate / price_value(terms, price) / terms.point
    return rate / 100 / 360 * (price if unit == "percent" else entry) / terms.point


def _nights_before(terms: Terms, day: Any) -> Any:
    """A running count of charged nights: one for each weekday, and two more for the triple day."""
    if terms.triple_swap_day == EVERY_NIGHT:
        return day
    weeks, weekday = divmod(day + 3, 7)  # day 0 was a Thursday, so here Monday is 0
    return 7 * weeks + weekday - (weekday > 5) + 2 * (weekday >= terms.triple_swap_day)


def spreads(terms: Terms, bars: Bars) -> Floats:
    """Each bar's spread as a price difference. A file gives the bar's least, often 0, hence the floor."""
    return np.fmax(bars["spread"], terms.min_spread_points) * terms.point


def friction(terms: Terms, lots: float, bid: float, ask: float, price: float) -> tuple[float, float]:
    """What a fill at this price paid in spread and in slippage. Prices are bids, so buys pay the spread."""
    if lots > 0:
        value = lots * price_value(terms, price)
        return cents((ask - bid) * value), cents((price - ask) * value)
    return 0.0, cents((price - bid) * lots * price_value(terms, price))


def half_cost(terms: Terms, price: float, spread: float) -> float:
    """Half of what a round trip of one lot costs, given the spread as a price difference."""
    points = max(spread / terms.point, terms.min_spread_points) + 2 * terms.slippage_points
    return (points * terms.point * price_value(terms, price) + terms.commission) / 2


def gains[Price: (float, Floats)](
    terms: Terms, start: Any, opened: Price, end: Any, closed: Price
) -> tuple[Price, Price]:
    """What one lot long and one lot short make between two times and bids, with swap and without trading costs."""
    value = price_value(terms, closed)
    nights = (_nights_before(terms, end // DAY) - _nights_before(terms, start // DAY)) * terms.point
    long = closed - opened + nights * _swap_points(terms, 1, closed, opened)
    short = opened - closed + nights * _swap_points(terms, -1, closed, opened)
    return long * value, short * value


def tables(bars: Bars, terms: Terms, quiet: QuietHours | None = None, rates: Rates | None = None) -> Tables:
    """One lot's gains and costs on every bar. Closing after the last bar costs what it does at that bar's open."""
    time, opening = bars["time"], bars["open"]
    ends, closing = np.append(time[1:], time[-1:]), np.append(opening[1:], bars["close"][-1:])
    long, short = gains(_at_each(terms, rates, ends), time, opening, ends, closing)
    value = price_value(_at_each(terms, rates, time), opening)
    sell = terms.slippage_points * terms.point * value + terms.commission / 2
    may_trade = quiet.each_acts_from(time) != NEVER if quiet else np.ones(len(bars), bool)
    return Tables(long, short, sell + spreads(terms, bars) * value, sell, may_trade, value)


def _at_each(terms: Terms, rates: Rates | None, times: Any) -> Terms:
    """With a conversion rate for each time, for the sums that take arrays."""
    each: Any = rates.at_each(times) if rates else terms.conversion_rate
    return replace(terms, conversion_rate=each)


def round_lots(terms: Terms, lots: float) -> float:
    """The largest size that the broker takes and that is no more than this; 0 if there is none."""
    steps = math.floor(min(abs(lots), terms.volume_max) / terms.volume_step + 1e-7)
    size = exact(steps * terms.volume_step)
    return math.copysign(size, lots) if size >= terms.volume_min else 0.0


def on_tick(terms: Terms, price: float) -> float:
    """The nearest price that the symbol can have."""
    if terms.tick_points > 1:
        price = round(price / terms.tick_size) * terms.tick_size
    return round(price, terms.digits)


def is_far_enough(terms: Terms, distance: float) -> bool:
    """Whether the broker takes a level this far from the price. One on the wrong side has a negative distance."""
    return distance / terms.point > max(terms.stops_level, 1) - 1e-6


def stop_price(terms: Terms, lots: float, bid: float, ask: float, distance: float) -> float:
    """A stop this far from the price that the position would close at, or as near as the broker allows."""
    ticks = max(round(distance / terms.point / terms.tick_points), math.ceil(terms.stops_level / terms.tick_points), 1)
    tick = terms.tick_size
    level = math.floor(bid / tick + 1e-6) - ticks if lots > 0 else math.ceil(ask / tick - 1e-6) + ticks
    return round(max(level, 1) * tick, terms.digits)


def loss_at_stop(terms: Terms, side: float, price: float, stop: float) -> float:
    """What one lot, entered at this quote, loses at its stop, with commission and the slippage of both fills."""
    distance = (price - stop if side > 0 else stop - price) + 2 * terms.slippage_points * terms.point
    return distance * price_value(terms, stop) + terms.commission


def lots_for_risk(terms: Terms, amount: float, side: float, price: float, stop: float) -> float:
    """The largest size, without a sign, that loses no more than this amount at its stop."""
    return round_lots(terms, max(amount, 0.0) / loss_at_stop(terms, side, price, stop))
