"""The exact and qiskit engines against Qiskit's own state vector."""

import copy
import pickle

import numpy as np
import pytest
import torch
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit import library as blocks
from qiskit.quantum_info import SparsePauliOp, Statevector, random_clifford, random_unitary
from qiskit_aer.noise import NoiseModel

from gridqml.quantum import ExactEngine, QuantumLayer, power_flow_circuit
from gridqml.quantum.compiled import CompiledCircuit
from gridqml.runtime import arrays


def reference(circuit, parameters, values):
    state = Statevector(circuit.assign_parameters(dict(zip(parameters, values, strict=True))))
    return np.array([state.probabilities([q]) @ [1, -1] for q in range(circuit.num_qubits)])


def assert_matches_qiskit(circuit, inputs, weights, engine="exact", x=None, w=None, atol=1e-10):
    rng = np.random.default_rng(0)
    layer = QuantumLayer(circuit, inputs, weights, engine=engine, seed=1)
    if w is not None:
        layer.weight.data[:] = torch.tensor(w)
    x = torch.tensor(rng.uniform(0.1, 0.9, (2, len(inputs))) if x is None else x).requires_grad_()
    factors = rng.normal(size=(len(x), circuit.num_qubits))
    z = layer(x)
    (z * torch.tensor(factors)).sum().backward()

    parameters, slopes = [*inputs, *weights], []
    for row, values in enumerate(np.c_[x.detach(), layer.weight.detach().expand(len(x), -1)]):
        np.testing.assert_allclose(
            z[row].detach(), reference(circuit, parameters, values), atol=atol
        )
        ends = [
            [reference(circuit, parameters, values + sign * step) for sign in (1, -1)]
            for step in 1e-5 * np.eye(len(values))
        ]
        slopes.append([factors[row] @ (up - down) / 2e-5 for up, down in ends])
    slopes = np.array(slopes)
    np.testing.assert_allclose(x.grad, slopes[:, : len(inputs)], atol=1e-6)
    np.testing.assert_allclose(layer.weight.grad, slopes[:, len(inputs) :].sum(0), atol=1e-6)


def joined(feature_map, ansatz):
    return feature_map.compose(ansatz), list(feature_map.parameters), list(ansatz.parameters)


def expressions():
    x, w = ParameterVector("x", 2), ParameterVector("w", 3)
    circuit = QuantumCircuit(3)
    circuit.ry(x[0] * w[0] + w[1], 0)
    circuit.rx(1 - 2 * x[1], 1)
    circuit.u(x[0].arctan(), w[2].sin() / (2 + x[1]), x[1] ** 2, 2)
    circuit.crx(3 / (2 + w[0]), 0, 2)
    circuit.rzz((np.pi - x[0]) * (np.pi - x[1]), 1, 2)
    circuit.cry(x[0].exp() - x[1].log() + w[1].abs(), 2, 1)
    circuit.r(w[0] / 3, x[0].arccos() * x[1].arcsin() - w[2].cos() + x[0].tan(), 0)
    circuit.ry(2 ** x[0] + x[1] ** 0.5, 1)
    circuit.global_phase = w[0]
    return circuit, list(x), list(w)[::-1]


def fixed_blocks():
    x, w = Parameter("x"), Parameter("lambda")
    inner = QuantumCircuit(2)
    inner.rxx(w, 0, 1)
    inner.ry(x, 1)
    circuit = QuantumCircuit(4, 1)
    circuit.append(blocks.StatePreparation([0.6, 0, 0, 0.8j]), [3, 1])
    circuit.unitary(random_unitary(8, seed=1), [2, 0, 1])
    circuit.append(inner.to_gate().control(1, annotated=False), [1, 3, 0])
    circuit.append(inner.to_instruction(), [2, 1])
    circuit.barrier()
    circuit.delay(5, 0)
    circuit.append(blocks.QFTGate(3), [0, 3, 2])
    circuit.append(random_clifford(2, seed=2), [1, 2])
    circuit.mcx([0, 1, 2], 3)
    circuit.id(2)
    return circuit, [x], [w]


def evolution(*labels):
    x, w = Parameter("x"), Parameter("w")
    circuit = QuantumCircuit(3)
    circuit.ry(x, range(3))
    hamiltonian = SparsePauliOp(list(labels), np.linspace(0.5, 1, len(labels)))
    circuit.append(blocks.PauliEvolutionGate(hamiltonian, w), [2, 0, 1])
    return circuit, [x], [w]


CIRCUITS = {
    "paper": power_flow_circuit(6),
    "paper, doubled": power_flow_circuit(3, encoding=2),
    "paper, encoded twice": power_flow_circuit(3, encoding=2, repetitions=2),
    "one qubit": power_flow_circuit(1),
    "z feature map": joined(blocks.z_feature_map(3), blocks.real_amplitudes(3, reps=1)),
    "zz feature map": joined(blocks.zz_feature_map(4), blocks.efficient_su2(4, reps=2)),
    "excitations": joined(blocks.pauli_feature_map(3), blocks.excitation_preserving(3, reps=1)),
    "expressions": expressions(),
    "fixed blocks": fixed_blocks(),
    "commuting evolution": evolution("XXI", "YYI", "ZZZ"),
    "other evolution": evolution("XXI", "IZZ", "YII"),
}


@pytest.mark.parametrize("name", CIRCUITS)
def test_exact_engine_matches_qiskit(name):
    assert_matches_qiskit(*CIRCUITS[name])


@pytest.mark.parametrize("name", ["paper, doubled", "expressions"])
def test_qiskit_engine_matches_qiskit(name):
    assert_matches_qiskit(*CIRCUITS[name], engine="qiskit", atol=1e-6)


@pytest.mark.parametrize("blocks_of_entanglers", [0, 1, 3])
@pytest.mark.parametrize("seed", range(6))
def test_random_circuits_match_qiskit(seed, blocks_of_entanglers, random_circuit):
    assert_matches_qiskit(*random_circuit(seed, blocks_of_entanglers))


def test_gradients_are_right_where_bloch_components_vanish():
    x = np.array([[0, 0, 0, 0], [np.pi / 2, 0, np.pi, 0.3]])
    assert_matches_qiskit(*power_flow_circuit(4), x=x, w=[0, np.pi / 2, 0, 0, 1, 0, np.pi / 2, 0])


@pytest.mark.parametrize("qubits", [64, 300])
def test_closed_form_runs_at_any_width_and_matches_the_formula_by_hand(qubits):
    layer = QuantumLayer(*power_flow_circuit(qubits), seed=0)
    layer.weight.data[:qubits] *= 0.2
    x = np.random.default_rng(0).uniform(-0.3, 0.3, (5, qubits))
    first, last = layer.weight.detach().numpy().reshape(2, qubits)
    bloch_x, bloch_z = np.cos(x) * np.cos(first), -np.cos(x) * np.sin(first)
    z_string = bloch_z * np.c_[np.ones(5), bloch_z[:, :-1]]
    x_string = np.cumprod(bloch_x[:, ::-1], axis=1)[:, ::-1]
    expected = np.cos(last) * z_string - np.sin(last) * x_string
    np.testing.assert_allclose(layer(torch.tensor(x)).detach(), expected, atol=1e-12)


def test_a_state_vector_wider_than_the_first_cache():
    x, w = Parameter("x"), Parameter("w")
    circuit = QuantumCircuit(11)
    for layer in range(2):
        for q in range(11):
            circuit.ry(x * (q + 1) / 7 + layer * w, q)
        circuit.cx(range(10), range(1, 11))
    assert_matches_qiskit(circuit, [x], [w])


@pytest.mark.parametrize("name", ["paper", "zz feature map"])
def test_a_stack_equals_its_members(name):
    engine = CompiledCircuit(CIRCUITS[name], ExactEngine())
    _, inputs, weights = CIRCUITS[name]
    torch.manual_seed(0)
    x, w = torch.rand(3, 5, len(inputs)).double(), torch.rand(3, len(weights)).double()
    alone = torch.cat([engine(x[[k]], w[[k]], []) for k in range(3)])
    torch.testing.assert_close(engine(x, w, []), alone, rtol=0, atol=1e-14)


@pytest.mark.parametrize("name", ["paper", "paper, doubled", "zz feature map", "expressions"])
def test_gradients_on_numpy_arrays_equal_autograds(name):
    engine, rng = CompiledCircuit(CIRCUITS[name], ExactEngine()), np.random.default_rng(0)
    _, inputs, weights = CIRCUITS[name]
    x, w = rng.random((2, 5, len(inputs))), rng.random((2, len(weights)))
    z, backward = engine.with_backward(x, w)
    factors = rng.normal(size=z.shape)
    tensors = torch.tensor(x), torch.tensor(w)
    expected, slopes = torch.autograd.functional.vjp(engine, tensors, torch.tensor(factors))
    for ours, autograds in zip([z, *backward(factors)], [expected, *slopes], strict=True):
        np.testing.assert_allclose(ours, autograds, atol=1e-12)


@pytest.mark.parametrize("dense_entries", [0, arrays.DENSE_ENTRIES])
def test_a_state_vector_has_second_derivatives_and_the_closed_form_refuses_them(
    dense_entries, monkeypatch
):
    monkeypatch.setattr(arrays, "DENSE_ENTRIES", dense_entries)
    x = torch.tensor([[0.3, 0.8], [0.5, 0.1]], dtype=torch.float64, requires_grad=True)
    layer = QuantumLayer(*CIRCUITS["expressions"], seed=0)
    assert torch.autograd.gradgradcheck(
        lambda x, w: torch.func.functional_call(layer, {"weight": w}, x), (x, layer.weight)
    )
    summed = QuantumLayer(*CIRCUITS["expressions"], seed=0, observables=["ZZI", "XIY"])
    assert torch.autograd.gradgradcheck(summed, x)
    (slope,) = torch.autograd.grad(
        QuantumLayer(*power_flow_circuit(2))(x).sum(), x, create_graph=True
    )
    with pytest.raises(RuntimeError, match="differentiate twice"):
        slope.sum().backward()


def test_changing_an_array_in_place_spoils_no_gradient():
    for name in ("paper", "zz feature map"):
        layer, slopes = QuantumLayer(*CIRCUITS[name], seed=0), []
        for double in (torch.Tensor.mul, torch.Tensor.mul_):
            z = double(layer(torch.ones(2, layer.in_features).double()), 2)
            slopes += torch.autograd.grad(z.sum(), layer.weight)
        assert torch.equal(*slopes)


@pytest.mark.parametrize("options", [{}, {"shots": 8}, {"engine": "aer"}, {"engine": "qiskit"}])
def test_circuits_without_inputs_or_weights(options):
    flip = QuantumCircuit(2)
    flip.x(1)
    assert QuantumLayer(flip, [], [], **options)(torch.zeros(3, 0)).tolist() == [[1, -1]] * 3


def test_layer_trains_between_float32_layers_and_survives_copying():
    torch.manual_seed(0)
    layer = QuantumLayer(*power_flow_circuit(3))
    model = torch.nn.Sequential(torch.nn.Linear(2, 3), layer, torch.nn.Linear(3, 1))
    x = torch.rand(4, 2)
    model(x).sum().backward()
    assert all(parameter.grad.abs().sum() > 0 for parameter in model.parameters())
    assert model(x[0]).shape == (1,)
    assert model(x[:0]).shape == (0, 1)
    for twin in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert torch.equal(twin(x), model(x))


@pytest.mark.parametrize(
    ("add", "reason"),
    [
        (lambda c: c.measure(0, 0), "unitary.*'measure'"),
        (lambda c: c.reset(1), "unitary.*'reset'"),
        (lambda c: c.initialize([0, 1], 0), "unitary.*'reset'"),
        (lambda c: c.if_test((0, 1), QuantumCircuit(1), [0], []), "unitary.*'if_else'"),
        (lambda c: c.rx(Parameter("stray"), 0), "neither inputs nor weights: stray"),
    ],
)
@pytest.mark.parametrize("engine", ["exact", "aer", "qiskit"])
def test_refuses_a_bad_circuit(add, reason, engine):
    circuit = QuantumCircuit(2, 1)
    add(circuit)
    with pytest.raises(ValueError, match=reason):
        QuantumLayer(circuit, [], [], engine=engine)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"engine": "fast"}, "'exact', 'aer' or 'qiskit'"),
        ({"shots": 0}, "whole number"),
        ({"shots": 1.5}, "whole number"),
        ({"noise_model": NoiseModel()}, "cannot apply a noise model"),
        ({"engine": "qiskit", "noise_model": NoiseModel()}, "cannot apply a noise model"),
        ({"engine": "qiskit", "shots": 8}, "no shots"),
    ],
)
def test_refuses_bad_options(options, reason):
    with pytest.raises(ValueError, match=reason):
        QuantumLayer(*power_flow_circuit(2), **options)


def test_refuses_what_is_too_wide():
    for qubits in (22, 40):
        deep = joined(blocks.z_feature_map(qubits), blocks.real_amplitudes(qubits, reps=33))
        with pytest.raises(ValueError, match="too wide for memory"):
            QuantumLayer(*deep)
    for options in ({"shots": 8}, {"engine": "aer"}, {"engine": "qiskit"}):
        with pytest.raises(ValueError, match="too wide for memory"):
            QuantumLayer(*power_flow_circuit(40), **options)


def test_refuses_wrong_shapes_and_lists():
    circuit, inputs, weights = power_flow_circuit(2)
    with pytest.raises(ValueError, match=r"\(batch, 2\), not \(4, 3\)"):
        QuantumLayer(circuit, inputs, weights)(torch.zeros(4, 3))
    with pytest.raises(ValueError, match="listed twice"):
        QuantumLayer(circuit, inputs, weights + inputs)
    with pytest.raises(ValueError, match="not in the circuit: extra"):
        QuantumLayer(circuit, [*inputs, Parameter("extra")], weights)


def test_two_doubled_repetitions_are_qiskits_z_feature_map():
    circuit, inputs, weights = power_flow_circuit(3, encoding=2, repetitions=2)
    plain, x = power_flow_circuit(3, repetitions=0), [0.3, -1.1, 0.7]
    turns = np.arange(len(weights))
    ours = circuit.assign_parameters(dict(zip([*inputs, *weights], [*x, *turns], strict=True)))
    ansatz = plain.circuit.assign_parameters(turns)
    assert Statevector(ours).equiv(blocks.z_feature_map(3).assign_parameters(x).compose(ansatz))
