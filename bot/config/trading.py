"""Settings of the cycle and of live trading."""

from pathlib import Path

from kernels.settings import Settings


class Risk(Settings):
    lots: float | None = None
    stop_atr: float = 3
    quiet_hours: tuple[int, ...] = (0, 1)
    daily_loss_percent: float = 2
    max_drawdown_percent: float = 10


class Live(Settings):
    poll_seconds: float = 1
    state_dir: Path = Path("state")
    magic: int = 3038


class Notify(Settings):
    pass


class Retrain(Settings):
    pass
