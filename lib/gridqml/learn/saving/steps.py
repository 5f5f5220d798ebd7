"""The steps that a saved model can take. ``book/reference/saved-models.md`` lists them."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.quantum_info import SparsePauliOp
from scipy.special import expit

from gridqml.grid.networks import MAX_BUSES
from gridqml.learn.kernels import rbf
from gridqml.quantum import Circuit, ExactEngine, FidelityKernel
from gridqml.quantum.compiled import CompiledCircuit
from gridqml.quantum.engines import BASIS
from gridqml.runtime import Stream

Step = dict[str, Any]
Function = Callable[[np.ndarray], np.ndarray]

ELEMENTWISE: dict[str, Callable] = {"relu": lambda x: x.clip(0), "sigmoid": expit, "Abs": np.abs}
ELEMENTWISE |= {name: getattr(np, name) for name in ("sin", "cos", "tan", "tanh", "exp", "log")}
ELEMENTWISE |= {name: getattr(np, name) for name in ("asin", "acos", "atan", "sign", "conjugate")}
OPERATORS: dict[str, Callable] = {"Add": np.add, "Mul": np.multiply, "Pow": np.power}


def as_function(steps: Sequence[Step]) -> Function:
    """From rows (rows, columns) to what the steps make of them, one after another."""
    functions = [
        _STEPS[step["step"]](**{k: v for k, v in step.items() if k != "step"}) for step in steps
    ]
    return lambda x: reduce(lambda rows, function: function(rows), functions, x)


def _products(powers: np.ndarray) -> Function:
    if powers.sum(1).max() > 16:
        raise ValueError("a product has more than 16 factors")
    factors = np.full((max(1, powers.sum(1).max()), len(powers)), powers.shape[1])  # a row of ones
    for k, own in enumerate(powers):
        factors[: own.sum(), k] = np.repeat(np.arange(len(own)), own)
    return lambda x: np.vstack([x.T, np.ones(len(x))])[factors].prod(0).T


def _value(formula: Any, x: np.ndarray) -> np.ndarray:
    """A formula is a number, ``["x", column]``, or the name of a function and its arguments."""
    if not isinstance(formula, list):
        return np.full(len(x), float(formula))
    name, *arguments = formula
    if name == "x":
        return x[:, arguments[0]]
    values = [_value(each, x) for each in arguments]
    return reduce(OPERATORS[name], values) if name in OPERATORS else ELEMENTWISE[name](values[0])


def _with_angles(qubits: int, gates: Sequence[list]) -> tuple[Circuit, Function]:
    """The circuit with an input for each gate that has a formula, and those inputs from rows."""
    if not 0 < qubits <= 4 * MAX_BUSES:
        raise ValueError(f"a circuit cannot have {qubits} qubits")
    formulas = [angle for _, _, angle in gates if isinstance(angle, list)]
    circuit, inputs = QuantumCircuit(qubits), ParameterVector("angle", len(formulas))
    free = iter(inputs)
    for name, wires, angle in gates:
        if name not in BASIS:
            raise ValueError(f"there is no gate {name!r}")
        angles = (
            [next(free)] if isinstance(angle, list) else [] if angle is None else [float(angle)]
        )
        getattr(circuit, name)(*angles, *map(int, wires))

    def turns(x: np.ndarray) -> np.ndarray:
        return np.reshape([_value(each, x) for each in formulas], (-1, len(x))).T

    return Circuit(circuit, list(inputs), []), turns


def _circuit(
    qubits: int, gates: Sequence[list], observables: list | None, shots: int | None, seed: int
) -> Function:
    circuit, turns = _with_angles(qubits, gates)
    sums = observables and [SparsePauliOp.from_sparse_list(terms, qubits) for terms in observables]
    compiled = CompiledCircuit(circuit, ExactEngine(shots), sums)

    def means(x: np.ndarray) -> np.ndarray:
        generators = [Stream.PREDICTION_SHOTS.rng(seed, len(x))]
        return compiled.with_backward(turns(x)[None], np.zeros((1, 0)), generators)[0][0]

    return means


def _fidelity(qubits: int, gates: Sequence[list], rows: np.ndarray) -> Function:
    circuit, turns = _with_angles(qubits, gates)
    kernel, known = FidelityKernel(circuit), turns(rows)
    return lambda x: kernel(turns(x), known)


def _sum(branches: Sequence[Sequence[Step]]) -> Function:
    functions = list(map(as_function, branches))
    return lambda x: reduce(np.add, (function(x) for function in functions))


_STEPS: dict[str, Callable[..., Function]] = {
    "scale": lambda factor, offset: lambda x: x * factor + offset,
    "linear": lambda weight, bias: lambda x: x @ weight + bias,
    "columns": lambda positions: lambda x: x[:, positions],
    "apply": lambda function: ELEMENTWISE[function],
    "products": _products,
    "rbf": lambda rows: lambda x: rbf(x, rows),
    "fidelity": _fidelity,
    "circuit": _circuit,
    "sum": _sum,
}
