"""Any torch module as a regressor, trained on the same batches as our own networks."""

import copy
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import Module

from gridqml.learn.adam_models import AdamModel, CircuitCost, ScaledRegressor
from gridqml.learn.circuit_walk import parts_of
from gridqml.learn.trainer import check_outputs
from gridqml.learn.twins import Twin, ablate
from gridqml.quantum import QuantumLayer
from gridqml.quantum.compiled import CompiledCircuit
from gridqml.runtime import Stream
from gridqml.runtime.arrays import to_numpy, to_tensor


@dataclass(eq=False, repr=False)
class TorchRegressor(ScaledRegressor, AdamModel):
    """A torch module, trained by ``torch.optim.Adam`` on the mean squared error, in float32.

    Args:
        module: A function from the numbers of features and targets to a new module. It is called
            under ``random_state``, which so draws the first weights. A module that is given in its
            place is copied, with the weights that it has.
        standardised: Whether features and targets are standardised on the training rows.

    Attributes:
        module_: The trained module, on the CPU and in evaluation mode.
    """

    module: Callable[[int, int], Module] | Module
    _: KW_ONLY
    standardised: bool = True
    learning_rate: float = 1e-2
    weight_decay: float = 0.0
    epochs: int = field(default=200, repr=False)

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Train on features (rows, columns) and their targets."""
        arrays = self._training_arrays(X, y)
        x, targets, factor = (to_tensor(a.astype(np.float32), self.device) for a in arrays)
        schedule, curve = self._start(len(x)), []
        with torch.random.fork_rng(), torch.enable_grad():
            module = self._new_module(x, targets.shape[1])
            # Batch normalisation cannot train on a last batch of one row.
            least = 1 + any(isinstance(m, torch.nn.BatchNorm1d) for m in module.train().modules())
            adam = torch.optim.Adam(
                module.parameters(), self.learning_rate, weight_decay=self.weight_decay
            )
            rates = schedule.rates(len(x))
            for (order,) in schedule.orders([self.seed_], [len(x)]):
                total = 0.0
                for rows in to_tensor(order, self.device).split(self.batch_size):
                    adam.param_groups[0]["lr"] = self.learning_rate * next(rates)
                    if len(rows) < min(least, self.batch_size):
                        continue
                    check_outputs(outputs := module(x[rows]), targets[rows])
                    loss = (outputs * factor - targets[rows]).square().mean()
                    adam.zero_grad()
                    loss.backward()
                    adam.step()
                    total += loss.item() * len(rows)
                curve.append(total / len(order))
        self.module_, self.loss_curve_ = module.cpu().eval(), np.array(curve)
        return self

    def holds_circuit(self, n_in: int, n_out: int) -> bool:
        """Whether it has a ``QuantumLayer``, for so many features and targets."""
        with torch.random.fork_rng():
            return bool(parts_of(self._build(n_in, n_out), QuantumLayer))

    def circuit_cost(self) -> CircuitCost:
        """What its ``QuantumLayer`` modules would cost on hardware, once it is fitted."""
        return CircuitCost(self.rows_seen_ * self._per_row.to_train, self._per_row.per_case)

    def _build(self, n_in: int, n_out: int) -> Module:
        built = self.module if isinstance(self.module, Module) else self.module(n_in, n_out)
        if not isinstance(built, Module):
            raise ValueError(f"module must give a torch.nn.Module, not {built!r:.80}.")
        return built

    def _new_module(self, x: Tensor, n_out: int) -> Module:
        """A module that no other fit shares, with its ablation. Also counts its circuits."""
        other = self._build(x.shape[1], n_out)
        torch.manual_seed(self.seed_)
        module = self._build(x.shape[1], n_out)
        if {*module.parameters()} & {*other.parameters()}:
            module = copy.deepcopy(module)
        for layer in parts_of(module, QuantumLayer):
            layer._compiled = ablate(layer._compiled, self.ablation)
            if isinstance(twin := layer._compiled, Twin):
                layer.weight = torch.nn.Parameter(2 * torch.rand(twin.n_weights) - 1)
        self._per_row, outputs = _count_circuits(module.float().to(x.device).eval(), x[:2])
        if _weights_behind(outputs) - {*module.parameters()}:
            raise ValueError(
                "The module uses weights that are not among its parameters, as a copy does whose "
                "lambda still uses the original's layers. Give a function that builds it all anew."
            )
        return module

    def _outputs(self, x: np.ndarray) -> np.ndarray:
        # The same rows get the same shots.
        for k, layer in enumerate(parts_of(self.module_, QuantumLayer)):
            layer._rng = Stream.PREDICTION_SHOTS.rng(self.seed_, len(x), k)
        with torch.no_grad():
            return to_numpy(self.module_(to_tensor(x).float()))


def _weights_behind(outputs: Tensor) -> set[Tensor]:
    """The parameters that these outputs were computed from."""
    nodes: list[Any] = [outputs.grad_fn]
    seen = {*nodes}
    for node in nodes:
        earlier = {each for each, _ in getattr(node, "next_functions", ())} - seen
        nodes += earlier
        seen |= earlier
    leaves = (getattr(node, "variable", None) for node in nodes)
    return {leaf for leaf in leaves if isinstance(leaf, torch.nn.Parameter)}


def _count_circuits(module: Module, x: Tensor) -> tuple[CircuitCost, Tensor]:
    """The circuits for one row in training and in prediction, and the outputs of that pass."""
    counts = np.zeros(2)
    circuits = {layer: layer._compiled for layer in parts_of(module, QuantumLayer)}

    def counting(circuit: CompiledCircuit, inputs: Tensor, weights: Tensor, rngs: Any) -> Tensor:
        to_train = circuit.circuits_per_row(weights.requires_grad, inputs.requires_grad)
        counts[:] += np.multiply([to_train, circuit.circuits_per_row()], len(inputs) / len(x))
        return circuit(inputs, weights, rngs)

    for layer, circuit in circuits.items():
        layer._compiled = partial(counting, circuit)
    outputs = module(x)
    for layer, circuit in circuits.items():
        layer._compiled = circuit
    return CircuitCost(*counts.tolist()), outputs
