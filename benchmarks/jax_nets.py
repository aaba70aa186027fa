"""Our layer kinds in JAX, for timing. A net is a function of its inputs and of `affine`."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from kernels.layers import Attention, Convolution, Dense, Layer, Normalisation, Quantiles
from strategies.features import WIDTH

ACTIVATIONS = {"tanh": jnp.tanh, "sigmoid": jax.nn.sigmoid, "leaky_relu": jax.nn.leaky_relu, "none": lambda x: x}
Weights = list[tuple[jax.Array, jax.Array]]
Affine = Callable[[jax.Array, int], jax.Array]
"""Applies a net's next matrix and bias, which have so many outputs."""
Net = Callable[[jax.Array, Affine], Any]

random = np.random.default_rng(0)


def noise(*shape: int) -> jax.Array:
    return jnp.asarray(0.1 * random.standard_normal(shape, np.float32))


def fresh(net: Net, inputs: int, *members: int) -> tuple[Weights, Any]:
    """Weights for the net, and its outputs for one sample."""
    weights = []

    def affine(x: jax.Array, outputs: int) -> jax.Array:
        weights.append((noise(*members, x.shape[-1], outputs), noise(*members, outputs)))
        return jnp.zeros((*x.shape[:-1], outputs))

    return weights, net(jnp.zeros((1, inputs)), affine)


def forward(net: Net, weights: Weights, x: jax.Array) -> Any:
    matrices = iter(weights)

    def affine(x: jax.Array, outputs: int) -> jax.Array:
        matrix, bias = next(matrices)
        return x @ matrix + bias

    return net(x, affine)


def last(layers: Sequence[Layer], x: jax.Array, affine: Affine) -> jax.Array:
    return through(layers, x, affine)[-1]


def through(layers: Sequence[Layer], x: jax.Array, affine: Affine) -> list[jax.Array]:
    """The inputs, then each layer's values."""
    outputs = [x]
    for layer in layers:
        match layer:
            case Dense():
                x = ACTIVATIONS[layer.activation](affine(x, layer.size))
            case Convolution():
                starts = np.arange(0, x.shape[-1] - layer.window + 1, layer.step)
                windows = x[:, starts[:, None] + np.arange(layer.window)]
                x = ACTIVATIONS[layer.activation](affine(windows, layer.filters)).reshape(len(x), -1)
            case Attention(causal=False):
                x = x.reshape(len(x), -1, layer.token_size or WIDTH)
                for _ in range(layer.depth):
                    x = encode(layer, x, affine)
                x = x.reshape(len(x), -1)
            case Normalisation():
                pass  # left out, in the peer's favour
            case _:
                raise NotImplementedError(layer)
        outputs.append(x)
    return outputs


def encode(layer: Attention, tokens: jax.Array, affine: Affine) -> jax.Array:
    samples, count, size = tokens.shape
    roles = affine(tokens, 3 * layer.heads * layer.key_size).reshape(samples, count, 3, layer.heads, layer.key_size)
    (queries, keys, values), kept = jnp.unstack(roles, axis=2), None
    if layer.keep < 1:
        scores = jax.lax.stop_gradient(jnp.einsum("sqhk,sthk->shqt", queries, keys))
        kept = (scores[..., None, :] > scores[..., None]).sum(-1) < math.ceil(layer.keep * count)
    mixed = jax.nn.dot_product_attention(queries, keys, values, mask=kept).reshape(samples, count, -1)
    tokens = jax.nn.standardize(tokens + affine(mixed, size))
    return jax.nn.standardize(tokens + affine(jax.nn.leaky_relu(affine(tokens, 4 * size)), size))


def fqf(head: Quantiles, x: jax.Array, actions: int, affine: Affine) -> tuple[jax.Array, jax.Array, jax.Array]:
    """The actions' values, the slices' odds, and the quantiles [samples][middles and borders][actions]."""
    odds = jax.nn.softmax(affine(jax.lax.stop_gradient(x), head.quantiles))
    points = jax.lax.stop_gradient(jnp.repeat(odds, 2, axis=1).cumsum(1)[:, :-1] / 2)
    code = affine(jnp.cos(jnp.pi * points[..., None] * jnp.arange(1, head.quantiles + 1)), x.shape[-1])
    quantiles = affine(jax.nn.leaky_relu(code) * x[:, None], actions)
    return (odds[..., None] * quantiles[:, ::2]).sum(1), odds, quantiles


def quantile_loss(odds: jax.Array, quantiles: jax.Array, later_odds: jax.Array, goals: jax.Array) -> jax.Array:
    errors, fixed = quantiles[:, ::2, None] - goals[:, None], jax.lax.stop_gradient(quantiles)
    tilts = jax.lax.stop_gradient(jnp.abs((odds.cumsum(1) - odds / 2)[..., None] - (errors > 0)))
    huber = jnp.where(jnp.abs(errors) < 1, errors**2 / 2, jnp.abs(errors) - 0.5)
    pulls = 2 * fixed[:, 1::2] - fixed[:, :-1:2] - fixed[:, 2::2]
    return ((tilts * huber * later_odds[:, None]).sum() + (pulls * odds.cumsum(1)[:, :-1]).sum()) / len(odds)
