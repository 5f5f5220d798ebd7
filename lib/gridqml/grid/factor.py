"""One sparse matrix, factorised to be solved for many right-hand sides at once."""

from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu

_DENSE_UNKNOWNS = 400


class Factor:
    """Solves A x = b for b (unknowns, cases), in the precision ``dtype``.

    SuperLU substitutes case by case. Here all the unknowns that do not wait for each other form a
    level, which is one sparse product for all cases. The last levels hold few unknowns and most of
    the fill, so they become one dense inverse. On a small grid that is all of them.
    """

    def __init__(self, matrix: sparse.csc_array, dtype: DTypeLike) -> None:
        lu = splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0.01)
        waits = sparse.csr_array(sparse.tril(abs(lu.L) + abs(lu.U.T), -1))
        levels = np.zeros(matrix.shape[0], int)
        for row, (first, last) in enumerate(pairwise(waits.indptr)):
            levels[row] = 1 + levels[waits.indices[first:last]].max(initial=-1)
        order = np.argsort(levels, kind="stable")
        self._rows, self._columns = np.argsort(lu.perm_r)[order], np.argsort(order)[lu.perm_c]
        lower, upper = (sparse.csr_array(part)[order][:, order] for part in (lu.L, lu.U))

        cut = self._cut = max(0, len(order) - _DENSE_UNKNOWNS)
        tail = (lower[cut:, cut:] @ upper[cut:, cut:]).toarray()
        self._inverse = np.linalg.inv(tail).astype(dtype)
        edges = np.unique([*np.searchsorted(levels[order][:cut], levels), cut])
        blocks = [slice(*ends) for ends in pairwise(edges)]
        pivots = sparse.diags_array(1 / upper.diagonal())
        forward = sparse.csr_array(sparse.tril(lower[:, :cut], -1), dtype=dtype)
        backward = pivots - pivots @ sparse.triu(upper, 1)
        self._forward = [(b, forward[b]) for b in [*blocks[1:], slice(cut, None)] if cut]
        self._backward = [(b, sparse.csr_array(backward, dtype=dtype)[b]) for b in blocks[::-1]]

    def solve(self, b: np.ndarray) -> np.ndarray:
        x = b.astype(self._inverse.dtype, copy=False)[self._rows]
        head, tail = x[: self._cut], x[self._cut :]
        for block, matrix in self._forward:
            x[block] -= matrix @ head
        tail[:] = self._inverse @ tail
        for block, matrix in self._backward:
            x[block] = matrix @ x
        return x[self._columns]


def determinant_sign(matrix: sparse.csc_array) -> int:
    """1 or −1, or 0 for a singular matrix."""
    try:
        lu = splu(matrix)
    except RuntimeError:
        return 0
    size = matrix.shape[0]
    reordering = sparse.coo_array((np.ones(size), (lu.perm_r, lu.perm_c)), matrix.shape)
    swaps = size - connected_components(reordering)[0]
    return int((-1) ** (swaps + np.sum(lu.U.diagonal() < 0)))
