"""⟨Z⟩ without a state vector, for a circuit with one block of entanglers.

Before the block, each qubit is a Bloch vector. After it, each qubit is measured along some
axis. The block is a Clifford circuit, so it carries X, Y and Z on a qubit back to one Pauli
string each, and on a product state a string's mean is a product of Bloch components. Every
⟨Z⟩ is therefore a sum of at most three such products, each times a component of the axis.

Arrays here are (members, rows, ...), and no member's arithmetic depends on its neighbours.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from itertools import combinations, product
from operator import add

import numpy as np
from qiskit.quantum_info import Clifford, Pauli
from scipy import sparse

from gridqml.quantum._simulator.angles import Angles, to_parameters
from gridqml.quantum._simulator.bloch import AngleTerm, BlochVectors
from gridqml.quantum._simulator.products import Product, Products
from gridqml.quantum._simulator.stages import Stages, ZProducts
from gridqml.runtime.arrays import Array, Constants, Generators, library, like, linear_map, take

Moments = tuple[Angles, Array, Array]
"""Some of the circuit's angles, with a mean and a variance for each: (members, rows, qubits)."""

_MOST_TERMS = 20_000


class ClosedForm:
    """⟨Z⟩ of a one-block circuit at any width, and the moments that shot noise needs."""

    def __init__(self, stages: Stages, angles: Angles) -> None:
        n = self._qubits = stages.qubits
        self._axes = BlochVectors(stages.chains[1], angles, backwards=True)
        tableau = Clifford(stages.entanglers[0].inverse()).tableau  # X and Z, carried back
        carried = [Pauli((row[n:-1], row[:n], 2 * int(row[-1]))) for row in tableau]
        x, z = carried[:n], carried[n:]
        self._strings = [  # one for each component of the axes, and each qubit
            1j * x[q].dot(z[q]) if k == 1 else (z if k else x)[q]
            for k in self._axes.components
            for q in range(n)
        ]
        self._before = stages.chains[0], angles
        self._vectors, self._means = self._compile(self._strings)

    def _compile(self, strings: Sequence[Pauli]) -> tuple[BlochVectors, Products]:
        """The Bloch components that some strings need, and the strings' means from those."""
        letters = [np.where(s.x, s.z, np.where(s.z, 2, 3)).astype(np.int8) for s in strings]
        wanted = [k for k in range(3) if any(k in own for own in letters)]
        vectors = BlochVectors(*self._before, wanted)
        if not vectors.components:  # every mean is zero, but it takes a factor to say so
            vectors = BlochVectors(*self._before)
        place = np.full(3, -1)
        place[vectors.components] = range(len(vectors.components))

        def as_product(string: Pauli, own: np.ndarray) -> Product:
            acted = np.flatnonzero(own < 3)
            if (place[own[acted]] < 0).any():
                return 0, acted[:0]
            return 1 - int(string.phase), self._qubits * place[own[acted]] + acted

        count = self._qubits * len(vectors.components)
        return vectors, Products(list(map(as_product, strings, letters)), count)

    def __call__(
        self, inputs: Array, weights: Array, _: Generators
    ) -> tuple[Array, Callable[[Array], Sequence[Array]]]:
        """The exact ⟨Z⟩, as a ``ByHand`` function."""
        axes, from_axes = self._axes(inputs, weights)
        vectors, from_vectors = self._vectors(inputs, weights)
        flat, from_means = self._means(_join(vectors, inputs.shape[1]))
        means = self._split(flat)

        def backward(factors: Array) -> Sequence[Array]:
            by_vector = from_means(_join([factors * axis for axis in axes], inputs.shape[1]))
            angle_terms = from_vectors(self._split(by_vector), False)
            angle_terms += from_axes([factors * mean for mean in means], False)
            return to_parameters([(s.angles, s.derivative()) for s in angle_terms], inputs, weights)

        return reduce(add, (mean * axis for mean, axis in zip(means, axes, strict=True))), backward

    def _split(self, flat: Array) -> list[Array]:
        return [flat[..., k : k + self._qubits] for k in range(0, flat.shape[2], self._qubits)]

    @cached_property
    def _with_pairs(self) -> tuple[BlochVectors, Products, Constants, list[Callable]]:
        """The strings' means, then those of every two on different qubits, and who those are."""
        n, count = self._qubits, len(self._strings)
        pairs = [(i, j) for i, j in combinations(range(count), 2) if (j - i) % n]
        strings = self._strings + [self._strings[i].dot(self._strings[j]) for i, j in pairs]
        sides = np.array(pairs, int).reshape(-1, 2).T
        gather = [linear_map(sparse.eye_array(count, format="csc")[:, side]) for side in sides]
        return *self._compile(strings), Constants(*sides), gather

    def shift_moments(self, inputs: Array, weights: Array, factors: Array) -> list[Moments]:
        """The mean, and the variance at one shot, of each parameter-shift derivative.

        The observable is O = Σ factors_i Z_i. All qubits share their shots, so its variance
        needs every ⟨Z_i Z_j⟩. Both ⟨O⟩ and ⟨O²⟩ are linear in any one Bloch vector or axis, and a
        shift moves only one, so their gradients give every shifted circuit's moments exactly.
        """
        xp, rows, count = library(inputs), inputs.shape[1], len(self._strings)
        bloch, products, sides, (to_first, to_second) = self._with_pairs
        axes, from_axes = self._axes(inputs, weights)
        vectors, from_vectors = bloch(inputs, weights)
        both, from_both = products(_join(vectors, rows))
        means, pairs = both[..., :count], both[..., count:]
        shares = _join([factors * axis for axis in axes], rows)  # O = Σ shares · strings
        first, second = (take(shares, side, 2) for side in sides.like(inputs))
        pull = 2 * like(to_first(pairs * second) + to_second(pairs * first), inputs)

        def angle_terms(by_share: Array, by_product: list[Array]) -> list[AngleTerm]:
            by_vector = self._split(from_both(xp.concatenate(by_product, 2)))
            by_axis = [factors * part for part in self._split(by_share)]
            return from_vectors(by_vector, True) + from_axes(by_axis, True)

        mean = (shares * means).sum(2, keepdims=True)
        square = ((factors**2).sum(2) + (shares * pull).sum(2) / 2)[..., None]
        of_mean = angle_terms(means, [shares, 0 * pairs])
        of_square = angle_terms(pull, [0 * shares, 2 * first * second])
        moments = []
        for one, two in zip(of_mean, of_square, strict=True):
            derivative = one.derivative()  # the shifted means are mean − drop ± derivative
            variance = square - two.drop() - (mean - one.drop()) ** 2 - derivative**2
            moments.append((one.angles, derivative, variance.clip(0) / 2))
        return moments


class ProductsClosedForm:
    """The means of products of Z. One on k qubits is a sum of at most 3^k Pauli strings' means."""

    def __init__(self, single: ClosedForm, products: ZProducts) -> None:
        n, strings, self._single = single._qubits, single._strings, single
        terms = [
            (output, np.sort(np.array(choice, int)))
            for output, qubits in enumerate(products)
            for choice in product(*(range(qubit, len(strings), n) for qubit in qubits))
        ]
        outputs, choices = zip(*terms, strict=True)
        joined = [reduce(Pauli.dot, (strings[k] for k in own), Pauli("I" * n)) for own in choices]
        self._vectors, self._means = single._compile(joined)
        self._along = Products([(1, own) for own in choices], len(strings))
        sums = sparse.eye_array(len(products), format="csc")[:, list(outputs)]
        self._sum, self._spread = linear_map(sums), linear_map(sums.T)

    def __call__(
        self, inputs: Array, weights: Array, _: Generators
    ) -> tuple[Array, Callable[[Array], Sequence[Array]]]:
        """The exact means, as a ``ByHand`` function."""
        axes, from_axes = self._single._axes(inputs, weights)
        vectors, from_vectors = self._vectors(inputs, weights)
        means, from_means = self._means(_join(vectors, inputs.shape[1]))
        along, from_along = self._along(_join(axes, inputs.shape[1]))

        def backward(factors: Array) -> Sequence[Array]:
            by_term, split = like(self._spread(factors), inputs), self._single._split
            angle_terms = from_vectors(split(from_means(by_term * along)), False)
            angle_terms += from_axes(split(from_along(by_term * means)), False)
            return to_parameters([(s.angles, s.derivative()) for s in angle_terms], inputs, weights)

        return like(self._sum(means * along), inputs), backward


def closed_form(
    stages: Stages, angles: Angles, products: ZProducts
) -> ClosedForm | ProductsClosedForm | None:
    """A circuit's closed form, if it has one with fewer terms than its state has amplitudes."""
    if len(stages.entanglers) > 1:
        return None
    if list(products) == [(qubit,) for qubit in range(stages.qubits)]:
        return ClosedForm(stages, angles)
    if sum(3 ** len(qubits) for qubits in products) > min(2**stages.qubits, _MOST_TERMS):
        return None
    return ProductsClosedForm(ClosedForm(stages, angles), products)


def _join(parts: Sequence[Array], rows: int) -> Array:
    xp = library(parts[0])
    if parts[0].shape[1] != rows:
        parts = [xp.broadcast_to(part, (len(part), rows, part.shape[2])) for part in parts]
    return xp.concatenate(parts, 2)
