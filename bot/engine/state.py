"""All that the cycle must remember across a restart. Each part has one owner, and nothing else writes to it."""

from dataclasses import dataclass, field
from typing import Any

from bot.brokers.port import Place, Position
from bot.engine.reasons import CloseOut, Exit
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
    target: float = 0.0
    price: float = 0.0
    """Averaged over its entries. 0 if they are not known."""
    result: float = 0.0
    """Of its deals so far."""


@dataclass(slots=True)
class Accounts:
    """Owned by `Bookkeeper` and its `DealBook`."""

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
    """Positions that both we and someone else have traded into."""
    theirs: set[int] = field(default_factory=set)
    """Positions that someone else opened."""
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
    profit_from: float | None = None
    """Where the profit target counts from, once a halt for it has been lifted."""


@dataclass(slots=True)
class Setup:
    """A strategy's plan, with its prices on the tick. 0 is none."""

    units: int
    entry: float = 0.0
    stop: float = 0.0
    target: float = 0.0


@dataclass(slots=True)
class Wish:
    """What a symbol's strategy last wanted. Owned by `Decider`."""

    bar: int = 0
    units: int = 0
    """To be held now, with the next two as their levels. 0 leaves a level to the risk settings, or as it is."""
    stop: float = 0.0
    target: float = 0.0
    entries: list[Setup] = field(default_factory=list)
    """To be held once the price reaches their entry."""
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

    def favours(self, side: float) -> bool:
        return self.units * side > 0 or any(setup.units * side > 0 for setup in self.entries)


@dataclass(slots=True)
class Trade:
    """How far a wish has been carried out. Owned by `SymbolTrader` and its `Aim`."""

    done: bool = True
    """No more is to be bought or sold at the market on this bar."""
    unit: float = 0.0
    """Lots per unit, fixed at entry. 0 for an adopted position, which is only ever closed whole."""
    moves_levels: bool = False
    """The stop and the target have yet to be brought up to date on this bar."""
    fresh_from: int = 0
    """From when the signal's age counts."""


@dataclass(slots=True)
class Levels:
    """What the open position should have at the broker. Owned by `Protection`."""

    positions: list[int] = field(default_factory=list)
    """The broker's positions that make it up. Once they are closed, the rest means nothing."""
    side: int = 0
    since: int = 0
    stop: float = 0.0
    target: float = 0.0
    former_target: float = 0.0
    """Which the broker may go on showing for a while. Any third one is the owner's."""
    exit: Exit | None = None


@dataclass(slots=True)
class Ambush:
    """This bar's resting orders. Owned by `RestingEntries`."""

    orders: list[Place] | None = None
    """None until they have been sized."""
    tried_sides: list[int] = field(default_factory=list)
    filled_side: int = 0


@dataclass(slots=True)
class Cooldown:
    """Owned by `EntryRules`."""

    side: int = 0
    """The one that may not be entered."""
    bars_left: int | None = 0
    """Of those that open after `counted_to`. With None, only a change of the signal ends it."""
    counted_to: int = 0


@dataclass(slots=True)
class SymbolState:
    wish: Wish = field(default_factory=Wish)
    trade: Trade = field(default_factory=Trade)
    levels: Levels = field(default_factory=Levels)
    ambush: Ambush = field(default_factory=Ambush)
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
class KeptSettings:
    """Those that the bot trades with. Owned by the live service."""

    values: dict[str, Any] | None = None
    since: int = 0
    """When they last changed. The bars up to then were decided with others."""


@dataclass(slots=True)
class State:
    purpose: Purpose = field(default_factory=Purpose)
    settings: KeptSettings = field(default_factory=KeptSettings)
    accounts: Accounts = field(default_factory=Accounts)
    orders: SentOrders = field(default_factory=SentOrders)
    requests: dict[int, int] = field(default_factory=dict)
    """How many were sent in each of the latest hours. Owned by `RequestBudget`."""
    marks: Marks = field(default_factory=Marks)
    symbols: dict[str, SymbolState] = field(default_factory=dict)
    lineages: dict[str, Lineage] = field(default_factory=dict)
