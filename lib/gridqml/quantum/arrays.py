"""Small arrays, in numpy on a CPU and in torch elsewhere.

At these sizes a torch operation is nearly all overhead, several times numpy's. So the hot paths
carry their own gradients, and use only what the two libraries share.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.autograd.function import once_differentiable

DENSE_ENTRIES = 2**16

Array = Any
"""A numpy array or a torch tensor."""

Generators = Sequence[np.random.Generator]
"""One random generator for each member of a stack."""

ByHand = Callable[[Array, Generators], tuple[Array, Callable[[Array], Array]]]
"""Angles (members, rows, angles) to ⟨Z⟩ (members, rows, qubits), with the function that takes a
gradient at ⟨Z⟩ back to the angles."""


def library(array: Array) -> Any:
    """The module that ``array`` belongs to."""
    return torch if isinstance(array, Tensor) else np


def to_numpy(array: Array) -> np.ndarray:
    return array.numpy(force=True) if isinstance(array, Tensor) else array


def like(values: Array, other: Array) -> Array:
    """Real ``values`` in the library, precision and device of ``other``."""
    return library(other).asarray(values, dtype=other.dtype, device=other.device)


def take(array: Array, indices: Array, axis: int) -> Array:
    """Index one axis. numpy's own indexing would leave that axis outermost in memory."""
    if isinstance(array, Tensor):
        return array.index_select(axis, indices)
    return array.take(indices, axis)


class Constants:
    """Arrays of a compiled circuit, converted once for each library, precision and device."""

    def __init__(self, *arrays: np.ndarray) -> None:
        self._arrays = [np.ascontiguousarray(array) for array in arrays]
        self._converted: dict[object, list[Array]] = {}

    def like(self, other: Array) -> list[Array]:
        """The arrays, to go with the real array ``other``. Integers stay integers."""
        key = other.dtype, other.device
        if key not in self._converted:
            xp = library(other)
            types = {"f": other.dtype, "c": xp.promote_types(other.dtype, xp.complex64)}
            with torch.inference_mode(False):  # or autograd could not use them later
                self._converted[key] = [
                    xp.asarray(array, dtype=types.get(array.dtype.kind), device=other.device)
                    for array in self._arrays
                ]
        return self._converted[key]


def linear_map(matrix: sparse.sparray) -> Callable[[Array], Array]:
    """A matrix, applied along an array's last axis. A large one stays sparse, and gives float64."""
    if np.prod(matrix.shape) <= DENSE_ENTRIES:
        dense = Constants(matrix.toarray().T)
        return lambda array: array @ dense.like(array)[0]
    rows = sparse.csr_array(matrix)

    def apply(array: Array) -> Array:
        values = to_numpy(array).reshape(-1, array.shape[-1]).astype(float, copy=False)
        mapped = np.array([rows @ each for each in values]).reshape(*array.shape[:-1], -1)
        return library(array).asarray(mapped, device=array.device)

    return apply


class WithAutograd(torch.autograd.Function):
    """``apply(angles, run, generators)`` makes a ``ByHand`` function part of torch's graph."""

    @staticmethod
    def forward(ctx: Any, angles: Tensor, run: ByHand, generators: Generators) -> Tensor:
        z, ctx.to_angles = run(_fastest(angles), generators)
        return torch.as_tensor(z)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, factors: Tensor) -> tuple[Tensor, None, None]:
        return torch.as_tensor(ctx.to_angles(_fastest(factors))), None, None


def _fastest(tensor: Tensor) -> Array:
    return to_numpy(tensor) if tensor.is_cpu else tensor.detach()
