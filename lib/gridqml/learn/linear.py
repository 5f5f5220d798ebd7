"""Plain and robust linear regression for thousands of outputs at once."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import linalg
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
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


class _DualRidge:
    """scikit-learn's ``Ridge`` on one table, whose rows' Gram matrix serves every fit."""

    def __init__(self, x: np.ndarray, alpha: float) -> None:
        self._alpha, self._origin = alpha, x.mean(0, dtype=float)
        self._x = x - self._origin
        self._gram = self._x @ self._x.T

    def fit(self, _: np.ndarray, y: np.ndarray, weights: np.ndarray) -> "_DualFit":
        shares = weights / weights.sum()
        means, centre, mean = self._gram @ shares, shares @ self._x, shares @ y
        kernel = self._gram - means
        kernel -= (means - shares @ means)[:, None]
        kernel[np.diag_indices(len(y))] += self._alpha / weights
        factor = linalg.cho_factor(kernel.T, overwrite_a=True, check_finite=False)
        return _DualFit(self._origin + centre, mean, (factor, self._x - centre, y - mean))


class _DualFit:
    """A fitted ridge, which finds its coefficients only once many rows need them.

    A search asks each candidate for a few rows, which is less work than thousands of outputs.

    Args:
        unsolved: The Gram matrix's Cholesky factor, and the centred features and targets.
    """

    def __init__(self, centre: np.ndarray, mean: np.ndarray, unsolved: tuple) -> None:
        self._centre, self._mean, self._unsolved = centre, mean, unsolved

    @cached_property
    def coef_(self) -> np.ndarray:
        factor, x, y = self._unsolved
        slopes, self._unsolved = linalg.cho_solve(factor, y, check_finite=False).T @ x, ()
        return slopes

    @cached_property
    def intercept_(self) -> np.ndarray:
        return self._mean - self.coef_ @ self._centre

    def predict(self, new: np.ndarray) -> np.ndarray:
        if not self._unsolved or len(new) > self._mean.size / 4:
            return new @ self.coef_.T + self.intercept_
        factor, x, y = self._unsolved
        influence = linalg.cho_solve(factor, x @ (new - self._centre).T, check_finite=False)
        return influence.T @ y + self._mean


class WideRidge(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Ridge regression, as in scikit-learn, but quicker to tune on a grid of many buses.

    Attributes:
        row_weights_: Each training row's weight, from 0 to 1.
    """

    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        x, y = validate_data(self, X, y, multi_output=True, y_numeric=True)
        self.feature_range_ = np.array([x.min(0), x.max(0)])
        self.varies_ = self.feature_range_[0] < self.feature_range_[1]
        self.varies_[0] = True  # so that there is always a column
        x = x[:, self.varies_]
        is_wide = x.shape[1] >= max(_WIDE, len(x) / 2) and y[0].size > 1
        # A smaller ridge would drown in the rounding of the Gram matrix.
        is_firm = is_wide and self.alpha > 1e-13 * len(x) * x.var(0).sum()
        ridge = _DualRidge(x, self.alpha) if is_firm else Ridge(self.alpha)
        self.row_weights_ = self._weigh_rows(ridge, x, y)
        self.ridge_ = ridge.fit(x, y, self.row_weights_)
        return self

    def _weigh_rows(self, ridge: Any, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.ones(len(x))

    def predict(self, X: np.ndarray) -> np.ndarray:
        check_is_fitted(self)
        return self.ridge_.predict(validate_data(self, X, reset=False)[:, self.varies_])


class Huber(WideRidge):
    """Ridge regression under Huber's loss on each row's whole residual, by reweighting.

    A faulty reading spoils a row, so whole rows are down-weighted: one whose residual is more than
    twice the median counts in proportion less. scikit-learn's fits each output by itself, which
    takes minutes on a large grid.
    """

    def __init__(self, alpha: float = 1e-4) -> None:
        super().__init__(alpha)

    def _weigh_rows(self, ridge: Any, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        weights, few = np.ones(len(x)), mixtures((y / y.std(0).clip(1e-9)).reshape(len(y), -1))
        for _ in range(_HUBER_ROUNDS):
            fitted = ridge.fit(x, few, weights).predict(x).reshape(few.shape)
            earlier, sizes = weights, np.linalg.norm(few - fitted, axis=1)
            weights = np.minimum(1, (2 * np.median(sizes) + 1e-12) / (sizes + 1e-12))
            if np.array_equal(weights, earlier):  # as they are at once where no row stands out
                break
        return weights
