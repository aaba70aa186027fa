"""Refuses a user's function of the whole history that could not give the same in live trading."""

from collections.abc import Callable

from bot.market.bars import iso
from kernels.errors import UserError
from strategies.base import Bars
from strategies.causality import Columns, first_mismatch


class Unfair(UserError):
    pass


def refuse_unfair(compute: Callable[[Bars], Columns], bars: Bars, who: str, window: int, remedy: str = "") -> None:
    """`window` is the most bars that a value may rest on. The `remedy` is for one that rests on more."""
    found = first_mismatch(compute, bars, window)
    if found is None:
        return
    shown = f"For the bar of {iso(bars['time'][found.place])} it gives {found.name} = {found.whole:.8g}"
    if found.looks_ahead:
        raise Unfair(
            f"{who} looks ahead. {shown} on the whole history, but {found.cut:.8g} with later bars cut off. "
            "Look for a shift into the future, a centred window, or a mean or an extreme of the whole series."
        )
    raise Unfair(
        f"{who} would differ in live trading. {shown} on the whole history, but {found.cut:.8g} on the last "
        f"{window:,} bars. Use nothing that depends on where the history starts. {remedy}".strip()
    )
