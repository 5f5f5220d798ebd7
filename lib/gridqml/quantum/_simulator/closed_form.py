"""Means of products of Z without a state vector, for a circuit with one block of entanglers.

Before the block, each qubit is a Bloch vector. After it, each qubit is measured along some
axis. The block is a Clifford circuit, so it carries X, Y and Z on a qubit back to one Pauli
string each, and on a product state a string's mean is a product of Bloch components. Every
⟨Z⟩ is therefore a sum of at most three such products, each times a component of the axis. A product
of Z on k qubits has at most 3^k.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import combinations, product

import numpy as np
from qiskit.quantum_info import Clifford, Pauli

from gridqml.quantum._simulator.angles import Angles, free_angles
from gridqml.quantum._simulator.chains import tabulate
from gridqml.quantum._simulator.products import (
    DROPS,
    SLOPES,
    VALUES,
    Term,
    prefix_tree,
    sum_products,
)
from gridqml.quantum._simulator.stages import Rotation, Stages, ZProducts
from gridqml.runtime.arrays import Array, Generators, doubles, like

_MOST_TERMS = 20_000


def has_closed_form(stages: Stages, products: ZProducts) -> bool:
    """Whether there is one block of entanglers, and few enough terms to beat a state vector."""
    terms = sum(3 ** len(qubits) for qubits in products)
    few = terms <= min(2**stages.qubits, _MOST_TERMS) or is_each_qubit(stages, products)
    return len(stages.entanglers) == 1 and few


def is_each_qubit(stages: Stages, products: ZProducts) -> bool:
    """Whether the outputs are ⟨Z⟩ of qubit 0, 1, and so on."""
    return list(products) == [(qubit,) for qubit in range(stages.qubits)]


class ClosedForm:
    """The exact means at any width, as a ``ByHand`` function. It always computes on the CPU."""

    def __init__(self, stages: Stages, angles: Angles, products: ZProducts) -> None:
        self._table = tabulate(stages.chains[0], angles, undone=stages.chains[1])
        self._tree = prefix_tree(list(_terms(stages, products)), len(products))

    def __call__(
        self, inputs: Array, weights: Array, _: Generators
    ) -> tuple[Array, Callable[..., Sequence[Array]]]:
        arguments = self._table, self._tree, doubles(inputs), doubles(weights)
        means = np.empty((*inputs.shape[:2], self._tree.outputs))
        sum_products(*arguments, means, VALUES)

        def backward(factors: Array, mode: int = SLOPES) -> Sequence[Array]:
            by_input, by_weight = sum_products(*arguments, doubles(factors, means.shape), mode)
            return like(by_input, inputs), like(by_weight, weights)

        return like(means, inputs), backward


def _terms(stages: Stages, products: ZProducts) -> Iterator[Term]:
    """Every term that is not always zero. Chain q is qubit q's vector, and n + q is its axis."""
    n, live = stages.qubits, _nonzero_components(stages)
    nothing = Clifford(np.eye(2 * n, dtype=bool), validate=False)  # Qiskit's own starts in doubles
    tableau = nothing.compose(stages.entanglers[0].inverse()).tableau  # X and Z, carried back
    carried = [Pauli((row[n:-1], row[:n], 2 * int(row[-1]))) for row in tableau]

    def string(qubit: int, axis: int) -> Pauli:
        x, z = carried[qubit], carried[n + qubit]
        return 1j * x.dot(z) if axis == 1 else z if axis else x

    identity = Pauli((np.zeros(n, bool), np.zeros(n, bool)))
    for output, qubits in enumerate(products):
        for axes in product(*(np.flatnonzero(live[n + qubit]).tolist() for qubit in qubits)):
            joined = reduce(Pauli.dot, map(string, qubits, axes)) if qubits else identity
            acted = np.flatnonzero(joined.x | joined.z)
            letters = np.where(joined.x, joined.z, 2)[acted]
            if live[acted, letters].all():
                along = np.array([3 * (n + q) + k for q, k in zip(qubits, axes, strict=True)], int)
                factors = np.append(3 * acted + letters, along).astype(np.int32)
                yield output, 1 - int(joined.phase), factors


def _nonzero_components(stages: Stages) -> np.ndarray:
    """Which components (chains, 3) are not zero at all of a few random angles."""
    table = tabulate(stages.chains[0], free_angles(stages.angles), undone=stages.chains[1])
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, (1, 8, stages.angles))
    each = np.arange(count := 6 * stages.qubits)
    alone = prefix_tree([], count)._replace(
        nodes=np.c_[np.zeros(count + 1, int), np.r_[0, each]],
        terms=np.c_[each, np.ones_like(each), each + 1],
    )
    components = np.empty((1, 8, count))
    sum_products(table, alone, angles, np.zeros((1, 0)), components, VALUES)
    return (abs(components[0]) > 1e-14).any(0).reshape(-1, 3)


class ShiftMoments:
    """The mean, and the variance at one shot, of each angle's parameter-shift derivative.

    The observable is O = Σ factors_i Z_i. All qubits share their shots, so its variance needs every
    ⟨Z_i Z_j⟩. In any one angle, ⟨O⟩ and ⟨O²⟩ are a constant plus a sinusoid, so two numbers give
    both shifted circuits' moments exactly: the slope, and the *drop*, which is how far the mean of
    the two shifted values lies below the unshifted one.

    Attributes:
        places: (2, angles): each angle's layer, counted outwards from the entanglers and with those
            before them first, and its qubit.
    """

    def __init__(self, stages: Stages) -> None:
        qubits, free = range(stages.qubits), free_angles(stages.angles)
        pairs = list(combinations(qubits, 2))
        self._sides = np.array(pairs, int).reshape(-1, 2).T
        self._singles = ClosedForm(stages, free, [(qubit,) for qubit in qubits])
        self._pairs = ClosedForm(stages, free, pairs)
        self.places = np.zeros((2, stages.angles), int)
        for chains, outwards in zip(stages.chains, (-1, 1), strict=True):
            first = self.places[0].max(initial=0) + 1 if outwards > 0 else 0
            for qubit, chain in enumerate(chains):
                angles = [gate.angle for gate in chain[::outwards] if isinstance(gate, Rotation)]
                self.places[0, angles] = first + np.arange(len(angles))
                self.places[1, angles] = qubit

    def __call__(self, angles: np.ndarray, factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """At angles (members, rows, angles), with factors (members, rows, qubits)."""
        both = 2 * factors.take(self._sides[0], 2) * factors.take(self._sides[1], 2)
        singles, from_singles = self._singles(angles, angles[:, 0, :0], ())
        pairs, from_pairs = self._pairs(angles, angles[:, 0, :0], ())
        mean = np.vecdot(factors, singles)[..., None]
        square = (np.vecdot(factors, factors) + np.vecdot(both, pairs))[..., None]
        slope, drop = (from_singles(factors, mode)[0] for mode in (SLOPES, DROPS))
        # The two shifted means are mean − drop ± slope.
        variance = square - from_pairs(both, DROPS)[0] - (mean - drop) ** 2 - slope**2
        return slope, variance.clip(0) / 2
