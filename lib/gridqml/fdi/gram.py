"""The Gram matrices of the classical and the quantum kernel.

Both take an array and work on a ``device``, or take a tensor and keep its device and gradient.
"""

import numpy as np
import torch
from torch import Tensor

from gridqml.runtime.arrays import Array, to_numpy, to_tensor

_LEAST = -80  # the lowest exponent, since subnormal numbers are slow to compute with
_STRIP = 100  # rows that stay in the cache


def rbf_gram(rows: Array, gamma: float | Tensor = 1.0, device: str = "cpu") -> Array:
    """exp(−γ ‖a − b‖²) for every pair of rows: (rows, columns) to (rows, rows)."""
    if not isinstance(rows, Tensor):
        return to_numpy(rbf_gram(to_tensor(rows, device).double(), gamma))
    left, right = _factors(rows, gamma)
    return (left @ right.T).clamp_(_LEAST, 0).exp_()


def _factors(rows: Tensor, gamma: float | Tensor) -> tuple[Tensor, Tensor]:
    """Two tables whose rows' dot products are −γ ‖a − b‖²."""
    scaled = (rows - rows.mean(0)) * gamma**0.5
    norms, ones = scaled.square().sum(1, keepdim=True), torch.ones_like(rows[:, :1])
    return torch.cat([2 * scaled, -norms, ones], 1), torch.cat([scaled, ones, -norms], 1)


def projected_gram(features: Array, device: str = "cpu") -> Array:
    """The projected quantum kernel: RBF on Bloch components, with γ = 1 / (columns · variance).

    The squared distance between two reduced states is half that between their Bloch vectors, and
    this γ absorbs the half.
    """
    return rbf_gram(features, _projected_gamma(features), device)


def lower_projected_gram(features: Tensor) -> np.ndarray:
    """``projected_gram`` in float32, on and below the diagonal. What lies above is undefined."""
    left, right = (
        to_numpy(each.float()) for each in _factors(features, _projected_gamma(features))
    )
    gram = np.empty((len(left), len(left)), np.float32)
    for end in range(_STRIP, len(left) + _STRIP, _STRIP):
        strip = left[end - _STRIP : end] @ right[:end].T
        np.exp(strip.clip(_LEAST, 0, out=strip), out=gram[end - _STRIP : end, :end])
    return gram


def _projected_gamma(features: Array) -> Array:
    return 1 / (features.shape[1] * ((features - features.mean()) ** 2).mean())
