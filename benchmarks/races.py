"""Each fast path beside its peer."""

import copy

import numpy as np
import pandapower as pp
import torch
from qiskit.primitives import StatevectorEstimator
from qiskit.quantum_info import SparsePauliOp
from qiskit_machine_learning.connectors import TorchConnector
from qiskit_machine_learning.gradients import ParamShiftEstimatorGradient
from qiskit_machine_learning.neural_networks import EstimatorQNN
from timing import Race

from gridqml.fdi import Waveforms, geometric_difference, projected_gram, rbf_gram
from gridqml.grid import load_grid, make_dataset, sample_loads, solve
from gridqml.learn import NN, Run, sweep, train
from gridqml.learn.layers import Draws, initial_weights
from gridqml.quantum import QuantumFeatures, QuantumLayer, power_flow_circuit


def circuit() -> Race:
    gates, inputs, weights = power_flow_circuit(6)
    layer, estimator = QuantumLayer(gates, inputs, weights, seed=0), StatevectorEstimator()
    network = EstimatorQNN(
        circuit=gates,
        observables=[SparsePauliOp.from_sparse_list([("Z", [q], 1)], 6) for q in range(6)],
        input_params=inputs,
        weight_params=weights,
        estimator=estimator,
        gradient=ParamShiftEstimatorGradient(estimator),
        input_gradients=True,
        default_precision=0,
    )
    connector = TorchConnector(network, layer.weight.detach().numpy())
    x = torch.rand(16, 6, generator=torch.Generator().manual_seed(0), requires_grad=True)

    def step(model: torch.nn.Module) -> list[torch.Tensor]:
        z = model(x)
        return [z, *torch.autograd.grad(z.square().mean(), [x, model.weight])]

    torch.testing.assert_close(step(layer), step(connector), atol=1e-6, rtol=0, check_dtype=False)
    work = "The paper's circuit, 6 qubits, batch 16, forward and backward"
    return Race(work, "EstimatorQNN", 2000, lambda: step(layer), lambda: step(connector))


def power_flows() -> Race:
    grid, cases, looped = load_grid("33-bus"), 5000, 200
    p, q = sample_loads(grid, cases, np.random.default_rng(0))
    net = copy.deepcopy(grid.net)

    def loop() -> list[np.ndarray]:
        voltages = []
        for net.load["p_mw"], net.load["q_mvar"] in zip(p[:looped], q[:looped], strict=True):
            pp.runpp(net, numba=False, lightsim2grid=False, tolerance_mva=1e-9)
            voltages.append(net.res_bus.vm_pu.to_numpy().copy())
        return voltages

    np.testing.assert_allclose(solve(grid, p, q).vm_pu[:looped], loop(), atol=1e-8, rtol=0)
    work = "5,000 power flows on the 33-bus system"
    return Race(work, "a loop over runpp", 500, lambda: solve(grid, p, q), loop, looped / cases)


def _networks() -> tuple[list[Run], int, int]:
    grid = load_grid("4-bus")
    return sweep(NN(), [make_dataset(grid, seed) for seed in range(200)]), 40, 10


def stack() -> Race:
    runs, epochs, looped = _networks()

    def in_torch(run: Run) -> float:
        modules: list[torch.nn.Module] = []
        for weight, bias in initial_weights(NN().layers(6), [run.dataset.seed]):
            linear = torch.nn.Linear(*weight[0].shape)
            linear.load_state_dict(
                {"weight": torch.tensor(weight[0].T), "bias": torch.tensor(bias[0, 0])}
            )
            modules += [linear, torch.nn.ReLU()]
        network, draws = torch.nn.Sequential(*modules[:-1]), Draws([run.dataset.seed])
        adam = torch.optim.Adam(
            network.parameters(), run.learning_rate, weight_decay=run.weight_decay, fused=True
        )
        x, y = (torch.tensor(array, dtype=torch.float32) for array in run.dataset.train)
        for _ in range(epochs):
            for rows in torch.from_numpy(draws.order(len(x))[0]).split(16):
                adam.zero_grad()
                torch.nn.functional.mse_loss(network(x[rows]), y[rows]).backward()
                adam.step()
        return torch.nn.functional.mse_loss(network(x), y).item()

    def loop() -> list[float]:
        return [in_torch(run) for run in runs[:looped]]

    rows = [(fit, *fit.run.dataset.train) for fit in train(runs, epochs)[:looped]]
    np.testing.assert_allclose([np.mean((f.predict(x) - y) ** 2) for f, x, y in rows], loop(), 1e-3)
    work = "200 seven-layer networks as a stack"
    return Race(work, "one by one in torch", 25, lambda: train(runs, epochs), loop, looped / 200)


def stack_against_itself() -> Race:
    runs, epochs, looped = _networks()

    def loop() -> list[np.ndarray]:
        return [train([run], epochs)[0].history for run in runs[:looped]]

    np.testing.assert_allclose([fit.history for fit in train(runs, epochs)[:looped]], loop(), 1e-5)
    work = "200 seven-layer networks as a stack"
    return Race(work, "one by one in gridqml", 0, lambda: train(runs, epochs), loop, looped / 200)


def _difference(shuffled: bool) -> Race:
    family, rng = Waveforms(1), np.random.default_rng(0)
    rows = family.rows(family.draw(rng, 1)[0])
    rows = rng.permutation(rows) if shuffled else rows
    grams = classical, quantum = rbf_gram(rows), projected_gram(QuantumFeatures()(rows))

    def dense() -> float:
        values, vectors = np.linalg.eigh(quantum)
        root = vectors * values.clip(0) ** 0.5 @ vectors.T
        matrix = root @ np.linalg.solve(classical + 1e-3 * np.eye(len(rows)), root)
        return np.linalg.eigvalsh(matrix)[-1] ** 0.5

    np.testing.assert_allclose(geometric_difference(*grams), dense(), atol=1e-6, rtol=0)
    work = (
        f"One geometric difference, 1,000 points {'shuffled' if shuffled else 'in order of time'}"
    )
    return Race(
        work, "the dense formula with eigh", 15, lambda: geometric_difference(*grams), dense
    )


def difference() -> Race:
    return _difference(shuffled=False)


def difference_shuffled() -> Race:
    return _difference(shuffled=True)


RACES = [circuit, power_flows, stack, stack_against_itself, difference, difference_shuffled]
