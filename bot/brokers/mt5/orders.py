"""A request in the terminal's words, and what its answer means."""

from typing import Any

from bot.brokers.mt5.bridge import Failed
from bot.brokers.mt5.terminal import Info
from bot.brokers.port import Cancel, Order, Place, Protect, Receipt, Request

FILLINGS = "fill or kill", "immediate or cancel", "return"
"""By their number in a request."""
EXECUTIONS = "request", "instant", "market", "exchange"
RETURN = 2
BAD_FILLING = 10030
TRADE, PLACE, PROTECT, REMOVE = 1, 5, 6, 8
"""Actions."""
UNTIL_CANCELLED, TODAY, UNTIL_TIME, UNTIL_DAY = range(4)
"""Lifetimes of a resting order. Each is also its bit's place in the symbol's expiration_mode."""
DONE, PARTLY_DONE, PLACED, NO_CHANGE = 10009, 10010, 10008, 10025

_REFUSALS: dict[Any, dict[int, str]] = {
    "now": {
        10004: "requote",
        10020: "price changed",
        10021: "no quotes",
        10036: "position already closed",
        10038: "close volume too large",
    },
    "soon": {
        -10004: "no link to the terminal",
        -8: "trading from Python is switched off in the terminal",
    },
    "later": {
        10017: "trading is disabled",
        10018: "market closed",
        10024: "too many requests",
        10026: "the broker has disabled automated trading",
        10027: "Algo Trading is switched off in the terminal",
        10029: "frozen, since the price is near one of its levels",
        10032: "allowed on real accounts only",
    },
    "never": {
        -2: "the package refused the request",
        10006: "rejected",
        10007: "cancelled",
        10013: "invalid request",
        10014: "invalid volume",
        10015: "invalid price",
        10016: "invalid stops",
        10019: "not enough money",
        10022: "invalid expiration",
        BAD_FILLING: "unsupported filling mode",
        10033: "too many pending orders",
        10034: "volume limit reached",
        10035: "invalid order type",
        10040: "too many positions",
        10041: "activation refused",
        10042: "only long positions are allowed",
        10043: "only short positions are allowed",
        10044: "only closing is allowed",
        10045: "the oldest position must be closed first",
        10046: "hedging is forbidden",
    },
}
"""The answers that prove that nothing was traded, by when to try again. After any other, something may have been."""


def fillings(info: Info) -> list[int]:
    """The policies to try, best first. The symbol states a bit mask, whose numbers differ from a request's."""
    mode, mask = info["trade_exemode"], info["filling_mode"]
    if mode in (0, 1):
        return [0, 1, 2]
    stated = [policy for policy in (0, 1) if mask & 1 << policy]
    return [*stated, 2] if mode == 3 else stated


def request(order: Order, name: str, tick: Info, filling: int, ticket: int, deviation: int) -> Info:
    """The package takes no int for a float, and no NumPy integer at all."""
    buys = order.lots > 0
    return {
        "action": TRADE,
        "symbol": name,
        "type": 0 if buys else 1,
        "volume": round(float(abs(order.lots)), 8),
        "price": float(tick["ask" if buys else "bid"]),
        "sl": float(order.stop),
        "tp": float(order.target),
        "deviation": deviation,
        "magic": int(order.magic),
        "position": int(ticket),
        "type_filling": filling,
        "type_time": 0,
        "comment": "bot",
    }


def protection(protect: Protect, position: Info) -> Info:
    return {
        "action": PROTECT,
        "symbol": position["symbol"],
        "position": int(position["ticket"]),
        "sl": float(protect.stop),
        "tp": float(protect.target),
        "magic": int(position["magic"]),
    }


def placing(place: Place, info: Info, market: float, filling: int) -> Info:
    """`market` is the price at which it would fill now."""
    is_stop = (place.price - market) * place.lots > 0
    preferred = (UNTIL_TIME, TODAY, UNTIL_DAY) if place.expires else ()
    lifetime = next((each for each in preferred if info["expiration_mode"] >> each & 1), UNTIL_CANCELLED)
    return {
        "action": PLACE,
        "symbol": info["name"],
        "type": (4 if is_stop else 2) + int(place.lots < 0),
        "volume": round(float(abs(place.lots)), 8),
        "price": float(place.price),
        "sl": float(place.stop),
        "tp": float(place.target),
        "magic": int(place.magic),
        "type_filling": filling,
        "type_time": lifetime,
        "expiration": int(place.expires) if lifetime in (UNTIL_TIME, UNTIL_DAY) else 0,
        "comment": "bot",
    }


def removal(cancel: Cancel, name: str) -> Info:
    return {"action": REMOVE, "symbol": name, "order": int(cancel.order)}


def receipt(request: Request, answer: Info | Failed) -> Receipt:
    code = answer.code if isinstance(answer, Failed) else answer["retcode"]
    for retry, reasons in _REFUSALS.items():
        if code in reasons:
            return Receipt("refused", f"{reasons[code]} ({code})", retry)
    if isinstance(answer, Failed):
        return Receipt("unknown", str(answer))
    if isinstance(request, Order):
        if code == DONE or (code == PARTLY_DONE and answer["volume"]):
            lots = answer["volume"] or abs(request.lots)
            return Receipt("done", lots=lots if request.lots > 0 else -lots, order=answer["order"])
    elif code in (DONE, NO_CHANGE) or (code == PLACED and isinstance(request, Place)):
        return Receipt("done", order=answer["order"])
    return Receipt("unknown", f"{answer['comment']} ({code})", order=answer["order"])
