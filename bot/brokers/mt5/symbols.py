"""Finds a symbol in the terminal, and reads its terms."""

from dataclasses import replace

from bot.brokers.mt5.bridge import Failed
from bot.brokers.mt5.terminal import Info, Mistake, Terminal
from bot.data.typical import with_typical_friction
from bot.market import money
from bot.market.names import currencies, is_spelling, pair_of
from bot.market.terms import SwapUnit, Terms

_FOREX, _FUTURES = (0, 5), (1, 33, 34)
"""Values of trade_calc_mode."""
_SWAP_UNITS: dict[int, SwapUnit] = {
    1: "points",
    4: "money",
    5: "percent",
    6: "percent of entry",
    7: "points",
    8: "points",
}
"""By swap_mode. The other modes state an amount of some currency."""


def find(terminal: Terminal, symbol: str) -> str:
    """The broker's name for a symbol, which may carry a suffix such as `m` or `.pro`. Adds it to Market Watch."""
    exact = [info] if (info := terminal.call_or(None, "symbol_info", symbol)) else []
    similar = exact
    if not (exact and exact[0]["trade_mode"]):
        similar = terminal.call("symbols_get", group=f"*{symbol}*")
    terminal.check()
    found = [info for info in similar if is_spelling(info["name"], symbol)]
    found = [info for info in found if info["trade_mode"]] or exact or found
    found = [info for info in found if info["name"] == symbol] or [info for info in found if info["visible"]] or found
    if len(found) != 1:
        names = ", ".join(info["name"] for info in (found or similar)[:10])
        fix = f"one of {names}" if names else "the name that the terminal's Market Watch shows"
        raise Mistake(f"The broker has {'several' if found else 'no'} {symbol}", f"set market.symbols to {fix}")
    terminal.call_or(False, "symbol_select", found[0]["name"], True)
    return found[0]["name"]


def rate_pairs(terminal: Terminal, source: str, target: str) -> list[str]:
    """The broker's pair that converts one currency into another, or the two by way of the dollar. It may have none."""
    for route in [(source, target)], [(source, "USD"), ("USD", target)]:
        pairs = [pair_of(*leg) for leg in route]
        try:
            for pair in pairs:
                find(terminal, pair)
        except Mistake:
            continue
        return pairs
    return []


def read_terms(terminal: Terminal, symbol: str, name: str, bid: float, ask: float) -> Terms:
    """The broker's terms at today's prices. It states no commission, so that is 0."""
    info, account = terminal.call("symbol_info", name), terminal.check()[1]
    if not all(info[key] > 0 for key in ("point", "trade_contract_size", "volume_min", "volume_step")):
        raise Failed(f"the terms of {name} are not loaded yet")
    lots = float(max(info["volume_min"], min(1.0, info["volume_max"])))
    terms = Terms(
        symbol=symbol,
        digits=info["digits"],
        point=info["point"],
        contract_size=info["trade_contract_size"],
        volume_min=info["volume_min"],
        volume_step=info["volume_step"],
        volume_max=min(info["volume_max"], info["volume_limit"] or info["volume_max"]),
        stops_level=info["trade_stops_level"],
        freeze_level=info["trade_freeze_level"],
        tick_points=max(round(info["trade_tick_size"] / info["point"]), 1),
        currency=account["currency"],
        profit_currency=info["currency_profit"],
        leverage=account["leverage"] or 1,
        min_spread_points=max(round((ask - bid) / info["point"]), 0),
        triple_swap_day=info["swap_rollover3days"],
    )
    terms = _with_swaps(_with_value(terminal, terms, info, lots, bid), info)
    margin = terminal.call_or(0, "order_calc_margin", 0, name, lots, ask) / lots
    if margin > 0 and info["trade_calc_mode"] in _FUTURES:
        terms = replace(terms, margin_per_lot=_rounded(margin / terms.conversion_rate))
    elif margin > 0:  # gold and indices seldom get the account's full leverage
        terms = replace(terms, leverage=float(f"{ask * money.price_value(terms, ask) / margin:.3g}"))
    return with_typical_friction(terms)


def _with_value(terminal: Terminal, terms: Terms, info: Info, lots: float, bid: float) -> Terms:
    """What a move of the price is worth."""
    is_future = info["trade_calc_mode"] in _FUTURES
    if terms.profit_currency == terms.currency and not is_future:
        return terms
    if info["currency_base"] == terms.currency and info["trade_calc_mode"] in _FOREX:
        return replace(terms, inverse=True)
    # The stated tick value is often wrong, so the terminal is asked to price a loss.
    lower = money.on_tick(terms, bid * 0.9)
    loss = terminal.call("order_calc_profit", 0, info["name"], lots, bid, lower)
    if not loss < 0:
        raise Failed(f"the terminal cannot convert {terms.profit_currency} to {terms.currency} yet")
    value = loss / ((lower - bid) * lots)
    if not is_future:
        return replace(terms, conversion_rate=_rounded(value / terms.contract_size))
    rate = (
        1.0 if terms.profit_currency == terms.currency else _rate_now(terminal, terms.profit_currency, terms.currency)
    )
    if rate is None:  # the tick's value cannot be told from the rate, so both stay as they are today
        return replace(terms, profit_currency=terms.currency, tick_value=_rounded(value * terms.tick_size))
    return replace(terms, conversion_rate=rate, tick_value=_rounded(value * terms.tick_size / rate))


def _rate_now(terminal: Terminal, source: str, target: str) -> float | None:
    rate, pairs = 1.0, rate_pairs(terminal, source, target)
    for pair in pairs:
        tick = terminal.call_or(None, "symbol_info_tick", find(terminal, pair))
        if not (tick and tick["bid"] > 0):
            raise Failed(f"{pair} has no price yet")
        base, quote = currencies(pair)
        rate, source = (rate * tick["bid"], quote) if source == base else (rate / tick["bid"], base)
    return _rounded(rate) if pairs else None


def _with_swaps(terms: Terms, info: Info) -> Terms:
    """In a unit that holds at any price, since today's may be far from that of the bars."""
    mode, scale, unit = info["swap_mode"], 1.0, _SWAP_UNITS.get(info["swap_mode"])
    currency = info[{2: "currency_base", 3: "currency_margin"}.get(mode, "currency_profit")]
    if mode == 0:
        return terms
    if unit is None and currency == terms.currency:
        unit = "money"
    elif unit is None and currency == info["currency_profit"]:
        size = terms.tick_value / terms.tick_size if terms.tick_value else terms.contract_size
        unit, scale = "points", 1 / (size * terms.point)
    elif unit is None:  # of what the contract holds
        unit, scale = "percent", 100 * 360 / terms.contract_size
    long, short = info["swap_long"] * scale, info["swap_short"] * scale
    return replace(terms, swap_long=long, swap_short=short, swap_long_unit=unit, swap_short_unit=unit)


def _rounded(figure: float) -> float:
    return float(f"{figure:.6g}")
