"""Gates on single qubits, as turns of each qubit's Bloch vector."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from gridqml.quantum._simulator.angles import Angles
from gridqml.quantum._simulator.stages import PAULI, Chain, Rotation, fold
from gridqml.runtime.arrays import Array, Constants, library


class AngleTerm(NamedTuple):
    """A value's part in some angles θ. It holds ``of_cos`` · cos θ + ``of_sin`` · sin θ."""

    angles: Angles
    cos: Array
    sin: Array
    of_cos: Array
    of_sin: Array

    def derivative(self) -> Array:
        return self.cos * self.of_sin - self.sin * self.of_cos

    def drop(self) -> Array:
        """How far the value falls, on average, when θ moves a quarter turn either way."""
        return self.cos * self.of_cos + self.sin * self.of_sin


Backward = Callable[[Sequence[Array], bool], list[AngleTerm]]


class BlochVectors:
    """Turns (0, 0, 1) through a chain of gates for each qubit, or ``backwards`` through them.

    A slot is a 3 × 3 matrix for each qubit, whose entries are constant or a multiple of the cosine
    or sine of an angle. Only the entries that reach a wanted component are applied. A slot whose
    angles are all weights is computed once for all rows.

    Attributes:
        components: Which of X, Y and Z are wanted, and not always zero.
    """

    def __init__(
        self,
        chains: Sequence[Chain],
        angles: Angles,
        wanted: Iterable[int] = range(3),
        backwards: bool = False,
    ) -> None:
        turns = [[_turn(gate) for gate in chain] for chain in chains]
        if backwards:
            turns = [[(gate.mT, angle) for gate, angle in reversed(chain)] for chain in turns]
        terms, picks = fold(turns, 3)
        entries, reached = [], {2}
        for slot in terms:
            present = np.argwhere(abs(slot).max(0) > 1e-15).tolist()
            entries.append(
                [(wave, to, source) for wave, to, source in present if source in reached]
            )
            reached = {to for _, to, _ in entries[-1]}
        needed = reached & set(wanted)
        self.components = sorted(needed)
        self._slots: list[tuple[Angles, list[tuple[int, int, int]], Constants]] = []
        for slot, pick, own in zip(terms[::-1], picks[::-1], entries[::-1], strict=True):
            kept = [entry for entry in own if entry[1] in needed]
            needed = {source for _, _, source in kept}
            multiples = Constants(*(slot[:, *entry] for entry in kept))
            self._slots.insert(0, (angles.select(pick), kept, multiples))

    def __call__(self, inputs: Array, weights: Array) -> tuple[list[Array], Backward]:
        """Each of ``components`` (members, rows or 1, qubits), and the way back.

        That takes the gradient at each, of a value that is linear in every vector. Unless
        ``by_row``, it sums the weights' terms over the rows.
        """
        xp, tape = library(inputs), list[tuple]()
        vector: dict[int, Array] = {2: 1}
        for angles, entries, multiples in self._slots:
            turns = angles(inputs, weights)
            waves = xp.ones_like(turns[:, :1]), xp.cos(turns), xp.sin(turns)
            turned, terms = dict[int, Array](), []
            for (wave, to, source), multiple in zip(entries, multiples.like(inputs), strict=True):
                entry = multiple * waves[wave]
                _add(turned, to, entry * vector[source] if tape else entry)
                terms.append((wave, to, source, multiple, entry))
            tape.append((angles, waves, terms, vector))
            vector = turned

        def backward(gradients: Sequence[Array], by_row: bool) -> list[AngleTerm]:
            adjoint, angle_terms = dict(zip(self.components, gradients, strict=True)), []
            for k, (angles, waves, terms, before) in reversed(list(enumerate(tape))):
                along: dict[int, Array] = {}
                earlier: dict[int, Array] = {}
                for wave, to, source, multiple, entry in terms:
                    if wave:
                        part = adjoint[to] * before[source] if k else adjoint[to]
                        summed = part if by_row or angles.by_row else part.sum(1, keepdims=True)
                        _add(along, wave, multiple * summed)
                    if k:
                        _add(earlier, source, adjoint[to] * entry)
                if along or by_row:  # an idle angle's estimate is noisy all the same
                    angle_terms.append(
                        AngleTerm(angles, waves[1], waves[2], along.get(1, 0), along.get(2, 0))
                    )
                adjoint = earlier
            return angle_terms

        return [vector[k] for k in self.components], backward


def _add(totals: dict[int, Array], key: int, term: Array) -> None:
    totals[key] = totals[key] + term if key in totals else term


def _turn(gate: Rotation | np.ndarray) -> tuple[np.ndarray, int | None]:
    """A gate as the rotation that it makes of the Bloch sphere."""
    if isinstance(gate, Rotation):  # Rodrigues' formula
        axis = np.eye(3)[gate.axis]
        along = np.outer(axis, axis)
        return np.array([along, np.eye(3) - along, np.cross(axis, np.eye(3)).T]), gate.angle
    return np.einsum("iab,bc,jcd,ad->ij", PAULI, gate, PAULI, gate.conj()).real / 2, None
