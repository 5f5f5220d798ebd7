import numpy as np
import pytest

from gridqml.quantum._simulator.products import prefix_tree


@pytest.mark.parametrize("seed", range(4))
def test_a_tree_gives_the_products_of_plain_multiplication(seed):
    """Short, empty, nested, repeated and unrelated products."""
    rng = np.random.default_rng(seed)
    orders = [rng.permutation(300) for _ in range(3)]
    sets = [np.sort(orders[rng.integers(3)][: rng.integers(13)]) for _ in range(30)]
    x, tree = (
        rng.uniform(-1, 1, 300),
        prefix_tree([(k, -1, chosen) for k, chosen in enumerate(sets)], 30),
    )
    values = [1.0]
    for parent, factor in tree.nodes[1:]:
        values.append(values[parent] * x[factor])
    assert tree.terms[:, :2].tolist() == [[k, -1] for k in range(30)]
    np.testing.assert_allclose(
        np.take(values, tree.terms[:, 2]), [x[chosen].prod() for chosen in sets]
    )


def test_nested_products_take_one_node_each():
    assert len(prefix_tree([(k, 1, np.arange(k, 500)) for k in range(500)], 500).nodes) == 501
