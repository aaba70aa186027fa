"""From what the user typed, `[SYMBOL=]FILE` or a folder, to files and their symbols."""

import re
from pathlib import Path
from typing import NamedTuple

from bot.config import Config
from bot.data.saved_terms import read_saved
from bot.market.names import ACCOUNT_WORDS, ALIASES, CURRENCIES, PAIR, is_spelling, plain_name, same_market
from bot.text import user_path
from kernels.errors import UserError

ENDINGS = (".csv", ".tsv", ".txt", ".parquet", ".zip", ".gz")
MAX_FILES = 2000
NO_SYMBOL = re.compile(
    r"dat|data|ascii|mt[45]?|histdata|history|bars?|ticks?|candles?|prices?|quotes?|rates?|export|ohlcv?|csv|utc|gmt"
    r"|bid|ask|fx|com|my|new|old|copy|test|train|sample|demo|readme|license|utf\d*|ansi|crlf|bom",
    re.IGNORECASE,
)
"""Words in a file's name that are no ticker, though they may be in capitals."""
TIMEFRAME = r"(?:[MHDW]\d+|MN1?|Daily|Weekly)(?![A-Za-z])"
_STARTS = r"(?<![A-Z\d])(?:(?<![a-z])|(?=[A-Z]))"
_ENDS = rf"(?:(?![A-Za-z\d])|(?<![a-z])(?=[a-z])|(?={ACCOUNT_WORDS}?(?:{TIMEFRAME}|(?:5|15?|30|60|240|1440)?\b|_)))"
"""A name ends at a mark, a broker's suffix or a timeframe, as in `US30mH1` or MetaTrader 4's `US3060`."""


class Source(NamedTuple):
    symbol: str
    path: Path
    guessed: bool = False
    """Nothing names the symbol, so it is the first configured one."""


class Found(NamedTuple):
    sources: list[Source]
    rates_only: list[Source]
    notes: list[str]


def find(spec: str, config: Config) -> Found:
    """A folder gives the histories in it, by name."""
    named, path = _split(spec)
    if not path.is_dir():
        return Found([locate(spec, config)], [], [])
    files = sorted(filter(_is_history, path.iterdir()))
    if not files:
        raise UserError(f"{path} holds no history: no file in it ends in {', '.join(ENDINGS)}.")
    if len(files) > MAX_FILES:
        raise UserError(f"{path} holds {len(files):,} histories, and the limit is {MAX_FILES:,}.")
    sources = [_source(named, file, config) for file in files]
    if all(source.guessed for source in sources):
        named = _known_in(path.resolve().name, config) or ""
        return Found([_source(named, file, config) for file in files], [], [])
    nameless = ", ".join(source.path.name for source in sources if source.guessed)
    notes = [f"Left out of {path}, since their names hold no symbol: {nameless}."] if nameless else []
    sources = [source for source in sources if not source.guessed]
    rates = [source for source in sources if (saved := read_saved(source.path)) and saved.rates_only]
    return Found([source for source in sources if source not in rates], rates, notes)


def locate(spec: str, config: Config) -> Source:
    return _source(*_split(spec), config)


def rate_sources(source: Source, config: Config) -> list[Source]:
    """The pairs that `fetch` brought with this history, to convert its profit."""
    saved = read_saved(source.path)
    files = [source.path.parent / Path(name).name for name in saved.rate_files] if saved else []
    return [_source("", file, config) for file in files if file.is_file()]


def _split(spec: str) -> tuple[str, Path]:
    named, _, file = spec.partition("=")
    if not file or re.search(r"[\\:]|/.*/", named) or Path(spec).exists():
        named, file = "", spec
    if not file:
        raise UserError("The name of a history file is empty.")
    return named, user_path(file)


def _is_history(path: Path) -> bool:
    """HistData packs a report with each table, and a spreadsheet keeps a lock file beside an open one."""
    report = path.suffix.lower() == ".txt" and path.with_suffix(".csv").exists()
    return path.suffix.lower() in ENDINGS and path.is_file() and not report and not path.name.startswith((".", "~$"))


def _source(named: str, path: Path, config: Config) -> Source:
    """The symbol is spelt as the config spells it, where that has it."""
    configured = [*config.market.symbols, *config.symbols]
    if named:
        spellings = *configured, plain_name(named) or named
        return Source(next((name for name in spellings if name.upper() == named.upper()), named), path)
    if saved := read_saved(path):
        return Source(saved.terms.symbol, path)
    if found := _symbol_in(path.name, config):
        matches = (name for rule in (is_spelling, same_market) for name in configured if rule(name, found))
        return Source(found if found in configured else next(matches, found), path)
    return Source(configured[0], path, guessed=True)


def _symbol_in(file_name: str, config: Config) -> str | None:
    """What stands before the timeframe comes first. TradingView puts the exchange before the symbol."""
    name = re.sub(rf"(?i)({'|'.join(map(re.escape, ENDINGS))})+$", "", file_name)
    name = re.sub(r"^[A-Z_]+_(?=[A-Z\d.!]+, \w)", "", name)
    head, *rest = re.split(rf"_(?=(?i:{TIMEFRAME}))", name, maxsplit=1)
    if known := _known_in(head, config):
        return known
    words = [word for word in re.split(r"[-_,.\s]+", head) if not NO_SYMBOL.fullmatch(word)]
    # MetaTrader writes the symbol as it is, spaces and all, as in `Volatility 75 Index_H1`.
    if rest and words and re.fullmatch(r"[A-Z][a-z]+[A-Za-z\d ]*", head):
        return _known_in(name, config) or head
    return _ticker_in(words) or _known_in(name, config)


def _known_in(text: str, config: Config) -> str | None:
    """A configured symbol, a pair, or a market that is known by name."""
    for name in sorted([*config.market.symbols, *config.symbols], key=len, reverse=True):
        if re.search(rf"{_STARTS}(?i:{re.escape(name)}){_ENDS}", text):
            return name
    if pair := re.search(rf"(?<![A-Z])(?i:{PAIR.pattern})(?:{_ENDS}|(?=[a-z\d]))(?!(?<=usd)t)", text):
        return (pair[1] + pair[2]).upper()
    if pair := re.search(rf"(?<![A-Za-z\d])([A-Z]{{2,6}})[-_]({CURRENCIES}|USDT|BTC)(?![A-Z\d])", text):
        return plain_name(pair[1]) if pair[1] in ALIASES and pair[2] in CURRENCIES.split("|") else pair[1] + pair[2]
    if alias := re.search(rf"{_STARTS}(?i:{'|'.join(sorted(ALIASES, key=len, reverse=True))}){_ENDS}", text):
        name = alias[0].upper()
        return ALIASES[name] if PAIR.fullmatch(ALIASES[name]) else name
    return None


def _ticker_in(words: list[str]) -> str | None:
    """A word in capitals, or one that ends in dollars."""
    for word in words:
        if re.fullmatch(TIMEFRAME, word):
            continue
        if ticker := re.fullmatch(rf"#?([A-Z][A-Z\d$!&@]+?)[a-z]?(?:{TIMEFRAME})?|(\w{{2,}}usdt?)", word):
            return (ticker[1] or ticker[2]).upper()
    return None
