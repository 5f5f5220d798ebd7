"""The ways to run a circuit. A new one needs one method: see ``SamplingEngine``."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from qiskit import QuantumCircuit
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.primitives import StatevectorEstimator
from qiskit.quantum_info import SparsePauliOp
from qiskit_aer.noise import NoiseModel
from torch import Tensor

from gridqml.choices import check_choice
from gridqml.quantum._simulator.angles import Angles
from gridqml.quantum._simulator.autograd import by_autograd
from gridqml.quantum._simulator.closed_form import (
    ClosedForm,
    ShiftMoments,
    has_closed_form,
    is_each_qubit,
)
from gridqml.quantum._simulator.stages import BASIS, ZProducts, split_stages
from gridqml.quantum._simulator.statevector import StateVector, check_width
from gridqml.quantum.aer import aer_sampler
from gridqml.quantum.shots import (
    Sampler,
    check_shots,
    count_sampler,
    finite_rows_only,
    measured,
    normal_gradient,
    shift_gradient,
)
from gridqml.runtime.arrays import Array, ByHand, Generators

AER_SHOTS = 1024


class Engine(ABC):
    """Gives the means of products of Z on a circuit, and their gradients."""

    @property
    def basis(self) -> Sequence[str]:
        """The names of the gates that it runs. A circuit is first rewritten in these."""
        return BASIS

    @property
    def noisy_labels(self) -> Sequence[str]:
        """The labels of gates to which it attaches noise, which must survive that rewriting."""
        return ()

    @abstractmethod
    def _differentiable(
        self, gates: QuantumCircuit, angles: Angles, products: ZProducts, wires: Sequence[int]
    ) -> ByHand: ...

    def _measuring(
        self, ways: Sequence[tuple[QuantumCircuit, ZProducts]], angles: Angles, wires: Sequence[int]
    ) -> list[tuple[ByHand, int]]:
        """The functions that together give every way's means, each with how many it gives."""
        return [(self._differentiable(gates, angles, own, wires), len(own)) for gates, own in ways]


class SamplingEngine(Engine):
    """An engine that only measures, as a device does. Gradients follow the parameter-shift rule."""

    @abstractmethod
    def sampler(self, gates: QuantumCircuit, products: ZProducts, wires: Sequence[int]) -> Sampler:
        """The function that runs a circuit at many sets of angles.

        Args:
            gates: A circuit in ``basis``, with no measurements. Its parameters are the angles.
            products: For each output, the qubits whose outcomes, each ±1, are multiplied.
            wires: The device's number for each qubit, if the circuit was transpiled for one.
        """

    def _differentiable(
        self, gates: QuantumCircuit, angles: Angles, products: ZProducts, wires: Sequence[int]
    ) -> ByHand:
        sample = finite_rows_only(self.sampler(gates, products, wires), len(products))
        return measured(angles, sample, shift_gradient(gates, angles, sample))


@dataclass(frozen=True)
class ExactEngine(Engine):
    """Our own simulator. With ``shots``, it draws counts from the exact distribution."""

    shots: int | None = None

    def __post_init__(self) -> None:
        if self.shots is not None:
            check_shots(self.shots)

    def _differentiable(
        self, gates: QuantumCircuit, angles: Angles, products: ZProducts, wires: Sequence[int]
    ) -> ByHand:
        stages = split_stages(gates)
        if not self.shots:
            simulator = ClosedForm if has_closed_form(stages, products) else StateVector
            return simulator(stages, angles, products)
        sample = finite_rows_only(count_sampler(stages, products, self.shots), len(products))
        if has_closed_form(stages, products) and is_each_qubit(stages, products):
            gradient = normal_gradient(ShiftMoments(stages), angles, self.shots)
            return measured(angles, sample, gradient)
        return measured(angles, sample, shift_gradient(gates, angles, sample))


@dataclass(frozen=True, eq=False)
class AerEngine(SamplingEngine):
    """Counts from Qiskit Aer, under a noise model if one is given."""

    shots: int = AER_SHOTS
    noise_model: NoiseModel | None = None

    def __post_init__(self) -> None:
        check_shots(self.shots)
        if not isinstance(self.noise_model, NoiseModel | None):
            raise ValueError(
                "noise_model must be None or an Aer NoiseModel, as hardware_noise makes one, not "
                f"{self.noise_model!r:.80}."
            )

    @property
    def basis(self) -> Sequence[str]:
        """Aer adds noise only to the gates that the noise model names, so those are kept."""
        if self.noise_model is None:
            return BASIS
        known = {*get_standard_gate_name_mapping(), "unitary"}
        return sorted({*self.noise_model.basis_gates, "delay"} & known)

    @property
    def noisy_labels(self) -> Sequence[str]:
        return self.noise_model.noise_instructions if self.noise_model else ()

    def sampler(self, gates: QuantumCircuit, products: ZProducts, wires: Sequence[int]) -> Sampler:
        return aer_sampler(gates, products, self.shots, self.noise_model, wires)


@dataclass(frozen=True)
class QiskitEngine(Engine):
    """Qiskit Machine Learning's ``EstimatorQNN`` in a ``TorchConnector``: slow, and independent."""

    def _differentiable(
        self, gates: QuantumCircuit, angles: Angles, products: ZProducts, wires: Sequence[int]
    ) -> ByHand:
        # Imported here because it takes seconds, and few runs need it.
        from qiskit_machine_learning.connectors import TorchConnector
        from qiskit_machine_learning.gradients import ParamShiftEstimatorGradient
        from qiskit_machine_learning.neural_networks import EstimatorQNN

        check_width(n := gates.num_qubits)
        estimator = StatevectorEstimator()
        network = EstimatorQNN(
            circuit=gates,
            estimator=estimator,
            gradient=ParamShiftEstimatorGradient(estimator),
            observables=[
                SparsePauliOp.from_sparse_list([("Z" * len(q), q, 1)], n) for q in products
            ],
            input_params=list(gates.parameters),
            weight_params=[],
            input_gradients=True,  # off by default, and then nothing before the circuit trains
            default_precision=0.0,  # anything else adds Gaussian noise
        )
        connector = TorchConnector(network)

        def through(turns: Tensor) -> Tensor:
            z = connector(turns.nan_to_num(0, 0, 0).flatten(0, 1).cpu())  # Qiskit binds no NaN
            one_or_nan = 1 + 0 * turns.sum(2, keepdim=True)
            return z.reshape(*turns.shape[:2], len(products)).to(turns) * one_or_nan

        def run(inputs: Array, weights: Array, _: Generators) -> tuple[Array, Callable]:
            z, back = by_autograd(through, angles(inputs, weights))
            return z, lambda factors: angles.to_parameters(back(factors)[0], inputs)

        return run


def make_engine(
    engine: str | Engine, shots: int | None = None, noise_model: NoiseModel | None = None
) -> Engine:
    """The engine of this name, with these options. An engine that is given stays as it is."""
    if isinstance(engine, Engine):
        if shots is not None or noise_model is not None:
            raise ValueError("Give shots and a noise model to the engine itself.")
        return engine
    check_choice("engine", engine, ("exact", "aer", "qiskit"))
    if engine == "aer":
        return AerEngine(AER_SHOTS if shots is None else shots, noise_model)
    if noise_model is not None:
        raise ValueError(f"The {engine} engine cannot apply a noise model. Use engine='aer'.")
    if shots is not None and engine == "qiskit":
        raise ValueError("The qiskit engine never measures, so it takes no shots. Use 'aer'.")
    return ExactEngine(shots) if engine == "exact" else QiskitEngine()
