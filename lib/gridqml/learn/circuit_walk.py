"""The one walk over a model's circuits, which finds them, and replaces them in a copy."""

import copy
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from numbers import Number
from types import FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple, TypeVar

import numpy as np
from qiskit import QuantumCircuit
from qiskit.providers import BackendV2

from gridqml.quantum import Circuit, Device, Engine, FidelityKernel
from gridqml.quantum.compiled import CompiledCircuit
from gridqml.quantum.devices.device_engine import device_engine
from gridqml.quantum.observables import Observable

Model = TypeVar("Model")

CIRCUITS = CompiledCircuit, FidelityKernel
"""What runs a circuit inside any of our layers, modules, kernels and saved models."""

_NOT_ENTERED = str, Number, np.ndarray, type, ModuleType, FunctionType, QuantumCircuit, Engine


def parts_of(model: Any, kind: type | tuple[type, ...] = CIRCUITS) -> list[Any]:
    """Each part of a model that is of this kind, once. By default those are its circuits.

    The walk follows attributes and containers, so the model may be of any class.
    """
    seen: dict[int, Any] = {}

    def visit(part: Any) -> None:
        if id(part) not in seen:
            seen[id(part)] = part
            for each in () if isinstance(part, (kind, _NOT_ENTERED)) else _contents(part):
                visit(each)

    visit(model)
    return [part for part in seen.values() if isinstance(part, kind)]


def _contents(part: Any) -> Iterable[Any]:
    if isinstance(part, MethodType):
        return [part.__self__]
    if isinstance(part, partial):
        return [part.keywords, part.func, part.args]
    if isinstance(part, list | tuple):
        return part
    return (part if isinstance(part, dict) else getattr(part, "__dict__", {})).values()


def with_circuits(model: Model, change: Callable[[Any], Any]) -> Model:
    """A deep copy of a model, which has ``change(circuit)`` in place of each of its circuits."""
    return copy.deepcopy(model, {id(circuit): change(circuit) for circuit in parts_of(model)})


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
    if not parts_of(model):
        raise ValueError("The model holds no circuit. Is it fitted?")
    engine = backend if isinstance(backend, Engine) else device_engine(backend, shots, qpu_seconds)
    return with_circuits(model, lambda circuit: circuit.on(engine))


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
        for each in parts_of(model)
    ]
