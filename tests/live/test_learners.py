"""Learners in the cycle: parity, look-ahead, recovery and retraining."""

import numpy as np
import pytest

from bot.config import load
from bot.data.demo import planted_market, trend
from bot.journal.wording import event_text
from bot.live.audit import audit
from bot.models.company import Company
from bot.models.retraining import contest
from bot.research.backtest import trade_unseen
from kernels.errors import UserError
from strategies.models import read_card
from tests.brokers.markets import walk
from tests.live.learners import QUICK, facts, trained

TRAINED = 1010


@pytest.fixture
def learning(terminal_for, bench_on, tmp_path):
    """The live bot with a model of the first bars of this market."""

    def make(strategy, market, *settings):
        settings = trained(strategy, market, TRAINED, tmp_path / "model.safetensors", *settings)
        return bench_on(terminal_for([market], int(market.bars["time"][TRAINED])), *settings)

    return make


def texts(run, kind):
    return [event_text(event) for event in run.events if event.kind == kind]


@pytest.mark.parametrize("strategy", ["genetic", "evd"])
def test_live_with_restarts_makes_the_same_decisions_and_trades_as_replay(learning, strategy):
    market = planted_market(trend, load(), 1, TRAINED + 300)
    bench = learning(strategy, market)
    bench.settle()
    for stretch in 1, 30, 150, 7, 111:
        bench.stop()
        bench.bars(stretch)
    decisions, trades = facts(bench.run())
    assert (decisions, trades) == facts(trade_unseen(bench.config, [market]).run)
    assert len(decisions) == 300 and len(trades) >= 15
    findings = audit(bench.config)
    assert (findings["replay"]["bars"], findings["replay"]["disagreement"]) == (299, None)
    later = audit(bench.config, since=decisions[100][0])["replay"]
    assert 100 < later["bars"] < 200 and later["disagreement"] is None


def test_changing_the_future_changes_no_earlier_decision_of_a_learning_agent():
    market, other, cut = walk(2000, seed=1), walk(2000, seed=2), 1700
    changed = market.bars.copy()
    changed[cut + 1 :] = other.bars[cut + 1 :]
    # The bar on which the last order fills keeps only what is known at its open.
    changed["high"][cut], changed["low"][cut], changed["close"][cut], changed["volume"][cut] = 1.5, 0.9, 1.4, 1
    config, start = load(None, [QUICK]), int(changed["time"][600])
    first, second = (trade_unseen(config, [market._replace(bars=bars)], start).run for bars in (market.bars, changed))
    known = cut - 600 + 1
    assert facts(first)[0][:known] == facts(second)[0][:known]
    assert facts(first)[0][known] != facts(second)[0][known]
    assert sum(fill.opens for fill in first.fills if fill.time <= changed["time"][cut]) >= 50


def test_a_model_is_not_replayed_on_bars_that_it_has_seen(tmp_path):
    market = walk(700)
    times, config = (
        market.bars["time"].tolist(),
        load(None, trained("genetic", market, 600, tmp_path / "m.safetensors")),
    )
    assert trade_unseen(config, [market]).run.decided[0].time == times[600]
    for start, end in (times[599], None), (None, times[600]), (times[0] - 9999, None):
        with pytest.raises(UserError, match="in sample"):
            trade_unseen(config, [market], start, end)


def test_a_damaged_checkpoint_is_made_good_from_the_one_before_and_the_journal(learning):
    market = walk(TRAINED + 30)
    bench = learning("evd", market, "live.checkpoint_bars=5")
    bench.settle()
    bench.bars(17)
    checkpoints = bench.bot.lineup.upkeeps["EURUSD"].checkpoints
    bench.stop()
    newest = checkpoints.path(1, checkpoints.times(1)[-1])
    newest.write_bytes(newest.read_bytes()[:-100] + bytes(range(100)))
    bench.bars(12)
    assert "is damaged" in texts(bench.run(), "warning")[0]
    assert facts(bench.run()) == facts(trade_unseen(bench.config, [market]).run)


def test_after_learning_gives_nan_the_last_good_model_goes_on(learning):
    bench = learning("evd", walk(TRAINED + 30))
    bench.settle()
    bench.bars(3)
    learner = bench.bot.lineup.upkeeps["EURUSD"].learner
    poison = np.frombuffer(bench.run().decided[-1].experience, np.float32).copy()
    poison[-20:] = np.nan
    for _ in range(200):
        learner.learn(poison)
    bench.bars(3)
    bench.stop()
    bench.bars(3)
    run = bench.run()
    assert texts(run, "warning") == ["Online learning diverged: going on with the last good model"]
    assert all(np.isfinite(decision.detail["q"]).all() for decision in run.decided[-5:])


def test_a_new_model_must_beat_what_was_really_decided_on_bars_it_has_not_trained_on(tmp_path):
    market, out = walk(800), tmp_path / "new.safetensors"
    config, held_back = load(None, [QUICK, {"strategy": "genetic"}]), market.bars[-200:]
    sides = np.sign(held_back["close"] - held_back["open"]).astype(int).tolist()
    oracle = dict(zip(held_back["time"].tolist(), sides, strict=True))
    assert not contest(Company(config, [market]), "EURUSD", 0, out, oracle).accepted
    assert not out.exists()
    assert contest(Company(config, [market]), "EURUSD", 0, out, {time: -side for time, side in oracle.items()}).accepted
    assert read_card(out).last_bar < held_back["time"][0]


@pytest.mark.parametrize("strategy", ["genetic", "evd"])
def test_live_and_replay_retrain_on_the_same_schedule_and_a_rollback_undoes_it(learning, strategy, monkeypatch):
    monkeypatch.setattr("bot.models.retraining.PROMOTION_T", 1e-9)  # no lead on 11 bars is more than luck
    market = walk(TRAINED + 100, seed=4)
    schedule = "retrain.every_days=0.5", "retrain.holdback_bars=11", "retrain.keep_models=2", "live.history_bars=450"
    bench = learning(strategy, market, *schedule)
    bench.settle()
    bench.bars(99)
    live, again = bench.run(), trade_unseen(bench.config, [market]).run
    assert facts(live) == facts(again)
    assert texts(live, "model")[1:] == texts(again, "model")[1:] != []
    assert texts(live, "retraining") == texts(again, "retraining") != []
    assert audit(bench.config)["replay"]["disagreement"] is None

    upkeep = bench.bot.lineup.upkeeps["EURUSD"]
    earlier = upkeep.lineage.models[-2].number
    kept = upkeep.checkpoints.path(earlier, upkeep.checkpoints.times(earlier)[-1]).read_bytes()
    bench.folder.rollback("EURUSD").touch()
    bench.poll()
    bench.stop()
    bench.poll()
    bench.bot.lineup.upkeeps["EURUSD"].learner.save(now := bench.folder.path / "now.safetensors")
    assert now.read_bytes() == kept
    assert len({path.name.split("-")[0] for path in upkeep.checkpoints.folder.iterdir()}) == 2
