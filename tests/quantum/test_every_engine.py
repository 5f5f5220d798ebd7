"""What must hold on every engine and backend alike."""

import numpy as np
import pytest
import torch
from qiskit import QuantumCircuit
from qiskit.circuit import (
    AnnotatedOperation,
    ControlModifier,
    InverseModifier,
    Parameter,
    PowerModifier,
)
from qiskit.circuit.library import PauliEvolutionGate, zz_feature_map
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import SparsePauliOp, Statevector
from qiskit_aer import AerSimulator

from gridqml.quantum import (
    AerEngine,
    Circuit,
    FidelityKernel,
    QuantumLayer,
    SamplingEngine,
    hardware_noise,
    power_flow_circuit,
)


class AlwaysDown(SamplingEngine):
    """A user's own engine, which would hide a NaN as Aer does."""

    def sampler(self, gates, products, wires):
        return lambda angles, _: -np.ones((*angles.shape[:2], len(products)))


PERFECT = GenericBackendV2(4, noise_info=False)
ENGINES = {
    "exact": {},
    "shots": {"shots": 8},
    "aer": {"engine": "aer", "shots": 8},
    "noise": {"engine": "aer", "shots": 8, "noise_model": hardware_noise("depolarising", 0.1)},
    "qiskit": {"engine": "qiskit"},
    "user's": {"engine": AlwaysDown()},
    "backend": {"backend": PERFECT},
    "aer as a backend": {"backend": AerSimulator(), "shots": 8},
}


@pytest.mark.parametrize("bad", [torch.nan, torch.inf, -torch.inf])
@pytest.mark.parametrize("engine", ENGINES)
def test_an_angle_that_is_not_finite_gives_nan_and_spares_the_other_rows(engine, bad):
    layer = QuantumLayer(*power_flow_circuit(2), seed=0, **ENGINES[engine])
    x = torch.tensor([[1, 1], [bad, 0], [0.5, 2]], requires_grad=True)
    z = layer(x)
    z.sum().backward()
    for found in (z, x.grad):
        assert found.isnan().tolist() == [[False] * 2, [True] * 2, [False] * 2]
    layer.weight.data[0] = bad
    assert layer(torch.ones(2, 2)).isnan().all()


@pytest.mark.parametrize("engine", ENGINES)
def test_a_fixed_angle_that_is_not_finite_is_refused(engine):
    block, circuit = QuantumCircuit(1), QuantumCircuit(2)
    block.rx(np.nan, 0)
    circuit.append(block.to_gate().control(annotated=True), [0, 1])
    for each in (block, circuit):
        with pytest.raises(ValueError, match="'rx' is not a finite number"):
            QuantumLayer(each, [], [], **ENGINES[engine])


@pytest.mark.parametrize("engine", [None, AerEngine(8)])
def test_a_kernel_gives_nan_for_a_row_that_is_not_finite(engine):
    rows = np.array([[0.1, 0.2], [np.nan, 0.3]])
    gram = FidelityKernel(zz_feature_map(2), engine=engine)(rows, rows)
    assert np.isnan(gram).tolist() == [[False, True], [True, True]]


def evolution(time):
    return PauliEvolutionGate(SparsePauliOp(["XX", "IZ", "YI", "II"], [0.5, 0.7, 1, 0.4]), time)


def in_block(operation):
    circuit = QuantumCircuit(operation.num_qubits, global_phase=0.3)
    circuit.h(0)
    circuit.append(operation, circuit.qubits[::-1])
    return circuit.to_gate()


ANNOTATED = {
    "inverse": lambda t: AnnotatedOperation(evolution(t), InverseModifier()),
    "power": lambda t: AnnotatedOperation(evolution(t), PowerModifier(-2)),
    "root": lambda t: AnnotatedOperation(evolution(1.3), PowerModifier(0.5)),
    "open control": lambda t: AnnotatedOperation(evolution(t), ControlModifier(1, 0)),
    "controlled block": lambda t: in_block(evolution(t)).control(annotated=True),
    "nested": lambda t: AnnotatedOperation(ANNOTATED["inverse"](t), ControlModifier(1)),
    "within blocks": lambda t: in_block(in_block(ANNOTATED["power"](t)).control(annotated=True)),
}


def around(operation):
    circuit = QuantumCircuit(operation.num_qubits)
    circuit.ry(0.7, circuit.qubits)
    circuit.append(operation, circuit.qubits)
    circuit.h(0)
    return circuit


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize(
    ("options", "tolerance"),
    [
        ({}, 1e-10),
        ({"engine": "qiskit"}, 1e-6),
        ({"engine": "aer", "shots": 100_000}, 0.013),
        ({"backend": PERFECT, "shots": 10**12}, 1e-5),
    ],
)
@pytest.mark.parametrize("name", ANNOTATED)
def test_an_evolution_is_exact_within_an_annotated_operation(name, options, tolerance):
    circuit = around(ANNOTATED[name](Parameter("t")))
    state = Statevector(around(ANNOTATED[name](0.9)))
    expected = [state.probabilities([qubit]) @ [1, -1] for qubit in range(circuit.num_qubits)]
    layer = QuantumLayer(circuit, circuit.parameters, [], seed=0, **options)
    z = layer(torch.full([layer.in_features], 0.9, dtype=float))
    np.testing.assert_allclose(z.detach(), expected, atol=tolerance)


@pytest.mark.parametrize("name", ["inverse", "nested", "controlled block"])
def test_an_annotated_operation_keeps_its_parameters_without_entanglement(name):
    circuit = around(ANNOTATED[name](time := Parameter("t")))
    bare = Circuit(circuit, [time], []).unentangled()
    rest = "I" * (circuit.num_qubits - 2)
    layer = QuantumLayer(*bare, observables=["ZI" + rest, "IZ" + rest, "ZZ" + rest])
    first, second, both = layer(torch.tensor([[0.2], [0.9]], dtype=float)).T
    torch.testing.assert_close(both, first * second)
    assert abs(first[0] - first[1]) + abs(second[0] - second[1]) > 0.01
