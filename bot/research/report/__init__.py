"""The files that a run leaves: its trades, its decisions, and one HTML page that works offline."""

import csv
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from plotly.offline import get_plotlyjs

from bot.config import Config
from bot.journal.run import Run
from bot.market.market import Market
from bot.research import summary
from bot.research.report import charts, facts
from bot.research.report.breakdowns import breakdowns, ups_and_downs
from bot.research.report.pages import templates
from kernels.files import replacing
from strategies.learner import Card

if TYPE_CHECKING:
    from bot.research.challenge.odds import Odds
    from bot.research.search.result import SearchResult
    from bot.research.validation import Finding


def write_results(
    folder: Path,
    config: Config,
    markets: Sequence[Market],
    run: Run,
    *,
    baselines: Mapping[str, Run] = {},
    cards: Sequence[Card] = (),
    warnings: Sequence[str] = (),
    finding: Finding | None = None,
    tuning: SearchResult | None = None,
    odds: Odds | None = None,
    live: bool = False,
    tables: bool = True,
) -> Path:
    """Writes trades.csv, decisions.csv and report.html, and returns the report's path."""
    if tables:
        decisions = run.decisions.drop(columns="obstacle")
        decisions["detail"] = [json.dumps(detail) if detail else "" for detail in decisions["detail"]]
        _write_csv(folder / "trades.csv", run.trades)
        _write_csv(folder / "decisions.csv", decisions)

    name = facts.strategy_name(config, markets, cards)
    runs = {name: run} | {f"{other} (baseline)" if other == name else other: each for other, each in baselines.items()}
    trades = facts.with_reasons(run)
    by = breakdowns(trades)
    drawn = charts.everything(runs, markets, config.market.timeframe, trades, cards, by_fold=finding is not None)
    drawn["folds"] = finding.folds["first"].tolist() if finding else []
    drawn["hours"] = [hour._asdict() for hour in by.hour]
    drawn["chances"] = charts.chances(odds) if odds else None
    kinds = {"Challenge": odds, "Search": tuning, "Walk-forward test": finding, "Live journal": live, "Replay": True}
    template = templates().get_template("report.html")
    page = template.render(
        kind=next(kind for kind, applies in kinds.items() if applies),
        name=name,
        timeframe=config.market.timeframe,
        markets=markets,
        run=run,
        finding=finding,
        tuning=tuning,
        odds=odds,
        warnings=warnings,
        labels={key: label for key, (label, _) in summary.FIGURES.items()},
        figures={label: summary.spelt(summary.summarise(each)) for label, each in runs.items()},
        months=facts.months(run),
        totals=facts.totals(run),
        data=[facts.market(config, market) for market in markets],
        settings=facts.settings(config, markets, cards, run),
        cards=cards,
        by=by,
        ups_and_downs=ups_and_downs(run) if len(trades) else {},
        curves=facts.curves(cards),
        charts=drawn,
        plotly=get_plotlyjs(),
    )
    with replacing(folder / "report.html") as draft:
        draft.write_text(page, "utf-8", "replace")
    return folder / "report.html"


def _write_csv(path: Path, table: pd.DataFrame) -> None:
    """A spreadsheet would run text that begins like a formula, so such text gets a leading apostrophe.

    Where the decimal mark is a comma, it also starts a cell after each semicolon, in quotes or not.
    """
    texts = {
        str(name): column.str.replace(r'(^|[;\t])("*[=+\-@\t\r])', r"\1'\2", regex=True)
        for name, column in table.items()
        if len(column) and pd.api.types.is_string_dtype(column)
    }
    with replacing(path) as draft:
        table.assign(**texts).to_csv(
            draft, index=False, quoting=csv.QUOTE_NONNUMERIC, date_format="%Y-%m-%dT%H:%M:%S", errors="replace"
        )
