"""The same work on other libraries, in seconds. Each leaves out compilation and takes the best of several runs."""

import timeit
import warnings
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from benchmarks.jax_nets import Affine, Weights, forward, fqf, fresh, last, noise, quantile_loss, through
from kernels.layers import Dense, Quantiles
from strategies import Plan
from strategies.actions import ACTIONS
from strategies.base import Bars
from strategies.features import WIDTH
from strategies.settings import EvdSettings, GeneticSettings

SCANNED = 200


def fastest(work: Callable[[], Any], runs: int) -> float:
    work()
    return min(timeit.repeat(work, number=1, repeat=runs))


def jax_generation(settings: GeneticSettings, bars: int, runs: int = 3) -> float:
    """Scoring alone, without breeding, in the fastest of three ways to batch the members."""
    net, inputs = partial(last, [*settings.layers, Dense(size=3, activation=settings.output)]), settings.window * WIDTH
    data = fresh(net, inputs, settings.population)[0], noise(bars, inputs), noise(bars)

    @partial(jax.jit, static_argnums=0)
    def score(together: int | None, population: Weights, states: jax.Array, moves: jax.Array) -> jax.Array:
        def profit(member: Weights) -> jax.Array:
            held = forward(net, member, states).argmax(-1) - 1
            return (held * moves).sum() - 0.1 * jnp.abs(jnp.diff(held)).sum()

        return jax.lax.map(profit, population, batch_size=together)

    return min(fastest(lambda n=n: score(n, *data).block_until_ready(), runs) for n in (None, 4, 16))


def jax_update(settings: EvdSettings, runs: int = 5) -> float:
    """A bar's updates of the Q-network and the ensemble, with Adam, many of them in one compiled loop."""
    inputs, stored, rows = settings.window * WIDTH, 12_000, jnp.arange(settings.batch)
    actions, members = len(ACTIONS[settings.actions].names), 1 if settings.one_member else settings.members
    body = [layer for layer in settings.layers if not isinstance(layer, Quantiles)]
    quantiles = next((layer for layer in settings.layers if isinstance(layer, Quantiles)), None)

    def q_network(states: jax.Array, affine: Affine) -> tuple[jax.Array, ...]:
        outputs = through(body, states, affine)
        head = fqf(quantiles, outputs[-1], actions, affine) if quantiles else (affine(outputs[-1], actions),)
        return outputs[settings.embedding_layer or -1], *head

    net, (embedding, *_) = fresh(q_network, inputs)
    embedded = embedding.shape[-1]
    model = partial(last, [Dense(size=settings.member_size), Dense(size=actions * embedded)])
    ensemble, ask = fresh(model, embedded, members)[0], partial(forward, q_network)
    states, rewards, adam = noise(stored + 1, inputs), noise(stored), optax.adam(1e-3)

    def loss(learnt: Any, target: Any, drawn: jax.Array) -> jax.Array:
        (net, ensemble), taken, after = learnt, drawn % actions, states[drawn + 1]
        (embedding, values, *now), (next_embedding, later, *then) = ask(net, states[drawn]), ask(target, after)
        best = (ask(jax.lax.stop_gradient(net), after)[1] if settings.double else later).argmax(-1)
        guesses = jax.vmap(partial(forward, model, x=jax.lax.stop_gradient(embedding)))(ensemble)
        guesses = guesses.reshape(members, len(rows), actions, embedded)[:, rows, taken]
        if quantiles:
            goals = rewards[drawn, None] + 0.9 * then[1][rows, ::2, best]
            missed = quantile_loss(now[0], now[1][rows, :, taken], then[0], goals)
        else:
            missed = jnp.square(values[rows, taken] - rewards[drawn] - 0.9 * later[rows, best]).mean()
        return missed + jnp.square(guesses - next_embedding).mean()

    def update(state: Any, key: jax.Array) -> tuple[Any, None]:
        learnt, target, moments = state
        gradient = jax.grad(loss)(learnt, target, jax.random.randint(key, rows.shape, 0, stored))
        steps, moments = adam.update(gradient, moments)
        learnt = optax.apply_updates(learnt, steps)
        target = optax.incremental_update(learnt[0], target, 0.01) if settings.target == "soft" else target
        return (learnt, target, moments), None

    train = jax.jit(partial(jax.lax.scan, update))
    start = ((net, ensemble), net, adam.init((net, ensemble))), jax.random.split(jax.random.key(0), SCANNED)
    return fastest(lambda: jax.block_until_ready(train(*start)), runs) / SCANNED * settings.updates_per_bar


def backtesting_seconds(bars: Bars, decide: Callable[..., Any] | None = None) -> float:
    """Backtesting.py with a strategy file's `decide`, or else with the 10/30 crossover worked out beforehand."""
    import backtesting
    import pandas as pd

    backtesting.backtesting._tqdm = lambda steps, **_: steps
    prices = {name.title(): bars[name] for name in ("open", "high", "low", "close")}
    table = pd.DataFrame(prices, pd.to_datetime(bars["time"], unit="s"))

    class Crossover(backtesting.Strategy):
        def init(self) -> None:
            self.sides = self.I(lambda: np.sign(table["Close"].rolling(10).mean() - table["Close"].rolling(30).mean()))

        def next(self) -> None:
            if (side := self.sides[-1]) and side != self.sides[-2]:
                (self.buy if side > 0 else self.sell)(size=1000, sl=self.data.Close[-1] - 0.006 * side)

    class Planner(backtesting.Strategy):
        def init(self) -> None:
            pass

        def next(self) -> None:
            plan = decide({"close": self.data.Close}, SimpleNamespace(units=self.position.size // 1000))
            if isinstance(plan, Plan):
                (self.buy if plan.units > 0 else self.sell)(size=1000, sl=plan.stop, tp=plan.target)

    with warnings.catch_warnings(action="ignore"):
        test = backtesting.Backtest(table, Planner if decide else Crossover, spread=1e-4, exclusive_orders=True)
        return timeit.timeit(test.run, number=1)


def numpy_flops() -> float:
    """Operations a second in a large float32 matrix product."""
    square = np.random.default_rng(0).standard_normal((3000, 3000), np.float32)
    return 2 * len(square) ** 3 / fastest(lambda: square @ square, 5)
