"""Classical learners that find periods in their training labels, and so can extrapolate in time.

The first column of ``x`` is the time. Nothing here knows how the labels were made.
"""

from typing import Self

import numpy as np
from scipy import fft, optimize
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.preprocessing import StandardScaler

_OVERSAMPLING = 32
"""How many frequencies are tried between two that the training rows' span can tell apart."""
_TIME_BINS = 2048
_PLANE_BINS, _PLANE_FREQUENCIES = (1024, 64), (2048, 192)
WRONG_LABELS = 0.05
"""The share of labels that the fit may put down to chance, so that they do not bend it."""
_PENALTY = 0.3


def bins(values: np.ndarray, count: int) -> tuple[np.ndarray, float]:
    """Each value's place among ``count`` even steps across their range, and that step."""
    step = (np.ptp(values) or 1) / (count - 1)
    return np.rint((values - values.min()) / step).astype(int), step


def strongest_frequency(time: np.ndarray, labels: np.ndarray) -> float:
    """The peak of the labels' periodogram, in radians per unit of time."""
    places, step = bins(time, _TIME_BINS)
    size = _OVERSAMPLING * _TIME_BINS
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
        self.scaler_ = StandardScaler().fit(x)
        return self

    def transform(self, x: np.ndarray) -> np.ndarray:
        phase = self.frequency_ * x[:, 0]
        return np.c_[np.cos(phase), np.sin(phase), self.scaler_.transform(x)]


class SinusoidPursuit(ClassifierMixin, BaseEstimator):
    """A classifier whose log-odds are a sum of sinusoids, with frequencies that it finds itself.

    Each round adds the two sinusoids over the first two columns that best match the errors so far.
    Then it adjusts all the frequencies, along every column, and all the amplitudes together. The
    result is the average over the later rounds, and over ``bags`` fits to 80% of the rows each.
    """

    def __init__(self, rounds: int = 8, bags: int = 4) -> None:
        self.rounds, self.bags = rounds, bags

    def fit(self, x: np.ndarray, labels: np.ndarray) -> Self:
        self.classes_, labels = np.unique(labels, return_inverse=True)
        self.scaler_ = StandardScaler().fit(x)
        z, rng, self.sums_ = self._standardised(x), np.random.default_rng(0), []
        for _ in range(self.bags):
            rows = rng.permutation(len(z))[: -(-4 * len(z) // 5)]
            self.sums_ += _pursue(z[rows], labels[rows], self.rounds)[self.rounds // 2 :]
        return self

    def decision_function(self, x: np.ndarray) -> np.ndarray:
        z = self._standardised(x)
        return np.mean([_log_odds(z, *each)[0] for each in self.sums_], axis=0)

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.classes_[(self.decision_function(x) > 0).astype(int)]

    def _standardised(self, x: np.ndarray) -> np.ndarray:
        return np.pad(self.scaler_.transform(x), [(0, 0), (0, x.shape[1] == 1)])


def _pursue(z: np.ndarray, labels: np.ndarray, rounds: int) -> list[tuple[float, np.ndarray]]:
    """After each round, a bias and the waves: a row for each, of two amplitudes and a frequency."""
    bias, waves, sums = 0.0, np.empty((0, 2 + z.shape[1])), []
    errors = labels - labels.mean()
    for _ in range(rounds):
        new = np.zeros((2, waves.shape[1]))
        new[:, 2:4] = _peaks(z, errors - errors.mean())
        start = np.r_[bias, waves.ravel(), new.ravel()]
        options = {"maxiter": 20}
        best = optimize.minimize(_loss, start, (z, labels), "L-BFGS-B", True, options=options).x
        bias, waves = best[0], best[1:].reshape(-1, waves.shape[1])
        errors = -_cross_entropy(_log_odds(z, bias, waves)[0], labels)[1]
        sums.append((bias, waves))
    return sums


def _peaks(z: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """The two highest separate peaks of the errors' spectrum over the first two columns."""
    places, steps = zip(*map(bins, z.T, _PLANE_BINS), strict=False)
    binned = np.zeros(_PLANE_BINS, np.float32)
    np.add.at(binned, places, errors)
    by_time = fft.rfft(binned, _PLANE_FREQUENCIES[0], axis=0)  # rfft2 transforms the padding too
    size = abs(fft.fft(by_time, _PLANE_FREQUENCIES[1], axis=1))
    along = fft.rfftfreq(_PLANE_FREQUENCIES[0], steps[0])
    across = fft.fftfreq(_PLANE_FREQUENCIES[1], steps[1])
    peaks = []
    for _ in range(2):
        row, column = np.unravel_index(size.argmax(), size.shape)
        peaks.append([along[row], across[column] * (np.ptp(z[:, 1]) > 0)])
        size[max(row - 3, 0) : row + 4] = 0
    return 2 * np.pi * np.array(peaks)


def _log_odds(z: np.ndarray, bias: float, waves: np.ndarray) -> tuple[np.ndarray, ...]:
    """The sum of the waves at each row, and their cosines and sines."""
    phase = (z @ waves[:, 2:].T).astype(np.float32)
    cos, sin = np.cos(phase), np.sin(phase)
    return bias + cos @ waves[:, 0] + sin @ waves[:, 1], cos, sin


def _cross_entropy(log_odds: np.ndarray, labels: np.ndarray) -> tuple[float, np.ndarray]:
    """The loss where some labels may be wrong, and its gradient by each row's log-odds."""
    sign = 2 * labels - 1
    right, trusted = expit(sign * log_odds), 1 - 2 * WRONG_LABELS
    chance = WRONG_LABELS + trusted * right
    return -np.log(chance).sum(), -sign * trusted * right * (1 - right) / chance


def _loss(flat: np.ndarray, z: np.ndarray, labels: np.ndarray) -> tuple[float, np.ndarray]:
    waves = flat[1:].reshape(-1, 2 + z.shape[1])
    log_odds, cos, sin = _log_odds(z, flat[0], waves)
    loss, slope = _cross_entropy(log_odds, labels)
    by_amplitude = np.array([slope @ cos, slope @ sin]).T + 2 * _PENALTY * waves[:, :2]
    by_frequency = (cos * waves[:, 1] - sin * waves[:, 0]).T @ (slope[:, None] * z)
    gradient = np.append(slope.sum(), np.concatenate([by_amplitude, by_frequency], 1))
    return loss + _PENALTY * np.sum(waves[:, :2] ** 2), gradient
