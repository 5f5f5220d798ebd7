"""The detector of Nader et al."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from gridqml.learn.adam_models import LayeredModel
from gridqml.learn.layers import Dense, Layer, hidden
from gridqml.learn.scaling import input_scale
from gridqml.runtime.arrays import Array, library


def cross_entropy(log_odds: Array, labels: Array) -> tuple[Array, Array]:
    """The ``Loss`` of a classification into 0 and 1."""
    xp = library(log_odds)
    softplus = log_odds.clip(0) + xp.log1p(xp.exp(-abs(log_odds)))
    return softplus - labels * log_odds, xp.exp(log_odds - softplus) - labels


@dataclass(eq=False, repr=False, kw_only=True)
class DetectorNetwork(ClassifierMixin, LayeredModel):
    """A classifier of two classes: ReLU layers of 128, 64, 32 and 16 units, and a sigmoid.

    It trains on the cross-entropy, with the features standardised on the training rows.
    """

    learning_rate: float = 1e-3
    weight_decay: float = 0.0
    epochs: int = field(default=500, repr=False)
    batch_size: int = field(default=128, repr=False)

    _loss = staticmethod(cross_entropy)

    def layers(self, n_in: int, n_out: int) -> list[Layer]:
        return [*hidden(n_in, 128, 64, 32, 16), Dense(16, 1, hidden=False)]

    def _training_arrays(self, x: Any, y: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        x, y = validate_data(self, x, y, dtype=float)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if (count := len(self.classes_)) != 2:
            found = "one class" if count == 1 else f"{count} classes"
            raise ValueError(f"Only binary classification is supported. The labels hold {found}.")
        self.feature_range_ = np.array([x.min(0), x.max(0)])
        self.input_scale_ = input_scale(x, "standardised")
        return self.input_scale_.apply(x), labels[:, None], np.ones((1, 1))

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        """The log-odds of the second class (rows,)."""
        check_is_fitted(self)
        x = self.input_scale_.apply(validate_data(self, X, dtype=float, reset=False))
        return self._outputs(x)[:, 0]

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return expit(np.outer(self.decision_function(X), [-1, 1]))

    def predict(self, X: np.ndarray) -> np.ndarray:
        is_second = self.decision_function(X) > 0
        return self.classes_[is_second.astype(int)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
