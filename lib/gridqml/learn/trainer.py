"""Adam on a stack of networks of one shape, each with its own data, seed and settings.

A small network's step is nearly all overhead, and a stack pays that once.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from gridqml.learn.layers import Draws, Layer, Weights, forward, initial_weights

Loss = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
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

    def __post_init__(self) -> None:
        if not (self.learning_rate > 0 and self.weight_decay >= 0 and 0 <= self.dropout < 1):
            raise ValueError(
                "The learning rate must be above 0, the weight decay 0 or more, and dropout "
                f"from 0 to below 1: {self}"
            )


def train_stack(
    layers: Sequence[Layer],
    members: Sequence[Member],
    x: np.ndarray,
    y: np.ndarray,
    loss: Loss,
    epochs: int,
    batch_size: int,
    anneal: bool = False,
) -> tuple[Weights, np.ndarray]:
    """Train member k on ``x[k]`` and ``y[k]``, both float32 (members, rows, columns).

    With ``anneal``, the learning rate falls in a straight line to zero over the training.

    Returns:
        The weights, and each member's mean loss over the batches of each epoch (members, epochs).
    """
    seeds, rows = [member.seed for member in members], x.shape[1]
    draws = Draws(seeds, [member.dropout for member in members])
    adam = _Adam(initial_weights(layers, seeds), members)
    history = np.zeros((len(members), epochs))
    each, steps = np.arange(len(members))[:, None], epochs * -(-rows // batch_size)
    torch.set_flush_denormal(True)  # decayed weights of dead units would slow every step
    try:
        with np.errstate(all="ignore"):  # a member that diverges ends as NaN, and spares the rest
            for epoch in range(epochs):
                order, losses = draws.order(rows), []
                inputs, targets = x[each, order], y[each, order]
                for batch in (np.s_[:, k : k + batch_size] for k in range(0, rows, batch_size)):
                    outputs, backwards = forward(layers, adam.weights, inputs[batch], draws)
                    entries, gradient = loss(outputs, targets[batch])
                    losses.append(entries)
                    gradient = gradient / entries[0].size
                    for backward, slopes in zip(backwards[::-1], adam.slopes[::-1], strict=True):
                        gradient = backward(gradient, slopes)
                    adam.step(1 - float(adam.count) / steps if anneal else 1)
                history[:, epoch] = np.hstack(losses).mean((1, 2), dtype=float)
    finally:
        torch.set_flush_denormal(False)
    return adam.weights, history


class _Adam:
    """torch's fused Adam kernel, once a step, on one array that holds every weight.

    That kernel takes one learning rate. So it moves weight / rate at a rate of 1, which is the
    same as moving each weight at its member's own rate.
    """

    def __init__(self, first: Weights, members: Sequence[Member]) -> None:
        arrays = [array for own in first for array in own]
        ends = np.cumsum([array.size for array in arrays])
        padding = np.ones(
            -ends[-1] % 64
        )  # so that no weight falls to the kernel's scalar remainder

        def flat(parts: Iterable[np.ndarray]) -> np.ndarray:
            return np.concatenate([*(part.ravel() for part in parts), padding], dtype=np.float32)

        def each(values: list[float]) -> np.ndarray:
            if len(set(values)) == 1:
                return np.array(values[0], np.float32)
            return flat(np.repeat(values, array[0].size) for array in arrays)

        def views(whole: np.ndarray) -> Weights:
            pieces = iter(np.split(whole, ends))
            return [[next(pieces).reshape(array.shape) for array in own] for own in first]

        self._rate = each([member.learning_rate for member in members])
        self._decay = each([member.weight_decay for member in members])
        self._flat = flat(arrays)
        self._scaled, self.count = self._flat / self._rate, np.zeros((), np.float32)
        self._gradient, mean, square = np.zeros((3, len(self._flat)), np.float32)
        self.weights, self.slopes = views(self._flat), views(self._gradient)
        *state, count = (
            [torch.from_numpy(array)]
            for array in (self._scaled, self._gradient, mean, square, self.count)
        )
        self._arguments = (*state, [], count)

    def step(self, share: float) -> None:
        """One step, at this share of each member's learning rate."""
        self._flat *= self._decay  # it is written anew below
        self._gradient += self._flat
        self.count += 1
        torch._fused_adam_(*self._arguments, lr=float(share), **_ADAM)
        np.multiply(self._scaled, self._rate, out=self._flat)
