"""The classical and the quantum kernel.

Both take an array and work on a ``device``, or take a tensor and keep its device and gradient.
"""

import torch
from torch import Tensor

from gridqml.runtime.arrays import Array, to_numpy, to_tensor


def rbf_gram(rows: Array, gamma: float | Tensor = 1.0, device: str = "cpu") -> Array:
    """exp(−γ ‖a − b‖²) for every pair of rows: (rows, columns) to (rows, rows)."""
    if not isinstance(rows, Tensor):
        return to_numpy(rbf_gram(to_tensor(rows, device).double(), gamma))
    scaled = (rows - rows.mean(0)) * gamma**0.5
    norms, ones = scaled.square().sum(1, keepdim=True), torch.ones_like(rows[:, :1])
    exponent = torch.cat([2 * scaled, -norms, ones], 1) @ torch.cat([scaled, ones, -norms], 1).T
    return exponent.clamp_(-80, 0).exp_()  # far smaller values are slow to compute with


def projected_gram(features: Array, device: str = "cpu") -> Array:
    """The projected quantum kernel: RBF on Bloch components, with γ = 1 / (columns · variance).

    The squared distance between two reduced states is half that between their Bloch vectors, and
    this γ absorbs the half.
    """
    variance = ((features - features.mean()) ** 2).mean()
    return rbf_gram(features, 1 / (features.shape[1] * variance), device)
