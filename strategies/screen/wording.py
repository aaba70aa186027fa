"""What the screen found, in a trader's words."""

import calendar

from strategies.screen.chart import DAY, HOUR
from strategies.screen.clues import Clue
from strategies.screen.conditions import Days, Hours, Regime, Term

NTH = ("first", "second", "third", "fourth")


def duration(bars: int, seconds: int) -> str:
    """In trading time, rounded."""
    length = bars * seconds
    unit, name = (DAY, "day") if length >= 2 * DAY else (HOUR, "hour") if length >= HOUR else (60, "minute")
    count = round(length / unit, 1 if length < 10 * unit else None)
    return f"{count:g} {name}{'s' * (count != 1)}"


def sentence(term: Term, seconds: int, bars: int, points: float) -> str:
    """`points` is the move over so many bars from where the term turns up; for a term of falls, from a fall."""
    when = [_clue(term.clue, seconds), _state(term.state, seconds), _days(term.days), _hours(term.hours)]
    ahead = duration(bars, seconds)
    verb = ("rise" if points > 0 else "fall") + "s" * ahead.startswith("1 ")
    size = f"{abs(points):,.0f}" if abs(points) >= 10 else f"{abs(points):.1f}"
    return f"{', '.join(filter(None, when)) or 'at any time'}, the next {ahead.removeprefix('1 ')} {verb} {size} points"


def _clue(clue: Clue, seconds: int) -> str:
    span, name = duration(clue.span, seconds), clue.name
    rise = {"large": "a large rise", "fall": "a fall"}.get(clue.shape, "a rise")
    level = {"large": "very high", "fall": "low"}.get(clue.shape, "high")
    return {
        "constant": "",
        "move": f"after {rise} over {span}",
        "bar": f"after a rise in the bar {clue.span} before the last",
        "average": f"above the average of {span}",
        "crossing": f"with the average of {duration(clue.span // 4, seconds)} above that of {span}",
        "range": f"near the top of the range of {span}",
        "break": f"after a close above the high of {span}",
        "wicks": "after a bar with a long lower wick",
        "gap": "after a gap up",
        "rsi": f"with a {level} RSI",
        "period so far": f"with the {name} up so far",
        "period before": f"after a {name} that rose",
        "period range": f"near the {name}'s high",
        "last period's range": f"high in the range of the {name} before",
        "last period's break": f"above the high of the {name} before",
        "other": f"after {name} rose over {span}",
        "against": f"after gaining on {name} over {span}",
        "basket": f"after the symbols together rose over {span}",
        "against basket": f"after gaining on the other symbols over {span}",
        "column": f"with {name} {level}",
        "column change": f"after {name} rose over {span}",
    }[clue.kind]


def _state(state: Regime, seconds: int) -> str:
    span, opposite = duration(state.span, seconds), state.opposite
    bar = f"the bar {state.span} before the last" if state.span else "the last bar"
    return {
        "any": "",
        "calm": f"after {span} of {'wild' if opposite else 'calm'} trading",
        "calm bar": f"if {bar} was {'large' if opposite else 'small'}",
        "busy": f"after {span} of {'low' if opposite else 'high'} volume",
        "risen": f"with the price {'down' if opposite else 'up'} over {span}",
        "column": f"with {state.name} {'low' if opposite else 'high'}",
        "times bar": f"if {bar} rose (else the other way)",
        "times sign": f"if {bar} rose (else the other way)",
        "times trend": f"with the price up over {span} (else the other way)",
    }[state.kind]


def _days(days: Days) -> str:
    first, count = days.first, days.length

    def run(start: str, end: str) -> str:
        return f"{start} to {end}" if count > 1 else start

    match days.kind:
        case "all":
            return ""
        case "weekdays":
            return f"on {run(calendar.day_name[first], calendar.day_name[(first + count - 1) % 7])}"
        case "dates":
            return f"on day {run(str(first), str((first + count - 2) % 31 + 1))} of a month"
        case "turn":
            ends = [f"the {end} {n} day{'s' * (n > 1)}" for end, n in (("last", first), ("first", count)) if n]
            return f"on {' and '.join(ends)} of a month"
        case "cycle":
            return f"on days {first}, {first + count}, {first + 2 * count} and so on of a month"
        case "nth weekday":
            return f"on the {NTH[count - 1]} {calendar.day_name[first]} of a month"
        case "months":
            return f"in {run(calendar.month_name[first + 1], calendar.month_name[(first + count - 1) % 12 + 1])}"


def _hours(hours: Hours) -> str:
    return "" if hours == Hours() else f"from {hours.start:02}:00 to {(hours.start + hours.length) % 24:02}:00"
