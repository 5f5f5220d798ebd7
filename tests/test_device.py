"""``device`` gives the CPU's results: on a CUDA GPU if there is one, and always on a stand-in.

The stand-in's tensors hold their numbers on the CPU. Like a GPU's, they refuse to turn into numpy
arrays or to meet the CPU's tensors, so an array that was left behind fails the test.
"""

import numpy as np
import pytest
import torch
from qiskit.circuit.library import efficient_su2, zz_feature_map
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from gridqml.fdi import Fitness, Waveforms, projected_gram, rbf_gram
from gridqml.grid import load_grid, make_dataset
from gridqml.learn import NN, QCNN, QNN, Dense, Quantum, sweep, train
from gridqml.learn.trainer import Member, Schedule, squared_error, train_stack
from gridqml.learn.twins import ablate
from gridqml.parameters import Device, ParameterError, convert
from gridqml.quantum import (
    Circuit,
    FidelityKernel,
    QuantumFeatures,
    QuantumLayer,
    power_flow_circuit,
)
from gridqml.runtime import arrays
from gridqml.trial import Task, train_detectors

AWAY = torch.device("meta")


class Away(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, inner):
        layout = {"strides": inner.stride(), "storage_offset": inner.storage_offset()}
        self = cls._make_wrapper_subclass(
            cls, inner.shape, dtype=inner.dtype, device=AWAY, **layout
        )
        self.inner = inner
        return self

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return StandIn().__torch_dispatch__(operation, types, args, kwargs)

    def numpy(self, force=False):
        assert force, "a GPU's tensor is no numpy array"
        return self.inner.numpy(force=True).copy()


class StandIn(TorchDispatchMode):
    operations = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        away = any(isinstance(tensor, Away) for tensor in tensors)
        if away and operation is not torch.ops.aten.copy_.default:
            assert all(isinstance(t, Away) or t.ndim == 0 for t in tensors), f"{operation} mixes"
        if kwargs.get("device") is not None:
            away, kwargs["device"] = kwargs["device"] == AWAY, torch.device("cpu")
        StandIn.operations += away
        args, kwargs = tree_map_only(Away, lambda tensor: tensor.inner, (args, kwargs))
        result = operation(*args, **kwargs)
        return (
            tree_map_only(torch.Tensor, lambda t: Away(t.resolve_conj()), result)
            if away
            else result
        )


@pytest.fixture(params=["stand-in", "cuda"])
def device(request, monkeypatch):
    if request.param == "cuda":
        if not torch.cuda.is_available():
            pytest.skip("there is no CUDA GPU")
        yield "cuda"
        return
    monkeypatch.setattr(arrays, "check_device", str)
    before = StandIn.operations
    with StandIn():
        yield "meta"
    assert StandIn.operations > before, "nothing ran on the device"


@pytest.mark.parametrize("model", [NN(3), QNN(), QCNN(), QCNN(shots=10**6)])
def test_stacked_training(model, device):
    datasets = [make_dataset(load_grid("4-bus"), seed, 24) for seed in range(2)]
    runs = sweep(model, datasets, learning_rate=[1e-3, 1e-2], dropout=0.1)
    for here, there in zip(train(runs, 3), train(runs, 3, device=device), strict=True):
        np.testing.assert_allclose(there.history, here.history, rtol=1e-3)
        x = datasets[0].test.x
        np.testing.assert_allclose(
            there.predict(x), here.predict(x), atol=0.05 if getattr(model, "shots", 0) else 1e-4
        )


def test_twins_and_detectors(device):
    rng = np.random.default_rng(0)
    x, layers = (
        rng.random((2, 20, 3), np.float32),
        [Dense(3, 3), ablate(Quantum(power_flow_circuit(3)), "classical twin")],
    )
    arguments = (
        layers,
        [Member(0, 0.01), Member(1, 0.01)],
        x,
        x,
        squared_error,
        Schedule(3, 8, anneal=True),
    )
    np.testing.assert_allclose(train_stack(*arguments, device)[1], train_stack(*arguments)[1], 1e-4)
    tasks = [Task(x[0], np.arange(20) % 2, np.arange(14), np.arange(14, 20), 0)]
    here, there = (train_detectors(tasks, 3, device=own).scores[0] for own in ("cpu", device))
    np.testing.assert_allclose(there, here, atol=1e-4)


def deep(qubits):
    features, ansatz = zz_feature_map(qubits), efficient_su2(qubits, reps=1)
    return features.compose(ansatz), features.parameters, ansatz.parameters


@pytest.mark.parametrize(
    ("circuit", "shots"),
    [
        (power_flow_circuit(4), None),
        (power_flow_circuit(300), None),
        (deep(4), None),
        (deep(2), 64),
    ],
)
def test_the_exact_engine(circuit, shots, device):
    x = torch.rand(5, len(circuit[1]), generator=torch.Generator().manual_seed(0)).double()

    def step(where):
        layer = QuantumLayer(*circuit, shots=shots, seed=0)
        inputs, weight = (t.detach().to(where).requires_grad_() for t in (x, layer.weight))
        z = torch.func.functional_call(layer, {"weight": weight}, inputs)
        assert z.device == inputs.device
        return [z, *torch.autograd.grad(z.square().sum(), [inputs, weight])]

    for here, there in zip(step("cpu"), step(device), strict=True):
        np.testing.assert_allclose(there.numpy(force=True), here.detach(), atol=1e-9)


def test_the_kernels(device):
    family = Waveforms(5, 100)
    theta = family.draw(np.random.default_rng(0), 1)[0]
    rows, circuit = family.rows(theta), zz_feature_map(2)

    def results(where):
        features = QuantumFeatures(device=where)
        fidelity = FidelityKernel(Circuit(circuit, list(circuit.parameters), []), where)
        grams = rbf_gram(rows, device=where), projected_gram(features(rows), where)
        fitness = Fitness(family, features)
        return *grams, fidelity(rows, rows[:7]), fitness(theta), *fitness.with_gradient(theta)

    for here, there in zip(results("cpu"), results(device), strict=True):
        np.testing.assert_allclose(there, here, rtol=1e-4, atol=1e-7)


@pytest.mark.parametrize(
    ("name", "reason"), [("cuda:63", "There is no device 'cuda:63'"), ("gpu", "Use cpu, cuda")]
)
def test_a_device_that_is_absent_is_refused(name, reason):
    with pytest.raises(ParameterError, match=reason):
        convert("device", Device, name)
    with pytest.raises(ValueError, match=reason):
        train(sweep(NN(), [make_dataset(load_grid("4-bus"), 0)]), 1, device=name)
