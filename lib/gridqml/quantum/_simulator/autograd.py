"""Between torch's autograd and functions that carry their own gradient."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.autograd.functional import vjp

from gridqml.runtime.arrays import Array, ByHand, Generators, to_tensor


class WithAutograd(torch.autograd.Function):
    """``apply(inputs, weights, run, generators)`` makes a ``ByHand`` function part of the graph.

    A stack of one may leave out its first axis, which spares the graph three steps. Higher
    derivatives come from the function's ``in_torch``, where it has one.
    """

    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, weights: Tensor, run: ByHand, generators: Generators
    ) -> Tensor:
        ctx.save_for_backward(inputs, weights)
        lift, drop = (None, 0) if weights.ndim == 1 else (..., ...)
        z, back = run(_fastest(inputs)[lift], _fastest(weights)[lift], generators)
        ctx.kept = run, back, lift, drop
        return _tensor(z[drop])

    @staticmethod
    def backward(ctx: Any, factors: Tensor) -> tuple[Tensor | None, ...]:
        if not torch.is_grad_enabled():
            return _first_derivatives(ctx, factors)
        (run, _, lift, drop), both = ctx.kept, ctx.saved_tensors
        if not (plain := getattr(run, "in_torch", None)):
            return once_differentiable(_first_derivatives)(ctx, factors, *both)
        _, gradients = vjp(lambda x, w: plain(x[lift], w[lift])[drop], both, factors, True)
        return *gradients, None, None


def _first_derivatives(ctx: Any, factors: Tensor, *_: Tensor) -> tuple[Tensor | None, ...]:
    _, back, lift, drop = ctx.kept
    by_input, by_weight = back(_fastest(factors)[lift])
    return _tensor(by_input[drop]), _tensor(by_weight[drop]), None, None


def by_autograd(
    function: Callable[..., Tensor], *arrays: Array
) -> tuple[Array, Callable[[Array], Sequence[Array]]]:
    """A torch function's value, and the function from a gradient at it to those at ``arrays``."""

    def tensor(array: Array) -> Tensor:
        return array.detach() if isinstance(array, Tensor) else to_tensor(array)

    def backward(gradient: Array) -> Sequence[Array]:
        gradients = torch.autograd.grad(value, leaves, tensor(gradient), retain_graph=True)
        return [_fastest(gradient) for gradient in gradients]

    leaves = [tensor(array).requires_grad_() for array in arrays]
    with torch.enable_grad():
        value = function(*leaves)
    return _fastest(value), backward


def _fastest(tensor: Tensor) -> Array:
    return tensor.numpy(force=True) if tensor.is_cpu else tensor.detach()


def _tensor(array: Array) -> Tensor:
    return torch.from_numpy(array) if isinstance(array, np.ndarray) else array
