import numpy as np
import pytest

from kernels.net import Net
from kernels.population import Population
from tests.kernels import twins
from tests.kernels.nets import every_tuning, tuned

REACH = 0.1


def marked(device, members, filters=203):
    """A population in which every gene of member m is 100 + m, so that a child shows where each gene came from."""
    net = Net(99, 1)
    net.affine("weights", net.inputs, filters, "none")
    population = Population(device, net, members, luck=3)
    population.write(np.repeat(100 + np.arange(members, dtype="f4")[:, None], net.genes, axis=1))
    return population


@pytest.mark.parametrize(
    "fitness", [[3, -1, 7, 0, 2, 9, 4], [1, 2, 3, 4], [5, 5, 5, 1, 0], [0, 0], [2, 8, 8, 8, 1, 8]], ids=str
)
def test_parents_chances_match_the_twin(device, fitness):
    fitness = np.array(fitness, "f4")
    np.testing.assert_allclose(marked(device, len(fitness), 1).select(fitness), twins.parent_chances(fitness), 1e-6)


@every_tuning
def test_other_devices_tunings_breed_the_same_children(device, tuning):
    children = []
    for each in device, tuned(device, tuning):
        population = marked(each, 131, filters=1)
        population.select(np.sin(np.arange(131)))
        population.breed(luck=8, mutation=0.1, elite=2)
        children.append(population.read())
    np.testing.assert_array_equal(*children)


def test_every_gene_draws_its_own_parent_or_mutates_at_the_stated_rates(device):
    population, fitness, mutation = marked(device, 11), np.arange(11.0) ** 2, 0.01 / 1.01
    population.select(fitness)
    population.breed(luck=4, mutation=mutation)
    genes = population.read()
    fresh = np.abs(genes) <= REACH
    assert fresh.mean() == pytest.approx(mutation, rel=0.07)
    assert np.histogram(genes[fresh], 4, (-REACH, REACH))[0] / fresh.sum() == pytest.approx([0.25] * 4, abs=0.03)
    for child, mutated in zip(genes, fresh, strict=True):
        parents = np.bincount(child[~mutated].astype(int) - 100, minlength=11) / (~mutated).sum()
        np.testing.assert_allclose(parents, twins.parent_chances(fitness), atol=0.013)
        assert not parents[:6].any()
    same_parent = (twins.parent_chances(fitness) ** 2).sum() * (1 - mutation) ** 2
    assert (genes[:, 1:] == genes[:, :-1]).mean() == pytest.approx(same_parent, abs=0.005)
    assert (genes[1:] == genes[:-1]).mean() == pytest.approx(same_parent, abs=0.005)


def test_a_gene_stays_in_its_place(device):
    population = marked(device, 5, filters=1)
    population.write(parents := np.arange(500, dtype="f4").reshape(5, 100))
    population.select(np.arange(5.0))
    population.breed(luck=1, mutation=0)
    np.testing.assert_array_equal(population.read() % 100, parents % 100)


def test_the_elite_survives_and_a_nudge_stays_near_the_parent(device):
    population = marked(device, 5)
    population.select(np.array([1.0, 0, 9, 2, 3]))
    population.breed(luck=2, mutation=0.5, nudge=2, elite=2)
    genes = population.read()
    assert (genes[0] == 102).all()
    assert (genes[1] == 104).all()
    moved = genes[2:] - genes[2:].round()
    assert (moved != 0).mean() == pytest.approx(0.5, abs=0.01)
    assert np.abs(moved).max() == pytest.approx(2 * REACH, rel=0.01)


def test_a_new_population_is_uniform_within_the_reach(device):
    net = marked(device, 2).net
    genes = Population(device, net, 3, luck=0).read()
    assert np.abs(genes).max() == pytest.approx(REACH, rel=1e-3)
    assert genes.std() == pytest.approx(REACH / np.sqrt(3), rel=0.01)
    assert abs(np.corrcoef(genes)[0, 1]) < 0.03
