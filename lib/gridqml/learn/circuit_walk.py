"""The one walk over a model's circuits, which finds them, and replaces them in a copy."""

import copy
import operator
from collections.abc import Callable, Sequence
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


def replace_parts(model: Any, kind: type | tuple[type, ...], change: Callable[[Any], Any]) -> Any:
    """The model, changed in place, with ``change(part)`` for each part of that kind.

    The walk follows attributes and containers, so the model may be of any class. A part that it
    reaches twice is changed once.
    """
    visited: dict[int, tuple[Any, Any]] = {}  # the old part is kept, so that its id stays its own

    def visit(part: Any) -> Any:
        if id(part) not in visited:
            visited[id(part)] = part, part  # in case it refers to itself
            visited[id(part)] = part, change(part) if isinstance(part, kind) else enter(part)
        return visited[id(part)][1]

    def enter(part: Any) -> Any:
        if isinstance(part, tuple):
            items = list(map(visit, part))
            return part if all(map(operator.is_, items, part)) else tuple.__new__(type(part), items)
        if isinstance(part, MethodType):
            owner = visit(part.__self__)
            return part if owner is part.__self__ else getattr(owner, part.__name__)
        if isinstance(part, partial):
            before = part.func, part.args
            visit(part.keywords)
            after = visit(before)
            return part if after is before else partial(after[0], *after[1], **part.keywords)
        if isinstance(part, list | dict):
            for key, item in [*(part.items() if isinstance(part, dict) else enumerate(part))]:
                if (changed := visit(item)) is not item:
                    part[key] = changed
        elif hasattr(part, "__dict__") and not isinstance(part, _NOT_ENTERED):
            visit(vars(part))
        return part

    return visit(model)


def parts_of(model: Any, kind: type | tuple[type, ...] = CIRCUITS) -> list[Any]:
    """Each part of a model that is of this kind, once. By default those are its circuits."""
    found = []

    def note(part: Any) -> Any:
        found.append(part)
        return part

    replace_parts(model, kind, note)
    return found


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
    return replace_parts(copy.deepcopy(model), CIRCUITS, lambda circuit: circuit.on(engine))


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
