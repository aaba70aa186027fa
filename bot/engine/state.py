"""All that the cycle must remember across a restart. It is stored with every commit of the journal."""

from dataclasses import dataclass, field

from bot.brokers.port import Position
from bot.engine.records import Intent
from bot.market.terms import Terms


@dataclass(slots=True)
class Booked:
    """One of our positions, as its deals have it."""

    symbol: str
    lots: float
    stop: float
    ordered: bool = True
    """False if it has our magic number, but this journal did not order it."""


@dataclass(slots=True)
class Accounts:
    began: int = 0
    """When we first saw the account; 0 until then."""
    login: int = 0
    server: str = ""
    currency: str = ""
    opening: float = 0.0
    cash: float = 0.0
    """Balance and credit, as the deals have it."""
    funds: float = 0.0
    """Deposits less withdrawals."""
    gap: float = 0.0
    """Cash that the deals do not explain. Of it, `excused` counts as a deposit and `doubtful` as funds for now."""
    excused: float = 0.0
    doubtful: float = 0.0
    latest: int = 0
    """Time of the latest deal."""
    seen: dict[int, int] = field(default_factory=dict)
    """The recent deals' times, by id."""
    open: dict[int, Booked] = field(default_factory=dict)
    shared: set[int] = field(default_factory=set)
    """Positions that we opened and the user added to."""
    realised: dict[str, float] = field(default_factory=dict)
    orders: int = 0
    sent: dict[str, list[Intent]] = field(default_factory=dict)
    """By symbol, the last few orders that may have filled, for their deals to be matched with."""
    unsettled: set[str] = field(default_factory=set)
    """The symbols whose last order the broker has yet to show."""


@dataclass(slots=True)
class Marks:
    """The levels from which losses are counted."""

    funds: float = 0.0
    account_size: float | None = None
    start: float | None = None
    peak: float = 0.0
    day_end: int = 0
    day_equity: float = 0.0
    day_cash: float = 0.0
    positions: list[Position] = field(default_factory=list)
    """Everyone's, as last seen within the day."""
    missing: float = 0.0
    """The fall of the balance that no deal explained at that moment."""
    halt: str = ""
    """One of `HALTS`, or empty."""


@dataclass(slots=True)
class Stance:
    """Where one symbol stands."""

    bar: int = 0
    """The last one decided."""
    wanted: int = 0
    done: bool = True
    """Nothing more is to be sent on this bar."""
    unit: float = 0.0
    """Lots per unit, fixed at entry. 0 for an adopted position, which is only ever closed whole."""
    expected: float | None = None
    """The lots that we hold unless someone else acts."""
    shut: int = 0
    """The side that may not be entered."""
    shut_until: int = 0
    result: float = 0.0
    """Our result in the symbol at the last decision; `banked` is its closed part."""
    banked: float = 0.0
    model: int = 0
    """The learner in charge. If 0, it is `strategy`, made from `seed`."""
    strategy: str = ""
    seed: int = 0
    follows: bool = False
    """Whether the present strategy made the last decision."""


@dataclass(slots=True)
class ModelTerm:
    """A model's time in charge of a symbol."""

    number: int
    since: int
    """It decides the bars after this one."""
    strategy: str
    source: str
    """Digest of the configured model file that it is, or descends from."""
    trained: int
    """The last bar that it had seen when it was new."""
    before: int
    """The model to which a rollback leads."""


def predecessor(reigns: list[ModelTerm]) -> ModelTerm | None:
    """Where a rollback leads, if that model is still kept."""
    return next((r for r in reigns if (r.number, r.strategy) == (reigns[-1].before, reigns[-1].strategy)), None)


@dataclass(slots=True)
class Memory:
    accounts: Accounts = field(default_factory=Accounts)
    marks: Marks = field(default_factory=Marks)
    stances: dict[str, Stance] = field(default_factory=dict)
    reigns: dict[str, list[ModelTerm]] = field(default_factory=dict)
    retrained: dict[str, int] = field(default_factory=dict)
    """By symbol, when the wait for the next retraining began."""
    terms: dict[str, Terms] = field(default_factory=dict)
    timeframe: str = ""
    magic: int = 0
