"""The answers to /positions and /today."""

import io
from collections.abc import Iterator
from typing import NamedTuple

from bot.journal.folder import StateFolder
from bot.journal.recent import RecentJournal
from bot.live.status import describe, open_positions, read_status
from bot.market.bars import DAY, iso
from strategies.base import Floats

MOST_DEALS = 10_000
LISTED_TRADES = 10


class DayReport(NamedTuple):
    lines: list[str]
    picture: bytes | None


def positions(folder: StateFolder) -> Iterator[str]:
    status = read_status(folder)
    if not status["alive"]:
        yield next(describe(status)) + " This is what it last saw."
    yield open_positions(status) or "No position is open."


def today(folder: StateFolder) -> DayReport:
    """Of the day that the daily loss limit counts."""
    status = read_status(folder)
    lines = [] if status["alive"] else [next(describe(status))]
    if "today" not in status:
        return DayReport([*lines, "The bot has not seen the account yet."], None)
    with RecentJournal(folder) as journal:
        start = journal.state.marks.day_end - DAY
        (times, results), trades = journal.results(start), journal.last_trades(MOST_DEALS).trades
    closed, currency = trades[trades["exit_time"] >= iso(start)], status["currency"]
    lines += [
        f"Today, up to {iso(status['time'])[:16].replace('T', ' ')} on the broker's clock",
        f"The account: {status['today']:+,.2f} {currency}, with equity at {status['equity']:,.2f}",
        f"Trades closed: {len(closed)}, of which {(closed['net'] > 0).sum()} won, for {closed['net'].sum():+,.2f}",
    ]
    for trade in closed.tail(LISTED_TRADES).itertuples():
        lines.append(f"{trade.exit_time:%H:%M} {trade.symbol} {trade.side}, by {trade.cause}: {trade.net:+,.2f}")
    return DayReport(lines, _picture(times, results - results[0], currency, synthetic=status.get("synthetic", False)))


def _picture(times: Floats, gains: Floats, currency: str, synthetic: bool) -> bytes:
    from matplotlib.dates import DateFormatter  # slow to import
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 3.6), dpi=150, layout="constrained")
    axes, moments = figure.subplots(), times.astype("datetime64[s]")
    axes.plot(moments, gains, color="#2459d6", marker="o", markevery=[-1])
    for side, colour in (gains >= 0, "#087a53"), (gains <= 0, "#c62f3f"):
        axes.fill_between(moments, gains, where=side, interpolate=True, color=colour, alpha=0.15, linewidth=0)
    axes.axhline(0, color="#566477", linewidth=0.8)
    axes.xaxis.set_major_formatter(DateFormatter("%H:%M"))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#edf0f4")
    title = f"The bot's own trades today: {gains[-1]:+,.2f} {currency}" + " (synthetic)" * synthetic
    axes.set_title(title, loc="left", parse_math=False)
    figure.savefig(png := io.BytesIO(), format="png")
    return png.getvalue()
