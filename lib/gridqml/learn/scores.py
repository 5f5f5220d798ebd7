"""Fits as tidy tables, and the choice between them."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from gridqml.learn.runs import Fit


def score(fits: Iterable[Fit]) -> pd.DataFrame:
    """A row for each fit, indexed by its place in ``fits``: its run's columns, then its errors.

    - ``train_mse``, ``validation_mse``, ``test_mse``: the mean over rows and outputs.
    - ``vm_mae``, ``vm_std``, ``va_mae``, ``va_std``: the mean and the standard deviation of the
      absolute error on the test rows, in pu and in degrees.
    - ``vm_mse``, ``va_mse``: the two halves of ``test_mse``.
    - ``epoch_mean``, ``epoch_std``: of a network's training MSE over the epochs.
    """
    return pd.DataFrame([fit.run.columns | _errors(fit) for fit in fits])


def _errors(fit: Fit) -> dict[str, float]:
    row = {}
    for split in ("train", "validation", "test"):
        x, y = getattr(fit.run.dataset, split)
        error = abs(fit.predict(x) - y)
        row[f"{split}_mse"] = np.mean(error**2)
    for name, part in zip(("vm", "va"), np.hsplit(error, 2), strict=True):
        row |= {f"{name}_mae": part.mean(), f"{name}_std": part.std()}
        row[f"{name}_mse"] = np.mean(part**2)
    if len(fit.history):
        row |= {"epoch_mean": fit.history.mean(), "epoch_std": fit.history.std()}
    return row


def learned(scores: pd.DataFrame, mean: pd.DataFrame) -> pd.Series:
    """Whether each run has at most half the test MSE of its seed's row in ``mean``."""
    return scores.test_mse <= 0.5 * scores.seed.map(mean.set_index("seed").test_mse)


def choose(scores: pd.DataFrame, by: Sequence[str] = ("model",)) -> pd.DataFrame:
    """For each seed and each value of ``by``, the row with the lowest validation MSE."""
    groups = scores.validation_mse.fillna(np.inf).groupby([scores[c] for c in [*by, "seed"]])
    return scores.loc[groups.idxmin().sort_values()]


def choose_once(scores: pd.DataFrame, settings: Sequence[str]) -> pd.DataFrame:
    """Each seed's row at the one value of ``settings`` whose validation MSE is lowest on average.

    ``choose`` also picks each seed's luckiest training, so even the best setting can lose to it.
    """
    errors = np.log(scores.validation_mse.fillna(np.inf))
    typical = errors.groupby([scores[name] for name in settings]).transform("mean")
    alike = scores[list(settings)].eq(scores.loc[typical.idxmin(), list(settings)]).all(axis=1)
    return scores[alike].drop_duplicates("seed")
