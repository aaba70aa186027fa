import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from kernels.errors import UserError
from kernels.layers import Attention, Convolution, Dense, Normalisation, Pooling
from kernels.population import Population
from kernels.scoring import Chooser, Course, Payoffs, Series
from kernels.spectral import Spectral
from tests.kernels import twins
from tests.kernels.nets import EVERY_KIND, every_net, every_tuning, tuned


class Trial:
    def __init__(self, device, layers, steps=137, window=5, width=7, members=3, sampled=False):
        rng = np.random.default_rng(steps)
        self.layers, self.width, self.members = layers, width, members
        code = rng.normal(0, 0.3, window * width).astype("f4")
        self.series = Series(
            rng.normal(0, 2, (steps + window - 1, width)).astype("f4"), rng.integers(2**31, size=steps)
        )
        self.states = sliding_window_view(self.series.samples, window, axis=0).swapaxes(1, 2).reshape(steps, -1) + code
        costs = rng.uniform(0, 0.2, (2, steps + 1))
        self.payoffs = Payoffs(rng.normal(size=(3, steps)), *costs, np.arange(steps, 2 * steps) % 24 > 1)
        self.chooser = Chooser(device, layers, window, code, sampled=sampled)
        self.population = Population(device, self.chooser.net, members, luck=1)
        genes = self.population.read()
        self.chooser.net.views(genes)["output"][:, -1] = 0  # so that the choice varies with the state
        self.population.write(genes)
        self.course = Course(self.chooser, self.series, self.payoffs, members)
        self.results = self.course.score(self.population.genes, range(members), luck=5)

    def outputs(self, member):
        weights = {name: w.astype(float) for name, w in self.population.member(member).items()}
        return twins.affine(twins.layer_outputs(self.states, self.width, self.layers, weights)[-1], weights["output"])

    def answers(self, member, luck=5):
        return self.chooser.answers(self.population.member(member), self.series, luck)

    def check(self):
        for member in range(self.members):
            outputs, answers = self.outputs(member), self.answers(member)
            np.testing.assert_allclose(answers[:, 1:], outputs, atol=1e-4)
            np.testing.assert_array_equal(answers[:, 0], answers[:, 1:].argmax(1) - 1)
            expected = twins.net_payoffs(answers[:, 0], self.payoffs).sum()
            assert self.results[member, 0] == pytest.approx(expected, abs=2e-3)


@every_net
def test_outputs_and_scores_match_the_twin(device, layers):
    Trial(device, layers).check()


@every_tuning
@pytest.mark.parametrize(
    ("layers", "window"), [(EVERY_KIND, 3), ([Dense(size=7), Dense(size=5)], 13)], ids=["all", "fft"]
)
def test_other_devices_tunings_match_the_twin(device, tuning, layers, window):
    Trial(tuned(device, tuning), layers, steps=301, window=window, members=2).check()


@pytest.mark.parametrize(("window", "steps"), [(9, 1501), (20, 4099), (77, 9001)])
def test_the_fft_shortcut_scores_like_the_direct_product(device, window, steps):
    trial = Trial(device, [Dense(size=23), Dense(size=9)], steps, window, width=12)
    assert Spectral.plan(trial.chooser.net, window, device.tuning.lanes, steps)
    trial.check()


@pytest.mark.parametrize("steps", [1, 2, 24])
def test_a_few_steps_are_scored_even_if_none_is_free(device, steps):
    Trial(device, [], steps).check()


def test_squares_count_a_held_stretch_as_one_result(device):
    trial = Trial(device, [])
    nets = twins.net_payoffs(trial.answers(0)[:, 0], trial.payoffs)
    stretches = np.add.reduceat(nets, np.flatnonzero(np.r_[trial.payoffs.free, True]))
    assert trial.results[0, 1] == pytest.approx((stretches**2).sum(), rel=1e-5)


def test_a_slice_of_the_members_scores_as_in_the_whole(device):
    trial = Trial(device, [], members=19)
    np.testing.assert_array_equal(trial.course.score(trial.population.genes, range(7, 12), 5), trial.results[7:12])


def test_an_answer_does_not_depend_on_the_other_steps_asked(device):
    trial = Trial(device, [Dense(size=23), Dense(size=9)], 1501, window=9, width=12)
    last = Series(trial.series.samples[-9:], trial.series.keys[-1:])
    np.testing.assert_array_equal(trial.chooser.answers(trial.population.member(0), last, 5), trial.answers(0)[-1:])


def test_sampled_levels_follow_the_softmax(device):
    trial = Trial(device, [], steps=3000, sampled=True)
    luck = twins.scramble(5, 2)
    borders = twins.softmax(trial.outputs(2)).cumsum(1)[:, :2]
    levels = (twins.uniform(twins.scramble(luck, trial.series.keys))[:, None] >= borders).sum(1) - 1
    np.testing.assert_array_equal(trial.answers(2, luck)[:, 0], levels)
    assert trial.results[2, 0] == pytest.approx(twins.net_payoffs(levels, trial.payoffs).sum(), abs=1e-2)


def test_scoring_measures_the_running_statistics(device):
    trial = Trial(device, [Normalisation()], steps=700)
    sample = trial.states[twins.scramble(0, np.arange(512)) % 700]
    _, _, mean, variance = trial.population.member(1)["layer1.norm"]
    np.testing.assert_allclose(mean, sample.mean(0), atol=1e-4)
    np.testing.assert_allclose(variance, sample.var(0), rtol=1e-3)


@pytest.mark.parametrize(
    ("layers", "words"),
    [
        ([Dense(size=4), Convolution(window=5, filters=1)], r"Layer 2 \(convolution\).*wider than the 4"),
        ([Pooling(window=2, step=3)], r"Layer 1 \(pooling\).*skip"),
        ([Dense(size=10), Attention(token_size=3)], r"Layer 2 \(attention\).*10 inputs.*tokens of 3"),
        ([Dense(size=10), Attention()], "token_size"),
        ([Dense(size=10**5), Dense(size=10**5)], r"Layer 2 \(dense\).*too large"),
    ],
)
def test_a_layer_that_does_not_fit_is_named(device, layers, words):
    with pytest.raises(UserError, match=words):
        Chooser(device, layers, 5, np.zeros(35, "f4"))


def test_a_population_too_large_for_the_device_is_refused(device):
    chooser = Chooser(device, [Dense(size=10**4), Dense(size=10**4)], 5, np.zeros(35, "f4"))
    with pytest.raises(UserError, match="population of 16,000 nets"):
        Population(device, chooser.net, 16_000, 0)


def test_members_score_alone_as_they_do_in_groups(device):
    trial = Trial(device, [Normalisation(), Dense(size=2)], window=1, members=301)
    alone = [trial.course.score(trial.population.genes, range(member, member + 1), 5)[0] for member in range(301)]
    np.testing.assert_array_equal(alone, trial.results)
    assert len(np.unique(trial.results[:, 0])) > 100
