"""Many signed products of the same factors, and their gradient."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import mul

import numpy as np
from scipy import sparse

from gridqml.runtime.arrays import DENSE_ENTRIES, Array, Constants, library, like, linear_map, take

Product = tuple[int, np.ndarray]
"""A sign, and the positions of its factors. None is repeated."""

_TINY = 1e-18  # stands in for a factor of zero, so that a product can be divided by it
_TINY_IN_A_RUNNING_SUM = 1e-8  # whose rounding error is then divided by it
_SHORT = 3


class Products:
    """Maps ``count`` factors on an array's last axis to some ``products`` of them.

    With few factors, one matrix product sums their logarithms. With many, the time is linear in
    the qubits if each product is short or extends another, as behind a chain of CNOTs.
    """

    def __init__(self, products: Sequence[Product], count: int) -> None:
        factors = [positions for _, positions in products]
        ends, shape = np.cumsum([0, *map(len, factors)]), (len(products), count)
        powers = sparse.csr_array((np.ones(ends[-1]), np.concatenate(factors), ends), shape)
        self._signs = Constants(np.array([sign for sign, _ in products], float))
        self._wide = len(products) * count > DENSE_ENTRIES
        if self._wide:  # a product's factors are runs of neighbours, so keep only each run's edges
            self._plan = _plan(factors, count)
            powers = powers - powers @ sparse.eye_array(count, k=1)
        else:
            self._sums = linear_map(powers)
        self._spread = linear_map(powers.T)

    def __call__(self, factors: Array) -> tuple[Array, Callable[[Array], Array]]:
        """The products, and the function from a gradient at them to that at the factors."""
        xp, (signs,) = library(factors), self._signs.like(factors)
        size = abs(factors).clip(_TINY_IN_A_RUNNING_SUM if self._wide else _TINY)
        nonzero = xp.copysign(size, factors)
        if self._wide:
            (places, *short), chains = (part.like(factors) for part in self._plan)
            padded = xp.concatenate([nonzero, xp.ones_like(size[..., :1])], -1)
            found = [reduce(mul, (take(padded, each, -1) for each in short))]
            found += [take(padded, chain, -1).cumprod(-1) for chain in chains]
            products = take(xp.concatenate(found, -1), places, -1) * signs
        else:
            halves = self._sums(0.25 - 0.25 * nonzero / size)  # ½ for each negative factor
            flips = 1 - 4 * (halves - xp.floor(halves))
            products = xp.exp(self._sums(xp.log(size))) * flips * signs

        def backward(gradient: Array) -> Array:
            shares = self._spread(gradient * products)
            return like(shares.cumsum(-1) if self._wide else shares, factors) / nonzero

        return products, backward


def _plan(factors: Sequence[np.ndarray], count: int) -> tuple[Constants, Constants]:
    """Where each product will be found, the short ones' factors, and the others' chains.

    A chain is an order of factors whose running product passes through several products.
    """
    short = [k for k, own in enumerate(factors) if len(own) <= _SHORT]
    table = np.full((max([1, *(len(factors[k]) for k in short)]), len(short)), count)
    for column, k in enumerate(short):
        table[: len(factors[k]), column] = factors[k]
    places, chains, before = np.zeros(len(factors), int), [np.zeros(0, int)], len(short)
    places[short] = range(len(short))
    for k in np.argsort(list(map(len, factors)), kind="stable")[len(short) :]:
        new = factors[k][~np.isin(factors[k], chains[-1], kind="table")]
        if len(chains[-1]) + len(new) == len(factors[k]):
            chains[-1] = np.r_[chains[-1], new]
        else:
            before += len(chains[-1])
            chains.append(factors[k])
        places[k] = before + len(chains[-1]) - 1
    return Constants(places, *table), Constants(*(chain for chain in chains if len(chain)))
