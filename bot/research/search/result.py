"""What a search found. Sharpe ratios are annual."""

from typing import NamedTuple

from strategies.parameters import Value

Setting = dict[str, Value]
"""A value for each searched name: a parameter's own, or a key such as `risk.stop_atr`."""


class Choice(NamedTuple):
    """One fold: the plateau that was traded and the peak that was not, each in sample and then on the fold."""

    first: str
    last: str
    settings: Setting
    in_sample_sharpe: float
    sharpe: float | None
    net_profit: float
    peak: Setting
    peak_in_sample_sharpe: float
    peak_sharpe: float | None
    peak_net_profit: float


class HeatMap(NamedTuple):
    across: str
    down: str | None
    columns: list[Value]
    rows: list[Value]
    """Empty if only one name was searched. There is then one row of ratios."""
    sharpe: list[list[float | None]]
    """[row][column]: in sample on all the bars, as a mean over the other names. None where nothing was tried."""


class Failure(NamedTuple):
    settings: Setting
    error: str


class SearchResult(NamedTuple):
    best: Setting
    """The plateau on all the bars: what the procedure would trade next."""
    tried: int
    possible: int
    overfit_probability: float | None
    """How often the best on half of the history is below the median on the other half. None with nothing to compare."""
    choices: list[Choice]
    heat_maps: list[HeatMap]
    failures: list[Failure]
    """The first few."""
    failed: int
    paste: str
    """`best` as TOML."""
