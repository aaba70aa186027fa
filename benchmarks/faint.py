"""How much of a faint edge do the learners keep out of sample?

python -m benchmarks.faint           the screen alone and both learners, on every rule
python -m benchmarks.faint peers     a lasso and LightGBM beside them (needs the extra "peers"); takes --all-seeds
python -m benchmarks.faint noise     how many markets without an edge are traded
python -m benchmarks.faint ending    what is given back when an edge ends half-way through the test
python -m benchmarks.faint verdicts  how often `validate` finds an edge in nine years, and how often in noise

Each trains on six years and trades the next three, with one lot and a spread of 10 points.
"""

import sys
from collections.abc import Callable, Iterable
from itertools import product
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.faint_markets import RULES, SETTINGS, Faint, Rule, plant
from bot.config import load
from bot.models import training
from bot.research.replay import replay
from bot.research.validation import validate
from strategies.screen.forecast import LAST_SIDE

SEEDS = range(1, 6)
ALL_SEEDS = "--all-seeds" in sys.argv
"""Else a rule of several symbols gets only the first, since each takes minutes."""
NOISE = Rule(1, lambda past: 0.0)
OURS, PEERS = ("Screen alone", "Population", "EVD"), ("Lasso", "LightGBM")


def positions(faint: Faint, traders: Iterable[str], seed: int, *settings: str) -> dict[str, pd.DataFrame]:
    """Each trader's lots by bar and symbol."""
    config = load(None, [*SETTINGS, *settings])
    company = training.Company(config, faint.markets).before(faint.split)

    def learnt(strategy: str) -> pd.DataFrame:
        own = config.using(strategy)
        learners = {each.symbol: training.prepare(own, each, seed, company=company) for each in company.markets}
        decided = replay(own, faint.markets, learners, faint.split).decided
        rows = pd.DataFrame([(each.time, each.symbol, each.position) for each in decided])
        return rows.pivot(index=0, columns=1, values=2)

    def screened() -> pd.DataFrame:
        sides = 0 * faint.drift
        for market in company.markets:
            guide = training.Job(config, market, company=company).sight()
            if guide.is_proven(config.evd):
                guide.preview(training.Company(config, faint.markets).histories())
                sides[market.symbol] = guide.readings[:, LAST_SIDE]
        return sides

    def peer(name: str) -> pd.DataFrame:
        from benchmarks.faint_peers import lots

        return lots(faint, name)

    ours = {"Screen alone": screened, "Population": lambda: learnt("genetic"), "EVD": lambda: learnt("evd")}
    return {name: ours[name]() if name in ours else peer(name) for name in traders}


def shares(names: Iterable[str], make: Callable[[str, int], Faint], traders: Iterable[str], *settings: str) -> None:
    """Of the oracle's Sharpe ratio: the median of the seeds, and the lowest."""
    print(f"| Planted rule | Oracle's Sharpe ratio | {' | '.join(traders)} |\n|---|---{'|---' * len([*traders])}|")
    for name in names:
        oracles, rows = [], []
        for seed in SEEDS:
            faint = make(name, seed)
            oracles.append(faint.oracle())
            held = positions(faint, traders, seed, *settings)
            rows.append([faint.sharpe(lots) / oracles[-1] for lots in held.values()])
            if faint.markets[1:] and not ALL_SEEDS:
                break
        cells = [f"{median(each):.0%} ({min(each):.0%})" for each in zip(*rows, strict=True)]
        print(f"| {name} | {median(oracles):.1f} | {' | '.join(cells)} |", flush=True)


def noise(markets: Iterable[Faint]) -> None:
    """Both learners stand on the same proof, so one count serves."""
    config, found, traded = load(None, SETTINGS), [], []
    for faint in markets:
        company = training.Company(config, faint.markets).before(faint.split)
        proofs = [company.screening(market.symbol, config.evd).evidence for market in faint.markets]
        found.append(any(proof.found for proof in proofs))
        traded.append(any(proof.suffices(config.evd) for proof in proofs))
    print(f"Of {len(found)} markets of noise, a pattern was found in {sum(found)}, and {sum(traded)} were traded.")


def ending(names: Iterable[str], make: Callable[[str, int], Faint], traders: Iterable[str] = OURS[1:]) -> None:
    """Medians of the months until it trades no more, and of the costs after the end as a share of the gain before."""
    print(f"| Planted rule | {' | '.join(traders)} |\n|---{'|---' * len([*traders])}|")
    for name in names:
        rows = []
        for seed in SEEDS:
            faint = make(name, seed)
            end = faint.drift.index[faint.drift.any(axis=1)][-1]
            rows.append([_aftermath(faint, lots, end) for lots in positions(faint, traders, seed).values()])
        cells = [f"stops after {months:.0f} months, gives back {lost:.0%}" for months, lost in np.median(rows, axis=0)]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def verdicts(names: Iterable[str], seeds: Iterable[int]) -> None:
    """Of the population. EVD stands on the same screen."""
    found, oracles = [], []
    for name, seed in product(names, seeds):
        faint = plant(RULES.get(name, NOISE), seed)
        with TemporaryDirectory() as folder:
            config = load(None, [*SETTINGS, {"strategy": "genetic", "live": {"state_dir": folder}}])
            found.append(validate(config, faint.markets).verdict == "edge")
        oracles.append(faint.oracle() if name in RULES else 0.0)
    print(f"An oracle's Sharpe ratio of {min(oracles):.1f} to {max(oracles):.1f}: edge in {sum(found)} of {len(found)}")


def _aftermath(faint: Faint, lots: pd.DataFrame, end: int) -> tuple[float, float]:
    nets = faint.nets(lots)
    last = max([end, *lots.index[lots.any(axis=1)]])
    return (last - end) / 86_400 / 30.4, -nets.loc[end + 1 :].sum() / (nets.loc[:end].sum() or 1)


if __name__ == "__main__":
    if sys.argv[1:] == ["noise"]:
        for symbols, count in (1, 100), (8, 20):
            noise(plant(NOISE._replace(symbols=symbols), seed, years=6) for seed in range(count))
    elif sys.argv[1:] == ["ending"]:
        ending(list(RULES)[1:6:2], lambda name, seed: plant(RULES[name], seed, ends=7.5))
    elif sys.argv[1:] == ["verdicts"]:
        for name in list(RULES)[1:6:2]:
            verdicts([name], range(10))
        verdicts(["noise"], range(100))
    else:
        shares(RULES, lambda name, seed: plant(RULES[name], seed), OURS + PEERS * ("peers" in sys.argv))
