"""Layers that run a whole stack of networks at once, in float32. The first axis is the member.

They take numpy arrays, or tensors on a GPU. They carry their own backward pass, because on networks
this small autograd's bookkeeping costs several times the arithmetic.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Protocol

import numpy as np

from gridqml.learn.compiled_dense import dense, dense_backward
from gridqml.learn.twins import Twin
from gridqml.quantum import Circuit, Engine
from gridqml.quantum.compiled import CompiledCircuit
from gridqml.quantum.engines import make_engine
from gridqml.quantum.observables import Observable
from gridqml.runtime import Stream
from gridqml.runtime.arrays import Array, arctan, like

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
        distinct = {seed: k for k, seed in enumerate(dict.fromkeys(seeds))}  # they may exceed int64
        self._places = [distinct[seed] for seed in seeds]  # members with one seed share their draws
        self._drops = [Stream.DROPOUT.rng(seed) for seed in distinct]
        self.shots = [Stream.TRAINING_SHOTS.rng(seed) for seed in seeds]
        self._kept = 1 - np.array(dropout, np.float32)[:, None, None] if any(dropout) else None

    def dropout(self, x: Array) -> Array | None:
        """The mask of inverted dropout for ``x``, or None if no member has any dropout."""
        if self._kept is None:
            return None
        uniform = np.stack([rng.random(x.shape[1:], np.float32) for rng in self._drops])
        return like((uniform[self._places] < self._kept) / self._kept, x)


class Layer(Protocol):
    """A layer holds no weights. It draws one member's, and applies a stack of them."""

    def initial(self, rng: np.random.Generator) -> list[np.ndarray]:
        """One member's first weights."""

    def __call__(self, x: Array, weights: Sequence[Array], draws: Draws) -> tuple[Array, Backward]:
        """(members, batch, inputs) to (members, batch, outputs), and the backward pass."""


@dataclass(frozen=True)
class Dense:
    """x W + b, started as ``torch.nn.Linear`` is. A hidden layer adds ReLU and dropout.

    Attributes:
        passes_back: Whether its backward pass returns its input's gradient. The trainer turns that
            off for a network's first layer.
    """

    n_in: int
    n_out: int
    hidden: bool = True
    passes_back: bool = field(default=True, repr=False)

    def initial(self, rng: np.random.Generator) -> list[np.ndarray]:
        bound = self.n_in**-0.5
        return [rng.uniform(-bound, bound, (rows, self.n_out)) for rows in (self.n_in, 1)]

    def __call__(self, x: Array, weights: Sequence[Array], draws: Draws) -> tuple[Array, Backward]:
        if x.shape[2] != self.n_in:
            raise ValueError(f"A dense layer takes {self.n_in} inputs, not {x.shape[2]}.")
        trains_on_cpu = isinstance(x, np.ndarray) and x.dtype == weights[0].dtype == np.float32
        y, backward = (self._compiled if trains_on_cpu else self._plain)(x, *weights)
        if not self.hidden or (kept := draws.dropout(y)) is None:
            return y, backward
        return y * kept, lambda gradient, by_weight: backward(gradient * kept, by_weight)

    def _compiled(self, x: Array, weight: Array, bias: Array) -> tuple[Array, Backward]:
        x = np.ascontiguousarray(x)
        y = dense(x, weight, bias, self.hidden)

        def backward(gradient: Array, by_weight: Sequence[Array]) -> Array:
            if gradient.shape != y.shape:
                raise ValueError(f"A gradient of shape {gradient.shape} came back for {y.shape}.")
            gradient = np.ascontiguousarray(gradient, np.float32)
            return dense_backward(x, weight, y, self.hidden, gradient, *by_weight, self.passes_back)

        return y, backward

    def _plain(self, x: Array, weight: Array, bias: Array) -> tuple[Array, Backward]:
        y = (x @ weight + bias).clip(0) if self.hidden else x @ weight + bias

        def backward(gradient: Array, by_weight: Sequence[Array]) -> Array:
            gradient = gradient * (y > 0) if self.hidden else gradient
            by_weight[0][:], by_weight[1][:, 0] = x.mT @ gradient, gradient.sum(1)
            return gradient @ weight.mT

        return y, backward


class Quantum:
    """A circuit as a layer, with its first weights drawn as ``TorchConnector`` draws them.

    Args:
        arctan: Whether the circuit's inputs are arctan(x), or x itself.
        engine, shots, observables: As for ``QuantumLayer``.
    """

    def __init__(
        self,
        circuit: Circuit,
        arctan: bool = True,
        engine: str | Engine = "exact",
        shots: int | None = None,
        observables: Iterable[Observable] | None = None,
    ) -> None:
        runs_on = make_engine(engine, shots)
        self._compiled: CompiledCircuit | Twin = CompiledCircuit(circuit, runs_on, observables)
        self._arctan = arctan

    @property
    def takes_arctan(self) -> bool:
        """Whether its inputs pass through arctan. A classical twin has no angles to bound."""
        return self._arctan and not isinstance(self._compiled, Twin)

    def initial(self, rng: np.random.Generator) -> list[np.ndarray]:
        return [rng.uniform(-1, 1, self._compiled.n_weights)]

    def __call__(self, x: Array, weights: Sequence[Array], draws: Draws) -> tuple[Array, Backward]:
        angles = arctan(x) if self.takes_arctan else x
        z, back = self._compiled.with_backward(angles, weights[0], draws.shots)

        def backward(gradient: Array, by_weight: Sequence[Array]) -> Array:
            by_angle, by_weight[0][:] = back(gradient)
            return by_angle / (1 + x**2) if self.takes_arctan else by_angle

        return z, backward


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
    generators = [Stream.INITIAL_WEIGHTS.rng(seed) for seed in seeds]
    weights = [
        [np.array(each, np.float32) for each in zip(*map(layer.initial, generators), strict=True)]
        for layer in layers
    ]
    marked = np.flatnonzero(he)
    for layer, arrays in zip(layers, weights, strict=True):
        if isinstance(layer, Dense):
            matrix, bias = arrays
            matrix[marked] *= 6**0.5
            bias[marked] = 0
    return weights


def forward(
    layers: Sequence[Layer], weights: Weights, x: Array, draws: Draws
) -> tuple[Array, list[Backward]]:
    """(members, batch, inputs) to (members, batch, outputs), and each layer's backward pass."""
    backwards = []
    for layer, arrays in zip(layers, weights, strict=True):
        # Our backward passes read what they returned, so another layer gets a copy to work on.
        x, backward = layer(x if type(layer) in (Dense, Quantum) else x * 1, arrays, draws)
        backwards.append(backward)
    return x, backwards


def predict(layers: Sequence[Layer], weights: Weights, x: np.ndarray, seed: int = 0) -> np.ndarray:
    """One trained network's outputs for rows (rows, inputs). ``seed`` draws a circuit's shots.

    It computes in float64, so that a row's outputs do not depend on the rows beside it.
    """
    draws = Draws([seed])
    draws.shots = [Stream.PREDICTION_SHOTS.rng(seed, len(x))]
    with np.errstate(all="ignore"):  # a network that diverged gives NaN
        return forward(layers, weights, x[None].astype(float), draws)[0][0]
