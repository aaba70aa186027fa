import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from bot import api
from bot.data.frames import to_market
from bot.environment import MarketEnv, observe

BARS = api.demo_bars()[:1500]


def play(env, policy, seed=0):
    observations, rewards, over = [env.reset(seed=seed)[0]], [], False
    while not over:
        observation, reward, ended, cut_short, _ = env.step(policy(observations[-1]))
        observations.append(observation)
        rewards.append(reward)
        over = ended or cut_short
    return np.array(observations), np.array(rewards), ended


def follow(observation):
    return 1 if observation[-13] > 0 else 2


def test_it_passes_gymnasiums_checker():
    with warnings.catch_warnings(action="error"):
        check_env(gymnasium.make("bot.environment:Market-v0", bars=BARS, episode_bars=50).unwrapped)


def test_its_rewards_add_up_to_the_same_policys_replay(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "policy.py").write_text(
        "from bot.environment import observe\n"
        "def decide(bars, situation): return 1 if observe(bars[-101:], situation.units, 1)[-13] > 0 else -1"
    )
    env = MarketEnv(BARS[:600], window=5)
    _, rewards, ended = play(env, follow)
    replayed = api.replay(BARS[:600], "policy.py", start=BARS.index[105])
    assert len(env.run.trades) == len(replayed.trades) > 50
    assert rewards.sum() == pytest.approx(replayed.summary.loc["strategy", "net_profit"])
    assert (len(rewards), ended) == (495, False)


def test_an_observation_holds_only_closed_bars_and_the_side_held():
    observations, _, _ = play(MarketEnv(BARS, window=5), lambda observation: 2)
    closed = to_market(BARS, api.settings()).bars[200:1200]
    np.testing.assert_allclose(observations[1200 - 105], observe(closed, -1, 5), atol=1e-4)


def test_a_drawdown_halt_ends_the_episode():
    env = MarketEnv(BARS, config=api.settings(risk={"lots": 1, "daily_loss_percent": 0, "max_drawdown_percent": 3}))
    _, rewards, ended = play(env, lambda observation: 3 - follow(observation))
    assert ended
    assert len(rewards) < 500
    assert rewards.sum() == pytest.approx(env.run.net_profit)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)


def test_episodes_start_where_the_seed_says():
    env = MarketEnv(BARS, episode_bars=30)
    first, again, other = (play(env, follow, seed)[1] for seed in (1, 1, 2))
    assert len(first) == 30
    assert first.tolist() == again.tolist() != other.tolist()
