"""The three ways to run a circuit, behind one signature."""

from collections.abc import Callable, Sequence
from numbers import Integral

from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.primitives import StatevectorEstimator
from qiskit.quantum_info import SparsePauliOp
from qiskit_aer.noise import NoiseModel
from torch import Tensor

from gridqml.quantum.aer import aer_basis, aer_sampler
from gridqml.quantum.angles import Angles, read_angles, to_parameters, with_formulas
from gridqml.quantum.arrays import Array, ByHand, Generators, library
from gridqml.quantum.autograd import WithAutograd, by_autograd
from gridqml.quantum.closed_form import ClosedForm, has_closed_form
from gridqml.quantum.lowering import check_circuit, lower, own_qubits
from gridqml.quantum.shots import count_sampler, measured, normal_gradient, shift_gradient
from gridqml.quantum.stages import BASIS, split_stages
from gridqml.quantum.statevector import StateVector, check_width

ENGINES = ("exact", "aer", "qiskit")
AER_SHOTS = 1024


class Engine:
    """A circuit compiled for a stack of members. ``QuantumLayer`` describes the arguments.

    It keeps no state. With shots, each member draws from its own generator.

    Attributes:
        n_outputs: The circuit's qubits or, if it was transpiled, those that it had before.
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
        circuit, wires, self.n_outputs = own_qubits(circuit)
        basis = aer_basis(noise_model) if engine == "aer" else BASIS
        gates, expressions = lower(
            circuit, basis, noise_model.noise_instructions if noise_model else ()
        )
        angles, self._formulas = read_angles(expressions, input_params, weight_params)
        self._run: ByHand
        if engine == "qiskit":
            self._run = _estimator_qnn(gates, angles)
        elif engine == "aer":
            sample = aer_sampler(gates, shots or AER_SHOTS, noise_model, wires)
            self._run = measured(angles, sample, shift_gradient(gates, angles, sample))
        elif not shots:
            stages = split_stages(gates)
            self._run = (ClosedForm if has_closed_form(stages) else StateVector)(stages, angles)
        else:
            sample = count_sampler(stages := split_stages(gates), shots)
            if has_closed_form(stages):
                gradient = normal_gradient(ClosedForm(stages, angles), shots)
            else:
                gradient = shift_gradient(gates, angles, sample)
            self._run = measured(angles, sample, gradient)
        if self.n_outputs < len(wires):
            self._run = _without_ancillas(self._run, self.n_outputs)

    def __call__(self, inputs: Tensor, weights: Tensor, generators: Generators = ()) -> Tensor:
        """Inputs (members, batch, n) and weights (members, w) to ⟨Z⟩ (members, batch, qubits)."""
        inputs = with_formulas(self._formulas, inputs, weights)
        return WithAutograd.apply(inputs, weights, self._run, generators)

    def with_backward(
        self, inputs: Array, weights: Array, generators: Generators = ()
    ) -> tuple[Array, Callable[[Array], Sequence[Array]]]:
        """The same with no autograd, and the function that takes a gradient at ⟨Z⟩ back to both."""
        if not self._formulas:
            return self._run(inputs, weights, generators)
        return by_autograd(lambda x, w: self(x, w, generators), inputs, weights)

    def __reduce__(self) -> tuple[type, tuple]:
        return Engine, self._arguments


def _without_ancillas(run: ByHand, outputs: int) -> ByHand:
    """Leaves out the wires that a transpiled circuit only passes through."""

    def narrowed(inputs: Array, weights: Array, generators: Generators) -> tuple[Array, Callable]:
        z, back = run(inputs, weights, generators)

        def padded(gradient: Array) -> Sequence[Array]:
            return back(library(z).concatenate([gradient, 0 * z[..., outputs:]], -1))

        return z[..., :outputs], padded

    return narrowed


def _check_options(engine: str, shots: int | None, noise_model: NoiseModel | None) -> None:
    if engine not in ENGINES:
        raise ValueError(f"Unknown engine {engine!r}. The engines are: {', '.join(ENGINES)}.")
    if shots is not None and (not isinstance(shots, Integral) or shots is True or shots < 1):
        raise ValueError(f"shots must be a whole number of 1 or more, or None, not {shots!r}.")
    if noise_model is not None and engine != "aer":
        raise ValueError(f"The {engine} engine cannot apply a noise model. Use engine='aer'.")
    if shots is not None and engine == "qiskit":
        raise ValueError("The qiskit engine never measures, so it takes no shots. Use 'aer'.")


def _estimator_qnn(circuit: QuantumCircuit, angles: Angles) -> ByHand:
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

    def through(turns: Tensor) -> Tensor:
        z = connector(turns.flatten(0, 1).cpu())
        return z.reshape(*turns.shape[:2], n).to(turns)

    def run(inputs: Array, weights: Array, _: Generators) -> tuple[Array, Callable]:
        z, back = by_autograd(through, angles.for_every_row(inputs, weights))
        return z, lambda factors: to_parameters([(angles, back(factors)[0])], inputs, weights)

    return run
