"""Each qubit's gates within a stage, as a table of rotations that compiled code interprets.

A chain's rotations multiply into one unit quaternion (w, x, y, z), the gate w − i (xX + yY + zZ).
On the way, each rotation's axis is carried to the chain's end. A simulator then needs to find only
the *torque* there: how fast its value changes as the qubit turns about X, Y and Z. Every angle's
derivative is the torque along that angle's axis.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gridqml.quantum._simulator.angles import Angles
from gridqml.quantum._simulator.stages import PAULI, Chain, Rotation
from gridqml.runtime.jit import cos_sin, helper, lanes_to_rows, rows_to_lanes, vectors
from gridqml.runtime.lanes import Lanes, filled, load, store


class RotationTable(NamedTuple):
    """Rotations by coefficient · value + offset, with each chain's last rotation first.

    Attributes:
        starts: Where each chain starts, and where the last one ends.
        columns: Each rotation's value, among the inputs, the weights, and a zero after them.
        rotations: (rotations, 5): the axis, the coefficient and the offset.
    """

    starts: np.ndarray
    columns: np.ndarray
    rotations: np.ndarray


def tabulate(
    chains: Sequence[Chain], angles: Angles, undone: Sequence[Chain] = ()
) -> RotationTable:
    """The table of some chains, followed by the inverses of those in ``undone``."""
    each = [_rotations(chain, angles) for chain in chains]
    each += [np.multiply(_rotations(c, angles)[::-1], [1, -1, -1, -1, 1, 1]) for c in undone]
    rows = np.concatenate(each)
    return RotationTable(
        np.cumsum([0, *map(len, each)]), rows[:, 0].astype(int), rows[:, 1:].copy()
    )


def _rotations(chain: Chain, angles: Angles) -> np.ndarray:
    """Rows of (column, axis, coefficient, offset). The fixed gates move to the chain's start."""
    rows, fixed = [], np.eye(2, dtype=complex)
    for gate in reversed(chain):
        if isinstance(gate, Rotation):
            moved, k = fixed @ PAULI[gate.axis] @ fixed.conj().T, gate.angle
            axis = moved[1, 0].real, moved[1, 0].imag, moved[0, 0].real
            rows.append([angles.columns[k], *axis, angles.coefficients[k], angles.offsets[k]])
        else:
            fixed = fixed @ gate
    stay, flip = fixed[:, 0] / np.sqrt(fixed[0, 0] * fixed[1, 1] - fixed[0, 1] * fixed[1, 0])
    vector = np.array([-flip.imag, flip.real, -stay.imag])
    if (sine := np.sqrt(vector @ vector)) > 1e-15:
        rows.append([angles.width, *vector / sine, 0, 2 * np.arctan2(sine, stay.real)])
    return np.reshape(rows, (-1, 6))


class Work(NamedTuple):
    """Vectors with a lane for each of a few rows of one member."""

    values: np.ndarray  # the inputs, the weights and a zero
    gradient: np.ndarray  # at each of those
    waves: np.ndarray  # each rotation's cosine and sine, of half its angle
    axes: np.ndarray  # each rotation's axis, at its chain's end
    quaternions: np.ndarray  # each chain's


@helper
def workspace(table: RotationTable, inputs: np.ndarray, weights: np.ndarray) -> Work:
    width, count = inputs.shape[2] + weights.shape[1] + 1, len(table.columns)
    sizes = width, width, 2 * count, 3 * count, 4 * len(table.starts)
    return Work(
        vectors(sizes[0]),
        vectors(sizes[1]),
        vectors(sizes[2]),
        vectors(sizes[3]),
        vectors(sizes[4]),
    )


@helper
def compose(
    table: RotationTable, rows: np.ndarray, weights: np.ndarray, first: int, work: Work
) -> None:
    """Fill in the quaternions and axes for one member's rows from ``first`` on.

    A member's rows come in order, so the sines of its weights are taken only once.
    """
    n_inputs = rows.shape[1]
    rows_to_lanes(rows, first, work.values)
    for k in range(len(weights) if first == 0 else 0):
        store(work.values, n_inputs + k, weights[k])
    for chain in range(len(table.starts) - 1):
        w, x, y, z = filled(1.0), filled(0.0), filled(0.0), filled(0.0)
        for k in range(table.starts[chain], table.starts[chain + 1]):
            if first == 0 or table.columns[k] < n_inputs:
                value = load(work.values, table.columns[k])
                cos, sin = cos_sin(0.5 * (table.rotations[k, 3] * value + table.rotations[k, 4]))
                store(work.waves, 2 * k, cos)
                store(work.waves, 2 * k + 1, sin)
            cos, sin = load(work.waves, 2 * k), load(work.waves, 2 * k + 1)
            a, b, c = table.rotations[k, 0], table.rotations[k, 1], table.rotations[k, 2]
            dot = x * a + y * b + z * c  # the quaternion times the axis is (−dot, u, v, t)
            u, v, t = w * a + y * c - z * b, w * b + z * a - x * c, w * c + x * b - y * a
            store(work.axes, 3 * k, dot * x + w * u + y * t - z * v)
            store(work.axes, 3 * k + 1, dot * y + w * v + z * u - x * t)
            store(work.axes, 3 * k + 2, dot * z + w * t + x * v - y * u)
            w, x, y, z = (
                cos * w - sin * dot,
                cos * x + sin * u,
                cos * y + sin * v,
                cos * z + sin * t,
            )
        for k, part in enumerate((w, x, y, z)):
            store(work.quaternions, 4 * chain + k, part)


@helper
def quaternion(work: Work, chain: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    all_, k = work.quaternions, 4 * chain
    return load(all_, k), load(all_, k + 1), load(all_, k + 2), load(all_, k + 3)


@helper
def along_axis(work: Work, k: int, x: Lanes, y: Lanes, z: Lanes) -> Lanes:
    """A vector's component along rotation k's axis."""
    axes = work.axes
    return x * load(axes, 3 * k) + y * load(axes, 3 * k + 1) + z * load(axes, 3 * k + 2)


@helper
def add_torque(table: RotationTable, chain: int, x: Lanes, y: Lanes, z: Lanes, work: Work) -> None:
    """Add to the gradient what a torque at a chain's end does through each of its rotations."""
    for k in range(table.starts[chain], table.starts[chain + 1]):
        slope = table.rotations[k, 3] * along_axis(work, k, x, y, z)
        store(work.gradient, table.columns[k], load(work.gradient, table.columns[k]) + slope)


@helper
def collect(work: Work, first: int, by_input: np.ndarray, by_weight: np.ndarray) -> None:
    """Move the gradient out: the inputs' for these rows, and the weights' after the last rows."""
    rows, n_inputs = by_input.shape
    lanes_to_rows(work.gradient, first, by_input)
    last = first + work.gradient.shape[1] >= rows
    for k in range(len(by_weight) if last else 0):
        for lane in range(work.gradient.shape[1]):
            by_weight[k] += work.gradient[n_inputs + k, lane]
    for k in range(len(work.gradient) if last else n_inputs):
        store(work.gradient, k, 0.0)
