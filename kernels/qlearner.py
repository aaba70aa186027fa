"""Q-networks, their ensembles and a replay buffer, all kept and trained on the device."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from kernels.device import Device
from kernels.net import Net, Weights
from kernels.qnet import Design, QNet

GAIN, MEMBER_GAIN = 2.0, 3.0


class Pace(NamedTuple):
    """How fast and how far ahead it learns."""

    rate: float = 1e-3
    settling: float = 0.0
    """The Q-network's rate is divided by 1 + settling * updates."""
    member_rate: float = 1e-3
    decay: float = 0.0
    follow: float = 0.01
    """How far the target net moves toward the Q-network in an update."""
    reach: float = 0.9
    """The discount of propagated disagreement."""


class QLearner:
    def __init__(self, device: Device, design: Design, pace: Pace, capacity: int, seed: int) -> None:
        self.device, self.capacity = device, capacity
        self.shape = shape = QNet(design, device.tuning, device.cores)
        self.stored = self.updates = 0
        sizes = design.agents * shape.brain, design.agents * shape.work, (capacity + 1) * shape.transition
        device.require("The agent with its replay buffer", *sizes)
        self._brains, self._work, self._buffer = map(device.zeros, sizes)
        self._answers = np.empty((design.agents, 3 * design.actions + 2), np.float32)
        self._answered = device.zeros(self._answers.size)
        self._pending: list[cl.Event] = []

        program, key = device.build(shape.files, shape.constants), np.uint32(seed % 2**32)
        rates = np.array([pace.rate, pace.settling, pace.member_rate, pace.decay, pace.follow], np.float32)
        places, count = (self._brains, self._work), np.uint32
        self._reason = device.bind(
            program, "reason", self._buffer, *places, key, np.float32(pace.reach), later=(np.float32, count, count)
        )
        self._adapt = device.bind(program, "adapt", *places, key, *rates, later=[count])
        self._assess = device.bind(program, "assess", self._buffer, *places, self._answered, later=[np.uint64])

        rng, brains = np.random.default_rng(seed), np.zeros((design.agents, shape.brain), np.float32)
        for net, planes in zip((shape.net, shape.member), self._planes(brains), strict=True):
            centre, reach = net.fresh_range()
            for name, weights in net.views(planes[..., 0, :]).items():
                noise = rng.uniform(-1, 1, weights.shape)
                weights[...] = net.views(centre)[name] + net.views(reach)[name] * noise
        device.write(self._brains, brains)
        self.copy_to_target()

    def assess(self, state: NDArray[np.float32]) -> NDArray[np.float32]:
        """[agents][3 * actions + 2]: values, disagreements, promises, the running loss and the usual disagreement."""
        spare = self.capacity * self.shape.transition
        self._send(state, spare)
        return self._assess_at(spare)

    def assess_newest(self) -> NDArray[np.float32]:
        """The same for the state that the newest transition led to, which is on the device already."""
        return self._assess_at((self.stored - 1) % self.capacity * self.shape.transition + self.shape.design.inputs)

    def store(self, transition: NDArray[np.float32]) -> None:
        """Adds a transition, laid out as in goals.cl, in place of the oldest once the buffer is full."""
        self._send(transition, self.stored % self.capacity * self.shape.transition)
        self.stored += 1

    def update(self, discount: float) -> None:
        """Starts one update on a batch drawn from the buffer, and does not wait for it."""
        self.updates += 1
        shape, agents = self.shape, len(self._answers)
        self._reason(agents * shape.tiles, discount, self.updates, min(self.stored, self.capacity))
        self._adapt(agents * (shape.taught + shape.parts), self.updates)

    def fit_scales(self) -> None:
        """Before the first update: widens the fresh weights to suit the stored states, and zeroes the heads.

        With small weights all states get nearly the same embedding, and the members agree on what they never saw.
        """
        state, first = self.state(), self.shape.net.steps[0].op == "affine"
        size = float(np.sqrt(np.square(state["buffer"][:, : self.shape.design.inputs], dtype=float).mean())) or 1.0
        for name, weights in state.items():
            if name in ("net.output", "net.quantiles", "net.promise"):
                weights[...] = 0
            elif name.startswith("members."):
                weights *= MEMBER_GAIN
            elif name.startswith(("net.layer", "net.outlook")) and not name.endswith("norm"):
                weights[..., :-1, :] *= GAIN / size if first else GAIN
                first = False
        self.restore(state, self.stored, self.updates)

    def copy_to_target(self) -> None:
        size = 4 * self.shape.net.genes
        for at in range(0, 4 * len(self._answers) * self.shape.brain, 4 * self.shape.brain):
            brains = self._brains
            cl.enqueue_copy(self.device.queue, brains, brains, byte_count=size, src_offset=at, dst_offset=at + 3 * size)

    def weights(self) -> Weights:
        """By name: "net.*" [agents][4 planes], "members.*" [agents][members][3 planes], and "gauges" [agents]."""
        return dict(self._views(self.device.read(self._brains, len(self._answers), self.shape.brain)))

    def state(self) -> Weights:
        """The weights, with "buffer" [transitions]. With `stored` and `updates`, this is all there is to it."""
        buffer = self.device.read(self._buffer, min(self.stored, self.capacity), self.shape.transition)
        return self.weights() | {"buffer": buffer[:, : self.shape.used]}

    def restore(self, state: Weights, stored: int, updates: int) -> None:
        brains = np.zeros((len(self._answers), self.shape.brain), np.float32)
        for name, view in self._views(brains):
            view[...] = state[name]
        buffer = np.zeros((min(stored, self.capacity), self.shape.transition), np.float32)
        buffer[:, : self.shape.used] = state["buffer"]
        self.device.write(self._brains, brains)
        self.device.write(self._buffer, buffer)
        self.stored, self.updates = stored, updates

    def _assess_at(self, place: int) -> NDArray[np.float32]:
        self._assess(len(self._answers), place)
        cl.enqueue_copy(self.device.queue, self._answers, self._answered)
        self._pending.clear()
        return self._answers

    def _send(self, values: NDArray[np.float32], at: int) -> None:
        # Dropping the event of an unfinished write would wait for it.
        if len(self._pending) > 64:
            self._pending.clear()
        write = cl.enqueue_copy(self.device.queue, self._buffer, values, dst_offset=4 * at, is_blocking=False)
        self._pending.append(write)

    def _planes(self, brains: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        shape, agents = self.shape, len(brains)
        members = brains[:, shape.members_at : shape.gauges_at].reshape(agents, shape.design.members, 3, -1)
        return brains[:, : shape.members_at].reshape(agents, 4, -1), members

    def _views(self, brains: NDArray[np.float32]) -> Iterator[tuple[str, NDArray[np.float32]]]:
        nets: dict[str, Net] = {"net": self.shape.net, "members": self.shape.member}
        for (prefix, net), planes in zip(nets.items(), self._planes(brains), strict=True):
            yield from ((f"{prefix}.{name}", view) for name, view in net.views(planes).items())
        yield "gauges", brains[:, self.shape.gauges_at :][:, : 2 + self.shape.design.members]
