"""⟨Z⟩ without a state vector, for a circuit with one block of entanglers.

Before the block, each qubit is a Bloch vector. After it, each qubit is measured along some
axis. The block is a Clifford circuit, so it carries X, Y and Z on a qubit back to one Pauli
string each, and on a product state a string's mean is a product of Bloch components. Every
⟨Z⟩ is therefore a sum of at most three products of Bloch and axis components.

Arrays here are (members, rows, ...), and no member's arithmetic depends on its neighbours.
"""

from collections.abc import Callable
from functools import cached_property
from itertools import combinations

import numpy as np
from qiskit.quantum_info import Clifford, Pauli

from gridqml.quantum.arrays import Array, Constants, Generators, library, take
from gridqml.quantum.polynomial import Polynomial, Product
from gridqml.quantum.stages import PAULI, Rotation, Stages, fold


def has_closed_form(stages: Stages) -> bool:
    """Whether all the entanglers fit into one block."""
    return len(stages.entanglers) == 1


class _Chains:
    """Turns (0, 0, 1) into each qubit's Bloch vector, and into each measured axis.

    A slot is a 3 × 3 matrix for each chain, whose entries are constant or a multiple of the
    cosine or sine of an angle. Most are zero for all chains, so only the others are applied.
    """

    def __init__(self, stages: Stages) -> None:
        before, after = ([[_turn(g) for g in chain] for chain in half] for half in stages.chains)
        backwards = [[(gate.mT, angle) for gate, angle in reversed(chain)] for chain in after]
        terms, angles = fold(before + backwards, 3)
        terms[0, ..., :2] = 0
        self._entries = [np.argwhere(abs(slot).max(0) > 1e-15).tolist() for slot in terms]
        self._multiples = [
            Constants(*(slot[:, wave, to, source] for wave, to, source in entries))
            for slot, entries in zip(terms, self._entries, strict=True)
        ]
        unpick = np.argsort(angles, axis=None)[(angles < 0).sum() :]
        self._indices = Constants(unpick, *angles.clip(0))  # padding may take any angle

    def __call__(self, angles: Array) -> tuple[Array, Callable[..., Array]]:
        """All X components, then Y, then Z; and the function from their gradient to the angles'.

        With ``quarter``, that function gives instead how far a value drops, on average, when an
        angle moves a quarter turn either way. That is exact if it is linear in each vector.
        """
        xp, (unpick, *picks) = library(angles), self._indices.like(angles)

        def zeros(*shape: int) -> Array:
            return xp.zeros(shape, dtype=angles.dtype, device=angles.device)

        rows, chains, slots = angles.shape[:2], len(picks[0]), []
        vectors = [0, 0, 1]
        for pick, entries, constants in zip(picks, self._entries, self._multiples, strict=True):
            turns = take(angles, pick, 2) if angles.shape[2] else zeros(*rows, chains)
            waves, turned, terms = (None, xp.cos(turns), xp.sin(turns)), zeros(3, *rows, chains), []
            for (wave, to, source), multiple in zip(entries, constants.like(angles), strict=True):
                moved = multiple * vectors[source]
                turned[to] += moved * waves[wave] if wave else moved
                terms.append((wave, to, source, multiple, moved))
            vectors = turned
            slots.append((waves, terms))

        def backward(gradient: Array, quarter: bool = False) -> Array:
            adjoint, results = [gradient[..., k * chains : (k + 1) * chains] for k in range(3)], []
            for k, (waves, terms) in reversed(list(enumerate(slots))):
                along, earlier = [0, 0, 0], [0, 0, 0]
                for wave, to, source, multiple, moved in terms:
                    if wave:
                        along[wave] = along[wave] + adjoint[to] * moved
                    if k:
                        step = multiple * waves[wave] if wave else multiple
                        earlier[source] = earlier[source] + adjoint[to] * step
                (_, cos, sin), (_, of_cos, of_sin), adjoint = waves, along, earlier
                results.append(
                    cos * of_cos + sin * of_sin if quarter else cos * of_sin - sin * of_cos
                )
            return take(xp.concatenate(results[::-1], 2), unpick, 2)

        return xp.concatenate(list(vectors), 2), backward


class ClosedForm:
    """⟨Z⟩ of a one-block circuit at any width, and the moments that shot noise needs."""

    def __init__(self, stages: Stages) -> None:
        n = self._qubits = stages.qubits
        self._chains = _Chains(stages)
        probe = np.random.default_rng(0).uniform(0, 7, (1, 8, stages.angles))
        used = abs(self._chains(probe)[0][0]).max(0) > 1e-14
        tableau = Clifford(stages.entanglers[0].inverse()).tableau  # X and Z, carried back
        self._strings = []  # for each qubit: a Pauli string, and the axis component beside it
        for q in range(n):
            x, z = (Pauli((row[n:-1], row[:n], 2 * int(row[-1]))) for row in tableau[[q, n + q]])
            each = zip([x, 1j * x.dot(z), z], range(n + q, 6 * n, 2 * n), strict=True)
            self._strings.append([(string, axis) for string, axis in each if used[axis]])
        self._means = Polynomial(
            [[_product(*term) for term in own] for own in self._strings], 6 * n
        )

    @cached_property
    def _pairs(self) -> tuple[Polynomial, Constants]:
        """⟨Z_i Z_j⟩ for i < j, and those i and j."""
        sums = [
            [_product(one.dot(other), axis, its_axis) for one, axis in i for other, its_axis in j]
            for i, j in combinations(self._strings, 2)
        ]
        return Polynomial(sums, 6 * self._qubits), Constants(*np.triu_indices(self._qubits, 1))

    def __call__(self, angles: Array, _: Generators) -> tuple[Array, Callable[[Array], Array]]:
        """The exact ⟨Z⟩, as a ``ByHand`` function."""
        components, to_angles = self._chains(angles)
        z, to_components = self._means(components)
        return z, lambda gradient: to_angles(to_components(gradient))

    def shift_moments(self, angles: Array, factors: Array) -> tuple[Array, Array]:
        """The mean, and the variance at one shot, of each parameter-shift derivative.

        The observable is O = Σ factors_i Z_i. All qubits share their shots, so its variance
        needs every ⟨Z_i Z_j⟩. Both ⟨O⟩ and ⟨O²⟩ are linear in any one Bloch vector or axis, and a
        shift moves only one, so their gradients give every shifted circuit's moments exactly.

        Args:
            angles: (members, rows, angles), and so are both results.
            factors: (members, rows, qubits)
        """
        components, to_angles = self._chains(angles)

        def midway(polynomial: Polynomial, weights: Array) -> tuple[Array, Array]:
            """The mean over an angle's two shifted circuits, and the components' gradient."""
            sums, to_components = polynomial(components)
            slope = to_components(weights)
            return (sums * weights).sum(2)[..., None] - to_angles(slope, quarter=True), slope

        pairs, indices = self._pairs
        i, j = (take(factors, each, 2) for each in indices.like(angles))
        mean, slope = midway(self._means, factors)
        cross, _ = midway(pairs, 2 * i * j)
        derivative = to_angles(slope)  # the two shifted means are mean ± derivative
        variance = (factors**2).sum(2)[..., None] + cross - mean**2 - derivative**2
        return derivative, variance.clip(0) / 2


def _product(string: Pauli, *axes: int) -> Product:
    """A string's mean on the Bloch vectors, times some axis components."""
    acted = np.flatnonzero(string.x | string.z)
    letters = np.where(string.x, string.z, 2)[acted]
    sign = 1 - int(string.phase)  # the phase is 0 or 2 quarter turns
    return sign, np.r_[2 * string.num_qubits * letters + acted, axes]


def _turn(gate: Rotation | np.ndarray) -> tuple[np.ndarray, int | None]:
    """A gate as the rotation that it makes of the Bloch sphere."""
    if isinstance(gate, Rotation):  # Rodrigues' formula
        axis = np.eye(3)[gate.axis]
        along = np.outer(axis, axis)
        return np.array([along, np.eye(3) - along, np.cross(axis, np.eye(3)).T]), gate.angle
    return np.einsum("iab,bc,jcd,ad->ij", PAULI, gate, PAULI, gate.conj()).real / 2, None
