"""Several files of one symbol: those of one bar length end to end, and finer ones behind the bars that are traded."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from bot.data.history.reading import HistoryFile
from bot.data.history.sheet import PRICES, Ints, Mask
from bot.market.bars import HOUR, TIMEFRAMES, between, iso, length_name, resampled
from bot.market.gaps import padded
from kernels.errors import UserError
from strategies.base import Bars

NEAR = 0.25
"""Two feeds of one market differ by less than this share of a bar's range, or of the usual range if that is more."""
LEAST_AGREEMENT, LEAST_OVERLAP = 0.8, 0.1


class Joined(NamedTuple):
    main: HistoryFile
    """What the bars were built from."""
    bars: Bars
    """Of the timeframe, or the main history's own if those are longer."""
    finer: tuple[Bars, ...]
    notes: tuple[str, ...]


def joined(histories: Sequence[HistoryFile], timeframe: str) -> Joined:
    """The history that reaches furthest gives the bars."""
    _check_named(histories)
    by_length = groupby(sorted(histories, key=lambda one: -one.seconds), key=lambda one: one.seconds)
    layers = [_end_to_end(list(same)) for _, same in by_length]
    wanted = TIMEFRAMES[timeframe]
    fitting = [layer for layer in layers if layer.seconds <= wanted] or layers[-1:]
    longest = max(np.ptp(layer.bars["time"]) for layer in fitting)
    main = next(layer for layer in fitting if np.ptp(layer.bars["time"]) >= 0.9 * longest)
    seconds = max(wanted, main.seconds)
    bars, finer, notes = resampled(main.bars, seconds), [], list(main.notes)
    for layer in layers:
        if layer.seconds > main.seconds:
            notes.append(f"{layer.source} is left out: its {length_name(layer.seconds)} bars are not needed.")
        elif layer is main and main.seconds < seconds:
            finer.append(_unpadded(main))
        elif layer is not main:
            behind, note = _behind(bars, seconds, main, layer)
            finer.append(behind)
            notes += [*(f"{layer.source}: {own}" for own in layer.notes), note]
    return Joined(main, bars, tuple(finer[::-1]), tuple(notes))


def _check_named(histories: Sequence[HistoryFile]) -> None:
    if histories[1:] and (guessed := next((one for one in histories if one.guessed), None)):
        other = next(one for one in histories if one is not guessed)
        raise UserError(
            f"Two histories are of {guessed.symbol}, {other.source} and by a guess {guessed.source}: "
            "name each one's symbol, as in --data GBPUSD=FILE."
        )


def _end_to_end(histories: list[HistoryFile]) -> HistoryFile:
    """Where they overlap they must agree, except on a file's first and last bar, which may be incomplete."""
    if len(histories) == 1:
        return histories[0]
    bars = np.concatenate([one.bars for one in histories])
    sizes = np.array([len(one.bars) for one in histories])
    owners, at_an_end = np.repeat(np.arange(len(sizes)), sizes), np.zeros(len(bars), bool)
    at_an_end[sizes.cumsum() - 1] = at_an_end[sizes.cumsum() - sizes] = True
    order = np.lexsort((at_an_end, bars["time"]))
    bars, owners, at_an_end = bars[order], owners[order], at_an_end[order]
    again = np.diff(bars["time"]) == 0
    differs = again & ~at_an_end[1:] & np.logical_or.reduce([np.diff(bars[role]) != 0 for role in PRICES])
    if differs.any():
        row = int(differs.argmax())
        raise UserError(
            f"{histories[owners[row]].source} and {histories[owners[row + 1]].source} contradict each other: "
            f"{histories[0].symbol} has other prices on {differs.sum():,} of the {again.sum():,} bars that are in "
            f"both, first at {iso(bars['time'][row])}. Give only one of them, or files from one broker."
        )
    first = histories[0]
    notes = dict.fromkeys(note for one in histories for note in one.notes)
    return first._replace(
        source=f"{first.source} and {len(histories) - 1} more"
        if histories[2:]
        else f"{first.source} and {histories[1].source}",
        bars=bars[np.r_[True, ~again]],
        digits=max(one.digits for one in histories),
        missing=tuple(role for role in ("spread", "volume") if any(role in one.missing for one in histories)),
        notes=tuple(notes),
        path=next((one.path for one in histories if one.path), None),
    )


def _unpadded(history: HistoryFile) -> Bars:
    padding = padded(history.bars["time"], history.seconds)
    return history.bars[~padding] if padding.any() else history.bars


def _behind(bars: Bars, seconds: int, main: HistoryFile, fine: HistoryFile) -> tuple[Bars, str]:
    """The finer bars that lie behind these and agree with them."""
    finer = between(_unpadded(fine), int(bars["time"][0]), int(bars["time"][-1]) + seconds)
    built = resampled(finer, seconds) if len(finer) else finer
    _, ours, theirs = np.intersect1d(bars["time"], built["time"], assume_unique=True, return_indices=True)
    if len(ours) < LEAST_OVERLAP * len(resampled(fine.bars, seconds)):
        raise UserError(
            f"{fine.span}, and {main.span}. They overlap too little: "
            "give finer bars of the same dates, or leave one out."
        )
    near = _near(bars[ours], built[theirs])
    # A file may start or end inside a bar, so only those in between can contradict.
    if len(near) > 2 and near[1:-1].mean() < LEAST_AGREEMENT:
        first = iso(bars["time"][ours[1:-1][~near[1:-1]][0]])
        raise UserError(
            f"{fine.source} and {main.source} contradict each other: {main.symbol} has other prices on "
            f"{(~near).sum():,} of the {len(near):,} bars that are in both, first at {first}. "
            + _fix(bars, fine, seconds)
        )
    kept = bars[ours[near]]
    finer = finer[np.isin(finer["time"] // seconds * seconds, kept["time"])]
    name = "ticks" if fine.ticks else f"{length_name(fine.seconds)} bars"
    note = f"The {name} of {fine.source} lie behind {len(kept):,} of the {len(bars):,} bars."
    if inexact := int(np.logical_or.reduce([kept[role] != built[role][theirs[near]] for role in PRICES]).sum()):
        _fit(finer, kept, seconds)
        note += f" On {inexact:,} they differ a little, as two feeds do, and are stretched to fit."
    return finer, note


def _near(ours: Bars, theirs: Bars) -> Mask:
    ranges = ours["high"] - ours["low"]
    allowed = NEAR * np.maximum(ranges, np.median(ranges))
    return np.logical_and.reduce([np.abs(ours[role] - theirs[role]) <= allowed for role in PRICES])


def _fix(bars: Bars, fine: HistoryFile, seconds: int) -> str:
    """Most often, one of the files is on another clock."""
    sample = resampled(fine.bars, max(fine.seconds, min(seconds, HOUR)))
    for hours in sorted(range(-13, 14), key=abs)[1:]:
        moved = sample.copy()
        moved["time"] += hours * HOUR
        built = resampled(moved, seconds)
        _, ours, theirs = np.intersect1d(bars["time"], built["time"], assume_unique=True, return_indices=True)
        if len(ours) and _near(bars[ours], built[theirs]).mean() > 0.5:
            return (
                f"The first one's clock looks {abs(hours)} h {'behind' if hours > 0 else 'ahead'}: "
                'name its zone in its heading, as in "Time (UTC)", or give files from one broker.'
            )
    return "Give only one of them, or files from one broker."


def _fit(finer: Bars, bars: Bars, seconds: int) -> None:
    """Makes the finer bars add up to these, whose prices the strategy sees, while their order of events stays."""
    places: Ints = bars["time"].searchsorted(finer["time"] // seconds * seconds)
    starts = np.flatnonzero(np.diff(places, prepend=-1))
    for role, extreme in ("high", np.maximum), ("low", np.minimum):
        at_the_extreme = finer[role] == extreme.reduceat(finer[role], starts)[places]
        finer[role][at_the_extreme] = bars[role][places[at_the_extreme]]
    finer["open"][starts], finer["close"][np.r_[starts[1:], len(finer)] - 1] = bars["open"], bars["close"]
    for role in PRICES:
        finer[role] = finer[role].clip(bars["low"][places], bars["high"][places])
    finer["high"] = np.maximum.reduce([finer[role] for role in PRICES])
    finer["low"] = np.minimum.reduce([finer[role] for role in PRICES])
