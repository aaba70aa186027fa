from pathlib import Path

import numpy as np
import pytest

from bot.data.history import load_market
from bot.journal.run import COSTS
from bot.market.bars import weekend
from bot.market.mirages import smoothing
from bot.market.rollover import USUAL
from bot.research.validation import validate
from tests.cli.running import run
from tests.research.samples import follow, frictionless, load, market, momentum, saved, trainer

REAL = Path(__file__).parents[3] / "shared/data/bars/EURUSD_2017_2025.csv"
QUIET = "risk.quiet_hours=[0, 1]"


def failed(found):
    return {check.name for check in found.checks if not check.passed}


def midnight(bars, hour):
    return hour == 0


def test_a_planted_edge_is_found():
    config = frictionless(QUIET)
    found = validate(config, [market(config, momentum)], train=trainer(follow))
    assert (found.verdict, found.cautions) == ("edge", [])
    assert 0 < found.evidence.interval[0] < found.run.net_profit < found.evidence.interval[1]


def test_a_lucky_profit_on_noise_is_no_edge():
    config = frictionless(QUIET)
    found = validate(config, [market(config, seed=2)], train=trainer(lambda bars, hour: 1 if hour < 12 else -1))
    assert found.run.net_profit > 0
    assert {"Beats staying flat", "Survives the search", "Beats random timing"} <= failed(found)


def test_real_timing_that_earns_less_than_the_spread_is_no_edge():
    config = frictionless(QUIET, "costs.min_spread_points=80")
    found = validate(config, [market(config, momentum)], train=trainer(follow))
    assert found.verdict == "no edge"
    assert "Beats random timing" not in failed(found)


def test_riding_a_rising_market_is_no_edge():
    config = frictionless(QUIET)
    found = validate(config, [market(config, lambda *_: 0.2)], train=trainer(lambda bars, hour: 4 <= hour < 14))
    assert failed(found) == {"Beats random timing", "Beats buy and hold"}


def test_a_strategy_that_stays_flat_is_told_so():
    config = frictionless()
    found = validate(config, [market(config, count=800)], train=trainer(lambda *_: 0))
    assert found.verdict == "no edge"
    assert "stayed flat" in found.conclusion


def test_a_strategy_that_a_rule_kept_out_is_told_which():
    config = frictionless(QUIET)
    found = validate(config, [market(config, count=800)], train=trainer(midnight))
    assert "never could: quiet hours" in found.conclusion


def test_a_few_days_of_profit_are_too_little_evidence():
    config = frictionless(QUIET, "validation.gap_bars=1")
    found = validate(config, [market(config, lambda moves, hour: 0.8 * moves[-1], 650)], train=trainer(follow))
    assert failed(found) == {"Enough trades"}


def test_double_cost_charges_every_cost_again_but_no_swap_credit():
    config = frictionless(QUIET, "costs.min_spread_points=30", "costs.commission=5", "costs.swap_long=3")
    found = validate(config, [market(config, momentum)], train=trainer(follow))
    paid = found.run.trades[list(COSTS)].sum()
    assert paid["swap"] < 0
    twice = found.run.net_profit - paid["spread"] - paid["commission"]
    assert found.evidence.double_cost_net_profit == pytest.approx(twice)
    assert twice < 0 < found.run.net_profit
    assert "double cost" in found.cautions[0]


def test_a_profit_made_only_at_rollover_is_no_edge_even_with_quiet_hours_off():
    config = frictionless()
    dip = market(config, lambda moves, hour: {23: -1.5, 0: 1.5}.get(hour, 0))
    assert failed(validate(config, [dip], train=trainer(midnight))) == {"No rollover mirage"}


@pytest.mark.parametrize("sundays", [True, False])
def test_the_rollover_is_found_in_a_utc_file_through_summer_time(sundays):
    config = frictionless()
    dip = market(config, lambda moves, hour: {23: -1.5, 0: 1.5}.get(hour, 0))
    dip.bars["time"] = [USUAL.to_utc(time) for time in dip.bars["time"].tolist()]
    dip = dip._replace(bars=dip.bars[sundays | ~weekend(dip.bars["time"])])
    rule = trainer(lambda bars, hour: USUAL.from_utc(int(bars["time"][-1])) // 3600 % 24 == 23)
    assert failed(validate(config, [dip], train=rule)) == {"No rollover mirage"}


def test_buying_the_sunk_bid_just_before_the_quiet_hours_is_no_edge():
    config = frictionless(QUIET, "market.timeframe=M30")
    dip = market(config, count=3600)
    sunk = 0.002 * np.isin(dip.bars["time"] // 1800 % 48, (47, 0))
    for price, depth in ("open", sunk), ("close", np.roll(sunk, -1)), ("low", sunk + np.roll(sunk, -1)):
        dip.bars[price] -= depth
    late = trainer(lambda bars, hour: bars["time"][-1] // 1800 % 48 == 46)
    assert failed(validate(config, [dip], train=late)) == {"No rollover mirage"}


def test_a_fold_that_ends_at_the_rollover_is_not_trading_there():
    config = frictionless(QUIET)
    found = validate(config, [market(config, count=24 * 40 + 1)], train=trainer(lambda *_: 1))
    assert found.run.fills[-1].time // 3600 % 24 == 0
    assert "No rollover mirage" not in [check.name for check in found.checks]


@pytest.mark.skipif(not REAL.exists(), reason="needs real bars")
def test_buying_at_midnight_on_real_bars_is_no_edge():
    free, default = frictionless(), load(None, ["strategy='crossover'"])
    real = load_market(str(REAL), free)
    assert failed(validate(free, [real], train=trainer(midnight))) == {"No rollover mirage"}
    assert validate(default, [real._replace(bars=real.bars[-2000:])], train=trainer(midnight)).run.trades.empty


def test_a_profit_made_only_on_bad_ticks_is_no_edge():
    config = frictionless(QUIET)
    prices = market(config, count=6000)
    bars, spiked = prices.bars, np.arange(30, 5990, 37)
    bars["close"][spiked] = bars["open"][spiked + 1] = bars["close"][spiked] * 1.02
    bars["high"] = np.maximum.reduce([bars[price] for price in ("open", "high", "close")])
    fading = trainer(lambda bars, hour: -int(bars["close"][-1] > 1.01 * bars["open"][-1]))
    assert failed(validate(config, [prices], train=fading)) == {"Not from bad ticks"}


def smoothed(bars, share=0.15):
    bars = bars.copy()
    for price in "open", "high", "low", "close":
        bars[price][1:] = ((1 - share) * bars[price][1:] + share * bars[price][:-1]).round(5)
    return bars


def test_smoothed_prices_are_no_edge_unless_they_are_declared_synthetic():
    noise = market(frictionless(), count=6000)
    Path("mine.py").write_text("def decide(bars, _):\n    return 1 if bars['close'][-1] > bars['open'][-1] else -1\n")
    words = "validate", "--data", saved(noise._replace(bars=smoothed(noise.bars, 0.2))), "--strategy", "mine.py"
    found = run(*words, "--json").json
    assert found["verdict"] == "no edge"
    assert "smoothed" in next(check["reason"] for check in found["reasons"] if check["name"] == "Real prices")
    declared = run(*words, "--set", "market.synthetic=true", "--json").json
    assert (declared["verdict"], declared["synthetic"]) == ("edge", True)
    assert "synthetic" in declared["conclusion"] and "tuned" in declared["conclusion"]


def test_a_smoothed_stretch_is_found_inside_a_long_history():
    bars = market(frictionless(), count=24_000).bars
    assert smoothing(bars) is None
    bars[6000:9000] = smoothed(bars[6000:9000])
    found = smoothing(bars)
    assert found.first <= bars["time"][6001] and bars["time"][8999] <= found.last < bars["time"][13_000]


@pytest.mark.parametrize("path", sorted(REAL.parent.glob("*.csv")), ids=lambda path: path.stem)
def test_real_prices_are_not_called_smoothed(path):
    bars = load_market(str(path), frictionless()).bars
    assert not any(smoothing(part) for parts in (1, 5) for part in np.array_split(bars, parts))


def test_a_profit_from_peeking_ahead_is_no_edge_and_look_ahead_is_named():
    config = frictionless(QUIET)
    prices = market(config)._replace(synthetic=False)
    coming = dict(zip(prices.bars["time"], np.sign(prices.bars["close"] - prices.bars["open"])[1:], strict=False))
    found = validate(config, [prices], train=trainer(lambda bars, hour: coming[bars["time"][-1]] * (hour % 6 == 0)))
    assert failed(found) == {"Believable profit"}
    assert "look-ahead" in found.checks[-1].reason
