import numpy as np
import pytest

from gridqml.fdi import Fitness, Waveforms, geometric_difference, projected_gram, rbf_gram, search
from gridqml.fdi.evolution import GRADIENT_COST, METHODS
from gridqml.quantum import QuantumFeatures


@pytest.mark.parametrize("noise", ["printed", "once"])
def test_a_waveform_is_equation_4(noise):
    family = Waveforms(6, points=7, noise=noise)
    theta = family.draw(np.random.default_rng(0), 1)[0]
    a, b, epsilon = theta[:4], np.r_[0, theta[4:7]], theta[7:]
    for i, (x, y) in enumerate(family.rows(theta)):
        inside, outside = (epsilon[i], 0) if noise == "printed" else (0, epsilon[i])
        terms = [
            a[j] * np.cos(np.pi * j * x / 10) + b[j] * np.sin(np.pi * j * x / 10) + inside
            for j in (1, 2, 3)
        ]
        assert (x, y) == pytest.approx((-10 + i * 20 / 6, a[0] + 2**0.5 * sum(terms) + outside))


@pytest.mark.parametrize(("spread", "deviation"), [("deviation", 1 / 9), ("variance", 1 / 3)])
def test_the_population(spread, deviation):
    family = Waveforms(5, points=9, spread=spread)
    members = family.draw(np.random.default_rng(0), 20_000) / np.repeat([deviation, 0.01], 9)
    np.testing.assert_allclose(members.std(0), 1, atol=0.02)
    assert abs(members).max() == pytest.approx(4)
    assert family.draw(np.random.default_rng(0)).shape == (50, 18)


def test_the_gradient_of_g():
    family, rng = Waveforms(5, points=80), np.random.default_rng(0)
    fitness = Fitness(family, QuantumFeatures())
    theta, step = family.draw(rng, 2) * [[1], [1e-5]]
    difference = (
        fitness.with_gradient(theta + step)[0] - fitness.with_gradient(theta - step)[0]
    ) / 2
    assert fitness.with_gradient(theta)[1] @ step == pytest.approx(difference, rel=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_a_search_keeps_to_its_budget_and_bounds_and_returns_its_best(method, monkeypatch):
    spent = []
    for name, cost in (("__call__", 1), ("with_gradient", GRADIENT_COST)):
        real = getattr(Fitness, name)
        monkeypatch.setattr(Fitness, name, lambda *a, f=real, c=cost: spent.append(c) or f(*a))
    family = Waveforms(5, points=40)
    found = search(family, 3, 129, method)
    assert sum(spent) == len(found.history) == 129
    assert (np.diff(found.history) >= 0).all() and found.history[-1] > found.history[0]
    assert (abs(found.theta) <= 4.000001 * family.deviations).all()
    grams = rbf_gram(found.rows), projected_gram(QuantumFeatures(seed=3)(found.rows))
    assert geometric_difference(*grams) == pytest.approx(found.history[-1], rel=1e-4)

    again = search(Waveforms(5.0, points=40), seed=3, evaluations=129, method=method)
    assert sum(spent) == 129 and np.array_equal(again.theta, found.theta)  # read from disk


@pytest.mark.parametrize("method", ["differential evolution", "gradient ascent"])
def test_a_search_climbs_the_g_of_its_own_ridge_and_width(method):
    family = Waveforms(5, points=40)
    search(family, 3, 12, method)  # what this leaves on disk must not answer for another kernel
    found = search(family, 3, 12, method, ridge=1.1, gamma=0.03)
    grams = rbf_gram(found.rows, 0.03), projected_gram(QuantumFeatures(seed=3)(found.rows))
    assert geometric_difference(*grams, 1.1) == pytest.approx(found.history[-1], rel=1e-4)


def test_evolution_and_random_search_start_from_one_population():
    both = [search(Waveforms(5, points=40), 0, 50, method).history for method in list(METHODS)[:2]]
    np.testing.assert_allclose(*both)


def test_a_search_past_the_limit_is_refused():
    with pytest.raises(ValueError, match="10,000 points at most"):
        search(Waveforms(5, points=10_001), 0, 1)
