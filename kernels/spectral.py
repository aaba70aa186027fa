"""The host's part of spectral.cl: whether the FFT pays, and the samples' spectra."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from kernels.net import Net, whole

CACHE_FLOATS = 400_000
"""The results of a chunk are read again at once, so they should stay near the core."""


class Spectral(NamedTuple):
    points: int
    window: int
    width: int
    filters: int
    lanes: int

    @classmethod
    def plan(cls, net: Net, window: int, lanes: int, steps: int) -> Spectral | None:
        """The cheapest FFT size for the net's first layer, or None if that is not dense or is cheaper without."""
        first = net.steps[0]
        if first.op != "affine" or first.fields["window"] != net.inputs.size:
            return None
        filters = next(iter(net.matrices.values())).shape[1]
        sizes = [points for points in (16, 32, 64, 128, 256, 512) if points > window > 1]
        plans = [cls(points, window, net.inputs.size // window, filters, lanes) for points in sizes]
        best = min(plans, key=lambda plan: plan.cost(steps), default=None)
        return best if best and best.cost(steps) < net.inputs.size * steps else None

    def chunks(self, steps: int) -> int:
        return whole(steps, 2 * self.lanes * (self.points - self.window + 1))

    def hop(self, steps: int) -> int:
        """As short as the chunks allow, so that the later layers spend little on steps past the end."""
        return whole(steps, 2 * self.lanes * self.chunks(steps))

    def cost(self, steps: int) -> float:
        """Roughly, in multiplications for one filter."""
        chunk = self.lanes * self.points * (4 * self.width + 4 * np.log2(self.points) + 8)
        crowding = 1.5 if self.room() * self.lanes > CACHE_FLOATS else 1
        return float(crowding * self.chunks(steps) * chunk + self.points * self.window * self.width)

    def room(self) -> int:
        """In vectors."""
        bins = self.points // 2 + 1
        weights = ((self.window + 2 * bins) * self.width + 1) * whole(self.filters, self.lanes)
        return weights + whole(2 * bins * self.window, self.lanes) + self.filters * (2 * self.points + 1)

    def constants(self, net: Net) -> dict[str, object]:
        turns = np.exp(2j * np.pi * np.arange(self.points) / self.points).round(12)
        stages = self.points.bit_length() - 1
        return {
            "points": self.points,
            "stages": stages,
            "reversed": ", ".join(str(int(f"{k:0{stages}b}"[::-1], 2)) for k in range(self.points)),
            "turns": ", ".join(f"(float2)({turn.real:.9e}f, {turn.imag:.9e}f)" for turn in turns),
            "filters": self.filters,
            "first_outputs": net.steps[0].fields["y"],
            "first_activation": net.steps[0].fields["activation"],
        }

    def spectra(self, samples: NDArray[np.float32]) -> NDArray[np.float32]:
        """From samples [steps + window - 1][width]."""
        steps = len(samples) - self.window + 1
        chunks, hop, bins = self.chunks(steps), self.hop(steps), np.arange(self.points // 2 + 1)
        padded = np.pad(samples, ((0, 2 * self.lanes * chunks * hop + self.points - len(samples)), (0, 0)))
        blocks = sliding_window_view(padded, self.points, axis=0)[::hop][: 2 * self.lanes * chunks]
        result = np.empty((chunks, len(bins), 2, self.width, 4, self.lanes), np.float32)
        for chunk, (real, imaginary) in zip(result, blocks.reshape(chunks, 2, self.lanes, self.width, -1), strict=True):
            spectrum = np.fft.fft(real + 1j * imaginary).T
            at, mirrored = spectrum[bins], spectrum[-bins]
            chunk[:, 0] = np.stack([at.real, at.imag, mirrored.real, mirrored.imag], axis=2)
            chunk[:, 1] = np.stack([-at.imag, at.real, mirrored.imag, -mirrored.real], axis=2)
        return result
