"""The circuits of the book, defined once, in Qiskit."""

from typing import NamedTuple

from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import real_amplitudes


class Circuit(NamedTuple):
    """The first three arguments of ``QuantumLayer``."""

    circuit: QuantumCircuit
    input_params: list[Parameter]
    weight_params: list[Parameter]

    def unentangled(self) -> "Circuit":
        """The same without its fixed gates on several qubits."""
        bare = self.circuit.copy_empty_like()
        for step in self.circuit.data:
            if len(step.qubits) == 1 or step.is_parameterized():
                bare.append(step)
        return self._replace(circuit=bare)


def power_flow_circuit(qubits: int, encoding: float = 1, repetitions: int = 1) -> Circuit:
    """Fig. 9 of Kaseb et al.: H and RZ(``encoding`` · x), then RY, a chain of CX, and RY.

    The paper's text rotates by x, and the ``ZFeatureMap`` that it names by 2x. That map also
    has two ``repetitions`` of H and RZ by default, where the text describes one.
    """
    inputs = ParameterVector("x", qubits)
    circuit = QuantumCircuit(qubits)
    for qubit, x in enumerate(inputs):
        for _ in range(repetitions):
            circuit.h(qubit)
            circuit.rz(x if encoding == 1 else encoding * x, qubit)
    circuit.barrier()
    ansatz = real_amplitudes(qubits, reps=1, parameter_prefix="w", insert_barriers=True)
    return Circuit(circuit.compose(ansatz), list(inputs), list(ansatz.parameters))
