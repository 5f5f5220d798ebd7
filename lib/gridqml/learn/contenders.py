"""The entrants of a fair trial, and the one way in which all of them are fitted."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from gridqml.grid import Rows
from gridqml.learn.layers import Layer, Weights, predict
from gridqml.learn.regressors import Huber
from gridqml.learn.trainer import Member, squared_error, train_stack

Predict = Callable[[np.ndarray], np.ndarray]
T = TypeVar("T")

BATCH = 16
SCALINGS = ("centred", "uncentred")
_STACK_VALUES = 6 * 2**20


@dataclass(frozen=True, eq=False)
class Contender:
    """A model in the trial. Give one of ``regressor``, ``layers`` and ``formula``.

    Attributes:
        side: An ``ablation`` is shown, but cannot win for either side.
        regressor: From a value of the knob to a scikit-learn regressor with several outputs.
        layers: From the numbers of inputs and outputs to a network's layers. Its knob is the
            learning rate.
        formula: From features to voltages, with no training.
        knob: The range of the one setting that is tuned, searched on a log scale.
        on_plane: Learn only what a Huber regression leaves over.
        components: Take as inputs only so many principal components of that regression's
            predictions: the directions in which the loads move the voltages most.
        curves: Whether it also gets learning curves.
    """

    name: str
    side: Literal["classical", "quantum", "ablation"]
    regressor: Callable[[float], BaseEstimator] | None = None
    layers: Callable[[int, int], list[Layer]] | None = None
    formula: Predict | None = None
    knob: tuple[float, float] = (1e-3, 1e-1)
    on_plane: bool = False
    components: int | None = None
    curves: bool = True

    def __post_init__(self) -> None:
        if [self.regressor, self.layers, self.formula].count(None) != 2:
            raise ValueError(f"{self.name} needs exactly one of regressor, layers and formula.")

    def candidates(self, budget: int) -> list[tuple[str, float]]:
        """``budget`` values of the knob, with the two input scalings in turn."""
        values = np.geomspace(*self.knob, budget).tolist()
        return [(SCALINGS[k % 2], value) for k, value in enumerate(values)]


class Lesson:
    """One set of training rows, and the scalings that are fitted on it for every contender.

    The plane's predictions are kept for the very arrays in ``asked``, which all contenders meet.
    """

    def __init__(self, rows: Rows, asked: Sequence[np.ndarray] = ()) -> None:
        self.rows, self._asked, self._answers = rows, asked, dict[int, np.ndarray]()
        self._scalers = {
            "centred": StandardScaler().fit(rows.x),
            "uncentred": MinMaxScaler().fit(rows.x),
        }
        self._middle, deviation = rows.y.mean(0), rows.y.std(0)
        self._half = 3 * deviation * (deviation > 1e-9)  # a bounded output reaches ±3 deviations
        self._components: dict[int, Predict] = {}

    def _scaled_y(self) -> np.ndarray:
        scaled = self.rows.y - self._middle
        scaled *= (self._half > 0) / self._half.clip(1e-9)
        return scaled

    @cached_property
    def _plane(self) -> Huber:
        return Huber().fit(self._scalers["centred"].transform(self.rows.x), self._scaled_y())

    def _on_plane(self, x: np.ndarray) -> np.ndarray:
        if (answer := self._answers.get(id(x))) is None:
            answer = self._plane.predict(self._scalers["centred"].transform(x))
            if any(x is each for each in self._asked):
                self._answers[id(x)] = answer
        return answer

    @cached_property
    def _left(self) -> tuple[np.ndarray, float]:
        """What the plane leaves over, in a unit of its own. A distrusted row is drawn in."""
        left = self._scaled_y()
        left -= self._on_plane(self.rows.x)
        left *= self._plane.trust_[:, None]
        unit = 3 * float(left.std()) or 1
        return np.divide(left, unit, dtype=np.float32), unit

    def _projection(self, count: int) -> Predict:
        """Features to the first principal components of the plane's predictions, as one map."""
        plane = self._on_plane(self.rows.x)
        axes = PCA(min(count, *plane.shape), random_state=0, copy=False).fit(plane).components_
        scaler = self._scalers["centred"]
        slopes = np.zeros((len(scaler.scale_), len(axes)))
        slopes[self._plane.varies_] = (axes @ self._plane.ridge_.coef_).T
        return lambda x: (x - scaler.mean_) @ (slopes / scaler.scale_[:, None])

    def inputs(self, contender: Contender, scaling: str) -> tuple[np.ndarray, Predict]:
        """A contender's training inputs, and the map from features to inputs."""
        if not (count := contender.components):
            # A network's width is fixed. A regressor is spared the buses that draw no power.
            varies = self._scalers["uncentred"].data_range_ > 0
            kept = varies if contender.regressor and varies.any() else np.s_[:]

            def features(x: np.ndarray) -> np.ndarray:
                return self._scalers[scaling].transform(x)[:, kept]

            return features(self.rows.x), features
        if count not in self._components:
            self._components[count] = self._projection(count)
        project = self._components[count]
        scores = project(self.rows.x)
        centred = scaling == "centred"  # one scale for all, so that the small ones stay small
        shift, scale = (0, scores[:, 0].std()) if centred else (scores.min(0), np.ptp(scores[:, 0]))

        def scaled(values: np.ndarray) -> np.ndarray:
            return np.pad((values - shift) / (scale or 1), [(0, 0), (0, count - values.shape[1])])

        return scaled(scores), lambda x: scaled(project(x))

    def targets(self, contender: Contender) -> tuple[np.ndarray, Callable[..., np.ndarray]]:
        """What a contender learns, and the map from features and its outputs to voltages."""
        if not contender.on_plane:
            return self._scaled_y(), lambda x, outputs: self._middle + self._half * outputs
        left, unit = self._left

        def voltages(x: np.ndarray, outputs: np.ndarray) -> np.ndarray:
            return self._middle + self._half * (self._on_plane(x) + unit * outputs)

        return left if contender.layers else left.astype(float), voltages


Entry = tuple[Lesson, str, float]
"""Training rows, an input scaling, and a value of the knob."""


def within_memory(items: Sequence[T], values: float) -> list[Sequence[T]]:
    """Groups that may be in memory together, if each item has so many ``values`` to learn."""
    size = max(1, int(_STACK_VALUES / values))
    return [items[k : k + size] for k in range(0, len(items), size)]


def fit(
    contender: Contender,
    layers: list[Layer] | None,
    seed: int,
    steps: int,
    device: str,
    entries: Sequence[Entry],
) -> Iterator[Predict]:
    """Fit a contender once for each entry. A network takes about ``steps`` steps on each."""
    if contender.formula or not entries:
        yield from [contender.formula] * len(entries)  # type: ignore[misc]
        return
    rows = max(len(lesson.rows.x) for lesson, _, _ in entries)
    for part in within_memory(entries, rows * entries[0][0].rows.y.shape[1] if layers else np.inf):
        x, inputs = zip(
            *(each.inputs(contender, scaling) for each, scaling, _ in part), strict=True
        )
        y, outputs = zip(*(lesson.targets(contender) for lesson, _, _ in part), strict=True)
        knobs = [knob for _, _, knob in part]
        if layers:
            members = [Member(seed, knob) for knob in knobs]
            cores = _fit_networks(layers, x, y, members, rows, steps, device)
        else:
            assert contender.regressor
            cores = [
                contender.regressor(k).fit(*own).predict
                for k, *own in zip(knobs, x, y, strict=True)
            ]
        del x, y  # or they would stay in memory while the next are made
        yield from map(_compose, inputs, cores, outputs)


def _compose(inputs: Predict, core: Predict, outputs: Callable[..., np.ndarray]) -> Predict:
    return lambda x: outputs(x, core(inputs(x)))


def _fit_networks(
    layers: list[Layer],
    x: Sequence[np.ndarray],
    y: Sequence[np.ndarray],
    members: list[Member],
    rows: int,
    steps: int,
    device: str,
) -> list[Predict]:
    def repeated(arrays: Sequence[np.ndarray]) -> np.ndarray:
        """A small training set is repeated, so that all sizes train in one stack."""
        return np.stack(
            [np.resize(each.astype(np.float32), (rows, each.shape[1])) for each in arrays]
        )

    epochs = max(1, round(steps * BATCH / rows))
    weights, _ = train_stack(
        layers, members, repeated(x), repeated(y), squared_error, epochs, BATCH, True, device
    )

    def in_parts(own: Weights, x: np.ndarray) -> np.ndarray:  # to bound a wide circuit's memory
        parts = np.array_split(x, 1 + x.size // 2**17)
        return np.vstack([predict(layers, own, part) for part in parts])

    return [partial(in_parts, own) for own in weights]
