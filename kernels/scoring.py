"""Runs nets that choose one of three levels over a series of samples: many for their score, or one for its answers."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from kernels.device import Device
from kernels.layers import Activation, Layer, stack
from kernels.net import Net, Weights, calls, whole
from kernels.spectral import Spectral
from kernels.trading import Payoffs, Track

LAUNCH_MULTIPLIES = 4e10
"""Longer launches would keep Ctrl+C waiting, and Windows resets a GPU that is busy for two seconds."""
LAUNCH_CHOICES = 2**26
"""The most bytes of chosen levels that wait to be tallied."""
GROUP, GROUP_GENES = 16, 50_000
"""The most members, and the most genes in all, that go through the samples together."""


class Series(NamedTuple):
    samples: NDArray[np.float32]
    """[steps + window - 1][width]"""
    keys: NDArray[np.int64]
    """[steps]: a sampled choice depends on its step's key, not on the step's place."""


class Chooser:
    """The architecture that a population shares."""

    def __init__(
        self,
        device: Device,
        layers: Sequence[Layer],
        window: int,
        code: NDArray[np.float32],
        *,
        output: Activation = "none",
        sampled: bool = False,
        first_layer: int = 1,
    ) -> None:
        """`code` is added to each state, which is a window of samples, oldest first."""
        self.device, self.window, self.sampled = device, window, sampled
        self.net = Net(len(code), len(code) // window)
        last = stack(self.net, layers, first_layer)[-1]
        self._outputs = self.net.affine("output", last, 3, output)
        self.code = device.upload(code)
        self.group = int(np.clip(GROUP_GENES // self.net.genes, 1, GROUP)) if device.tuning.team == 1 else 1
        self.calibrates = any("calibrate" in step.phases for step in self.net.steps)
        """Whether scoring also sets a member's running statistics."""

    def build(self, spectral: Spectral | None = None) -> tuple[cl.Program, int]:
        """The kernels, and the vectors of scratch that a scoring team needs."""
        net, tuning = self.net, self.device.tuning
        scratch = net.rows * tuning.vectors + (spectral.room() if spectral else 0)
        constants = net.constants() | {
            "window": self.window,
            "width": net.inputs.token,
            "outputs": self._outputs.at,
            "sampled": self.sampled,
            "scratch": scratch,
            "forward": calls(net.steps, forward="tape, weights"),
        }
        if self.calibrates:
            constants["calibrate"] = calls(net.steps, calibrate="tape, weights, share", forward="tape, weights")
        if spectral:
            constants |= spectral.constants(net) | {"forward_rest": calls(net.steps[1:], forward="tape, weights")}
        return self.device.build([*net.files(), *(["spectral"] if spectral else []), "score"], constants), scratch

    def upload(self, series: Series) -> tuple[cl.Buffer, np.int32, np.int32, cl.Buffer]:
        """The arguments samples, pitch, steps and keys."""
        samples, keys = self.device.upload(series.samples.T), self.device.upload(series.keys.astype(np.uint32))
        return samples, np.int32(len(series.samples)), np.int32(len(series.keys)), keys

    def answers(self, weights: Weights, series: Series, luck: int) -> NDArray[np.float32]:
        """[steps][4]: one net's level, and its outputs for the levels -1, 0 and 1."""
        device, steps = self.device, len(series.keys)
        tile = device.tuning.vectors * device.tuning.lanes
        teams = min(whole(steps, tile), 2 * device.cores)
        genes, answers = device.upload(self.net.pack(weights)), device.zeros(4 * steps)
        arguments = genes, answers, device.zeros(teams * self.net.rows * tile), self.code, *self.upload(series)
        self._answer(teams, *arguments, luck)
        return device.read(answers, steps, 4)

    @cached_property
    def _answer(self) -> Callable[..., object]:
        return self.device.bind(self.build()[0], "answer", later=(*[None] * 5, np.int32, np.int32, None, np.uint32))


class Course:
    """A series and its payoffs, kept on the device for scoring one generation after another."""

    def __init__(
        self, chooser: Chooser, series: Series, payoffs: Payoffs, members: int, calibrates: bool = True
    ) -> None:
        """A course that `calibrates` sets each member's running statistics from its samples."""
        device = self._device = chooser.device
        lanes, steps = device.tuning.lanes, len(series.keys)
        spectral = Spectral.plan(chooser.net, chooser.window, lanes, steps)

        # A step that is not free adds its payoff to the free one before it, and so leaves the tables.
        # Those before the first free one are at level 0, like the last slot.
        free = np.flatnonzero(payoffs.free)
        levels = np.zeros((3, len(free) + 1))
        levels[:, :-1] = np.add.reduceat(payoffs.levels, free, axis=1)
        levels[1, -1] = payoffs.levels[1, : np.r_[free, steps][0]].sum()
        rise, fall = (np.append(costs[np.r_[free, steps]], 0) for costs in (payoffs.rise, payoffs.fall))
        self._track = track = Track(device, Payoffs(levels, rise, fall, np.ones(len(free) + 1, bool)))
        slots = np.where(payoffs.free, payoffs.free.cumsum() - 1, -1).astype(np.int32)

        self._teams = min(members, device.cores * (4 if device.tuning.team == 1 else 2))
        self._group = chooser.group
        most = min(LAUNCH_MULTIPLIES / (chooser.net.multiplies * steps), LAUNCH_CHOICES / track.pitch, members)
        self._batch = self._teams * whole(max(int(most), 1), self._teams)
        program, scratch = chooser.build(spectral)
        work, choices = self._teams * scratch * lanes, whole(self._batch * track.pitch, 4)
        device.require("The net", work, choices)
        self._chosen, self._results = device.zeros(choices), device.zeros(2 * self._batch)
        self._rows = device.upload(np.arange(self._batch, dtype=np.int32))
        spectra = device.upload(spectral.spectra(series.samples) if spectral else np.zeros(0))
        arguments = (
            self._chosen, device.zeros(work), chooser.code, *chooser.upload(series), device.upload(slots),
            np.int32(track.pitch), spectra, np.int32(spectral.hop(steps) if spectral else 0), np.int32(calibrates),
        )  # fmt: skip
        self._score = device.bind(program, "score", *arguments, later=(None, np.uint32, np.int32, np.int32, np.int32))

    def score(self, genes: cl.Buffer, members: range, luck: int) -> NDArray[np.float32]:
        """[members][2]: the sum of each member's net payoffs, and of their squares."""
        results = [np.zeros((0, 2), np.float32)]
        for first in members[:: self._batch]:
            end = min(first + self._batch, members.stop)
            each = whole(end - first, self._teams)
            group = whole(each, whole(each, self._group))
            self._score(min(self._teams, whole(end - first, group)), genes, luck, first, end, group)
            results.append(self._track.tally(self._chosen, self._rows, end - first, self._results))
        return np.concatenate(results)
