"""The terminal's positions, orders and deals in the port's words."""

from typing import Any

from bot.brokers.mt5.terminal import Info
from bot.brokers.port import Deal, Position, RestingOrder

_CAUSES: dict[int, Any] = dict(
    enumerate(["manual"] * 3 + ["program", "stop", "target", "stop-out"] + ["reopening"] * 2)
)
_ENTRIES: dict[int, Any] = {0: "in", 1: "out", 2: "reverse", 3: "out"}
_BOOKINGS: dict[int, Any] = {2: "funds", 3: "credit", 6: "credit"}
"""Balance, credit and bonus."""
_ACCEPTED = (1, 3, 8, 9)
"""States of an order: placed, partly filled, being changed, being deleted."""


def signed(row: Info, volume: str = "volume") -> float:
    """Buys have the even types."""
    return -row[volume] if row["type"] % 2 else row[volume]


def rests(order: Info) -> bool:
    """Any other order is one that the broker is still working on."""
    return 2 <= order["type"] <= 7 and order["state"] in _ACCEPTED


def position(row: Info) -> Position:
    return Position(
        id=row["identifier"],
        symbol=row["symbol"],
        magic=row["magic"],
        lots=signed(row),
        price=row["price_open"],
        time=row["time"],
        stop=_level(row["sl"]),
        profit=row["profit"],
        swap=row["swap"],
        target=_level(row["tp"]),
    )


def resting_order(row: Info) -> RestingOrder:
    return RestingOrder(
        id=row["ticket"],
        symbol=row["symbol"],
        magic=row["magic"],
        lots=signed(row, "volume_current"),
        price=_level(row["price_open"]),
        stop=_level(row["sl"]),
        target=_level(row["tp"]),
        expires=row["time_expiration"],
    )


def deal(row: Info) -> Deal:
    trade = row["type"] in (0, 1)
    return Deal(
        id=row["ticket"],
        order=row["order"],
        position=row["position_id"],
        symbol=row["symbol"],
        magic=row["magic"],
        time=row["time"],
        kind=_ENTRIES[row["entry"]] if trade else _BOOKINGS.get(row["type"], "charge"),
        cause=_CAUSES.get(row["reason"], "other") if trade else "other",
        lots=signed(row) if trade else 0.0,
        price=row["price"],
        profit=row["profit"],
        commission=row["commission"] + row["fee"],
        swap=row["swap"],
    )


def _level(price: float) -> float:
    """Without the dust that the terminal's own rounding leaves, so that it equals what was sent."""
    return round(price, 10 if price < 1000 else 6)
