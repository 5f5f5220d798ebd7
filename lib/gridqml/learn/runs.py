"""Sweeps: a candidate for every model, dataset and setting, and their fits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from gridqml.choices import did_you_mean
from gridqml.grid import Dataset
from gridqml.learn.adam_models import AdamModel, CircuitRegressor
from gridqml.learn.models import QNN
from gridqml.learn.stacks import fit_all
from gridqml.learn.tuning import configured, learner, parameter_path, parameters_of, random_parts

_NETWORK_SETTINGS = ("learning_rate", "weight_decay", "dropout", "start", "initialisation")
_SET_BY_TRAIN = ("epochs", "batch_size", "device")
_NO_EFFECT = {QNN: ["dropout", "initialisation"], CircuitRegressor: ["dropout"]}


def name_of(model: object) -> str:
    """What tables call a model: its ``name``, or else its class's, and any ablation."""
    name = str(getattr(model, "name", "") or type(model).__name__)
    return f"{name}, {ablation}" if (ablation := getattr(model, "ablation", None)) else name


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """An unfitted regressor, and the dataset to fit it on.

    Attributes:
        start: A model with no ``random_state`` takes the dataset's seed. Another ``start`` draws
            the first weights, the batches and the shots anew, on the same data.
        labels: Further columns for its row in a table.
    """

    model: BaseEstimator
    dataset: Dataset
    start: int = 0
    labels: dict[str, object] = field(default_factory=dict)

    @property
    def columns(self) -> dict[str, object]:
        """What sets this run apart, as the first columns of its row in a table."""
        row = {"model": name_of(self.model), "seed": self.dataset.seed}
        row |= self.labels | self.dataset.labels
        if isinstance(network := learner(self.model), AdamModel):
            row |= network.table_settings()
        return row | ({"start": self.start} if random_parts(self.model) else {})

    def __repr__(self) -> str:
        plain = {name: value for name, value in self.labels.items() if np.isscalar(value)}
        shown = {"seed": self.dataset.seed} | plain | ({"start": self.start} if self.start else {})
        listed = ", ".join(f"{name}={value!s}" for name, value in shown.items())
        return f"Run({name_of(self.model)}, {listed})"


def sweep(
    models: BaseEstimator | Iterable[BaseEstimator], datasets: Iterable[Dataset], **settings: Any
) -> list[Run]:
    """A run for every scikit-learn regressor, dataset and combination of the settings that it has.

    A setting is ``start``, or a parameter of some of the models or of what they wrap, such as
    ``learning_rate``. It takes a value or a list, and a model that lacks it is not repeated for it.
    Any other keyword is a label, and becomes a column of the results. One that looks like a
    setting, such as ``lr``, is refused.
    """
    listed: list[Any] = [models] if hasattr(models, "fit") else list(models)
    unfitted, datasets = list(map(configured, listed)), list(datasets)
    names = (
        name for model in unfitted for m in (model, learner(model)) for name in parameters_of(m)
    )
    known = {*_NETWORK_SETTINGS, *names} - {*_SET_BY_TRAIN}
    labels = {name: value for name, value in settings.items() if name not in known}
    for label in labels:
        _check_label(label, known)
    order = [name for name in [*_NETWORK_SETTINGS, *settings] if name in settings.keys() & known]

    runs = []
    for model in unfitted:
        grid = {name: _values(name, settings[name]) for name in order if _takes(model, name)}
        for name in grid.keys() & _NO_EFFECT.get(type(learner(model)), []):
            grid[name] = grid[name][:1]  # it has no layer for this setting to act on
        variants = []
        for values in product(*grid.values()):
            chosen = dict(zip(grid, values, strict=True))
            start = chosen.pop("start", 0)
            variants.append((configured(model, chosen), start, labels | chosen))
        runs += [
            Run(one, data, start, shown) for data in datasets for one, start, shown in variants
        ]
    return runs


def _takes(model: BaseEstimator, setting: str) -> bool:
    """Inside a wrapper, only a network takes a network's settings. Others mean other things."""
    if setting == "start":
        return bool(random_parts(model))
    if setting in _NETWORK_SETTINGS and not isinstance(learner(model), AdamModel):
        return setting in parameters_of(model)
    return parameter_path(model, setting) is not None


def _values(name: str, given: Any) -> list[Any]:
    """A tuple is one value, as for ``hidden_layer_sizes``, unless the setting is a number."""
    if name in _NETWORK_SETTINGS or isinstance(given, np.ndarray | range):
        return np.array(given, object, ndmin=1).tolist()
    return given if isinstance(given, list) else [given]


def _check_label(label: str, known: Iterable[str]) -> None:
    """A misspelt setting would name the run, and leave it at the default."""
    if label in _SET_BY_TRAIN:
        raise ValueError(f"Give {label} to the model or to train, and not to sweep.")
    short = {"lr": "learning_rate", "wd": "weight_decay", "init": "initialisation"}
    if question := did_you_mean(short.get(label, label), known, cutoff=0.8):
        raise ValueError(f"sweep has no setting {label!r}. {question}")


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A run, and the fitted copy of its model."""

    run: Run
    estimator: BaseEstimator

    @property
    def history(self) -> np.ndarray:
        """A network's mean loss over the batches of each epoch (epochs,). Otherwise it is empty."""
        network = learner(self.estimator)
        return network.loss_curve_ if isinstance(network, AdamModel) else np.empty(0)

    def predict(self, x: np.ndarray) -> np.ndarray:
        """Features (rows, 2n) to voltages (rows, 2n)."""
        return self.estimator.predict(x)

    def __repr__(self) -> str:
        return "Fit" + repr(self.run).removeprefix("Run")


def train(
    runs: Sequence[Run],
    epochs: int | None = None,
    batch_size: int | None = None,
    n_jobs: int | None = 1,
    device: str | None = None,
) -> list[Fit]:
    """Fit the runs, and return their fits in the same order. Each is as it would be alone.

    Networks of one shape train as a stack, and the stacks are spread over ``n_jobs`` processes.
    ``epochs``, ``batch_size`` and ``device``, if given, replace every network's own.
    """
    given = {"epochs": epochs, "batch_size": batch_size, "device": device}
    training = {name: value for name, value in given.items() if value is not None}
    models = [configured(run.model, {}, run.dataset.seed, run.start, **training) for run in runs]
    return list(map(Fit, runs, fit_all(models, [run.dataset.train for run in runs], n_jobs)))
