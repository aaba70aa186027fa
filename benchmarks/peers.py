"""The same work on other libraries, in seconds. Each leaves out compilation and takes the best of several runs."""

import timeit
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from kernels.layers import Attention, Convolution, Dense, Layer
from strategies.base import Bars
from strategies.features import WIDTH
from strategies.settings import EvdSettings, GeneticSettings

ACTIONS, SCANNED = 3, 200
ACTIVATIONS = {"tanh": jnp.tanh, "sigmoid": jax.nn.sigmoid, "leaky_relu": jax.nn.leaky_relu, "none": lambda x: x}
Weights = list[tuple[jax.Array, jax.Array]]
Affine = Callable[[jax.Array, int], jax.Array]
"""Applies a net's next matrix and bias, which have so many outputs."""

random = np.random.default_rng(0)


def fastest(work: Callable[[], Any], runs: int) -> float:
    work()
    return min(timeit.repeat(work, number=1, repeat=runs))


def noise(*shape: int) -> jax.Array:
    return jnp.asarray(0.1 * random.standard_normal(shape, np.float32))


def through(layers: Sequence[Layer], x: jax.Array, affine: Affine) -> jax.Array:
    for layer in layers:
        match layer:
            case Dense():
                x = ACTIVATIONS[layer.activation](affine(x, layer.size))
            case Convolution():
                starts = np.arange(0, x.shape[-1] - layer.window + 1, layer.step)
                windows = x[:, starts[:, None] + np.arange(layer.window)]
                x = ACTIVATIONS[layer.activation](affine(windows, layer.filters)).reshape(len(x), -1)
            case Attention(depth=1, causal=False, keep=1, token_size=None):
                tokens = x.reshape(len(x), -1, WIDTH)
                roles = affine(tokens, 3 * layer.heads * layer.key_size)
                roles = roles.reshape(*tokens.shape[:2], 3, layer.heads, layer.key_size)
                mixed = jax.nn.dot_product_attention(*jnp.unstack(roles, axis=2)).reshape(*tokens.shape[:2], -1)
                tokens = jax.nn.standardize(tokens + affine(mixed, WIDTH))
                wide = jax.nn.leaky_relu(affine(tokens, 4 * WIDTH))
                x = jax.nn.standardize(tokens + affine(wide, WIDTH)).reshape(len(x), -1)
            case _:
                raise NotImplementedError(layer)
    return x


def fresh(layers: Sequence[Layer], inputs: int, *members: int) -> tuple[Weights, int]:
    """Weights for the layers, and how many outputs they have."""
    weights = []

    def affine(x: jax.Array, outputs: int) -> jax.Array:
        weights.append((noise(*members, x.shape[-1], outputs), noise(*members, outputs)))
        return jnp.zeros((*x.shape[:-1], outputs))

    return weights, through(layers, jnp.zeros((1, inputs)), affine).shape[-1]


def forward(layers: Sequence[Layer], weights: Weights, x: jax.Array) -> jax.Array:
    matrices = iter(weights)

    def affine(x: jax.Array, outputs: int) -> jax.Array:
        matrix, bias = next(matrices)
        return x @ matrix + bias

    return through(layers, x, affine)


def jax_generation(settings: GeneticSettings, bars: int, runs: int = 3) -> float:
    """Scoring alone, without breeding, in the fastest of three ways to batch the members."""
    layers, inputs = (*settings.layers, Dense(size=ACTIONS, activation="none")), settings.window * WIDTH
    data = fresh(layers, inputs, settings.population)[0], noise(bars, inputs), noise(bars)

    @partial(jax.jit, static_argnums=0)
    def score(together: int | None, population: Weights, states: jax.Array, moves: jax.Array) -> jax.Array:
        def profit(member: Weights) -> jax.Array:
            held = forward(layers, member, states).argmax(-1) - 1
            return (held * moves).sum() - 0.1 * jnp.abs(jnp.diff(held)).sum()

        return jax.lax.map(profit, population, batch_size=together)

    return min(fastest(lambda n=n: score(n, *data).block_until_ready(), runs) for n in (None, 4, 16))


def jax_update(settings: EvdSettings, runs: int = 5) -> float:
    """Double DQN and the whole ensemble, with Adam and a soft target, many updates in one compiled loop."""
    inputs, stored, rows = settings.window * WIDTH, 12_000, jnp.arange(settings.batch)
    body, embedded = fresh(settings.layers, inputs)
    head, model = [Dense(size=ACTIONS, activation="none")], [Dense(size=settings.member_size)]
    model.append(Dense(size=ACTIONS * embedded))
    net, ensemble = (body, fresh(head, embedded)[0]), fresh(model, embedded, settings.members)[0]
    states, rewards, adam = noise(stored + 1, inputs), noise(stored), optax.adam(1e-3)

    def ask(net: Any, states: jax.Array) -> tuple[jax.Array, jax.Array]:
        embedding = forward(settings.layers, net[0], states)
        return embedding, forward(head, net[1], embedding)

    def loss(learnt: Any, target: Any, drawn: jax.Array) -> jax.Array:
        (net, ensemble), taken, after = learnt, drawn % ACTIONS, states[drawn + 1]
        (embedding, values), (next_embedding, later) = ask(net, states[drawn]), ask(target, after)
        goals = rewards[drawn] + 0.9 * later[rows, ask(jax.lax.stop_gradient(net), after)[1].argmax(-1)]
        guesses = jax.vmap(partial(forward, model, x=jax.lax.stop_gradient(embedding)))(ensemble)
        guesses = guesses.reshape(settings.members, len(rows), ACTIONS, embedded)[:, rows, taken]
        return jnp.square(values[rows, taken] - goals).mean() + jnp.square(guesses - next_embedding).mean()

    def update(state: Any, key: jax.Array) -> tuple[Any, None]:
        learnt, target, moments = state
        gradient = jax.grad(loss)(learnt, target, jax.random.randint(key, rows.shape, 0, stored))
        steps, moments = adam.update(gradient, moments)
        learnt = optax.apply_updates(learnt, steps)
        return (learnt, optax.incremental_update(learnt[0], target, 0.01), moments), None

    train = jax.jit(partial(jax.lax.scan, update))
    start = ((net, ensemble), net, adam.init((net, ensemble))), jax.random.split(jax.random.key(0), SCANNED)
    return fastest(lambda: jax.block_until_ready(train(*start)), runs) / SCANNED


def backtesting_bar(bars: Bars, sides: Sequence[int] | None = None, runs: int = 5) -> float:
    """Backtesting.py holding these sides with a stop, or else those of the 10/30 crossover."""
    import backtesting
    import pandas as pd

    backtesting.backtesting._tqdm = lambda steps, **_: steps
    prices = {name.title(): bars[name] for name in ("open", "high", "low", "close")}
    table = pd.DataFrame(prices, pd.to_datetime(bars["time"], unit="s"))

    def crossover() -> np.ndarray:
        return np.sign(table["Close"].rolling(10).mean() - table["Close"].rolling(30).mean())

    class Follower(backtesting.Strategy):
        def init(self) -> None:
            self.sides = self.I(crossover if sides is None else lambda: sides)

        def next(self) -> None:
            if (side := self.sides[-1]) == self.sides[-2]:
                return
            if side:
                (self.buy if side > 0 else self.sell)(size=1000, sl=self.data.Close[-1] - 0.01 * side)
            else:
                self.position.close()

    with warnings.catch_warnings(action="ignore"):
        test = backtesting.Backtest(table, Follower, spread=1e-4, exclusive_orders=True)
        return fastest(test.run, runs) / len(bars)


def numpy_flops() -> float:
    """Operations a second in a large float32 matrix product."""
    square = random.standard_normal((3000, 3000), np.float32)
    return 2 * len(square) ** 3 / fastest(lambda: square @ square, 5)
