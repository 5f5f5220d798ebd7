"""Transpiled circuits, a device's noise, and noise on gates that the transpiler would change."""

import numpy as np
import pytest
import torch
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter
from qiskit.circuit.library import RZZGate, real_amplitudes
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import Statevector, partial_trace
from qiskit_aer.noise import NoiseModel, pauli_error
from qiskit_machine_learning.circuit.library import raw_feature_vector

from gridqml.quantum import Circuit, QuantumLayer

X, W = Parameter("x"), Parameter("w")
ROWS = torch.tensor([[0.4], [-1.1]], dtype=float)
LINE = [[k, k + 1] for k in range(29)]


def triangle():
    circuit = QuantumCircuit(3)
    circuit.ry(X, 0)
    circuit.ry(W, 1)
    circuit.ry(2.5, 2)
    for pair in [(0, 1), (2, 1), (0, 2)]:
        circuit.cx(*pair)
    return circuit


def value_and_gradient(circuit, **options):
    layer = QuantumLayer(circuit, [X], [W], seed=0, **options)
    z = layer(ROWS)
    (z * torch.tensor([1, 2, 3])).sum().backward()
    return np.r_[z.detach().ravel(), layer.weight.grad / 10]


@pytest.mark.parametrize(
    ("options", "tolerance"),
    [({}, 1e-9), ({"engine": "qiskit"}, 1e-6), ({"engine": "aer", "shots": 4000}, 0.06)],
)
def test_a_transpiled_circuits_outputs_are_its_own_qubits(options, tolerance):
    routed = transpile(
        triangle(),
        GenericBackendV2(30, coupling_map=LINE, seed=0),
        initial_layout=[27, 24, 25],
        seed_transpiler=0,
    )
    expected = value_and_gradient(triangle())
    np.testing.assert_allclose(value_and_gradient(routed, **options), expected, atol=tolerance)


def test_a_devices_noise_needs_its_couplings_and_follows_the_layout():
    device = GenericBackendV2(5, coupling_map=LINE[:4], seed=0)
    model = NoiseModel.from_backend(device)
    with pytest.raises(ValueError, match=r"cx on the qubits \(2, 1\).*Transpile"):
        QuantumLayer(triangle(), [X], [W], "aer", noise_model=model)

    routed = transpile(triangle(), device, initial_layout=[4, 2, 3], seed_transpiler=0)
    swapped = NoiseModel(basis_gates=model.basis_gates)
    swapped.add_readout_error([[0, 1], [1, 0]], [routed.layout.final_index_layout()[0]])
    exact = value_and_gradient(triangle())[:6]
    for noise, signs in [(model, 1), (swapped, [-1, 1, 1] * 2)]:
        ours = value_and_gradient(routed, engine="aer", shots=4000, noise_model=noise)[:6]
        np.testing.assert_allclose(ours, exact * signs, atol=0.12)


def labelled(circuit):
    circuit.append(RZZGate(0.3, label="mine"), [0, 1])


def block(circuit):
    circuit.append(real_amplitudes(2).assign_parameters([0] * 8).to_gate(label="mine"), [0, 1])


@pytest.mark.parametrize(
    ("name", "add", "error"),
    [
        ("mine", labelled, "IX"),
        ("mine", block, "IX"),
        ("cx", lambda circuit: circuit.cx(0, 1, label="unknown"), "IX"),
        ("delay", lambda circuit: circuit.delay(100, 0), "X"),
        ("unitary", lambda circuit: circuit.unitary(np.eye(2), 0), "X"),
    ],
)
def test_an_error_is_applied_once(name, add, error):
    circuit, model = QuantumCircuit(2), NoiseModel(["rz", "sx", "cx", "unitary"])
    circuit.rz(X + W, 0)
    add(circuit)
    model.add_all_qubit_quantum_error(pauli_error([(error, 0.2), ("I" * len(error), 0.8)]), name)
    z = QuantumLayer(circuit, [X], [W], "aer", 8000, model, seed=0)(ROWS[:1]).detach()
    np.testing.assert_allclose(z, [[0.6, 1]], atol=0.04)


def test_the_sign_of_an_angle_and_a_block_with_no_gates():
    circuit = QuantumCircuit(1)
    circuit.ry(X.sign(), 0)
    circuit.ry((X + 0.5).sign() * W, 0)
    layer = QuantumLayer(circuit, [X], [W])
    torch.testing.assert_close(layer(ROWS), torch.cos(ROWS.sign() * (1 + layer.weight)))
    with pytest.raises(ValueError, match="raw_feature_vector"):
        QuantumLayer(raw := raw_feature_vector(4), raw.parameters, [])


def test_a_parameter_that_cancels_and_one_that_times_a_delay():
    circuit = QuantumCircuit(1)
    circuit.rx(X - X + 1, 0)
    torch.testing.assert_close(QuantumLayer(circuit, [X], [])(ROWS), torch.cos(1 + 0 * ROWS))
    circuit.delay(X, 0)
    with pytest.raises(ValueError, match="a delay needs a fixed length"):
        QuantumLayer(circuit, [X], [], "aer", noise_model=NoiseModel())


def test_a_block_with_a_gates_name_is_not_that_gate():
    inner, circuit = QuantumCircuit(1, name="ry"), QuantumCircuit(1)
    inner.ry(2 * X, 0)
    circuit.append(inner.to_gate(), [0])
    torch.testing.assert_close(QuantumLayer(circuit, [X], [])(ROWS), torch.cos(2 * ROWS))


def test_an_unentangled_circuit_keeps_its_parameters_and_makes_a_product_state():
    circuit = QuantumCircuit(3)
    circuit.append(triangle().to_gate(), [2, 0, 1])
    circuit.rzz(X, 0, 1)
    circuit.crx(W, 1, 2)
    circuit.append(real_amplitudes(3).assign_parameters(range(12)).to_instruction(), range(3))

    def purities(circuit):
        state = Statevector(circuit.assign_parameters({X: 0.7, W: 1.9}))
        return [partial_trace(state, [k]).purity().real for k in range(3)]

    assert max(purities(circuit)) < 0.99
    assert purities(Circuit(circuit, [X], [W]).unentangled().circuit) == pytest.approx([1] * 3)


@pytest.mark.parametrize("gate", ["crx", "cry", "crz", "cp", "cu", "rzz", "rxx", "rzx"])
def test_an_unentangled_circuit_still_depends_on_every_parameter(gate):
    circuit = QuantumCircuit(2)
    circuit.u(1, 2, 3, [0, 1])
    getattr(circuit, gate)(*([W, 0.2, 0.3, X] if gate == "cu" else [W + X]), 0, 1)
    bare = Circuit(circuit, [X], [W]).unentangled().circuit
    first, *others = (Statevector(bare.assign_parameters(v)) for v in [(0, 0), (1, 0), (0, 1)])
    assert not any(map(first.equiv, others))
