"""The errors of predicted voltages, fits as tidy tables, and the choice between those."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from gridqml.choices import check_choice
from gridqml.grid.flows import outside_band
from gridqml.learn.runs import Fit
from gridqml.learn.tuning import ranked


def voltage_errors(predicted: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """The errors of voltages (rows, 2n), which hold magnitudes in pu and then angles in degrees.

    ``mse`` is the mean squared error over all of them. For the magnitudes, ``vm_mse`` is the same,
    and ``vm_mae``, ``vm_std`` and ``vm_worst`` are the mean, the standard deviation and the largest
    of the absolute errors. The names with ``va`` are those of the angles.
    """
    error = abs(predicted - truth)
    row = {"mse": np.mean(error**2)}
    for name, part in zip(("vm", "va"), np.hsplit(error, 2), strict=True):
        row |= {f"{name}_mae": part.mean(), f"{name}_std": part.std()}
        row |= {f"{name}_mse": np.mean(part**2), f"{name}_worst": part.max()}
    return row


def relative_error(predicted: np.ndarray, truth: np.ndarray, train: np.ndarray) -> float:
    """The RMS error, in percent of the training voltages' standard deviation.

    Magnitudes and angles count alike, and predicting the mean scores about 100.
    """
    errors = [np.mean(half**2) for half in np.hsplit(predicted - truth, 2)]
    variances = [max(half.var(0).mean(), 1e-18) for half in np.hsplit(train, 2)]
    share = np.mean(np.divide(errors, variances))
    return float(np.nan_to_num(100 * share**0.5, nan=np.inf, posinf=np.inf))


def shortfall(
    predicted: np.ndarray, truth: np.ndarray, limits: Sequence[float]
) -> dict[str, float]:
    """What an operator fears of predicted voltages (rows, 2n). A bus without supply is left out.

    Returns:
        ``worst_pu``, the largest error in a magnitude, and counts over buses and rows: the ``real``
        violations of the band ``limits``, those ``missed``, and the ``cases``.
    """
    supplied = np.isfinite(true_vm := np.hsplit(truth, 2)[0])
    both = np.stack([np.hsplit(predicted, 2)[0][supplied], true_vm[supplied]])
    raised, real = outside_band(both, limits)
    errors = np.nan_to_num(abs(both[0] - both[1]), nan=np.inf, posinf=np.inf)
    row = {"worst_pu": errors.max() if len(truth) else np.nan, "cases": len(truth)}
    return row | {"real": int(real.sum()), "missed": int((real & ~raised).sum())}


def score(fits: Iterable[Fit]) -> pd.DataFrame:
    """A row for each fit, indexed by its place in ``fits``: its run's columns, then its errors.

    - ``train_mse``, ``validation_mse``, ``test_mse``: the mean over rows and outputs.
    - The other ``voltage_errors``, on the test rows.
    - ``epoch_mean``, ``epoch_std``: of a network's training MSE over the epochs.
    """
    return pd.DataFrame([fit.run.columns | _errors(fit) for fit in fits])


def _errors(fit: Fit) -> dict[str, float]:
    row = {}
    for split in ("train", "validation", "test"):
        x, y = getattr(fit.run.dataset, split)
        errors = voltage_errors(fit.predict(x), y)
        row[f"{split}_mse"] = errors.pop("mse")
    if len(fit.history):
        errors |= {"epoch_mean": fit.history.mean(), "epoch_std": fit.history.std()}
    return row | errors


def learned(scores: pd.DataFrame, mean: pd.DataFrame) -> pd.Series:
    """Whether each run has at most half the test MSE of its seed's row in ``mean``."""
    return scores.test_mse <= 0.5 * scores.seed.map(mean.set_index("seed").test_mse)


def choose(scores: pd.DataFrame, by: Sequence[str] = ("model",)) -> pd.DataFrame:
    """For each seed and each value of ``by``, the row with the lowest validation MSE.

    As in ``tune``, the earliest wins a tie, and one that diverged comes last.
    """
    groups = _validation_errors(scores).groupby([*_columns(scores, by), scores.seed])
    return scores.loc[groups.idxmin().sort_values()]


def choose_once(scores: pd.DataFrame, settings: Sequence[str]) -> pd.DataFrame:
    """Each seed's row at the one value of ``settings`` whose validation MSE is lowest on average.

    ``choose`` also picks each seed's luckiest training, so even the best setting can lose to it.
    """
    columns = _columns(scores, settings)
    best = np.log(_validation_errors(scores)).groupby(columns).transform("mean").idxmin()
    return scores[np.all([each == each[best] for each in columns], axis=0)].drop_duplicates("seed")


def _validation_errors(scores: pd.DataFrame) -> pd.Series:
    return pd.Series(ranked(scores.validation_mse), scores.index)


def _columns(scores: pd.DataFrame, names: Sequence[str]) -> list[pd.Series]:
    names = [names] if isinstance(names, str) else names
    for name in names:
        check_choice("A column to choose by", name, scores.columns)
    return [scores[name] for name in names]
