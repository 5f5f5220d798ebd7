"""Measuring a circuit's qubits, and turning the counts of their outcomes into means."""

from collections.abc import Sequence

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit

from gridqml.quantum._simulator.stages import ZProducts

Counts = dict[str, int]
"""How often each outcome came up. As in Qiskit, classical bit 0 is the rightmost."""


def with_measurements(gates: QuantumCircuit, qubits: Sequence[int] | None = None) -> QuantumCircuit:
    """A copy in which classical bit k reads the k-th of these qubits, or else qubit k."""
    qubits, circuit = range(gates.num_qubits) if qubits is None else qubits, gates.copy()
    circuit.add_register(bits := ClassicalRegister(len(qubits), "bits"))
    circuit.measure(list(qubits), bits)
    return circuit


def z_means(counts: Sequence[Counts], products: ZProducts | None = None) -> np.ndarray:
    """⟨Z⟩ of each bit, or the mean of each product of Z on some bits: (rows, bits or products)."""
    width = len(next(iter(counts[0])))
    products = [(bit,) for bit in range(width)] if products is None else products
    chosen = np.zeros((width, len(products)))  # 1 where a product has an outcome's k-th character
    for column, bits in enumerate(products):
        chosen[[width - 1 - bit for bit in bits], column] = 1

    def means(row: Counts) -> np.ndarray:
        bits = np.frombuffer("".join(row).encode(), np.uint8).reshape(len(row), width) - ord("0")
        shots = np.fromiter(row.values(), float, len(row))
        return shots @ (1 - 2 * (bits @ chosen % 2)) / shots.sum()

    return np.array(list(map(means, counts)))
