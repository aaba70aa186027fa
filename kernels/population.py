"""A population's genes on the device, and its breeding."""

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from kernels.device import Device
from kernels.net import Net, Weights, whole

TICKETS_EACH = 128
"""Parents are drawn from a lottery with this many tickets for each member."""


class Population:
    def __init__(self, device: Device, net: Net, members: int, luck: int) -> None:
        """Starts with fresh genes."""
        self.device, self.net, self.members = device, net, members
        size = members * net.genes
        device.require(f"A population of {members:,} nets of {net.genes:,} weights", size, size, size)
        self.genes, self._spare = device.zeros(size), device.zeros(size)
        self._fresh = device.upload(net.fresh_range())
        self._fitness, self._chances, self._reached, self._order = (device.zeros(members) for _ in range(4))
        self._lottery = device.zeros(members * TICKETS_EACH // 2)
        self._counts = np.int32(members), np.int32(members * TICKETS_EACH)
        program = device.build(["breed"], {})
        buffers = self._fitness, self._chances, self._reached, self._order, self._lottery
        self._select = device.bind(program, "select_parents", *buffers, *self._counts)
        self._breed = cl.Kernel(program, "breed")
        self.breed(luck, mutation=1)

    def select(self, fitness: NDArray[np.floating]) -> NDArray[np.float32]:
        """Chooses the parents of the next breeding, and returns each member's chance of giving a gene."""
        self.device.write(self._fitness, fitness.astype(np.float32))
        self._select(1)
        return self.device.read(self._chances, self.members)

    def breed(self, luck: int, mutation: float, nudge: float = 0, elite: int = 0) -> None:
        """Replaces the members by children. `mutation` is each gene's probability."""
        buffers = self.genes, self._spare, self._fresh, self._order, self._lottery
        sizes = *self._counts, np.int32(self.net.genes), np.int32(elite)
        self._breed.set_args(*buffers, *sizes, np.float32(mutation), np.float32(nudge), np.uint32(luck))
        cl.enqueue_nd_range_kernel(self.device.queue, self._breed, (whole(self.net.genes, 64) * 64,), (64,))
        self.genes, self._spare = self._spare, self.genes

    def member(self, place: int) -> Weights:
        return self.net.views(self.device.read(self.genes, self.net.genes, at=place * self.net.genes))

    def read(self) -> NDArray[np.float32]:
        """[members][genes]"""
        return self.device.read(self.genes, self.members, self.net.genes)

    def write(self, genes: NDArray[np.float32]) -> None:
        """Replaces the first members."""
        self.device.write(self.genes, genes)
