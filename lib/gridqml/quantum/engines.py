"""The three ways to run a circuit, behind one signature."""

from collections.abc import Callable, Sequence
from numbers import Integral

import numpy as np
import torch
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.primitives import StatevectorEstimator
from qiskit.quantum_info import SparsePauliOp
from qiskit_aer.noise import NoiseModel
from torch import Tensor

from gridqml.quantum.aer import aer_basis, aer_sampler
from gridqml.quantum.angles import Angles, check_circuit, lower
from gridqml.quantum.arrays import ByHand, Generators, WithAutograd, to_numpy
from gridqml.quantum.closed_form import ClosedForm, has_closed_form
from gridqml.quantum.shots import count_sampler, measured, normal_gradient, shift_gradient
from gridqml.quantum.stages import BASIS, split_stages
from gridqml.quantum.statevector import StateVector, check_width

ENGINES = ("exact", "aer", "qiskit")
AER_SHOTS = 1024


class Engine:
    """A circuit compiled for a stack of members. ``QuantumLayer`` describes the arguments.

    It keeps no state. With shots, each member draws from its own generator.
    """

    def __init__(
        self,
        circuit: QuantumCircuit,
        input_params: Sequence[Parameter],
        weight_params: Sequence[Parameter],
        engine: str = "exact",
        shots: int | None = None,
        noise_model: NoiseModel | None = None,
    ) -> None:
        _check_options(engine, shots, noise_model)
        check_circuit(circuit, input_params, weight_params)
        self._arguments = circuit.copy(), input_params, weight_params, engine, shots, noise_model
        gates, expressions = lower(circuit, aer_basis(noise_model) if engine == "aer" else BASIS)
        self._angles = Angles(expressions, [*input_params, *weight_params])
        self._by_hand: ByHand | None = None
        self._in_torch: Callable[[Tensor], Tensor]  # angles (rows, angles) to (rows, qubits)

        if engine == "qiskit":
            self._in_torch = _estimator_qnn(gates)
        elif engine == "aer":
            sample = aer_sampler(gates, shots or AER_SHOTS, noise_model)
            self._by_hand = measured(sample, shift_gradient(gates, sample))
        elif has_closed_form(stages := split_stages(gates)):
            self._by_hand = closed_form = ClosedForm(stages)
            if shots:
                sample = count_sampler(StateVector(stages), shots)
                self._by_hand = measured(sample, normal_gradient(closed_form, shots))
        else:
            self._in_torch = simulator = StateVector(stages)
            if shots:
                sample = count_sampler(simulator, shots)
                self._by_hand = measured(sample, shift_gradient(gates, sample))

    def __call__(self, inputs: Tensor, weights: Tensor, generators: Generators = ()) -> Tensor:
        """Inputs (members, batch, n) and weights (members, w) to ⟨Z⟩ (members, batch, qubits)."""
        angles = self._angles(inputs, weights)
        if self._by_hand:
            return WithAutograd.apply(angles, self._by_hand, generators)
        return self._in_torch(angles.flatten(0, 1)).unflatten(0, angles.shape[:2])

    def with_backward(
        self, inputs: np.ndarray, weights: np.ndarray, generators: Generators = ()
    ) -> tuple[np.ndarray, Callable[[np.ndarray], Sequence[np.ndarray]]]:
        """The same on numpy arrays, with the function that takes a gradient at ⟨Z⟩ back to both."""
        if self._by_hand and self._angles.linear:
            z, back = self._by_hand(self._angles(inputs, weights), generators)
            return z, lambda factors: self._angles.backward(back(factors), inputs.shape[2])
        x, w = (torch.from_numpy(array).requires_grad_() for array in (inputs, weights))
        with torch.enable_grad():
            result = self(x, w, generators)
        return to_numpy(result), lambda factors: [
            slope.numpy() for slope in torch.autograd.grad(result, (x, w), torch.tensor(factors))
        ]

    def __reduce__(self) -> tuple[type, tuple]:
        return Engine, self._arguments


def _check_options(engine: str, shots: int | None, noise_model: NoiseModel | None) -> None:
    if engine not in ENGINES:
        raise ValueError(f"Unknown engine {engine!r}. The engines are: {', '.join(ENGINES)}.")
    if shots is not None and (not isinstance(shots, Integral) or shots is True or shots < 1):
        raise ValueError(f"shots must be a whole number of 1 or more, or None, not {shots!r}.")
    if noise_model is not None and engine != "aer":
        raise ValueError(f"The {engine} engine cannot apply a noise model. Use engine='aer'.")
    if shots is not None and engine == "qiskit":
        raise ValueError("The qiskit engine never measures, so it takes no shots. Use 'aer'.")


def _estimator_qnn(circuit: QuantumCircuit) -> Callable[[Tensor], Tensor]:
    """Qiskit Machine Learning's network, with each gate's angle as one of its inputs."""
    # Imported here because it takes seconds, and few runs need it.
    from qiskit_machine_learning.connectors import TorchConnector
    from qiskit_machine_learning.gradients import ParamShiftEstimatorGradient
    from qiskit_machine_learning.neural_networks import EstimatorQNN

    n = circuit.num_qubits
    check_width(n)
    estimator = StatevectorEstimator()
    network = EstimatorQNN(
        circuit=circuit,
        estimator=estimator,
        gradient=ParamShiftEstimatorGradient(estimator),
        observables=[SparsePauliOp.from_sparse_list([("Z", [q], 1)], n) for q in range(n)],
        input_params=list(circuit.parameters),
        weight_params=[],
        input_gradients=True,  # off by default, and then nothing before the circuit trains
        default_precision=0.0,  # anything else adds Gaussian noise
    )
    connector = TorchConnector(network)
    return lambda angles: connector(angles).reshape(len(angles), n).to(angles)
