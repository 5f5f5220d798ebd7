"""``torch.func`` on a layer, against autograd and loops."""

import pytest
import torch
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from torch.autograd.functional import hessian, jacobian
from torch.func import functional_call, grad, jacrev, vmap
from torch.testing import assert_close

from gridqml.quantum import QuantumLayer, power_flow_circuit
from gridqml.quantum._simulator import statevector

X = torch.rand(5, 3, generator=torch.Generator().manual_seed(0), dtype=torch.float64)


def deep():
    """Two blocks of entanglers, and an angle that is not linear in one parameter."""
    x, w = ParameterVector("x", 3), ParameterVector("w", 2)
    circuit = QuantumCircuit(3)
    for weight in w:
        for qubit in range(3):
            circuit.ry(x[qubit] + 0.3, qubit)
        circuit.rx(weight * x[0], 1)
        circuit.cx([0, 1], [1, 2])
    return circuit, list(x), list(w)


LAYERS = {
    "closed form": (power_flow_circuit(3), {}),
    "closed form, two bases": (power_flow_circuit(3), {"observables": ["IIZ", "IIX"]}),
    "state vector": (deep(), {}),
    "state vector, two bases": (deep(), {"observables": ["ZZI", "XIY"]}),
}


def make(name):
    circuit, options = LAYERS[name]
    layer = QuantumLayer(*circuit, seed=0, **options)
    return layer, lambda w, x: functional_call(layer, {"weight": w}, x), layer.weight.detach()


@pytest.mark.parametrize("name", LAYERS)
def test_grad_and_jacrev_equal_autograd(name):
    layer, call, w = make(name)
    x = X.clone().requires_grad_()
    expected = torch.autograd.grad(layer(x).square().sum(), [layer.weight, x])
    assert_close(grad(lambda w, x: call(w, x).square().sum(), (0, 1))(w, X), expected)
    assert_close(jacrev(call, (0, 1))(w, X), jacobian(call, (w, X)))
    assert jacrev(layer)(X[0].float()).dtype == torch.float32


@pytest.mark.parametrize("name", LAYERS)
def test_vmap_equals_a_loop(name):
    layer, call, w = make(name)
    ensemble = torch.stack([w, w + 1, -w, 2 * w])
    looped = torch.stack([call(each, X) for each in ensemble])
    assert_close(vmap(layer)(X), layer(X))
    assert_close(vmap(call, (1, None))(ensemble.T, X), looped)
    assert_close(vmap(vmap(call, (None, 0)), (0, None))(ensemble, X), looped)
    assert_close(vmap(lambda k: k * layer(X))(torch.ones(2))[1], layer(X))


@pytest.mark.parametrize("name", LAYERS)
def test_the_transforms_compose_with_each_other_and_with_autograd(name):
    layer, call, w = make(name)
    per_row = torch.stack([torch.autograd.grad(layer(x).sum(), layer.weight)[0] for x in X])
    assert_close(vmap(grad(lambda w, x: call(w, x).sum()), (None, 0))(w, X), per_row)
    assert_close(vmap(jacrev(layer))(X), torch.stack([jacobian(layer, x) for x in X]))
    assert_close(torch.autograd.grad(vmap(layer)(X).sum(), layer.weight)[0], per_row.sum(0))
    sums = layer(X).sum(1)
    mapped = vmap(lambda row: torch.autograd.grad(sums, layer.weight, row)[0])
    assert_close(mapped(torch.eye(5, dtype=torch.float64)), per_row)


@pytest.mark.parametrize("name", ["state vector", "state vector, two bases"])
def test_a_state_vector_has_second_derivatives(name, monkeypatch):
    monkeypatch.setattr(statevector, "_CHUNK_BYTES", 1)
    _, call, w = make(name)

    def loss(w):
        return call(w, X[:2]).square().sum()

    steps = 1e-6 * torch.eye(len(w), dtype=torch.float64)
    differences = (
        torch.stack([grad(loss)(w + step) - grad(loss)(w - step) for step in steps]) / 2e-6
    )
    assert_close(jacrev(jacrev(loss))(w), differences, atol=1e-6, rtol=0)
    assert_close(hessian(loss, w), differences, atol=1e-6, rtol=0)


def test_the_closed_form_refuses_second_derivatives():
    with pytest.raises(RuntimeError, match="first derivatives only"):
        jacrev(jacrev(make("closed form")[0]))(X[0])


@pytest.mark.parametrize(
    ("options", "tolerance"),
    [
        ({"shots": 10**8}, 1e-3),
        ({"engine": "aer", "shots": 2000}, 0.1),
        ({"engine": "qiskit"}, 1e-6),
    ],
)
def test_the_other_engines_work_too(options, tolerance):
    circuit, x = power_flow_circuit(2), X[:2, :2]
    layer, exact = QuantumLayer(*circuit, seed=0, **options), QuantumLayer(*circuit, seed=0)
    for transform in (vmap, lambda each: vmap(jacrev(each))):
        assert_close(transform(layer)(x), transform(exact)(x), atol=tolerance, rtol=0)


def test_each_slice_of_vmap_has_its_own_shots():
    first, second = vmap(QuantumLayer(*power_flow_circuit(3), shots=10**6, seed=0))(X[[0, 0]])
    assert not torch.equal(first, second)
