"""Finds a symbol in the terminal, and reads its terms."""

import re
from dataclasses import replace

from bot.brokers.mt5.bridge import Failed
from bot.brokers.mt5.terminal import Info, Mistake, Terminal
from bot.data.typical import with_typical_friction
from bot.market import money
from bot.market.terms import Terms

_FOREX, _PRICED_BY_CONTRACT = (0, 5), (0, 2, 3, 4, 5)
"""Values of trade_calc_mode."""


def find(terminal: Terminal, symbol: str) -> str:
    """The broker's name for a symbol, which may carry a suffix such as `m` or `.pro`. Adds it to Market Watch."""
    exact = [info] if (info := terminal.call_or(None, "symbol_info", symbol)) else []
    similar = exact
    if not (exact and exact[0]["trade_mode"]):
        similar = terminal.call("symbols_get", group=f"*{symbol}*")
    terminal.check()
    # A further capital or digit makes another instrument: EURUSDT is not EURUSD.
    pattern = re.compile(f"[^A-Z0-9]*(?i:{re.escape(symbol)})([^A-Z0-9].*)?")
    found = [info for info in similar if pattern.fullmatch(info["name"])]
    found = [info for info in found if info["trade_mode"]] or exact or found
    found = [info for info in found if info["name"] == symbol] or [info for info in found if info["visible"]] or found
    if len(found) != 1:
        names = ", ".join(info["name"] for info in (found or similar)[:10])
        fix = f"one of {names}" if names else "the name that the terminal's Market Watch shows"
        raise Mistake(f"The broker has {'several' if found else 'no'} {symbol}", f"set market.symbols to {fix}")
    terminal.call_or(False, "symbol_select", found[0]["name"], True)
    return found[0]["name"]


def read_terms(terminal: Terminal, symbol: str, name: str, bid: float, ask: float) -> Terms:
    """The broker's terms at today's prices. It states no commission, so that is 0."""
    info, account = terminal.call("symbol_info", name), terminal.check()[1]
    if not all(info[key] > 0 for key in ("point", "trade_contract_size", "volume_min", "volume_step")):
        raise Failed(f"the terms of {name} are not loaded yet")
    lots = float(max(info["volume_min"], min(1.0, info["volume_max"])))
    rate, inverse = _conversion(terminal, info, account["currency"], lots, bid)
    value = info["trade_contract_size"] * rate / (bid if inverse else 1)
    margin = terminal.call("order_calc_margin", 0, name, lots, ask)
    unit = _swap_unit(info, bid, value)
    terms = Terms(
        symbol=symbol,
        digits=info["digits"],
        point=info["point"],
        contract_size=info["trade_contract_size"],
        volume_min=info["volume_min"],
        volume_step=info["volume_step"],
        volume_max=min(info["volume_max"], info["volume_limit"] or info["volume_max"]),
        stops_level=info["trade_stops_level"],
        tick_points=max(round(info["trade_tick_size"] / info["point"]), 1),
        currency=account["currency"],
        conversion_rate=rate,
        inverse=inverse,
        leverage=account["leverage"] or 1,
        min_spread_points=round((ask - bid) / info["point"]),
        swap_long=info["swap_long"] * unit,
        swap_short=info["swap_short"] * unit,
        triple_swap_day=info["swap_rollover3days"],
    )
    if margin > 0:  # gold and indices seldom get the account's full leverage
        terms = replace(terms, leverage=float(f"{lots * ask * money.price_value(terms, ask) / margin:.3g}"))
    return with_typical_friction(terms)


def _conversion(terminal: Terminal, info: Info, currency: str, lots: float, bid: float) -> tuple[float, bool]:
    if info["currency_profit"] == currency and info["trade_calc_mode"] in _PRICED_BY_CONTRACT:
        return 1.0, False
    if info["currency_base"] == currency and info["trade_calc_mode"] in _FOREX:
        return 1.0, True
    # The stated tick value is often wrong, so the terminal is asked to price a loss.
    lower = round(bid * 0.9, info["digits"])
    loss = terminal.call("order_calc_profit", 0, info["name"], lots, bid, lower)
    if not loss < 0:
        raise Failed(f"the terminal cannot convert {info['currency_profit']} to {currency} yet")
    return float(f"{loss / ((lower - bid) * lots * info['trade_contract_size']):.6g}"), False


def _swap_unit(info: Info, price: float, price_value: float) -> float:
    """How many points one unit of the stated swap is."""
    point, mode = info["point"], info["swap_mode"]
    if mode in (0, 1, 7, 8):
        return float(mode != 0)
    if mode == 4:
        return 1 / (price_value * point)
    if mode in (5, 6):
        return price / 100 / 360 / point
    currency = info[{2: "currency_base", 3: "currency_margin"}.get(mode, "currency_profit")]
    return (1 if currency == info["currency_profit"] else price) / (info["trade_contract_size"] * point)
