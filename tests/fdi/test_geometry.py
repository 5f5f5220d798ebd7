"""Kernels, g and the labels against scikit-learn and the dense formulas as printed."""

import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel

from gridqml.fdi import (
    Waveforms,
    family_differences,
    geometric_difference,
    label_scores,
    make_labels,
    projected_gram,
    rbf_gram,
)
from gridqml.quantum import QuantumFeatures


def root(matrix):
    values, vectors = np.linalg.eigh(matrix)
    return vectors * values.clip(0) ** 0.5 @ vectors.T


def problem(points, seed=0):
    family = Waveforms(2.5, points)
    rows = family.rows(family.draw(np.random.default_rng(seed), 1)[0])
    return rows, rbf_gram(rows), projected_gram(QuantumFeatures(seed=seed)(rows))


def test_the_kernels():
    rows, classical, quantum = problem(50)
    np.testing.assert_allclose(classical, rbf_kernel(rows, gamma=1), atol=1e-12)
    np.testing.assert_allclose(rbf_gram(rows + 1e6, 0.5), rbf_kernel(rows, gamma=0.5), atol=1e-8)
    features = QuantumFeatures()
    rho = features.density_matrices(rows)
    distances = (abs(rho[:, None] - rho) ** 2).sum((2, 3, 4))
    gamma = 2 / (9 * features(rows).var())
    np.testing.assert_allclose(quantum, np.exp(-gamma * distances), atol=1e-12)


@pytest.mark.parametrize("points", [1, 2, 30, 65, 300])
@pytest.mark.parametrize("ridge", [1e-3, 1.1])
@pytest.mark.parametrize("shuffled", [False, True], ids=["banded", "dense"])
def test_g_and_the_labels_equal_the_printed_formulas(points, ridge, shuffled):
    _, classical, quantum = problem(points, seed=points)
    order = np.random.default_rng(0).permutation(points) if shuffled else np.arange(points)
    half = root(quantum)
    values, vectors = np.linalg.eigh(
        half @ np.linalg.inv(classical + ridge * np.eye(points)) @ half
    )
    printed = half @ vectors[:, -1]

    grams = [gram[np.ix_(order, order)] for gram in (classical, quantum)]
    before = [gram.copy() for gram in grams]
    assert geometric_difference(*grams, ridge) == pytest.approx(values[-1] ** 0.5, rel=1e-8)
    scores = label_scores(*grams, ridge)
    np.testing.assert_allclose(scores * np.sign(scores @ printed[order]), printed[order], atol=1e-6)
    np.testing.assert_array_equal(grams, before)


@pytest.mark.parametrize("seed", range(4))
def test_the_labels_do_not_depend_on_the_order_of_the_rows(seed):
    _, *grams = problem(200, seed)
    order = np.random.default_rng(seed).permutation(200)
    labels = make_labels(*grams, flips=0)
    shuffled = make_labels(*(gram[np.ix_(order, order)] for gram in grams), flips=0)
    assert labels.sum() == 100 and np.array_equal(shuffled, labels[order])
    assert (make_labels(*grams, seed) != labels).sum() == 10


def test_known_values():
    assert geometric_difference(np.eye(100), 4 * np.eye(100), 0) == pytest.approx(2)
    assert geometric_difference(np.eye(100), np.ones((100, 100)), 0) == pytest.approx(10)
    assert geometric_difference(np.eye(100), np.zeros((100, 100))) == 0
    _, classical, quantum = problem(100)
    single = geometric_difference(classical.astype("f4"), np.asfortranarray(quantum).tolist())
    assert single == pytest.approx(geometric_difference(classical, quantum), rel=1e-3)


def test_the_family_of_classical_kernels():
    rows, _, quantum = problem(120)
    ours = family_differences(rows, quantum)
    kernels = {"linear": rows @ rows.T, "RBF, 64": rbf_kernel(rows, gamma=64 / (2 * rows.var()))}
    for name, kernel in kernels.items():
        kernel *= 120 / np.trace(kernel)
        side = root(quantum) @ root(kernel) @ np.linalg.inv(kernel + 1e-3 * np.eye(120))
        assert ours.huang[name] == pytest.approx(np.linalg.norm(side, 2), rel=0.01)
        assert ours.g[name] == pytest.approx(geometric_difference(kernel, quantum))
    assert len(ours) == 10


def changed(value):
    matrix = np.eye(80)
    matrix[3, 70] = value
    return matrix


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (np.ones((80, 3)), "square"),
        (np.ones(80), "square"),
        (changed(1e-6), "symmetric"),
        (changed(np.nan), "finite"),
        (changed(np.inf), "finite"),
        (np.eye(80) * 1j, "real"),
        (np.eye(5), "one size"),
    ],
)
def test_a_bad_matrix_is_refused_by_name(bad, reason):
    with pytest.raises(ValueError, match=f"gram_classical.*{reason}"):
        geometric_difference(bad, np.eye(80))
    with pytest.raises(ValueError, match=f"gram_quantum.*{reason}"):
        make_labels(np.eye(80), bad)


def test_other_refusals():
    with pytest.raises(ValueError, match="not positive definite"):
        geometric_difference(np.ones((4, 4)), np.eye(4), ridge=0)
    with pytest.raises(ValueError, match="ridge"):
        geometric_difference(np.eye(4), np.eye(4), ridge=-1)
