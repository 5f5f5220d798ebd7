"""A circuit's gate angles as a differentiable function of its inputs and weights."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import sympy
import torch
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Gate, Parameter, ParameterExpression, ParameterVector
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import SparsePauliOp
from scipy import sparse

from gridqml.quantum.arrays import Array, Constants, library, like, linear_map, take

_IDLE = ("barrier", "delay")
_MAX_DIAGONALISED_QUBITS = 8


class Lowered(NamedTuple):
    """A circuit in a small set of gates, in which every free angle is a parameter of its own.

    Attributes:
        circuit: The gates. Its parameters are ``θ[0]``, ``θ[1]``, ..., each used exactly once,
            which is what the parameter-shift rule needs.
        expressions: What each ``θ[k]`` stands for in the original circuit.
    """

    circuit: QuantumCircuit
    expressions: list[ParameterExpression]


def check_circuit(
    circuit: QuantumCircuit, input_params: Sequence[Parameter], weight_params: Sequence[Parameter]
) -> None:
    """Refuse a circuit that is not unitary, or whose parameters are not each listed once."""
    if circuit.num_qubits == 0:
        raise ValueError("The circuit has no qubits.")
    _check_unitary(circuit)
    listed = [*input_params, *weight_params]
    for fault, parameters in (
        ("listed twice", {p for p, count in Counter(listed).items() if count > 1}),
        ("neither inputs nor weights", set(circuit.parameters) - set(listed)),
        ("not in the circuit", set(listed) - set(circuit.parameters)),
    ):
        if parameters:
            raise ValueError(f"Parameters are {fault}: {', '.join(sorted(map(str, parameters)))}.")


def _check_unitary(circuit: QuantumCircuit) -> None:
    for instruction in circuit.data:
        operation = instruction.operation
        if isinstance(operation, Gate) or operation.name in (*_IDLE, "clifford", "annotated"):
            continue
        if getattr(operation, "definition", None) is None:
            raise ValueError(
                f"The circuit must be unitary, but it holds a '{operation.name}'. "
                "The layer measures every qubit itself, at the end."
            )
        _check_unitary(operation.definition)


def lower(circuit: QuantumCircuit, basis: Sequence[str]) -> Lowered:
    """Rewrite a unitary circuit in the gates of ``basis``, with no optimisation."""
    flat = transpile(_flatten(circuit, basis), basis_gates=list(basis), optimization_level=0)
    free = [p for step in flat.data for p in step.params if _is_free(p)]
    fresh = iter(ParameterVector("θ", len(free)))
    lowered = QuantumCircuit(circuit.num_qubits)
    for step in flat.data:
        operation = step.operation.to_mutable()
        if any(map(_is_free, step.params)):
            operation.params = [next(fresh) if _is_free(p) else p for p in step.params]
        lowered.append(operation, [flat.find_bit(qubit).index for qubit in step.qubits])
    return Lowered(lowered, free)


def _is_free(value: object) -> bool:
    return isinstance(value, ParameterExpression) and bool(value.parameters)


def _flatten(circuit: QuantumCircuit, basis: Sequence[str]) -> QuantumCircuit:
    """Open library blocks, and drop barriers and delays, which change no state."""
    flat = QuantumCircuit(circuit.num_qubits)
    for step in circuit.data:
        operation, qubits = step.operation, [circuit.find_bit(q).index for q in step.qubits]
        if operation.name in _IDLE and operation.name not in basis:
            continue
        if isinstance(operation, PauliEvolutionGate):
            flat.compose(_exact_evolution(operation), qubits, inplace=True)
        elif step.is_standard_gate() or operation.name in basis or not _defined(operation):
            flat.append(operation, qubits)
        else:
            flat.compose(_flatten(operation.definition, basis), qubits, inplace=True)
    return flat


def _defined(operation: object) -> bool:
    return getattr(operation, "definition", None) is not None


def _exact_evolution(gate: PauliEvolutionGate) -> QuantumCircuit:
    """exp(-iHt) as Qiskit's simulators apply it. Its transpiler would take one Trotter step."""
    terms = gate.operator if isinstance(gate.operator, list) else [gate.operator]
    hamiltonian = SparsePauliOp.sum(
        [
            t if isinstance(t, SparsePauliOp) else SparsePauliOp.from_sparse_observable(t)
            for t in terms
        ]
    )
    circuit = QuantumCircuit(gate.num_qubits)
    if len(hamiltonian.group_commuting()) == 1:
        circuit.append(PauliEvolutionGate(hamiltonian, gate.time), circuit.qubits)
        return circuit
    if gate.num_qubits > _MAX_DIAGONALISED_QUBITS:
        raise ValueError(
            f"An evolution under terms that do not commute may span {_MAX_DIAGONALISED_QUBITS} "
            f"qubits at most, not {gate.num_qubits}. Decompose it into Trotter steps first."
        )
    energies, states = np.linalg.eigh(hamiltonian.to_matrix())
    diagonal = SparsePauliOp.from_operator(np.diag(energies), atol=1e-13, rtol=0)
    circuit.unitary(states.conj().T, circuit.qubits)
    circuit.append(PauliEvolutionGate(diagonal, gate.time), circuit.qubits)
    circuit.unitary(states, circuit.qubits)
    return circuit


class Angles:
    """Evaluates Qiskit parameter expressions.

    Calling it maps inputs (members, batch, n) and weights (members, w) to angles
    (members, batch, expressions). Expressions that are linear in one parameter, as nearly all
    are, take one gather between them.

    Attributes:
        linear: Whether all are. Only then does it take numpy arrays, and ``backward`` hold.
    """

    def __init__(
        self, expressions: Sequence[ParameterExpression], parameters: Sequence[Parameter]
    ) -> None:
        position = {parameter: k for k, parameter in enumerate(parameters)}
        self._nonlinear: list[tuple[Callable, list[int]]] = []
        columns, slopes, offsets = [], [], []
        for expression in expressions:
            first, *others = used = sorted(expression.parameters, key=position.__getitem__)
            slope = expression.gradient(first) if not others and _is_affine(expression) else None
            if slope is not None:
                columns.append(position[first])
                slopes.append(complex(slope).real)
                offsets.append(float(expression.bind({first: 0})))
            else:
                symbols = [sympy.Symbol(parameter.name) for parameter in used]
                formula = sympy.lambdify(symbols, expression.sympify(), [_TORCH], dummify=True)
                columns.append(len(parameters) + len(self._nonlinear))
                slopes.append(1.0)
                offsets.append(0.0)
                self._nonlinear.append((formula, [position[parameter] for parameter in used]))
        self.linear = not self._nonlinear
        self._constants = Constants(np.array(columns, int), *np.array([slopes, offsets]))
        shape = len(parameters) + len(self._nonlinear), len(columns)
        places = np.array(columns, int), np.arange(len(columns))
        self._to_parameters = linear_map(sparse.coo_array((np.array(slopes), places), shape))

    def __call__(self, inputs: Array, weights: Array) -> Array:
        xp = library(inputs)
        columns, slopes, offsets = self._constants.like(inputs)
        repeated = xp.broadcast_to(weights[:, None], (*inputs.shape[:2], weights.shape[1]))
        values = xp.concatenate([inputs, repeated], -1)
        if self._nonlinear:
            each = values.unbind(-1)
            extra = [formula(*(each[k] for k in used)) for formula, used in self._nonlinear]
            values = torch.cat([values, torch.stack(extra, -1)], -1)
        return take(values, columns, 2) * slopes + offsets

    def backward(self, gradient: Array, n_inputs: int) -> tuple[Array, Array]:
        """From a gradient at the angles to those at the inputs and the weights."""
        both = like(self._to_parameters(gradient), gradient)
        return both[..., :n_inputs], both[..., n_inputs:].sum(1)


def _is_affine(expression: ParameterExpression) -> bool:
    if expression.is_symbol():
        return True
    polynomial = expression.sympify().as_poly(*expression.sympify().free_symbols)
    return polynomial is not None and polynomial.is_linear and polynomial.is_univariate


_TORCH = {
    name: getattr(torch, name)
    for name in ("sin", "cos", "tan", "asin", "acos", "atan", "exp", "log", "sqrt", "sign")
} | {"Abs": torch.abs, "conjugate": torch.conj, "pi": np.pi, "E": np.e}
