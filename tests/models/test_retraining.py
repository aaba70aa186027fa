import numpy as np
import pytest

from bot.models.company import Company
from bot.models.retraining import compare, first_model
from kernels.errors import UserError
from strategies.baselines import Random
from tests.research.samples import Rule, follow, frictionless, market, momentum

QUIET = "risk.quiet_hours=[0, 1]"


def held_back(prices, sides):
    return dict(zip(prices.bars["time"][-len(sides) :].tolist(), map(int, sides), strict=True))


def test_a_model_that_is_no_better_is_almost_never_promoted():
    config, promoted = frictionless(QUIET, "costs.min_spread_points=0"), 0
    for seed in range(40):
        prices = market(config, count=400, seed=seed)
        prices.bars["spread"] = 0
        sides = np.random.default_rng(1000 + seed).choice([-1, 1], 300)
        promoted += compare(config, prices, Random(seed), held_back(prices, sides)).accepted
    assert promoted <= 1


def test_a_really_better_model_is_promoted():
    config = frictionless(QUIET)
    prices = market(config, momentum, count=600)
    assert compare(config, prices, Rule(follow), held_back(prices, [0] * 500)).accepted


def test_a_lead_from_the_rollover_is_none():
    config, flat = frictionless(), [0] * 1000
    for hour, promoted in (0, False), (12, True):
        prices = market(config, lambda moves, now, hour=hour: 1.5 * (now == hour), count=1100)
        buyer = Rule(lambda bars, now, hour=hour: now == hour)
        assert compare(config, prices, buyer, held_back(prices, flat)).accepted == promoted


def test_no_first_model_is_made_from_smoothed_prices(tmp_path):
    config, out = frictionless("strategy='genetic'"), tmp_path / "model.safetensors"
    with pytest.raises(UserError, match="smoothed"):
        first_model(Company(config, [market(config, momentum)._replace(synthetic=False)]), "EURUSD", 0, out)
    assert not out.exists()
