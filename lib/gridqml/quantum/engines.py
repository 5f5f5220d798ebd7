"""The ways to run a circuit. A new one needs one method: see ``SamplingEngine``."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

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
    exact_sampler,
    finite_rows_only,
    normal_gradient,
    sampled,
)
from gridqml.runtime.arrays import Array, ByHand, Generators

DEFAULT_SHOTS = 1024


class Readout(NamedTuple):
    """A circuit that ends in one measurement basis, and the products of Z that are read there."""

    gates: QuantumCircuit
    products: ZProducts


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
    def _compile(self, readout: Readout, angles: Angles, wires: Sequence[int]) -> ByHand:
        """The function that gives the means of one readout's products."""

    def _compile_all(
        self, readouts: Sequence[Readout], angles: Angles, wires: Sequence[int]
    ) -> list[ByHand]:
        """Functions whose outputs, side by side, are the means of all the readouts' products."""
        return [self._compile(readout, angles, wires) for readout in readouts]


class SamplingEngine(Engine):
    """An engine that only measures, as a device does. Gradients follow the parameter-shift rule."""

    @abstractmethod
    def sampler(self, gates: QuantumCircuit, products: ZProducts, wires: Sequence[int]) -> Sampler:
        """The function that runs a circuit at many sets of angles.

        That function takes finite angles (members, rows, angles) and a random generator for each
        member of a stack of models, and returns the means (members, rows, products).

        Args:
            gates: A circuit in ``basis``, with no measurements. Its parameters are the angles.
            products: For each output, the qubits whose outcomes, each ±1, are multiplied.
            wires: The device's number for each qubit, if the circuit was transpiled for one.
        """

    def _compile(self, readout: Readout, angles: Angles, wires: Sequence[int]) -> ByHand:
        sample = finite_rows_only(self.sampler(*readout, wires), len(readout.products))
        return sampled(sample, readout.gates, angles)


@dataclass(frozen=True)
class ExactEngine(Engine):
    """Our own simulator. With ``shots``, it draws counts from the exact distribution."""

    shots: int | None = None

    def __post_init__(self) -> None:
        if self.shots is not None:
            check_shots(self.shots)

    def _compile(self, readout: Readout, angles: Angles, wires: Sequence[int]) -> ByHand:
        gates, products = readout
        stages = split_stages(gates)
        if not self.shots:
            simulator = ClosedForm if has_closed_form(stages, products) else StateVector
            return simulator(stages, angles, products)
        sample = finite_rows_only(exact_sampler(stages, products, self.shots), len(products))
        gradient = None
        if has_closed_form(stages, products) and is_each_qubit(stages, products):
            gradient = normal_gradient(ShiftMoments(stages), angles, self.shots)
        return sampled(sample, gates, angles, gradient)


@dataclass(frozen=True, eq=False)
class AerEngine(SamplingEngine):
    """Counts from Qiskit Aer, under a noise model if one is given."""

    shots: int = DEFAULT_SHOTS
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

    def _compile(self, readout: Readout, angles: Angles, wires: Sequence[int]) -> ByHand:
        # Imported here because it takes seconds, and few runs need it.
        from qiskit_machine_learning.connectors import TorchConnector
        from qiskit_machine_learning.gradients import ParamShiftEstimatorGradient
        from qiskit_machine_learning.neural_networks import EstimatorQNN

        gates, products = readout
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
        return AerEngine(DEFAULT_SHOTS if shots is None else shots, noise_model)
    if noise_model is not None:
        raise ValueError(f"The {engine} engine cannot apply a noise model. Use engine='aer'.")
    if shots is not None and engine == "qiskit":
        raise ValueError("The qiskit engine never measures, so it takes no shots. Use 'aer'.")
    return ExactEngine(shots) if engine == "exact" else QiskitEngine()
