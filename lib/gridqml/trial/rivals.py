"""The standard contenders of the fair trial."""

from functools import partial
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from gridqml.grid import Grid, Linearised, Profiles
from gridqml.grid.splits import grid_of, trial_layout
from gridqml.learn.adam_models import CircuitRegressor
from gridqml.learn.kernel_models import KernelRegressor
from gridqml.learn.layers import Dense, Layer, hidden
from gridqml.learn.linear import Huber, WideRidge
from gridqml.learn.models import QCNN, QNN
from gridqml.quantum import Circuit, FidelityKernel
from gridqml.trial.contenders import Contender

_HEAD_START: dict[str, Any] = {"on_plane": True, "patterns": 256}


def classical_contenders(source: Grid | Profiles, components: int = 6) -> list[Contender]:
    """The mean, the linearised power flow, two linear fits, and three models of the residuals."""

    def two_layers(n_in: int, n_out: int) -> list[Layer]:
        return [*hidden(n_in, 64, 64), Dense(64, n_out, hidden=False)]

    linear = partial(Contender, parameter="alpha", knob=(1e-4, 10))
    quadratic = make_pipeline(PolynomialFeatures(2), Ridge())
    grid = grid_of(source)
    linearised = Linearised(grid, trial_layout(source)) if grid.equations else None
    return [
        Contender("Mean", "classical", DummyRegressor()),
        *([Contender("Linearised", "classical", formula=linearised)] if linearised else []),
        linear("Ridge regression", "classical", WideRidge()),
        linear("Huber regression", "classical", Huber()),
        Contender("Kernel ridge", "classical", KernelRegressor(), **_HEAD_START),
        Contender(
            "Quadratic", "classical", quadratic, parameter="alpha", knob=(1e-8, 100),
            components=components, **_HEAD_START,
        ),
        Contender("NN", "classical", layers=two_layers, knob=(3e-4, 0.1), **_HEAD_START),
    ]  # fmt: skip


def reuploading_circuit(qubits: int, uploads: int, weighted: bool) -> Circuit:
    """RY by an input on each qubit, ``uploads`` times, with a chain of CX in between.

    If ``weighted``, each upload has inputs of its own, and an RX by a weight after each RY.
    """
    x = np.reshape(ParameterVector("x", qubits * (uploads if weighted else 1)), (-1, qubits))
    w = np.reshape(ParameterVector("w", qubits * uploads * weighted), (-1, qubits))
    circuit = QuantumCircuit(qubits)
    for k in range(uploads):
        for qubit in range(qubits):
            circuit.ry(x[k % len(x), qubit], qubit)
            if weighted:
                circuit.rx(w[k, qubit], qubit)
        if k < uploads - 1:
            circuit.cx(range(qubits - 1), range(1, qubits))
    return Circuit(circuit, list(x.flat), list(w.flat))


def quantum_contenders(components: int = 6, device: str = "cpu") -> list[Contender]:
    """The paper's QNN and QCNN, a re-uploading QNN, and a quantum kernel."""
    network = CircuitRegressor(*reuploading_circuit(components, 3, True), standardised=False)
    kernel = KernelRegressor(FidelityKernel(reuploading_circuit(components, 2, False), device))
    on_components: dict[str, Any] = _HEAD_START | {"components": components}
    return [
        Contender("QNN", "quantum", QNN(ranges=(-1, 1), weight_decay=0), knob=(3e-3, 1)),
        Contender("QCNN", "quantum", QCNN(weight_decay=0), knob=(3e-4, 0.1)),
        Contender("Re-uploading QNN", "quantum", network, knob=(3e-3, 1), **on_components),
        Contender("Quantum kernel", "quantum", kernel, **on_components),
    ]


def standard_contenders(
    source: Grid | Profiles, components: int = 6, device: str = "cpu"
) -> list[Contender]:
    """The classical contenders and the quantum ones."""
    return classical_contenders(source, components) + quantum_contenders(components, device)
