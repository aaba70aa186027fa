"""The numbers of a user's strategy that a config file or a search may set."""

import inspect
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

Value = bool | int | float | str
MOST_VALUES = 10_000
"""Of one parameter or setting, in a search."""


class Parameter(NamedTuple):
    value: Value
    """The one in force."""
    values: tuple[Value, ...]
    """Those to search."""


_LOADING: ContextVar[tuple[Mapping[str, Value], dict[str, Parameter]]] = ContextVar("loading")


def parameter(name: str, default: Any, values: Iterable[Any] | None = None) -> Any:
    """The value from a search, else from `[parameters]`, else the default. `optimize` searches the `values`."""
    loading = _LOADING.get(None)
    if loading is None:
        if inspect.stack(0)[1].function != "<module>":
            raise ValueError(f"call parameter({name!r}, ...) at the top of the file, not inside a function")
        return default  # the file is imported, as by a notebook
    if not (isinstance(name, str) and name.isidentifier()):
        raise ValueError(f"a parameter's name is one word, such as 'slow_period', not {name!r}")
    given, declared = loading
    default = _plain(name, default)
    searched = [default] if values is None else list(islice(values, MOST_VALUES + 1))
    if not 1 <= len(searched) <= MOST_VALUES:
        raise ValueError(f"parameter {name} needs from 1 to {MOST_VALUES:,} values to search")
    own = Parameter(like(name, given.get(name, default), default), tuple(like(name, v, default) for v in searched))
    if declared.setdefault(name, own) != own:
        raise ValueError(f"parameter {name} is declared twice")
    return own.value


@contextmanager
def declaring(given: Mapping[str, Value]) -> Iterator[dict[str, Parameter]]:
    """Collects the parameters of a file that is run inside the block, and hands it these values."""
    declared: dict[str, Parameter] = {}
    token = _LOADING.set((given, declared))
    try:
        yield declared
    finally:
        _LOADING.reset(token)


def like(name: str, value: Any, default: Value) -> Value:
    """The value as the default's kind, so that 20.0 can be a period."""
    value = _plain(name, value)
    if _kind(value) != _kind(default):
        raise ValueError(f"parameter {name} should be {_kind(default)}, not {value!r:.40}")
    return int(value) if type(default) is int and value == int(value) else value


def _plain(name: str, value: Any) -> Value:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and math.isfinite(value):
        return float(f"{value:.12g}")  # np.arange(0, 1, 0.1) holds 0.30000000000000004
    if not isinstance(value, bool | int | str):
        raise ValueError(f"parameter {name} takes numbers, text, or true and false, not {value!r:.40}")
    return value


def _kind(value: Value) -> str:
    return "true or false" if isinstance(value, bool) else "text" if isinstance(value, str) else "a number"
