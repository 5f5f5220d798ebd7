"""Any torch module as a regressor, trained on the same batches as our own networks."""

import copy
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import Module

from gridqml.learn.layers import Twin
from gridqml.learn.networks import AdamModel, CircuitCost, ScaledRegressor, Scaling, standardise
from gridqml.learn.trainer import check_outputs
from gridqml.quantum import QuantumLayer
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

    def scaling(self, x: np.ndarray, y: np.ndarray) -> Scaling:
        return standardise(x, y) if self.standardised else Scaling()

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Train on features (rows, columns) and their targets."""
        arrays = self._training_arrays(X, y)
        x, targets, factor = (to_tensor(a.astype(np.float32), self.device) for a in arrays)
        schedule, curve = self._start(len(x)), []
        with torch.random.fork_rng(), torch.enable_grad():
            torch.manual_seed(self.seed_)
            module = self._ablated(self._build(x.shape[1], targets.shape[1])).float().to(x.device)
            self._per_row = _count_circuits(copy.deepcopy(module), x[:2])
            adam = torch.optim.Adam(
                module.train().parameters(), self.learning_rate, weight_decay=self.weight_decay
            )
            rates = schedule.rates(len(x))
            for (order,) in schedule.orders([self.seed_], [len(x)]):
                total = 0.0
                for rows in to_tensor(order, self.device).split(self.batch_size):
                    check_outputs(outputs := module(x[rows]), targets[rows])
                    loss = (outputs * factor - targets[rows]).square().mean()
                    adam.zero_grad()
                    loss.backward()
                    adam.param_groups[0]["lr"] = self.learning_rate * next(rates)
                    adam.step()
                    total += loss.item() * len(rows)
                curve.append(total / len(order))
        self.module_, self.loss_curve_ = module.cpu().eval(), np.array(curve)
        return self

    def holds_circuit(self, n_in: int, n_out: int) -> bool:
        """Whether it has a ``QuantumLayer``, for so many features and targets."""
        with torch.random.fork_rng():
            return any(isinstance(m, QuantumLayer) for m in self._build(n_in, n_out).modules())

    def circuit_cost(self) -> CircuitCost:
        """What its ``QuantumLayer`` modules would cost on hardware, once it is fitted."""
        return CircuitCost(self.rows_seen_ * self._per_row.to_train, self._per_row.per_case)

    def _build(self, n_in: int, n_out: int) -> Module:
        given = self.module
        built = given if isinstance(given, Module) else given(n_in, n_out)
        if not isinstance(built, Module):
            raise ValueError(f"module must give a torch.nn.Module, not {built!r:.80}.")
        # Even a function may hand out the same layers every time, and no fit may see another's.
        return copy.deepcopy(built)

    def _ablated(self, module: Module) -> Module:
        if self.ablation and isinstance(module, QuantumLayer):
            if self.ablation == "classical twin":
                return _TwinModule(module)
            module._compiled = module._compiled.unentangled()
        elif self.ablation:
            for name, child in list(module._modules.items()):
                module.register_module(name, None if child is None else self._ablated(child))
        return module

    def _outputs(self, x: np.ndarray) -> np.ndarray:
        with torch.no_grad():  # on a copy, so that a circuit draws the same shots every time
            return to_numpy(copy.deepcopy(self.module_)(to_tensor(x).float()))


class _TwinModule(Module):
    """``Twin``, for a ``QuantumLayer``."""

    def __init__(self, layer: QuantumLayer) -> None:
        super().__init__()
        self.in_features, self.out_features = layer.in_features, layer.out_features
        sources = Twin(layer.in_features, layer.out_features, len(layer.weight)).sources
        self.register_buffer("sources", torch.from_numpy(sources))
        self.weight = torch.nn.Parameter(2 * torch.rand(sources.shape) - 1)

    def forward(self, x: Tensor) -> Tensor:
        return (x[..., self.get_buffer("sources")] * self.weight).sum(-2).tanh()


def _count_circuits(module: Module, x: Tensor) -> CircuitCost:
    """The circuits for one row in training and in prediction, from a pass through the module."""
    counts = np.zeros(2)

    def count(layer: QuantumLayer, arguments: tuple[Tensor, ...], outputs: Tensor) -> None:
        gradients = layer.weight.requires_grad, any(each.requires_grad for each in arguments)
        per_row = layer._compiled.circuits_per_row(*gradients), layer._compiled.circuits_per_row()
        counts[:] += np.multiply(per_row, outputs.shape[:-1].numel() / len(x))

    circuits = [layer for layer in module.modules() if isinstance(layer, QuantumLayer)]
    for layer in circuits:
        layer.register_forward_hook(count)
    if circuits:
        module.eval()(x)
    return CircuitCost(*counts.tolist())
