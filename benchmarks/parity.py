"""The real `live` command against `replay` over the same 1,000 bars, with the bot killed in between.

Plans need a poll at each price within a bar, so for them the live bot is polled by hand, in this process.

python -m benchmarks.parity
"""

import os
import random
import tempfile
from pathlib import Path

from loguru import logger

from bot.cli.init import EXAMPLES
from bot.config import load
from bot.data.demo import planted_market, trend
from bot.journal.run import read_run
from bot.research.backtest import trade_unseen
from tests.brokers.markets import walk
from tests.fake_terminal import FakeTerminal
from tests.live.learners import facts, unproven_model
from tests.live.parity import differences
from tests.live.rig import ROOT, Bench, Command
from tests.live.soak import PLANNING

TRAINED, BARS, KILLS = 3000, 1000, 8


def compare(strategy, folder):
    market = planted_market(trend, load(), 1, TRAINED + BARS)
    model = unproven_model(strategy, market._replace(bars=market.bars[:TRAINED]), folder)
    kills = random.Random(0).sample(range(1, BARS), KILLS)
    start = int(market.bars["time"][TRAINED])
    with FakeTerminal([market], start=start) as terminal, Command(terminal, folder, "--model", model) as bot:
        assert bot.start().settle(), bot.output
        for bar in range(1, BARS):
            if bar in kills:
                bot.kill()
                bot.start()
            bot.bars(1)
    live, again = facts(read_run(bot.folder.path)), facts(trade_unseen(load().using(model=model), [market]).run)
    assert live == again, f"{strategy}: live and replay differ"
    assert len(live[1]) >= 50, f"{strategy}: too few trades to tell"
    print(f"{strategy}: the same {len(live[0]):,} decisions and {len(live[1])} trades, with {KILLS} kills")


def compare_plans(strategy, folder):
    market = walk(6000 + BARS + 1, seed=2)
    with FakeTerminal([market], start=int(market.bars["time"][6000])) as terminal:
        os.environ.update(terminal.environment())
        bench = Bench(terminal, folder, {"strategy": str(strategy)}, "risk.lots=0.1")
        trades, different, doubtful = differences(bench, market, BARS, kill_every=BARS // KILLS)
        bench.stop()
    print(f"{Path(strategy).name}: {trades} trades with {bench.kills} kills", *different, sep="\n", flush=True)
    print(f"The replay counted {doubtful} against the trader, where the terminal has one order of prices.")
    return len({trade[0] for trade in different}) > doubtful


if __name__ == "__main__":
    logger.remove()
    files = [PLANNING, *(ROOT / "strategies" / "examples" / f"{name}.py" for name in EXAMPLES)]
    with tempfile.TemporaryDirectory() as folder:
        assert not sum(compare_plans(file, Path(folder, str(place))) for place, file in enumerate(files))
    for strategy in "genetic", "evd":
        with tempfile.TemporaryDirectory() as folder:
            compare(strategy, Path(folder))
