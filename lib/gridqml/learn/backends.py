"""A fitted model with its circuits moved to a backend."""

import copy
from collections.abc import Callable
from typing import Any, TypeVar

from qiskit.providers import BackendV2

from gridqml.quantum import Device, Engine
from gridqml.quantum.compiled import EACH_CIRCUIT
from gridqml.quantum.devices.engine import device_engine

Model = TypeVar("Model")


def on_backend(
    model: Model,
    backend: BackendV2 | Device | Engine | str,
    shots: int | None = None,
    qpu_seconds: float = 0,
) -> Model:
    """A copy of a fitted model whose ``predict`` runs its circuits on a backend, or on an engine.

    The model may be of any class, as long as its circuits are in a ``QuantumLayer``, a ``Quantum``
    layer or a ``FidelityKernel``. ``QuantumLayer`` describes the other arguments.
    """
    if not circuit_qubits(model):
        raise ValueError("The model holds no circuit. Is it fitted?")
    engine = backend if isinstance(backend, Engine) else device_engine(backend, shots, qpu_seconds)
    return _copy(model, lambda circuit: circuit.on(engine))


def circuit_qubits(model: Any) -> int:
    """The qubits of a fitted model's widest circuit, or 0 if it has none."""
    widths = [0]
    _copy(model, lambda circuit: widths.append(circuit.n_qubits) or circuit)  # type: ignore[func-returns-value]
    return max(widths)


def _copy(model: Model, each_circuit: Callable) -> Model:
    return copy.deepcopy(model, {EACH_CIRCUIT: each_circuit})
