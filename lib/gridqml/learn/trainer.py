"""Adam on a stack of networks of one shape, each with its own data, seed and settings.

A small network's step is nearly all overhead, and a stack pays that once.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch

from gridqml.learn.layers import Draws, Layer, Weights, forward, initial_weights
from gridqml.quantum.arrays import Array, library, take, to_device, to_numpy

Loss = Callable[[Array, Array], tuple[Array, Array]]
"""Outputs and targets (members, batch, outputs) to each entry's loss, and its derivative."""

_ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8}
_ADAM |= {"weight_decay": 0.0, "amsgrad": False, "maximize": False}


@dataclass(frozen=True)
class Member:
    """One network's settings. As in ``torch.optim.Adam``, weight decay joins the gradient."""

    seed: int
    learning_rate: float
    weight_decay: float = 0.0
    dropout: float = 0.0
    initialisation: str = "torch"

    def __post_init__(self) -> None:
        if self.initialisation not in ("torch", "He"):
            raise ValueError(f"initialisation is 'torch' or 'He', not {self.initialisation!r}.")
        if not (self.learning_rate > 0 and self.weight_decay >= 0 and 0 <= self.dropout < 1):
            raise ValueError(
                "The learning rate must be above 0, the weight decay 0 or more, and dropout "
                f"from 0 to below 1: {self}"
            )


def squared_error(outputs: Array, targets: Array) -> tuple[Array, Array]:
    """The ``Loss`` of a regression."""
    error = outputs - targets
    return error * error, 2 * error


def train_stack(
    layers: Sequence[Layer],
    members: Sequence[Member],
    x: np.ndarray,
    y: np.ndarray,
    loss: Loss,
    epochs: int,
    batch_size: int,
    anneal: bool = False,
    device: str = "cpu",
) -> tuple[list[Weights], np.ndarray]:
    """Train member k on ``x[k]`` and ``y[k]``, both float32 (members, rows, columns).

    With ``anneal``, the learning rate falls in a straight line to zero over the training. Whatever
    the ``device``, the arguments and the results are numpy arrays.

    Returns:
        Each member's weights, as a stack of one, and its mean loss over the batches of each epoch
        (members, epochs).
    """
    seeds, rows = [member.seed for member in members], x.shape[1]
    draws = Draws(seeds, [member.dropout for member in members])
    he = [member.initialisation == "He" for member in members]
    adam = _Adam(initial_weights(layers, seeds, he), members, device)
    history = np.zeros((len(members), epochs))
    x, y = (to_device(array.reshape(-1, array.shape[2]), device) for array in (x, y))
    firsts = rows * np.arange(len(members))[:, None]
    steps = epochs * -(-rows // batch_size)
    shares = (1 - step / steps if anneal else 1 for step in range(steps))
    torch.set_flush_denormal(True)  # decayed weights of dead units would slow every step
    try:
        with np.errstate(all="ignore"):  # a member that diverges ends as NaN, and spares the rest
            for epoch in range(epochs):
                order, losses = to_device(draws.order(rows) + firsts, device), []
                for batch in (order[:, k : k + batch_size] for k in range(0, rows, batch_size)):
                    inputs, targets = (_rows(array, batch) for array in (x, y))
                    outputs, backwards = forward(layers, adam.weights, inputs, draws)
                    entries, gradient = loss(outputs, targets)
                    losses.append(entries.sum((1, 2)))
                    gradient = gradient / (entries.shape[1] * entries.shape[2])
                    for backward, slopes in zip(backwards[::-1], adam.slopes[::-1], strict=True):
                        gradient = backward(gradient, slopes)
                    adam.step(next(shares))
                history[:, epoch] = to_numpy(sum(losses)) / (rows * entries.shape[2])
    finally:
        torch.set_flush_denormal(False)
    stack = [[to_numpy(array) for array in own] for own in adam.weights]
    return [[[array[[k]] for array in own] for own in stack] for k in range(len(members))], history


def _rows(array: Array, places: Array) -> Array:
    return take(array, places.reshape(-1), 0).reshape(*places.shape, -1)


class _Adam:
    """torch's fused Adam kernel, once a step, on one array that holds every weight.

    That kernel takes one learning rate. So it moves weight / rate at a rate of 1, which is the
    same as moving each weight at its member's own rate.
    """

    def __init__(self, first: Weights, members: Sequence[Member], device: str) -> None:
        arrays = [array for own in first for array in own]
        ends = np.cumsum([0, *(array.size for array in arrays)]).tolist()
        padding = np.ones(-ends[-1] % 64)  # so that none falls to the kernel's scalar remainder

        def flat(parts: Iterable[np.ndarray]) -> Array:
            whole = np.concatenate([*(part.ravel() for part in parts), padding], dtype=np.float32)
            return to_device(whole, device)

        def each(values: list[float]) -> Array:
            if len(set(values)) == 1:
                return to_device(np.array(values[0], np.float32), device)
            return flat(np.repeat(values, array[0].size) for array in arrays)

        def views(whole: Array) -> Weights:
            pieces = (whole[first:last] for first, last in pairwise(ends))
            return [[next(pieces).reshape(array.shape) for array in own] for own in first]

        self._rate = each([member.learning_rate for member in members])
        self._decay = each([member.weight_decay for member in members])
        self._decays = any(member.weight_decay for member in members)
        self._flat = flat(arrays)
        self._scaled, self._count = self._flat / self._rate, each([0])
        self._gradient, mean, square = (0 * self._flat for _ in range(3))
        self.weights, self.slopes = views(self._flat), views(self._gradient)
        *state, count = (
            [torch.as_tensor(array)]
            for array in (self._scaled, self._gradient, mean, square, self._count)
        )
        self._arguments = (*state, [], count)

    def step(self, share: float) -> None:
        """One step, at this share of each member's learning rate."""
        if self._decays:
            self._flat *= self._decay  # it is written anew below
            self._gradient += self._flat
        self._count += 1
        torch._fused_adam_(*self._arguments, lr=float(share), **_ADAM)
        library(self._flat).multiply(self._scaled, self._rate, out=self._flat)
