"""The models of Kaseb et al. that stand in for a power flow: loads in, voltages out."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from gridqml.learn.adam_models import Network, Scaling
from gridqml.learn.layers import Dense, Layer, Quantum, hidden, initial_weights
from gridqml.learn.linear import Huber
from gridqml.learn.scaling import Inputs, Scale, input_scale
from gridqml.quantum import Circuit, Engine, power_flow_circuit

RANGE_MARGIN = 0.1
"""What the QNN's output range adds at each end of the training rows' range, as a share of it."""

_PAPERS_CIRCUIT = {"qubits": 6, "encoding": 1, "repetitions": 1}

PRINTED_RANGES = np.repeat([[0.85, -8], [1.15, 8]], 3, axis=1)
"""The paper's lowest and highest voltages at the three loads of its grids, in pu and degrees."""


def count_weights(model: Network, width: int) -> int:
    """How many numbers a network trains, with ``width`` features and as many targets."""
    weights = initial_weights(model.layers(width, width), [0])
    return sum(array.size for layer in weights for array in layer)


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


@dataclass(eq=False, repr=False, kw_only=True)
class _CircuitNetwork(_PapersNetwork):
    """A network around the paper's circuit, or around the ``circuit`` that it is given."""

    circuit: Circuit | None = field(default=None, repr=False)

    def table_settings(self) -> dict[str, Any]:
        unused = _PAPERS_CIRCUIT if self.circuit else {}
        return {k: v for k, v in super().table_settings().items() if k not in unused}

    def holds_circuit(self, n_in: int, n_out: int) -> bool:
        """The paper's circuit is not built to find out, since on a large grid that is costly."""
        return self.circuit is None or super().holds_circuit(n_in, n_out)

    def _given_circuit(self) -> Circuit:
        if not (isinstance(self.circuit, tuple) and len(self.circuit) == 3):
            raise ValueError(
                "circuit must say which parameters are inputs and which are weights, as in "
                f"Circuit(circuit, inputs, weights). It is a {type(self.circuit).__name__}."
            )
        for name, default in _PAPERS_CIRCUIT.items():
            if getattr(self, name, default) != default:
                raise ValueError(f"{name} shapes the paper's circuit, and cannot change yours.")
        circuit, inputs, weights = self.circuit
        return Circuit(circuit, list(inputs), list(weights))


@dataclass(eq=False, repr=False)
class QNN(_CircuitNetwork):
    """The paper's circuit with a qubit for each feature. Each ⟨Z⟩ is stretched over a range.

    With fewer targets than features, it reads the first qubits. With more, the features repeat on
    further qubits.

    Args:
        encoding: The circuit turns by ``encoding`` · arctan(x).
        ranges: ``columns`` takes each target's range in the training rows, with a margin, and
            weighs all targets alike. ``rule`` takes one such range for the first half of them, the
            magnitudes, and one for the angles. A pair gives the lowest and highest values.
            ``printed`` follows the paper as far as it goes: 0.85 to 1.15 pu and ±8° for three buses
            whose median voltages lie in those ranges, ``rule`` for other voltages (magnitudes near
            1 pu, then as many angles), and ``columns`` for all other targets.
        input_span: If given, each feature is scaled so that the training rows span 0 to this,
            whatever ``inputs`` says.
        repetitions: How often the circuit encodes its inputs.
        circuit: A ``Circuit`` in place of the paper's. Its inputs are arctan(x), one for each
            feature, and it needs a qubit for each target.
    """

    encoding: int = 1
    ranges: Literal["printed", "rule", "columns"] | tuple[ArrayLike, ArrayLike] = "printed"
    input_span: float | None = None
    shots: int | None = None
    engine: str | Engine = "exact"
    inputs: Inputs = "per unit"
    repetitions: int = 1

    def layers(self, n_in: int, n_out: int) -> list[Layer]:
        if self.circuit is None:
            options = self.encoding, self.repetitions, self.engine, self.shots
            return [_papers_layer(n_in, n_out, *options)]
        circuit = self._given_circuit()
        inputs, qubits = len(circuit.input_params), circuit.circuit.num_qubits
        if inputs != n_in or qubits < n_out:
            raise ValueError(
                f"The circuit has {inputs} inputs and {qubits} qubits. It needs an input for each "
                f"of the {n_in} features, and a qubit for each of the {n_out} targets."
            )
        return [Quantum(circuit, True, self.engine, self.shots, _first_qubits(n_out, qubits))]

    def scaling(self, x: np.ndarray, y: np.ndarray) -> Scaling:
        how = self.inputs if self.input_span is None else "min-max"
        features, bounds = input_scale(x, how, self.input_span or 1), np.array([y.min(0), y.max(0)])
        ranges: Any = self.ranges
        if isinstance(ranges, str) and ranges == "printed":
            ranges = _papers_ranges(y)
        if not isinstance(ranges, str):
            bounds = np.array(ranges, float)
            return Scaling(features, Scale(bounds.mean(0), 0.5 * np.ptp(bounds, axis=0)))
        if ranges == "rule" and y.shape[1] % 2 == 0:
            low, high = bounds.reshape(2, 2, -1)
            bounds = np.repeat([low.min(1), high.max(1)], y.shape[1] // 2, axis=1)
        elif ranges != "columns":
            raise ValueError(
                "ranges is 'printed', 'columns', a pair, or 'rule' for as many angles as "
                f"magnitudes. It is {self.ranges!r}, for {y.shape[1]} targets."
            )
        half = (0.5 + RANGE_MARGIN) * np.ptp(bounds, axis=0)
        half *= half > 1e-9 * abs(y).max()  # a slack bus's voltage varies only by rounding
        return Scaling(features, Scale(bounds.mean(0), half), ranges != "rule")


def _papers_ranges(y: np.ndarray) -> np.ndarray | str:
    """What ``ranges="printed"`` stands for. It takes medians, since some rows may be corrupted."""
    typical, (low, high) = np.median(y, axis=0), PRINTED_RANGES
    if len(typical) == len(low) and ((low <= typical) & (typical <= high)).all():
        return PRINTED_RANGES
    are_voltages = len(typical) % 2 == 0 and (abs(typical[: len(typical) // 2] - 1) < 0.5).all()
    return "rule" if are_voltages else "columns"


@dataclass(eq=False, repr=False)
class QCNN(_CircuitNetwork):
    """The NN's seven hidden layers, with the paper's circuit as the middle one.

    The layers beside the circuit are as wide as the input. A linear map joins the one before it
    to a circuit of another width. ``NN`` and ``QNN`` describe the arguments that they share.

    Args:
        extra_layer: Keep seven classical hidden layers beside the circuit, four of them before it.
        relu_before: Whether the last hidden layer before the circuit keeps its ReLU.
        circuit: A ``Circuit`` in place of the paper's, with any numbers of inputs and qubits.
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
        if self.circuit is None:
            options = self.encoding, self.repetitions, self.engine, self.shots
            middle = _papers_layer(self.qubits, self.qubits, *options)
        else:
            middle = Quantum(self._given_circuit(), True, self.engine, self.shots)
        return self.around(middle, n_in, n_out)

    def around(self, middle: Layer, n_in: int, n_out: int) -> list[Layer]:
        """The classical layers around a circuit, or around a layer that is ``qubits`` wide."""
        narrow, wide = hidden_widths(n_in)
        inputs = outputs = self.qubits
        if isinstance(middle, Quantum):
            inputs, outputs = middle._compiled.n_inputs, middle._compiled.n_outputs
        return [
            *hidden(n_in, narrow, *[wide] * (1 + self.extra_layer)),
            Dense(wide, narrow, hidden=self.relu_before),
            *([] if inputs == narrow else [Dense(narrow, inputs, hidden=False)]),
            middle,
            *hidden(outputs, narrow, wide, narrow),
            Dense(narrow, n_out, hidden=False),
        ]


@cache
def _papers_layer(
    n_in: int, n_out: int, encoding: int, repetitions: int, engine: str | Engine, shots: int | None
) -> Quantum:
    circuit, inputs, weights = power_flow_circuit(max(n_in, n_out), encoding, repetitions)
    if repeated := {inputs[k]: inputs[k % n_in] for k in range(n_in, n_out)}:
        circuit = circuit.assign_parameters(repeated)
    read = _first_qubits(n_out, circuit.num_qubits)
    return Quantum(Circuit(circuit, inputs[:n_in], weights), True, engine, shots, read)


def _first_qubits(count: int, qubits: int) -> list[str] | None:
    """The observables Z on the first qubits, or None for the default of all of them."""
    return [("Z" + "I" * k).rjust(qubits, "I") for k in range(count)] if count < qubits else None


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


def are_as_printed(networks: Iterable[Any]) -> bool:
    """Whether each is an ``NN``, ``QNN`` or ``QCNN`` as the paper has it, with any shots."""

    def settings(network: Any) -> str:
        return repr(network.get_params() | {"shots": None})

    return all(
        type(each) in (NN, QNN, QCNN) and settings(each) == settings(type(each)())
        for each in networks
    )
