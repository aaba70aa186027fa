"""The whole configuration."""

from pathlib import Path

from pydantic import Field

from bot.config.broker import Costs, Simulator, Terminal
from bot.config.market import MarketSettings
from bot.config.research import Validation
from bot.config.trading import Live, Notify, Retrain, Risk
from kernels.settings import Settings
from strategies.settings import EvdSettings, GeneticSettings


class Compute(Settings):
    device: str = "auto"
    """"auto", "cpu", "gpu", or a part of an OpenCL device's or platform's name."""


class Config(Settings):
    strategy: str = "evd"
    model: Path | None = None
    market: MarketSettings = MarketSettings()
    costs: Costs = Costs()
    risk: Risk = Risk()
    simulator: Simulator = Simulator()
    terminal: Terminal = Terminal()
    live: Live = Live()
    notify: Notify = Notify()
    retrain: Retrain = Retrain()
    validation: Validation = Field(Validation())
    compute: Compute = Compute()
    evd: EvdSettings = EvdSettings()
    genetic: GeneticSettings = GeneticSettings()

    def for_symbol(self, symbol: str) -> "Config":
        """This configuration with the symbol's own table applied."""
        return self
