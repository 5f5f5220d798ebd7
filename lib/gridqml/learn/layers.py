"""Layers that run a whole stack of networks at once, in float32. The first axis is the member.

They take numpy arrays, or tensors on a GPU. They carry their own backward pass, because on networks
this small autograd's bookkeeping costs several times the arithmetic.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Protocol

import numpy as np

from gridqml.quantum import Circuit, Engine
from gridqml.quantum.arrays import Array, Constants, arctan, library, like, take

Weights = list[list[Array]]
"""A stack's weights, by layer."""

Backward = Callable[[Array, Sequence[Array]], Array]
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

    def gate(self, x: Array) -> Array:
        """What ReLU, and inverted dropout at each member's own rate, multiply ``x`` by."""
        if self._kept is None:
            return like(x > 0, x)
        uniform = np.stack([rng.random(x.shape[1:], np.float32) for rng in self._drops])
        return like((uniform[self._places] < self._kept) / self._kept, x) * (x > 0)


class Layer(Protocol):
    """A layer holds no weights. It draws one member's, and applies a stack of them."""

    def initial(self, rng: np.random.Generator) -> list[np.ndarray]:
        """One member's first weights."""

    def __call__(self, x: Array, weights: Sequence[Array], draws: Draws) -> tuple[Array, Backward]:
        """(members, batch, inputs) to (members, batch, outputs), and the backward pass."""


@dataclass(frozen=True)
class Dense:
    """x W + b, started as ``torch.nn.Linear`` is. A hidden layer adds ReLU and dropout."""

    n_in: int
    n_out: int
    hidden: bool = True

    def initial(self, rng: np.random.Generator) -> list[np.ndarray]:
        bound = self.n_in**-0.5
        return [rng.uniform(-bound, bound, (rows, self.n_out)) for rows in (self.n_in, 1)]

    def __call__(self, x: Array, weights: Sequence[Array], draws: Draws) -> tuple[Array, Backward]:
        y = x @ weights[0]
        y += weights[1]
        if self.hidden:
            gate = draws.gate(y)
            y *= gate

        def backward(gradient: Array, slopes: Sequence[Array]) -> Array:
            if self.hidden:
                gradient = gradient * gate
            matmul = library(x).matmul
            matmul(x.mT, gradient, out=slopes[0])
            matmul(*_ones(x.shape[1]).like(x), gradient, out=slopes[1])  # faster than a sum
            return gradient @ weights[0].mT

        return y, backward


@cache
def _ones(rows: int) -> Constants:
    return Constants(np.ones((1, rows)))


class Quantum:
    """⟨Z⟩ of a circuit at the angles arctan(x), or else x, started as ``TorchConnector`` is."""

    def __init__(
        self, circuit: Circuit, arctan: bool = True, engine: str = "exact", shots: int | None = None
    ) -> None:
        self._engine, self._arctan = Engine(*circuit, engine, shots), arctan
        self.n_inputs, self.n_weights = len(circuit.input_params), len(circuit.weight_params)

    def initial(self, rng: np.random.Generator) -> list[np.ndarray]:
        return [rng.uniform(-1, 1, self.n_weights)]

    def __call__(self, x: Array, weights: Sequence[Array], draws: Draws) -> tuple[Array, Backward]:
        angles = arctan(x) if self._arctan else x
        z, back = self._engine.with_backward(angles, weights[0], draws.shots)

        def backward(gradient: Array, slopes: Sequence[Array]) -> Array:
            by_angle, slopes[0][:] = back(gradient)
            return by_angle / (1 + x**2) if self._arctan else by_angle

        return z, backward


class Twin:
    """A classical layer with a circuit's inputs, outputs and number of weights.

    Each output is the tanh of a weighted sum of a few inputs: those of its own qubit, and then its
    neighbours'.
    """

    def __init__(self, circuit: Circuit) -> None:
        n_in, n_out = len(circuit.input_params), circuit.circuit.num_qubits
        if len(circuit.weight_params) % n_out or n_in % n_out:
            raise ValueError("A twin needs as many inputs, and as many weights, on every qubit.")
        places = np.arange(len(circuit.weight_params)).reshape(-1, n_out)
        sources = (places - places // n_in) % n_in
        self._shape, self._indices = sources.shape, Constants(*sources)

    def initial(self, rng: np.random.Generator) -> list[np.ndarray]:
        return [rng.uniform(-1, 1, (1, *self._shape))]

    def __call__(self, x: Array, weights: Sequence[Array], draws: Draws) -> tuple[Array, Backward]:
        xp, indices = library(x), self._indices.like(x)
        taken = xp.stack([take(x, sources, 2) for sources in indices], 2)
        y = xp.tanh((taken * weights[0]).sum(2))

        def backward(gradient: Array, slopes: Sequence[Array]) -> Array:
            inner, by_input = (gradient * (1 - y**2))[:, :, None], xp.zeros_like(x)
            slopes[0][:, 0] = (inner * taken).sum(1)
            for k, sources in enumerate(indices):
                by_input[..., sources] += inner[:, :, 0] * weights[0][:, :, k]
            return by_input

        return y, backward


def hidden(*widths: int) -> list[Layer]:
    """Hidden layers from the first width, through the others."""
    return [Dense(n_in, n_out) for n_in, n_out in pairwise(widths)]


def initial_weights(
    layers: Sequence[Layer], seeds: Sequence[int], he: Sequence[bool] = ()
) -> Weights:
    """The first weights of a member for each seed.

    The members that ``he`` marks start their dense layers as He et al. do: with no bias, and with
    a variance of 2 / inputs, six times torch's. A signal then keeps its size through a ReLU layer.
    """
    generators = [np.random.default_rng([seed, 3]) for seed in seeds]
    weights = [
        [np.array(each, np.float32) for each in zip(*map(layer.initial, generators), strict=True)]
        for layer in layers
    ]
    marked = np.flatnonzero(he)
    for layer, own in zip(layers, weights, strict=True):
        if isinstance(layer, Dense):
            own[0][marked] *= 6**0.5
            own[1][marked] = 0
    return weights


def forward(
    layers: Sequence[Layer], weights: Weights, x: Array, draws: Draws
) -> tuple[Array, list[Backward]]:
    """(members, batch, inputs) to (members, batch, outputs), and each layer's backward pass."""
    backwards = []
    for layer, own in zip(layers, weights, strict=True):
        x, backward = layer(x, own, draws)
        backwards.append(backward)
    return x, backwards


def predict(layers: Sequence[Layer], weights: Weights, x: np.ndarray, seed: int = 0) -> np.ndarray:
    """One trained network's outputs for rows (rows, inputs). ``seed`` draws a circuit's shots."""
    draws = Draws([seed])
    draws.shots = [np.random.default_rng([seed, 7, len(x)])]  # not training's
    with np.errstate(all="ignore"):  # a network that diverged gives NaN
        return forward(layers, weights, x[None].astype(np.float32), draws)[0][0]
