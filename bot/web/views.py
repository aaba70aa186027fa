"""What the dashboard shows of the live bot: panels as HTML, and the numbers behind its charts."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from bot.engine.records import EventKind
from bot.journal.folder import StateFolder
from bot.journal.recent import RecentJournal
from bot.journal.wording import HALT_EVENTS, WARNINGS, event_text
from bot.live.status import notices, read_status
from bot.market.market import Market
from bot.research.report import charts
from bot.research.report.facts import file_name, with_reasons
from bot.research.report.pages import duration, templates
from kernels.errors import UserError

BARS = 2000
DEALS = 600
EVENTS = 100
MODEL_EVENTS = (EventKind.TRAINING, EventKind.NEW_MODEL, EventKind.MODEL_STAYS)

_PAGES = templates(Path(__file__).with_name("page"))
_PAGES.filters |= {"event_text": event_text, "file_name": file_name, "duration": duration}


def render(page: str, **values: Any) -> str:
    return _PAGES.get_template(page).render(values)


def now(folder: StateFolder) -> dict[str, Any]:
    """Is asked every second or two. The charts are fetched only when `edition` changes."""
    try:
        status = read_status(folder)
        with RecentJournal(folder) as journal:
            state, edition = journal.state, journal.edition()
            events, models = journal.events(EVENTS), journal.events(EVENTS, MODEL_EVENTS)
    except UserError as problem:
        return {"panels": render("no_journal.html", problem=problem), "edition": "", "digits": {}, "levels": []}
    digits = {symbol: terms.digits for symbol, terms in state.accounts.terms.items()}
    panels = render(
        "panels.html",
        status=status,
        notices=list(notices(status)),
        timeframe=state.purpose.timeframe,
        digits=digits,
        events=[event for event in events if event.kind not in MODEL_EVENTS],
        models=models,
        grave={*HALT_EVENTS, *WARNINGS},
    )
    return {"panels": panels, "edition": edition, "digits": digits, "levels": list(_levels(status))}


def _levels(status: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    for held in status["positions"]:
        prices = {"entry": held["price"], "stop": held["stop"], "target": held.get("target")}
        for kind, price in prices.items():
            if price:
                yield {"symbol": held["symbol"], "kind": kind, "label": kind, "price": price}
    for order in status.get("resting", ()):
        label = "buy at" if order["lots"] > 0 else "sell at"
        yield {"symbol": order["symbol"], "kind": "order", "label": label, "price": order["price"]}


def history(folder: StateFolder) -> dict[str, Any]:
    with RecentJournal(folder) as journal:
        opening, (times, results) = journal.state.accounts.opening, journal.results()
        trades = with_reasons(journal.last_trades(DEALS)).drop(columns="number")
    return {"equity": [charts.equity("", times, opening + results, opening)], "trades": charts.trade_table(trades)}


def chart(folder: StateFolder, symbol: str) -> dict[str, Any]:
    with RecentJournal(folder) as journal:
        state = journal.state
        if symbol not in state.accounts.terms:
            raise UserError(f"The journal has no {symbol}.")
        market = Market(symbol, journal.bars(symbol, BARS), state.accounts.terms[symbol], "the live journal")
        decided = journal.decisions(symbol, BARS)
    return charts.candles(market, state.purpose.timeframe, decided)
