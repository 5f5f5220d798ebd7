"""Stacked training, beside stacks in torch and in JAX, and beside one network at a time."""

from functools import partial
from itertools import chain

import numpy as np
import torch
from timing import Race

from gridqml.grid import load_grid, make_dataset
from gridqml.learn import NN, Run, sweep, train
from gridqml.learn.layers import initial_weights
from gridqml.learn.trainer import Schedule


def _networks() -> tuple[list[Run], int, int]:
    grid = load_grid("4-bus")
    return sweep(NN(), [make_dataset(grid, seed) for seed in range(200)]), 40, 10


def stack() -> Race:
    import jitted

    runs, epochs, _ = _networks()
    seeds, model = [run.dataset.seed for run in runs], runs[0].model
    rate, decay = model.learning_rate, model.weight_decay
    first = initial_weights(model.layers(6, 6), seeds)
    x, y = (
        np.array(each, np.float32) for each in zip(*(r.dataset.train for r in runs), strict=True)
    )
    orders = Schedule(epochs, 16).orders(seeds, [x.shape[1]] * len(runs))
    batches = np.hstack(list(orders)).reshape(len(runs), -1, 16)  # drawn outside the peers' time

    def outputs(weights: list, x: torch.Tensor) -> torch.Tensor:
        for k, (weight, bias) in enumerate(weights):
            x = torch.baddbmm(bias, x.relu() if k else x, weight)
        return x

    def in_torch() -> list:
        weights = [[torch.tensor(array, requires_grad=True) for array in own] for own in first]
        adam = torch.optim.Adam(chain(*weights), rate, weight_decay=decay, fused=True)
        inputs, targets = (torch.from_numpy(each).flatten(0, 1) for each in (x, y))
        places = torch.from_numpy(batches + x.shape[1] * np.arange(len(runs))[:, None, None])
        for rows in places.unbind(1):
            adam.zero_grad()
            (outputs(weights, inputs[rows]) - targets[rows]).square().mean((1, 2)).sum().backward()
            adam.step()
        return [[array.detach().numpy() for array in own] for own in weights]

    in_jax, compiling = jitted.compiled(
        partial(jitted.train_stack, rate=rate, decay=decay), first, x, y, batches
    )
    peers = {"stacked torch": in_torch, "JAX, jit, vmap and scan": in_jax}
    ours = [np.mean((f.predict(x[k]) - y[k]) ** 2) for k, f in enumerate(train(runs, epochs))]
    for name, peer in peers.items():
        weights = [[torch.tensor(np.array(array)) for array in own] for own in peer()]
        errors = (outputs(weights, torch.from_numpy(x)).numpy() - y) ** 2
        np.testing.assert_allclose(ours, errors.mean((1, 2)), 1e-2, err_msg=name)
    work, slow_start = "200 seven-layer networks as a stack", {"JAX, jit, vmap and scan": compiling}
    return Race(work, 1, lambda: train(runs, epochs), peers, first_seconds=slow_start)


def stack_against_itself() -> Race:
    runs, epochs, looped = _networks()

    def loop() -> list[np.ndarray]:
        return [train([run], epochs)[0].history for run in runs[:looped]]

    np.testing.assert_allclose([fit.history for fit in train(runs, epochs)[:looped]], loop(), 1e-5)
    work = "The same, against no stack"
    return Race(work, 0, lambda: train(runs, epochs), {"one by one in gridqml": loop}, looped / 200)
