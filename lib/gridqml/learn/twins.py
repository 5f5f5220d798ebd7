"""The two ablations of a circuit: the same without entanglement, and its classical twin."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, Literal

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

from gridqml.learn.circuit_walk import with_circuits
from gridqml.quantum import FidelityKernel
from gridqml.quantum.compiled import CompiledCircuit
from gridqml.runtime.arrays import Array, Constants, Generators, library, like, linear_map, take

Ablation = Literal["unentangled", "classical twin"]
"""A circuit without its gates on several qubits, or a classical part of its size in its place."""


def rbf(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """exp(−‖a − b‖² / 2), which is the classical twin of a fidelity kernel."""
    return rbf_kernel(a, b, gamma=0.5)


class Twin:
    """A classical stand-in for a ``CompiledCircuit``, with as many inputs, outputs and weights.

    Each output is the tanh of a weighted sum of a few neighbouring inputs. The number of weights is
    rounded up, so that every output has as many, and every input is used.

    Attributes:
        sources: The input that each weight multiplies (terms, outputs).
    """

    def __init__(self, n_inputs: int, n_outputs: int, n_weights: int) -> None:
        terms = max(1, math.ceil(max(n_weights, n_inputs) / n_outputs))
        places = np.arange(terms * n_outputs).reshape(terms, n_outputs)
        self.sources = (places - places // n_inputs) % n_inputs
        self.n_inputs, self.n_outputs, self.n_weights = n_inputs, n_outputs, places.size
        self._flat_sources = Constants(flat := self.sources.ravel())
        self._sum_by_input = linear_map(sparse.eye_array(n_inputs, format="csc")[:, flat])

    def __call__(self, inputs: Array, weights: Array, generators: Generators = ()) -> Array:
        """Inputs (..., batch, n) and weights (..., w) to outputs (..., batch, outputs)."""
        return self.with_backward(inputs, weights)[0]

    def with_backward(
        self, inputs: Array, weights: Array, generators: Generators = ()
    ) -> tuple[Array, Callable[[Array], Sequence[Array]]]:
        """The outputs, and the function that takes their gradient back to inputs and weights."""
        rows, shape = inputs.shape[:-1], self.sources.shape
        taken = take(inputs, self._flat_sources.like(inputs)[0], len(rows)).reshape(*rows, *shape)
        factors = weights.reshape(*weights.shape[:-1], 1, *shape)
        outputs = library(inputs).tanh((taken * factors).sum(-2))

        def backward(gradient: Array) -> Sequence[Array]:
            by_sum = (gradient * (1 - outputs**2))[..., None, :]
            by_input = self._sum_by_input((by_sum * factors).reshape(*rows, -1))
            return like(by_input, inputs), (by_sum * taken).sum(-3).reshape(weights.shape)

        return outputs, backward

    def circuits_per_row(self, by_weights: bool = False, by_inputs: bool = False) -> int:
        return 0

    def __reduce__(self) -> tuple[type, tuple]:
        return Twin, (self.n_inputs, self.n_outputs, self.n_weights)


def ablate(model: Any, ablation: Ablation | None) -> Any:
    """A copy of some layers, a circuit or a kernel, with that ablation of each circuit."""
    if ablation is None:
        return model
    return with_circuits(model, _unentangled if ablation == "unentangled" else _twin)


@lru_cache(maxsize=16)  # every fit of a model asks again, and a wide circuit compiles slowly
def _unentangled(circuit: CompiledCircuit | FidelityKernel) -> CompiledCircuit | FidelityKernel:
    """It keeps its engine, and so its shots and its noise."""
    if isinstance(circuit, FidelityKernel):
        return FidelityKernel(circuit.feature_map.unentangled(), circuit.device, circuit.engine)
    return circuit.unentangled()


def _twin(circuit: CompiledCircuit | FidelityKernel) -> Twin | Callable:
    if isinstance(circuit, FidelityKernel):
        return rbf
    return Twin(circuit.n_inputs, circuit.n_outputs, circuit.n_weights)
