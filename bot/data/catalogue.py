"""Where a symbol's terms come from: the config, else the broker's own as `fetch` saved them, else typical ones."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from bot.config import Config
from bot.config.broker import Costs
from bot.data.saved_terms import read_terms
from bot.market.terms import Terms
from kernels.errors import UserError


class Typical(NamedTuple):
    digits: int
    contract_size: float
    spread: float
    slippage: float
    swap: float
    """Charged on both sides. Interest rates change over a history; the broker's cut does not."""
    prices: tuple[float, float]


TYPICAL = {
    "EURUSD": Typical(5, 100_000, 10, 1, -4, (0.2, 5)),
    "GBPUSD": Typical(5, 100_000, 13, 1, -4, (0.2, 5)),
    "AUDUSD": Typical(5, 100_000, 12, 1, -3, (0.2, 5)),
    "NZDUSD": Typical(5, 100_000, 16, 1, -3, (0.2, 5)),
    "USDCAD": Typical(5, 100_000, 15, 1, -4, (0.2, 5)),
    "USDCHF": Typical(5, 100_000, 14, 1, -4, (0.2, 5)),
    "USDJPY": Typical(3, 100_000, 12, 1, -7, (40, 400)),
    "XAUUSD": Typical(2, 100, 25, 3, -20, (200, 50_000)),
}
"""A retail account without commission. Spread, slippage and swap are in points."""

_CURRENCY = "USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|TRY|ZAR|MXN|BRL|SGD|HKD|CNH|RUB|ILS|INR|THB"
_PAIR = re.compile(f"({_CURRENCY}|XAU|XAG|XPT|XPD|XTI|XBR|BTC|ETH|LTC|XRP)[-_/ ]?({_CURRENCY})", re.IGNORECASE)
_GOLD = re.compile("(?<![a-z])gold(?![a-z]{2})", re.IGNORECASE)
_NEEDED = ("digits", "contract_size", "volume_min", "min_spread_points", "swap_long", "swap_short")


def known_symbol(text: str) -> str | None:
    """The plain name of the pair in a file's or a broker's name for it, such as EURUSD for `eurusd.m_H1.csv`."""
    if pair := _PAIR.search(text):
        return (pair[1] + pair[2]).upper()
    return "XAUUSD" if _GOLD.search(text) else None


def typical(symbol: str) -> Typical | None:
    return TYPICAL.get(known_symbol(symbol) or "")


def plausible(symbol: str) -> tuple[float, float] | None:
    """Bounds outside of which prices are another symbol's."""
    usual = typical(symbol)
    return usual.prices if usual else None


def terms_for(symbol: str, config: Config, history: Path | None = None) -> Terms:
    """The terms to simulate a symbol with. `history` is the file that its bars come from."""
    costs, simulator = config.for_symbol(symbol).costs, config.simulator
    terms = read_terms(history) if history else None
    if terms is None:
        terms = _in_currency(_stated(symbol, costs), simulator.currency or "USD", costs)
    elif (known_symbol(terms.symbol) or terms.symbol) != (known_symbol(symbol) or symbol):
        raise UserError(f"{history} was fetched for {terms.symbol}, not {symbol}: pass it as {terms.symbol}={history}")
    elif simulator.currency not in (None, terms.currency):
        terms = _in_currency(terms, str(simulator.currency), costs)
    terms = replace(terms, symbol=symbol, leverage=simulator.leverage or terms.leverage)
    terms = replace(terms, **costs.model_dump(exclude_none=True, exclude={"conversion_rate"}))
    if costs.conversion_rate and terms.conversion_rate != 1:
        terms = replace(terms, conversion_rate=costs.conversion_rate)
    if terms.volume_min > terms.volume_max:
        raise UserError(f"{symbol}: costs.volume_min ({terms.volume_min}) is above volume_max ({terms.volume_max})")
    return replace(terms, point=float(f"1e-{terms.digits}"))


def with_typical_friction(terms: Terms) -> Terms:
    """Adds the spread floor and slippage, which no terminal states, in the points of these terms."""
    usual = typical(terms.symbol)
    if usual is None:
        return terms
    scale = 10.0 ** (terms.digits - usual.digits)
    return replace(terms, min_spread_points=usual.spread * scale, slippage_points=usual.slippage * scale)


def _stated(symbol: str, costs: Costs) -> Terms:
    usual = typical(symbol)
    if usual:
        digits = usual.digits if costs.digits is None else costs.digits
        swap = usual.swap * 10.0 ** (digits - usual.digits)
        terms = Terms(symbol, digits, 10.0**-digits, usual.contract_size, swap_long=swap, swap_short=swap)
        return with_typical_friction(terms)
    given = costs.model_dump(exclude_none=True)
    if missing := [key for key in _NEEDED if key not in given]:
        raise UserError(
            f"The terms of {symbol} are not known: download them with `fetch`, or set {', '.join(missing)} "
            f'under [symbols."{symbol}".costs], from its specification in the terminal'
        )
    point, least = 10.0 ** -given["digits"], given["volume_min"]
    return Terms(symbol, given["digits"], point, given["contract_size"], least, least, 10_000 * least)


def _in_currency(terms: Terms, currency: str, costs: Costs) -> Terms:
    pair = known_symbol(terms.symbol) or ""
    if currency in (pair[:3], pair[3:]):
        return replace(terms, currency=currency, inverse=currency == pair[:3], conversion_rate=1.0)
    if costs.conversion_rate is None:
        source = pair[3:] or "unit of its profit currency"
        raise UserError(
            f"The profit of {terms.symbol} cannot be converted to {currency}: download its terms with `fetch`, or set "
            f'conversion_rate under [symbols."{terms.symbol}".costs] to what one {source} is worth in {currency}'
        )
    return replace(terms, currency=currency, inverse=False, conversion_rate=costs.conversion_rate)
