"""Detectors of false data: the network of Nader et al., and tuned classical rivals."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import precision_recall_fscore_support, roc_curve
from sklearn.model_selection import GridSearchCV, PredefinedSplit, StratifiedShuffleSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from gridqml.learn.harmonic import HarmonicProcess
from gridqml.learn.layers import Dense, hidden, predict
from gridqml.learn.parallel import in_parallel, in_stacks
from gridqml.learn.periodic import PeriodicFeatures, SinusoidPursuit
from gridqml.learn.trainer import Member, train_stack
from gridqml.quantum.arrays import Array, library

_STACK = 5  # more of these networks would leave the cache
_EITHER_SCALE = {"scale": ["passthrough", StandardScaler()]}

RIVALS = {
    "Nearest neighbours": (
        KNeighborsClassifier(),
        _EITHER_SCALE | {"learn__n_neighbors": [1, 3, 5, 9, 15]},
    ),
    "RBF SVM": (
        SVC(),
        _EITHER_SCALE | {"learn__gamma": [0.3, 3, 30, 300], "learn__C": [1, 10, 100]},
    ),
    "Gradient boosting": (  # trees do not depend on the scale
        HistGradientBoostingClassifier(random_state=0),
        {"learn__min_samples_leaf": [3, 10], "learn__max_leaf_nodes": [8, 31]},
    ),
    "Periodic SVM": (
        SVC(C=3),
        {"scale": [PeriodicFeatures(k) for k in (1, 2, 3, 4)], "learn__gamma": [0.3, 1, 3]},
    ),
    "Sum of sinusoids": (SinusoidPursuit(), {}),
    "Periodic Gaussian process": (HarmonicProcess(), {}),
}
"""Each classical learner, and the settings that validation rows choose from.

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
    """The paper's network on each task: 128-64-32-16 ReLU and a sigmoid, on binary cross-entropy.

    Adam runs at its usual rate of 1e-3, on features standardised on the training rows.

    Returns:
        A row for each task: its columns, ``seed``, ``accuracy``, ``precision``, ``recall``, ``f1``,
        and arrays over the test rows: ``truth``, and ``scores``, which are above 0 for an alarm.
    """
    job = partial(_logits, epochs=epochs, batch_size=batch_size, device=device)
    logits = in_stacks(job, tasks, lambda t: (len(t.train), t.x.shape[1]), lambda _: _STACK, n_jobs)
    return pd.DataFrame(map(_row, tasks, logits))


def _logits(tasks: Sequence[Task], epochs: int, batch_size: int, device: str) -> list[np.ndarray]:
    """The log-odds of false data in each test row, from a stack of networks."""
    layers = [*hidden(tasks[0].x.shape[1], 128, 64, 32, 16), Dense(16, 1, hidden=False)]
    scaled = [StandardScaler().fit(t.x[t.train]).transform(t.x).astype(np.float32) for t in tasks]
    x = np.stack([rows[task.train] for rows, task in zip(scaled, tasks, strict=True)])
    y = np.array([task.labels[task.train, None] for task in tasks], np.float32)
    # Folds of one seed start from different weights.
    members = [Member(task.seed + (int(task.test[0]) << 48), 1e-3) for task in tasks]
    weights, _ = train_stack(
        layers, members, x, y, _cross_entropy, epochs, batch_size, device=device
    )
    trained = zip(weights, scaled, tasks, strict=True)
    return [predict(layers, own, rows[task.test]).ravel() for own, rows, task in trained]


def _cross_entropy(logits: Array, labels: Array) -> tuple[Array, Array]:
    xp = library(logits)
    softplus = logits.clip(0) + xp.log1p(xp.exp(-abs(logits)))
    return softplus - labels * logits, xp.exp(logits - softplus) - labels


def train_rivals(
    tasks: Sequence[Task],
    n_jobs: int | None = 1,
    names: Sequence[str] = tuple(RIVALS)[:-1],
    by: str = "accuracy",
) -> pd.DataFrame:
    """Some of ``RIVALS`` on each task, tuned ``by`` a scikit-learn score and then refitted.

    Returns:
        The columns of ``train_detectors``, with ``model`` and ``validation_score``.
    """
    return pd.DataFrame(
        in_parallel(_rival, [(t, name, by) for t in tasks for name in names], n_jobs)
    )


def _rival(task: Task, name: str, by: str) -> dict[str, object]:
    learner, grid = RIVALS[name]
    split = StratifiedShuffleSplit(1, test_size=0.2, random_state=task.seed % 2**32)
    if task.validation is not None:
        split = PredefinedSplit(np.isin(task.train, task.validation) - 1)
    pipeline = Pipeline([("scale", "passthrough"), ("learn", learner)])
    tuned = GridSearchCV(pipeline, grid, cv=split, scoring=by)
    tuned.fit(task.x[task.train], task.labels[task.train])
    row = _row(task, alarm_scores(tuned, task.x[task.test]))
    return row | {"model": name, "validation_score": tuned.best_score_}


def alarm_scores(classifier: BaseEstimator, x: np.ndarray) -> np.ndarray:
    """A fitted classifier's leaning towards false data. Above 0 it raises the alarm."""
    if hasattr(classifier, "decision_function"):
        return classifier.decision_function(x)
    return classifier.predict_proba(x)[:, 1] - 0.5


def recall_at(truth: np.ndarray, scores: np.ndarray, false_alarms: float) -> float:
    """The share of false data that is caught where that share of normal data raises an alarm.

    Tied scores are split at random, which is a straight line between two points of the ROC curve.
    """
    rates, recalls, _ = roc_curve(truth, scores)
    return float(np.interp(false_alarms, rates, recalls))


def _row(task: Task, scores: np.ndarray) -> dict[str, object]:
    truth, alarms = task.labels[task.test], scores > 0
    rates = precision_recall_fscore_support(truth, alarms, average="binary", zero_division=0)
    row = task.columns | {"seed": task.seed, "accuracy": np.mean(alarms == truth)}
    row |= dict(zip(["precision", "recall", "f1"], rates[:3], strict=True))
    return row | {"truth": truth, "scores": scores}
