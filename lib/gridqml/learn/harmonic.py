"""A Gaussian process that finds a period in time, and then learns the spectrum of its harmonics.

The first column of ``x`` is the time, and the second a value. Nothing here knows how the labels
were made. A row's *cell* is its phase and its value on a grid, so that a kernel is a table over
differences of cells, and a spectrum is that table's Fourier transform.
"""

from typing import Self

import numpy as np
from scipy import fft
from scipy.linalg import blas, lapack
from scipy.ndimage import gaussian_filter
from scipy.special import ndtr
from sklearn.base import BaseEstimator, ClassifierMixin

from gridqml.learn.periodic import WRONG_LABELS, bins

_GRID = (256, 128)
"""Steps of the phase, and of the value: powers of two, so that a mask gives the remainder."""
_PADDING = 1.5
"""The value's grid over its range, so that its two ends do not meet."""
_DIVISORS = np.array([1, 2, 3, 4, 5, 6, 8, 10])
_SOFTNESS = 0.1
"""The variance of the noise that is added to the process before its sign gives the label."""
_TICKS, _FREQUENCIES, _HARMONICS = 1000, 16384, 30


class HarmonicProcess(ClassifierMixin, BaseEstimator):
    """A classifier whose kernel is the sum of S(k, f) cos(k ω Δx + f Δy), over whole numbers k.

    The labels' periodogram proposes ω and its fractions, and held-out stretches of the training
    rows choose one. Each round then updates the spectrum S, by a smoothed form of MacKay's rule,
    and the Gaussians that stand in for the labels, by expectation propagation. The cost grows with
    the cube of the rows.
    """

    def __init__(self, rounds: int = 6) -> None:
        self.rounds = rounds

    def fit(self, x: np.ndarray, labels: np.ndarray) -> Self:
        self.classes_, labels = np.unique(labels, return_inverse=True)
        sign, self.x_ = 2.0 * labels - 1, x
        proposed = _fundamental(x, sign) / _DIVISORS
        self.frequency_ = max(proposed, key=lambda each: self._held_out_fit(sign, each))
        cells, lags = self._cells(x, self.frequency_)
        spectrum, targets, noise = _scaled(_envelope(15, 10)), sign, np.full(len(x), 0.5)
        for step in range(self.rounds):
            factor = _cholesky(_kernel(spectrum).take(lags), noise)
            inverse = lapack.spotri(factor, lower=1, overwrite_c=1)[0]  # its lower triangle
            weights, diagonal = blas.ssymv(1, inverse, targets, lower=1), inverse.diagonal()
            found = abs(_transform(cells, weights)) ** 2
            expected = 2 * _transform(lags, inverse.T).real - diagonal.sum()
            spectrum = spectrum * _smooth(spectrum * found) / _smooth(spectrum * expected)
            if step:  # the first spectrum is a guess, and too poor to judge the labels by
                left_out = targets - weights / diagonal, (1 / diagonal - noise).clip(1e-3)
                precision, pull = _stand_ins(sign, *left_out)
                precision = 0.7 * precision + 0.3 / noise  # damped, so that the rounds settle
                targets, noise = (0.7 * pull + 0.3 * targets / noise) / precision, 1 / precision
        self.kernel_ = _kernel(spectrum)
        factor = _cholesky(self.kernel_.take(lags), noise)
        self.weights_ = lapack.spotrs(factor, targets, lower=1)[0]
        return self

    def decision_function(self, x: np.ndarray) -> np.ndarray:
        return self.kernel_[self._cells(x, self.frequency_)[1]] @ self.weights_

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.classes_[(self.decision_function(x) > 0).astype(int)]

    def _held_out_fit(self, sign: np.ndarray, frequency: float) -> float:
        """How well a quick fit at this frequency matches stretches of time that it has not seen."""
        cells, lags = self._cells(self.x_, frequency)
        folds, predicted = self.x_[:, 0].argsort().argsort() * 12 // len(sign) % 4, 0 * sign
        for held in folds == np.arange(4)[:, None]:
            power = abs(_transform(cells[~held], sign[~held])) ** 2 / np.sum(~held)
            above_noise = (gaussian_filter(power, (0.5, 2), mode="wrap") - 1).clip(1e-12)
            gram = _kernel(_scaled(above_noise * _envelope(30, 20))).take(lags.compress(~held, 1))
            weights = lapack.spotrs(_cholesky(gram[~held], 0.5), sign[~held], lower=1)[0]
            predicted[held] = gram[held] @ weights
        return np.cov(predicted, sign)[0, 1] / (predicted.std() or 1)

    def _cells(self, x: np.ndarray, frequency: float) -> tuple[np.ndarray, np.ndarray]:
        """Each row's cell (rows,), and that of its difference from each training row."""

        def places(rows: np.ndarray) -> np.ndarray:
            turns = np.c_[rows[:, 0] * frequency / (2 * np.pi), _height(rows, self.x_)]
            return (np.rint(turns * _GRID) % _GRID).astype(np.int32).T

        (phase, value), (phases, values), (along, across) = places(x), places(self.x_), _GRID
        phase_lags = (phase[:, None] - phases) & (along - 1)
        value_lags = (value[:, None] - values) & (across - 1)
        return phase * across + value, phase_lags * across + value_lags


def _height(x: np.ndarray, train: np.ndarray) -> np.ndarray:
    return (x[:, 1] - train[:, 1].min()) / (np.ptp(train[:, 1]) or 1) / _PADDING


def _fundamental(x: np.ndarray, sign: np.ndarray) -> float:
    """The frequency whose harmonics stand out most in the labels' periodogram.

    It lies between about one and ninety periods in the rows' span of time.
    """
    ticks, tick = bins(x[:, 0], _TICKS)
    binned = np.zeros((_TICKS, _GRID[1]), np.float32)
    np.add.at(binned, (ticks, np.rint(_height(x, x) * _GRID[1]).astype(int)), sign - sign.mean())
    power = abs(fft.fft(fft.rfft(binned, _FREQUENCIES, axis=0), axis=1)) ** 2 / len(x)
    # The log-odds against noise alone, if 3% of the frequencies carry five times its power.
    evidence = np.logaddexp(np.log(0.97), np.log(0.03 / 5) + 0.8 * power).sum(axis=1)
    evidence = np.r_[evidence - gaussian_filter(evidence, 60), 0]
    tried = np.arange(14, 1500, 1 / 8)
    harmonics = np.rint(tried[:, None] * np.arange(1, _HARMONICS + 1)).astype(int)
    best = tried[evidence[harmonics.clip(0, len(power))].sum(axis=1).argmax()]
    return 2 * np.pi * best / _FREQUENCIES / tick


def _envelope(*widths: float) -> np.ndarray:
    k, f = (fft.fftfreq(size, 1 / size) / width for size, width in zip(_GRID, widths, strict=True))
    return np.exp(-(k[:, None] ** 2 + f**2) / 2)


def _scaled(spectrum: np.ndarray) -> np.ndarray:
    return 0.7 * spectrum / spectrum.sum()


def _smooth(spectrum: np.ndarray) -> np.ndarray:
    return gaussian_filter(spectrum, (2, 3), mode="wrap") + 1e-12


def _kernel(spectrum: np.ndarray) -> np.ndarray:
    return fft.fft2(spectrum).real.astype(np.float32).ravel()


def _transform(cells: np.ndarray, weights: np.ndarray) -> np.ndarray:
    summed = np.bincount(cells.ravel(), weights.ravel(), _GRID[0] * _GRID[1])
    return fft.fft2(summed.reshape(_GRID))


def _cholesky(gram: np.ndarray, noise: np.ndarray | float) -> np.ndarray:
    """The lower factor of ``gram`` with ``noise`` on its diagonal. It overwrites ``gram``."""
    gram[np.diag_indices(len(gram))] += noise
    return lapack.spotrf(gram.T, lower=1, overwrite_a=1)[0]


def _stand_ins(
    sign: np.ndarray, mean: np.ndarray, variance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The Gaussian that acts as each label does on what the other rows predict there.

    Returns:
        Its precision, which is kept positive, and its precision times its mean.
    """
    total = variance + _SOFTNESS
    z, trusted = sign * mean / total**0.5, 1 - 2 * WRONG_LABELS
    ratio = trusted * np.exp(-(z**2) / 2) / (2 * np.pi) ** 0.5 / (WRONG_LABELS + trusted * ndtr(z))
    slope, bend = sign * ratio / total**0.5, ratio * (ratio + z) / total
    precision = np.maximum(bend / (1 - bend * variance), 0.03 / total)
    return precision, precision * (mean + variance * slope) + slope
