"""Downloads history for replay."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from bot.brokers.mt5.broker import Mt5Broker
from bot.brokers.mt5.download import download
from bot.brokers.port import Unavailable
from bot.cli import options
from bot.data.saved_terms import terms_path
from bot.market.bars import iso
from bot.market.gaps import find_gaps
from kernels.errors import UserError

GAPS_SHOWN = 20


def command(
    symbols: Annotated[
        list[str] | None, typer.Argument(metavar="[SYMBOL]...", help="Default: market.symbols.", show_default=False)
    ] = None,
    out: Annotated[Path, typer.Option(metavar="PATH", help="A folder, or for one symbol a .csv file.")] = Path("data"),
    bars: Annotated[int, typer.Option(metavar="N", min=1, max=10**7, help="The most bars to ask for.")] = 10**6,
    config_file: options.ConfigFile = None,
    overrides: options.Overrides = None,
    json: options.Json = False,
) -> None:
    """Download closed bars and the broker's terms, for replay to use. Adds to an earlier download."""
    config = options.configure(config_file, overrides)
    names, one_file = symbols or list(config.market.symbols), out.suffix.lower() == ".csv"
    if one_file and len(names) > 1:
        raise UserError(f"{len(names)} symbols do not fit in {out}: give --out a folder")
    results = {}
    with Mt5Broker(config, reading=True) as broker:
        for symbol in names:
            name = re.sub(r'[<>:"/\\|?*=]', "_", symbol)
            path = out if one_file else out / f"{name}_{config.market.timeframe}.csv"
            try:
                results[symbol] = _fetch(broker, symbol, path, bars)
            except Unavailable as error:
                raise UserError(f"{symbol} could not be fetched. {error}") from None
            if not json:
                _show(symbol, results[symbol])
    if json:
        options.print_json({"symbols": results})


def _fetch(broker: Mt5Broker, symbol: str, path: Path, most: int) -> dict[str, Any]:
    bars, added, terms, limited = download(broker, symbol, path, most)
    span = {"bars": len(bars), "added": added, "first": iso(bars["time"][0]), "last": iso(bars["time"][-1])}
    gaps = find_gaps(bars, broker.chart(symbol).seconds)
    holes = [{"after": iso(gap.after), "before": iso(gap.before), "missing": gap.missing} for gap in gaps]
    return {"file": path, **span, "limited": limited, "gaps": holes, "terms": terms}


def _show(symbol: str, result: dict[str, Any]) -> None:
    terms, holes = result["terms"], result["gaps"]
    print("{0}: {bars:,} bars, {added:,} of them new, from {first} to {last}, in {file}".format(symbol, **result))
    print(
        f"  Terms in {terms_path(result['file'])}: contract {terms.contract_size:,.10g}, "
        f"lots from {terms.volume_min:g}, leverage {terms.leverage:g}, "
        f"swap {terms.swap_long:g} and {terms.swap_short:g} points, spread floor {terms.min_spread_points:g} points"
    )
    print("  A terminal states no commission: if this account pays one, set costs.commission.")
    if result["limited"]:
        print("  For older bars, raise Tools > Options > Charts > Max bars in chart, and restart the terminal.")
    print(f"  Gaps: {len(holes) or 'none'}" + (f"; the longest {GAPS_SHOWN}:" if len(holes) > GAPS_SHOWN else ""))
    for hole in sorted(holes, key=lambda hole: -hole["missing"])[:GAPS_SHOWN]:
        print("    {missing:,} bars are missing after {after}".format(**hole))
