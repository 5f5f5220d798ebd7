"""The fidelity kernel of a circuit."""

from collections.abc import Callable

import numpy as np
import torch

from gridqml.quantum.angles import Angles, check_circuit, lower
from gridqml.quantum.circuits import Circuit
from gridqml.quantum.stages import BASIS, split_stages
from gridqml.quantum.statevector import StateVector


def fidelity_kernel(circuit: Circuit) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """|⟨ψ(a)|ψ(b)⟩|² for every pair of rows, from a circuit that has inputs and no weights."""
    check_circuit(circuit.circuit, circuit.input_params, [])
    gates, expressions = lower(circuit.circuit, BASIS)
    angles, simulator = Angles(expressions, circuit.input_params), StateVector(split_stages(gates))

    def states(rows: np.ndarray) -> torch.Tensor:
        x = torch.tensor(np.ascontiguousarray(rows, float))[None]
        return simulator.measure(angles(x, x.new_zeros(1, 0))[0], lambda state: state)

    def kernel(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        overlaps = (states(a) @ states(b).mH).numpy()
        return overlaps.real**2 + overlaps.imag**2

    return kernel
