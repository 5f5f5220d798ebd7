"""State vectors of any circuit: compiled on a CPU, and in plain torch otherwise."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
import torch
from qiskit import QuantumCircuit
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from gridqml.quantum._simulator.adjoint import AMPLITUDES, MEANS, SLOPES, simulate
from gridqml.quantum._simulator.angles import Angles
from gridqml.quantum._simulator.autograd import Backward, by_autograd
from gridqml.quantum._simulator.chains import tabulate
from gridqml.quantum._simulator.stages import PAULI, Rotation, Stages, ZProducts
from gridqml.runtime.arrays import Array, Constants, Generators, doubles, in_transform, like, take

MAX_QUBITS = 22
_MOST_BYTES = 2**31
_CHUNK_BYTES = 2**27


def check_width(qubits: int) -> None:
    """Refuse a state vector that would not fit in memory."""
    if qubits > MAX_QUBITS:
        raise ValueError(
            f"The circuit is too wide for memory: {qubits} qubits need 2^{qubits} amplitudes, and "
            f"the limit is {MAX_QUBITS} qubits. Only the exact engine without shots goes wider, "
            "on a circuit whose CX, CZ and SWAP gates form one block."
        )


def _check_bytes(stages: Stages, needed: int, purpose: str) -> None:
    if needed > _MOST_BYTES:
        raise ValueError(
            f"The circuit is too wide for memory at this depth: {stages.qubits} qubits and "
            f"{len(stages.entanglers)} entangling blocks need {needed / 2**30:.1f} GiB {purpose}, "
            f"and the limit is {_MOST_BYTES / 2**30:.0f} GiB."
        )


class StateVector:
    """Simulates a circuit for many rows at once. Qubit 0 is the lowest bit.

    Arrays go to the compiled kernel. Tensors go through plain torch, which runs on a GPU and has
    derivatives of any order.
    """

    def __init__(self, stages: Stages, angles: Angles, products: ZProducts = ()) -> None:
        check_width(stages.qubits)
        _check_bytes(stages, 2**stages.qubits * (384 + 4 * len(stages.entanglers)), "to run")
        self._stages, self._angles, self._products = stages, angles, products
        self._shuffles = np.empty((len(stages.entanglers), 2**stages.qubits), np.int32)
        for row, entangler in zip(self._shuffles, stages.entanglers, strict=True):
            row[:] = _shuffle(entangler)
        table = tabulate([chain for stage in stages.chains for chain in stage], angles)
        self._simulate = partial(simulate, table, self._shuffles, _masks(products))

    def __call__(self, inputs: Array, weights: Array, _: Generators) -> tuple[Array, Backward]:
        """The exact means, as a ``ByHand`` function."""
        if isinstance(inputs, Tensor):
            return by_autograd(self.in_torch, inputs, weights)
        arguments = doubles(inputs), doubles(weights)
        means = np.empty((*inputs.shape[:2], len(self._products)))
        self._simulate(*arguments, means, MEANS)

        def backward(factors: Array) -> Sequence[Array]:
            by_input, by_weight = self._simulate(*arguments, doubles(factors, means.shape), SLOPES)
            return like(by_input, inputs), like(by_weight, weights)

        return like(means, inputs), backward

    def amplitudes(self, inputs: Array, weights: Array) -> Array:
        """(members, rows, 2**qubits), up to each row's global phase."""
        if isinstance(inputs, Tensor):
            angles = self._angles(inputs, weights).flatten(0, 1)
            return self._torch_states(angles).unflatten(0, inputs.shape[:2])
        states = np.empty((*inputs.shape[:2], 2**self._stages.qubits), complex)
        self._simulate(doubles(inputs), doubles(weights), states.view(float), AMPLITUDES)
        return states

    def in_torch(self, inputs: Tensor, weights: Tensor) -> Tensor:
        """The exact means, within autograd. Many rows run in chunks, which bounds the memory."""
        stages = self._stages
        states = 3 + sum(1 + sum(map(bool, chains)) for chains in stages.chains)
        row_bytes = 16 * 2**stages.qubits * states
        _check_bytes(stages, row_bytes, "for one row on a GPU or for higher derivatives")
        parities = Parities(stages.qubits, self._products)

        def means(angles: Tensor) -> Tensor:
            return parities.means(probabilities(self._torch_states(angles)))

        chunks = self._angles(inputs, weights).flatten(0, 1).split(1 + _CHUNK_BYTES // row_bytes)
        # torch.func has no checkpoints, and the higher derivatives that use it keep all anyway.
        run = means if in_transform() else partial(checkpoint, means, use_reentrant=False)
        return torch.cat([*map(run, chunks[:-1]), means(chunks[-1])]).unflatten(0, inputs.shape[:2])

    def _torch_states(self, angles: Tensor) -> Tensor:
        """Angles (rows, angles) to amplitudes (rows, 2**qubits), gate by gate."""
        identity, turns, sources, signs, *fixed = self._constants.like(angles)
        rows, matrices = len(angles), iter(fixed)
        cos, sin = (wave(angles.T / 2)[:, :, None, None, None] for wave in (torch.cos, torch.sin))
        state = torch.nn.functional.pad(identity[:1, :1], (0, sources.shape[1] - 1))
        state = state.expand(rows, -1)
        for stage, chains in enumerate(self._stages.chains):
            if stage:
                state = signs[stage - 1] * take(state, sources[stage - 1], 1)
            for qubit, chain in enumerate(chains):
                matrix = identity
                for gate in chain:
                    if isinstance(gate, Rotation):
                        step = cos[gate.angle] * identity + sin[gate.angle] * turns[gate.axis]
                    else:
                        step = next(matrices)
                    matrix = step @ matrix
                if chain:
                    state = (matrix @ state.reshape(rows, -1, 2, 2**qubit)).flatten(1)
        return state

    @cached_property
    def _constants(self) -> Constants:
        gates = (gate for stage in self._stages.chains for chain in stage for gate in chain)
        fixed = [gate + 0j for gate in gates if not isinstance(gate, Rotation)]
        flipped = self._shuffles < 0
        shuffles = np.where(flipped, ~self._shuffles, self._shuffles), 1 - 2 * flipped.view(np.int8)
        return Constants(np.eye(2) + 0j, -1j * PAULI, *shuffles, *fixed)


def probabilities(state: Array) -> Array:
    """The probability of each outcome, from its amplitude."""
    return state.real**2 + state.imag**2


def _masks(products: ZProducts) -> np.ndarray:
    return np.array([sum(1 << qubit for qubit in qubits) for qubits in products], int)


def _parity_signs(outcomes: np.ndarray, products: ZProducts) -> np.ndarray:
    """Each product's value, ±1, at each outcome: (outcomes, products)."""
    return 1.0 - 2.0 * (np.bitwise_count(outcomes[:, None] & _masks(products)) & 1)


class Parities:
    """The means of products of Z, from the probabilities of all 2**qubits outcomes.

    The signs are tabled for the low and the high bits apart, so that the tables stay small.
    """

    def __init__(self, qubits: int, products: ZProducts) -> None:
        low = min(qubits, MAX_QUBITS // 2)
        halves = np.arange(2**low), np.arange(2 ** (qubits - low)) << low
        self._signs = Constants(*(_parity_signs(outcomes, products) for outcomes in halves))

    def means(self, shares: Array) -> Array:
        """From the outcomes' shares (rows, 2**qubits) to the products' means (rows, products)."""
        low, high = self._signs.like(shares)
        over_low = (shares.reshape(-1, len(low)) @ low).reshape(len(shares), *high.shape)
        return (over_low * high).sum(1)


def _shuffle(entangler: QuantumCircuit) -> np.ndarray:
    """Where each amplitude comes from. Where its sign flips, this is the bitwise complement."""
    source = np.arange(2**entangler.num_qubits, dtype=np.int32)
    flips = np.zeros_like(source)
    for step in reversed(entangler.data):
        a, b = (entangler.find_bit(qubit).index for qubit in step.qubits)
        bit_a, bit_b = source >> a & 1, source >> b & 1
        if step.name == "cx":
            source ^= bit_a << b
        elif step.name == "swap":
            source ^= (bit_a ^ bit_b) * (1 << a | 1 << b)
        else:
            flips ^= bit_a & bit_b
    return source ^ -flips
