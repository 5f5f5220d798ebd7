"""The Cholesky factor of a band matrix, in compiled code. A search takes thousands of them.

LAPACK works on blocks that are too small for its own matrix products. Here a tile of 8 × 8 entries
stays in the registers until all the earlier columns have been taken from it.
"""

import numpy as np

from gridqml.runtime.jit import helper, kernel, vectors
from gridqml.runtime.lanes import DOUBLES, load, store


@helper
def _subtract_earlier(factor: np.ndarray, step: int, first: int, block: int, tile: int) -> None:
    """From a tile in the 8 columns of a block, take the columns from ``first`` up to that block."""
    at = DOUBLES * block * step + tile
    s0, s1, s2 = load(factor, at), load(factor, at + step), load(factor, at + 2 * step)
    s3, s4 = load(factor, at + 3 * step), load(factor, at + 4 * step)
    s5, s6 = load(factor, at + 5 * step), load(factor, at + 6 * step)
    s7 = load(factor, at + 7 * step)
    for column in range(first, DOUBLES * block):
        own, k = load(factor, column * step + tile), np.uintp(column * step + block)
        s0, s1, s2 = s0 - factor[k, 0] * own, s1 - factor[k, 1] * own, s2 - factor[k, 2] * own
        s3, s4, s5 = s3 - factor[k, 3] * own, s4 - factor[k, 4] * own, s5 - factor[k, 5] * own
        s6, s7 = s6 - factor[k, 6] * own, s7 - factor[k, 7] * own
    for lane, total in enumerate((s0, s1, s2, s3, s4, s5, s6, s7)):
        store(factor, at + lane * step, total)


@kernel
def banded_cholesky(rows: np.ndarray, ridge: float) -> np.ndarray:
    """From ``rows[i, k]``, the entry (i + k, i), to those of the factor with a ridge added.

    The result is wider, by padding. A matrix that is not positive definite leaves NaN at its end.
    """
    (n, width), reach = rows.shape, -(-(rows.shape[1] - 1) // DOUBLES)
    blocks, step = -(-n // DOUBLES), reach + 2
    # With this width, the rows 8t to 8t + 7 of column j are the vector number j · step + t.
    factor = vectors(blocks * (DOUBLES * step + 1))
    entries = factor.reshape(blocks * DOUBLES, DOUBLES * step + 1)
    entries[n:, 0] = 1
    for column in range(n):
        for k in range(min(width, n - column)):
            entries[column, k] = rows[column, k]
        entries[column, 0] += ridge
    for block in range(blocks):
        end = min(blocks, block + reach + 1)
        for tile in range(block, end):
            _subtract_earlier(factor, step, DOUBLES * max(0, tile - reach), block, tile)
        for lane in range(DOUBLES):
            at = (DOUBLES * block + lane) * step
            for earlier in range(at - lane * step, at, step):
                share = factor[earlier + block, lane]
                for tile in range(block, end):
                    store(
                        factor,
                        at + tile,
                        load(factor, at + tile) - share * load(factor, earlier + tile),
                    )
            inverse = 1 / np.sqrt(factor[at + block, lane])
            for tile in range(block, end):
                store(factor, at + tile, inverse * load(factor, at + tile))
    return entries[:n]
