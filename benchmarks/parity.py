"""The real `live` command against `replay` over the same 1,000 bars, with the bot killed in between.

python -m benchmarks.parity
"""

import random
import tempfile
from pathlib import Path

from bot.config import load
from bot.data.demo import planted_market, trend
from bot.journal.run import read_run
from bot.research.backtest import trade_unseen
from tests.fake_terminal import FakeTerminal
from tests.live.learners import facts, unproven_model
from tests.live.rig import Command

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


if __name__ == "__main__":
    for strategy in "genetic", "evd":
        with tempfile.TemporaryDirectory() as folder:
            compare(strategy, Path(folder))
