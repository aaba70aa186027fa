"""From histories to the markets of one account: each symbol with its terms, finer bars and conversion rate."""

from collections.abc import Sequence

from bot.config import Config
from bot.data.catalogue import TermsUnknown, stated_terms
from bot.data.history import spreads
from bot.data.history.conversion import Converter
from bot.data.history.doctored import check_genuine
from bot.data.history.joining import Joined, joined
from bot.data.history.reading import HistoryFile
from bot.data.history.sheet import ROLES
from bot.data.saved_terms import read_terms
from bot.market.bars import BAR, TIMEFRAMES, iso, length_name
from bot.market.market import Market, Watched
from bot.market.names import is_spelling
from bot.market.terms import Terms
from kernels.errors import UserError
from strategies.base import Bars


def markets_of(
    traded: Sequence[HistoryFile],
    also: Sequence[HistoryFile],
    config: Config,
    start: int | None = None,
    end: int | None = None,
) -> list[Market]:
    """A history in `also` joins the traded symbol that it is of, if any. Rates must reach from `start` to `end`."""
    symbols = list(dict.fromkeys(history.symbol for history in traded))
    files: dict[str, list[HistoryFile]] = {symbol: [] for symbol in symbols}
    for history in traded:
        files[history.symbol].append(history)
    for history in also:
        own = (symbol for symbol in files if is_spelling(symbol, history.symbol) or is_spelling(history.symbol, symbol))
        symbol = history.symbol if history.symbol in files else next(own, history.symbol)
        files.setdefault(symbol, []).append(history)
    table_notes = config.check_tables(list(files))
    terms = _terms({symbol: files[symbol] for symbol in symbols}, config)
    for symbol in symbols:
        files[symbol] = [spreads.in_points(history, terms[symbol]) for history in files[symbol]]
    whole = {symbol: joined(histories, config.market.timeframe) for symbol, histories in files.items()}
    _check_overlap([one.main for one in whole.values()], len(symbols))
    watched = tuple(
        Watched(symbol, _plain(one.bars), one.main.source, tuple(map(_plain, one.finer)), one.notes)
        for symbol, one in whole.items()
        if symbol not in symbols
    )
    markets = [tradable(whole[symbol], terms[symbol], config.market.timeframe) for symbol in symbols]
    markets = Converter([one.main for one in whole.values()], start, end).converted(markets)
    markets[0] = markets[0]._replace(notes=(*markets[0].notes, *table_notes))
    return [market._replace(also=watched) for market in markets]


def terms_of(history: HistoryFile, config: Config) -> Terms:
    return stated_terms(
        history.symbol, config, history.path, digits=history.digits, spread=spreads.usual_spread(history)
    )


def _terms(files: dict[str, list[HistoryFile]], config: Config) -> dict[str, Terms]:
    """Asks for all that are missing at once. An account's currency that was fetched is that of the others too."""
    fetched = {
        symbol: (history, saved)
        for symbol, histories in files.items()
        for history in histories
        if history.path and (saved := read_terms(history.path))
    }
    accounts = {saved.currency: history.source for history, saved in fetched.values()}
    if len(accounts) > 1 and not config.simulator.currency:
        origins = " and ".join(f"{source} in {currency}" for currency, source in accounts.items())
        raise UserError(f"The files were fetched from different accounts, {origins}: set simulator.currency.")
    currency = config.simulator.currency or next(iter(accounts), None)
    config = config.model_copy(update={"simulator": config.simulator.model_copy(update={"currency": currency})})
    terms: dict[str, Terms] = {}
    unknown: dict[str, str] = {}
    for symbol, histories in files.items():
        try:
            history = fetched[symbol][0] if symbol in fetched else histories[0]
            terms[symbol] = terms_of(history._replace(symbol=symbol), config)
        except TermsUnknown as error:
            unknown |= error.tables
    if unknown:
        raise TermsUnknown(unknown)
    return terms


def tradable(whole: Joined, terms: Terms, timeframe: str) -> Market:
    main, bars, notes = whole.main, _plain(whole.bars), list(whole.notes)
    if main.seconds > TIMEFRAMES[timeframe]:
        name, times = length_name(main.seconds), bars["time"]
        raise UserError(
            f"{main.source}: its {name} bars ({len(bars):,} from {iso(times[0])} to {iso(times[-1])}) are coarser "
            f'than the timeframe, {timeframe}: set market.timeframe = "{name}", or export finer bars.'
        )
    notes += spreads.charge_missing(bars, terms, main.source)
    finer = tuple(spreads.borrowing(_plain(layer), bars) for layer in whole.finer)
    notes += check_genuine(bars, terms, main.source)
    if "volume" in main.missing:
        notes.append("No volume in the file: a model trained on it cannot use volume.")
    columns = {name: whole.bars[name] for name in whole.bars.dtype.names or () if name not in ROLES}
    return Market(terms.symbol, bars, terms, main.source, main.synthetic, tuple(notes), finer, columns=columns)


def _plain(bars: Bars) -> Bars:
    """Without any further columns."""
    return bars if bars.dtype == BAR else bars[list(BAR.names or ())].astype(BAR)


def _check_overlap(histories: Sequence[HistoryFile], traded: int) -> None:
    """The first so many are traded. Each history must share some time with another that is."""
    for history in histories:
        first, last = history.bars["time"][[0, -1]]
        others = [other for other in histories[:traded] if other is not history]
        if others and not any(first <= one.bars["time"][-1] and one.bars["time"][0] <= last for one in others):
            raise UserError(
                f"{history.span}, and {others[0].span}. They do not overlap: give files of the same dates, or leave "
                "one out."
            )
