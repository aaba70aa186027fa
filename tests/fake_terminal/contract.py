"""A symbol's contract: what a trade in it makes, costs and ties up. Lots are signed, positive for a buy."""

from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal

from bot.market.terms import Terms
from tests.fake_terminal.codes import CalcMode

FUTURES = CalcMode.FUTURES, CalcMode.EXCHANGE_FUTURES
CENT = Decimal("0.01")


def cents(amount):
    """Halves go away from zero, as in the terminal's reports."""
    return float(Decimal(f"{amount:.8f}").quantize(CENT, ROUND_HALF_UP)) + 0.0


@dataclass
class Contract:
    terms: Terms
    currency_base: str = "USD"
    currency_profit: str = "USD"
    calc_mode: int = CalcMode.FOREX
    margin_rate: float = 1.0
    margin_initial: float = 0.0  # per lot of a future
    tick_value: float = 0.0  # in the profit currency; 0 is what the contract size implies
    swap_mode: int = 1  # the unit of the terms' swaps
    weekend_swap: bool = False  # Saturday and Sunday nights are charged too
    freeze_level: int = 0
    expiration_mode: int = 15  # a bit for each type_time that is allowed
    order_gtc_mode: int = 0  # each midnight, 1 deletes pending orders, stops and targets; 2 only the orders

    @classmethod
    def of(cls, symbol, terms):
        pair = symbol[:6] if len(symbol) >= 6 and symbol[:6].isalpha() else "USDUSD"
        return cls(terms, currency_base=pair[:3], currency_profit=pair[3:])

    @property
    def frozen_points(self):
        return self.freeze_level or getattr(self.terms, "freeze_level", 0)

    @property
    def tick_size(self):
        return self.terms.point * self.terms.tick_points

    @property
    def tick_worth(self):
        return self.tick_value or self.terms.contract_size * self.tick_size

    def converted(self, amount, price):
        """From the profit currency into the account's."""
        return amount * self.terms.conversion_rate / (price if self.terms.inverse else 1)

    def value(self, lots, price):
        return cents(self.converted(lots * self.terms.contract_size * price, price))

    def profit(self, lots, opened, closed):
        size = self.tick_worth / self.tick_size if self.calc_mode in FUTURES else self.terms.contract_size
        return cents(self.converted((closed - opened) * size * lots, closed))

    def margin(self, lots, price):
        # Forex margin arises in the base currency, so the price converts it; in the other modes the price sizes it.
        lot = self.terms.contract_size * price
        if self.calc_mode in (CalcMode.FOREX, CalcMode.LEVERAGED_CFD):
            lot /= self.terms.leverage
        elif self.calc_mode == CalcMode.INDEX:
            lot *= self.tick_worth / self.tick_size
        elif self.calc_mode in FUTURES:
            lot = self.margin_initial
        return cents(self.converted(abs(lots) * lot * self.margin_rate, price))

    def swap_rate(self, lots):
        return self.terms.swap_long if lots > 0 else self.terms.swap_short

    def nights(self, day):
        """How many are charged at the midnight that ends this day, counted from 1970."""
        weekday = (day + 4) % 7  # Sunday is 0
        if weekday in (0, 6) and not self.weekend_swap:
            return 0
        return 3 if weekday == self.terms.triple_swap_day else 1

    def swap(self, lots, opened, price, day):
        """For the night after that day. Modes 7 and 8 charge none: they shift the position's price."""
        size = self.terms.contract_size
        base = self.converted(1 if self.currency_base == self.currency_profit else price, price)
        unit = {
            1: self.converted(self.terms.point * size, price),
            2: base,
            3: base,
            4: 1,
            5: self.converted(size * price / 100 / 360, price),
            6: self.converted(size * opened / 100 / 360, price),
        }.get(self.swap_mode, 0)
        return cents(self.swap_rate(lots) * unit * abs(lots) * self.nights(day))

    def takes(self, volume):
        terms = self.terms
        return terms.volume_min - 1e-9 <= volume <= terms.volume_max + 1e-9 and _whole(volume / terms.volume_step)

    def allows(self, level, distance):
        """Whether a level may rest this far on its proper side of the price."""
        points = distance / self.terms.point
        return level > 0 and points >= max(self.terms.stops_level, 1) - 1e-6 and _whole(level / self.tick_size)

    def freezes(self, level, price):
        return bool(level and self.frozen_points) and abs(level - price) / self.terms.point <= self.frozen_points + 1e-6


def _whole(number):
    return abs(number - round(number)) < 1e-5
