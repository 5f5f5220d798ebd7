"""The models of Kaseb et al. that stand in for a power flow: loads in, voltages out."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from gridqml.learn.adam_models import Network, Scaling, standardise
from gridqml.learn.layers import Dense, Layer, Quantum, hidden
from gridqml.learn.linear import Huber
from gridqml.learn.scaling import Inputs, Scale, input_scale
from gridqml.quantum import Circuit, Engine, power_flow_circuit

RANGE_MARGIN = 0.1
"""What the QNN's output range adds at each end of the training rows' range, as a share of it."""


def hidden_widths(width: int) -> tuple[int, int]:
    """As wide as the input, and twice that, as in the paper, but no wider than on its 33 buses."""
    return min(width, 64), min(2 * width, 128)


class _PapersNetwork(Network):
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # the paper's settings learn slowly, and may stall
        return tags


@dataclass(eq=False, repr=False)
class NN(_PapersNetwork):
    """ReLU layers. The first and last hidden ones are as wide as the input, the rest twice that.

    ``AdamModel`` and ``LayeredModel`` describe the settings of its training.

    Args:
        standardised: Whether features and targets are standardised on the training rows. The
            paper's are not: it sees per unit, and predicts pu and degrees.
        inputs: Scales the features alone.
    """

    hidden_layers: int = 7
    standardised: bool = False
    inputs: Inputs = "per unit"

    def layers(self, n_in: int, n_out: int) -> list[Layer]:
        narrow, wide = hidden_widths(n_in)
        widths = [n_in, *[narrow, *[wide] * (self.hidden_layers - 2), narrow][: self.hidden_layers]]
        return [*hidden(*widths), Dense(widths[-1], n_out, hidden=False)]

    def scaling(self, x: np.ndarray, y: np.ndarray) -> Scaling:
        return standardise(x, y) if self.standardised else Scaling(input_scale(x, self.inputs))


@dataclass(eq=False, repr=False)
class QNN(_PapersNetwork):
    """The paper's circuit with a qubit for each feature. Each ⟨Z⟩ is stretched over a range.

    With fewer targets than features, it reads the first qubits. With more, the features repeat on
    further qubits.

    Args:
        encoding: The circuit turns by ``encoding`` · arctan(x).
        ranges: ``columns`` takes each target's range in the training rows, with a margin, and
            weighs all targets alike. ``rule`` takes one such range for the first half of them, the
            magnitudes, and one for the angles. A pair gives the lowest and highest values.
            ``printed`` is ``columns``, unless ``train`` knows the grid. Then it is the paper's 0.85
            to 1.15 pu and ±8° on the 4-bus systems, and ``rule`` on others.
        input_span: If given, each feature is scaled so that the training rows span 0 to this,
            whatever ``inputs`` says.
        repetitions: How often the circuit encodes its inputs.
    """

    encoding: int = 1
    ranges: Literal["printed", "rule", "columns"] | tuple[ArrayLike, ArrayLike] = "printed"
    input_span: float | None = None
    shots: int | None = None
    engine: str | Engine = "exact"
    inputs: Inputs = "per unit"
    repetitions: int = 1

    def layers(self, n_in: int, n_out: int) -> list[Layer]:
        return [_circuit(n_in, n_out, self.encoding, self.repetitions, self.engine, self.shots)]

    def scaling(self, x: np.ndarray, y: np.ndarray) -> Scaling:
        how = self.inputs if self.input_span is None else "min-max"
        features, bounds = input_scale(x, how, self.input_span or 1), np.array([y.min(0), y.max(0)])
        if not isinstance(self.ranges, str):
            bounds = np.array(self.ranges, float)
            return Scaling(features, Scale(bounds.mean(0), 0.5 * np.ptp(bounds, axis=0)))
        if self.ranges == "rule" and y.shape[1] % 2 == 0:
            low, high = bounds.reshape(2, 2, -1)
            bounds = np.repeat([low.min(1), high.max(1)], y.shape[1] // 2, axis=1)
        elif self.ranges not in ("printed", "columns"):
            raise ValueError(
                "ranges is 'printed', 'columns', a pair, or 'rule' for as many angles as "
                f"magnitudes. It is {self.ranges!r}, for {y.shape[1]} targets."
            )
        half = (0.5 + RANGE_MARGIN) * np.ptp(bounds, axis=0)
        half *= half > 1e-9 * abs(y).max()  # a slack bus's voltage varies only by rounding
        return Scaling(features, Scale(bounds.mean(0), half), self.ranges != "rule")


@dataclass(eq=False, repr=False)
class QCNN(_PapersNetwork):
    """The NN's seven hidden layers, with the paper's circuit as the middle one.

    The layers beside the circuit are as wide as the input. A linear map joins the one before it
    to a circuit of another width. ``NN`` and ``QNN`` describe the arguments that they share.

    Args:
        extra_layer: Keep seven classical hidden layers beside the circuit, four of them before it.
        relu_before: Whether the last hidden layer before the circuit keeps its ReLU.
    """

    qubits: int = 6
    extra_layer: bool = False
    standardised: bool = False
    encoding: int = 1
    shots: int | None = None
    engine: str | Engine = "exact"
    inputs: Inputs = "per unit"
    repetitions: int = 1
    relu_before: bool = True

    def layers(self, n_in: int, n_out: int) -> list[Layer]:
        options = self.encoding, self.repetitions, self.engine, self.shots
        return self.around(_circuit(self.qubits, self.qubits, *options), n_in, n_out)

    def around(self, middle: Layer, n_in: int, n_out: int) -> list[Layer]:
        """The classical layers around any layer with ``qubits`` inputs and outputs."""
        narrow, wide = hidden_widths(n_in)
        return [
            *hidden(n_in, narrow, *[wide] * (1 + self.extra_layer)),
            Dense(wide, narrow, hidden=self.relu_before),
            *([] if self.qubits == narrow else [Dense(narrow, self.qubits, hidden=False)]),
            middle,
            *hidden(self.qubits, narrow, wide, narrow),
            Dense(narrow, n_out, hidden=False),
        ]

    def scaling(self, x: np.ndarray, y: np.ndarray) -> Scaling:
        return standardise(x, y) if self.standardised else Scaling(input_scale(x, self.inputs))


@cache
def _circuit(
    n_in: int, n_out: int, encoding: int, repetitions: int, engine: str | Engine, shots: int | None
) -> Quantum:
    circuit, inputs, weights = power_flow_circuit(max(n_in, n_out), encoding, repetitions)
    if repeated := {inputs[k]: inputs[k % n_in] for k in range(n_in, n_out)}:
        circuit = circuit.assign_parameters(repeated)
    read = (
        [("Z" + "I" * qubit).rjust(n_in, "I") for qubit in range(n_out)] if n_out < n_in else None
    )
    return Quantum(Circuit(circuit, inputs[:n_in], weights), True, engine, shots, read)


@dataclass(eq=False, repr=False)
class Regressor(RegressorMixin, BaseEstimator):
    """Any scikit-learn regressor, under the name that tables give it."""

    name: str
    estimator: BaseEstimator

    _wraps = "estimator"

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.estimator_ = clone(self.estimator).fit(X, y)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        check_is_fitted(self)
        return self.estimator_.predict(X)


@dataclass(eq=False, repr=False)
class Formula(RegressorMixin, BaseEstimator):
    """A model that needs no training."""

    function: Callable[[np.ndarray], np.ndarray]

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.function(X)

    def __sklearn_clone__(self) -> Self:
        return self  # a copy would take the whole grid with it


MEAN = Regressor("Mean", DummyRegressor())
LINEAR = Regressor("Linear regression", LinearRegression())
HUBER = Regressor("Huber regression", make_pipeline(StandardScaler(), Huber()))
