"""The circuits of the book, defined once, in Qiskit."""

from numbers import Integral, Real
from typing import NamedTuple

from qiskit import QuantumCircuit
from qiskit.circuit import (
    AnnotatedOperation,
    ControlModifier,
    Operation,
    Parameter,
    ParameterVector,
)
from qiskit.circuit.library import real_amplitudes


class Circuit(NamedTuple):
    """The first three arguments of ``QuantumLayer``."""

    circuit: QuantumCircuit
    input_params: list[Parameter]
    weight_params: list[Parameter]

    def unentangled(self) -> "Circuit":
        """The same with no gate on several qubits, and with all its parameters.

        Fixed ones are dropped. One with a parameter, such as RZZ, leaves its one-qubit rotations,
        and a controlled one acts without its control.
        """
        return self._replace(circuit=_one_qubit_gates(self.circuit))


def _one_qubit_gates(circuit: QuantumCircuit) -> QuantumCircuit:
    bare = circuit.copy_empty_like()
    for step in circuit.data:
        is_block = not (step.is_standard_gate() or step.is_controlled_gate())
        inside = getattr(step.operation, "definition", None)
        if len(step.qubits) == 1:
            bare.append(step)
        elif isinstance(step.operation, AnnotatedOperation):
            base, modifiers = _unentangled_gate(step.operation.base_op), step.operation.modifiers
            kept = [each for each in modifiers if not isinstance(each, ControlModifier)]
            if base.parameters or kept == modifiers:
                bare.append(
                    AnnotatedOperation(base.to_gate(), kept), step.qubits[-base.num_qubits :]
                )
        elif step.is_controlled_gate() and step.is_parameterized():
            # Its definition turns by half the angle and back, which would cancel without the CX.
            targets = step.qubits[step.operation.num_ctrl_qubits :]
            bare.compose(_unentangled_gate(step.operation.base_gate), targets, inplace=True)
            if step.name == "cu":  # whose fourth angle is a phase on the control
                bare.p(step.params[3], step.qubits[0])
        elif inside is not None and (is_block or step.is_parameterized()):
            bare.compose(_one_qubit_gates(inside), step.qubits, inplace=True)
    return bare


def _unentangled_gate(gate: Operation) -> QuantumCircuit:
    alone = QuantumCircuit(gate.num_qubits)
    alone.append(gate, alone.qubits)
    return _one_qubit_gates(alone)


def power_flow_circuit(qubits: int, encoding: float = 1, repetitions: int = 1) -> Circuit:
    """Fig. 9 of Kaseb et al.: H and RZ(``encoding`` · x), then RY, a chain of CX, and RY.

    The paper's text rotates by x, and the ``ZFeatureMap`` that it names by 2x. That map also
    has two ``repetitions`` of H and RZ by default, where the text describes one.
    """
    if not isinstance(encoding, Real):
        raise ValueError(f"encoding must be a number, the factor on each input, not {encoding!r}.")
    if not isinstance(repetitions, Integral) or repetitions < 0:
        raise ValueError(f"repetitions must be a whole number of 0 or more, not {repetitions!r}.")
    inputs = ParameterVector("x", qubits)
    circuit = QuantumCircuit(qubits)
    for qubit, x in enumerate(inputs):
        for _ in range(repetitions):
            circuit.h(qubit)
            circuit.rz(x if encoding == 1 else encoding * x, qubit)
    circuit.barrier()
    ansatz = real_amplitudes(qubits, reps=1, parameter_prefix="w", insert_barriers=True)
    return Circuit(circuit.compose(ansatz), list(inputs), list(ansatz.parameters))
