import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector


@pytest.fixture
def random_circuit():
    """Makes a circuit with some blocks of entanglers, whose parameters recur in several gates."""

    def make(seed, blocks, qubits=4):
        rng = np.random.default_rng(seed)
        x, w = ParameterVector("x", 2), ParameterVector("w", 3)
        circuit = QuantumCircuit(qubits)
        for parameter in (*x, *w):
            circuit.ry(parameter, rng.integers(qubits))
        for block in range(blocks + 1):
            for _ in range(3 * qubits):
                name = rng.choice(["rx", "ry", "rz", "p", "h", "s", "t", "sx", "y"])
                angle = [*x, *w, 0.7][rng.integers(6)] * rng.choice([1, -2.5]) + rng.choice(
                    [0.0, 1]
                )
                arguments = [angle] if name in ("rx", "ry", "rz", "p") else []
                getattr(circuit, name)(*arguments, rng.integers(qubits))
            for _ in range(5 * (block < blocks)):
                getattr(circuit, rng.choice(["cx", "cz", "swap"]))(*rng.permutation(qubits)[:2])
        return circuit, list(x), list(w)

    return make
