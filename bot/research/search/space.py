"""The settings that a search may try. Each has a place: its number in the grid of all combinations."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bot.config import Config
from bot.config.checking import checked
from bot.config.reading import SIZING, merged, parse_override
from bot.config.trading import Risk
from bot.models.strategy_file import unknown_parameter
from bot.research.search.result import Setting
from kernels.errors import UserError
from strategies.parameters import MOST_VALUES, Parameter, Value, like

RISK = "risk."
MOST_SETTINGS = 10**9
OFF_AT_ZERO = {f"{RISK}{key}" for key in ("stop_atr", "target_atr", "trail_atr", "break_even_atr", "max_bars")}
"""For these, 0 lies next to the largest value rather than the smallest."""

type Places = NDArray[np.int64]


class Axis(NamedTuple):
    name: str
    values: list[Value]

    @property
    def is_ordered(self) -> bool:
        """Whether values side by side are alike, as numbers are and words are not."""
        return not isinstance(self.values[0], bool | str)


class Space:
    def __init__(self, axes: Iterable[Axis]) -> None:
        # With the risk keys last, the settings that share one set of signals lie together.
        self.axes = sorted(axes, key=lambda axis: axis.name.startswith(RISK))
        self.shape = tuple(len(axis.values) for axis in self.axes)
        self.size = math.prod(self.shape)
        self.risk_keys = [axis.name.removeprefix(RISK) for axis in self.axes if axis.name.startswith(RISK)]
        self.per_signals = math.prod(self.shape[len(self.axes) - len(self.risk_keys) :])

    def setting(self, place: int) -> Setting:
        steps = np.unravel_index(place, self.shape)
        return {axis.name: axis.values[step] for axis, step in zip(self.axes, steps, strict=True)}

    def steps(self, places: Places, axis: int) -> Places:
        """Which of that axis's values each place has."""
        return places // self.stride(axis) % self.shape[axis]

    def stride(self, axis: int) -> int:
        return math.prod(self.shape[axis + 1 :])


def space_of(config: Config, file: str, declared: Mapping[str, Parameter], over: Mapping[str, Iterable[Any]]) -> Space:
    """The values that the file declares, and those of `over` on top."""
    lists = {name: list(parameter.values) for name, parameter in declared.items() if len(parameter.values) > 1}
    for key, given in over.items():
        name, values = key.removeprefix("parameters."), list(islice(given, MOST_VALUES + 1))
        if not 1 <= len(values) <= MOST_VALUES:
            raise UserError(
                f"{name} needs from 1 to {MOST_VALUES:,} values to search, and has {len(values) or 'none'}."
            )
        if not name.startswith(RISK) and name not in declared:
            if name in Risk.model_fields or "." in name:
                raise UserError(f"Cannot search {name:.60}: name a parameter, or a risk key such as risk.stop_atr.")
            raise unknown_parameter(file, name, declared)
        lists[name] = [_value(config, name, value, declared) for value in values]
    space = Space(Axis(name, _in_order(name, values)) for name, values in lists.items())
    if space.size < 2:
        raise UserError(f"There is nothing to search in {file}: give a parameter values, or use --over KEY=LIST.")
    if space.size > MOST_SETTINGS:
        sizes = " x ".join(f"{len(axis.values):,} of {axis.name}" for axis in space.axes)
        raise UserError(f"The grid of {sizes} is past the limit of {MOST_SETTINGS:,} settings: take wider steps.")
    risks = [axis for axis in space.axes if axis.name.startswith(RISK)]
    for corner in product(*({axis.values[0], axis.values[-1]} for axis in risks)):
        applied(config, {axis.name: value for axis, value in zip(risks, corner, strict=True)}, check_symbols=True)
    return space


def parse_over(texts: Sequence[str]) -> dict[str, list[Any]]:
    """Each is KEY=1,2,3, or KEY=FIRST:LAST with a :STEP if it is not 1."""
    over: dict[str, list[Any]] = {}
    for text in texts:
        key, equals, values = (part.strip() for part in text.partition("="))
        if not (key and equals):
            raise UserError(f"--over needs KEY=LIST, as in risk.stop_atr=1,2,3 or fast=5:50:5, not {text[:60]!r}.")
        if key in over:
            raise UserError(f"--over names {key} twice: give all its values in one list.")
        if span := re.fullmatch(r"(-?\d*\.?\d+)(?::|\.\.)(-?\d*\.?\d+)(?::(-?\d*\.?\d+))?", values):
            over[key] = _span(key, float(span[1]), float(span[2]), float(span[3] or 1))
        else:
            words = [word.strip() for word in values.removeprefix("[").removesuffix("]").split(",")]
            over[key] = [parse_override(f"value={word}")["value"] for word in words if word]
    return over


def applied(config: Config, setting: Setting, *, check_symbols: bool = False) -> Config:
    """The configuration with this setting for every symbol, whatever their own tables say."""
    parameters, risk = split(setting)
    symbols = {
        name: own.model_copy(
            update={"parameters": _without(own.parameters, parameters), "risk": _without(own.risk, _with_sizing(risk))}
        )
        for name, own in config.symbols.items()
    }
    changes: dict[str, Any] = {"parameters": config.parameters | parameters, "symbols": symbols}
    if risk:
        changes["risk"] = checked(Risk, merged(config.risk.model_dump(exclude_unset=True), risk), ("risk",))
    changed = config.model_copy(update=changes)
    for name in symbols if check_symbols else ():
        changed.for_symbol(name)
    return changed


def split(setting: Setting) -> tuple[Setting, Setting]:
    """Its parameters, and its risk keys."""
    risk = {name.removeprefix(RISK): value for name, value in setting.items() if name.startswith(RISK)}
    return {name: value for name, value in setting.items() if not name.startswith(RISK)}, risk


def as_toml(config: Config, setting: Setting) -> str:
    """With the symbols' own tables that would overrule it."""
    parameters, risk = split(setting)
    tables = {"parameters": parameters, "risk": risk}
    for name, own in config.symbols.items():
        for key, values, theirs in ("parameters", parameters, own.parameters), ("risk", risk, own.risk):
            tables[f"symbols.{json.dumps(name)}.{key}"] = {k: value for k, value in values.items() if k in theirs}
    return "\n\n".join(
        "\n".join([f"[{heading}]", *(f"{key} = {json.dumps(value)}" for key, value in table.items())])
        for heading, table in tables.items()
        if table
    )


def in_words(setting: Setting) -> str:
    return ", ".join(f"{name} = {value}" for name, value in setting.items())


def _value(config: Config, name: str, value: Any, declared: Mapping[str, Parameter]) -> Value:
    if name.startswith(RISK):
        value = value.item() if isinstance(value, np.generic) else value
        key = name.removeprefix(RISK)
        value = getattr(checked(Risk, {key: value}, ("risk",)), key)
        if not isinstance(value, Value):
            raise UserError(f"Cannot search {name}: it is not one number or word.")
        return value
    try:
        return like(name, value, declared[name].value)
    except ValueError as error:
        raise UserError(f"Cannot search {name}: {error}.") from None


def _in_order(name: str, values: list[Value]) -> list[Value]:
    once = list(dict.fromkeys(values))
    if not Axis(name, once).is_ordered:
        return once
    return sorted(once, key=lambda value: math.inf if name in OFF_AT_ZERO and not value else float(value))


def _span(key: str, first: float, last: float, step: float) -> list[float]:
    if step <= 0 or last < first:
        raise UserError(f"The range of {key} is empty: write it as FIRST:LAST:STEP, from small to large.")
    steps = (last - first) / step + 1e-9
    if not steps < MOST_VALUES:
        raise UserError(f"The range of {key} is past the limit of {MOST_VALUES:,} values: take wider steps.")
    return [round(first + step * place, 10) for place in range(int(steps) + 1)]


def _with_sizing(risk: Setting) -> set[str]:
    return risk.keys() | (SIZING if SIZING & risk.keys() else set())


def _without(table: dict[str, Any], keys: Iterable[str]) -> dict[str, Any]:
    return {key: value for key, value in table.items() if key not in keys}
