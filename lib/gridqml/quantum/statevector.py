"""Batched, differentiable state vectors of any circuit."""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from qiskit import QuantumCircuit
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from gridqml.quantum.arrays import Constants
from gridqml.quantum.stages import PAULI, Rotation, Stages, fold

MAX_QUBITS = 22
_ROW_BYTES = 2**31  # the most that one row may hold on to for its gradient
_CHUNK_BYTES = 2**27
_BLOCK = 3  # qubits whose gates are applied as one Kronecker product


def check_width(qubits: int) -> None:
    """Refuse a state vector that would not fit in memory."""
    if qubits > MAX_QUBITS:
        raise ValueError(
            f"The circuit is too wide for memory: {qubits} qubits need 2^{qubits} amplitudes, and "
            f"the limit is {MAX_QUBITS} qubits. Only the exact engine without shots goes wider, "
            "on a circuit whose CX, CZ and SWAP gates form one block."
        )


class StateVector:
    """Simulates a circuit for many rows of angles at once. Qubit 0 is the lowest bit."""

    def __init__(self, stages: Stages) -> None:
        n = self.qubits = stages.qubits
        check_width(n)
        self._row_bytes = 16 * 2**n * (4 + len(stages.entanglers) * (2 + n // _BLOCK))
        if self._row_bytes > _ROW_BYTES:
            raise ValueError(
                f"The circuit is too wide for memory at this depth: {n} qubits and "
                f"{len(stages.entanglers)} entangling blocks need {self._row_bytes / 2**30:.1f} "
                f"GiB for one row, and the limit is {_ROW_BYTES / 2**30:.0f} GiB."
            )
        chains = [[_gate(gate) for gate in chain] for stage in stages.chains for chain in stage]
        terms, angles = fold(chains, 2)
        sources, signs = zip(*map(_shuffle, stages.entanglers), strict=True)
        self._signed = [(sign < 0).any() for sign in signs]
        terms = terms.reshape(*terms.shape[:3], 4).swapaxes(2, 3)  # (slots, chains, 4, 3)
        self._constants = Constants(terms, angles, np.array(sources), np.array(signs))

    def state(self, angles: Tensor) -> Tensor:
        """Angles (rows, angles) to amplitudes (rows, 2**qubits), with no bound on memory."""
        rows, n = len(angles), self.qubits
        terms, pick, sources, signs = self._constants.like(angles)
        half = torch.nn.functional.pad(angles, (0, 1)).T[pick] / 2
        factors = torch.stack([torch.ones_like(half), half.cos(), half.sin()], 2)
        gates, *later = (terms @ factors.to(terms)).unflatten(2, (2, 2))
        for slot in later:
            gates = (slot[:, :, :, None] * gates[:, None]).sum(2)
        first, *stages = gates.unflatten(0, (-1, n))  # each (qubits, 2, 2, rows)

        state = _kron(first[:, :, :1].unbind()).squeeze(1).T
        for k, stage in enumerate(stages):
            state = state.gather(1, sources[k].expand(rows, -1))
            if self._signed[k]:
                state = state * signs[k]
            each = stage.unbind()
            # Each block moves its qubits from the lowest bits to the highest, so all end in place.
            for low in range(0, n, _BLOCK):
                block = _kron(each[low : low + _BLOCK]).permute(2, 0, 1).contiguous()
                state = block.bmm(state.unflatten(1, (-1, block.shape[1])).mT).flatten(1)
        return state

    def measure(self, angles: Tensor, read: Callable[[Tensor], Tensor]) -> Tensor:
        """``read(state)`` for every row of angles, in chunks that bound the memory."""
        chunks = angles.split(max(1, _CHUNK_BYTES // self._row_bytes))

        def run(chunk: Tensor) -> Tensor:
            return read(self.state(chunk))

        if len(chunks) > 1 and angles.requires_grad:
            return torch.cat([checkpoint(run, chunk, use_reentrant=False) for chunk in chunks])
        return torch.cat([run(chunk) for chunk in chunks])

    def __call__(self, angles: Tensor) -> Tensor:
        """Angles (rows, angles) to ⟨Z⟩ (rows, qubits)."""
        return self.measure(angles, lambda state: mean_z(probabilities(state)))


def probabilities(state: Tensor) -> Tensor:
    """The chance of each outcome, for amplitudes (rows, 2**qubits)."""
    return (state * state.conj()).real


def mean_z(shares: Tensor) -> Tensor:
    """Each qubit's mean Z (rows, qubits), from the outcomes' shares (rows, 2**qubits)."""
    n = shares.shape[1].bit_length() - 1
    if n <= 10:
        return shares @ _signs(n).like(shares)[0]
    halves = shares.unflatten(1, (-1, 2 ** (n // 2)))
    return torch.cat([mean_z(halves.sum(1)), mean_z(halves.sum(2))], 1)


@cache
def _signs(qubits: int) -> Constants:
    return Constants(1.0 - 2.0 * (np.arange(2**qubits)[:, None] >> np.arange(qubits) & 1))


def _gate(gate: Rotation | np.ndarray) -> tuple[np.ndarray, int | None]:
    if isinstance(gate, Rotation):
        return np.array([np.zeros((2, 2)), np.eye(2), -1j * PAULI[gate.axis]]), gate.angle
    return gate, None


def _kron(factors: tuple[Tensor, ...]) -> Tensor:
    """The Kronecker product of matrices (a, b, rows), with the first on the lowest bit."""
    if len(factors) == 1:
        return factors[0]
    low, high = _kron(factors[: len(factors) // 2]), _kron(factors[len(factors) // 2 :])
    return (high[:, None, :, None] * low[None, :, None]).flatten(2, 3).flatten(0, 1)


def _shuffle(entangler: QuantumCircuit) -> tuple[np.ndarray, np.ndarray]:
    """Where each amplitude comes from, and the sign that it picks up on the way."""
    source = np.arange(2**entangler.num_qubits)
    sign = np.ones_like(source, dtype=np.int8)
    for step in reversed(entangler.data):
        a, b = (entangler.find_bit(qubit).index for qubit in step.qubits)
        bit_a, bit_b = source >> a & 1, source >> b & 1
        if step.name == "cx":
            source = source ^ bit_a << b
        elif step.name == "swap":
            source = source ^ (bit_a ^ bit_b) * (1 << a | 1 << b)
        else:
            sign[bit_a & bit_b == 1] *= -1
    return source, sign
