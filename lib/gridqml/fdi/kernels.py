"""The classical and the quantum kernel. Both take arrays, or tensors with their gradients."""

import numpy as np
import torch
from torch import Tensor

from gridqml.quantum.arrays import Array


def rbf_gram(rows: Array, gamma: float | Tensor = 1.0) -> Array:
    """exp(−γ ‖a − b‖²) for every pair of rows: (rows, columns) to (rows, rows)."""
    if not isinstance(rows, Tensor):
        return rbf_gram(torch.tensor(np.ascontiguousarray(rows, float)), gamma).numpy()
    scaled = (rows - rows.mean(0)) * gamma**0.5
    norms, ones = scaled.square().sum(1, keepdim=True), torch.ones_like(rows[:, :1])
    exponent = torch.cat([2 * scaled, -norms, ones], 1) @ torch.cat([scaled, ones, -norms], 1).T
    return exponent.clamp_(-80, 0).exp_()  # far smaller values are slow to compute with


def projected_gram(features: Array) -> Array:
    """The projected quantum kernel: RBF on Bloch components, with γ = 1 / (columns · variance).

    The squared distance between two reduced states is half that between their Bloch vectors, and
    this γ absorbs the half.
    """
    variance = ((features - features.mean()) ** 2).mean()
    return rbf_gram(features, 1 / (features.shape[1] * variance))
