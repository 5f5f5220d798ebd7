"""Stacked training, beside one network at a time."""

import numpy as np
import torch
from timing import Race

from gridqml.grid import load_grid, make_dataset
from gridqml.learn import NN, Run, sweep, train
from gridqml.learn.layers import initial_weights
from gridqml.runtime import Stream


def _networks() -> tuple[list[Run], int, int]:
    grid = load_grid("4-bus")
    return sweep(NN(), [make_dataset(grid, seed) for seed in range(200)]), 40, 10


def stack() -> Race:
    runs, epochs, looped = _networks()

    def in_torch(run: Run) -> float:
        modules: list[torch.nn.Module] = []
        for weight, bias in initial_weights(NN().layers(6, 6), [run.dataset.seed]):
            linear = torch.nn.Linear(*weight[0].shape)
            linear.load_state_dict(
                {"weight": torch.tensor(weight[0].T), "bias": torch.tensor(bias[0, 0])}
            )
            modules += [linear, torch.nn.ReLU()]
        network, draws = torch.nn.Sequential(*modules[:-1]), Stream.BATCHES.rng(run.dataset.seed)
        adam = torch.optim.Adam(
            network.parameters(),
            run.model.learning_rate,
            weight_decay=run.model.weight_decay,
            fused=True,
        )
        x, y = (torch.tensor(array, dtype=torch.float32) for array in run.dataset.train)
        for _ in range(epochs):
            for rows in torch.from_numpy(draws.permutation(len(x))).split(16):
                adam.zero_grad()
                torch.nn.functional.mse_loss(network(x[rows]), y[rows]).backward()
                adam.step()
        return torch.nn.functional.mse_loss(network(x), y).item()

    def loop() -> list[float]:
        return [in_torch(run) for run in runs[:looped]]

    rows = [(fit, *fit.run.dataset.train) for fit in train(runs, epochs)[:looped]]
    np.testing.assert_allclose([np.mean((f.predict(x) - y) ** 2) for f, x, y in rows], loop(), 1e-3)
    work = "200 seven-layer networks as a stack"
    return Race(work, 25, lambda: train(runs, epochs), {"one by one in torch": loop}, looped / 200)


def stack_against_itself() -> Race:
    runs, epochs, looped = _networks()

    def loop() -> list[np.ndarray]:
        return [train([run], epochs)[0].history for run in runs[:looped]]

    np.testing.assert_allclose([fit.history for fit in train(runs, epochs)[:looped]], loop(), 1e-5)
    work = "200 seven-layer networks as a stack"
    return Race(work, 0, lambda: train(runs, epochs), {"one by one in gridqml": loop}, looped / 200)
