"""A challenge from start to finish: trade out of sample with a small risk, then play those days at each risk."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bot.config import Config
from bot.config.reading import SIZING
from bot.config.trading import Risk
from bot.journal.run import Run
from bot.market import money
from bot.market.market import Market
from bot.models.training import Stage, no_progress
from bot.research import trials
from bot.research.backtest import trade_unseen
from bot.research.challenge.days import days_of
from bot.research.challenge.odds import Odds, chances
from bot.research.search.optimization import Optimizer
from bot.research.validation import middle_walk

PERCENT, BALANCE = 0.1, 100_000.0
"""Of the replay: so small a risk compounds little."""
ANY_SIZE = {"volume_min": 1e-5, "volume_step": 1e-5, "volume_max": 1e9}
FEW_TRADES = 100


class Challenge(NamedTuple):
    odds: Odds
    run: Run
    config: Config
    """Of that run."""

    def figures(self) -> dict[str, Any]:
        """Ready for JSON."""
        odds, rows = self.odds, []
        for percent, *shares in odds.risks:
            own, by_luck, low, high = (
                {key.removesuffix("ed"): v for key, v in each._asdict().items()} for each in shares
            )
            rest = {"by_luck": by_luck, "interval": {key: [low[key], high[key]] for key in own}}
            rows.append({"percent": percent, **own, "pass_by_luck": by_luck["pass"], **rest})
        return {"risks": rows, "rules": odds.rules, "days": odds.days, "trades": odds.trades, "notes": odds.notes}

    def headline(self) -> dict[str, float]:
        return {f"pass at {each.percent:g}%": each.outcome.passed for each in self.odds.risks}


def challenge(config: Config, markets: Sequence[Market], seed: int = 0, stage: Stage = no_progress) -> Challenge:
    notes = list(_assumptions(config, markets))
    small = _at_a_small_risk(config)
    unrounded = [market._replace(terms=replace(market.terms, **ANY_SIZE)) for market in markets]  # type: ignore[arg-type]
    if any(config.for_symbol(market.symbol).model for market in markets):
        run = trade_unseen(small, unrounded, seed=seed, stage=stage).run
    else:
        tuned = {}
        if search := trials.latest_search(config, markets[0]):
            optimizer = Optimizer(config, markets, search.over, seed=seed, budget=search.budget)
            tuned = {fold: _at_a_small_risk(chosen) for fold, chosen in optimizer.choices(stage=stage).tuned.items()}
            notes.append("This strategy was optimized on these bars, so each fold has the settings chosen before it.")
        with stage("Walking forward") as progress:
            run, trained = middle_walk(small, unrounded, seed, progress, tuned)
        if not trained:
            notes.append("If the strategy was written or tuned with these bars in view, its odds are too good.")
    days, rules = days_of(run, markets, small, PERCENT), config.challenge
    risks = [chances(days, rules, percent, seed) for percent in rules.risk_percents]
    notes += _doubts(config, markets, run)
    notes.append(f"The odds are scaled from one run that risks {PERCENT:g}% of {BALANCE:,.0f} on each trade.")
    return Challenge(Odds(rules, len(days.close), len(run.trades), risks, notes), run, small)


def _at_a_small_risk(config: Config) -> Config:
    """With no limit of the bot's own, and with a stop, since that is what a risk is measured by."""
    usual_stop = Risk().stop_atr
    changes = {"percent": PERCENT, "lots": None, "stop_atr": config.risk.stop_atr or usual_stop}
    symbols = {}
    for name, own in config.symbols.items():
        risk = {key: value for key, value in own.risk.items() if key not in SIZING and (value or key != "stop_atr")}
        symbols[name] = own.model_copy(update={"risk": risk})
    tables = {"risk": config.risk.without_limits().model_copy(update=changes), "symbols": symbols}
    return config.model_copy(update=tables | {"simulator": config.simulator.model_copy(update={"balance": BALANCE})})


def _assumptions(config: Config, markets: Sequence[Market]) -> Iterator[str]:
    if not all(config.for_symbol(market.symbol).risk.stop_atr for market in markets):
        yield f"A risk per trade needs a stop, so risk.stop_atr = {Risk().stop_atr:g} stands in for 0."


def _doubts(config: Config, markets: Sequence[Market], run: Run) -> Iterator[str]:
    if not len(trades := run.trades):
        yield "It made no trade on the unseen bars, so it neither passes nor fails."
        return
    if len(trades) < FEW_TRADES:
        yield f"{len(trades)} trades prove little: go by the intervals."
    terms = {market.symbol: market.terms for market in markets}
    rows = zip(trades["symbol"], trades["lots"], trades["entry_price"], strict=True)
    usual = np.median([lots * price * money.price_value(terms[symbol], price) for symbol, lots, price in rows])
    if (cap := config.risk.max_leverage) and (most := cap * BALANCE * PERCENT / usual) < max(
        config.challenge.risk_percents
    ):
        yield f"Above a risk of {most:.2g}%, most trades need more leverage than risk.max_leverage = {cap:g} allows."
