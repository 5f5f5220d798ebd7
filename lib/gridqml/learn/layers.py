"""Layers that run a whole stack of networks at once, in float32. The first axis is the member.

They work on numpy arrays and carry their own backward pass, because on networks this small
autograd's bookkeeping costs several times the arithmetic.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np

from gridqml.quantum import Engine

Weights = list[list[np.ndarray]]
"""A stack's weights, by layer."""

Backward = Callable[[np.ndarray, Sequence[np.ndarray]], np.ndarray]
"""Takes the gradient at a layer's output, fills in its weights', and returns its input's."""


class Draws:
    """The random numbers of a stack. A member's depend on its seed alone, not on its neighbours.

    Attributes:
        shots: A generator for each member, for measuring its circuit.
    """

    def __init__(self, seeds: Sequence[int], dropout: Sequence[float] = (0,)) -> None:
        distinct, self._places = np.unique(seeds, return_inverse=True)  # one seed, one set of draws
        self._orders = [np.random.default_rng([seed, 4]) for seed in distinct]
        self._drops = [np.random.default_rng([seed, 5]) for seed in distinct]
        self.shots = [np.random.default_rng([seed, 6]) for seed in seeds]
        self._kept = 1 - np.array(dropout, np.float32)[:, None, None] if any(dropout) else None

    def order(self, rows: int) -> np.ndarray:
        """A new order of the rows for each member: (members, rows)."""
        return np.stack([rng.permutation(rows) for rng in self._orders])[self._places]

    def gate(self, x: np.ndarray) -> np.ndarray:
        """What ReLU, and inverted dropout at each member's own rate, multiply ``x`` by."""
        if self._kept is None:
            return (x > 0).astype(np.float32)
        uniform = np.stack([rng.random(x.shape[1:], np.float32) for rng in self._drops])
        return ((x > 0) & (uniform[self._places] < self._kept)).astype(np.float32) / self._kept


class Layer(Protocol):
    """A layer holds no weights. It draws one member's, and applies a stack of them."""

    def initial(self, rng: np.random.Generator) -> list[np.ndarray]: ...

    def __call__(
        self, x: np.ndarray, weights: Sequence[np.ndarray], draws: Draws
    ) -> tuple[np.ndarray, Backward]: ...


@dataclass(frozen=True)
class Dense:
    """x W + b, started as ``torch.nn.Linear`` is. A hidden layer adds ReLU and dropout."""

    n_in: int
    n_out: int
    hidden: bool = True

    def initial(self, rng: np.random.Generator) -> list[np.ndarray]:
        bound = self.n_in**-0.5
        return [rng.uniform(-bound, bound, (rows, self.n_out)) for rows in (self.n_in, 1)]

    def __call__(
        self, x: np.ndarray, weights: Sequence[np.ndarray], draws: Draws
    ) -> tuple[np.ndarray, Backward]:
        y = x @ weights[0]
        y += weights[1]
        if self.hidden:
            gate = draws.gate(y)
            y *= gate

        def backward(gradient: np.ndarray, slopes: Sequence[np.ndarray]) -> np.ndarray:
            if self.hidden:
                gradient = gradient * gate
            np.matmul(x.mT, gradient, out=slopes[0])
            np.einsum("mbo->mo", gradient, out=slopes[1][:, 0])
            return gradient @ weights[0].mT

        return y, backward


@dataclass(frozen=True)
class Quantum:
    """⟨Z⟩ of a circuit at the angles arctan(x), started as ``TorchConnector`` is."""

    engine: Engine
    n_weights: int

    def initial(self, rng: np.random.Generator) -> list[np.ndarray]:
        return [rng.uniform(-1, 1, self.n_weights)]

    def __call__(
        self, x: np.ndarray, weights: Sequence[np.ndarray], draws: Draws
    ) -> tuple[np.ndarray, Backward]:
        z, back = self.engine.with_backward(np.arctan(x), weights[0], draws.shots)

        def backward(gradient: np.ndarray, slopes: Sequence[np.ndarray]) -> np.ndarray:
            by_angle, slopes[0][:] = back(gradient)
            return by_angle / (1 + x**2)

        return z, backward


def hidden(*widths: int) -> list[Layer]:
    """Hidden layers from the first width, through the others."""
    return [Dense(n_in, n_out) for n_in, n_out in pairwise(widths)]


def initial_weights(layers: Sequence[Layer], seeds: Sequence[int]) -> Weights:
    """The first weights of a member for each seed."""
    generators = [np.random.default_rng([seed, 3]) for seed in seeds]
    return [
        [np.array(each, np.float32) for each in zip(*map(layer.initial, generators), strict=True)]
        for layer in layers
    ]


def forward(
    layers: Sequence[Layer], weights: Weights, x: np.ndarray, draws: Draws
) -> tuple[np.ndarray, list[Backward]]:
    """(members, batch, inputs) to (members, batch, outputs), and each layer's backward pass."""
    backwards = []
    for layer, own in zip(layers, weights, strict=True):
        x, backward = layer(x, own, draws)
        backwards.append(backward)
    return x, backwards
