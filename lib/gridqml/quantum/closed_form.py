"""⟨Z⟩ without a state vector, for a circuit with one block of entanglers.

Before the block, each qubit is a Bloch vector. After it, each qubit is measured along some
axis. The block is a Clifford circuit, so it carries X, Y and Z on a qubit back to one Pauli
string each, and on a product state a string's mean is a product of Bloch components. Every
⟨Z⟩ is therefore a sum of at most three products of Bloch and axis components.

Arrays here are (members, ..., rows), so that no member's arithmetic depends on its neighbours.
"""

from collections.abc import Callable
from functools import cached_property
from itertools import combinations

import numpy as np
from qiskit.quantum_info import Clifford, Pauli

from gridqml.quantum.arrays import Array, Constants, Generators, library
from gridqml.quantum.stages import PAULI, Rotation, Stages, fold

_TINY = 1e-18  # stands in for a zero component, so that its logarithm is finite


def has_closed_form(stages: Stages) -> bool:
    """Whether all the entanglers fit into one block."""
    return len(stages.entanglers) == 1


class _Polynomial:
    """Sums of signed products of components, none of them repeated within a product."""

    def __init__(self, sums: list[list[tuple[Pauli, list[int]]]], components: int) -> None:
        """``sums`` lists each product as a Pauli string and the axis components beside it."""
        products = [(k, *product) for k, terms in enumerate(sums) for product in terms]
        powers, signs = np.zeros((len(products), components)), np.zeros((len(sums), len(products)))
        for row, (k, string, axes) in enumerate(products):
            acted = np.flatnonzero(string.x | string.z)
            letters = np.where(string.x, string.z.astype(int), 2)[acted]
            powers[row, [*(3 * acted + letters), *axes]] = 1
            signs[k, row] = 1 - int(string.phase)  # the phase is 0 or 2 quarter turns
        self._constants = Constants(powers, signs, powers.T, signs.T)

    def __call__(self, components: Array) -> tuple[Array, Callable[[Array], Array]]:
        """The sums, and a function from a factor for each sum to the components' gradient."""
        xp = library(components)
        powers, signs, powers_t, signs_t = self._constants.like(components)
        size = abs(components).clip(_TINY)
        nonzero = xp.copysign(size, components)
        half = powers @ (1 - nonzero / size) / 4  # half the count of negative components
        products = xp.exp(powers @ xp.log(size)) * (1 - 4 * (half - xp.floor(half)))
        return signs @ products, lambda factors: powers_t @ (signs_t @ factors * products) / nonzero


class _Chains:
    """The Bloch vectors, then the measured axes, at given angles (members, rows, angles).

    Attributes:
        components: (members, 2 · qubits · 3, rows)
    """

    def __init__(self, constants: Constants, angles: Array) -> None:
        xp, (members, rows, count) = library(angles), angles.shape
        pick, self._unpick, vectors, *self._later = constants.like(angles)
        if count == 0:
            angles = xp.zeros((members, rows, 1), dtype=angles.dtype, device=angles.device)
        slots = angles.mT[:, pick].swapaxes(0, 1)[
            :, :, :, None
        ]  # (slots, members, chains, 1, rows)
        self._slots = []  # each turns its vectors into constant + cos · one + sin · other
        for k, (cos, sin) in enumerate(zip(xp.cos(slots), xp.sin(slots), strict=True)):
            parts = self._later[k - 1] @ vectors if k else vectors
            constant, one, other = parts[..., :3, :], parts[..., 3:6, :], parts[..., 6:, :]
            vectors = constant + cos * one + sin * other
            self._slots.append((cos, sin, one, other))
        self.components = vectors.reshape(members, -1, rows)

    def along_angles(self, gradient: Array, quarter: bool = False) -> Array:
        """From a gradient at the components to each angle's derivative: (members, angles, rows).

        With ``quarter``, it gives instead how far the function drops, on average, when that angle
        moves a quarter turn either way. That is exact for a function linear in each vector.
        """
        xp, (members, _, rows) = library(gradient), gradient.shape
        adjoint, results = gradient.reshape(members, -1, 3, rows), []
        for k, (cos, sin, one, other) in reversed(list(enumerate(self._slots))):
            with_cos, with_sin = adjoint * cos, adjoint * sin
            each = (
                with_cos * one + with_sin * other if quarter else with_cos * other - with_sin * one
            )
            results.append(each[:, :, 0] + each[:, :, 1] + each[:, :, 2])
            if k:
                adjoint = self._later[k - 1].mT @ xp.concatenate([adjoint, with_cos, with_sin], 2)
        return xp.concatenate(results[::-1], 1)[:, self._unpick]


class ClosedForm:
    """⟨Z⟩ of a one-block circuit at any width, and the moments that shot noise needs."""

    def __init__(self, stages: Stages) -> None:
        n = self._qubits = stages.qubits
        before, after = ([[_turn(g) for g in chain] for chain in half] for half in stages.chains)
        backwards = [[(gate.mT, angle) for gate, angle in reversed(chain)] for chain in after]
        terms, angles = fold(before + backwards, 3)
        first, *later = terms.reshape(-1, 2 * n, 9, 3)
        pick = angles.clip(0)  # padding may take any angle
        unpick = np.argsort(angles, axis=None)[(angles < 0).sum() :]
        self._constants = Constants(pick, unpick, first[..., 2:], *later)  # all start at (0, 0, 1)

        probe = np.random.default_rng(0).uniform(0, 7, (1, 8, stages.angles))
        used = abs(_Chains(self._constants, probe).components[0]).max(1) > 1e-14
        block = Clifford(stages.entanglers[0])
        self._strings = [
            [
                (Pauli("I" * (n - 1 - q) + letter + "I" * q).evolve(block), [axis])
                for axis, letter in enumerate("XYZ", 3 * (n + q))
                if used[axis]
            ]
            for q in range(n)
        ]
        self._means = _Polynomial(self._strings, 6 * n)
        self._pair_indices = Constants(*np.triu_indices(n, 1))

    @cached_property
    def _pairs(self) -> _Polynomial:
        """⟨Z_i Z_j⟩ for i < j."""
        sums = [
            [(one.dot(other), [*axis, *its_axis]) for one, axis in i for other, its_axis in j]
            for i, j in combinations(self._strings, 2)
        ]
        return _Polynomial(sums, 6 * self._qubits)

    def __call__(self, angles: Array, _: Generators) -> tuple[Array, Callable[[Array], Array]]:
        """The exact ⟨Z⟩, as a ``ByHand`` function."""
        chains = _Chains(self._constants, angles)
        z, gradient = self._means(chains.components)
        return z.mT, lambda factors: chains.along_angles(gradient(factors.mT)).mT

    def shift_moments(self, angles: Array, factors: Array) -> tuple[Array, Array]:
        """The mean, and the variance at one shot, of each parameter-shift derivative.

        The observable is O = Σ factors_i Z_i. All qubits share their shots, so its variance
        needs every ⟨Z_i Z_j⟩. Both ⟨O⟩ and ⟨O²⟩ are linear in any one Bloch vector or axis, and a
        shift moves only one, so their gradients give every shifted circuit's moments exactly.

        Args:
            angles: (members, rows, angles), and so are both results.
            factors: (members, rows, qubits)
        """
        chains, factors = _Chains(self._constants, angles), factors.mT

        def midway(polynomial: _Polynomial, weights: Array) -> tuple[Array, Array]:
            """The mean over an angle's two shifted circuits, and the components' gradient."""
            sums, gradient = polynomial(chains.components)
            slope = gradient(weights)
            value = (sums * weights).sum(1)[:, None]
            return value - chains.along_angles(slope, quarter=True), slope

        i, j = self._pair_indices.like(angles)
        mean, slope = midway(self._means, factors)
        cross, _ = midway(self._pairs, 2 * factors[:, i] * factors[:, j])
        derivative = chains.along_angles(slope)  # the two shifted means are mean ± derivative
        variance = (factors**2).sum(1)[:, None] + cross - mean**2 - derivative**2
        return derivative.mT, (variance.clip(0) / 2).mT


def _turn(gate: Rotation | np.ndarray) -> tuple[np.ndarray, int | None]:
    """A gate as the rotation that it makes of the Bloch sphere."""
    if isinstance(gate, Rotation):  # Rodrigues' formula
        axis = np.eye(3)[gate.axis]
        along = np.outer(axis, axis)
        return np.array([along, np.eye(3) - along, np.cross(axis, np.eye(3)).T]), gate.angle
    return np.einsum("iab,bc,jcd,ad->ij", PAULI, gate, PAULI, gate.conj()).real / 2, None
