"""Observables on every engine, against Qiskit Machine Learning's own network."""

import pickle

import numpy as np
import pytest
import torch
from qiskit import transpile
from qiskit.circuit import Parameter
from qiskit.primitives import StatevectorEstimator
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import SparsePauliOp, Statevector
from qiskit_machine_learning.gradients import ParamShiftEstimatorGradient
from qiskit_machine_learning.neural_networks import EstimatorQNN

from gridqml.quantum import (
    ExactEngine,
    QuantumLayer,
    SamplingEngine,
    hardware_noise,
    power_flow_circuit,
)
from gridqml.quantum._simulator.closed_form import ClosedForm
from gridqml.quantum.compiled import CompiledCircuit
from gridqml.quantum.observables import plan_measurements

MIXED = [
    "IZZ",
    "ZII",
    SparsePauliOp(["XYI", "IYZ", "III", "IZZ"], [0.5, -1.25, 0.3, 2]),
    "-YXX",
    "III",
]
ROWS = np.random.default_rng(0).uniform(-2, 2, (3, 3))


def ours(layer, x, factors):
    x = torch.tensor(x, requires_grad=True)
    z = layer(x)
    slopes = torch.autograd.grad((z * torch.tensor(factors)).sum(), [x, layer.weight])
    return [each.detach().numpy() for each in (z, *slopes)]


def estimator_qnns(circuit, observables, x, w, factors):
    estimator = StatevectorEstimator()
    network = EstimatorQNN(
        circuit=circuit.circuit,
        input_params=circuit.input_params,
        weight_params=circuit.weight_params,
        observables=[SparsePauliOp(each) for each in observables],
        estimator=estimator,
        gradient=ParamShiftEstimatorGradient(estimator),
        input_gradients=True,
        default_precision=0,
    )
    by_x, by_w = (np.einsum("ro,rop->rp", factors, each) for each in network.backward(x, w))
    return network.forward(x, w), by_x, by_w.sum(0)


class Ideal(SamplingEngine):
    """A user's own engine, with infinitely many shots."""

    def sampler(self, gates, products, wires):
        def means(row):
            state = Statevector(gates.assign_parameters(row))
            terms = [[("Z" * len(qubits), qubits, 1)] for qubits in products]
            operators = [SparsePauliOp.from_sparse_list(t, gates.num_qubits) for t in terms]
            return [state.expectation_value(operator).real for operator in operators]

        return lambda angles, _: np.apply_along_axis(means, 2, angles)


@pytest.mark.parametrize(
    ("options", "tolerance"),
    [
        ({}, 1e-9),
        ({"engine": "qiskit"}, 1e-6),
        ({"engine": Ideal()}, 1e-9),
        ({"shots": 10**6}, 0.02),
        ({"engine": "aer", "shots": 4000}, 0.2),
    ],
)
def test_every_engine_equals_estimator_qnn(options, tolerance):
    circuit, factors = power_flow_circuit(3), np.random.default_rng(1).uniform(-1, 1, (3, 5))
    layer = QuantumLayer(*circuit, observables=MIXED, seed=0, **options)
    expected = estimator_qnns(circuit, MIXED, ROWS, layer.weight.detach().numpy(), factors)
    for found, right in zip(ours(layer, ROWS, factors), expected, strict=True):
        np.testing.assert_allclose(found, right, atol=tolerance)


@pytest.mark.parametrize("blocks", [1, 2])
@pytest.mark.parametrize("seed", range(4))
def test_random_observables_on_random_circuits(seed, blocks, random_circuit):
    rng, (circuit, inputs, weights) = np.random.default_rng(seed), random_circuit(seed, blocks, 7)
    terms = [
        ("".join(rng.choice([*"XYZ"], k)), rng.permutation(7)[:k], rng.normal())
        for k in (1, 2, 2, 3, 0)
    ]
    observables = [SparsePauliOp.from_sparse_list(part, 7) for part in (terms[:3], terms[2:])]
    layer = QuantumLayer(circuit, inputs, weights, observables=observables, seed=0)
    values = np.r_[rng.normal(size=2), layer.weight.detach()]

    def mean(values):
        bound = circuit.assign_parameters(dict(zip([*inputs, *weights], values, strict=True)))
        return np.array([Statevector(bound).expectation_value(each).real for each in observables])

    z, by_x, by_w = ours(layer, values[None, :2], [[1, -2]])
    slopes = [(mean(values + step) - mean(values - step)) / 2e-5 for step in 1e-5 * np.eye(5)]
    np.testing.assert_allclose(z[0], mean(values), atol=1e-10)
    np.testing.assert_allclose(np.r_[by_x[0], by_w], np.array(slopes) @ [1, -2], atol=1e-6)


def test_zz_needs_no_state_vector_on_a_wide_circuit():
    """With the last rotations at zero, Z₀Z₁ is the second qubit's Z before the chain of CX."""
    layer = QuantumLayer(*power_flow_circuit(64), observables=["I" * 62 + "ZZ"], seed=0)
    layer.weight.data[64:] = 0
    x = torch.rand(4, 64, generator=torch.Generator().manual_seed(0)).double()
    torch.testing.assert_close(layer(x)[:, 0], -x[:, 1].cos() * layer.weight[1].sin())


def test_which_simulator_takes_products():
    runs = []

    class Watched(ExactEngine):
        def _compile(self, *arguments):
            runs.append(super()._compile(*arguments))
            return runs[-1]

    for string in ("IIIIIZZ", "Z" * 7):
        CompiledCircuit(power_flow_circuit(7), Watched(), [string])
    assert [isinstance(run, ClosedForm) for run in runs] == [True, False]


def test_observables_follow_a_transpiled_circuits_own_qubits_and_survive_pickle():
    circuit, *parameters = power_flow_circuit(3)
    routed = transpile(circuit, GenericBackendV2(6, seed=0), initial_layout=[5, 0, 2])
    plain, moved = (
        QuantumLayer(each, *parameters, observables=iter(MIXED), seed=0)
        for each in (circuit, routed)
    )
    x = torch.tensor(ROWS)
    torch.testing.assert_close(pickle.loads(pickle.dumps(moved))(x), plain(x))


def test_a_readout_error_shrinks_zz_twice_as_often_as_z():
    arguments = {"observables": ["IZ", "ZZ", "XX"], "seed": 0}
    noise = hardware_noise("measurement", 0.2)
    exact = QuantumLayer(*power_flow_circuit(2), **arguments)(x := torch.tensor(ROWS[:, :2]))
    noisy = QuantumLayer(*power_flow_circuit(2), "aer", 20_000, noise, **arguments)(x)
    torch.testing.assert_close(noisy, exact * torch.tensor([0.6, 0.36, 0.36]), atol=0.03, rtol=0)


def test_strings_that_agree_share_a_circuit():
    compiled = CompiledCircuit(power_flow_circuit(3), ExactEngine(), ["IZZ", "ZZI", "XII", "IXX"])
    counts = [compiled.circuits_per_row(*flags) for flags in [(), (True,), (True, True)]]
    assert counts == [2, 2 * (1 + 2 * 6), 2 * (1 + 2 * 9)]


@pytest.mark.parametrize(
    ("observables", "reason"),
    [
        (["ZZ"], "has 2 qubits, and the circuit has 3"),
        (["IZQ"], "Pauli string such as"),
        ([SparsePauliOp("IZZ", np.array([Parameter("c")]))], "numbers for coefficients"),
        ([SparsePauliOp("IZZ", [1j])], "real, finite"),
        ([], "at least one"),
    ],
)
def test_a_bad_observable_is_refused(observables, reason):
    with pytest.raises(ValueError, match=reason):
        QuantumLayer(*power_flow_circuit(3), observables=observables)


def test_each_string_joins_the_first_basis_that_fits_as_stored_jobs_assume():
    bases, _ = plan_measurements(["IZ", "XI", "XX", "ZZ"], 2)  # which two bases could measure
    assert [basis.axes for basis in bases] == [{0: "Z", 1: "X"}, {0: "X", 1: "X"}, {0: "Z", 1: "Z"}]
