"""A circuit and its observables, made ready for an engine."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import Any

import torch
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterExpression
from scipy import sparse
from torch import Tensor

from gridqml.quantum._simulator.angles import read_angles, with_formulas
from gridqml.quantum._simulator.autograd import Backward, by_autograd, with_autograd
from gridqml.quantum._simulator.lowering import check_circuit, drop_idle_wires, lower
from gridqml.quantum.circuits import Circuit
from gridqml.quantum.engines import BASIS, Engine, Readout
from gridqml.quantum.observables import Observable, plan_measurements
from gridqml.runtime.arrays import Array, ByHand, Generators, library, like, linear_map


class CompiledCircuit:
    """The observables' means for a stack of members, each with its own inputs and weights.

    It keeps no state. With shots, each member draws from its own generator.
    """

    def __init__(
        self, circuit: Circuit, engine: Engine, observables: Iterable[Observable] | None = None
    ) -> None:
        self.circuit = Circuit(circuit[0].copy(), list(circuit[1]), list(circuit[2]))
        if observables is not None:
            observables = [observables] if isinstance(observables, Observable) else [*observables]
        self.engine, self.observables = engine, observables
        check_circuit(*self.circuit)
        narrow, wires, qubits = drop_idle_wires(self.circuit.circuit)
        bases, matrix = plan_measurements(observables, qubits)
        gates, expressions = lower(narrow, engine.basis, engine.noisy_labels)
        angles, self._formulas = read_angles(expressions, *self.circuit[1:])

        readouts = []
        for basis in bases:
            turns = basis.rotations(len(wires))
            turned = gates.compose(lower(turns, engine.basis)[0]) if turns.size() else gates
            readouts.append(Readout(turned, basis.products))
        runs = engine._compile_all(readouts, angles, wires)
        self._run: ByHand = runs[0] if observables is None else _Summed(runs, matrix)

        weights = set(self.circuit.weight_params)
        self._weight_angles = sum(not weights.isdisjoint(e.parameters) for e in expressions)
        self._all_angles, self._bases = len(expressions), len(bases)
        self.n_inputs, self.n_weights = map(len, self.circuit[1:])
        self.n_outputs, self.n_qubits = matrix.shape[0], len(wires)

    def __call__(self, inputs: Tensor, weights: Tensor, generators: Generators = ()) -> Tensor:
        """Inputs (members, batch, n) and weights (members, w) to (members, batch, outputs)."""
        self._check(inputs, weights)
        inputs = with_formulas(self._formulas, inputs, weights)
        return with_autograd(self._run, inputs, weights, generators)

    def with_backward(
        self, inputs: Array, weights: Array, generators: Generators = ()
    ) -> tuple[Array, Backward]:
        """The means without autograd, and the function that takes a gradient back to both."""
        self._check(inputs, weights)
        if not self._formulas:
            return self._run(inputs, weights, generators)
        return by_autograd(lambda x, w: self(x, w, generators), inputs, weights)

    def _check(self, inputs: Array, weights: Array) -> None:
        """Refuse wrong shapes here, since the compiled kernels would read out of bounds."""
        if inputs.shape[-1] != self.n_inputs:
            raise ValueError(f"The circuit takes {self.n_inputs} inputs, not {inputs.shape[-1]}.")
        if weights.shape != (needed := (*inputs.shape[:-2], self.n_weights)):
            raise ValueError(
                f"The weights must have the shape {needed}, not {tuple(weights.shape)}."
            )

    def circuits_per_row(self, by_weights: bool = False, by_inputs: bool = False) -> int:
        """How many circuits hardware runs for one row's outputs, and for these gradients too.

        The parameter-shift rule takes two for each gate angle that it differentiates.
        """
        shifted = self._all_angles if by_inputs else self._weight_angles * by_weights
        return self._bases * (1 + 2 * shifted)

    def unentangled(self) -> "CompiledCircuit":
        """The same without gates on several qubits."""
        return CompiledCircuit(self.circuit.unentangled(), self.engine, self.observables)

    def on(self, engine: Engine) -> "CompiledCircuit":
        """The same on another engine."""
        return CompiledCircuit(self.circuit, engine, self.observables)

    def __deepcopy__(self, memo: dict) -> "CompiledCircuit":
        return self  # it never changes

    def __reduce__(self) -> tuple[type, tuple]:
        return CompiledCircuit, (self.circuit, self.engine, self.observables)


def basic_gates(circuit: QuantumCircuit) -> tuple[QuantumCircuit, Sequence[ParameterExpression]]:
    """A circuit rewritten in the simulator's gates, and the expression behind each free angle.

    Each free angle becomes a separate parameter, in the order of the expressions. A transpiled
    circuit loses the wires that it does not use.
    """
    return lower(drop_idle_wires(circuit)[0], BASIS)


class _Summed:
    """The observables' means, as a matrix times the Pauli strings' means that the ``runs`` give."""

    def __init__(self, runs: Sequence[Any], matrix: sparse.csr_array) -> None:
        self._runs, self._sums, self._back = runs, linear_map(matrix), linear_map(matrix.T)
        self.in_torch = self._in_torch if all(hasattr(run, "in_torch") for run in runs) else None

    def __call__(self, inputs: Array, weights: Array, rngs: Generators) -> tuple[Array, Backward]:
        means, backs = zip(*(run(inputs, weights, rngs) for run in self._runs), strict=True)

        def backward(factors: Array) -> Sequence[Array]:
            by_mean = like(self._back(factors), inputs)
            if len(backs) == 1:  # the sum below would slow a small circuit
                return backs[0](by_mean)
            spans = pairwise(accumulate((each.shape[2] for each in means), initial=0))
            parts = [back(by_mean[..., a:b]) for back, (a, b) in zip(backs, spans, strict=True)]
            return [sum(each) for each in zip(*parts, strict=True)]

        return like(self._sums(library(inputs).concatenate(means, 2)), inputs), backward

    def _in_torch(self, inputs: Tensor, weights: Tensor) -> Tensor:
        means = torch.cat([run.in_torch(inputs, weights) for run in self._runs], 2)
        return like(self._sums(means), inputs)
