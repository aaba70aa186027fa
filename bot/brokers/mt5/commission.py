"""What the account really pays in commission. The terminal states no rate, so it is read off the deals."""

from collections import Counter
from collections.abc import Sequence

from bot.brokers.mt5.terminal import Info

BOOKED_APART = range(7, 12)
"""Types of deal: a commission for one trade, a day or a month."""
ENTRY = 0
REOPENINGS = (7, 8)
"""Reasons of a deal: a swap, and clearing."""


def paid_per_lot(deals: Sequence[Info], name: str | None = None) -> float | None:
    """For a round trip in the symbol of that name, or in any. None if there is no trade to tell by.

    Until a position has been closed, only what its entry cost is known.
    """
    trades = [deal for deal in deals if deal["type"] in (0, 1) and deal["reason"] not in REOPENINGS]
    lots: Counter[bool] = Counter()
    costs: Counter[bool] = Counter()
    for deal in trades:
        if name in (None, deal["symbol"]):
            lots[deal["entry"] == ENTRY] += deal["volume"]
            costs[deal["entry"] == ENTRY] -= deal["commission"] + deal["fee"]
    if not lots[True]:
        return None
    apart = -sum(deal["profit"] + deal["commission"] for deal in deals if deal["type"] in BOOKED_APART)
    all_entries = sum(deal["volume"] for deal in trades if deal["entry"] == ENTRY)
    return max(round(sum(costs[side] / lots[side] for side in lots) + apart / all_entries, 2), 0.0)
