"""The feature map against Qiskit's partial trace, and against the Hamiltonian itself."""

import numpy as np
import pytest
import torch
from qiskit.quantum_info import Pauli, SparsePauliOp, Statevector, partial_trace
from scipy.linalg import expm

from gridqml.quantum import QuantumFeatures, hardware_noise


@pytest.mark.parametrize(("columns", "time"), [(1, 1), (2, 1), (2, 7.5), (5, 1)])
def test_reduced_states_equal_qiskits(columns, time):
    features, qubits = QuantumFeatures(columns, seed=columns, time=time), range(columns + 1)
    rows = np.random.default_rng(0).uniform(-10, 10, (3, columns))
    ours = zip(rows, features.density_matrices(rows), features(rows), strict=True)
    for row, matrices, bloch in ours:
        state = Statevector(features.circuit().circuit.assign_parameters(row))
        reduced = [partial_trace(state, [k for k in qubits if k != q]) for q in qubits]
        np.testing.assert_allclose(matrices, [rho.data for rho in reduced], atol=1e-12)
        means = [rho.expectation_value(Pauli(axis)).real for rho in reduced for axis in "XYZ"]
        np.testing.assert_allclose(bloch, means, atol=1e-12)


def test_many_trotter_steps_approach_the_hamiltonian():
    features, row = QuantumFeatures(steps=400), [0.7, -0.4]
    terms = [(p, [k, k + 1], x) for k, x in enumerate(row) for p in ("XX", "YY", "ZZ")]
    evolution = expm(-1j * SparsePauliOp.from_sparse_list(terms, 3).to_matrix())
    middle = partial_trace(Statevector(features.rotations()).evolve(evolution), [0, 2])
    np.testing.assert_allclose(features.density_matrices([row])[0, 1], middle.data, atol=2e-3)


def test_gradients():
    rows = torch.tensor([[0.3, -1.2], [4.0, 0.1]], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(QuantumFeatures(), rows)


@pytest.mark.parametrize("engine", ["aer", "exact"])
def test_counts_estimate_the_features(engine):
    features, rows = QuantumFeatures(seed=1), np.array([[0.3, -1.2], [4.0, 0.1]])
    error = features.measure(rows, 20_000, 0, engine) - features(rows)
    assert 1e-4 < abs(error).max() < 4 / 20_000**0.5


def test_a_measurement_error_shrinks_them():
    features, rows = QuantumFeatures(seed=1), np.array([[0.3, -1.2]])
    noisy = features.measure(rows, 20_000, 0, noise_model=hardware_noise("measurement", 0.2))
    np.testing.assert_allclose(noisy, 0.6 * features(rows), atol=0.03)


def test_refusals():
    with pytest.raises(ValueError, match="1 to 12 columns"):
        QuantumFeatures(13)
    with pytest.raises(ValueError, match=r"\(rows, 2\), not \(4, 3\)"):
        QuantumFeatures()(np.zeros((4, 3)))
    with pytest.raises(ValueError, match="finite"):
        QuantumFeatures()([[0, np.nan]])
