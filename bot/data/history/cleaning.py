"""From rows as written to bars that can be traded: possible, in order, real, and of the right length."""

import numpy as np

from bot.data.history.sheet import PRICES, Ints, Mask, Origin
from bot.market.bars import DAY, TIMEFRAMES, iso, length_name, weekend
from bot.market.gaps import padded, padding_note
from strategies.base import Bars

MAX_JUMP = 3
"""No market triples within a bar or a month's gap, but a slipped decimal point does."""
LATEST_BARS = 100


def keep(bars: Bars, origin: Origin, rows: Ints | Mask) -> Bars:
    origin.lines = origin.lines[rows]
    return bars[rows]


def repeated(bars: Bars) -> Mask:
    """Whether each bar has the prices of the one before."""
    return np.r_[False, np.logical_and.reduce([bars[role][1:] == bars[role][:-1] for role in PRICES])]


def check_prices(bars: Bars, origin: Origin) -> None:
    def shown(row: int) -> str:
        return "impossible prices (" + ", ".join(f"{role} {bars[role][row]:.10g}" for role in PRICES) + ")"

    opening, high, low, close = (bars[role] for role in PRICES)
    bottom, top = np.minimum(opening, close), np.maximum(opening, close)
    origin.refuse((low <= 0) | (bottom <= 0), lambda row: f"{shown(row)}: a price must be above 0.")
    origin.refuse(high < top, lambda row: f"{shown(row)}: the high is not the highest.")
    origin.refuse(low > bottom, lambda row: f"{shown(row)}: the low is not the lowest.")
    origin.refuse(high / MAX_JUMP > low, lambda row: f"{shown(row)}: the high is over {MAX_JUMP} times the low.")


def in_order(bars: Bars, origin: Origin) -> Bars:
    """Sorted, and each bar once."""
    steps = np.diff(bars["time"])
    if (steps < 0).any():
        origin.notes.append(f"Rows are out of order from {origin.place(int((steps < 0).argmax()) + 1)}: sorted.")
        bars = keep(bars, origin, np.argsort(bars["time"], kind="stable"))
    again = np.r_[False, np.diff(bars["time"]) == 0]
    if again.any():
        hint = "" if (bars["time"] % 86400).any() else " No bar has a time of day: has a spreadsheet dropped them?"
        origin.refuse(
            again & ~repeated(bars),
            lambda row: f"conflicting duplicate: {origin.place(row - 1)} has the same time and other prices.{hint}",
        )
        origin.notes.append(f"Repeated bars are left out: {again.sum():,}, from {origin.place(int(again.argmax()))}.")
        bars = keep(bars, origin, ~again)
    opening, before = bars["open"][1:], bars["close"][:-1]
    jumps = ((opening / MAX_JUMP > before) | (opening < before / MAX_JUMP)) & (np.diff(bars["time"]) < 31 * 86400)
    origin.refuse(
        np.r_[False, jumps],
        lambda row: f"impossible prices: {bars['open'][row]:.10g} follows {bars['close'][row - 1]:.10g}.",
    )
    return bars


def without_filler(bars: Bars, origin: Origin) -> Bars:
    """Some sources go on printing flat bars while the market is shut."""
    traded = bars["volume"] > 0
    unmoved = np.r_[True, bars["close"][1:] == bars["close"][:-1]]
    shut = weekend(bars["time"]) & (unmoved | ~traded)
    flat = bars["high"] == bars["low"]
    filler = flat & (shut | ((bars["volume"] == 0) & (traded.sum() > 0.9 * (~flat).sum() > 0)))
    if filler.all():
        raise origin.error(0, "every bar is flat filler from a closed market.")
    if filler.any():
        origin.notes.append(f"Flat bars from a closed market are left out: {filler.sum():,}.")
        return keep(bars, origin, ~filler)
    return bars


def without_copies(bars: Bars, origin: Origin) -> Bars:
    """Filling a table's empty rows, as with pandas' `ffill`, repeats one bar all weekend and through every holiday."""
    shut, count = weekend(bars["time"]), len(bars)
    if not shut.any() or (again := repeated(bars))[shut].mean() < 0.5 or again[~shut].sum() >= 0.1 * (~shut).sum():
        return bars
    bars = keep(bars, origin, ~(shut & (again | np.roll(again, -1))))
    bars = keep(bars, origin, ~repeated(bars))
    origin.notes.append(f"Copies of a bar that fill a closed market are left out: {count - len(bars):,}.")
    return bars


def without_padding(bars: Bars, length: int, wanted: int, origin: Origin) -> Bars:
    """Bars that are no longer than the wanted ones stay."""
    padding = padded(bars["time"], max(length, wanted))
    if not padding.any():
        return bars
    origin.notes.append(padding_note(bars["time"][padding]))
    return keep(bars, origin, ~padding)


def bar_length(times: Ints, wanted: int) -> int:
    """The shortest step between bars that is common, in all of them or, since old ones may be padding, in the last."""

    def common(steps: Ints) -> int:
        lengths, counts = np.unique(steps, return_counts=True)
        return int(lengths[counts >= counts.max() / 4][0])

    steps = np.diff(times)
    if not len(steps):
        return wanted
    length = min(common(steps), common(steps[-LATEST_BARS:]))
    return DAY if abs(length - DAY) <= 3600 else length  # summer time makes a day longer or shorter


def check_length(times: Ints, length: int, timeframe: str, origin: Origin) -> None:
    """Refuses bars from which that timeframe cannot be built, unless they are of a longer one."""
    name = length_name(length)
    if length > TIMEFRAMES[timeframe]:
        if name not in TIMEFRAMES:
            raise origin.error(0, f"its {name} bars are of no timeframe from M1 to D1: export {timeframe} or finer.")
        timeframe = name
    wanted = TIMEFRAMES[timeframe]
    if wanted % length:
        raise origin.error(0, f"its {name} bars do not add up to {timeframe} bars: export M1, or set market.timeframe.")
    across = times % wanted + length > wanted
    # Some MetaTrader 4 servers stamp a session's first bars with their first tick, so a few may be late.
    origin.refuse(
        across & (np.r_[False, np.diff(times // wanted) == 0] | (across.mean() > 0.25)),
        lambda row: (
            f"the {name} bar at {iso(times[row])} lies across two {timeframe} bars of the server's clock. "
            "Check that time and market.timezone, or export finer bars."
        ),
    )
