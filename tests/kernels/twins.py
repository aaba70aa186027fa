"""Plain float64 NumPy versions of what the kernels compute. Rows are samples."""

import math

import numpy as np

from kernels.layers import Attention, Convolution, Dense, Normalisation, Pooling, Quantiles, Softmax

ACTIVATIONS = {
    "none": lambda x: x,
    "tanh": np.tanh,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "leaky_relu": lambda x: np.where(x > 0, x, 0.01 * x),
}


def scramble(key, value):
    with np.errstate(over="ignore"):
        x = np.uint32(key) + np.asarray(value).astype(np.uint32) * np.uint32(0x9E3779B9)
        x = (x ^ x >> 16) * np.uint32(0x7FEB352D)
        x = (x ^ x >> 15) * np.uint32(0x846CA68B)
    return x ^ x >> 16


def uniform(bits):
    return ((bits >> 9) + 0.5) / 2**23


def below(bits, count):
    return (bits.astype(np.uint64) * count >> 32).astype(int)


def affine(x, weights, activation="none"):
    return ACTIVATIONS[activation](x @ weights[:-1] + weights[-1])


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def tokens(x, size):
    return np.pad(x, ((0, 0), (0, -x.shape[1] % size))).reshape(len(x), -1, size)


def starts(size, window, step):
    return range(0, size - window + step, step)


def standardise(x):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)


def attention(x, layer, weights):
    count = x.shape[1]
    visible = np.tri(count, dtype=bool) if layer.causal else np.ones((count, count), bool)
    kept = np.array([math.ceil(round(layer.keep * seen, 6)) for seen in visible.sum(1)])
    for block in range(1, layer.depth + 1):
        roles = affine(x, weights(f"{block}.roles")).reshape(len(x), count, 3, layer.heads, layer.key_size)
        queries, keys, values = roles.transpose(2, 0, 3, 1, 4)
        scores = np.where(visible, queries @ keys.swapaxes(-1, -2) / np.sqrt(layer.key_size), -np.inf)
        ranks = np.argsort(np.argsort(-scores, kind="stable"))
        mixed = softmax(np.where(ranks < kept[:, None], scores, -np.inf)) @ values
        x = standardise(x + affine(mixed.swapaxes(1, 2).reshape(len(x), count, -1), weights(f"{block}.merge")))
        x = standardise(x + affine(affine(x, weights(f"{block}.widen"), "leaky_relu"), weights(f"{block}.narrow")))
    return x


def layer_outputs(x, token, layers, weights):
    """The inputs, then each layer's values."""
    outputs = [x]
    for number, layer in enumerate(layers, 1):

        def own(name, number=number):
            return weights[f"layer{number}.{name}"]

        match layer:
            case Dense():
                x, token = affine(x, own("weights"), layer.activation), 1
            case Convolution():
                padded = np.pad(x, ((0, 0), (0, layer.step)))
                windows = [padded[:, at : at + layer.window] for at in starts(x.shape[1], layer.window, layer.step)]
                x, token = affine(np.stack(windows, 1), own("weights"), layer.activation), layer.filters
            case Pooling():
                x = tokens(x, token)
                places = starts(x.shape[1], layer.window, layer.step or layer.window)
                x = np.stack([x[:, at : at + layer.window].max(1) for at in places], 1)
            case Normalisation():
                scale, shift, mean, variance = own("norm")
                x = scale * ((x - mean) / np.sqrt(variance + 1e-10 * mean**2 + 1e-14)).clip(-10, 10) + shift
            case Softmax():
                x = softmax(x)
            case Attention():
                token = layer.token_size or token
                x = attention(tokens(x, token), layer, own)
            case Quantiles():
                break
        outputs.append(x := x.reshape(len(x), -1))
    return outputs


def quantile_head(x, weights, odds=None):
    """The slices' odds, and the quantiles [samples][points][actions]. Given odds stand in for the net's own."""
    own = softmax(affine(x, weights["fractions"]))
    points = np.repeat(own if odds is None else odds, 2, axis=1).cumsum(1)[:, :-1] / 2
    waves = np.cos(np.pi * points[..., None] * np.arange(1, own.shape[1] + 1))
    return own, affine(affine(waves, weights["code"], "leaky_relu") * x[:, None], weights["quantiles"])


def predictions(embedding, first, second, actions):
    """One member's next embeddings [samples][actions][embedded]."""
    hidden = affine(embedding, first, "tanh")
    return np.stack([affine(hidden, part, "tanh") for part in np.split(second, actions)], 1)


def net_payoffs(levels, payoffs):
    """Each step's payoff less its cost, and last the cost of going back to level 0."""
    held, level = [], 0
    for chosen, free in zip(levels, payoffs.free, strict=True):
        held.append(level := int(chosen) if free else level)
    changes = np.diff(np.r_[0, held, 0])
    gains = np.r_[payoffs.levels[np.array(held) + 1, np.arange(len(held))], 0]
    return gains - changes.clip(min=0) * payoffs.rise + changes.clip(max=0) * payoffs.fall


def parent_chances(fitness):
    above = (fitness - np.quantile(fitness, 0.5)).clip(min=0)
    above = above if above.any() else fitness == fitness.max()
    return above / above.sum()
