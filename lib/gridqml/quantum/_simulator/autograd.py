"""Between torch's autograd and functions that carry their own gradient."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from gridqml.quantum._simulator.statevector import StateVector
from gridqml.runtime.arrays import Array, ByHand, Generators, to_numpy, to_tensor


class WithAutograd(torch.autograd.Function):
    """``apply(inputs, weights, run, generators)`` makes a ``ByHand`` function part of the graph.

    A stack of one may leave out its first axis, which spares the graph three steps. Only a
    ``StateVector`` has higher derivatives.
    """

    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, weights: Tensor, run: ByHand, generators: Generators
    ) -> Tensor:
        ctx.save_for_backward(inputs, weights)
        ctx.run, (ctx.lift, ctx.drop) = run, (None, 0) if weights.ndim == 1 else (..., ...)
        z, ctx.back = run(_fastest(inputs)[ctx.lift], _fastest(weights)[ctx.lift], generators)
        return torch.as_tensor(z[ctx.drop])

    @staticmethod
    def backward(ctx: Any, factors: Tensor) -> tuple[Tensor | None, ...]:
        if not torch.is_grad_enabled():
            return *_first_derivatives(ctx, factors), None, None
        inputs, weights = ctx.saved_tensors
        if not isinstance(ctx.run, StateVector):
            refusing = once_differentiable(_first_derivatives)
            return *refusing(ctx, factors, inputs, weights), None, None
        _, back = ctx.run(inputs[ctx.lift], weights[ctx.lift], ())
        return *(gradient[ctx.drop] for gradient in back(factors[ctx.lift])), None, None


def _first_derivatives(ctx: Any, factors: Tensor, *_: Tensor) -> tuple[Tensor, ...]:
    gradients = ctx.back(_fastest(factors)[ctx.lift])
    return tuple(torch.as_tensor(gradient[ctx.drop]) for gradient in gradients)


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
    return to_numpy(tensor) if tensor.is_cpu else tensor.detach()
