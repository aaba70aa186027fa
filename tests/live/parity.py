"""Trades the same bars live, with kills, and in a replay."""

import random

from bot.live.lineup import load_strategies
from bot.research.replay import replay

COLUMNS = ["side", "lots", "entry_price", "exit_price", "stop", "target", "cause", "net"]


def differences(bench, history, bars, kill_every=12):
    """The number of trades, those that only one side has, and how many the replay counted against the trader."""
    terminal, luck, start = bench.terminal, random.Random(1), bench.terminal.broker.time

    def settle():
        if bench.bot and luck.random() < 1 / (4 * kill_every):
            bench.kills += 1
            bench.stop()
        assert bench.settle(), bench.told[-5:]

    for _ in range(bars):
        settle()
        while terminal.tick():
            settle()
        terminal.advance()
    end = terminal.broker.time
    replayed = replay(bench.config, [history], load_strategies(bench.config, 0), start, end)
    again, doubtful = replayed.trades, replayed.doubtful
    live, again = (
        {(trade.entry_time.floor("h"), *(getattr(trade, key) for key in COLUMNS)) for trade in trades.itertuples()}
        for trades in (bench.run().trades, again[again["cause"] != "end"])
    )
    different = [(*trade, "live") for trade in live - again] + [(*trade, "replay") for trade in again - live]
    return len(live), sorted(different), doubtful
