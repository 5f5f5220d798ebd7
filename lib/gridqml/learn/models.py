"""The models that stand in for a power flow: a row of loads in, a row of voltages out."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Literal, NamedTuple, get_args

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gridqml.grid import Dataset
from gridqml.learn.layers import Dense, Layer, Quantum, hidden
from gridqml.learn.regressors import Huber
from gridqml.quantum import power_flow_circuit

RANGE_MARGIN = 0.1
"""What the QNN's output range adds at each end of the training rows' range, as a share of it."""


Inputs = Literal["per unit", "min-max", "standardised"]
"""How a network sees the loads: as they are, from 0 to 1, or with mean 0 and deviation 1."""


def hidden_widths(width: int) -> tuple[int, int]:
    """As wide as the input, and twice that, as in the paper, but no wider than on its 33 buses."""
    return min(width, 64), min(2 * width, 128)


class Scaling(NamedTuple):
    """A network sees (x − x_shift) / x_scale, and predicts y_shift + y_scale · its output.

    It trains on the MSE in pu and degrees, as in the paper, or else with ``scaled_loss`` on that
    of its own outputs, in which magnitudes count as much as angles.
    """

    x_shift: np.ndarray | float = 0.0
    x_scale: np.ndarray | float = 1.0
    y_shift: np.ndarray | float = 0.0
    y_scale: np.ndarray | float = 1.0
    scaled_loss: bool = False


class Network(ABC):
    """A model that Adam trains. Subclasses are frozen dataclasses."""

    name: str

    @abstractmethod
    def layers(self, width: int) -> list[Layer]:
        """The layers, for ``width`` features and as many outputs."""

    @abstractmethod
    def scaling(self, dataset: Dataset) -> Scaling:
        """Fixed maps around the layers, from the training rows alone."""

    def kind(self) -> Hashable:
        """Networks of one kind have the same layers and the same loss, and train in one stack."""
        return self


@dataclass(frozen=True)
class NN(Network):
    """ReLU layers. The first and last hidden ones are as wide as the input, the rest twice that.

    The paper's network is not ``standardised``: it sees per unit, and predicts pu and degrees.
    ``inputs`` scales its inputs alone.
    """

    hidden_layers: int = 7
    standardised: bool = False
    name: str = "NN"
    inputs: Inputs = "per unit"

    def layers(self, width: int) -> list[Layer]:
        narrow, wide = hidden_widths(width)
        widths = [
            width,
            *[narrow, *[wide] * (self.hidden_layers - 2), narrow][: self.hidden_layers],
        ]
        return [*hidden(*widths), Dense(widths[-1], width, hidden=False)]

    def scaling(self, dataset: Dataset) -> Scaling:
        return _standardise(dataset) if self.standardised else _scale_inputs(dataset, self.inputs)

    def kind(self) -> Hashable:
        return replace(self, inputs="per unit")


def _scale_inputs(dataset: Dataset, inputs: Inputs, span: float = 1) -> Scaling:
    x = dataset.train.x
    if inputs == "per unit":
        return Scaling()
    if inputs == "standardised":
        return Scaling(*_standardise(dataset)[:2])
    if inputs == "min-max":
        spread = np.ptp(x, axis=0)
        return Scaling(x.min(0), np.where(spread > 0, spread, 1) / span)
    raise ValueError(f"inputs must be one of {get_args(Inputs)}, not {inputs!r}.")


def _standardise(dataset: Dataset) -> Scaling:
    x, y = (StandardScaler().fit(columns) for columns in dataset.train)
    return Scaling(x.mean_, x.scale_, y.mean_, y.var_**0.5, scaled_loss=True)


@dataclass(frozen=True)
class QNN(Network):
    """The paper's circuit with a qubit for each feature. Each ⟨Z⟩ is stretched over a range.

    Attributes:
        encoding: The circuit turns by ``encoding`` · arctan(x).
        ranges: ``printed`` takes the grid's ``scales``: 0.85 to 1.15 pu and ±8° on the 4-bus
            systems. ``rule``, and a grid with none, takes the training rows' lowest and highest
            magnitude and angle, with a margin. ``columns`` does so for each output by itself, and
            weighs all outputs alike in training.
        input_span: If given, each feature is scaled so that the training rows span 0 to this,
            whatever ``inputs`` says.
        repetitions: How often the circuit encodes its inputs.
    """

    encoding: int = 1
    ranges: Literal["printed", "rule", "columns"] = "printed"
    input_span: float | None = None
    shots: int | None = None
    engine: str = "exact"
    name: str = "QNN"
    inputs: Inputs = "per unit"
    repetitions: int = 1

    def layers(self, width: int) -> list[Layer]:
        return [_circuit(width, self.encoding, self.repetitions, self.engine, self.shots)]

    def scaling(self, dataset: Dataset) -> Scaling:
        y, scales = dataset.train.y, dataset.grid.scales
        n, bounds = y.shape[1] // 2, np.array([y.min(0), y.max(0)])
        if self.ranges == "printed" and scales:
            bounds = np.repeat([scales.vm_pu, scales.va_degree], n, axis=0).T
            middle, half = bounds.mean(0), 0.5 * np.ptp(bounds, axis=0)
        else:
            if self.ranges != "columns":
                low, high = bounds.reshape(2, 2, n)
                bounds = np.repeat([low.min(1), high.max(1)], n, axis=1)
            middle, half = bounds.mean(0), (0.5 + RANGE_MARGIN) * np.ptp(bounds, axis=0)
        inputs = self.inputs if self.input_span is None else "min-max"
        scaling = _scale_inputs(dataset, inputs, self.input_span or 1)
        return scaling._replace(y_shift=middle, y_scale=half, scaled_loss=self.ranges == "columns")

    def kind(self) -> Hashable:
        ranges = "rule" if self.ranges == "printed" else self.ranges
        return replace(self, ranges=ranges, inputs="per unit", input_span=None)


@dataclass(frozen=True)
class QCNN(Network):
    """The NN's seven hidden layers, with the paper's circuit as the middle one.

    The layers beside the circuit are as wide as the input. A linear map joins the one before it
    to a circuit of another width.

    Attributes:
        extra_layer: Keep seven classical hidden layers beside the circuit, four of them before it.
        relu_before: Whether the last hidden layer before the circuit keeps its ReLU.
    """

    qubits: int = 6
    extra_layer: bool = False
    standardised: bool = False
    encoding: int = 1
    shots: int | None = None
    engine: str = "exact"
    name: str = "QCNN"
    inputs: Inputs = "per unit"
    repetitions: int = 1
    relu_before: bool = True

    def layers(self, width: int) -> list[Layer]:
        circuit = _circuit(self.qubits, self.encoding, self.repetitions, self.engine, self.shots)
        return self.around(circuit, width)

    def around(self, middle: Layer, width: int) -> list[Layer]:
        """The classical layers around any layer with ``qubits`` inputs and outputs."""
        narrow, wide = hidden_widths(width)
        return [
            *hidden(width, narrow, *[wide] * (1 + self.extra_layer)),
            Dense(wide, narrow, hidden=self.relu_before),
            *([] if self.qubits == narrow else [Dense(narrow, self.qubits, hidden=False)]),
            middle,
            *hidden(self.qubits, narrow, wide, narrow),
            Dense(narrow, width, hidden=False),
        ]

    def scaling(self, dataset: Dataset) -> Scaling:
        return _standardise(dataset) if self.standardised else _scale_inputs(dataset, self.inputs)

    def kind(self) -> Hashable:
        return replace(self, inputs="per unit")


@cache
def _circuit(
    qubits: int, encoding: int, repetitions: int, engine: str, shots: int | None
) -> Quantum:
    return Quantum(power_flow_circuit(qubits, encoding, repetitions), engine=engine, shots=shots)


@dataclass(frozen=True)
class Regressor:
    """Any scikit-learn regressor with several outputs. Each run fits a clone."""

    name: str
    estimator: BaseEstimator = field(repr=False)


Model = Network | Regressor

MEAN = Regressor("Mean", DummyRegressor())
LINEAR = Regressor("Linear regression", LinearRegression())
HUBER = Regressor("Huber regression", make_pipeline(StandardScaler(), Huber()))
