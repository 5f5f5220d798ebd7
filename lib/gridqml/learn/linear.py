"""Robust linear regression for thousands of outputs at once."""

from collections.abc import Callable
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.utils.validation import check_is_fitted, validate_data

_HUBER_ROUNDS = 5
_MIXTURES = 64
_WIDE = 256  # columns


def mixtures(y: np.ndarray) -> np.ndarray:
    """A few random mixtures of many outputs. They keep each row's size, up to one factor."""
    if y.shape[1] <= _MIXTURES:
        return y
    return y @ np.random.default_rng(0).standard_normal((y.shape[1], _MIXTURES))


def _ridge_residuals(x: np.ndarray, y: np.ndarray, alpha: float) -> Callable:
    """From the rows' weights to the residuals of that ridge regression.

    With about as many columns as rows, or more, one Gram matrix of the rows serves all weights.
    """
    if x.shape[1] < max(_WIDE, len(x) / 2):
        return lambda weights: y - Ridge(alpha).fit(x, y, weights).predict(x).reshape(y.shape)
    gram = (centred := x - x.mean(0, dtype=float)) @ centred.T

    def residuals(weights: np.ndarray) -> np.ndarray:
        means = gram @ (shares := weights / weights.sum())
        kernel, targets = gram - means - (means - shares @ means)[:, None], y - shares @ y
        ridge = KernelRidge(alpha, kernel="precomputed").fit(kernel, targets, weights)
        return targets - kernel @ ridge.dual_coef_

    return residuals


class Huber(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Ridge regression under Huber's loss on each row's whole residual, by reweighting.

    A faulty reading spoils a row, so whole rows are down-weighted: one whose residual is more than
    twice the median counts in proportion less. scikit-learn's fits each output by itself, which
    takes minutes on a large grid.

    Attributes:
        row_weights_: Each training row's weight, from 0 to 1.
    """

    def __init__(self, alpha: float = 1e-4) -> None:
        self.alpha = alpha

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        x, y = validate_data(self, X, y, multi_output=True, y_numeric=True)
        self.feature_range_ = np.array([x.min(0), x.max(0)])
        self.varies_ = np.ptp(x, axis=0) > 0
        self.varies_[0] = True  # so that there is always a column
        x, few = x[:, self.varies_], mixtures((y / y.std(0).clip(1e-9)).reshape(len(y), -1))
        weights, residuals = np.ones(len(x)), _ridge_residuals(x, few, self.alpha)
        for _ in range(_HUBER_ROUNDS):
            sizes = np.linalg.norm(residuals(weights), axis=1)
            earlier = weights
            weights = np.minimum(1, (2 * np.median(sizes) + 1e-12) / (sizes + 1e-12))
            if np.array_equal(weights, earlier):  # as they are at once where no row stands out
                break
        self.ridge_, self.row_weights_ = Ridge(self.alpha).fit(x, y, weights), weights
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        check_is_fitted(self)
        return self.ridge_.predict(validate_data(self, X, reset=False)[:, self.varies_])
