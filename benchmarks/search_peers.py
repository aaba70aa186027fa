"""The search of `benchmarks.search` on RaptorBT and vectorbt. It prints their seconds as JSON.

It needs nothing of the bot's, so it can run in another Python: RaptorBT has no build for 3.14.
"""

import json
import sys
import timeit
import warnings

import numpy as np
import pandas as pd
import raptorbt
import vectorbt

warnings.simplefilter("ignore")
saved = np.load(sys.argv[1])
bars, prices = saved["bars"], ("open", "high", "low", "close")
exits = [(stop, target) for stop in saved["stops"] for target in saved["targets"]]


def crossings():
    close = pd.Series(bars["close"])
    means = {period: close.rolling(period).mean().to_numpy() for period in (*saved["fast"], *saved["slow"])}
    sides = [means[fast] > means[slow] for fast in saved["fast"] for slow in saved["slow"]]
    return [(up & ~np.roll(up, 1), ~up & np.roll(up, 1)) for up in sides]


def on_raptorbt():
    columns = [np.ascontiguousarray(bars[price]) for price in prices]
    items = [raptorbt.BatchSingleItem(str(number), *pair) for number, pair in enumerate(crossings())]
    for stop, target in exits:
        config = raptorbt.BacktestConfig(fees=5e-5)
        config.set_fixed_stop(stop)
        config.set_fixed_target(target)
        raptorbt.batch_single_backtest(bars["time"] * 10**9, *columns, np.ones(len(bars)), items, config)


def on_vectorbt():
    buys, sells = (np.asfortranarray(np.transpose(side)) for side in zip(*crossings(), strict=True))
    given = {price: bars[price][:, None] for price in prices} | {"entries": buys, "exits": sells}
    for stop, target in exits:
        vectorbt.Portfolio.from_signals(**given, sl_stop=stop, tp_stop=target, fees=5e-5, freq="h").sharpe_ratio()


peers = {"RaptorBT": on_raptorbt, "vectorbt": on_vectorbt}
print(json.dumps({name: min(timeit.repeat(work, number=1, repeat=2)) for name, work in peers.items()}))
