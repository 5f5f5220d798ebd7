"""Classical learners that find periods in their training labels, and so can extrapolate in time.

The first column of ``x`` is the time. Nothing here knows how the labels were made.
"""

from typing import Self

import numpy as np
from scipy import fft
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin

_OVERSAMPLING = 8
"""How many frequencies are tried between two that the training rows' span can tell apart."""
_TIME_BINS = 2048


def _bins(values: np.ndarray, count: int) -> tuple[np.ndarray, float]:
    """Each value's place among ``count`` even steps across their range, and that step."""
    step = (np.ptp(values) or 1) / (count - 1)
    return np.rint((values - values.min()) / step).astype(int), step


def strongest_frequency(time: np.ndarray, labels: np.ndarray) -> float:
    """The peak of the labels' periodogram, in radians per unit of time."""
    places, step = _bins(time, _TIME_BINS)
    size = 4 * _OVERSAMPLING * _TIME_BINS
    power = abs(fft.rfft(np.bincount(places, labels - labels.mean()), size))
    frequencies = 2 * np.pi * fft.rfftfreq(size, step)
    resolved = frequencies * step * (_TIME_BINS - 1) < np.pi * len(np.unique(places))  # no aliases
    return float(frequencies[1 + (power * resolved)[1:].argmax()])


class PeriodicFeatures(TransformerMixin, BaseEstimator):
    """cos ωt and sin ωt, beside the standardised columns.

    ω is the labels' strongest frequency over ``divisor``, since that may be a harmonic.
    """

    def __init__(self, divisor: int = 1) -> None:
        self.divisor = divisor

    def fit(self, x: np.ndarray, labels: np.ndarray) -> Self:
        self.frequency_ = strongest_frequency(x[:, 0], labels) / self.divisor
        self.mean_, self.scale_ = x.mean(0), np.where(np.ptp(x, axis=0) > 0, x.std(0), 1)
        return self

    def transform(self, x: np.ndarray) -> np.ndarray:
        phase = self.frequency_ * x[:, 0]
        return np.c_[np.cos(phase), np.sin(phase), (x - self.mean_) / self.scale_]
