"""What a strategy is told, and what it answers."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from strategies.parameters import Parameter

type Bars = NDArray[np.void]
"""Closed bars, oldest first, with the fields time, open, high, low, close, volume and spread."""

type Floats = NDArray[np.float64]
type Vector = NDArray[np.float32]
PerBar = Callable[[Bars], NDArray[Any]]

LOOKBACK = 1000
"""Closed bars that a strategy is shown. Over this many, RSI and EMA forget where the series began."""
FEATURES_LOOKBACK = 3000
"""Those that a user's `features` may rest on."""


class Late(Exception):
    """What was asked for cannot be had just now."""


class History(NamedTuple):
    """A symbol's bars, with the columns of its file that the user has named."""

    bars: Bars
    columns: Mapping[str, Floats] = {}


class Tables(NamedTuple):
    """What trading one lot is worth on each bar, in the account's currency."""

    long: Floats
    """Gain of a long from this bar's open to the next bar's (the last bar: to its close), with swap."""
    short: Floats
    buy: Floats
    """Cost of buying at this bar's open, whether that opens a long or closes a short."""
    sell: Floats
    may_trade: NDArray[np.bool_]
    price_value: Floats
    """What a price move of 1.0 is worth."""


class Books(NamedTuple):
    """The money side of one decision, in the account's currency. The first six are for one lot."""

    price_value: float
    """What a price move of 1.0 is worth."""
    cost: float
    """Half of what a round trip would cost now."""
    gain_long: float
    """What a long made since the previous decision, with swap and without the cost of trading."""
    gain_short: float
    earned: float
    """Change in equity from our own trades since just before the previous decision's orders, after costs."""
    banked: float
    """The same for the balance."""
    lots: float
    """The size of one unit: of the open position, else of the next entry."""
    balance: float
    equity: float
    free_margin: float
    margin_level: float
    """In percent; 0 with no margin in use."""
    floating: float
    """Profit of our open position in this symbol."""


class Charts(Protocol):
    def __call__(self, symbol: str | None = None, timeframe: str | None = None) -> Bars:
        """The latest closed bars, by default of the traded symbol and timeframe."""


def no_charts(symbol: str | None = None, timeframe: str | None = None) -> Bars:
    raise LookupError("there is no other history here")


class Situation(NamedTuple):
    """Where we stand when a bar has closed."""

    time: int
    """Opening time of the new bar, on which an order would fill, in seconds on the server's clock."""
    units: int = 0
    """Held now: positive is long."""
    may_trade: bool = True
    """False in quiet hours."""
    follows: bool = False
    """Whether the previous decision was one bar ago. If not, the gains in the books mean nothing."""
    books: Books | None = None
    """Kept only for a strategy that learns."""
    entry_price: float | None = None
    """Of the open position, averaged over its entries. This and the next three are None when flat."""
    entry_time: int | None = None
    stop: float | None = None
    """As the broker shows it. None if there is none."""
    target: float | None = None
    history: Charts = no_charts


class Plan(NamedTuple):
    """What to hold, and at which prices. From `signals`, each field but the reason may have a value for every bar."""

    units: Any
    reason: str = ""
    stop: Any = None
    target: Any = None
    entry: Any = None
    """A stop or limit order rests at this price. With None, the entry is at the market."""


class Signal(NamedTuple):
    """What a strategy wants to hold, and why."""

    units: int
    reason: str
    detail: dict[str, Any] | None = None
    """Figures behind the decision, such as Q values, as JSON-ready data."""
    experience: Vector | None = None
    """To be journalled with the decision, and handed to `learn` once the orders are out."""
    plans: tuple[Plan, ...] = ()
    """With prices: one for these units, or a long and a short that make a bracket."""


def warming_up(units: int) -> Signal:
    """Stands in for a strategy's answer until it has its `warmup`."""
    return Signal(units, "too few bars to decide")


class Strategy(ABC):
    """Turns closed bars into a wanted position."""

    name = "The strategy"
    warmup = 1
    """Fewest closed bars that `decide` needs."""
    lookback = LOOKBACK
    """Closed bars that it is shown."""
    learns = False
    parameters: Mapping[str, Parameter] = {}
    """Those that a user's file declares."""

    def preview_market(self, histories: Mapping[str, History]) -> None:  # noqa: B027
        """Before `preview`, offers the histories of all symbols, its own among them."""

    def preview(self, bars: Bars) -> None:  # noqa: B027
        """Offers a whole history, so that values which never look ahead can be computed in one go."""

    @abstractmethod
    def decide(self, bars: Bars, situation: Situation) -> Signal:
        """Changes no state: asking twice gives the same answer."""

    def steady_until(self, time: int) -> int:
        """The first time at which it may answer otherwise than it did at this one. A replay need not ask before."""
        return time

    def learn(self, experience: Vector) -> None:  # noqa: B027
        """Takes each decision's experience once, in order. The same experiences give the same learner."""

    def decide_and_learn(self, bars: Bars, situation: Situation) -> Signal:
        """Both in turn. A learner may overlap them."""
        signal = self.decide(bars, situation)
        if signal.experience is not None:
            self.learn(signal.experience)
        return signal


class Changes:
    """When answers that are known beforehand change. Each bar's answer is given when the next bar opens."""

    def __init__(self, times: NDArray[np.int64], answers: NDArray[Any]) -> None:
        self._times: list[int] = [*times[2:][answers[1:-1] != answers[:-2]].tolist(), *times[-1:].tolist()]

    def after(self, time: int) -> int:
        place = bisect_right(self._times, time)
        return self._times[place] if place < len(self._times) else time


NO_CHANGES_KNOWN = Changes(np.zeros(0, np.int64), np.zeros(0))
FOR_EVER = 2**62


class Causal:
    """A function with one row per bar, none of which depends on a later bar, cached over a previewed history."""

    def __init__(self, compute: PerBar, latest: PerBar | None = None) -> None:
        """`latest` may serve bars that were not previewed, if it is quicker at their last row."""
        self._compute, self._latest = compute, latest or compute
        self._places: dict[int, int] = {}
        self._rows: NDArray[Any] = np.empty(0)
        self._changes = NO_CHANGES_KNOWN

    def preview(self, bars: Bars) -> None:
        self._rows = self._compute(bars)
        self._places = dict(zip(bars["time"].tolist(), range(len(bars)), strict=True))
        if self._rows.dtype.kind in "bi":
            self._changes = Changes(bars["time"], self._rows)

    def steady_until(self, time: int) -> int:
        """For rows that are each one whole number."""
        return self._changes.after(time)

    def upto(self, bars: Bars) -> NDArray[Any]:
        """Rows whose last one belongs to the last of these bars."""
        place = self._places.get(bars["time"].item(-1))
        return self._latest(bars) if place is None else self._rows[: place + 1]

    def last(self, bars: Bars) -> Any:
        """The value for the last of these bars, where a row is one number."""
        place = self._places.get(bars["time"].item(-1))
        return self._latest(bars).item(-1) if place is None else self._rows.item(place)
