"""Detectors of false data: the network of Nader et al., and tuned classical rivals."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import precision_recall_fscore_support
from sklearn.model_selection import GridSearchCV, StratifiedShuffleSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from gridqml.learn.layers import Dense, Draws, forward, hidden, pick
from gridqml.learn.parallel import in_parallel
from gridqml.learn.trainer import Member, train_stack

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
}
"""Each classical learner, and the settings that validation rows choose from."""


@dataclass(frozen=True, eq=False)
class Task:
    """Learn ``labels`` (rows,) from ``x`` (rows, columns) on some rows, and be tested on others.

    Attributes:
        train, test: Positions of rows.
        columns: What sets this task apart, as columns of the results.
    """

    x: np.ndarray
    labels: np.ndarray
    train: np.ndarray
    test: np.ndarray
    seed: int
    columns: dict[str, object] = field(default_factory=dict)


def train_detectors(
    tasks: Sequence[Task], epochs: int = 500, batch_size: int = 128, n_jobs: int = 1
) -> pd.DataFrame:
    """The paper's network on each task: 128-64-32-16 ReLU and a sigmoid, on binary cross-entropy.

    Adam runs at its usual rate of 1e-3, on features standardised on the training rows.

    Returns:
        A row for each task: its columns, ``seed``, ``accuracy``, ``precision``, ``recall``, ``f1``.
    """
    alike = defaultdict(list)
    for task in tasks:
        alike[len(task.train), task.x.shape[1]].append(task)
    stacks = [
        group[k : k + _STACK] for group in alike.values() for k in range(0, len(group), _STACK)
    ]
    results = in_parallel(_probabilities, [(stack, epochs, batch_size) for stack in stacks], n_jobs)
    chances = {
        t: p for pair in zip(stacks, results, strict=True) for t, p in zip(*pair, strict=True)
    }
    return pd.DataFrame([_row(task, chances[task] > 0.5) for task in tasks])


def _probabilities(tasks: Sequence[Task], epochs: int, batch_size: int) -> list[np.ndarray]:
    """The chance of false data in each test row, from a stack of networks."""
    layers = [*hidden(tasks[0].x.shape[1], 128, 64, 32, 16), Dense(16, 1, hidden=False)]
    scaled = [StandardScaler().fit(t.x[t.train]).transform(t.x).astype(np.float32) for t in tasks]
    x = np.stack([rows[task.train] for rows, task in zip(scaled, tasks, strict=True)])
    y = np.array([task.labels[task.train, None] for task in tasks], np.float32)
    # Folds of one seed start from different weights.
    members = [Member(task.seed + (int(task.test[0]) << 48), 1e-3) for task in tasks]
    weights, _ = train_stack(layers, members, x, y, _cross_entropy, epochs, batch_size)
    chances = []
    for k, task in enumerate(tasks):
        logits, _ = forward(layers, pick(weights, k), scaled[k][None, task.test], Draws([0]))
        chances.append(expit(logits).ravel())
    return chances


def _cross_entropy(logits: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.logaddexp(0, logits) - labels * logits, expit(logits) - labels


def train_rivals(tasks: Sequence[Task], n_jobs: int = 1) -> pd.DataFrame:
    """Each of ``RIVALS`` on each task, tuned on a fifth of the training rows and then refitted.

    Returns:
        The columns of ``train_detectors``, with ``model`` and ``validation_accuracy``.
    """
    jobs = [(task, name) for task in tasks for name in RIVALS]
    return pd.DataFrame(in_parallel(_rival, jobs, n_jobs))


def _rival(task: Task, name: str) -> dict[str, object]:
    learner, grid = RIVALS[name]
    split = StratifiedShuffleSplit(1, test_size=0.2, random_state=task.seed % 2**32)
    tuned = GridSearchCV(Pipeline([("scale", "passthrough"), ("learn", learner)]), grid, cv=split)
    tuned.fit(task.x[task.train], task.labels[task.train])
    row = _row(task, tuned.predict(task.x[task.test]))
    return row | {"model": name, "validation_accuracy": tuned.best_score_}


def _row(task: Task, predicted: np.ndarray) -> dict[str, object]:
    truth = task.labels[task.test]
    scores = precision_recall_fscore_support(truth, predicted, average="binary", zero_division=0)
    row = task.columns | {"seed": task.seed, "accuracy": np.mean(predicted == truth)}
    return row | dict(zip(["precision", "recall", "f1"], scores[:3], strict=True))
