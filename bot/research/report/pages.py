"""The templates and scripts that the report and the dashboard share."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from bot.market.bars import iso
from bot.research.summary import money

SHARED = Path(__file__).with_name("page")


def templates(*more: Path) -> Environment:
    """Whatever a template is given is shown as text, never as markup."""
    pages = Environment(
        loader=FileSystemLoader([*more, SHARED]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"money": money, "day": day, "minute": minute, "tone": tone}
    return pages


def day(time: int) -> str:
    return iso(time)[:10]


def minute(time: int) -> str:
    return iso(time)[:16].replace("T", " ")


def duration(seconds: float) -> str:
    for unit, length in ("days", 86_400), ("hours", 3600), ("min", 60):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.0f} s"


def tone(amount: float) -> str:
    return "gain" if amount >= 0.005 else "loss" if amount <= -0.005 else ""
