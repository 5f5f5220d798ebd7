"""The circuits in a fitted model: finding them, and moving them to a backend."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from qiskit.providers import BackendV2

from gridqml.quantum import Circuit, Device, Engine, FidelityKernel
from gridqml.quantum.compiled import EACH_CIRCUIT, CompiledCircuit
from gridqml.quantum.devices.device_engine import device_engine
from gridqml.quantum.observables import Observable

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
    return max((each.n_qubits for each in _holders(model)), default=0)


class HeldCircuit(NamedTuple):
    """A circuit in a model, and what the model reads from it.

    Attributes:
        observables: As for ``QuantumLayer``.
        is_kernel: Whether the model reads no observables, but the overlaps of its states.
    """

    circuit: Circuit
    observables: Sequence[Observable] | None = None
    is_kernel: bool = False


def held_circuits(model: Any) -> list[HeldCircuit]:
    """Each circuit of a fitted model that ``on_backend`` would move."""
    return [
        HeldCircuit(each.feature_map, is_kernel=True)
        if isinstance(each, FidelityKernel)
        else HeldCircuit(each.circuit, each.observables)
        for each in _holders(model)
    ]


def _holders(model: Any) -> list[CompiledCircuit | FidelityKernel]:
    found: dict[int, Any] = {}
    _copy(model, lambda circuit: found.setdefault(id(circuit), circuit))
    return list(found.values())


def _copy(model: Model, each_circuit: Callable) -> Model:
    return copy.deepcopy(model, {EACH_CIRCUIT: each_circuit})
