"""The whole configuration."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from bot.config.broker import Costs, Simulator, TerminalSettings
from bot.config.checking import checked
from bot.config.market import PER_SYMBOL, MarketSettings, Symbol
from bot.config.reading import anchored, merged, parse_override, read_file
from bot.config.remote import DashboardSettings, TelegramSettings
from bot.config.research import ChallengeSettings, RunsSettings, ValidationSettings
from bot.config.trading import ACCOUNT_WIDE, Live, Notify, Retrain, Risk
from bot.market.bars import TIMEFRAMES
from bot.market.names import is_spelling, same_market
from bot.market.quiet import QuietHours
from kernels.errors import UserError
from kernels.settings import Settings
from strategies.settings import EvdSettings, GeneticSettings

DEFAULT_FILE = Path("config.toml")


class Compute(Settings):
    device: str = "auto"
    """"auto", "cpu", "gpu", or a part of an OpenCL device's or platform's name."""


class SymbolSettings(Settings):
    """What one symbol does differently. Its tables hold only the keys that differ."""

    strategy: str | None = None
    model: Path | None = None
    market: dict[str, Any] = Field(default_factory=dict)
    risk: dict[str, Any] = Field(default_factory=dict)
    costs: dict[str, Any] = Field(default_factory=dict)
    parameters: dict[str, Any] = Field(default_factory=dict)


class Config(Settings):
    strategy: str = "evd"
    model: Path | None = None
    parameters: dict[str, Any] = Field(default_factory=dict)
    """Values for the `parameter` calls in a strategy file, which checks them."""
    market: MarketSettings = MarketSettings()
    symbols: dict[Symbol, SymbolSettings] = Field(default_factory=dict)
    costs: Costs = Costs()
    risk: Risk = Risk()
    simulator: Simulator = Simulator()
    terminal: TerminalSettings = TerminalSettings()
    live: Live = Live()
    notify: Notify = Notify()
    dashboard: DashboardSettings = DashboardSettings()
    telegram: TelegramSettings = TelegramSettings()
    retrain: Retrain = Retrain()
    validation: ValidationSettings = ValidationSettings()
    challenge: ChallengeSettings = ChallengeSettings()
    runs: RunsSettings = RunsSettings()
    compute: Compute = Compute()
    evd: EvdSettings = EvdSettings()
    genetic: GeneticSettings = GeneticSettings()

    def for_symbol(self, symbol: str) -> Self:
        """This configuration with the symbol's own table applied. The table of EURUSD also serves EURUSD.a."""
        names = [name for name in self.symbols if is_spelling(symbol, name)]
        if not names:
            return self
        name = max(names, key=len)
        own = self.symbols[name]
        tables = {
            key: checked(type(common), merged(common.model_dump(exclude_unset=True), changes), ("symbols", name, key))
            for key, common, changes in (
                ("market", self.market, own.market),
                ("risk", self.risk, own.risk),
                ("costs", self.costs, own.costs),
            )
            if changes
        }
        rest = {"parameters": self.parameters | own.parameters, "symbols": {}}
        return self.using(own.strategy, own.model).model_copy(update=tables | rest)

    def quiet_hours(self) -> QuietHours:
        """For one symbol's bars."""
        return QuietHours(self.risk.quiet_hours, TIMEFRAMES[self.market.timeframe], self.market.server_timezone)

    def check_tables(self, traded: Sequence[str]) -> list[str]:
        """Names the tables that apply to none of these symbols, and refuses one that was plainly meant for one."""
        unused = [name for name in self.symbols if not any(is_spelling(symbol, name) for symbol in traded)]
        for name in unused:
            if any(is_spelling(symbol, name) for symbol in self.market.symbols):
                continue
            for symbol in traded:
                own, start = name.upper(), symbol[: len(name)].upper()
                if same_market(name, symbol) or (own != start and sorted(own) == sorted(start)):
                    raise UserError(f"The table of {name} in [symbols] applies to no symbol. Did you mean {symbol}?")
        return [f"The table of {name} in [symbols] is not used: it is not for {', '.join(traded)}." for name in unused]

    def using(self, strategy: str | None = None, model: Path | None = None) -> Self:
        """With this strategy or model for every symbol. Another strategy's model is dropped."""
        if strategy is None and model is None:
            return self

        def changes(configured: str) -> dict[str, Any]:
            named = {} if strategy is None else {"strategy": strategy}
            return named if model is None and strategy == configured else named | {"model": model}

        symbols = {
            name: own.model_copy(update=changes(own.strategy or self.strategy)) for name, own in self.symbols.items()
        }
        return self.model_copy(update=changes(self.strategy) | {"symbols": symbols})


def load(path: Path | None = None, overrides: Sequence[str | dict[str, Any]] = ()) -> Config:
    """Reads the file, or `config.toml` if there is one, then applies each `section.key=VALUE` or table in turn."""
    config = checked(Config, _values(path, overrides))
    for name, own in config.symbols.items():
        if shared := sorted(own.risk.keys() & ACCOUNT_WIDE):
            raise UserError(f"symbols.{name}.risk.{shared[0]} guards the whole account: set it under [risk].")
        if shared := sorted(own.market.keys() & MarketSettings.model_fields.keys() - PER_SYMBOL):
            raise UserError(f"symbols.{name}.market.{shared[0]} is the same for all symbols: set it under [market].")
        config.for_symbol(name)
    return config


def load_for_closing(path: Path | None, overrides: Sequence[str]) -> Config:
    """No mistake in a table that it does not need keeps `flatten` from its work."""
    try:
        return load(path, overrides)
    except UserError:
        values = _values(path, overrides)
        if not values.keys() <= Config.model_fields.keys():
            raise  # it may be a misspelt [live] or [terminal]
        return checked(Config, {table: values[table] for table in ("terminal", "live", "market") if table in values})


def file_in_use(path: Path | None) -> Path | None:
    return DEFAULT_FILE if path is None and DEFAULT_FILE.exists() else path


def _values(path: Path | None, overrides: Sequence[str | dict[str, Any]]) -> dict[str, Any]:
    values = read_file(file) if (file := file_in_use(path)) else {}
    for override in overrides:
        values = merged(values, parse_override(override) if isinstance(override, str) else override)
    return anchored(values, Path())
