"""Assumed terms of a retail account without commission, for the markets that most brokers offer."""

from dataclasses import replace
from typing import NamedTuple

from bot.market.names import currencies, plain_name
from bot.market.terms import EVERY_NIGHT, SwapUnit, Terms


class Typical(NamedTuple):
    """Spread and slippage are in points."""

    digits: int
    contract_size: float
    spread: float
    slippage: float
    swap: float
    """Charged on both sides. Interest rates change over a history; the broker's cut does not."""
    prices: tuple[float, float]
    """Prices outside these are another symbol's."""
    swap_unit: SwapUnit = "points"
    triple_swap_day: int = 3
    volume_min: float = 0.01
    leverage: float = 100
    fixed_digits: bool = True
    """If not, brokers differ so much that a file's own digits count."""


def _pair(name: str, spread: float, swap: float) -> Typical:
    if name.endswith("JPY"):
        return Typical(3, 100_000, spread, slippage=1, swap=swap, prices=(30, 1000))
    return Typical(5, 100_000, spread, slippage=1, swap=swap, prices=(0.2, 5))


def _contract(spread: float, prices: tuple[float, float], size: float = 1, volume_min: float = 0.1) -> Typical:
    """An index or a commodity, with its spread as a price."""
    points = round(100 * spread)
    return Typical(2, size, points, points / 10, -3, prices, "percent", 5, volume_min, leverage=50, fixed_digits=False)


def _coin(spread: float, prices: tuple[float, float]) -> Typical:
    return _contract(spread, prices, volume_min=0.01)._replace(swap=-20, triple_swap_day=EVERY_NIGHT, leverage=10)


_PAIRS = {
    "EURUSD": (10, -4), "GBPUSD": (13, -4), "AUDUSD": (12, -3), "NZDUSD": (16, -3),
    "USDCAD": (15, -4), "USDCHF": (14, -4), "USDJPY": (12, -7), "EURGBP": (14, -3),
    "EURAUD": (22, -6), "EURNZD": (35, -7), "EURCAD": (22, -6), "EURCHF": (18, -4),
    "EURJPY": (18, -7), "GBPAUD": (28, -7), "GBPNZD": (45, -8), "GBPCAD": (30, -7),
    "GBPCHF": (25, -5), "GBPJPY": (25, -9), "AUDNZD": (24, -4), "AUDCAD": (20, -4),
    "AUDCHF": (18, -3), "AUDJPY": (18, -5), "NZDCAD": (24, -4), "NZDCHF": (22, -3),
    "NZDJPY": (22, -5), "CADCHF": (20, -3), "CADJPY": (20, -5), "CHFJPY": (25, -7),
}  # fmt: skip
"""Spread and swap."""

TYPICAL = {name: _pair(name, *costs) for name, costs in _PAIRS.items()} | {
    "XAUUSD": Typical(2, 100, spread=25, slippage=3, swap=-20, prices=(200, 50_000)),
    "XAGUSD": _contract(0.03, (1, 1000), size=5000, volume_min=0.01)._replace(triple_swap_day=3),
    "USOIL": _contract(0.04, (1, 1000), size=1000, volume_min=0.01),
    "UKOIL": _contract(0.04, (1, 1000), size=1000, volume_min=0.01),
    "US30": _contract(3.0, (500, 500_000)),
    "US500": _contract(0.6, (50, 100_000)),
    "NAS100": _contract(1.8, (100, 300_000)),
    "US2000": _contract(0.5, (50, 30_000)),
    "GER40": _contract(1.5, (300, 300_000)),
    "FRA40": _contract(1.5, (500, 100_000)),
    "EU50": _contract(1.5, (500, 100_000)),
    "UK100": _contract(1.5, (500, 100_000)),
    "JP225": _contract(10.0, (2000, 500_000), size=100),
    "BTCUSD": _coin(20.0, (2, 10_000_000)),
    "ETHUSD": _coin(1.5, (0.3, 500_000)),
}


def typical(symbol: str) -> Typical | None:
    return TYPICAL.get(plain_name(symbol) or "")


def plausible(symbol: str) -> tuple[float, float] | None:
    """Bounds outside of which prices are another symbol's."""
    usual = typical(symbol)
    return usual.prices if usual else None


def typical_terms(symbol: str, usual: Typical, digits: int) -> Terms:
    """In the symbol's own profit currency."""
    swap = usual.swap * 10.0 ** (digits - usual.digits) if usual.swap_unit == "points" else usual.swap
    terms = Terms(
        symbol=symbol,
        digits=digits,
        point=10.0**-digits,
        contract_size=usual.contract_size,
        volume_min=usual.volume_min,
        volume_step=usual.volume_min,
        volume_max=10_000 * usual.volume_min,
        leverage=usual.leverage,
        swap_long=swap,
        swap_short=swap,
        swap_long_unit=usual.swap_unit,
        swap_short_unit=usual.swap_unit,
        triple_swap_day=usual.triple_swap_day,
        profit_currency=currencies(symbol)[-1],
    )
    return with_typical_friction(terms)


def with_typical_friction(terms: Terms) -> Terms:
    """Adds the spread floor and slippage, which no terminal states, in the points of these terms."""
    usual = typical(terms.symbol)
    if usual is None:
        return terms
    spread, slippage = (
        round(cost * 10.0 ** (terms.digits - usual.digits), 6) for cost in (usual.spread, usual.slippage)
    )
    return replace(terms, min_spread_points=spread, slippage_points=slippage)
