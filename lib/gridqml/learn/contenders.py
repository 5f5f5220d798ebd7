"""The entrants of a fair trial, and the one way in which all of them are fitted."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from gridqml.grid import Rows
from gridqml.learn.layers import Draws, Layer, forward, pick
from gridqml.learn.regressors import Huber
from gridqml.learn.trainer import Member, train_stack

Predict = Callable[[np.ndarray], np.ndarray]

BATCH = 16
SCALINGS = ("centred", "uncentred")
_STACK_VALUES = 2**24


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
    """One set of training rows, and the scalings that are fitted on it for every contender."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self._scalers = {
            "centred": StandardScaler().fit(rows.x),
            "uncentred": MinMaxScaler().fit(rows.x),
        }
        self._middle, deviation = rows.y.mean(0), rows.y.std(0)
        self._half = 3 * deviation * (deviation > 1e-9)  # a bounded output reaches ±3 deviations

        self._components: dict[int, tuple[PCA, np.ndarray]] = {}

    def _scaled_y(self) -> np.ndarray:
        return (self.rows.y - self._middle) * (self._half > 0) / self._half.clip(1e-9)

    @cached_property
    def _plane(self) -> Huber:
        return Huber().fit(self._scalers["centred"].transform(self.rows.x), self._scaled_y())

    def _on_plane(self, x: np.ndarray) -> np.ndarray:
        return self._plane.predict(self._scalers["centred"].transform(x))

    @cached_property
    def _left(self) -> np.ndarray:
        """What the plane leaves over. A row that it distrusts is drawn in towards it."""
        left = (self._scaled_y() - self._on_plane(self.rows.x)) * self._plane.trust_[:, None]
        return left.astype(np.float32)

    def inputs(self, contender: Contender, scaling: str) -> tuple[np.ndarray, Predict]:
        """A contender's training inputs, and the map from features to inputs."""
        if not (count := contender.components):
            return self._scalers[scaling].transform(self.rows.x), self._scalers[scaling].transform
        if count not in self._components:
            plane = self._on_plane(self.rows.x)
            pca = PCA(min(count, *plane.shape), random_state=0).fit(plane)
            self._components[count] = pca, pca.transform(plane)
        pca, scores = self._components[count]
        centred = scaling == "centred"  # one scale for all, so that the small ones stay small
        shift, scale = (0, scores[:, 0].std()) if centred else (scores.min(0), np.ptp(scores[:, 0]))

        def scaled(values: np.ndarray) -> np.ndarray:
            return np.pad((values - shift) / (scale or 1), [(0, 0), (0, count - values.shape[1])])

        return scaled(scores), lambda x: scaled(pca.transform(self._on_plane(x)))

    def targets(self, contender: Contender) -> tuple[np.ndarray, Callable[..., np.ndarray]]:
        """What a contender learns, and the map from features and its outputs to voltages."""
        if not contender.on_plane:
            return self._scaled_y(), lambda x, outputs: self._middle + self._half * outputs
        size = 3 * float(self._left.std()) or 1

        def voltages(x: np.ndarray, outputs: np.ndarray) -> np.ndarray:
            return self._middle + self._half * (self._on_plane(x) + size * outputs)

        return np.divide(self._left, size, dtype=float), voltages


Entry = tuple[Lesson, str, float]
"""Training rows, an input scaling, and a value of the knob."""


def fit(
    contender: Contender,
    layers: list[Layer] | None,
    entries: Sequence[Entry],
    seed: int,
    steps: int,
) -> Iterator[Predict]:
    """Fit a contender once for each entry. A network takes about ``steps`` steps on each."""
    if contender.formula or not entries:
        yield from [contender.formula] * len(entries)  # type: ignore[misc]
        return
    rows = max(len(lesson.rows.x) for lesson, _, _ in entries)
    values = 2 * rows * entries[0][0].rows.y.shape[1]
    per_stack = max(1, _STACK_VALUES // values) if layers else 1
    for part in (entries[k : k + per_stack] for k in range(0, len(entries), per_stack)):
        x, inputs = zip(
            *(each.inputs(contender, scaling) for each, scaling, _ in part), strict=True
        )
        y, outputs = zip(*(lesson.targets(contender) for lesson, _, _ in part), strict=True)
        knobs = [knob for _, _, knob in part]
        if layers:
            cores = _fit_networks(layers, x, y, [Member(seed, k) for k in knobs], rows, steps)
        else:
            assert contender.regressor
            cores = [
                contender.regressor(k).fit(*own).predict
                for k, *own in zip(knobs, x, y, strict=True)
            ]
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
) -> list[Predict]:
    def repeated(arrays: Sequence[np.ndarray]) -> np.ndarray:
        """A small training set is repeated, so that all sizes train in one stack."""
        return np.array([array[np.arange(rows) % len(array)] for array in arrays], np.float32)

    def mse(outputs: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (outputs - targets) ** 2, 2 * (outputs - targets)

    epochs = max(1, round(steps * BATCH / rows))
    weights, _ = train_stack(
        layers, members, repeated(x), repeated(y), mse, epochs, BATCH, anneal=True
    )

    def predictor(k: int) -> Predict:
        def predict(x: np.ndarray) -> np.ndarray:  # in parts, to bound a wide circuit's memory
            parts = np.array_split(x[None].astype(np.float32), 1 + x.size // 2**17, axis=1)
            return np.vstack([forward(layers, own, part, Draws([0]))[0][0] for part in parts])

        own = pick(weights, k)
        return predict

    return [predictor(k) for k in range(len(members))]
