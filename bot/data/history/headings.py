"""Which column holds what."""

import re
import unicodedata
from collections.abc import Sequence

from bot.data.history.sheet import PRICES, QUOTES


def _price(name: str) -> str:
    return f"{name} {name}price {name}bid bid{name} {name[0]}"


NAMES = {
    "date": "date day dtyyyymmdd data fecha datum",
    "time": "time datetime timestamp opentime gmttime localtime utctime servertime hour hora zeit uhrzeit heure",
    "open": f"{_price('open')} abertura apertura eroffnung eroffn ouverture ouv",
    "high": f"{_price('high')} max maxima maximo massimo hoch haut plushaut",
    "low": f"{_price('low')} min minima minimo tief bas plusbas",
    "close": f"{_price('close')} closelast last ultimo fechamento cierre chiusura schluss zuletzt dernier cloture "
    "adjclose price",
    "bid": "bid bidprice",
    "ask": "ask askprice",
    "volume": "tickvol tickvolume ticks volume vol volumen v",
    "spread": "spread spreadpoints",
}
"""Headings without case, accents or punctuation. Where a file has two, the earlier one here is taken."""

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
NUMBER = re.compile(r"[+-]?\d[\d.,'\s]*(e[+-]?\d+)?", re.IGNORECASE)
DATE = re.compile(
    r"\d{1,4}[-./]\d\d?[-./]\d{2,4}(?!\d)|\d{4}[-./]\d\d?[-./]\d|(19|20)\d{6}(?![\d.,])|\d{9,19}(\.0+)?$"
    rf"|[2-6]\d{{4}}([.,]\d+)?$|[\d\W]{{0,5}}({'|'.join(MONTHS)}).{{0,12}}\d\d",
    re.IGNORECASE,
)
"""How a date starts: in figures, as 20240131, as seconds, as a spreadsheet's serial number, or with a month's name."""
HISTDATA_TICK = re.compile(r"\d{8} \d{9}")
CLOCK = re.compile(r"\d\d?:\d\d.*|[0-2]\d[0-5]\d00")


def by_name(headings: Sequence[str]) -> dict[str, list[int]]:
    """For each role that is found, the columns under its best heading."""
    plain = [_plain(heading) for heading in headings]
    best = {role: next((name for name in names.split() if name in plain), None) for role, names in NAMES.items()}
    of_ticks = not best["open"] and all(best[role] for role in QUOTES)
    for role in (*PRICES, "volume", "spread") if of_ticks else QUOTES:
        del best[role]
    return {role: [i for i, heading in enumerate(plain) if heading == name] for role, name in best.items() if name}


def name_prices(headings: Sequence[str]) -> bool:
    found = by_name(headings).keys()
    return found >= set(PRICES) or found >= set(QUOTES)


def further(headings: Sequence[str], names: Sequence[str]) -> dict[str, int]:
    """The columns of `market.columns`. Raises ValueError if one is missing."""
    places = {heading.strip().casefold(): place for place, heading in reversed(list(enumerate(headings)))}
    if missing := [name for name in names if name.casefold() not in places]:
        raise ValueError(f"no column for {missing[0]!r}, which market.columns names, among {_shown(headings)}.")
    return {name: places[name.casefold()] for name in names}


def roles(headings: Sequence[str], first: Sequence[str], notes: list[str]) -> dict[str, int]:
    """The column of each role, given the first bar's cells. Raises ValueError if one that is needed is missing."""
    found = by_name(headings)
    for role, columns in found.items():
        if len(columns) > 1:
            notes.append(f"Several columns are headed {headings[columns[0]]!r}: the first is taken as the {role}.")
    chosen = {role: columns[0] for role, columns in found.items()}
    if not chosen.keys() & {"date", "time"}:
        # An index that pandas saved has no name, and Dukascopy names the column after its zone.
        others = (i for i, cell in enumerate(first[: len(headings)]) if i not in chosen.values() and DATE.match(cell))
        dated = next((i for i in others if not NUMBER.fullmatch(first[i]) or not headings[i]), None)
        if dated is not None:
            chosen["time"] = dated
    missing = [role for role in PRICES if role not in chosen and "bid" not in chosen]
    if missing := missing + ["time"] * (not chosen.keys() & {"date", "time"}):
        fix = "Head the columns time, open, high, low and close, or for ticks time, bid and ask."
        raise ValueError(f"no column for {', '.join(missing)} among {_shown(headings)}. {fix}")
    return chosen


def by_position(cells: Sequence[str]) -> dict[str, int]:
    """MetaTrader's order, for a file without headings: date, perhaps a time, the prices, perhaps a volume."""
    if len(cells) > len(QUOTES) and HISTDATA_TICK.fullmatch(cells[0]):
        return {"time": 0, "bid": 1, "ask": 2}
    start = next((i for i, cell in enumerate(cells[:3]) if DATE.match(cell)), None)
    if start is None:
        return {}
    names = ["date", *["time"] * any(map(CLOCK.fullmatch, cells[start + 1 : start + 2])), *PRICES, "volume"]
    chosen = dict(zip(names, range(start, len(cells)), strict=False))
    return chosen if all(role in chosen and NUMBER.fullmatch(cells[chosen[role]]) for role in PRICES) else {}


def _shown(headings: Sequence[str]) -> str:
    return "the headings " + (", ".join(repr(heading[:20]) for heading in headings[:20]) or "(there are none)")


def _plain(heading: str) -> str:
    text = unicodedata.normalize("NFKD", heading[:100]).casefold()
    # A unit or a zone in brackets is no part of the name, but a spread in pips is not one in points.
    if "pip" not in text:
        text = re.sub(r"(?<=\w) *[(\[].*", "", text)
    return re.sub(r"[\W_]", "", text)
