"""Nets for the kernel tests. No size is a multiple of a vector or a tile."""

import pytest

from kernels.device import CPUS, GPU, Device
from kernels.layers import Attention, Convolution, Dense, Normalisation, Pooling, Softmax

NETS = {
    "dense": [Dense(size=71), Dense(size=19, activation="sigmoid"), Dense(size=1, activation="none")],
    "convolution": [
        Convolution(window=6, step=4, filters=5, activation="leaky_relu"),
        Pooling(window=3, step=2),
        Convolution(window=3, filters=17),
    ],
    "normalisation": [Normalisation(), Dense(size=21), Normalisation(), Softmax()],
    "attention": [
        Attention(heads=2, key_size=3, depth=2),
        Dense(size=15),
        Attention(token_size=3, causal=True, keep=0.5),
    ],
}
EVERY_KIND = [
    Normalisation(),
    Convolution(window=5, step=3, filters=4),
    Pooling(window=2),
    Attention(heads=2, key_size=3, keep=0.6),
    Dense(size=13),
    Softmax(),
]
TUNINGS = {"avx2": CPUS[8], "gpu": GPU}

every_net = pytest.mark.parametrize("layers", NETS.values(), ids=NETS)
every_tuning = pytest.mark.parametrize("tuning", TUNINGS.values(), ids=TUNINGS)


def tuned(device, tuning):
    """The same device, running the kernels as they are fitted to another."""
    return Device(device.handle, tuning)
