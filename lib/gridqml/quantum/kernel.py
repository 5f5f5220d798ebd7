"""The fidelity kernel of a circuit."""

import numpy as np
from qiskit import QuantumCircuit

from gridqml.quantum._simulator.angles import read_angles, with_formulas
from gridqml.quantum._simulator.lowering import check_circuit
from gridqml.quantum._simulator.stages import split_stages
from gridqml.quantum._simulator.statevector import StateVector, probabilities
from gridqml.quantum.circuits import Circuit
from gridqml.quantum.compiled import basic_gates
from gridqml.runtime.arrays import Array, to_device, to_numpy, to_tensor


class FidelityKernel:
    """The squared overlap of the states that a feature map makes of two rows.

    Args:
        feature_map: A circuit with no weights. A plain Qiskit circuit takes a row's columns in the
            order of its ``parameters``.
    """

    def __init__(self, feature_map: Circuit | QuantumCircuit, device: str = "cpu") -> None:
        if isinstance(feature_map, QuantumCircuit):
            feature_map = Circuit(feature_map, list(feature_map.parameters), [])
        self.feature_map, self.device = feature_map, device
        self.n_inputs = len(feature_map.input_params)
        if not self.n_inputs:
            raise ValueError("A feature map needs parameters, through which the rows enter.")
        check_circuit(feature_map.circuit, feature_map.input_params, [])
        gates, expressions = basic_gates(feature_map.circuit)
        angles, self._formulas = read_angles(expressions, feature_map.input_params, [])
        self._simulator = StateVector(split_stages(gates), angles)

    def __call__(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Rows (n, inputs) and (m, inputs) to their Gram matrix (n, m)."""
        left = self._states(a)
        return to_numpy(probabilities(left @ (left if a is b else self._states(b)).conj().T))

    def _states(self, rows: np.ndarray) -> Array:
        if np.shape(rows)[1:] != (self.n_inputs,):
            raise ValueError(f"The rows must be (rows, {self.n_inputs}), not {np.shape(rows)}.")
        x = to_tensor(np.asarray(rows, float))[None]
        x = to_device(with_formulas(self._formulas, x, x[:, 0, :0]).numpy(), self.device)
        return self._simulator.amplitudes(x, x[:, 0, :0])[0]

    def __deepcopy__(self, _: dict) -> "FidelityKernel":
        return self

    def __reduce__(self) -> tuple[type, tuple]:
        return FidelityKernel, (self.feature_map, self.device)
