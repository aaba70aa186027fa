"""All that the cycle must remember across a restart. Each part has one owner, and nothing else writes to it."""

from dataclasses import dataclass, field

from bot.brokers.port import Position
from bot.engine.reasons import CloseOut
from bot.engine.records import Intent
from bot.market.terms import Terms
from strategies.parameters import Value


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
    """Owned by `Bookkeeper`."""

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
    """Positions that we opened and the owner added to."""
    realised: dict[str, float] = field(default_factory=dict)
    terms: dict[str, Terms] = field(default_factory=dict)
    """As last read from the broker."""


@dataclass(slots=True)
class SentOrders:
    """Owned by `Execution`."""

    count: int = 0
    recent: dict[str, list[Intent]] = field(default_factory=dict)
    """By symbol, the last few orders that may have filled, for their deals to be matched with."""
    unsettled: set[str] = field(default_factory=set)
    """The symbols whose last order the broker has yet to show."""
    expected: dict[str, float] = field(default_factory=dict)
    """By symbol, the lots that we hold unless someone else acts."""


@dataclass(slots=True)
class Marks:
    """The levels from which losses are counted. Owned by `LossLimits`."""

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
    halt: CloseOut | None = None


@dataclass(slots=True)
class Wish:
    """What a symbol's strategy last wanted. Owned by `Decider`."""

    bar: int = 0
    units: int = 0
    standing: bool = False
    """Whether the strategy that wanted it is still in charge."""
    result: float = 0.0
    """Our result in the symbol when it was decided; `banked` is its closed part."""
    banked: float = 0.0
    model: int = 0
    """The learner in charge. If 0, it is `strategy`, made from `seed`."""
    strategy: str = ""
    seed: int = 0
    parameters: dict[str, Value] = field(default_factory=dict)


@dataclass(slots=True)
class Trade:
    """How far a wish has been carried out. Owned by `SymbolTrader`."""

    done: bool = True
    """Nothing more is to be sent on this bar."""
    unit: float = 0.0
    """Lots per unit, fixed at entry. 0 for an adopted position, which is only ever closed whole."""


@dataclass(slots=True)
class Cooldown:
    """Owned by `EntryRules`."""

    side: int = 0
    """The one that may not be entered."""
    until: int = 0


@dataclass(slots=True)
class SymbolState:
    wish: Wish = field(default_factory=Wish)
    trade: Trade = field(default_factory=Trade)
    cooldown: Cooldown = field(default_factory=Cooldown)


@dataclass(slots=True)
class KeptModel:
    """A model that is, or was, in charge of a symbol."""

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


@dataclass(slots=True)
class Lineage:
    """A symbol's models. Owned by `Upkeep`."""

    models: list[KeptModel] = field(default_factory=list)
    """Oldest first."""
    waiting_since: int | None = None
    """When the wait for the next retraining began."""

    def predecessor(self) -> KeptModel | None:
        """Where a rollback leads, if that model is still kept."""
        latest = self.models[-1]
        return next((m for m in self.models if m.number == latest.before and m.strategy == latest.strategy), None)


@dataclass(slots=True)
class Purpose:
    """What a state folder was begun for. Owned by the live service."""

    timeframe: str = ""
    magic: int = 0
    dry_run: bool = False


@dataclass(slots=True)
class State:
    purpose: Purpose = field(default_factory=Purpose)
    accounts: Accounts = field(default_factory=Accounts)
    orders: SentOrders = field(default_factory=SentOrders)
    marks: Marks = field(default_factory=Marks)
    symbols: dict[str, SymbolState] = field(default_factory=dict)
    lineages: dict[str, Lineage] = field(default_factory=dict)
