"""The models that stand in for a power flow: a row of loads in, a row of voltages out."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cache
from typing import Literal, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import HuberRegressor, LinearRegression
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gridqml.grid import Dataset
from gridqml.learn.layers import Dense, Layer, Quantum, hidden
from gridqml.quantum import Engine, power_flow_circuit

RANGE_MARGIN = 0.1
"""What the QNN's output range adds at each end of the training rows' range, as a share of it."""


class Scaling(NamedTuple):
    """A network sees (x − x_shift) / x_scale, and predicts y_shift + y_scale · its output."""

    x_shift: np.ndarray | float = 0.0
    x_scale: np.ndarray | float = 1.0
    y_shift: np.ndarray | float = 0.0
    y_scale: np.ndarray | float = 1.0


class Network(ABC):
    """A model that Adam trains, on the MSE in pu and degrees. Subclasses are frozen dataclasses."""

    name: str

    @abstractmethod
    def layers(self, width: int) -> list[Layer]:
        """The layers, for ``width`` features and as many outputs."""

    @abstractmethod
    def scaling(self, dataset: Dataset) -> Scaling:
        """Fixed maps around the layers, from the training rows alone."""


@dataclass(frozen=True)
class NN(Network):
    """ReLU layers. The first and last hidden ones are as wide as the input, the rest twice that.

    The paper's network is not ``standardised``: it sees per unit, and predicts pu and degrees.
    """

    hidden_layers: int = 7
    standardised: bool = False
    name: str = "NN"

    def layers(self, width: int) -> list[Layer]:
        widths = [width, *[2 * width] * (self.hidden_layers - 2), width][: self.hidden_layers]
        return [*hidden(width, *widths), Dense(width, width, hidden=False)]

    def scaling(self, dataset: Dataset) -> Scaling:
        return _standardise(dataset) if self.standardised else Scaling()


def _standardise(dataset: Dataset) -> Scaling:
    x, y = (StandardScaler().fit(columns) for columns in dataset.train)
    return Scaling(x.mean_, x.scale_, y.mean_, y.var_**0.5)


@dataclass(frozen=True)
class QNN(Network):
    """The paper's circuit with a qubit for each feature. Each ⟨Z⟩ is stretched over a range.

    Attributes:
        encoding: The circuit turns by ``encoding`` · arctan(x).
        ranges: ``printed`` is 0.85 to 1.15 pu and ±8°, which holds on the 4-bus system only.
            ``rule``, and every other grid, takes the training rows' lowest and highest magnitude
            and angle, with a margin. ``columns`` does so for each output by itself.
        input_span: If given, each feature is scaled so that the training rows span 0 to this.
    """

    encoding: int = 1
    ranges: Literal["printed", "rule", "columns"] = "printed"
    input_span: float | None = None
    shots: int | None = None
    engine: str = "exact"
    name: str = "QNN"

    def layers(self, width: int) -> list[Layer]:
        return [_circuit(width, self.encoding, self.engine, self.shots)]

    def scaling(self, dataset: Dataset) -> Scaling:
        x, y = dataset.train
        n, bounds = y.shape[1] // 2, np.array([y.min(0), y.max(0)])
        if self.ranges == "printed" and dataset.grid.name == "4-bus":
            middle, half = np.repeat([[1, 0], [0.15, 8]], n, axis=1)
        else:
            if self.ranges != "columns":
                low, high = bounds.reshape(2, 2, n)
                bounds = np.repeat([low.min(1), high.max(1)], n, axis=1)
            middle, half = bounds.mean(0), (0.5 + RANGE_MARGIN) * np.ptp(bounds, axis=0)
        if self.input_span is None:
            return Scaling(y_shift=middle, y_scale=half)
        spread = np.ptp(x, axis=0)
        return Scaling(x.min(0), np.where(spread > 0, spread, 1) / self.input_span, middle, half)


@dataclass(frozen=True)
class QCNN(Network):
    """The NN's seven hidden layers, with the paper's circuit as the middle one.

    The layers beside the circuit are as wide as the input. A linear map joins the one before it
    to a circuit of another width.

    Attributes:
        extra_layer: Keep seven classical hidden layers beside the circuit, four of them before it.
    """

    qubits: int = 6
    extra_layer: bool = False
    standardised: bool = False
    encoding: int = 1
    shots: int | None = None
    engine: str = "exact"
    name: str = "QCNN"

    def layers(self, width: int) -> list[Layer]:
        return [
            *hidden(width, width, *[2 * width] * (1 + self.extra_layer), width),
            *([] if self.qubits == width else [Dense(width, self.qubits, hidden=False)]),
            _circuit(self.qubits, self.encoding, self.engine, self.shots),
            *hidden(self.qubits, width, 2 * width, width),
            Dense(width, width, hidden=False),
        ]

    def scaling(self, dataset: Dataset) -> Scaling:
        return _standardise(dataset) if self.standardised else Scaling()


@cache
def _circuit(qubits: int, encoding: int, engine: str, shots: int | None) -> Quantum:
    circuit = power_flow_circuit(qubits, encoding)
    return Quantum(Engine(*circuit, engine, shots), len(circuit.weight_params))


@dataclass(frozen=True)
class Regressor:
    """Any scikit-learn regressor with several outputs. Each run fits a clone."""

    name: str
    estimator: BaseEstimator = field(repr=False)


Model = Network | Regressor

MEAN = Regressor("Mean", DummyRegressor())
LINEAR = Regressor("Linear regression", LinearRegression())
HUBER = Regressor(
    "Huber regression",
    make_pipeline(StandardScaler(), MultiOutputRegressor(HuberRegressor(max_iter=1000))),
)
