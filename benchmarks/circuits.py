"""One training step of a circuit, beside PennyLane, TensorCircuit-NG and Qiskit."""

import os
import time
from collections.abc import Callable
from functools import partial
from multiprocessing import get_context
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.primitives import StatevectorEstimator
from qiskit.quantum_info import SparsePauliOp
from timing import Race

from gridqml.quantum import Circuit, QuantumLayer, power_flow_circuit

PENNYLANE = {
    "default.qubit": {"diff_method": "backprop"},
    "lightning.qubit": {"diff_method": "adjoint", "device_vjp": True},
}
PAPERS = "The paper's circuit, 6 qubits, batch 16, forward and backward"


def reuploading(qubits: int) -> Circuit:
    """Three times: RX by the input, RY and RZ by weights, and a chain of CNOTs."""
    x, w = ParameterVector("x", qubits), ParameterVector("w", 6 * qubits)
    circuit = QuantumCircuit(qubits)
    for layer in np.reshape(w, (3, qubits, 2)):
        for qubit, (first, second) in enumerate(layer):
            circuit.rx(x[qubit], qubit)
            circuit.ry(first, qubit)
            circuit.rz(second, qubit)
        circuit.cx(range(qubits - 1), range(1, qubits))
    return Circuit(circuit, list(x), list(w))


def batch(columns: int, rows: int = 16) -> torch.Tensor:
    return torch.from_numpy(np.random.default_rng(0).random((rows, columns))).requires_grad_()


def step(model: Callable, x: torch.Tensor, weight: torch.Tensor) -> list[torch.Tensor]:
    """⟨Z⟩, and a loss's gradient at the inputs and at the weights."""
    z = model(x)
    return [z, *torch.autograd.grad(z.square().mean(), [x, weight])]


def first_step(circuit: Circuit) -> float:
    """The seconds to build a layer and take its first step."""
    started = time.perf_counter()
    layer = QuantumLayer(*circuit, seed=0)
    step(layer, batch(layer.in_features), layer.weight)
    return time.perf_counter() - started


def _against_all(work: str, target: float, circuit: Circuit) -> Race:
    import jitted
    import pennylane as qml

    layer, n = QuantumLayer(*circuit, seed=0), circuit.circuit.num_qubits
    gates = {"h": qml.H, "rx": qml.RX, "ry": qml.RY, "rz": qml.RZ, "cx": qml.CNOT}
    places = {p: k for k, p in enumerate([*circuit.input_params, *circuit.weight_params])}
    program = [
        (
            g.name,
            [places[p] for p in g.params],
            [circuit.circuit.find_bit(q).index for q in g.qubits],
        )
        for g in circuit.circuit.data
        if g.name != "barrier"
    ]

    def function(x: Any, weight: Any) -> list:
        values = [*x.T, *weight]  # the batch is broadcast through one circuit
        for name, angles, wires in program:
            gates[name](*(values[k] for k in angles), wires=wires)
        return [qml.expval(qml.Z(qubit)) for qubit in range(n)]

    x, peers, first = batch(n), {}, {}
    ours = partial(step, layer, x, layer.weight)
    for name, options in PENNYLANE.items():
        node = qml.QNode(function, qml.device(name, wires=n), interface="torch", **options)
        peers[f"PennyLane, torch, {name}"] = partial(
            step, lambda x, node=node: torch.stack(node(x, layer.weight), 1), x, layer.weight
        )
    arrays = x.detach().numpy(), layer.weight.detach().numpy()
    for name, own in (jitted.pennylane(function, n) | jitted.tensorcircuit(program, n)).items():
        peers[name], first[name] = jitted.compiled(own, *arrays)
    for name, peer in peers.items():
        for own, theirs in zip(ours(), peer(), strict=True):
            theirs = theirs.detach() if isinstance(theirs, torch.Tensor) else theirs
            np.testing.assert_allclose(own.detach(), theirs, atol=1e-6, rtol=0, err_msg=name)
    with TemporaryDirectory() as empty, patch.dict(os.environ, NUMBA_CACHE_DIR=empty):
        for name in ("ours, once", "ours"):  # the first process compiles, and the second loads
            with get_context("spawn").Pool(1) as fresh:
                first[name] = fresh.apply(first_step, [circuit])
    return Race(work, target, ours, peers, first_seconds=first)


def paper() -> Race:
    return _against_all(PAPERS, 2, power_flow_circuit(6))


def deep(qubits: int) -> Race:
    work = f"Three re-uploading layers, {qubits} qubits, the same step"
    return _against_all(work, 2 if qubits <= 4 else 1.5, reuploading(qubits))


def paper_in_qiskit() -> Race:
    from qiskit_machine_learning.connectors import TorchConnector
    from qiskit_machine_learning.gradients import ParamShiftEstimatorGradient
    from qiskit_machine_learning.neural_networks import EstimatorQNN

    gates, inputs, weights = power_flow_circuit(6)
    layer, estimator = QuantumLayer(gates, inputs, weights, seed=0), StatevectorEstimator()
    network = EstimatorQNN(
        circuit=gates,
        observables=[SparsePauliOp.from_sparse_list([("Z", [q], 1)], 6) for q in range(6)],
        input_params=inputs,
        weight_params=weights,
        estimator=estimator,
        gradient=ParamShiftEstimatorGradient(estimator),
        input_gradients=True,
        default_precision=0,
    )
    connector = TorchConnector(network, layer.weight.detach().numpy())
    ours, theirs = (partial(step, m, batch(6), m.weight) for m in (layer, connector))
    torch.testing.assert_close(ours(), theirs(), atol=1e-6, rtol=0, check_dtype=False)
    return Race("The same, against the paper's own tool", 0, ours, {"EstimatorQNN": theirs})
