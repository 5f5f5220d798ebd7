"""Batched, differentiable state vectors of any circuit."""

from collections.abc import Callable, Sequence
from functools import cache, reduce
from operator import mul

import numpy as np
from qiskit import QuantumCircuit

from gridqml.quantum._simulator.angles import Angles, to_parameters
from gridqml.quantum._simulator.stages import PAULI, Rotation, Stages, ZProducts, fold
from gridqml.runtime.arrays import Array, Constants, Generators, contiguous, library, take

MAX_QUBITS = 22
_ROW_BYTES = 2**31  # the most that one row may hold on to for its gradient
_CHUNK_BYTES = 2**25
_BLOCK = 3  # qubits whose gates are applied as one Kronecker product
_DENSE_QUBITS = 12


def check_width(qubits: int) -> None:
    """Refuse a state vector that would not fit in memory."""
    if qubits > MAX_QUBITS:
        raise ValueError(
            f"The circuit is too wide for memory: {qubits} qubits need 2^{qubits} amplitudes, and "
            f"the limit is {MAX_QUBITS} qubits. Only the exact engine without shots goes wider, "
            "on a circuit whose CX, CZ and SWAP gates form one block."
        )


class StateVector:
    """Simulates a circuit for many rows of angles at once. Qubit 0 is the lowest bit.

    Gradients follow the adjoint method. With O the observable, μ starts as the conjugate of O ψ and
    runs back through the circuit. Where it meets ψ, Σ μ ψ over the other qubits gives each qubit a
    2 × 2 matrix, from which every rotation of that qubit's chain reads its derivative.
    Autograd can follow all of that, which gives the higher derivatives.
    """

    def __init__(self, stages: Stages, angles: Angles, products: ZProducts = ()) -> None:
        n = self.qubits = stages.qubits
        check_width(n)
        self._row_bytes = 16 * 2**n * (4 + len(stages.entanglers) * (2 + n // _BLOCK))
        if self._row_bytes > _ROW_BYTES:
            raise ValueError(
                f"The circuit is too wide for memory at this depth: {n} qubits and "
                f"{len(stages.entanglers)} entangling blocks need {self._row_bytes / 2**30:.1f} "
                f"GiB for one row, and the limit is {_ROW_BYTES / 2**30:.0f} GiB."
            )
        self._parities = Parities(n, products)
        busy = stages.chains if any(stages.chains[-1]) else stages.chains[:-1]
        terms, picks = fold([[_gate(gate) for gate in chain] for own in busy for chain in own], 2)
        self._angles, self._slots = angles.select(picks.ravel()), len(picks)
        self._blocks = [np.s_[q[0] : q[-1] + 1] for q in np.array_split(range(n), -(-n // _BLOCK))]
        rates = terms[:, :, 2] @ terms[:, :, 1].conj().mT  # twice a slot's dS/dθ · S†
        terms, rates = np.moveaxis(terms, (2, 1), (0, 4)), np.moveaxis(rates, 1, 3)
        self._constants = Constants(*terms[..., None], rates[..., None])
        self._shuffles = [Constants(*_shuffle(entangler)) for entangler in stages.entanglers]

    def _states(self, angles: Array) -> tuple[Array, Callable[[Array], Array]]:
        """Angles (rows, angles) to amplitudes (rows, 2**qubits), and from μ to their gradient."""
        xp, rows = library(angles), len(angles)
        fixed, with_cos, with_sin, rates = self._constants.like(angles)
        half = contiguous(angles.T).reshape(self._slots, 1, 1, -1, rows) / 2
        slots = fixed + with_cos * xp.cos(half) + with_sin * xp.sin(half)
        gates = reduce(lambda earlier, later: _product(later, earlier), slots)
        gates = xp.moveaxis(gates.reshape(2, 2, -1, self.qubits, rows), 3, 0)
        first = [_kron(gates[block, :, :1, :1]) for block in self._blocks]  # they act on |0>
        later = [_kron(gates[block, :, :, 1:]) for block in self._blocks]

        # A block moves its qubits from the lowest bits to the highest, so all end in place.
        state, tape = xp.ones_like(first[0][0, :, :1, 0]), list[list[tuple[Array, Array]]]()
        for k in range(gates.shape[3]):
            tape.append([])
            for block in (each[k - 1] for each in later) if k else (each[0] for each in first):
                state = block @ state.reshape(rows, -1, block.shape[2]).mT
                tape[k].append((block, state))
            state = state.reshape(rows, -1)
            if k < len(self._shuffles):
                sources, _, *signs = self._shuffles[k].like(angles)
                state = reduce(mul, signs, take(state, sources, 1))

        def backward(mu: Array) -> Array:
            met: list[Array] = []
            for k in reversed(range(len(tape))):
                if k < len(self._shuffles):
                    _, targets, *signs = self._shuffles[k].like(angles)
                    mu = take(reduce(mul, signs, mu.reshape(rows, -1)), targets, 1)
                for block, after in reversed(tape[k]):
                    mu = mu.reshape(after.shape)
                    (traces,) = _traces(block.shape[1]).like(angles)
                    met.insert(0, traces @ (mu @ after.mT).reshape(rows, -1).T)
                    mu = mu.mT @ block
            meeting = xp.moveaxis(xp.concatenate(met).reshape(-1, 2, 2, rows), 0, 2)
            gradients: list[Array] = []
            for k in reversed(range(self._slots)):
                gradients.insert(0, (meeting * rates[k]).real.sum((0, 1)))
                if k:
                    meeting = _product(_product(slots[k].swapaxes(0, 1), meeting), slots[k].conj())
            return xp.concatenate(gradients).T

        return state, backward

    def _chunks(self, inputs: Array, weights: Array) -> list[Array]:
        """Every member's rows of angles, in parts that bound the memory."""
        angles = self._angles.for_every_row(inputs, weights)
        angles, size = angles.reshape(-1, angles.shape[2]), max(1, _CHUNK_BYTES // self._row_bytes)
        return [angles[k : k + size] for k in range(0, len(angles), size)]

    def measure(self, inputs: Array, weights: Array, read: Callable[[Array], Array]) -> Array:
        """``read`` of the amplitudes (rows, 2**qubits), as (members, rows, what it gives)."""
        parts = [read(self._states(chunk)[0]) for chunk in self._chunks(inputs, weights)]
        return library(inputs).concatenate(parts).reshape(*inputs.shape[:2], -1)

    def __call__(
        self, inputs: Array, weights: Array, _: Generators
    ) -> tuple[Array, Callable[[Array], Sequence[Array]]]:
        """The exact means, as a ``ByHand`` function. Only the last chunk's states are kept."""
        xp, chunks, parts = library(inputs), self._chunks(inputs, weights), []
        for chunk in chunks:
            kept = self._states(chunk)
            parts.append(self._parities.means(probabilities(kept[0])))

        def backward(factors: Array) -> Sequence[Array]:
            flat, size, gradients = factors.reshape(-1, factors.shape[2]), len(chunks[0]), []
            for k, chunk in enumerate(chunks):
                state, back = kept if chunk is chunks[-1] else self._states(chunk)
                observable = self._parities.diagonal(flat[k * size : (k + 1) * size])
                gradients.append(back(state.conj() * observable))
            gradient = xp.concatenate(gradients).reshape(*inputs.shape[:2], -1)
            return to_parameters([(self._angles, gradient)], inputs, weights)

        return xp.concatenate(parts).reshape(*inputs.shape[:2], -1), backward


def probabilities(state: Array) -> Array:
    """The chance of each outcome, for amplitudes (rows, 2**qubits)."""
    return state.real**2 + state.imag**2


def parity_signs(outcomes: np.ndarray, products: ZProducts) -> np.ndarray:
    """Each product's value, ±1, at each outcome: (outcomes, products)."""
    masks = np.array([sum(1 << qubit for qubit in qubits) for qubits in products], int)
    return 1.0 - 2.0 * (np.bitwise_count(outcomes[:, None] & masks) & 1)


class Parities:
    """Products of Z over all outcomes. For many qubits, their signs are kept in two halves."""

    def __init__(self, qubits: int, products: ZProducts) -> None:
        low = qubits if qubits <= _DENSE_QUBITS else qubits // 2
        halves = np.arange(2**low), np.arange(2 ** (qubits - low)) << low
        self._signs = Constants(*(parity_signs(outcomes, products) for outcomes in halves))

    def means(self, shares: Array) -> Array:
        """From the outcomes' shares (rows, 2**qubits) to the products' means (rows, products)."""
        low, high = self._signs.like(shares)
        if len(high) == 1:
            return shares @ low
        return (shares.reshape(len(shares), len(high), -1) @ low * high).sum(1)

    def diagonal(self, factors: Array) -> Array:
        """That of the products' weighted sum: from (rows, products) to (rows, 2**qubits)."""
        low, high = self._signs.like(factors)
        if len(high) == 1:
            return factors @ low.T
        return (factors[:, None] * high @ low.T).reshape(len(factors), -1)


@cache
def _traces(size: int) -> Constants:
    """From a block's matrix to each of its qubits' own, by summing over the others' diagonal."""
    ones = [
        np.kron(np.kron(np.eye(size >> q + 1), entry.reshape(2, 2)), np.eye(2**q)).ravel()
        for q in range(size.bit_length() - 1)
        for entry in np.eye(4)
    ]
    return Constants(np.array(ones, complex))


def _gate(gate: Rotation | np.ndarray) -> tuple[np.ndarray, int | None]:
    if isinstance(gate, Rotation):
        return np.array([np.zeros((2, 2)), np.eye(2), -1j * PAULI[gate.axis]]), gate.angle
    return gate, None


def _product(a: Array, b: Array) -> Array:
    """Of matrices (2, 2, ...)."""
    return a[:, :1] * b[0] + a[:, 1:] * b[1]


def _kron(factors: Array) -> Array:
    """From (qubits, a, b, stages, rows) to their Kronecker product (stages, rows, A, B)."""

    def above(low: Array, high: Array) -> Array:
        both = high[:, None, :, None] * low[None, :, None]
        return both.reshape(2 * len(low), high.shape[1] * low.shape[1], *low.shape[2:])

    return contiguous(library(factors).moveaxis(reduce(above, factors), (0, 1), (2, 3)))


def _shuffle(entangler: QuantumCircuit) -> list[np.ndarray]:
    """Where each amplitude comes from, where it goes, and any signs that arrive with them."""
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
    return [source, np.argsort(source), *([sign] if (sign < 0).any() else [])]
