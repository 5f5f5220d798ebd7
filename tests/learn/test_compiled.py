"""The compiled dense layer against torch, at widths that fill no whole vector."""

import numpy as np
import pytest
import torch

from gridqml.learn.layers import Dense, Draws, forward


@pytest.mark.parametrize("hidden", [True, False])
@pytest.mark.parametrize("seed", range(12))
def test_a_dense_layer_and_its_gradients(seed, hidden):
    rng = np.random.default_rng(seed)
    rows, n_in, n_out = map(int, rng.choice([1, 2, 7, 16, 17, 45], 3))
    shapes = (rows, n_in), (n_in, n_out), (1, n_out), (rows, n_out)
    x, weight, bias, gradient = (rng.standard_normal((3, *shape), np.float32) for shape in shapes)
    whole = np.full(weight.size + bias.size + 32, 7, np.float32)
    by_weight, gap, by_bias, end = np.split(whole, np.cumsum([weight.size, 16, bias.size]))
    y, backward = Dense(n_in, n_out, hidden)(x, [weight, bias], Draws([0, 1, 2]))
    by_x = backward(gradient, [by_weight.reshape(weight.shape), by_bias.reshape(bias.shape)])

    expected, slopes = torch.autograd.functional.vjp(
        lambda x, w, b: (x @ w + b).relu() if hidden else x @ w + b,
        tuple(map(torch.tensor, (x, weight, bias))),
        torch.tensor(gradient),
    )
    for ours, torchs in zip([y, by_x, by_weight, by_bias], [expected, *slopes], strict=True):
        np.testing.assert_allclose(ours.ravel(), torchs.ravel(), atol=1e-4)
    assert (gap == 7).all() and (end == 7).all()


def test_a_member_that_diverged_stays_nan_and_spares_its_neighbours():
    weight, bias = np.ones((3, 5, 3), np.float32), np.zeros((3, 1, 3), np.float32)
    weight[1] = bias[1] = np.nan
    y, _ = Dense(5, 3)(np.ones((3, 2, 5), np.float32), [weight, bias], Draws([0, 1, 2]))
    assert np.isnan(y[1]).all() and (y[[0, 2]] == 5).all()


def test_layers_that_do_not_fit_are_refused():
    weights = [np.ones((1, 5, 3), np.float32), np.zeros((1, 1, 3), np.float32)]
    with pytest.raises(ValueError, match="takes 5 inputs, not 4"):
        Dense(5, 3)(np.ones((1, 2, 4), np.float32), weights, Draws([0]))


def test_a_layer_that_edits_its_input_leaves_the_relus_gradient_alone():
    def shift(x, weights, draws):
        x -= 9
        return x, None

    weights = [np.ones((1, 2, 3), np.float32), np.zeros((1, 1, 3), np.float32)]
    x, gradients = np.ones((1, 4, 2), np.float32), [0 * each for each in weights]
    y, backwards = forward([Dense(2, 3), shift], [weights, []], x, Draws([0]))
    backwards[0](np.ones_like(y), gradients)
    assert (gradients[1] == 4).all()
