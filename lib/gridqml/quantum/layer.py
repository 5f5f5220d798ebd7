"""A Qiskit circuit as a torch layer."""

from collections.abc import Iterable

import numpy as np
import torch
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.providers import BackendV2
from qiskit_aer.noise import NoiseModel
from torch import Tensor

from gridqml.quantum.circuits import Circuit
from gridqml.quantum.compiled import CompiledCircuit
from gridqml.quantum.devices.device import Device
from gridqml.quantum.devices.device_engine import device_engine
from gridqml.quantum.engines import Engine, make_engine
from gridqml.quantum.observables import Observable


class QuantumLayer(torch.nn.Module):
    """Maps inputs (batch, inputs) to the means of observables (batch, outputs).

    Args:
        circuit: Any unitary circuit. It may hold library blocks and parameter expressions, and
            use one parameter in several gates. If it was transpiled, the outputs follow its own
            qubits, and not the device's wires.
        input_params: The parameters that take the columns of the input, in that order.
        weight_params: The parameters that are trained, in the order of ``weight``.
        engine: ``exact`` is our fast simulator. ``aer`` takes real counts from Qiskit Aer.
            ``qiskit`` is ``EstimatorQNN`` in a ``TorchConnector``. Or give an ``Engine``.
        shots: Measurements per circuit. With None, ``exact`` and ``qiskit`` give the exact mean,
            and ``aer`` takes 1,024. With shots, gradients follow the parameter-shift rule.
        noise_model: For ``aer`` only.
        seed: Repeats the first weights and the whole sequence of samples. With None, it is
            drawn from torch's global generator.
        observables: One for each output: a Pauli string such as ``"IZZ"``, whose last letter is
            on qubit 0, or a ``SparsePauliOp``. With None, they are Z on qubit 0, 1, and so on.
        backend: In place of an engine: any ``BackendV2``, a name such as ``fake_boston``, or a
            ``Device``. The circuit is transpiled for it once, and takes 1,024 shots unless given.
        qpu_seconds: The most that this layer may ever take of a real machine. Without it, a
            backend that is not known to be local is refused.

    Attributes:
        weight: The weights, in float64, at first uniform on [-1, 1] as in ``TorchConnector``.
            The output has the input's floating-point type. ``to("cuda")`` moves the layer to a GPU.
    """

    def __init__(
        self,
        circuit: QuantumCircuit,
        input_params: Iterable[Parameter],
        weight_params: Iterable[Parameter],
        engine: str | Engine = "exact",
        shots: int | None = None,
        noise_model: NoiseModel | None = None,
        seed: int | None = None,
        observables: Iterable[Observable] | None = None,
        backend: BackendV2 | Device | str | None = None,
        qpu_seconds: float = 0,
    ) -> None:
        super().__init__()
        inputs, weights = list(input_params), list(weight_params)
        if backend is None:
            runs_on = make_engine(engine, shots, noise_model)
        elif engine != "exact" or noise_model is not None:
            raise ValueError("A backend has its own noise, and takes no engine and no noise_model.")
        else:
            runs_on = device_engine(backend, shots, qpu_seconds)
        self._compiled = CompiledCircuit(Circuit(circuit, inputs, weights), runs_on, observables)
        self.in_features, self.out_features = len(inputs), self._compiled.n_outputs
        self._rng = np.random.default_rng(int(torch.randint(2**62, ())) if seed is None else seed)
        self.weight = torch.nn.Parameter(torch.from_numpy(self._rng.uniform(-1, 1, len(weights))))

    def forward(self, inputs: Tensor) -> Tensor:
        if inputs.shape[-1:] != (self.in_features,):
            raise ValueError(
                f"The layer takes inputs of shape (batch, {self.in_features}), "
                f"not {tuple(inputs.shape)}."
            )
        batch = inputs.shape[:-1]
        dtype = inputs.dtype if inputs.is_floating_point() else self.weight.dtype
        if batch.numel() == 0:
            return inputs.new_zeros(*batch, self.out_features, dtype=dtype)
        if len(batch) != 1:
            rows = inputs.reshape(batch.numel(), self.in_features)
            return self.forward(rows).reshape(*batch, self.out_features)
        return self._compiled(inputs.double(), self.weight.double(), [self._rng]).to(dtype)
