"""What the dashboard shows of the saved runs."""

from collections.abc import Callable

from bot.config import Config
from bot.research import runs
from bot.research.summary import FIGURES
from bot.web.views import render


def listing(config: Config, link: Callable[[str], str]) -> str:
    return render("runs.html", runs=runs.saved(config), link=link, figure=_figure)


def comparison(config: Config, first_name: str, second_name: str) -> str:
    first, second = runs.find(config, first_name), runs.find(config, second_name)
    return render(
        "comparison.html",
        first=first,
        second=second,
        labels={name: label for name, (label, _) in FIGURES.items()},
        figure=_figure,
        differences=[each for each in runs.differences(first, second) if each.name not in FIGURES],
        source=runs.source_diff(first, second),
    )


def _figure(name: str, run: runs.SavedRun) -> str:
    value, (_, spell) = run.figures.get(name), FIGURES[name]
    return "-" if value is None else spell(value)
