import numpy as np
import pytest

from gridqml.quantum._simulator import products


@pytest.mark.parametrize("dense_entries", [0, 10**6])
@pytest.mark.parametrize("seed", range(4))
def test_products_and_their_gradient_equal_plain_multiplication(seed, dense_entries, monkeypatch):
    """Short, empty, nested, repeated and unrelated products, with one factor of zero."""
    monkeypatch.setattr(products, "DENSE_ENTRIES", dense_entries)
    rng = np.random.default_rng(seed)
    orders = [rng.permutation(12) for _ in range(3)]
    sets = [np.sort(orders[rng.integers(3)][: rng.integers(13)]) for _ in range(30)]
    signs, x = rng.integers(-1, 2, 30), rng.uniform(-1, 1, (1, 2, 12))
    x[0, 0, 5] = 0

    def plain(x):
        return signs * np.stack([x[..., own].prod(-1) for own in sets], -1)

    values, backward = products.Products(list(zip(signs, sets, strict=True)), 12)(x)
    np.testing.assert_allclose(values, plain(x), atol=1e-8)
    factors = rng.normal(size=values.shape)
    slopes = [((plain(x + step) - plain(x)) * factors).sum(-1) for step in np.eye(12)]
    np.testing.assert_allclose(backward(factors), np.stack(slopes, -1), atol=1e-6)
