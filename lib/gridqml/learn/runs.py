"""Sweeps: every model, dataset and setting, trained in as few stacks as their shapes allow."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from functools import partial
from itertools import product
from typing import Any, cast

import numpy as np
from sklearn.base import BaseEstimator, clone

from gridqml.grid import Dataset
from gridqml.learn.layers import Weights, initial_weights, predict
from gridqml.learn.models import Model, Network, Regressor, Scaling
from gridqml.learn.parallel import in_stacks
from gridqml.learn.trainer import Member, squared_error, train_stack
from gridqml.quantum.arrays import Array, to_device

_STACK_WEIGHTS = 2**19  # a stack with more weights than this leaves the cache and gains nothing
_STACK_MEMBERS = 256  # nor does one with more members, and a cluster needs jobs to share out


@dataclass(frozen=True, eq=False)
class Run:
    """A model, its data and its settings, which are the paper's unless given.

    The dataset's seed also draws the first weights, the batches and the shots; another ``start``
    draws those anew on the same data. ``initialisation`` is ``torch``, as ``torch.nn.Linear``
    starts, or ``He``. A scikit-learn regressor ignores the settings.
    """

    model: Model
    dataset: Dataset
    learning_rate: float = 1.5e-4
    weight_decay: float = 3e-3
    dropout: float = 0.0
    start: int = 0
    labels: dict[str, object] = field(default_factory=dict)
    initialisation: str = "torch"

    @property
    def member(self) -> Member:
        seed = self.dataset.seed + (self.start << 48)
        return Member(
            seed, self.learning_rate, self.weight_decay, self.dropout, self.initialisation
        )

    @property
    def columns(self) -> dict[str, object]:
        """What sets this run apart, as the first columns of its row in a table."""
        model: Any = self.model
        shape = {f.name: getattr(model, f.name) for f in fields(model) if f.repr}
        settings = {name: getattr(self, name) for name in _SETTINGS}
        row = {"model": shape.pop("name"), "seed": self.dataset.seed} | self.labels
        return row | self.dataset.labels | shape | (settings if isinstance(model, Network) else {})


_SETTINGS = ("learning_rate", "weight_decay", "dropout", "start", "initialisation")


def sweep(
    models: Model | Iterable[Model], datasets: Iterable[Dataset], **settings: Any
) -> list[Run]:
    """A run for every model, dataset and combination of the settings.

    ``learning_rate``, ``weight_decay``, ``dropout``, ``start`` and ``initialisation`` each take a
    value or a list. Any other keyword is a label, and becomes a column of the results. One
    that looks like a setting, such as ``lr``, is refused.
    """
    grid = {name: np.ravel(settings.pop(name)).tolist() for name in _SETTINGS if name in settings}
    for label in settings:
        _check_label(label)
    each = models if isinstance(models, Iterable) else [models]
    return [
        Run(model, dataset, **dict(zip(grid, values, strict=True)), labels=settings)
        for model, dataset, *values in product(each, datasets, *grid.values())
    ]


def _check_label(label: str) -> None:
    """A misspelt setting would name the run, and leave it at the default."""
    short = {"lr": "learning_rate", "wd": "weight_decay", "init": "initialisation"}
    if meant := short.get(label) or "".join(difflib.get_close_matches(label, _SETTINGS, 1, 0.8)):
        raise ValueError(f"sweep has no setting {label!r}. Did you mean {meant!r}?")
    if label in ("epochs", "batch_size"):
        raise ValueError(f"{label} is the same for all runs. Give it to train, and not to sweep.")


@dataclass(frozen=True, eq=False)
class Fit:
    """A trained run.

    Attributes:
        history: A network's mean loss over the batches of each epoch (epochs,).
        weights: A network's weights, by layer, as a stack of one.
        estimator: A regressor's fitted clone.
    """

    run: Run
    history: np.ndarray = field(default_factory=lambda: np.empty(0))
    weights: Weights = field(default_factory=list)
    estimator: BaseEstimator | None = None

    def predict(self, x: np.ndarray) -> np.ndarray:
        """Features (rows, 2n) to voltages (rows, 2n). A circuit with shots is measured."""
        model, dataset = self.run.model, self.run.dataset
        if isinstance(model, Regressor):
            assert self.estimator is not None
            return self.estimator.predict(x)
        scaling = model.scaling(dataset)
        inputs = (x - scaling.x_shift) / scaling.x_scale
        outputs = predict(model.layers(x.shape[1]), self.weights, inputs, dataset.seed)
        return scaling.y_shift + scaling.y_scale * outputs.astype(float)

    def layer_outputs(self, x: np.ndarray) -> list[np.ndarray]:
        """What each layer of a network passes on (rows, units), for features (rows, 2n)."""
        model = cast(Network, self.run.model)
        scaling = model.scaling(self.run.dataset)
        outputs = [(x - scaling.x_shift) / scaling.x_scale]
        for layer, own in zip(model.layers(x.shape[1]), self.weights, strict=True):
            outputs.append(predict([layer], [own], outputs[-1], self.run.dataset.seed))
        return outputs[1:]


def train(
    runs: Sequence[Run],
    epochs: int,
    batch_size: int = 16,
    n_jobs: int | None = 1,
    device: str = "cpu",
) -> list[Fit]:
    """Train the runs, and return their fits in the same order.

    The stacks are spread over ``n_jobs`` processes, and step on the ``device``: cpu or cuda.
    """
    job = partial(_train_alike, epochs=epochs, batch=batch_size, device=device)
    learned = in_stacks(job, runs, _kind, _most_members, n_jobs)
    return [Fit(run, **own) for run, own in zip(runs, learned, strict=True)]


def count_weights(model: Network, width: int) -> int:
    """How many numbers a network trains, on ``width`` features."""
    return sum(t.size for own in initial_weights(model.layers(width), [0]) for t in own)


def _kind(run: Run) -> tuple:
    model = run.model.kind() if isinstance(run.model, Network) else run.model
    return model, run.dataset.train.x.shape, run.dropout > 0


def _most_members(run: Run) -> int:
    width = run.dataset.train.x.shape[1]
    size = count_weights(run.model, width) if isinstance(run.model, Network) else 1
    return min(_STACK_MEMBERS, max(1, _STACK_WEIGHTS // size))


def _train_alike(runs: list[Run], epochs: int, batch: int, device: str) -> list[dict[str, Any]]:
    model = runs[0].model
    if isinstance(model, Regressor):
        return [{"estimator": clone(model.estimator).fit(*run.dataset.train)} for run in runs]

    def stacked(arrays: Iterable[np.ndarray | float]) -> np.ndarray:
        return np.array([np.atleast_2d(array) for array in arrays], np.float32)

    scalings = [cast(Network, run.model).scaling(run.dataset) for run in runs]
    pairs: list[tuple[Any, Scaling]] = [
        (run.dataset.train, scaling) for run, scaling in zip(runs, scalings, strict=True)
    ]
    x = stacked((rows.x - scaling.x_shift) / scaling.x_scale for rows, scaling in pairs)
    y = stacked(rows.y - scaling.y_shift for rows, scaling in pairs)
    y_scale = stacked(scaling.y_scale for scaling in scalings)
    if scalings[0].scaled_loss:  # an output that never varies, as at a slack bus, takes no part
        varies = y_scale > 1e-9
        y, y_scale = varies * y / y_scale.clip(1e-9), varies.astype(np.float32)

    y_scale = to_device(y_scale, device)

    def mse(outputs: Array, targets: Array) -> tuple[Array, Array]:
        squares, slope = squared_error(outputs * y_scale, targets)
        return squares, slope * y_scale

    layers, members = model.layers(x.shape[2]), [run.member for run in runs]
    weights, history = train_stack(layers, members, x, y, mse, epochs, batch, device=device)
    return [{"history": curve, "weights": own} for own, curve in zip(weights, history, strict=True)]
