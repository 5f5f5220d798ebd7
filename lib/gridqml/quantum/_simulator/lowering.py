"""Checks a Qiskit circuit, and rewrites it in a small set of gates."""

import math
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import (
    AnnotatedOperation,
    Barrier,
    Gate,
    Operation,
    Parameter,
    ParameterExpression,
    ParameterVector,
)
from qiskit.circuit.library import PauliEvolutionGate, UnitaryGate
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import SparsePauliOp

from gridqml.quantum._simulator.stages import BASIS

_IDLE = ("barrier", "delay")
_HELD = ("unitary", "delay")
"""The transpiler does not take these as basis gates, so barriers hold their places."""
_MAX_DIAGONALISED_QUBITS = 8


def check_circuit(
    circuit: QuantumCircuit, input_params: Sequence[Parameter], weight_params: Sequence[Parameter]
) -> None:
    """Refuse a circuit that is not unitary, or whose parameters are not each listed once."""
    if circuit.num_qubits == 0:
        raise ValueError("The circuit has no qubits.")
    try:
        _check_unitary(circuit)
    except QiskitError as error:
        raise ValueError(
            "The circuit holds a block whose gates are unknown until its parameters are bound, as "
            f"raw_feature_vector's are. Encode the inputs by rotations. Qiskit says: {error}"
        ) from None
    check_finite(circuit)
    listed = [*input_params, *weight_params]
    for fault, parameters in (
        ("listed twice", {p for p, count in Counter(listed).items() if count > 1}),
        ("neither inputs nor weights", set(circuit.parameters) - set(listed)),
        ("not in the circuit", set(listed) - set(circuit.parameters)),
    ):
        if parameters:
            raise ValueError(f"Parameters are {fault}: {', '.join(sorted(map(str, parameters)))}.")


def check_finite(circuit: QuantumCircuit) -> None:
    """Refuse a fixed angle that is NaN or infinite. Aer would return plausible counts for it."""
    for step in circuit.data:
        if any(isinstance(p, float) and not math.isfinite(p) for p in step.params):
            raise ValueError(f"An angle of the circuit's '{step.name}' is not a finite number.")
        base = step.operation
        while isinstance(base, AnnotatedOperation):
            base = base.base_op
        if not (step.is_standard_gate() or step.name == "unitary") and _defined(base):
            check_finite(base.definition)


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


def drop_idle_wires(circuit: QuantumCircuit) -> tuple[QuantumCircuit, list[int], int]:
    """A transpiled circuit on the wires that it uses, those wires, and how many are outputs.

    The outputs come first, in the order of the qubits before transpiling. Any other circuit stays.
    """
    if circuit.layout is None:
        return circuit, list(range(circuit.num_qubits)), circuit.num_qubits
    outputs = circuit.layout.final_index_layout()
    steps = [(s.operation, [circuit.find_bit(q).index for q in s.qubits]) for s in circuit.data]
    used = {wire for operation, wires in steps if operation.name not in _IDLE for wire in wires}
    order = [*outputs, *sorted(used - set(outputs))]
    narrow = QuantumCircuit(len(order))
    for operation, wires in steps:
        if set(wires) <= set(order):
            narrow.append(operation, list(map(order.index, wires)))
    return narrow, order, len(outputs)


def lower(
    circuit: QuantumCircuit, basis: Sequence[str], labels: Collection[str] = ()
) -> tuple[QuantumCircuit, list[ParameterExpression]]:
    """Rewrite a unitary circuit in the gates of ``basis``, with no optimisation.

    A gate that is taken apart, and has one of the ``labels``, leaves it on one idle gate behind it.

    Returns:
        The gates, whose parameters ``θ[0]``, ``θ[1]``, ... are each used exactly once, as the
        parameter-shift rule needs. And what each of those stands for in the original circuit.
    """
    held: list[Operation] = []
    gates = [name for name in basis if name not in _HELD]
    try:
        opened = _flatten(circuit, basis, labels, held)
        flat = transpile(opened, basis_gates=gates, optimization_level=0)
    except (QiskitError, TypeError) as error:
        raise ValueError(f"The circuit cannot be written in the gates {gates}: {error}") from None
    free = [p for step in flat.data for p in step.params if _is_free(p)]
    fresh = iter(ParameterVector("θ", len(free)))
    lowered = QuantumCircuit(circuit.num_qubits)
    for step in flat.data:
        operation = step.operation.to_mutable()
        if operation.name == "barrier":
            operation = held[int(operation.label)]
        if any(map(_is_free, step.params)):
            operation.params = [next(fresh) if _is_free(p) else p for p in step.params]
        lowered.append(operation, [flat.find_bit(qubit).index for qubit in step.qubits])
    return lowered, free


def _is_free(value: object) -> bool:
    return isinstance(value, ParameterExpression) and bool(value.parameters)


def _flatten(
    circuit: QuantumCircuit, basis: Sequence[str], labels: Collection[str], held: list[Operation]
) -> QuantumCircuit:
    """Open library blocks, and drop barriers and delays, unless those are in the basis."""
    flat = QuantumCircuit(circuit.num_qubits, global_phase=circuit.global_phase)

    def hold(operation: Operation) -> None:
        if any(map(_is_free, operation.params)):
            raise ValueError("Under noise, a delay needs a fixed length, and not a parameter.")
        flat.append(Barrier(len(qubits), label=str(len(held))), qubits)
        held.append(operation)

    for step in circuit.data:
        operation, qubits = step.operation, [circuit.find_bit(q).index for q in step.qubits]
        if operation.name in basis and operation.name in _HELD:
            hold(operation)
            continue
        if operation.name in basis and step.is_standard_gate() and step.label in labels:
            flat.append(operation, qubits)
            continue
        if isinstance(operation, PauliEvolutionGate):
            flat.compose(_exact_evolution(operation), qubits, inplace=True)
        elif isinstance(operation, AnnotatedOperation):
            flat.append(_with_exact_base(operation), qubits)
        elif step.is_standard_gate():
            # A label would hide it, or each of its pieces, from the noise.
            unlabelled = operation.to_mutable()
            unlabelled.label = None
            flat.append(unlabelled, qubits)
        elif _defined(operation):
            flat.compose(_flatten(operation.definition, basis, labels, held), qubits, inplace=True)
        elif operation.name not in _IDLE:
            flat.append(operation, qubits)
        if step.label in labels:
            hold(UnitaryGate(np.eye(2 ** len(qubits)), step.label))
    return flat


def _with_exact_base(operation: AnnotatedOperation) -> AnnotatedOperation:
    """The same control, inverse or power, of a base in which every evolution is exact."""
    base = QuantumCircuit(operation.base_op.num_qubits)
    base.append(operation.base_op, base.qubits)
    if base.data[0].is_standard_gate():
        return operation
    opened = _flatten(base, (), (), [])
    gates = transpile(
        opened, basis_gates=list(BASIS), optimization_level=0, qubits_initially_zero=False
    )
    return AnnotatedOperation(gates.to_gate(), operation.modifiers)


def _defined(operation: object) -> bool:
    return getattr(operation, "definition", None) is not None


def _exact_evolution(gate: PauliEvolutionGate) -> QuantumCircuit:
    """exp(-iHt) as Qiskit's simulators apply it. Its transpiler would take one Trotter step."""
    terms = gate.operator if isinstance(gate.operator, list) else [gate.operator]
    convert = SparsePauliOp.from_sparse_observable
    hamiltonian = SparsePauliOp.sum(
        [t if isinstance(t, SparsePauliOp) else convert(t) for t in terms]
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
