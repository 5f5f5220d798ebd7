import numpy as np
import pytest
from scipy import linalg

from gridqml.fdi.banded import banded_cholesky


@pytest.mark.parametrize("width", [1, 2, 8, 9, 10, 30])
@pytest.mark.parametrize("n", [1, 7, 16, 61])
def test_the_factor_is_lapacks(n, width):
    rows = np.random.default_rng(n).uniform(-1, 1, (n, width))
    rows[:, 0] = 2 * width
    inside = np.add.outer(range(n), range(width)) < n
    expected = linalg.cholesky_banded(rows.T, lower=True).T
    rows[~inside], rows[:, 0] = np.nan, rows[:, 0] - 0.5
    np.testing.assert_allclose(banded_cholesky(rows, 0.5)[:, :width][inside], expected[inside])
    assert np.isnan(banded_cholesky(rows, -99.0)[-1, 0])
