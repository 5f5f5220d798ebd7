"""State vectors and their adjoint gradient, in compiled code, with a lane for each row.

One kernel interprets every circuit's tables. Amplitude i is the vectors 2i and 2i + 1, its real and
imaginary parts, and qubit 0 is the lowest bit of i. For the gradient, λ = O ψ runs back through the
circuit beside ψ. At the end of each chain, the torque on its qubit is Im ⟨λ|σ|ψ⟩.
"""

import numpy as np

from gridqml.quantum._simulator.chains import (
    RotationTable,
    Work,
    add_torque,
    collect,
    compose,
    quaternion,
    workspace,
)
from gridqml.runtime.jit import helper, kernel, lanes_to_rows, rows_to_lanes, vectors
from gridqml.runtime.lanes import DOUBLES, Lanes, filled, load, store

AMPLITUDES, MEANS, SLOPES = range(3)
_CACHED = 128  # amplitudes that stay in the first cache while all their qubits' gates are applied

Pair = tuple[Lanes, Lanes, Lanes, Lanes]
"""The two amplitudes that differ in one qubit, or a quaternion."""


@helper
def _read(state: np.ndarray, i: int, bit: int) -> Pair:
    low, high = 2 * i, 2 * (i + bit)
    return load(state, low), load(state, low + 1), load(state, high), load(state, high + 1)


@helper
def _write_turned(state: np.ndarray, i: int, bit: int, gate: Pair, pair: Pair) -> None:
    (w, x, y, z), (a, b, c, d) = gate, pair
    store(state, 2 * i, w * a + z * b - y * c + x * d)
    store(state, 2 * i + 1, w * b - z * a - y * d - x * c)
    store(state, 2 * (i + bit), w * c - z * d + y * a + x * b)
    store(state, 2 * (i + bit) + 1, w * d + z * c + y * b - x * a)


@helper
def _shuffle(sources: np.ndarray, old: np.ndarray, new: np.ndarray, undo: bool) -> None:
    """A block of entanglers. A source that is stored as its complement also flips the sign."""
    for i, source in enumerate(sources):
        sign, place = (1.0, np.int64(source)) if source >= 0 else (-1.0, ~np.int64(source))
        take, put = (i, place) if undo else (place, i)
        store(new, 2 * put, sign * load(old, 2 * take))
        store(new, 2 * put + 1, sign * load(old, 2 * take + 1))


@helper
def _spans(end: int, size: int, qubit: int) -> int:
    """Where a qubit's gate starts, if it is due once the amplitudes up to ``end`` are reached.

    Each gate is applied to the smallest span that holds its pairs, as soon as the lower qubits have
    finished there, so that most of the work finds its amplitudes in a cache. Otherwise ``end``.
    """
    span = min(size, max(_CACHED, 2 << qubit))
    return end if end & (span - 1) else end - span


@helper
def _prepare(
    table: RotationTable, shuffles: np.ndarray, work: Work, state: np.ndarray, spare: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Run the circuit. Returns the buffer that ends up holding the state, and the other one."""
    size, qubits = shuffles.shape[1], (len(table.starts) - 1) // (len(shuffles) + 1)
    store(state, 0, 1.0)
    store(state, 1, 0.0)
    for qubit in range(qubits):  # the first stage makes a product state
        gate, zero = quaternion(work, qubit), filled(0.0)
        for i in range(1 << qubit):
            pair = load(state, 2 * i), load(state, 2 * i + 1), zero, zero
            _write_turned(state, i, 1 << qubit, gate, pair)
    for stage in range(1, len(shuffles) + 1):
        _shuffle(shuffles[stage - 1], state, spare, False)
        state, spare = spare, state
        for end in range(min(size, _CACHED), size + 1, _CACHED):
            for qubit in range(qubits):
                chain, bit = stage * qubits + qubit, 1 << qubit
                if table.starts[chain] < table.starts[chain + 1]:
                    gate = quaternion(work, chain)
                    for k in range(_spans(end, size, qubit) // 2, end // 2):
                        i = k + (k & -bit)
                        _write_turned(state, i, bit, gate, _read(state, i, bit))
    return state, spare


@helper
def _undo_stage(
    table: RotationTable,
    stage: int,
    qubits: int,
    work: Work,
    state: np.ndarray,
    adjoint: np.ndarray,
) -> None:
    """Add a stage's torques to the gradient, and unless it is the first, undo it in ψ and λ."""
    size = 1 << qubits
    for end in range(min(size, _CACHED), size + 1, _CACHED):
        for qubit in range(qubits):
            chain, bit, start = stage * qubits + qubit, 1 << qubit, _spans(end, size, qubit)
            if start == end or table.starts[chain] == table.starts[chain + 1]:
                continue
            w, x, y, z = quaternion(work, chain)
            inverse = w, 0 - x, 0 - y, 0 - z
            x, y, z = filled(0.0), filled(0.0), filled(0.0)
            for k in range(start // 2, end // 2):
                i = k + (k & -bit)
                (a, b, c, d), (e, f, g, h) = _read(state, i, bit), _read(adjoint, i, bit)
                x += e * d - f * c + g * b - h * a
                y += g * a + h * b - e * c - f * d
                z += e * b - f * a - g * d + h * c
                if stage:
                    _write_turned(state, i, bit, inverse, (a, b, c, d))
                    _write_turned(adjoint, i, bit, inverse, (e, f, g, h))
            add_torque(table, chain, x, y, z, work)


@helper
def _walsh(values: np.ndarray, qubits: int) -> None:
    """In place, entry m becomes Σ ± entry i, with a minus where i and m share an odd count of bits.

    That takes chances to the means of all products of Z, and a sum of products to its diagonal.
    """
    for qubit in range(qubits):
        bit = 1 << qubit
        for k in range(1 << qubits - 1):
            i = k + (k & -bit)
            low, high = load(values, i), load(values, i + bit)
            store(values, i, low + high)
            store(values, i + bit, low - high)


@kernel
def simulate(
    table: RotationTable,
    shuffles: np.ndarray,
    masks: np.ndarray,
    inputs: np.ndarray,
    weights: np.ndarray,
    out: np.ndarray,
    mode: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Run a circuit for each member's rows. ``masks`` has the qubits of each product of Z.

    ``AMPLITUDES`` and ``MEANS`` write those into ``out``. ``SLOPES`` reads a gradient at the means
    there, and returns those at the inputs and weights.
    """
    by_input, by_weight = np.zeros(inputs.shape), np.zeros(weights.shape)
    size, qubits = shuffles.shape[1], (len(table.starts) - 1) // (len(shuffles) + 1)
    work, means = workspace(table, inputs, weights), vectors(len(masks))
    state, spare = vectors(2 * size), vectors(2 * size)
    adjoint = vectors(2 * size * (mode == SLOPES))
    for member in range(len(inputs)):
        for first in range(0, inputs.shape[1], DOUBLES):
            compose(table, inputs[member], weights[member], first, work)
            state, spare = _prepare(table, shuffles, work, state, spare)
            if mode == AMPLITUDES:
                lanes_to_rows(state, first, out[member])
            elif mode == MEANS:
                for i in range(size):
                    real, imag = load(state, 2 * i), load(state, 2 * i + 1)
                    store(spare, i, real * real + imag * imag)
                _walsh(spare, qubits)
                for k, mask in enumerate(masks):
                    store(means, k, load(spare, mask))
                lanes_to_rows(means, first, out[member])
            else:
                rows_to_lanes(out[member], first, means)
                for i in range(size):
                    store(spare, i, 0.0)
                for k, mask in enumerate(masks):
                    store(spare, mask, load(spare, mask) + load(means, k))
                _walsh(spare, qubits)
                for i in range(2 * size):
                    store(adjoint, i, load(spare, i >> 1) * load(state, i))
                for stage in range(len(shuffles), -1, -1):
                    _undo_stage(table, stage, qubits, work, state, adjoint)
                    if stage:
                        _shuffle(shuffles[stage - 1], state, spare, True)
                        _shuffle(shuffles[stage - 1], adjoint, state, True)
                        state, adjoint, spare = spare, state, adjoint
                collect(work, first, by_input[member], by_weight[member])
    return by_input, by_weight
