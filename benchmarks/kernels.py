"""The geometric difference, beside SciPy and the dense formula."""

from functools import partial

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, eigsh
from timing import Race

from gridqml.fdi import Waveforms, geometric_difference, projected_gram, rbf_gram
from gridqml.quantum import QuantumFeatures


def grams(points: int, shuffled: bool) -> tuple[np.ndarray, np.ndarray]:
    family, rng = Waveforms(1, points), np.random.default_rng(0)
    rows = family.rows(family.draw(rng, 1)[0])
    rows = rng.permutation(rows) if shuffled else rows
    return rbf_gram(rows), projected_gram(QuantumFeatures()(rows))


def difference(shuffled: bool, as_printed: bool) -> Race:
    both = classical, quantum = grams(1000, shuffled)

    def dense() -> float:
        values, vectors = np.linalg.eigh(quantum)
        root = vectors * values.clip(0) ** 0.5 @ vectors.T
        matrix = root @ np.linalg.solve(classical + 1e-3 * np.eye(len(root)), root)
        return np.linalg.eigvalsh(matrix)[-1] ** 0.5

    def shifted() -> np.ndarray:
        return classical + 1e-3 * np.eye(len(classical))

    def generalised() -> float:
        top = [len(quantum) - 1] * 2
        return linalg.eigh(quantum, shifted(), eigvals_only=True, subset_by_index=top)[0] ** 0.5

    def lanczos() -> float:
        factor = linalg.cho_factor(matrix := shifted(), check_finite=False)
        solve = partial(linalg.cho_solve, factor, check_finite=False)
        inverse = LinearOperator(matrix.shape, solve, dtype=float)
        return eigsh(quantum, 1, matrix, Minv=inverse, ncv=8, tol=1e-5)[0][0] ** 0.5

    peers = {"SciPy, eigh": generalised, "SciPy, cho_factor and eigsh": lanczos}
    work = f"One geometric difference, 1,000 points {'shuffled' if shuffled else 'in order'}"
    if as_printed:
        peers, work = {"the dense formula with eigh": dense}, f"{work}, against the paper's formula"
    for name, peer in peers.items():
        np.testing.assert_allclose(geometric_difference(*both), peer(), atol=1e-6, err_msg=name)
    return Race(work, 20 * as_printed, lambda: geometric_difference(*both), peers)
