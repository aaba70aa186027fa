"""What doing nothing, and buying and holding, made on the same bars as a run."""

from collections.abc import Sequence
from math import inf

from bot.config import Config, SymbolSettings
from bot.config.trading import Risk
from bot.journal.run import Run
from bot.market import money
from bot.market.market import Market
from bot.research.replay import replay
from strategies.baselines import BASELINES

FLAT, HOLD = "flat", "buy and hold"


def baselines(config: Config, markets: Sequence[Market], run: Run) -> dict[str, Run]:
    """The holder pays the same costs, but has no stop and no loss limit: one who is stopped out is not holding."""
    flat = Run(run.balance, run.currency, 0.0, run.end, [], [], [])
    if not run.decided:
        return {FLAT: flat}
    risk = Risk(stop_atr=0, daily_loss_percent=0, max_drawdown_percent=0, quiet_hours=config.risk.quiet_hours)
    symbols = {market.symbol: SymbolSettings(risk={"lots": _lots(config, market, run)}) for market in markets}
    simulator = config.simulator.model_copy(update={"balance": run.balance})
    holding = config.model_copy(update={"risk": risk, "symbols": symbols, "simulator": simulator})
    holders = {market.symbol: BASELINES["hold"](0) for market in markets}
    return {FLAT: flat, HOLD: replay(holding, markets, holders, run.decided[0].time, run.decided[-1].time + 1)}


def _lots(config: Config, market: Market, run: Run) -> float:
    """The run's usual size, which the limits may have cut below the configured one."""
    risk = config.for_symbol(market.symbol).risk
    sizes = run.trades["lots"][run.trades["symbol"] == market.symbol]
    unit = inf if risk.percent else risk.lots or market.terms.volume_min
    usual = money.round_lots(market.terms, min(sizes.median(), unit)) if len(sizes) else risk.lots
    return usual or market.terms.volume_min
