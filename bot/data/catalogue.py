"""Where a symbol's terms come from: the config, else the broker's own as `fetch` saved them, else typical ones."""

import json
from dataclasses import replace
from pathlib import Path

from bot.config import Config
from bot.config.broker import Costs
from bot.data.saved_terms import read_terms
from bot.data.typical import typical, typical_terms
from bot.market.names import currencies, same_market
from bot.market.terms import Terms
from kernels.errors import UserError

NO_RATE = 0.0
"""The conversion rate of terms that wait for one from a file."""


class TermsUnknown(UserError):
    """Its notes are the tables to paste into the config."""

    def __init__(self, tables: dict[str, str]) -> None:
        super().__init__(
            f"The terms of {', '.join(tables)} are not known: download them with `fetch`, or paste this into the "
            "config and correct it from the symbol's specification in the terminal. If the bars are of another "
            "symbol, name it as SYMBOL=FILE."
        )
        self.tables = tables
        for table in tables.values():
            self.add_note(table)

    def __reduce__(self) -> tuple[type, tuple[dict[str, str]]]:
        return type(self), (self.tables,)


def terms_for(symbol: str, config: Config, history: Path | None = None) -> Terms:
    """The terms to simulate a symbol with, where no other history can give a conversion rate."""
    terms = stated_terms(symbol, config, history)
    if terms.conversion_rate == NO_RATE:
        raise UserError(f"The profit of {symbol} cannot be converted to {terms.currency}: {fixed_rate_advice(terms)}")
    return terms


def fixed_rate_advice(terms: Terms) -> str:
    worth = f"one {terms.profit_currency or 'unit of its profit currency'} is worth in {terms.currency}"
    return f'set conversion_rate under [symbols."{terms.symbol}".costs] to what {worth}.'


def stated_terms(
    symbol: str, config: Config, history: Path | None = None, *, digits: int | None = None, spread: float = 0.0
) -> Terms:
    """Perhaps with `NO_RATE`. `history` is the file of its bars, which show these digits and this usual spread."""
    costs, simulator = config.for_symbol(symbol).costs, config.simulator
    fetched = read_terms(history) if history else None
    if fetched and not same_market(fetched.symbol, symbol):
        raise UserError(f"{history} was fetched for {fetched.symbol}, not {symbol}: pass it as {fetched.symbol}=FILE.")
    currency = simulator.currency or (fetched.currency if fetched else "USD")
    terms = replace(fetched or _assumed(symbol, costs, currency, digits, spread), symbol=symbol)
    source = terms.profit_currency or "".join(currencies(symbol)[-1:])
    terms = with_costs(replace(terms, profit_currency=source), costs)
    swaps_are_set = costs.swap_long is not None and costs.swap_short is not None
    if fetched and terms.currency != currency and terms.swap_long_unit == "money" and not swaps_are_set:
        raise UserError(f"{history} has its swaps in {terms.currency}: set them for an account in {currency}.")
    if not fetched or terms.currency != currency or terms.profit_currency != source:
        terms = _in_currency(terms, currency)
    if costs.conversion_rate and terms.conversion_rate != 1:
        terms = replace(terms, conversion_rate=costs.conversion_rate)
    if terms.volume_min > terms.volume_max:
        raise UserError(f"{symbol}: costs.volume_min ({terms.volume_min}) is above volume_max ({terms.volume_max})")
    return replace(terms, leverage=simulator.leverage or terms.leverage)


def with_costs(terms: Terms, costs: Costs) -> Terms:
    """With all that the config states, but for the conversion rate."""
    stated = costs.model_dump(exclude_none=True, exclude={"conversion_rate", "swap_unit", "tick_size"})
    stated |= {f"{side}_unit": costs.swap_unit for side in ("swap_long", "swap_short") if side in stated}
    if costs.digits is not None:
        stated["point"] = float(f"1e-{costs.digits}")
    terms = replace(terms, **stated)
    if costs.tick_size is None:
        return terms
    points = costs.tick_size / terms.point
    if round(points) < 1 or abs(points - round(points)) > 1e-6:
        raise UserError(f"{terms.symbol}: costs.tick_size ({costs.tick_size:g}) is no multiple of {terms.point:g}.")
    return replace(terms, tick_points=round(points))


def _assumed(symbol: str, costs: Costs, currency: str, digits: int | None, spread: float) -> Terms:
    if usual := typical(symbol):
        shown = usual.digits if usual.fixed_digits or digits is None else digits
        terms = typical_terms(symbol, usual, shown if costs.digits is None else costs.digits)
        return replace(terms, point=float(f"1e-{terms.digits}"))
    if table := _table_of_missing(symbol, costs, currency, digits, spread):
        raise TermsUnknown({symbol: table})
    least = costs.volume_min or 0.0
    return Terms(symbol, 0, 1.0, 0.0, volume_min=least, volume_step=least, volume_max=10_000 * least)


def _table_of_missing(symbol: str, costs: Costs, currency: str, digits: int | None, spread: float) -> str:
    needed = {
        "digits": (digits or 0, "decimals of a price"),
        "contract_size": (1, "what one lot makes when the price rises by 1"),
        "volume_min": (0.01, "the smallest lot, and its step"),
        "min_spread_points": (round(spread) or 10, "the usual spread, in the price's last digit"),
        "swap_long": (0, 'points a night, or a yearly rate with swap_unit = "percent"; a cost is negative'),
        "swap_short": (0, "the same"),
    }
    lines = [f"{key} = {value}  # {hint}" for key, (value, hint) in needed.items() if getattr(costs, key) is None]
    if not (currencies(symbol) or costs.profit_currency or costs.conversion_rate):
        lines.append(f'profit_currency = "{currency}"  # the currency of its prices')
    return "\n".join([f"[symbols.{json.dumps(symbol, ensure_ascii=False)}.costs]", *lines]) if lines else ""


def _in_currency(terms: Terms, currency: str) -> Terms:
    inverse = currencies(terms.symbol) == (currency, terms.profit_currency)
    rate = 1.0 if inverse or terms.profit_currency == currency else NO_RATE
    return replace(terms, currency=currency, inverse=inverse, conversion_rate=rate)
