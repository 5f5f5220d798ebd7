"""Small arrays, in numpy on a CPU and in torch elsewhere.

At these sizes a torch operation is nearly all overhead, several times numpy's. So the hot paths
carry their own gradients, and use only what the two libraries share.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

DENSE_ENTRIES = 2**16

Array = Any
"""A numpy array or a torch tensor."""

Generators = Sequence[np.random.Generator]
"""One random generator for each member of a stack."""

ByHand = Callable[[Array, Array, Generators], tuple[Array, Callable[[Array], Sequence[Array]]]]
"""Inputs (members, rows, n) and weights (members, w) to means (members, rows, outputs), with the
function that takes a gradient at those back to both."""

in_transform = torch._C._are_functorch_transforms_active
"""Whether the caller is within ``torch.func.grad``, ``vmap`` or the like."""


def check_device(device: str) -> str:
    """Refuse any device but the CPU, and a CUDA GPU that is there."""
    if not (match := re.fullmatch(r"cpu|cuda(?::(\d{1,2}))?", device)):
        raise ValueError(f"Unknown device {device!r}. Use cpu, cuda, or cuda:1 for a second GPU.")
    if device != "cpu" and int(match[1] or 0) >= (count := torch.cuda.device_count()):
        cause = f"finds {count} CUDA GPUs" if torch.version.cuda else "was built without CUDA"
        raise ValueError(f"There is no device {device!r}: torch {cause}. Use cpu.")
    return device


def to_device(array: np.ndarray, device: str) -> Array:
    """An array as it is for the ``cpu``, and as a tensor for a GPU."""
    return array if device == "cpu" else to_tensor(array, device)


def to_tensor(array: Array, device: str = "cpu") -> Tensor:
    """A copy of an array, as a tensor on a device."""
    return torch.from_numpy(np.array(array, order="C")).to(check_device(device))


def library(array: Array) -> Any:
    """The module that ``array`` belongs to."""
    return torch if isinstance(array, Tensor) else np


def to_numpy(array: Array) -> np.ndarray:
    return array.numpy(force=True) if isinstance(array, Tensor) else array


def doubles(array: Array, shape: tuple[int, ...] | None = None) -> np.ndarray:
    """A copy as a compiled kernel takes it: contiguous, in float64, and broadcast to any shape."""
    copy = np.empty(shape or array.shape)
    copy[...] = to_numpy(array)
    return copy


def like(values: Array, other: Array) -> Array:
    """Real ``values`` in the library, precision and device of ``other``."""
    if isinstance(other, Tensor):
        return (values if isinstance(values, Tensor) else to_tensor(values)).to(other)
    return values.astype(other.dtype, copy=False)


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
            real = np.dtype(f"f{other.dtype.itemsize}")
            types = {"f": real, "c": np.promote_types(real, np.complex64)}
            arrays: list[Array] = [
                np.asarray(array, types.get(array.dtype.kind)) for array in self._arrays
            ]
            if isinstance(other, Tensor):
                with torch.inference_mode(False):  # or autograd could not use them later
                    arrays = [to_tensor(array).to(other.device) for array in arrays]
                if in_transform():  # whose tensors must not outlive it
                    return arrays
            self._converted[key] = arrays
        return self._converted[key]


def arctan(array: Array) -> Array:
    """Through torch, whose float32 arctangent is several times faster than numpy's."""
    return array.atan() if isinstance(array, Tensor) else torch.from_numpy(array).atan().numpy()


def linear_map(matrix: sparse.sparray) -> Callable[[Array], Array]:
    """A matrix, applied along an array's last axis. A large one stays sparse, and gives float64."""
    (height, width), first = matrix.shape, sparse.csr_array(matrix).indices[:1].sum()
    if 0 < height <= width - first and not (matrix != sparse.eye_array(height, width, k=first)).nnz:
        return lambda array: array[..., first : first + height]
    if height * width <= DENSE_ENTRIES:
        dense = Constants(matrix.toarray().T)
        return lambda array: array @ dense.like(array)[0]
    rows, listed = sparse.csr_array(matrix), sparse.coo_array(matrix)
    entries = Constants(*np.array(listed.coords, np.int64), listed.data.astype(float))

    def apply(array: Array) -> Array:
        shape = *array.shape[:-1], height
        if isinstance(array, Tensor):
            targets, sources, factors = entries.like(array := array.double())
            return array.new_zeros(shape).index_add(-1, targets, factors * take(array, sources, -1))
        values = array.reshape(-1, width).astype(float, copy=False)
        return np.array([rows @ each for each in values]).reshape(shape)

    return apply
