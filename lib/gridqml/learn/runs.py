"""Sweeps: every model, dataset and setting, trained in as few stacks as their shapes allow."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from gridqml.choices import did_you_mean
from gridqml.grid import Dataset
from gridqml.learn.adam_models import AdamModel, Network
from gridqml.learn.layers import initial_weights
from gridqml.learn.models import QNN
from gridqml.learn.stacks import configured, fit_all, learner, parts

_SETTINGS = ("learning_rate", "weight_decay", "dropout", "start", "initialisation")


def name_of(model: object) -> str:
    """What tables call a model: its ``name``, or else its class's, and any ablation."""
    name = str(getattr(model, "name", "") or type(model).__name__)
    return f"{name}, {ablation}" if (ablation := getattr(model, "ablation", None)) else name


@dataclass(frozen=True, eq=False)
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
        if not isinstance(self.model, AdamModel):
            return row
        settings = {f.name: getattr(self.model, f.name) for f in fields(self.model) if f.repr}
        plain = {k: v for k, v in settings.items() if v is None or np.isscalar(v)}
        return row | plain | {"start": self.start}

    def _estimator(self, **training: Any) -> BaseEstimator:
        model, seed, scales = self.model, self.dataset.seed, self.dataset.grid.scales
        if not isinstance(model, AdamModel):
            model = configured(model, seed + self.start * 1_000_003)
            for network in (part for part in parts(model) if isinstance(part, AdamModel)):
                network.set_params(**training)
            return model
        if isinstance(model, QNN) and isinstance(model.ranges, str) and model.ranges == "printed":
            n = self.dataset.train.y.shape[1] // 2
            training["ranges"] = np.repeat(scales[:2], n, axis=0).T if scales else "rule"
        seed = seed if model.random_state is None else model.random_state
        return configured(model, random_state=seed + (self.start << 48), **training)


def sweep(
    models: BaseEstimator | Iterable[BaseEstimator], datasets: Iterable[Dataset], **settings: Any
) -> list[Run]:
    """A run for every scikit-learn regressor, dataset and combination of the settings.

    A setting is ``start``, or a parameter of some of the models, such as ``learning_rate``. It
    takes a value or a list, and a model that lacks it ignores it. Any other keyword is a label,
    and becomes a column of the results. One that looks like a setting, such as ``lr``, is refused.
    """
    each: list[Any] = [models] if hasattr(models, "fit") else list(models)
    parameters = list(map(_settable, each))
    known = {*_SETTINGS}.union(*parameters) - {"epochs", "batch_size", "device"}
    labels = {name: value for name, value in settings.items() if name not in known}
    for label in labels:
        _check_label(label, known)
    order = [name for name in [*_SETTINGS, *settings] if name in settings and name in known]
    grid = {name: _values(name, settings[name]) for name in order}
    runs, datasets = [], list(datasets)
    for model, own in zip(each, parameters, strict=True):
        variants = []
        for values in product(*grid.values()):
            chosen = dict(zip(grid, values, strict=True))
            taken = {name: value for name, value in chosen.items() if name in own}
            variant = configured(model)
            for name, value in taken.items():
                (variant if own[name] is model else learner(variant)).set_params(**{name: value})
            variants.append((variant, chosen.get("start", 0), labels | taken))
        runs += [
            Run(one, data, start, shown) for data in datasets for one, start, shown in variants
        ]
    return runs


def _settable(model: BaseEstimator) -> dict[str, BaseEstimator]:
    """Each parameter's owner: the model, or what it wraps. A network's own go only to networks."""
    inner = learner(model)
    names = [k for k in inner.get_params() if isinstance(inner, AdamModel) or k not in _SETTINGS]
    return dict.fromkeys(names, inner) | dict.fromkeys(model.get_params(), model)


def _values(name: str, given: Any) -> list[Any]:
    """A tuple is one value, as for ``hidden_layer_sizes``, unless the setting is a number."""
    if name in _SETTINGS or isinstance(given, np.ndarray | range):
        return np.array(given, object, ndmin=1).tolist()
    return given if isinstance(given, list) else [given]


def _check_label(label: str, known: Iterable[str]) -> None:
    """A misspelt setting would name the run, and leave it at the default."""
    if label in ("epochs", "batch_size", "device"):
        raise ValueError(f"Give {label} to the model or to train, and not to sweep.")
    short = {"lr": "learning_rate", "wd": "weight_decay", "init": "initialisation"}
    hint = (
        did_you_mean(label, [short[label]]) if label in short else did_you_mean(label, known, 0.8)
    )
    if hint:
        raise ValueError(f"sweep has no setting {label!r}. {hint}")


@dataclass(frozen=True, eq=False)
class Fit:
    """A run, and the fitted copy of its model."""

    run: Run
    estimator: BaseEstimator

    @property
    def history(self) -> np.ndarray:
        """A network's mean loss over the batches of each epoch (epochs,). Otherwise it is empty."""
        return self.estimator.loss_curve_ if isinstance(self.estimator, AdamModel) else np.empty(0)

    def predict(self, x: np.ndarray) -> np.ndarray:
        """Features (rows, 2n) to voltages (rows, 2n)."""
        return self.estimator.predict(x)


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
    models = [run._estimator(**training) for run in runs]
    return list(map(Fit, runs, fit_all(models, [run.dataset.train for run in runs], n_jobs)))


def count_weights(model: Network, width: int) -> int:
    """How many numbers a network trains, with ``width`` features and as many targets."""
    return sum(t.size for own in initial_weights(model.layers(width, width), [0]) for t in own)
