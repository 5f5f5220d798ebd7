"""The compiled simulators against plain torch, which shares none of their arithmetic."""

import numpy as np
import pytest
import torch

from gridqml.quantum import ExactEngine, power_flow_circuit
from gridqml.quantum._simulator import statevector
from gridqml.quantum._simulator.angles import read_angles
from gridqml.quantum._simulator.closed_form import ClosedForm
from gridqml.quantum._simulator.lowering import lower
from gridqml.quantum._simulator.stages import BASIS, split_stages
from gridqml.quantum.compiled import CompiledCircuit
from gridqml.trial import reuploading_circuit

PRODUCTS = [(0,), (3,), (1, 2), (), (0, 1, 3), (3,)]


@pytest.mark.parametrize("rows", [1, 8, 19])
@pytest.mark.parametrize(("seed", "blocks"), [(0, 0), (1, 1), (2, 1), (3, 2), (4, 3)])
def test_values_and_gradients(seed, blocks, rows, random_circuit, monkeypatch):
    """19 rows leave lanes empty, and each of torch's rows is a chunk of its own."""
    monkeypatch.setattr(statevector, "_CHUNK_BYTES", 1)
    circuit, inputs, weights = random_circuit(seed, blocks)
    gates, expressions = lower(circuit, BASIS)
    stages, (angles, _) = split_stages(gates), read_angles(expressions, inputs, weights)
    rng = np.random.default_rng(seed)
    x, w = rng.normal(0, 30, (2, rows, angles.width - len(weights))), rng.random((2, len(weights)))
    factors = rng.normal(size=(2, rows, len(PRODUCTS)))
    simulators = [statevector.StateVector(stages, angles, PRODUCTS)]
    simulators += [ClosedForm(stages, angles, PRODUCTS)] if blocks < 2 else []
    means, slopes = torch.autograd.functional.vjp(
        simulators[0].in_torch, (torch.tensor(x), torch.tensor(w)), torch.tensor(factors)
    )
    for simulator in simulators:
        z, backward = simulator(x, w, ())
        for ours, torchs in zip([z, *backward(factors)], [means, *slopes], strict=True):
            np.testing.assert_allclose(ours, torchs, atol=1e-11)


@pytest.mark.parametrize(
    ("x", "w"), [((1, 2, 4), (1, 6)), ((1, 2, 3), (1, 5)), ((2, 2, 3), (1, 6))]
)
def test_arrays_of_the_wrong_shape_never_reach_a_kernel(x, w):
    with pytest.raises(ValueError, match=r"takes 3 inputs|must have the shape"):
        CompiledCircuit(power_flow_circuit(3), ExactEngine()).with_backward(np.ones(x), np.ones(w))


@pytest.mark.parametrize("uploads", [1, 3])
def test_later_edits_and_misshapen_gradients_spoil_nothing(uploads):
    compiled = CompiledCircuit(reuploading_circuit(3, uploads, True), ExactEngine())
    x, w = np.full((1, 4, compiled.n_inputs), 0.3), np.full((1, compiled.n_weights), 0.7)
    z, backward = compiled.with_backward(x, w)
    expected = backward(np.ones_like(z))
    x[:] = w[:] = 0
    for ours, before in zip(backward(np.ones((1, 4, 1))), expected, strict=True):
        np.testing.assert_array_equal(ours, before)
    with pytest.raises(ValueError, match="broadcast"):
        backward(np.ones((1, 4, 5000)))
