"""Between torch's autograd and ``ByHand`` functions, which carry their own gradient.

Such a function may also have ``in_torch``, the same in plain torch, for higher derivatives.
"""

from collections.abc import Callable, Sequence
from itertools import cycle, islice
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gridqml.runtime.arrays import Array, ByHand, Generators, in_transform, to_tensor

Backward = Callable[[Array], Sequence[Array]]
"""From a gradient at a function's value to those at its arguments."""


def with_autograd(run: ByHand, inputs: Tensor, weights: Tensor, generators: Generators) -> Tensor:
    """A ``ByHand`` function as a step of the graph. A stack of one may leave out its first axis."""
    if not in_transform():
        return _Means.apply(inputs, weights, run, generators)
    lift, drop = _stack_axis(weights)
    return _TransformableMeans.apply(inputs[lift], weights[lift], run, generators)[0][drop]


class _Means(torch.autograd.Function):
    """For plain autograd. The form that ``torch.func`` needs would slow down a small circuit."""

    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, weights: Tensor, run: ByHand, generators: Generators
    ) -> Tensor:
        ctx.save_for_backward(inputs, weights)
        lift, drop = _stack_axis(weights)
        means, back = run(_fastest(inputs)[lift], _fastest(weights)[lift], generators)
        ctx.kept = run, generators, back, lift, drop
        return _tensor(means[drop])

    @staticmethod
    def backward(ctx: Any, factors: Tensor) -> tuple[Tensor | None, ...]:
        run, generators, back, lift, drop = ctx.kept
        if torch.is_grad_enabled() or in_transform():
            tensors = (each[lift] for each in (*ctx.saved_tensors, factors))
            slopes = _Slopes.apply(*tensors, run, generators, None if in_transform() else back)
        else:
            slopes = back(_fastest(factors)[lift])
        return _tensor(slopes[0][drop]), _tensor(slopes[1][drop]), None, None


class _TransformableMeans(torch.autograd.Function):
    """The same for ``torch.func``, on a whole stack."""

    @staticmethod
    def forward(
        inputs: Tensor, weights: Tensor, run: ByHand, generators: Generators
    ) -> tuple[Tensor]:
        return (_tensor(_run_stack(run, inputs, weights, generators)[0]),)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple, output: Any) -> None:
        ctx.save_for_backward(*inputs[:2])
        ctx.kept = inputs[2:]

    @staticmethod
    def backward(ctx: Any, factors: Tensor) -> tuple[Tensor | None, ...]:
        return *_Slopes.apply(*ctx.saved_tensors, factors, *ctx.kept, None), None, None

    @staticmethod
    def vmap(info: Any, axes: tuple, *arguments: Any) -> tuple:
        return _as_larger_stack(_TransformableMeans, info.batch_size, axes, arguments)


class _Slopes(torch.autograd.Function):
    """The gradient as a step of its own, so that it can be mapped over and differentiated."""

    @staticmethod
    def forward(
        inputs: Tensor,
        weights: Tensor,
        factors: Tensor,
        run: ByHand,
        generators: Generators,
        back: Backward | None,
    ) -> tuple[Tensor, ...]:
        back = back or _run_stack(run, inputs, weights, generators)[1]
        return tuple(map(_tensor, back(_fastest(factors))))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple, output: Any) -> None:
        ctx.save_for_backward(*inputs[:3])
        ctx.in_torch = getattr(inputs[3], "in_torch", None)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        if not ctx.in_torch:
            raise RuntimeError(
                "Only the exact engine's state vector can differentiate twice. A closed form, "
                "shots and the other engines have first derivatives only."
            )

        def slopes(inputs: Tensor, weights: Tensor, factors: Tensor) -> tuple[Tensor, Tensor]:
            return torch.func.vjp(ctx.in_torch, inputs, weights)[1](factors)

        return *torch.func.vjp(slopes, *ctx.saved_tensors)[1](gradients), None, None, None

    @staticmethod
    def vmap(info: Any, axes: tuple, *arguments: Any) -> tuple:
        return _as_larger_stack(_Slopes, info.batch_size, axes, arguments)


def _as_larger_stack(function: Any, size: int, axes: tuple, arguments: tuple) -> tuple:
    """The rule for ``vmap``: each of its slices becomes further members of one stack."""

    def stacked(value: Any, axis: int | None) -> Any:
        if not isinstance(value, Tensor):
            return value
        slices = value.expand(size, *value.shape) if axis is None else value.movedim(axis, 0)
        return slices.flatten(0, 1)

    outputs = function.apply(*map(stacked, arguments, axes))
    return tuple(each.unflatten(0, (size, -1)) for each in outputs), (0,) * len(outputs)


def _run_stack(
    run: ByHand, inputs: Tensor, weights: Tensor, generators: Generators
) -> tuple[Array, Backward]:
    """The members that ``vmap`` added draw their shots in turn, from the same generators."""
    return run(_fastest(inputs), _fastest(weights), list(islice(cycle(generators), len(inputs))))


def _stack_axis(weights: Tensor) -> tuple[Any, Any]:
    """The indices that add the members' axis where it is left out, and drop it again."""
    return (None, 0) if weights.ndim == 1 else (..., ...)


def by_autograd(function: Callable[..., Tensor], *arrays: Array) -> tuple[Array, Backward]:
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
    """A numpy array on a CPU, where its operations cost less, and a tensor elsewhere."""
    return tensor.numpy(force=True) if tensor.is_cpu else tensor.detach()


def _tensor(array: Array) -> Tensor:
    return torch.from_numpy(array) if isinstance(array, np.ndarray) else array
