"""What a symbol's name says: the one rule by which two names match, and the market that a name stands for."""

import re
from functools import lru_cache

CURRENCIES = "USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|TRY|ZAR|MXN|BRL|SGD|HKD|CNH|RUB|ILS|INR|THB"
PAIR = re.compile(f"({CURRENCIES}|XAU|XAG|XPT|XPD|XTI|XBR|BTC|ETH|LTC|XRP)[-_/ ]?({CURRENCIES})", re.IGNORECASE)

MARKETS = {
    "XAUUSD": ("USD", "GOLD"),
    "XAGUSD": ("USD", "SILVER"),
    "BTCUSD": ("USD", "BITCOIN BTC XBTUSD"),
    "ETHUSD": ("USD", "ETHEREUM ETH"),
    "USOIL": ("USD", "XTIUSD WTI WTIUSD USOUSD OILUSD CRUDE CRUDEOIL SPOTCRUDE USCRUDE LIGHTCMDUSD"),
    "UKOIL": ("USD", "XBRUSD BRENT UKOUSD BCOUSD BRENTOIL SPOTBRENT UKBRENT BRENTCMDUSD"),
    "US30": ("USD", "DJ30 DJI30 DJI DJIUSD DOW30 WS30 USA30 U30USD US30USD USA30IDXUSD"),
    "US500": ("USD", "SPX500 SP500 SPX USA500 SPXUSD SPX500USD USA500IDXUSD"),
    "NAS100": ("USD", "US100 USTEC USTECH USTECH100 NDX NDX100 NQ100 NASDAQ NASDAQ100 NSXUSD NAS100USD USATECHIDXUSD"),
    "US2000": ("USD", "RUSSELL2000 RUS2000 RUT US2000USD"),
    "GER40": ("EUR", "DE40 DE30 GER30 DAX DAX40 DAX30 GDAXI GRXEUR DE30EUR DEUIDXEUR"),
    "FRA40": ("EUR", "F40 FR40 CAC40 FRXEUR FR40EUR FRAIDXEUR"),
    "EU50": ("EUR", "STOXX50 EUSTX50 EURO50 ESTX50 ETXEUR EU50EUR EUSIDXEUR"),
    "UK100": ("GBP", "FTSE100 FTSE UKXGBP UK100GBP GBRIDXGBP"),
    "JP225": ("JPY", "JPN225 NIKKEI NIKKEI225 N225 JPXJPY JPNIDXJPY"),
}
"""The currency of each one's prices, and the other names that brokers and data vendors give it."""
ALIASES = {name: market for market, (_, others) in MARKETS.items() for name in (market, *others.split())}

ACCOUNT_WORDS = "(?i:cash|spot|pro|ecn|raw|std|micro|mini|m)"
"""Suffixes that also come in capitals."""
_PREFIX = re.compile(r"[\W_]*|[a-z][\W_]?")


def is_spelling(symbol: str, name: str) -> bool:
    """Whether the symbol is that name, perhaps with a broker's marks: US30m, US30.cash and #US30 are US30.

    A further capital or digit makes another instrument: EURUSDT is not EURUSD, nor US2000 US200.
    """
    start = symbol.upper().find(name.upper())
    if start < 0:
        return False
    prefix, stem, suffix = symbol[:start], symbol[start : start + len(name)], symbol[start + len(name) :]
    # Small letters stand out only beside capitals, and a short ticker starts too many words.
    letters_count = len(stem) > 2 and stem == stem.upper()
    if not _PREFIX.fullmatch(prefix) or (prefix.islower() and not letters_count):
        return False
    if not suffix[:1].isalnum() or (suffix[0].islower() and letters_count):
        return True
    return len(stem) > 3 and bool(re.fullmatch(ACCOUNT_WORDS, suffix))


@lru_cache(maxsize=1024)
def plain_name(symbol: str) -> str | None:
    """The usual name of a market that is known here, such as US30 for DJ30.cash."""
    if (pair := PAIR.search(symbol)) and is_spelling(symbol, pair[0]):
        name = (pair[1] + pair[2]).upper()
        return ALIASES.get(name, name)
    return next((market for name, market in ALIASES.items() if is_spelling(symbol, name)), None)


def same_market(one: str, other: str) -> bool:
    """Whether bars or a model of the one serve the other."""
    plain = plain_name(one)
    return is_spelling(one, other) or is_spelling(other, one) or (plain is not None and plain == plain_name(other))


def currencies(symbol: str) -> tuple[str, ...]:
    """Those that the name shows, the one that profit arises in last: EUR and JPY for EURJPY, USD for US30 or ADAUSD."""
    plain = plain_name(symbol) or ""
    if PAIR.fullmatch(plain):
        return plain[:3], plain[3:]
    if plain:
        return (MARKETS[plain][0],)
    priced = re.match(rf"\W*[A-Z\d]{{2,}}[-_/]?({CURRENCIES})(?![A-Z\d])", symbol)
    return (priced[1],) if priced else ()


def is_currency_pair(symbol: str) -> bool:
    both = currencies(symbol)
    return len(both) == 2 and both[0] in CURRENCIES.split("|")


def pair_of(one: str, other: str) -> str:
    """The pair of two currencies, in the order in which the market quotes it."""
    first = "EUR", "GBP", "AUD", "NZD", "USD", "CAD", "CHF"
    ranks = {currency: rank for rank, currency in enumerate(first)} | {"JPY": len(first) + 1}
    return "".join(sorted((one, other), key=lambda currency: ranks.get(currency, len(first))))
