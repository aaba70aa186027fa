"""The layer kinds: their settings, and the steps that each adds to a net."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from kernels.errors import UserError
from kernels.net import Matrix, Net, Span, whole
from kernels.settings import Settings

Activation = Literal["tanh", "sigmoid", "leaky_relu", "none"]
Count = Annotated[int, Field(ge=1)]
MOST_TOKENS = 256


class Dense(Settings):
    kind: Literal["dense"] = "dense"
    size: Count
    activation: Activation = "tanh"

    def build(self, net: Net, x: Span) -> Span:
        return net.affine("weights", x, self.size, self.activation)


class Convolution(Settings):
    """Runs over the flat vector. A last window that hangs over the end reads zeros there."""

    kind: Literal["convolution"] = "convolution"
    window: Count
    step: Count = 1
    filters: Count
    activation: Activation = "tanh"

    def build(self, net: Net, x: Span) -> Span:
        _check_window(self.window, self.step, x.size, "values")
        return net.affine("weights", x, self.filters, self.activation, self.window, self.step)


class Pooling(Settings):
    """The maximum over neighbouring tokens, for each of a token's values."""

    kind: Literal["pooling"] = "pooling"
    window: Count
    step: Count | None = None
    """Left out, it is the window."""

    def build(self, net: Net, x: Span) -> Span:
        tokens, step = whole(x.size, x.token), self.step or self.window
        _check_window(self.window, step, tokens, "tokens")
        net.padded(x, tokens * x.token)
        positions = whole(tokens - self.window, step) + 1
        y = net.span(positions * x.token, x.token, x.learnt)
        shape = {"tokens": tokens, "channels": x.token, "positions": positions, "window": self.window, "step": step}
        net.add("pool", "backward", x=x.at, y=y.at, **shape)
        return y


class Normalisation(Settings):
    kind: Literal["normalisation"] = "normalisation"

    def build(self, net: Net, x: Span) -> Span:
        y, pitch = net.span(x.size, x.token), net.pitch(x.size)
        place = {"weights": net.genes, "pitch": pitch, "notes": net.notes, "blames_x": int(x.learnt)}
        net.add("norm", "calibrate", "backward", "descend", x=x.at, y=y.at, size=x.size, **place)
        centre, reach = np.array([[1, 0, 0, 1], [0.1, 0.1, 0, 0]], np.float32)[..., None]
        notes = 4 * pitch * net.samples // (net.lanes or 1)
        net.claim("norm", Matrix(net.genes, (4, x.size), (pitch, 1), centre, reach), 4 * pitch, notes)
        return y


class Softmax(Settings):
    kind: Literal["softmax"] = "softmax"

    def build(self, net: Net, x: Span) -> Span:
        y = net.span(x.size, x.token, x.learnt)
        net.add("softmax", "backward", x=x.at, y=y.at, size=x.size)
        return y


class Attention(Settings):
    """Transformer encoder blocks: self-attention, then a feed-forward net four tokens wide, each with a residual."""

    kind: Literal["attention"] = "attention"
    heads: Count = 1
    key_size: Count = 8
    depth: Annotated[int, Field(ge=1, le=16)] = 1
    causal: bool = False
    keep: Annotated[float, Field(ge=0.001, le=1)] = 1.0
    """The share of keys, best first, that each query attends to."""
    token_size: Count | None = None
    """Left out, it is a bar's values or the filters of the convolution before."""

    def build(self, net: Net, x: Span) -> Span:
        size = self.token_size or x.token
        tokens, mixed = whole(x.size, size), self.heads * self.key_size
        if size < 2:
            raise UserError("it needs a token_size of 2 or more")
        if size != x.token and x.size % size:
            raise UserError(f"its {x.size} inputs do not divide into tokens of {size}")
        if tokens > MOST_TOKENS:
            raise UserError(f"it would have {tokens} tokens, and the limit is {MOST_TOKENS}")
        net.most_tokens = max(net.most_tokens, tokens)
        x = net.padded(x, tokens * size)

        def residual(x: Span, skip: Span) -> Span:
            factors, y = net.span(tokens), net.span(x.size, size)
            net.add("residual", "backward", x=x.at, skip=skip.at, y=y.at, factors=factors.at, tokens=tokens, size=size)
            return y

        for block in range(1, self.depth + 1):
            roles = net.affine(f"{block}.roles", x, 3 * mixed, "none", size)
            odds, y = net.span(tokens * self.heads * tokens if net.lanes else 0), net.span(tokens * mixed)
            net.add(
                "attend", "backward", x=roles.at, y=y.at, odds=odds.at, tokens=tokens, heads=self.heads,
                key=self.key_size, causal=int(self.causal), keep=round(self.keep * 1e6),
            )  # fmt: skip
            net.multiplies += 2 * tokens * tokens * mixed
            x = residual(net.affine(f"{block}.merge", y, size, "none", mixed), x)
            wide = net.affine(f"{block}.widen", x, 4 * size, "leaky_relu", size)
            x = residual(net.affine(f"{block}.narrow", wide, size, "none", 4 * size), x)
        return x


class Quantiles(Settings):
    """The FQF head, which takes the place of a Q-network's plain output layer."""

    kind: Literal["fqf"] = "fqf"
    quantiles: Annotated[int, Field(ge=2, le=256)] = 32

    def head(self, net: Net, x: Span, actions: int) -> tuple[Span, Span, Span]:
        """The actions' mean values, their quantiles, and the odds of the slices."""
        points, cosines = 2 * self.quantiles - 1, self.quantiles
        # As in the paper, the fractions learn slowly and do not shape the layers before them.
        proposal = net.affine("fractions", x._replace(learnt=False), self.quantiles, "none", pace=0.01)
        odds = Softmax().build(net, proposal)
        waves = net.span(points * cosines, learnt=False)
        net.add("fractions", odds=odds.at, y=waves.at, points=points, cosines=cosines)
        code = net.affine("code", waves, x.size, "leaky_relu", cosines)
        mixed = net.span(points * x.size)
        net.add("modulate", "backward", x=code.at, state=x.at, y=mixed.at, points=points, size=x.size)
        quantiles = net.affine("quantiles", mixed, actions, "none", x.size)
        means = net.span(actions)
        net.add("expect", x=quantiles.at, odds=odds.at, y=means.at, slices=self.quantiles, actions=actions)
        return means, quantiles, odds


Layer = Dense | Convolution | Pooling | Normalisation | Softmax | Attention


def stack(net: Net, layers: Sequence[Layer], first: int = 1) -> list[Span]:
    """Adds the layers, numbered from `first`, and returns the inputs' span and each layer's."""
    spans = [net.inputs]
    for number, layer in enumerate(layers, first):
        net.scope = f"layer{number}."
        try:
            spans.append(layer.build(net, spans[-1]))
        except UserError as misfit:
            raise UserError(f"Layer {number} ({layer.kind}) does not fit: {misfit}.") from None
    net.scope = ""
    return spans


def _check_window(window: int, step: int, size: int, unit: str) -> None:
    if window > size:
        raise UserError(f"its window of {window} is wider than the {size} {unit} before it")
    if step > window:
        raise UserError(f"its step of {step} would skip {unit} between windows of {window}")
