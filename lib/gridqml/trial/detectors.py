"""Detectors of false data: the network of Nader et al., and tuned rivals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, get_args

import numpy as np
import pandas as pd
from qiskit import QuantumCircuit
from sklearn.base import BaseEstimator
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import (
    average_precision_score,
    get_scorer,
    get_scorer_names,
    precision_recall_fscore_support,
    roc_auc_score,
    roc_curve,
)
from sklearn.model_selection import ParameterGrid, StratifiedShuffleSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags

from gridqml.choices import check_choice
from gridqml.learn.detector_network import DetectorNetwork
from gridqml.learn.harmonic import HarmonicProcess
from gridqml.learn.kernel_models import DEFAULT_SPREAD, KernelClassifier, RbfSVM, fidelity_kernel
from gridqml.learn.layers import Ablation
from gridqml.learn.periodic import PeriodicFeatures, SinusoidPursuit
from gridqml.learn.stacks import Pair, configured, fit_all, learner, tune
from gridqml.quantum import Circuit
from gridqml.runtime import in_parallel
from gridqml.trial.faults import naming_faults, users_line

_FEATURE_MAP_SETTINGS = {
    "spread": [DEFAULT_SPREAD * factor for factor in (0.1, 0.3, 1, 3, 10)],
    "C": [1, 10, 100],
}


@dataclass(frozen=True, eq=False)
class Detector:
    """A classifier of false data, with the settings that validation rows choose from.

    Attributes:
        classifier: A scikit-learn classifier. Or a Qiskit feature map, which becomes a
            ``KernelClassifier`` that tries five spreads and three penalties.
        settings: The values to try for each of its parameters, in every combination.
        scalers: The first steps to try before it. By default it is tried on the features as they
            are, and on standardised ones.
    """

    name: str
    classifier: BaseEstimator | QuantumCircuit | Circuit
    settings: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    scalers: Sequence[BaseEstimator | None] = (None, StandardScaler())
    defined_at: str = field(default_factory=users_line, repr=False)

    def __post_init__(self) -> None:
        if isinstance(self.classifier, QuantumCircuit | Circuit):
            settings = _FEATURE_MAP_SETTINGS | dict(self.settings)
            kernel = KernelClassifier(fidelity_kernel(self.classifier))
            vars(self).update(classifier=kernel, settings=settings, scalers=[None])
        model = self.classifier
        kind = get_tags(model).estimator_type if isinstance(model, BaseEstimator) else None
        # An outlier detector's scores point the other way, and it would not use the labels.
        if kind not in ("classifier", None) or not hasattr(model, "fit") or isinstance(model, type):
            raise ValueError(
                "A detector is a scikit-learn classifier, such as SVC(), or a Qiskit feature map. "
                f"{self.name!r} is {model!r:.80}, of the kind {kind or type(model).__name__!r}."
            )

    def tune(self, train: Pair, validation: Pair, by: str, seed: int = 0) -> tuple[Pipeline, float]:
        """The fitted classifier with the highest validation score, and that score.

        Args:
            by: The name of a scikit-learn score, such as ``accuracy`` or ``roc_auc``.
        """
        check_choice("by", by, get_scorer_names())
        grid = {f"learn__{name}": values for name, values in self.settings.items()}
        pipeline = Pipeline([("scale", None), ("learn", self.classifier)])
        with naming_faults(f"The detector {self.name!r}", self.defined_at):
            settings = ParameterGrid(grid | {"scale": list(self.scalers)})
            candidates = [configured(pipeline, seed, **setting) for setting in settings]
            _, best, error = tune(candidates, train, validation, partial(_error, by))
        return best, -error

    def ablations(self) -> list["Detector"]:
        """For a feature map, the same unentangled, and its classical twin: the RBF kernel."""
        model = learner(self.classifier)
        if not (isinstance(model, KernelClassifier) and model.holds_circuit(0, 0)):
            return []
        copies = {kind: configured(self.classifier) for kind in get_args(Ablation)}
        for kind, copy in copies.items():
            learner(copy).set_params(ablation=kind)
        return [replace(self, name=f"{self.name}, {k}", classifier=c) for k, c in copies.items()]


def _error(by: str, model: BaseEstimator, x: np.ndarray, labels: np.ndarray) -> float:
    if ranking := {"average_precision": average_precision_score, "roc_auc": roc_auc_score}.get(by):
        return -ranking(labels, alarm_scores(model, x))
    return (
        -np.mean(model.predict(x) == labels)
        if by == "accuracy"
        else -get_scorer(by)(model, x, labels)
    )


RIVALS = {
    detector.name: detector
    for detector in [
        Detector("Nearest neighbours", KNeighborsClassifier(), {"n_neighbors": [1, 3, 5, 9, 15]}),
        Detector("RBF SVM", RbfSVM(), {"gamma_factor": [0.1, 1, 10, 100, 1000], "C": [1, 10, 100]}),
        Detector(
            "Gradient boosting",
            HistGradientBoostingClassifier(random_state=0),
            {"min_samples_leaf": [3, 10, 20], "max_leaf_nodes": [8, 31]},
            [None],  # trees do not depend on the scale
        ),
        Detector(
            "Periodic SVM",
            RbfSVM(C=3),
            {"gamma_factor": [1, 3, 10]},
            [*map(PeriodicFeatures, [1, 2, 3, 4])],
        ),
        Detector("Sum of sinusoids", SinusoidPursuit(), scalers=[None]),
        Detector("Periodic Gaussian process", HarmonicProcess(), scalers=[None]),
    ]
}
"""The classical detectors, by name. Each setting that is searched includes scikit-learn's default.

The last three take the first column for the time, and look for periods in the training labels.
The Gaussian process sees only the second column besides, and is too slow for long recordings, so it
runs only where it is named.
"""


@dataclass(frozen=True, eq=False)
class Task:
    """Learn ``labels`` (rows,) from ``x`` (rows, columns) on some rows, and be tested on others.

    Attributes:
        train, test: Positions of rows.
        columns: What sets this task apart, as columns of the results.
        validation: Those of the training rows that choose settings; by default a random fifth.
    """

    x: np.ndarray
    labels: np.ndarray
    train: np.ndarray
    test: np.ndarray
    seed: int
    columns: dict[str, object] = field(default_factory=dict)
    validation: np.ndarray | None = None


def train_detectors(
    tasks: Sequence[Task],
    epochs: int = 500,
    batch_size: int = 128,
    n_jobs: int | None = 1,
    device: str = "cpu",
) -> pd.DataFrame:
    """The paper's ``DetectorNetwork`` on each task, trained in stacks.

    Returns:
        A row for each task: its columns, ``seed``, ``accuracy``, ``precision``, ``recall``, ``f1``,
        and arrays over the test rows: ``truth``, and ``scores``, which are above 0 for an alarm.
    """
    network = DetectorNetwork(epochs=epochs, batch_size=batch_size, device=device)
    # Folds of one seed start from different weights.
    models = [configured(network, task.seed + (int(task.test[0]) << 48)) for task in tasks]
    fitted = fit_all(
        models, [(task.x[task.train], task.labels[task.train]) for task in tasks], n_jobs
    )
    return pd.DataFrame(map(_row, tasks, fitted))


def train_rivals(
    tasks: Sequence[Task],
    n_jobs: int | None = 1,
    names: Sequence[str | Detector] = tuple(RIVALS)[:-1],
    by: str = "accuracy",
) -> pd.DataFrame:
    """Detectors on each task, tuned ``by`` a scikit-learn score and then refitted.

    Args:
        names: Names from ``RIVALS``, or detectors of your own.

    Returns:
        The columns of ``train_detectors``, with ``model`` and ``validation_score``.
    """
    for name in (each for each in names if not isinstance(each, Detector)):
        check_choice("Each of names", name, RIVALS)
    detectors = [RIVALS[each] if isinstance(each, str) else each for each in names]
    jobs = [(task, detector, by) for task in tasks for detector in detectors]
    return pd.DataFrame(in_parallel(_rival, jobs, n_jobs))


def _rival(task: Task, detector: Detector, by: str) -> dict[str, object]:
    x, labels = task.x[task.train], task.labels[task.train]
    if task.validation is None:
        split = StratifiedShuffleSplit(1, test_size=0.2, random_state=task.seed % 2**32)
        rest, held = next(split.split(x, labels))
    else:
        rest = ~(held := np.isin(task.train, task.validation))
    best, score = detector.tune((x[rest], labels[rest]), (x[held], labels[held]), by, task.seed)
    with naming_faults(f"The detector {detector.name!r}", detector.defined_at):
        row = _row(task, configured(best).fit(x, labels))
    return row | {"model": detector.name, "validation_score": score}


def alarm_scores(classifier: BaseEstimator, x: np.ndarray) -> np.ndarray:
    """A fitted classifier's score for false data, which is above 0 where it raises the alarm."""
    if hasattr(classifier, "decision_function"):
        return classifier.decision_function(x)
    if hasattr(classifier, "predict_proba"):
        return classifier.predict_proba(x)[:, 1] - 0.5
    return classifier.predict(x) - 0.5


def recall_at(truth: np.ndarray, scores: np.ndarray, false_alarms: float) -> float:
    """The share of false data that is caught where that share of normal data raises an alarm.

    Tied scores are split at random, which is a straight line between two points of the ROC curve.
    """
    rates, recalls, _ = roc_curve(truth, scores)
    return float(np.interp(false_alarms, rates, recalls))


def _row(task: Task, classifier: BaseEstimator) -> dict[str, object]:
    scores = alarm_scores(classifier, task.x[task.test])
    truth, alarms = task.labels[task.test], scores > 0
    rates = precision_recall_fscore_support(truth, alarms, average="binary", zero_division=0)
    row = task.columns | {"seed": task.seed, "accuracy": np.mean(alarms == truth)}
    row |= dict(zip(["precision", "recall", "f1"], rates[:3], strict=True))
    return row | {"truth": truth, "scores": scores}
