"""Ticks the cycle over history, against the simulated broker."""

from collections.abc import Callable, Generator, Mapping, Sequence
from typing import ParamSpec

from bot.brokers.simulator.broker import SimulatedBroker
from bot.config import Config
from bot.engine.cycle import Cycle
from bot.engine.recorder import Recorder
from bot.engine.records import Decision, Event, Fill
from bot.journal.run import Run
from bot.market.market import Market
from kernels.errors import UserError
from strategies.base import LOOKBACK, Bars, Strategy

Arguments = ParamSpec("Arguments")


def ticks(
    config: Config,
    markets: Sequence[Market],
    strategies: Mapping[str, Strategy],
    start: int | None = None,
    end: int | None = None,
    *,
    afresh: bool = False,
    progress: Callable[[int, int], None] | None = None,
    upkeep: Callable[[Cycle], Callable[[], None]] | None = None,
) -> Generator[Cycle, None, Run]:
    """Trades the bars that open from `start` up to but without `end`, and closes what is open after the last.

    It pauses at the open of each bar, before the cycle has seen it.
    With `afresh`, a drawdown halt ends with the bar on which it came.
    `upkeep` is shown the cycle before it starts, and gives what to call after each bar's orders.
    """
    markets = [market._replace(bars=_within(market.bars, start, end)) for market in markets]
    broker = SimulatedBroker(markets, config.simulator, start, end)
    times = broker.times
    if not times:
        raise UserError("There are no bars between these dates.")
    journal = Recorder()
    cycle = Cycle(config, broker, {m.symbol: strategies[m.symbol] for m in markets}, journal, afresh=afresh, eager=True)
    for market in markets:
        cycle.desks[market.symbol].preview(market.bars)
    guard, marks = cycle.guard, cycle.guard.marks
    tend = upkeep(cycle) if upkeep else None
    for done, following in enumerate([*times[1:], 0]):
        symbols = broker.advance()
        yield cycle
        cycle.poll(symbols)
        if tend:
            tend()
        while broker.play(guard.floor, guard.ceiling):
            cycle.poll(())
        if following >= marks.day_end:
            cycle.poll(())  # the next day's loss is counted from this close
        if afresh and marks.halt == "drawdown" and not cycle.statement.ours:
            guard.lift(broker.time, cycle.statement.account.equity)
        if progress and done % 256 == 0:
            progress(done, len(times))
    broker.advance()
    cycle.close_out = "end"
    cycle.poll(())
    if progress:
        progress(len(times), len(times))
    accounts, records = journal.memory.accounts, journal.records
    outcome = accounts.opening, accounts.currency, round(cycle.statement.result, 2), broker.time + 1
    return Run(*outcome, records[Decision], records[Fill], records[Event], {m.symbol: m.bars for m in markets})


def _without_pauses(pausing: Callable[Arguments, Generator[Cycle, None, Run]]) -> Callable[Arguments, Run]:
    def run(*arguments: Arguments.args, **options: Arguments.kwargs) -> Run:
        steps = pausing(*arguments, **options)
        try:
            while True:
                next(steps)
        except StopIteration as finish:
            return finish.value

    return run


replay = _without_pauses(ticks)


def _within(bars: Bars, start: int | None, end: int | None) -> Bars:
    """The bars to trade, and those that the first decision looks back on."""
    first = 0 if start is None else bars["time"].searchsorted(start)
    return bars[max(first - LOOKBACK, 0) : None if end is None else bars["time"].searchsorted(end)]
