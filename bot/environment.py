"""The simulated market as a Gymnasium environment. An episode is a replay: the same cycle, costs, stops and limits."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
import pandas as pd
from gymnasium.error import InvalidAction, ResetNeeded
from gymnasium.spaces import Box, Discrete

from bot.config import Config, load
from bot.data.calendar import calendar_for
from bot.data.demo import demo_market
from bot.data.frames import to_market
from bot.engine.cycle import Cycle
from bot.engine.reasons import CloseOut
from bot.engine.replay import Playback
from bot.journal.run import Run
from kernels.errors import UserError
from strategies import features
from strategies.base import LOOKBACK, Bars, Signal, Situation, Strategy, Vector

UNITS = (0, 1, -1)
"""What each action holds: flat, long, short."""
FEATURE_LIMIT = 6
MAX_WINDOW = LOOKBACK - features.WARMUP


def observe(bars: Bars, units: int, window: int) -> Vector:
    """The environment's observation, from what a user's strategy is given. With it, a trained policy can trade."""
    return _observation(features.scaled(bars)[-window:], units)


def _observation(rows: Vector, units: float) -> Vector:
    return np.append(rows, np.float32(np.sign(units)))


class _Obedient(Strategy):
    units = 0

    def decide(self, bars: Bars, situation: Situation) -> Signal:
        return Signal(self.units, "the agent's action")


class MarketEnv(gymnasium.Env[Vector, np.int64]):
    """Observes the features of the last `window` closed bars and the side held. The reward is the change in equity,
    in the account's currency, up to the next bar's open. An episode is `episode_bars` bars from a random start, or
    all the bars; a drawdown halt ends it."""

    def __init__(
        self,
        bars: pd.DataFrame | None = None,
        window: int = 20,
        episode_bars: int | None = None,
        config: Config | None = None,
    ) -> None:
        self._config = config or load()
        self._market = demo_market(self._config) if bars is None else to_market(bars, self._config)
        if not 1 <= window <= MAX_WINDOW:
            raise UserError(f"The window must be from 1 to {MAX_WINDOW} bars.")
        self._window, self._first = window, features.WARMUP + window
        spare = len(self._market.bars) - self._first
        self._length = spare if episode_bars is None else episode_bars
        if not 1 <= self._length <= spare:
            raise UserError(f"No episode of that length fits: {max(spare, 0):,} bars follow the first {self._first}.")
        self._rows = features.scaled(self._market.bars)
        self.observation_space = Box(-FEATURE_LIMIT, FEATURE_LIMIT, (window * features.WIDTH + 1,), np.float32)
        self.action_space = Discrete(len(UNITS))
        self._strategy = _Obedient()
        self._ticks: Iterator[Cycle] = iter(())
        self._run: Run | None = None
        self._place, self._equity, self._playing = 0, 0.0, False

    @property
    def run(self) -> Run:
        """The trades, decisions and equity of the episode that has just ended."""
        if not self._playing:
            # After a halt nothing more is traded, so the remaining bars are played only for whoever asks.
            deque(self._ticks, maxlen=0)
        if self._run is None:
            raise UserError("There is no run until an episode has ended.")
        return self._run

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Vector, dict[str, Any]]:
        super().reset(seed=seed)
        self._place = int(self.np_random.integers(self._first, len(self._rows) - self._length, endpoint=True))
        self._ticks, self._run, self._playing = self._episode(), None, True
        self._equity = next(self._ticks).broker.account().equity
        return self._report(0)

    def step(self, action: np.int64) -> tuple[Vector, float, bool, bool, dict[str, Any]]:
        if not self._playing:
            raise ResetNeeded("Call reset() to start an episode.")
        if not self.action_space.contains(action):
            raise InvalidAction(f"{action!r} is no action: 0 is flat, 1 long and 2 short.")
        self._strategy.units, before = UNITS[action], self._equity
        self._place += 1
        cycle = next(self._ticks, None)
        halted = cycle is not None and cycle.limits.marks.halt == CloseOut.DRAWDOWN
        self._playing = cycle is not None and not halted
        self._equity = cycle.broker.account().equity if cycle else self.run.balance + self.run.net_profit
        observation, info = self._report(sum(held.lots for held in cycle.broker.positions()) if cycle else 0)
        return observation, self._equity - before, halted, cycle is None, info

    def _episode(self) -> Iterator[Cycle]:
        market = self._market._replace(bars=self._market.bars[: self._place + self._length])
        start = int(market.bars["time"][self._place])
        calendar = calendar_for(self._config, market.bars)
        playback = Playback(self._config, [market], {market.symbol: self._strategy}, start, calendar=calendar)
        for _ in playback.bar_by_bar():
            yield playback.cycle
        self._run = Run.of_playback(playback)

    def _report(self, lots: float) -> tuple[Vector, dict[str, Any]]:
        rows = self._rows[self._place - self._window : self._place]
        return _observation(rows, lots), {"equity": self._equity, "lots": lots}


gymnasium.register("Market-v0", MarketEnv)  # type: ignore[arg-type]
