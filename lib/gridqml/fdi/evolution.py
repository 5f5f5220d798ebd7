"""Searches for the waveform with the largest geometric difference (Eq. 7)."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds, differential_evolution, minimize
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from gridqml.choices import check_choice
from gridqml.fdi.geometry import MAX_POINTS, RIDGE, top_direction, waveform_difference
from gridqml.fdi.gram import lower_projected_gram, projected_gram, rbf_gram
from gridqml.fdi.waveforms import BOUND, Waveforms
from gridqml.quantum import QuantumFeatures
from gridqml.runtime import Stream
from gridqml.runtime.arrays import check_device, to_numpy, to_tensor
from gridqml.runtime.cache import remembered
from gridqml.runtime.progress import progress

GRADIENT_COST = 3
"""How many evaluations one g with its gradient counts as."""


@dataclass(frozen=True, eq=False)
class Search:
    """The best waveform that a search found.

    Attributes:
        rows: Its samples (points, 2).
        history: The best g so far, after each evaluation.
    """

    theta: np.ndarray
    rows: np.ndarray
    history: np.ndarray


class _BudgetSpent(Exception):
    """The budget of evaluations has run out."""


class Fitness:
    """g of a waveform θ, between RBF on its samples and the projected kernel on their features."""

    def __init__(
        self, family: Waveforms, features: QuantumFeatures, ridge: float = RIDGE, gamma: float = 1.0
    ) -> None:
        self.family, self._features, self._ridge, self._gamma = family, features, ridge, gamma

    def __call__(self, theta: np.ndarray) -> float:
        """g, to about 1e-6. G^Q is never inverted, so it can be in single precision."""
        rows = self.family.rows(theta)
        features = self._features(to_tensor(rows, self._features.device))
        return waveform_difference(rows, lower_projected_gram(features), self._ridge, self._gamma)

    def with_gradient(self, theta: np.ndarray) -> tuple[float, np.ndarray]:
        """g and its gradient. That of u is not needed: dg² = uᵀ (dG^Q − g² dG^C) u."""
        variable = to_tensor(theta, self._features.device).requires_grad_()
        rows = self.family.rows(variable)
        classical, quantum = rbf_gram(rows, self._gamma), projected_gram(self._features(rows))
        g, u = top_direction(to_numpy(classical), to_numpy(quantum), self._ridge, 1e-8)
        w = to_tensor(u, self._features.device)
        (w @ (quantum @ w - g**2 * (classical @ w))).backward()
        assert variable.grad is not None
        return g, to_numpy(variable.grad) / (2 * g)


class _Budget:
    """Counts a search's evaluations, keeps its best waveform, and stops it."""

    def __init__(self, evaluations: int, bar: tqdm) -> None:
        self.history: list[float] = []
        self.theta, self._evaluations, self._progress = np.empty(0), evaluations, bar

    def record(self, theta: np.ndarray, g: float, cost: int = 1) -> float:
        best = self.history[-1] if self.history else -np.inf
        if g > best:
            self.theta, best = theta.copy(), g
        self.history += [best] * min(cost, self._evaluations - len(self.history))
        self._progress.update(len(self.history) - self._progress.n)
        if len(self.history) == self._evaluations:
            raise _BudgetSpent
        return g


def _evolve(fitness: Fitness, budget: _Budget, rng: np.random.Generator) -> None:
    limits = BOUND * fitness.family.deviations
    differential_evolution(
        lambda theta: -budget.record(theta, fitness(theta)),
        Bounds(-limits, limits),
        strategy="rand1bin",
        mutation=0.5,
        init=fitness.family.draw(rng),  # popsize would multiply the number of dimensions
        maxiter=10**9,
        tol=0,
        polish=False,
        rng=rng,
    )


def _draw(fitness: Fitness, budget: _Budget, rng: np.random.Generator) -> None:
    for theta in fitness.family.draw(rng):
        budget.record(theta, fitness(theta))


def _draw_uniformly(fitness: Fitness, budget: _Budget, rng: np.random.Generator) -> None:
    limits = BOUND * fitness.family.deviations
    theta = rng.uniform(-limits, limits)
    budget.record(theta, fitness(theta))


def _gradient_ascent(fitness: Fitness, budget: _Budget, rng: np.random.Generator) -> None:
    deviations = fitness.family.deviations

    def loss(z: np.ndarray) -> tuple[float, np.ndarray]:
        g, gradient = fitness.with_gradient(z * deviations)
        return -budget.record(z * deviations, g, GRADIENT_COST), -gradient * deviations

    start = fitness.family.draw(rng, 1)[0] / deviations
    minimize(loss, start, jac=True, method="L-BFGS-B", bounds=Bounds(-BOUND, BOUND))


METHODS = {
    "differential evolution": _evolve,
    "random search": _draw,
    "uniform random search": _draw_uniformly,
    "gradient ascent": _gradient_ascent,
}


@remembered
def search(
    family: Waveforms,
    seed: int,
    evaluations: int,
    method: str = "differential evolution",
    time: float = 1.0,
    ridge: float = RIDGE,
    device: str = "cpu",
    gamma: float = 1.0,
) -> Search:
    """Spend ``evaluations`` of g on one of ``METHODS``. The result is kept on disk.

    ``seed`` draws the search, and the rotations of ``QuantumFeatures(2, seed, time)``. Random
    search draws as the first population is drawn, and the uniform one anywhere within the bounds.
    Gradient ascent is L-BFGS-B. A method that ends early starts again. ``ridge`` and ``gamma`` are
    the classical kernel's.
    """
    check_choice("method", method, METHODS)
    check_device(device)  # SciPy would hide this error behind one of its own
    if evaluations < 1:
        raise ValueError(f"A search needs 1 evaluation or more, not {evaluations}.")
    if family.points > MAX_POINTS:
        raise ValueError(f"A search takes {MAX_POINTS:,} points at most, not {family.points:,}.")
    fitness = Fitness(family, QuantumFeatures(2, seed, time, device=device), ridge, gamma)
    rng = Stream.SEARCH.rng(seed, family.harmonics)
    bar = progress(desc=method, total=evaluations)
    budget = _Budget(evaluations, bar)
    with bar, threadpool_limits(1), suppress(_BudgetSpent):
        while True:
            METHODS[method](fitness, budget, rng)
    return Search(budget.theta, family.rows(budget.theta), np.array(budget.history))
