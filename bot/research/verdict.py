"""Whether a result is more than luck, and one that a real market could give. An edge has to pass every check."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bot.config.market import MarketSettings
from bot.journal.run import COSTS, Run
from bot.market import mirages
from bot.market import money as arithmetic
from bot.market.bars import TIMEFRAMES
from bot.market.market import Market
from bot.market.rollover import HOUR, rollovers
from bot.research import statistics
from bot.research.summary import daily, days_a_year, money, results, summarise

LEVEL = 0.01
FEWEST_TRADES = 30
FEWEST_DAYS = 30
UNREAL_SHARPE = 4
"""One symbol's bars and a retail account's costs allow nothing near this."""
DAYS_TO_RULE_OUT_LUCK = 260


class LuckTests(NamedTuple):
    days: int
    interval: tuple[float, float]
    """Bootstrap bounds on the net profit, each wrong with probability `LEVEL`."""
    trials: int
    deflated_sharpe: float
    random_timing_p: float
    """How often the same trades did as well when placed at random."""
    double_cost_net_profit: float
    rollover_hours: list[int]
    """In most weeks: summer time moves them on some clocks."""
    without_rollover: tuple[float, float] | None
    """The interval with those hours left out; None if the strategy sent no order in them."""
    smallest_sharpe: float = 0.0
    """That so many days could have shown, after so many trials."""
    without_spikes: tuple[float, float] | None = None
    """The interval with the spikes left out; None if the strategy gained nothing on them."""


class Check(NamedTuple):
    name: str
    passed: bool
    reason: str


def weigh(run: Run, markets: Sequence[Market], settings: MarketSettings, trials: int) -> LuckTests:
    bars = results(run)
    days = daily(bars).to_numpy()
    # Among worthless strategies the Sharpe ratio varies by 1 / days. The trials' own variance would also count
    # their real differences, so that one try of a ruinous setting would bury any later edge.
    deflated = statistics.deflated_sharpe(
        statistics.sharpe(days), len(days), trials, 1 / len(days), *statistics.shape(days)
    )
    seconds, zone = TIMEFRAMES[settings.timeframe], settings.server_timezone
    hour = int(np.bincount(rollovers(markets[0].bars["time"], seconds, zone) // HOUR).argmax())
    without_rollover = without_spikes = None
    at_rollover, spikes = np.zeros((2, len(bars)), bool)
    for market in markets:
        times = market.bars["time"]
        orders = [fill.time for fill in run.fills if fill.cause == "signal" and fill.symbol == market.symbol]
        if mirages.trades_rollover(times, seconds, zone, np.array(orders, np.int64)):
            at_rollover |= _among(bars, times[mirages.at_rollover(times, seconds, zone)])
        spikes |= _among(bars, times[mirages.at_spikes(market.bars)])
    if at_rollover.any():
        without_rollover = _interval_without(bars, at_rollover)
    if bars[spikes].sum() > 0:
        without_spikes = _interval_without(bars, spikes)
    paid = float(run.trades[list(COSTS)].clip(lower=0).to_numpy().sum())
    return LuckTests(
        days=len(days),
        interval=statistics.total_interval(days, LEVEL),
        trials=trials,
        deflated_sharpe=deflated,
        random_timing_p=_random_timing_p(run, markets),
        double_cost_net_profit=round(run.net_profit - paid, 2),
        rollover_hours=[(hour - 1 + later) % 24 for later in range(mirages.ROLLOVER_HOURS)],
        without_rollover=without_rollover,
        without_spikes=without_spikes,
        smallest_sharpe=statistics.smallest_sharpe(len(days) / days_a_year(daily(bars)), trials, LEVEL),
    )


def _among(bars: pd.Series, times: np.ndarray) -> np.ndarray:
    return bars.index.isin(times.astype("datetime64[s]"))


def _interval_without(bars: pd.Series, left_out: np.ndarray) -> tuple[float, float]:
    return statistics.total_interval(daily(bars.where(~left_out, 0.0)).to_numpy(), LEVEL)


def _random_timing_p(run: Run, markets: Sequence[Market]) -> float:
    """Equal sides, sizes and holding times pay equal costs and ride the same trend, so only timing is compared."""
    totals = np.zeros(statistics.DRAWS)
    for seed, market in enumerate(markets):
        bars, trades = market.between(run.decided[0].time).bars, run.trades[run.trades["symbol"] == market.symbol]
        if len(trades):
            entries, exits = (
                bars["time"].searchsorted(trades[f"{end}_time"].astype("int64")) for end in ("entry", "exit")
            )
            value = arithmetic.tables(bars, market.terms, rates=market.rates).price_value
            sizes = np.where(trades["side"] == "long", trades["lots"], -trades["lots"])
            moves = np.diff(bars["open"], append=bars["close"][-1]) * value
            totals += statistics.random_timing(moves, sizes, (exits - entries).clip(1), seed)
    return (1 + int((totals >= run.trades["gross"].sum()).sum())) / (1 + len(totals))


def checks(run: Run, hold: Run, folds: Sequence[float], evidence: LuckTests) -> list[Check]:
    own, holder = summarise(run), summarise(hold)
    if not own.trades:
        return [Check("Enough trades", False, f"It made no trade in {evidence.days:,} days: nothing was won or lost.")]
    low, high = evidence.interval
    sure = 1 - LEVEL
    won, lost = sum(net > 0 for net in folds), sum(net < 0 for net in folds)
    sharpe, held = own.sharpe or 0.0, holder.sharpe or 0.0
    tried = "the only setting or search" if evidence.trials == 1 else f"one of {evidence.trials:,} settings"
    found = [
        Check(
            "Enough trades",
            own.trades >= FEWEST_TRADES and evidence.days >= FEWEST_DAYS,
            f"It closed {own.trades:,} in {evidence.days:,} trading days. "
            f"A test needs {FEWEST_TRADES} trades and {FEWEST_DAYS} days.",
        ),
        Check(
            "Beats staying flat",
            low > 0,
            f"It made {money(own.net_profit)} {run.currency} after costs. Luck allows anything from {money(low)} "
            f"to {money(high)} ({1 - 2 * LEVEL:.0%} bootstrap interval), and all of that must be profit.",
        ),
        Check(
            "Survives the search",
            evidence.deflated_sharpe >= sure,
            f"As {tried} tried on this data, its deflated Sharpe ratio is {_floored(evidence.deflated_sharpe)}. "
            f"It must reach {sure}.",
        ),
        Check(
            "Beats random timing",
            evidence.random_timing_p <= LEVEL,
            f"The same trades at random times did as well in {evidence.random_timing_p:.2%} of draws. "
            f"{LEVEL:.0%} is allowed.",
        ),
        Check("Beats buy and hold", sharpe > held, f"Its Sharpe ratio is {sharpe:.2f} against {held:.2f} for holding."),
        Check(
            "Holds over time",
            won > lost,
            f"It won in {won} and lost in {lost} of {len(folds)} folds, and must win in more than it loses.",
        ),
    ]
    if evidence.without_rollover:
        low, high = evidence.without_rollover
        start, *_, last = evidence.rollover_hours
        reason = (
            f"It trades at the rollover, at spreads that no account is offered. Without the hours from {start:02}:00 "
            f"to {last:02}:59 the interval is {money(low)} to {money(high)}, and all of that must be profit."
        )
        found.append(Check("No rollover mirage", low > 0, reason))
    if evidence.without_spikes:
        low, high = evidence.without_spikes
        reason = (
            "It gains on spikes that are gone a bar later, as bad ticks are. Without them the interval is "
            f"{money(low)} to {money(high)}, and all of that must be profit."
        )
        found.append(Check("Not from bad ticks", low > 0, reason))
    return found


def realism(run: Run, markets: Sequence[Market], evidence: LuckTests) -> list[Check]:
    """Whether a real market could have offered these prices and this profit. Generated ones need not."""
    if all(market.synthetic for market in markets) or not len(run.trades):
        return []
    lift = "If the prices are generated on purpose, set market.synthetic = true."
    named = {f"{market.symbol}: " * (len(markets) > 1): mirages.smoothing(market.bars) for market in markets}
    if smoothed := next((f"{name}{sign}" for name, sign in named.items() if sign), None):
        prices = Check("Real prices", False, f"{smoothed} Use the broker's own bars. {lift}")
    else:
        prices = Check("Real prices", True, "One move tells no more of the next than in real markets.")
    sharpe = _highest_sharpe(run) if len(markets) > 1 else summarise(run).sharpe or 0.0
    if sharpe <= UNREAL_SHARPE or evidence.interval[0] <= 0:
        return [prices, Check("Believable profit", True, "Its result is one that a real market can give.")]
    luck = " Over so few days it may also be a lucky spell." * (evidence.days < DAYS_TO_RULE_OUT_LUCK)
    reason = (
        f"Its Sharpe ratio{' in one symbol' * (len(markets) > 1)} is {sharpe:.2f}, "
        f"and over {UNREAL_SHARPE} is far outside any real market. Look for "
        "look-ahead, such as another file read one bar early, for smoothed prices, and for costs left out."
        f"{luck} {lift}"
    )
    return [prices, Check("Believable profit", False, reason)]


def _highest_sharpe(run: Run) -> float:
    """Of any one symbol, by the days on which its trades closed. Several together may rightly have a higher one."""
    days = daily(results(run))
    closed = (daily(own.set_index("exit_time")["net"]) for _, own in run.trades.groupby("symbol"))
    ratios = [statistics.sharpe(own.reindex(days.index, fill_value=0.0).to_numpy()) for own in closed]
    return max(ratios) * days_a_year(days) ** 0.5


def _floored(confidence: float) -> str:
    """Rounded down, so that a near miss does not read as the mark itself."""
    return f"{int(confidence * 1000) / 1000:.3f}"


def cautions(run: Run, folds: Sequence[float], seeds: Sequence[float], evidence: LuckTests) -> list[str]:
    """What a trader should know of a profit, although it does not decide the verdict."""
    if run.net_profit <= 0:
        return []
    losers, stopped = sum(net <= 0 for net in seeds), int((run.halts["kind"] == "drawdown").sum())
    worries = {
        "At double cost the profit is gone, so check your broker's real costs.": evidence.double_cost_net_profit <= 0,
        "The latest fold made no profit: whatever worked may have faded.": folds[-1] <= 0,
        f"{losers} of {len(seeds)} seeds made no profit, so one trained model may well not.": losers > 0,
        f"Drawdown halts: {stopped}. The test went on after each; live trading would wait for `resume`.": stopped > 0,
    }
    return [worry for worry, applies in worries.items() if applies]
