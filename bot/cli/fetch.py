"""Downloads history for replay."""

from pathlib import Path
from typing import Annotated, Any

import typer

from bot.brokers.mt5.broker import Mt5Broker
from bot.brokers.mt5.download import Download, fetch
from bot.cli import options
from bot.data.saved_terms import terms_path
from bot.market.bars import TIMEFRAMES, iso
from bot.market.gaps import find_gaps
from kernels.errors import UserError

GAPS_SHOWN = 20


def command(
    symbols: Annotated[
        list[str] | None, typer.Argument(metavar="[SYMBOL]...", help="Default: market.symbols.", show_default=False)
    ] = None,
    out: Annotated[Path, typer.Option(metavar="PATH", help="A folder, or for one symbol a .csv file.")] = Path("data"),
    bars: Annotated[int, typer.Option(metavar="N", min=1, max=10**7, help="The most bars to ask for.")] = 10**6,
    finer: Annotated[
        bool, typer.Option("--finer", help="Also the M1 bars, on which stops and limits then act.")
    ] = False,
    config_file: options.ConfigFile = None,
    overrides: options.Overrides = None,
    json: options.Json = False,
) -> None:
    """Download closed bars and the broker's terms, for replay to use. Adds to an earlier download.

    A symbol whose profit is in another currency brings the pair that converts it.
    """
    config = options.configure(config_file, overrides)
    names, timeframe = symbols or list(config.market.symbols), config.market.timeframe
    if out.suffix.lower() == ".csv" and len(names) > 1:
        raise UserError(f"{len(names)} symbols do not fit in {out}: give --out a folder")
    results = {}
    with Mt5Broker(config, reading=True) as broker:
        for symbol in names:
            results[symbol] = _facts(*fetch(broker, symbol, timeframe, out, bars, finer=finer), TIMEFRAMES[timeframe])
            if not json:
                _show(symbol, results[symbol])
    if json:
        options.print_json({"symbols": results})


def _facts(own: Download, others: list[Download], seconds: int) -> dict[str, Any]:
    bars = own.bars
    span = {"bars": len(bars), "added": own.added, "first": iso(bars["time"][0]), "last": iso(bars["time"][-1])}
    gaps = [
        {"after": iso(gap.after), "before": iso(gap.before), "missing": gap.missing} for gap in find_gaps(bars, seconds)
    ]
    also = [{"file": other.path, "bars": len(other.bars), "first": iso(other.bars["time"][0])} for other in others]
    limited = any(each.limited for each in (own, *others))
    return {
        "file": own.path,
        **span,
        "limited": limited,
        "gaps": gaps,
        "terms": own.terms,
        "also": also,
        "notes": own.notes,
    }


def _show(symbol: str, result: dict[str, Any]) -> None:
    terms, holes = result["terms"], result["gaps"]
    print("{0}: {bars:,} bars, {added:,} of them new, from {first} to {last}, in {file}".format(symbol, **result))
    print(
        f"  Terms in {terms_path(result['file'])}: contract {terms.contract_size:,.10g}, "
        f"lots from {terms.volume_min:g}, leverage {terms.leverage:g}, swap {terms.swap_long:g} and "
        f"{terms.swap_short:g} ({terms.swap_long_unit}), spread floor {terms.min_spread_points:g} points"
    )
    for other in result["also"]:
        print("  With it: {file}, {bars:,} bars from {first}".format(**other))
    for note in result["notes"]:
        print(f"  {note}")
    print("  A terminal states no commission: if this account pays one, set costs.commission.")
    if result["limited"]:
        print("  For older bars, raise Tools > Options > Charts > Max bars in chart, and restart the terminal.")
    print(f"  Gaps: {len(holes) or 'none'}" + (f"; the longest {GAPS_SHOWN}:" if len(holes) > GAPS_SHOWN else ""))
    for hole in sorted(holes, key=lambda hole: -hole["missing"])[:GAPS_SHOWN]:
        print("    {missing:,} bars are missing after {after}".format(**hole))
