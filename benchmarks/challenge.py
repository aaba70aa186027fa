"""`challenge` against real replays from rolling starts, as a Markdown table. `python -m benchmarks.challenge`

Each replay starts on a fresh account, and the firm's rules are applied to its equity, hour by hour.
"""

import sys

import numpy as np
import pandas as pd

from bot.config import Config, load
from bot.data import demo
from bot.market.market import Market
from bot.models import training
from bot.research.challenge.attempts import challenge
from bot.research.replay import replay

YEARS, DAYS, DAYS_APART = 30, 60, 15
RISKS = [0.5, 1, 2]
ENDS = "passed", "fail_daily", "fail_total", "out_of_time"
MOST_APART = 0.08
SETTINGS = {
    "strategy": "crossover",
    "risk": {"daily_loss_percent": 0, "max_drawdown_percent": 0, "max_leverage": 0},
    "simulator": {"balance": 1e6},
    "market": {"synthetic": True},
    "challenge": {"max_days": DAYS, "risk_percents": RISKS},
}


def attempt(config: Config, market: Market, first: int) -> str:
    start, end = market.bars["time"][[first, first + 24 * DAYS]].tolist()
    history = market._replace(bars=market.bars[first - 1000 : first + 24 * DAYS])
    run = replay(config, [history], {market.symbol: training.fixed("crossover")}, start, end)
    percent = pd.Series((run.equity["equity"].to_numpy() / config.simulator.balance - 1) * 100)
    today, rules = percent - percent[percent.index // 24 * 24].to_numpy(), config.challenge
    reached = percent >= rules.target_percent, today <= -rules.daily_loss_percent, percent <= -rules.max_loss_percent
    hours = [hit.idxmax() if hit.any() else np.inf for hit in reached]
    return ENDS[np.argmin([*hours, len(percent)])]


def main() -> int:
    config, gaps = load(None, [SETTINGS]), []
    market = demo.planted_market(lambda moves, hour: 0.004 * sum(moves[-24:]), config, 0, YEARS * demo.BARS_A_YEAR)
    midnights = np.flatnonzero(market.bars["time"] % 86_400 == 0)
    starts = midnights[50 : -DAYS - 1 : DAYS_APART].tolist()
    print(f"`challenge`, then {len(starts)} replays\n\n| Risk | Passes | Fails daily | Fails total | Out of time |")
    print("|---|---|---|---|---|")
    for risk in challenge(config, [market]).odds.risks:
        own = load(None, [SETTINGS, {"risk": {"percent": risk.percent}}])
        ends = [attempt(own, market, first) for first in starts]
        pairs = [(getattr(risk.outcome, end), ends.count(end) / len(ends)) for end in ENDS]
        print(f"| {risk.percent:g}% |", *(f"{said:.0%}, {seen:.0%} |" for said, seen in pairs), flush=True)
        gaps += [abs(said - seen) for said, seen in pairs]
    return int(max(gaps) > MOST_APART)


if __name__ == "__main__":
    sys.exit(main())
