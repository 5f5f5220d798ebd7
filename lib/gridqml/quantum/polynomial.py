"""Sums of signed products, evaluated through logarithms so that they take matrix products."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

from gridqml.quantum.arrays import DENSE_ENTRIES, Array, library, like, linear_map

Product = tuple[int, np.ndarray]
"""A sign, and the positions of its factors. None is repeated."""

_TINY = 1e-18  # stands in for a factor of zero, so that its logarithm is finite
_TINY_IN_A_RUNNING_SUM = 1e-8  # whose rounding error is then divided by it


class Polynomial:
    """Maps ``count`` factors on an array's last axis to the ``sums`` of their products."""

    def __init__(self, sums: Sequence[Sequence[Product]], count: int) -> None:
        products = [(k, *product) for k, terms in enumerate(sums) for product in terms]
        products.sort(key=lambda product: len(product[2]))
        signs = sparse.lil_array((len(sums), len(products)))
        for column, (k, sign, _) in enumerate(products):
            signs[k, column] = sign
        factors = [np.zeros(0, int), *(positions for _, _, positions in products)]
        ends, shape = np.cumsum([len(each) for each in factors]), (len(products), count)
        powers = sparse.csr_array((np.ones(ends[-1]), np.concatenate(factors), ends), shape)
        # A chain of CNOTs gives nested products. In order of length each differs from the one
        # before by a few factors, so a running sum takes them all in time linear in the qubits.
        self._running = len(products) * count > DENSE_ENTRIES
        if self._running:
            powers = powers - sparse.eye_array(len(products), k=-1) @ powers
        self._maps = [linear_map(matrix) for matrix in (powers, signs, powers.T, signs.T)]

    def __call__(self, factors: Array) -> tuple[Array, Callable[[Array], Array]]:
        """The sums, and the function from a gradient at them to that at the factors."""
        xp, (powers, signs, powers_t, signs_t) = library(factors), self._maps
        size = abs(factors).clip(_TINY_IN_A_RUNNING_SUM if self._running else _TINY)
        nonzero = xp.copysign(size, factors)
        logs, negatives = powers(xp.log(size)), powers(1 - nonzero / size) / 4
        if self._running:
            logs, negatives = (like(each.cumsum(-1), factors) for each in (logs, negatives))
        odd = negatives - xp.floor(negatives)  # ½ where the product is negative, else 0
        products = xp.exp(logs) * (1 - 4 * odd)

        def backward(gradient: Array) -> Array:
            weighted = signs_t(gradient) * products
            if self._running:
                weighted = xp.flip(xp.flip(weighted, (-1,)).cumsum(-1), (-1,))
            return like(powers_t(weighted), factors) / nonzero

        return like(signs(products), factors), backward
