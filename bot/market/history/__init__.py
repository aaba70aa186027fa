"""History files."""

from pathlib import Path

import numpy as np
import pandas as pd

from bot.config import Config
from bot.market.bars import BAR
from bot.market.catalogue import known_symbol, terms_for
from bot.market.market import Market

NAMES = {"adj close": "close", "tickvol": "volume", "tick_volume": "volume", "tickvolume": "volume", "datetime": "time"}


def load_market(spec: str, config: Config) -> Market:
    """Reads `[SYMBOL=]FILE`."""
    named, _, file = spec.rpartition("=")
    path = Path(file)
    symbol = named or known_symbol(path.name) or config.market.symbols[0]
    with path.open(encoding="utf-8") as text:
        table = pd.read_csv(path, sep="\t" if "\t" in text.readline() else ",")
    table = table.rename(columns=lambda name: name.strip("<>").lower()).rename(columns=NAMES)
    table["time"] = pd.to_datetime(table["date"] + " " + table["time"] if "date" in table else table["time"])
    bars = np.zeros(len(table), BAR)
    for name in BAR.names or ():
        bars[name] = table[name].to_numpy("datetime64[s]").astype(int) if name == "time" else table[name]
    return Market(symbol, bars, terms_for(symbol, config, path), str(path))
