"""A strategy in the user's own file."""

import re
from collections.abc import Callable, Collection, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np

from bot.brokers.port import Unavailable
from bot.config import Config
from bot.market.bars import iso
from bot.models.script import MAX_BYTES, Script
from bot.models.signals import MAX_REASON, MAX_UNITS, MEMORY, MOST_MEMORY, Vectorised
from bot.text import printable, read_text, user_path
from kernels.errors import UserError
from strategies.base import LOOKBACK, Bars, Plan, Signal, Situation, Strategy
from strategies.baselines import BASELINES
from strategies.parameters import Value, declaring

BUILT_IN = ("evd", "genetic", *BASELINES)
NUMBER = int | float | np.integer | np.floating | np.bool_


class Guarded(Strategy):
    """Stands between the cycle and a user's function, which sees a copy of the closed bars and nothing more."""

    def __init__(self, decide: Callable[[Bars, Situation], Any], script: Script, warmup: int) -> None:
        self.function, self.script, self.name, self.warmup = decide, script, script.file.name, warmup
        self._bare = {side: Signal(side, printable(self.name[:MAX_REASON])) for side in (-1, 0, 1)}

    def decide(self, bars: Bars, situation: Situation) -> Signal:
        shown, charts = _copy(bars[-LOOKBACK:]), situation.history
        outages: list[Unavailable] = []

        def history(symbol: str | None = None, timeframe: str | None = None) -> Bars:
            try:
                return _copy(charts(symbol, timeframe))
            except Unavailable as outage:
                outages.append(outage)
                raise

        try:
            answer = self.script.call(self.function, shown, Situation(*situation[:-1], history), time=situation.time)
        finally:
            if outages:  # no fault of the file's, whatever it has made of it: the bar is decided at a later poll
                raise outages[0]
        return self._signal(answer, situation.time)

    def _signal(self, answer: Any, time: int) -> Signal:
        if isinstance(answer, int) and (bare := self._bare.get(answer)):
            return bare
        if isinstance(answer, Plan):
            plans = [answer]
        elif isinstance(answer, list | tuple) and answer and all(isinstance(each, Plan) for each in answer):
            plans = list(answer)
        else:
            units, reason = answer[:2] if isinstance(answer, tuple) and len(answer) > 1 else (answer, self.name)
            return Signal(*self._wish(units, reason, answer, time))
        plans = [self._plan(plan, time) for plan in plans]
        reason = "; or ".join(dict.fromkeys(plan.reason for plan in plans))
        return Signal(plans[0].units if len(plans) == 1 else 0, reason, plans=tuple(plans))

    def _plan(self, plan: Plan, time: int) -> Plan:
        prices = plan.stop, plan.target, plan.entry
        if not all(price is None or isinstance(price, NUMBER) for price in prices):
            raise UserError(f"{self.name} answered {plan!r:.120} at {iso(time)}. Each price must be a number or None.")
        units, reason = self._wish(plan.units, plan.reason or self.name, plan, time)
        return Plan(units, reason, *(None if price is None else float(price) for price in prices))

    def _wish(self, units: Any, reason: Any, answer: Any, time: int) -> tuple[int, str]:
        is_small = isinstance(units, NUMBER) and bool(-MAX_UNITS <= units <= MAX_UNITS)
        if not (is_small and units == int(units) and isinstance(reason, str)):
            raise UserError(
                f"{self.name} answered {answer!r:.60} at {iso(time)}. It must return a whole number "
                "(1 is long, -1 short, 0 flat), alone, with a reason as text, or in a Plan."
            )
        return int(units), printable(reason[:MAX_REASON])


def choose(config: Config, strategy: str | None, model: Path | None = None) -> Config:
    """The configuration with the strategy and the model that one command was given, which must agree."""
    if strategy is not None and strategy not in BUILT_IN:
        locate(strategy)
    if strategy is not None and model is not None:
        from strategies.models import read_card  # slow to import

        if (held := read_card(next(model.glob("*.safetensors"), model)).strategy) != strategy:
            raise UserError(f"{model} is a model of {held}, not of {strategy}: name only one of the two.")
    return config.using(strategy, model)


def locate(name: str) -> tuple[Path, str]:
    """The file and the function: `decide`, or the one that FILE.py:NAME names."""
    named = re.fullmatch(r"(.+\.py)(?::(\w+))?", name, re.IGNORECASE)
    if named is None:
        guess = "".join(f" Did you mean {known}?" for known in get_close_matches(name.lower(), BUILT_IN, 1))
        raise UserError(f"Unknown strategy {name!r}: use {', '.join(BUILT_IN)} or your own FILE.py.{guess}")
    return user_path(named[1]).resolve(), named[2] or "decide"


def load_strategy(name: str, seed: int = 0, parameters: Mapping[str, Value] = {}) -> Strategy:
    file, function = locate(name)
    with declaring(parameters) as declared:
        script = Script(file, seed)
    for unknown in sorted(parameters.keys() - declared.keys()):
        raise unknown_parameter(file.name, unknown, declared)
    strategy = _strategy_in(script, function)
    strategy.parameters = declared
    return strategy


def unknown_parameter(file: str, name: str, declared: Collection[str]) -> UserError:
    guess = "".join(f" Did you mean {known}?" for known in get_close_matches(name, declared, 1))
    return UserError(f"Unknown parameter {name:.60}: {file} has {', '.join(declared) or 'none'}.{guess}")


def _strategy_in(script: Script, function: str) -> Strategy:
    file, namespace = script.file, script.names
    if function == "decide" and function not in namespace and "signals" in namespace:
        function = "signals"
    code, warmup = namespace.get(function), namespace.get("WARMUP", 1)
    if not callable(code):
        raise UserError(f"{file} has no function {function}(bars, situation), nor signals(bars).")
    most = namespace.get("MEMORY", MEMORY) if function == "signals" else LOOKBACK
    if not isinstance(most, int) or not LOOKBACK <= most <= MOST_MEMORY:
        raise UserError(f"{file}: MEMORY must be a whole number of bars from {LOOKBACK} to {MOST_MEMORY}.")
    if not isinstance(warmup, int) or not 1 <= warmup <= most:
        raise UserError(f"{file}: WARMUP must be a whole number of bars from 1 to {most}.")
    if function != "signals":
        return Guarded(code, script, warmup)

    def signals(bars: Bars) -> Any:
        return script.call(code, _copy(bars))

    return Vectorised(signals, file.name, warmup, memory=most)


def _copy(bars: Bars) -> Bars:
    """A slice would lead to the whole history through its `base`. Bytes copy far faster than records do."""
    return np.frombuffer(bytearray(np.ascontiguousarray(bars).view(np.uint8)), bars.dtype)


def uses_seed(name: str) -> bool:
    """Whether the file reads the SEED that it is given, rather than none or one of its own."""
    source = read_text(locate(name)[0], MAX_BYTES)
    return "SEED" in source and not re.search(r"(?m)^SEED\s*[:=]", source)


def sources(name: str) -> dict[str, bytes]:
    """The user's file and then the neighbours that it imports, by their paths from its folder."""
    file = locate(name)[0]
    with declaring({}):
        neighbours = Script(file).neighbours
    return {each.relative_to(file.parent).as_posix(): each.read_bytes() for each in (file, *neighbours)}
