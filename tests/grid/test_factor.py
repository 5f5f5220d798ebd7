import numpy as np
import pytest
from scipy import sparse

from gridqml.grid.factor import factorise


@pytest.mark.parametrize("cases", [1, 8, 21])
@pytest.mark.parametrize("seed", range(4))
def test_a_factor_solves_as_a_dense_solver_does(seed, cases):
    """The large entries lie off the diagonal, so the rows must be pivoted."""
    rng = np.random.default_rng(seed)
    matrix = (
        sparse.random_array((90, 90), density=0.03, rng=rng) + 3 * np.eye(90)[rng.permutation(90)]
    )
    b = rng.normal(size=(90, cases))
    x = factorise(sparse.csc_array(matrix)).solve(b)
    np.testing.assert_allclose(x, np.linalg.solve(matrix, b), atol=1e-10)
