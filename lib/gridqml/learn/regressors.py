"""Classical and kernel regressors that handle thousands of outputs at once."""

from collections.abc import Callable
from typing import Self

import numpy as np
from scipy import linalg
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge

Kernel = Callable[[np.ndarray, np.ndarray], np.ndarray]

_HUBER_ROUNDS = 5
_RIDGE_ROWS = 512
_MIXTURES = 64


def _mixtures(y: np.ndarray) -> np.ndarray:
    """A few random mixtures of many outputs. They keep each row's size, up to one factor."""
    if y.shape[1] <= _MIXTURES:
        return y
    return y @ np.random.default_rng(0).standard_normal((y.shape[1], _MIXTURES))


class Huber(RegressorMixin, BaseEstimator):
    """Ridge regression under Huber's loss on each row's whole residual, by reweighting.

    A faulty reading spoils a row, so rows are what it distrusts: one whose residual is more than
    twice the median counts in proportion less. scikit-learn's fits each output by itself, which
    takes minutes on a large grid.

    Attributes:
        trust_: Each training row's weight, from 0 to 1.
    """

    def __init__(self, alpha: float = 1e-4) -> None:
        self.alpha = alpha

    def fit(self, x: np.ndarray, y: np.ndarray) -> Self:
        self.varies_ = np.ptp(x, axis=0) > 0
        self.varies_[0] = True  # so that there is always a column
        x, few = x[:, self.varies_], _mixtures(y / y.std(0).clip(1e-9))
        self.trust_ = np.ones(len(x))
        for _ in range(_HUBER_ROUNDS):
            fitted = Ridge(self.alpha).fit(x, few, self.trust_).predict(x).reshape(few.shape)
            sizes = np.linalg.norm(fitted - few, axis=1)
            self.trust_ = np.minimum(1, (2 * np.median(sizes) + 1e-12) / (sizes + 1e-12))
        self.ridge_ = Ridge(self.alpha).fit(x, y, self.trust_)
        return self

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.ridge_.predict(x[:, self.varies_])


class KernelRegressor(RegressorMixin, BaseEstimator):
    """Kernel ridge regression, which is also a Gaussian process's mean.

    The kernel sees the inputs scaled to a total standard deviation of ``spread``. The ridge is the
    one with the least leave-one-out error on the first 512 training rows.
    """

    def __init__(self, kernel: Kernel, spread: float = 1.0) -> None:
        self.kernel, self.spread = kernel, spread

    def fit(self, x: np.ndarray, y: np.ndarray) -> Self:
        self.scale_ = self.spread / max(x.var(0).sum() ** 0.5, 1e-12)
        self.x_ = self.scale_ * x
        gram = self.kernel(self.x_, self.x_)
        values, vectors = np.linalg.eigh(gram[:_RIDGE_ROWS, :_RIDGE_ROWS])
        projected = vectors.T @ _mixtures(y[:_RIDGE_ROWS])

        def left_out(ridge: float) -> float:
            inverse = 1 / (values + ridge)
            residuals = vectors @ (inverse[:, None] * projected) / (vectors**2 @ inverse)[:, None]
            return np.sum(residuals**2)

        self.ridge_ = min(10.0 ** np.arange(-8, 3), key=left_out)
        gram[np.diag_indices(len(x))] += self.ridge_
        self.dual_ = linalg.cho_solve(linalg.cho_factor(gram, overwrite_a=True), y)
        return self

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.kernel(self.scale_ * x, self.x_) @ self.dual_
