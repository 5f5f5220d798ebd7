"""The steps that a saved model can take. ``book/reference/saved-models.md`` lists them."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.quantum_info import SparsePauliOp
from scipy.special import expit
from sklearn.metrics.pairwise import rbf_kernel

from gridqml.grid.grids import MAX_BUSES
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
    """A function that applies the steps in turn to an array (rows, columns).

    It has no closure around a circuit, so that a copy of it can move its circuits to a backend.
    """
    return partial(_in_turn, [_function(**step) for step in steps])


def _function(step: str, **arguments: Any) -> Function:
    return _STEPS[step](**arguments)


def _in_turn(functions: Sequence[Function], x: np.ndarray) -> np.ndarray:
    return reduce(lambda rows, function: function(rows), functions, x)


def _products(powers: np.ndarray) -> Function:
    if powers.sum(1).max() > 16:
        raise ValueError("a product has more than 16 factors")
    factors = np.full((max(1, powers.sum(1).max()), len(powers)), powers.shape[1])  # a row of ones
    for k, exponents in enumerate(powers):
        factors[: exponents.sum(), k] = np.repeat(np.arange(len(exponents)), exponents)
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
    """The circuit with an input for each angle that is a formula, and the function giving them."""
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


class _Circuit:
    def __init__(
        self,
        qubits: int,
        gates: Sequence[list],
        observables: list | None,
        shots: int | None,
        seed: int,
    ) -> None:
        circuit, self._turns = _with_angles(qubits, gates)
        sums = observables and [
            SparsePauliOp.from_sparse_list(terms, qubits) for terms in observables
        ]
        self._compiled, self._seed = CompiledCircuit(circuit, ExactEngine(shots), sums), seed

    def __call__(self, x: np.ndarray) -> np.ndarray:
        generators = [Stream.PREDICTION_SHOTS.rng(self._seed, len(x))]
        means, _ = self._compiled.with_backward(self._turns(x)[None], np.zeros((1, 0)), generators)
        return means[0]


class _Fidelity:
    def __init__(self, qubits: int, gates: Sequence[list], rows: np.ndarray) -> None:
        circuit, self._turns = _with_angles(qubits, gates)
        self._kernel, self._known = FidelityKernel(circuit), self._turns(rows)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self._kernel(self._turns(x), self._known)


def _summed(functions: Sequence[Function], x: np.ndarray) -> np.ndarray:
    return reduce(np.add, (function(x) for function in functions))


_STEPS: dict[str, Callable[..., Function]] = {
    "scale": lambda factor, offset: lambda x: x * factor + offset,
    "linear": lambda weight, bias: lambda x: x @ weight + bias,
    "columns": lambda positions: lambda x: x[:, positions],
    "apply": lambda function: ELEMENTWISE[function],
    "products": _products,
    "rbf": lambda rows: partial(rbf_kernel, Y=rows, gamma=0.5),
    "fidelity": _Fidelity,
    "circuit": _Circuit,
    "sum": lambda branches: partial(_summed, list(map(as_function, branches))),
}
