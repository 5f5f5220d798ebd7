"""A lowered circuit as alternating stages: gates on single qubits, then entanglers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVectorElement

PAULI = np.array([[[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])
_AXES = {"rx": 0, "ry": 1, "rz": 2, "p": 2}  # p is rz, up to a global phase
_ENTANGLERS = ("cx", "cz", "swap")  # each permutes the amplitudes and flips some signs
BASIS = (*_AXES, *_ENTANGLERS, "h", "x", "y", "z", "s", "sdg", "sx", "t", "tdg")


ZProducts = Sequence[tuple[int, ...]]
"""For each output, the qubits of a product of Z operators: (0, 2) stands for Z₀Z₂."""


class Rotation(NamedTuple):
    """exp(-i θ σ / 2), with θ the circuit's angle number ``angle`` and σ = ``PAULI[axis]``."""

    axis: int
    angle: int


Chain = list[Rotation | np.ndarray]
"""The gates on one qubit in one stage, in order: free rotations and fixed 2 × 2 matrices."""


@dataclass(frozen=True)
class Stages:
    """``chains[0]``, ``entanglers[0]``, ``chains[1]``, ..., ``chains[-1]``, in that order."""

    qubits: int
    angles: int
    chains: list[list[Chain]]  # by stage, then by qubit
    entanglers: list[QuantumCircuit]


def split_stages(circuit: QuantumCircuit) -> Stages:
    """Put each gate of a circuit in ``BASIS`` into the earliest stage that can take it."""
    n = circuit.num_qubits
    chains: list[list[Chain]] = [[[] for _ in range(n)] for _ in range(2)]
    entanglers = [QuantumCircuit(n)]
    reached = [0] * n  # even: within chains[reached // 2]; odd: within entanglers[reached // 2]
    for step in circuit.data:
        qubits = [circuit.find_bit(qubit).index for qubit in step.qubits]
        place = max(reached[qubit] for qubit in qubits)
        if step.name in _ENTANGLERS:
            place |= 1
            if place // 2 == len(entanglers):
                entanglers.append(QuantumCircuit(n))
                chains.append([[] for _ in range(n)])
            entanglers[place // 2].append(step.operation, qubits)
        else:
            place += place % 2
            free = step.params and isinstance(step.params[0], ParameterVectorElement)
            gate = Rotation(_AXES[step.name], step.params[0].index) if free else step.matrix
            chains[place // 2][qubits[0]].append(gate)
        for qubit in qubits:
            reached[qubit] = place
    return Stages(n, circuit.num_parameters, chains, entanglers)
