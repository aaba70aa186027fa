"""Settings of the brokers."""

from kernels.settings import Settings


class Costs(Settings):
    """A value left out comes from the symbol's terms."""

    commission: float | None = None
    slippage_points: float | None = None
    min_spread_points: float | None = None
    swap_long: float | None = None
    swap_short: float | None = None


class Simulator(Settings):
    balance: float = 10_000


class Terminal(Settings):
    python: tuple[str, ...] = ()
    timeout_seconds: float = 30
    allow_real: bool = False
