"""The shifts and scales that a model fits on its training rows."""

from typing import Literal, NamedTuple, get_args

import numpy as np
from sklearn.preprocessing import StandardScaler

from gridqml.choices import check_choice

Inputs = Literal["per unit", "min-max", "standardised"]
"""How a model sees a column: as it is, from 0 to 1, or with mean 0 and standard deviation 1."""


class Scale(NamedTuple):
    """Maps each column to (value − shift) / scale, and back."""

    shift: np.ndarray | float = 0.0
    scale: np.ndarray | float = 1.0

    def apply(self, values: np.ndarray) -> np.ndarray:
        """Scale rows. A column whose scale is zero never varied in training, and becomes zero."""
        varies = np.greater(self.scale, 0)
        return (values - self.shift) / np.where(varies, self.scale, np.inf)

    def invert(self, scaled: np.ndarray) -> np.ndarray:
        """From scaled rows back to their own units."""
        return self.shift + self.scale * scaled


def input_scale(x: np.ndarray, how: Inputs, span: float = 1) -> Scale:
    """The scale of features (rows, columns). ``min-max`` spreads each from 0 to ``span``."""
    check_choice("inputs", how, get_args(Inputs))
    if how == "per unit":
        return Scale()
    if how == "standardised":
        scaler = StandardScaler().fit(x)
        return Scale(scaler.mean_, scaler.scale_)
    spread = np.ptp(x, axis=0)
    return Scale(x.min(0), np.where(spread > 0, spread, 1) / span)


def output_scale(y: np.ndarray, deviations: float = 1) -> Scale:
    """The scale that puts so many standard deviations of each target at ±1.

    A target that varies only by rounding, as a slack bus's voltage does, gets a scale of zero.
    """
    mean, deviation = y.mean(0), y.std(0)
    return Scale(mean, deviations * deviation * (deviation > 1e-9 * abs(y).max()))
