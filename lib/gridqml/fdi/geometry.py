"""The geometric difference between two kernels (Eq. 6), and the labels that attain it (Eq. 1).

With C = G^C + ridge · I, g² is the top eigenvalue of √G^Q C⁻¹ √G^Q. It is also that of
G^Q u = g² C u, and then the labels √G^Q v are a multiple of G^Q u. So one Cholesky factor and a
few Lanczos steps give both, with no square root.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy import linalg
from scipy.linalg import blas
from scipy.sparse.linalg import LinearOperator, eigs, eigsh

from gridqml.fdi.gram import rbf_gram
from gridqml.runtime import Stream

RIDGE = 1e-3
MAX_POINTS = 10_000
_DENSE_POINTS = 64
_NEGLIGIBLE = 1e-15

Solve = Callable[[np.ndarray, int], np.ndarray]
"""For a Cholesky factor L: (w, 0) gives L⁻¹ w, and (w, 1) gives L⁻ᵀ w."""


def geometric_difference(
    gram_classical: ArrayLike, gram_quantum: ArrayLike, ridge: float = RIDGE
) -> float:
    """Eq. 6, with G^C + ridge · I in place of G^C. Both matrices are (points, points)."""
    return top_direction(*_checked(gram_classical, gram_quantum, ridge), ridge)[0]


def label_scores(
    gram_classical: ArrayLike, gram_quantum: ArrayLike, ridge: float = RIDGE
) -> np.ndarray:
    """Eq. 1, l = √G^Q v, with the sign that makes its largest entry in size positive."""
    classical, quantum = _checked(gram_classical, gram_quantum, ridge)
    g, u = top_direction(classical, quantum, ridge, tolerance=0)
    scores = quantum @ u / (g or 1)
    return scores * np.sign(scores[abs(scores).argmax()])


def make_labels(
    gram_classical: ArrayLike,
    gram_quantum: ArrayLike,
    seed: int = 0,
    flips: float = 0.05,
    ridge: float = RIDGE,
) -> np.ndarray:
    """1 for false data, where Eq. 1 is above its median, and then a share ``flips`` inverted."""
    if not 0 <= flips <= 1:
        raise ValueError(f"flips must be a share from 0 to 1, not {flips}.")
    scores = label_scores(gram_classical, gram_quantum, ridge)
    flipped = Stream.LABEL_FLIPS.rng(seed).permutation(len(scores)) < round(flips * len(scores))
    return ((scores > np.median(scores)) ^ flipped).astype(int)


def top_direction(
    classical: np.ndarray, quantum: np.ndarray, ridge: float, tolerance: float = 1e-5
) -> tuple[float, np.ndarray]:
    """g, and u with uᵀ C u = 1, for matrices that are known to be valid.

    ``tolerance`` bounds u's residual. The error in g is about its square.
    """
    return _top_direction(_cholesky(classical, ridge), quantum, tolerance)


def _top_direction(solve: Solve, quantum: np.ndarray, tolerance: float) -> tuple[float, np.ndarray]:
    n, multiply = len(quantum), blas.get_blas_funcs("symv", [quantum])

    def whitened(w: np.ndarray) -> np.ndarray:
        return solve(multiply(1.0, quantum.T, solve(w, 1)), 0)

    if n <= _DENSE_POINTS or not quantum.diagonal().any():
        values, vectors = np.linalg.eigh([whitened(w) for w in np.eye(n)])
    else:
        operator = LinearOperator((n, n), whitened, dtype=float)
        start = np.random.default_rng(0).standard_normal(n)
        values, vectors = eigsh(operator, 1, which="LA", v0=start, ncv=8, tol=tolerance)
    return float(max(values[-1], 0) ** 0.5), solve(vectors[:, -1], 1)


def _cholesky(gram: np.ndarray, ridge: float) -> Solve:
    """The solver for the factor of gram + ridge · I = L Lᵀ.

    A narrow kernel on samples in order of time is zero, to rounding, away from the diagonal.
    Then only that band is factorised.
    """
    n, tiny = len(gram), _NEGLIGIBLE * gram.diagonal().max()

    def width(first: int) -> int:
        """The furthest from the diagonal that an entry matters, in the rows from ``first`` on."""
        reach = np.arange(first, n) - ((gram[first:] > tiny) | (gram[first:] < -tiny)).argmax(1)
        return int(reach.max(initial=0))

    # The last few rows are enough to show that most full matrices are full.
    band = n if width(max(0, n - 16)) > n // 2 else width(0)
    try:
        if band > n // 2:
            shifted = gram.T.copy("F")
            shifted[np.diag_indices(n)] += ridge
            dense, _ = linalg.cho_factor(shifted, lower=True, overwrite_a=True, check_finite=False)
            return lambda w, trans: blas.dtrsv(dense, w, lower=1, trans=trans)
        rows = np.zeros((n, band + 1))
        windows = sliding_window_view(gram.ravel(), band + 1)[:: n + 1]
        rows[: len(windows)] = windows
        for k in range(len(windows), n):
            rows[k, : n - k] = gram[k, k:]
        return _banded_cholesky(rows, ridge)
    except linalg.LinAlgError:
        raise ValueError(
            f"gram_classical + {ridge:g} · I is not positive definite. Is it a Gram matrix? "
            "If so, raise the ridge."
        ) from None


def _banded_cholesky(rows: np.ndarray, ridge: float) -> Solve:
    """``rows[i, k]`` is the entry (i, i + k), and is overwritten. Past the edge it is ignored."""
    rows[:, 0] += ridge
    factor = linalg.cholesky_banded(rows.T, overwrite_ab=True, lower=True, check_finite=False)
    band = rows.shape[1] - 1
    return lambda w, trans: blas.dtbsv(band, factor, w, lower=1, trans=trans)


def waveform_difference(
    rows: np.ndarray, quantum: np.ndarray, ridge: float, gamma: float = 1.0
) -> float:
    """g against RBF, for samples (x, y) at even steps of x.

    It forms only the band of entries that matter beside the ridge, and reads only the lower
    triangle of ``quantum``.
    """
    x, y = gamma**0.5 * rows.T
    lags = x[(x - x[0]) ** 2 < -np.log(max(_NEGLIGIBLE, 1e-7 * min(ridge, 1e-3)))] - x[0]
    band = sliding_window_view(np.pad(y, (0, len(lags) - 1)), len(lags)) - y[:, None]
    np.exp(np.subtract(-(lags**2), np.square(band, out=band), out=band), out=band)
    return _top_direction(_banded_cholesky(band, ridge), quantum, 1e-4)[0]


def _checked(
    classical: ArrayLike, quantum: ArrayLike, ridge: float
) -> tuple[np.ndarray, np.ndarray]:
    if not 0 <= ridge < np.inf:
        raise ValueError(f"ridge must be a finite number of 0 or more, not {ridge}.")
    first, second = _gram("gram_classical", classical), _gram("gram_quantum", quantum)
    if first.shape != second.shape:
        raise ValueError(
            f"gram_classical is {first.shape} and gram_quantum is {second.shape}. "
            "They must be of one size."
        )
    return first, second


def _gram(name: str, values: ArrayLike) -> np.ndarray:
    matrix = np.asarray(values)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.size:
        raise ValueError(f"{name} must be a square matrix, but its shape is {matrix.shape}.")
    if len(matrix) > MAX_POINTS:
        raise ValueError(f"{name} has {len(matrix):,} points, and the limit is {MAX_POINTS:,}.")
    if matrix.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {matrix.dtype}.")
    slack = 1e-5 if matrix.dtype == np.float32 else 1e-9
    matrix = np.ascontiguousarray(matrix, float)
    # Each entry of A p − Aᵀ p is a weighted sum of one row's asymmetries, so two products find
    # what comparing A with its transpose would, at a fraction of the cost.
    probe = np.random.default_rng(0).uniform(1, 2, len(matrix))
    with np.errstate(all="ignore"):
        asymmetry = abs(matrix @ probe - probe @ matrix).max()
    if not np.isfinite(asymmetry):
        raise ValueError(f"{name} must be finite, but it holds NaN or infinity.")
    if asymmetry > slack * len(matrix) ** 0.5 * abs(matrix.diagonal()).max():
        raise ValueError(f"{name} must be symmetric, but it differs from its transpose.")
    return matrix


def family_differences(
    rows: np.ndarray, gram_quantum: np.ndarray, ridge: float = RIDGE
) -> pd.DataFrame:
    """g against each kernel of Huang et al.'s classical family, with traces scaled to the rows.

    The family is the linear kernel, and RBF with γ from ¼ to 64 over columns · variance.

    Returns:
        A row for each kernel. ``g`` is Eq. 6 with our ridge, and ``huang`` is their form,
        √‖√K_Q √K_C (K_C + ridge · I)⁻² √K_C √K_Q‖.
    """
    n, unit = len(rows), 1 / (rows.shape[1] * rows.var())
    quantum = gram_quantum * n / np.trace(gram_quantum)

    def both(gram: np.ndarray) -> dict[str, float]:
        gram = gram * n / np.trace(gram)
        solve = _cholesky(gram, ridge)

        def product(w: np.ndarray) -> np.ndarray:
            return quantum @ solve(solve(gram @ solve(solve(w, 0), 1), 0), 1)

        operator = LinearOperator((n, n), product, dtype=float)
        start = np.random.default_rng(0).standard_normal(n)
        (top,), _ = eigs(operator, 1, v0=start, ncv=min(n, 12), tol=1e-6)
        return {"g": _top_direction(solve, quantum, 1e-5)[0], "huang": abs(top) ** 0.5}

    widths = {f"RBF, {k:g}": both(rbf_gram(rows, k * unit)) for k in 2.0 ** np.arange(-2, 7)}
    return pd.DataFrame({"linear": both(rows @ rows.T)} | widths).T
