"""What rows of wanted positions earn over a series of steps. Populations and searches are both scored by this."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from kernels.device import Device
from kernels.net import whole

FAR = 1e30
"""Stands for a level that is not given."""
LAUNCH_STEPS = 2e8
"""Of all traders together. Longer launches would keep Ctrl+C waiting."""
MOST_UNITS = 127

type Floats = NDArray[np.float64]


class Payoffs(NamedTuple):
    """What the steps' choices are worth. Before the first step and after the last, the level is 0."""

    levels: Floats
    """[3][steps]: of being at level -1, 0 and 1."""
    rise: Floats
    """[steps + 1]: the cost of going up one level."""
    fall: Floats
    free: NDArray[np.bool_]
    """[steps]: where it is False, the level stays as it was."""


class Prices(NamedTuple):
    """What stops and targets need to know of each step. Prices are bids, and all distances are in ticks."""

    open: Floats
    high: Floats
    low: Floats
    last_close: Floats
    spread: Floats
    range: Floats
    """In which the rules measure distances. Negative while there are too few steps to tell."""
    tick_value: Floats
    may_enter: NDArray[np.bool_]
    must_close: NDArray[np.bool_]
    slippage: float
    nearest: float
    """The least distance of a stop or a target."""
    commission: float


class Rules(NamedTuple):
    """Each has a value for every trader. A distance, in ranges, or a `max_steps` of 0 is none."""

    stop: Floats
    target: Floats
    trail: Floats
    break_even: Floats
    """To the price of the first unit."""
    max_steps: Floats
    cooldown: Floats
    max_units: Floats
    lots: Floats
    stake: Floats
    """In place of `lots`: what one unit is to lose at its stop."""


class Track:
    """Payoffs kept on the device. Without prices there are no exits, and every step must be free."""

    def __init__(
        self, device: Device, payoffs: Payoffs, prices: Prices | None = None, cuts: Sequence[int] = ()
    ) -> None:
        """Results are summed in blocks, and a new one begins at each of the `cuts`."""
        self._device, self._managed, self._steps = device, prices is not None, len(payoffs.free)
        self.pitch = whole(self._steps + 1, device.tuning.lanes) * device.tuning.lanes
        """The length of a row of wanted units. Those past the last step must be 0."""
        table = np.zeros((self.pitch, 15), np.float32)
        table[: self._steps, :3] = payoffs.levels.T
        table[: self._steps + 1, 3:5] = np.transpose([payoffs.rise, payoffs.fall])
        if prices:
            columns = *prices[:7], payoffs.free, prices.may_enter, prices.must_close
            for place, column in enumerate(columns, 5):
                table[: self._steps, place] = column
            table[self._steps, 5:] = *[prices.open[-1]] * 4, *table[self._steps - 1, 9:12], False, False, True
        self.blocks = len(cuts) + 1
        ends = np.array([*cuts, self._steps + 1], np.int32)
        terms = map(np.float32, (prices.slippage, prices.nearest, prices.commission) if prices else (0, 0, 0))
        self._arguments = device.upload(table), np.int32(self.pitch), device.upload(ends), np.int32(self.blocks), *terms
        self._kernel = cache(self._bind)

    def tally(self, wanted: cl.Buffer, rows: cl.Buffer, count: int, results: cl.Buffer) -> NDArray[np.float32]:
        """[count][2], for levels that are on the device already. `results` is room for the answer."""
        self._kernel(False, False)(self._teams(count), wanted, None, rows, None, count, results)
        return self._device.read(results, count, 2)

    def trade(
        self, wanted: NDArray[np.int8], planned: NDArray[np.float32] | None, rows: NDArray[np.intp], rules: Rules
    ) -> NDArray[np.float32]:
        """[traders][blocks][2]: the sum of the net results, and of their squares.

        `wanted` is [rows][pitch], `planned` is [rows][stop, target][pitch], and each trader follows one of the rows.
        """
        device, lanes = self._device, self._device.tuning.lanes
        kernel = self._kernel(planned is not None, bool(rules.stake.any()))
        signals = device.upload(wanted), None if planned is None else device.upload(planned)
        team = lanes * device.tuning.team * device.cores
        batch = team * max(1, int(LAUNCH_STEPS / self.pitch / team))
        answers = []
        for first in range(0, len(rows), batch):
            count = len(followed := rows[first : first + batch].astype(np.int32))
            own = np.zeros((len(rules), whole(count, lanes) * lanes), np.float32)
            own[:, :count] = [rule[first : first + batch] for rule in rules]
            traders = device.upload(followed), device.upload(own.reshape(len(rules), -1, lanes).swapaxes(0, 1))
            results = device.zeros(count * self.blocks * 2)
            kernel(self._teams(count), *signals, *traders, count, results)
            answers.append(device.read(results, count, self.blocks, 2))
        return np.concatenate(answers)

    def _teams(self, traders: int) -> int:
        return whole(traders, self._device.tuning.lanes * self._device.tuning.team)

    def _bind(self, planned: bool, staked: bool) -> Callable[..., object]:
        constants = {"managed": self._managed, "planned": planned, "staked": staked}
        later = None, None, None, None, np.int32, None
        return self._device.bind(self._device.build(["trade"], constants), "trade", *self._arguments, later=later)
