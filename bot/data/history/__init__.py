"""History files.

`locating` finds them and their symbols, and `tables` their cells. `numbers` and `stamps` parse those, and `reading`
makes sound bars of them. `markets` gives each symbol its terms, with `joining` for its files and
`conversion` for its rate.
"""

from collections import Counter
from collections.abc import Sequence

from bot.config import Config
from bot.data.history.locating import Source, find, rate_sources
from bot.data.history.markets import markets_of
from bot.data.history.reading import HistoryFile, read_history
from bot.data.history.tables import read_sheet
from bot.data.saved_terms import read_terms
from bot.data.typical import plausible
from bot.market.market import Market
from bot.market.names import is_spelling
from kernels.errors import UserError


def load_markets(
    data: Sequence[str], config: Config, also: Sequence[str] = (), *, start: int | None = None, end: int | None = None
) -> list[Market]:
    """Each is `[SYMBOL=]FILE` or a folder. Those in `also` are not traded. Rates must reach from `start` to `end`."""
    return markets_of(*read_files(data, config, also), config, start, end)


def load_market(spec: str, config: Config) -> Market:
    return load_markets([spec], config)[0]


def read_files(
    data: Sequence[str], config: Config, also: Sequence[str] = ()
) -> tuple[list[HistoryFile], list[HistoryFile]]:
    """The histories to trade and the others, among which are the pairs that `fetch` brought for their rates."""
    found, watched = [find(spec, config) for spec in data], [find(spec, config) for spec in also]
    traded = [source for each in found for source in each.sources or each.rates_only]
    if twice := [source for source, count in Counter(traded).items() if count > 1]:
        raise UserError(f"Two histories are of {twice[0].symbol}, and both are {twice[0].path}: give it once.")
    others = [source for each in watched for source in each.sources]
    given = {source.symbol for source in (*traded, *others)}
    brought = [source for each in (*found, *watched) for source in each.rates_only]
    brought += [pair for source in traded for pair in rate_sources(source, config)]
    others += [source for source in brought if source.symbol not in given]
    histories = [read_file(source, config) for source in traded]
    others = [source for source in dict.fromkeys(others) if source not in traded]
    if histories and (notes := [note for each in (*found, *watched) for note in each.notes]):
        histories[0] = histories[0]._replace(notes=(*notes, *histories[0].notes))
    return histories, [read_file(source, config, traded=False) for source in others]


def read_file(source: Source, config: Config, *, traded: bool = True) -> HistoryFile:
    symbol, path, guessed = source
    settings, fetched = config.for_symbol(symbol).market, read_terms(path)
    if fetched:  # it is on the server's clock, whatever zone the user's other files are in
        settings = settings.model_copy(update={"timezone": None})
    sheet = read_sheet(path, settings.columns if traded else ())
    history = read_history(sheet, settings, symbol, None if fetched else bounds(symbol, config))
    guess = [f"Its name holds no symbol, so it is taken for {symbol}. To name another, give SYMBOL=FILE."] * guessed
    return history._replace(path=path, guessed=guessed, notes=(*guess, *history.notes))


def bounds(symbol: str, config: Config) -> tuple[float, float] | None:
    """On its prices. A contract of the user's own under a known name, such as the share GOLD, has none."""
    own = any(is_spelling(symbol, name) and "contract_size" in table.costs for name, table in config.symbols.items())
    return None if own else plausible(symbol)
