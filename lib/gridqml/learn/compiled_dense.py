"""A stack's dense layers and its Adam step, in compiled code and single precision.

BLAS takes one matrix at a time and leaves the bias and the ReLU to further passes. At these sizes
that costs more than the arithmetic.
"""

import numpy as np
from llvmlite.binding import get_host_cpu_features

from gridqml.runtime.jit import aligned, helper, kernel
from gridqml.runtime.lanes import (
    SINGLES,
    Lanes,
    above,
    larger,
    load,
    load_from,
    root,
    store,
    store_from,
    zero_singles,
)

# A tile of the product stays in the registers: 8 rows of two vectors with AVX-512, else 4 of one.
_ROWS = 8 if get_host_cpu_features().get("avx512f") else 4
BETAS, EPSILON = (0.9, 0.999), 1e-8


@helper
def _put(out: np.ndarray, row: int, column: int, value: Lanes, relu: bool) -> None:
    width = out.shape[1]
    store_from(out, row * width + column, larger(0, value) if relu else value, width - column)


@helper
def _tiles(
    a: np.ndarray,
    b: np.ndarray,
    bias: np.ndarray,
    relu: bool,
    out: np.ndarray,
    tile: Lanes,
    step: int,
) -> None:
    (rows, width), last = out.shape, len(out) - 1
    for i0 in range(0, rows, _ROWS):
        i1, i2, i3, i4 = min(i0 + 1, last), min(i0 + 2, last), min(i0 + 3, last), min(i0 + 4, last)
        i5, i6, i7 = min(i0 + 5, last), min(i0 + 6, last), min(i0 + 7, last)
        for j in range(0, width, step):
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = load_from(bias, j, tile)
            for k in range(len(b)):
                row_of_b = load_from(b, k * width + j, tile)
                s0, s1 = s0 + a[i0, k] * row_of_b, s1 + a[i1, k] * row_of_b
                s2, s3 = s2 + a[i2, k] * row_of_b, s3 + a[i3, k] * row_of_b
                if _ROWS > 4:
                    s4, s5 = s4 + a[i4, k] * row_of_b, s5 + a[i5, k] * row_of_b
                    s6, s7 = s6 + a[i6, k] * row_of_b, s7 + a[i7, k] * row_of_b
            _put(out, i0, j, s0, relu)
            _put(out, i1, j, s1, relu)
            _put(out, i2, j, s2, relu)
            _put(out, i3, j, s3, relu)
            if _ROWS > 4:
                _put(out, i4, j, s4, relu)
                _put(out, i5, j, s5, relu)
                _put(out, i6, j, s6, relu)
                _put(out, i7, j, s7, relu)


@helper
def _multiply(a: np.ndarray, b: np.ndarray, bias: np.ndarray, relu: bool, out: np.ndarray) -> None:
    """out = a b + bias, for a of any layout. An empty bias is zero."""
    if _ROWS > 4 and out.shape[1] > SINGLES:
        _tiles(a, b, bias, relu, out, zero_singles(2), 2 * SINGLES)
    else:
        _tiles(a, b, bias, relu, out, zero_singles(1), SINGLES)


@helper
def _empty(members: int, rows: int, columns: int) -> np.ndarray:
    return aligned(members * rows * columns, np.float32).reshape(members, rows, columns)


@helper
def _transpose(matrix: np.ndarray, out: np.ndarray) -> None:
    """In strips of rows, which stay in the cache while they are read."""
    rows, whole = len(matrix), len(matrix) - len(matrix) % 8
    for first in range(0, whole, 8):
        for j in range(matrix.shape[1]):
            for k in range(8):
                out[j, np.uintp(first + k)] = matrix[np.uintp(first + k), j]
    for i in range(whole, rows):
        for j in range(matrix.shape[1]):
            out[j, i] = matrix[i, j]


@kernel
def dense(x: np.ndarray, weight: np.ndarray, bias: np.ndarray, relu: bool) -> np.ndarray:
    """x W + b for each member, and its ReLU if asked."""
    y = _empty(len(x), x.shape[1], weight.shape[2])
    for member in range(len(x)):
        _multiply(x[member], weight[member], bias[member], relu, y[member])
    return y


@kernel
def dense_backward(
    x: np.ndarray,
    weight: np.ndarray,
    y: np.ndarray,
    relu: bool,
    gradient: np.ndarray,
    by_weight: np.ndarray,
    by_bias: np.ndarray,
    to_input: bool,
) -> np.ndarray:
    """From a gradient at ``dense``'s y, fill in those at W and b. Returns that at x, if asked."""
    (members, n_in, n_out), rows = weight.shape, x.shape[1]
    by_input = _empty(members, rows, n_in * to_input)
    inner, turned = _empty(1, rows, n_out)[0], _empty(1, n_out, n_in)[0]
    totals, no_bias, one = aligned(n_out + SINGLES, np.float32), inner[:0], zero_singles(1)
    for member in range(members):
        totals[:] = 0
        for row in range(rows):
            for j in range(0, n_out, SINGLES):
                place = (member * rows + row) * n_out + j
                by_output = load_from(gradient, place, one)
                if relu:
                    by_output *= above(load_from(y, place, one), 0)
                store(totals, j // SINGLES, load(totals, j // SINGLES) + by_output)
                _put(inner, row, j, by_output, False)
        for j in range(0, n_out, SINGLES):
            _put(by_bias[member], 0, j, load(totals, j // SINGLES), False)
        _multiply(x[member].T, inner, no_bias, False, by_weight[member])
        if to_input:
            _transpose(weight[member], turned)
            _multiply(inner, turned, no_bias, False, by_input[member])
    return by_input


@kernel
def adam(state: np.ndarray, step_size: float, correction: float) -> None:
    """One step on the rows of ``state``: weights, gradient, both averages, rates and decays."""
    n = state.shape[1] // SINGLES
    for k in range(n):
        weight = load(state, k)
        gradient = load(state, n + k) + load(state, 5 * n + k) * weight
        mean = BETAS[0] * load(state, 2 * n + k) + (1 - BETAS[0]) * gradient
        square = BETAS[1] * load(state, 3 * n + k) + (1 - BETAS[1]) * gradient * gradient
        step = step_size * load(state, 4 * n + k) * mean / (root(square) * correction + EPSILON)
        store(state, k, weight - step)
        store(state, 2 * n + k, mean)
        store(state, 3 * n + k, square)
