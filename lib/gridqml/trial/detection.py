"""The trial of detectors: each learns the labels of some rows, and is tested on others."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.metrics import precision_recall_fscore_support

from gridqml.choices import check_choice
from gridqml.learn.detector_network import DetectorNetwork
from gridqml.learn.holdout import Split, hold_out
from gridqml.learn.stacks import fit_all
from gridqml.learn.tuning import configured
from gridqml.runtime import in_parallel
from gridqml.trial.detectors import RIVALS, Detector, alarm_scores
from gridqml.trial.entrants import check_names, with_ablations


@dataclass(frozen=True, eq=False)
class Task:
    """Learn ``labels`` (rows,) from ``x`` (rows, columns) on some rows, and be tested on others.

    Attributes:
        x, labels: Arrays, or pandas' tables. The labels are of two classes.
        train, test: Positions of rows, or masks. No row may be in both.
        columns: What sets this task apart, as columns of the results.
        validation: Those of the training rows that choose settings; by default a random fifth.
        false_data: The label that should raise the alarm. Labels of 0 and 1 need none.
    """

    x: np.ndarray
    labels: np.ndarray
    train: np.ndarray
    test: np.ndarray
    seed: int
    columns: dict[str, object] = field(default_factory=dict)
    validation: np.ndarray | None = None
    _: KW_ONLY
    false_data: object = None

    def __post_init__(self) -> None:
        if isinstance(self.x, pd.DataFrame):
            if len(text := self.x.select_dtypes(exclude=["number", "bool"]).columns):
                raise ValueError(f"The features must be numbers, and {text[0]!r} is not.")
            vars(self)["x"] = self.x.to_numpy(float)
        vars(self).update(x=np.asarray(self.x), labels=np.asarray(self.labels))
        if self.x.ndim != 2 or self.labels.shape != self.x.shape[:1]:
            raise ValueError(
                "x must have the shape (rows, columns) and labels (rows,), "
                f"not {self.x.shape} and {self.labels.shape}."
            )
        self._check_labels()
        for name in ("train", "test", *["validation"] * (self.validation is not None)):
            vars(self)[name] = self._positions(name)
        Split(self.train, self.train[:0], self.test)  # refuses a row that is in both
        if self.validation is not None and not np.isin(self.validation, self.train).all():
            raise ValueError("The validation rows must be among the train rows.")

    def _check_labels(self) -> None:
        classes = pd.unique(self.labels).tolist()
        if len(classes) > 2:
            raise ValueError(f"The labels must be of two classes, and include {classes[:3]}.")
        if self.false_data is not None:
            check_choice("false_data", self.false_data, classes)
        elif not {*classes} <= {-1, 0, 1}:
            raise ValueError(
                f"Say which of the labels {classes} should raise the alarm, as in "
                f"Task(..., false_data={classes[-1]!r})."
            )

    def _positions(self, name: str) -> np.ndarray:
        if not len(rows := np.asarray(getattr(self, name))):
            raise ValueError(f"There are no {name} rows.")
        try:
            return np.arange(len(self.x))[rows]
        except IndexError as error:
            raise ValueError(
                f"{name} must hold positions among {len(self.x)} rows: {error}"
            ) from None

    @cached_property
    def truth(self) -> np.ndarray:
        """1 for each row of false data, and 0 for the others."""
        return (self.labels == (1 if self.false_data is None else self.false_data)).astype(int)

    @property
    def split(self) -> Split:
        """Its rows, with the validation rows taken out of the training rows."""
        if self.validation is None:
            return Split(*hold_out(self.train, 0.2, self.seed, self.truth), self.test)
        validates = np.isin(self.train, self.validation)
        return Split(self.train[~validates], self.train[validates], self.test)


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
    # The folds of one seed differ in their first test row, and so start from different weights.
    models = [configured(network, seed=task.seed, start=task.test[0]) for task in tasks]
    data = [(task.x[task.train], task.truth[task.train]) for task in tasks]
    return pd.DataFrame(map(_tested, tasks, fit_all(models, data, n_jobs)))


def train_rivals(
    tasks: Sequence[Task],
    n_jobs: int | None = 1,
    names: Sequence[str | Detector] = tuple(RIVALS)[:-1],
    by: str = "accuracy",
) -> pd.DataFrame:
    """Detectors on each task, tuned ``by`` a scikit-learn score and then refitted.

    Args:
        names: Names from ``RIVALS``, or detectors of your own. A feature map gets its ablations.

    Returns:
        The columns of ``train_detectors``, with ``model`` and ``validation_score``.
    """
    for name in (each for each in names if not isinstance(each, Detector)):
        check_choice("Each of names", name, RIVALS)
    detectors = with_ablations([RIVALS[each] if isinstance(each, str) else each for each in names])
    check_names(detectors)
    jobs = [(task, detector, by) for task in tasks for detector in detectors]
    return pd.DataFrame(in_parallel(_tuned_and_tested, jobs, n_jobs))


def _tuned_and_tested(task: Task, detector: Detector, by: str) -> dict[str, object]:
    train, validation, _ = task.split.rows(task.x, task.truth)
    best, score = detector.tune(train, validation, by, task.seed)
    with detector.naming_faults():
        row = _tested(task, configured(best).fit(task.x[task.train], task.truth[task.train]))
    return row | {"model": detector.name, "validation_score": score}


def _tested(task: Task, classifier: BaseEstimator) -> dict[str, object]:
    scores = alarm_scores(classifier, task.x[task.test])
    truth, alarms = task.truth[task.test], scores > 0
    rates = precision_recall_fscore_support(truth, alarms, average="binary", zero_division=0)
    row = task.columns | {"seed": task.seed, "accuracy": np.mean(alarms == truth)}
    row |= dict(zip(["precision", "recall", "f1"], rates[:3], strict=True))
    return row | {"truth": truth, "scores": scores}
