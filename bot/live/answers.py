"""What came of a control, in words: the same for the commands, the dashboard and the phone."""

from collections.abc import Iterator, Mapping
from typing import Any

from bot.journal.orders import ALL
from bot.live.controls import Flattened, Paused, Resumed
from bot.live.status import open_positions


def paused(outcome: Paused) -> str:
    where = "" if outcome.symbol == ALL else f" in {outcome.symbol}"
    down = "" if outcome.running else " The bot is not running, so its resting orders stay until they expire."
    rest = "Resting orders are cancelled. Exits, stops and loss limits still act." if outcome.running else ""
    return f"Paused: no position is opened{where} {outcome.pause.ending()}. {rest}".strip() + down


def resumed(outcome: Resumed) -> str:
    still = f" The {' and the '.join(outcome.still)} still holds: `resume` with no symbol lifts it." * bool(
        outcome.still
    )
    if not outcome.lifted:
        return still.strip() or "There is no pause or halt to lift."
    anew = " Its limit counts anew from the present equity." if outcome.halted else ""
    down = "" if outcome.running else " The bot is not running."
    return f"Lifted the {' and the '.join(outcome.lifted)}.{anew}{still}{down}"


def resume_remarks(outcome: Resumed) -> Iterator[str]:
    if outcome.flatten_cancelled:
        yield "The `flatten` that was still waiting is cancelled: what is open stays open."


def flattened(outcome: Flattened) -> str:
    folder, status = outcome.folder, outcome.status
    where = "" if outcome.symbol == ALL else f" in {outcome.symbol}"
    if outcome.flat:
        own = " of its own" * bool(status.get("handed_over"))
        return f"The bot in {folder.path.resolve()} holds nothing{own}{where}, and is paused{where} until `resume`."
    then = "The bot keeps trying" if status["running"] else "Run `flatten` again, or start the bot"
    if not outcome.folder_trouble and not folder.flatten_of(outcome.symbol).exists():
        then = "A `resume` has cancelled it"
    left = open_positions(left_open(outcome)) or "the broker does not answer"
    return f"NOT closed yet: {left}. {then}; see {folder.log}."


def flatten_remarks(outcome: Flattened, magic: int) -> Iterator[str]:
    looked = f"only positions with live.magic = {magic} were looked for"
    if outcome.folder_trouble:
        yield f"{outcome.folder_trouble.rstrip('.')}. So {looked}."
    elif outcome.folder_was_unused:
        yield f"No bot had used {outcome.folder.path.resolve()}, so {looked}. Is this the bot's folder and config?"
    for symbol in outcome.status.get("handed_over", ()):
        yield f"{symbol} stays open: you or another program traded into the same position. Close it by hand."


def left_open(outcome: Flattened) -> Mapping[str, list[Any]]:
    """The positions, resting orders and orders in doubt that were to go."""
    return {
        kind: [one for one in outcome.status[kind] if not outcome.flat and outcome.symbol in (ALL, one["symbol"])]
        for kind in ("positions", "resting", "doubts")
    }
