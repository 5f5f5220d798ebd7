"""Compiling with numba, and the pieces that all our compiled kernels share."""

import inspect
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba import extending

from gridqml.runtime import lanes
from gridqml.runtime.fingerprint import digest
from gridqml.runtime.lanes import DOUBLES, SINGLES, Lanes, filled, nearest
from gridqml.runtime.machine_code import cache_on_disk

_OPTIONS: Any = {"error_model": "numpy"}  # division by zero gives inf, as in numpy

helper = numba.njit(**_OPTIONS | {"forceinline": True, "no_cpython_wrapper": True})
"""Compiles a function into each kernel that calls it."""


def kernel(function: Callable) -> Callable:
    """Compile a function at its first call, and keep it on disk if any cache folder is writable."""
    # numba notices an edit only to the function's own file, so name its cache after the helpers'.
    used = (each.py_func for each in function.__globals__.values() if extending.is_jitted(each))
    files = sorted({__file__, lanes.__file__, *map(inspect.getfile, used)})
    function.__qualname__ += f"_{digest(*map(Path, files))[:8]}"
    cache_on_disk(compiled := numba.njit(**_OPTIONS)(function))
    return compiled


@extending.register_jitable
def aligned(size: int, dtype: type) -> np.ndarray:
    """An empty array that starts on a cache line, so that no vector straddles two."""
    padded: np.ndarray = np.empty(size + SINGLES, dtype)
    first = -np.int64(padded.ctypes.data) % 64 // padded.itemsize
    return padded[first : first + size]


@numba.njit
def vectors(count: int) -> np.ndarray:
    """An ``aligned`` array of zeros (count, ``DOUBLES``)."""
    zeros = aligned(count * DOUBLES, np.float64)
    zeros[:] = 0
    return zeros.reshape(count, DOUBLES)


@helper
def rows_to_lanes(rows: np.ndarray, first: int, into: np.ndarray) -> None:
    """Put each of the rows from ``first`` on into a lane. Past the last row, lanes hold zeros."""
    for lane in range(into.shape[1]):
        for column in range(rows.shape[1]):
            into[column, lane] = rows[first + lane, column] if first + lane < len(rows) else 0


@helper
def lanes_to_rows(source: np.ndarray, first: int, rows: np.ndarray) -> None:
    """The reverse of ``rows_to_lanes``."""
    for lane in range(min(source.shape[1], len(rows) - first)):
        for column in range(rows.shape[1]):
            rows[first + lane, column] = source[column, lane]


_COS, _SIN = (
    tuple((-1) ** k * math.pi**n / math.factorial(n) for k, n in enumerate(range(odd, 22, 2)))[::-1]
    for odd in (0, 1)
)


@helper
def cos_sin(angle: Lanes) -> tuple[Lanes, Lanes]:
    """The cosine and sine, from Taylor series at half the angle, as exact as the angle itself."""
    turns = angle * (0.5 / math.pi)
    turns -= nearest(turns)
    cos, sin, square = filled(_COS[0]), filled(_SIN[0]), turns * turns
    for k in range(1, len(_COS)):
        cos, sin = cos * square + _COS[k], sin * square + _SIN[k]
    sin *= turns
    return 1 - 2 * sin * sin, 2 * sin * cos
