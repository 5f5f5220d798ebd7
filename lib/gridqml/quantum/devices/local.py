"""A transpiled circuit on a local backend, with the noise of only the qubits that it uses.

Aer would otherwise spend seconds on the noise of a hundred idle qubits, at every call.
"""

import copy
from functools import cached_property

import numpy as np
from qiskit import QuantumCircuit
from qiskit.providers import BackendV2
from qiskit.transpiler import Target
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from qiskit_aer.noise.device import basic_device_gate_errors, basic_device_readout_errors

from gridqml.quantum._simulator.statevector import check_width
from gridqml.quantum.aer import aer_counts, run_aer
from gridqml.quantum.counts import Counts
from gridqml.quantum.devices.backends import measured_qubits, operations

DENSITY_QUBITS = 10
"""Up to so many, a noisy circuit is simulated once for all its shots, and past it for each shot."""


class LocalCircuit:
    """Gives the counts of one circuit, whose measurements all come last."""

    def __init__(self, backend: BackendV2, circuit: QuantumCircuit) -> None:
        self._backend, self._circuit, self._used = backend, circuit, set(operations(circuit))
        self._qubits = {qubit for _, qubits in self._used for qubit in qubits}
        check_width(len(self._qubits))
        self._last: tuple[tuple, np.ndarray] | None = None

    def counts(self, values: np.ndarray, shots: int, rng: np.random.Generator) -> list[Counts]:
        """For each row of values (rows, the circuit's parameters)."""
        if isinstance(self._backend, AerSimulator) or len(self._qubits) > DENSITY_QUBITS:
            options = {"shots": shots, "noise_model": self._noise}
            return aer_counts(self._simulator, self._circuit, values, rng, **options)
        key = values.shape, values.tobytes()
        if not self._last or self._last[0] != key:  # the same rows often come with other shots
            self._last = key, self._probabilities(values)
        width = self._circuit.num_clbits
        return [
            {f"{k:0{width}b}": int(row[k]) for k in np.flatnonzero(row)}
            for row in rng.multinomial(shots, self._last[1])
        ]

    def _probabilities(self, values: np.ndarray) -> np.ndarray:
        """Of each outcome (rows, 2**bits), from the density matrix and the readout errors."""
        read, circuit = measured_qubits(self._circuit), self._circuit.copy_empty_like()
        circuit.data = [
            step for step in self._circuit.data if step.name not in ("measure", "barrier")
        ]
        circuit.save_probabilities(read)
        options = {"shots": 1, "method": "density_matrix", "noise_model": self._noise}
        result = run_aer(self._simulator, circuit, values, **options)
        chances = np.array([row.data.probabilities for row in result.results]).clip(0)
        for (qubit,), error in basic_device_readout_errors(target=self._target):
            if qubit in read:
                by_bit = chances.reshape(-1, 2, 2 ** read.index(qubit))
                chances = error.probabilities.T @ by_bit
        chances = chances.reshape(len(values), -1)
        return chances / chances.sum(1, keepdims=True)

    @cached_property
    def _simulator(self) -> AerSimulator:
        if isinstance(self._backend, AerSimulator):
            return self._backend
        return AerSimulator(fusion_threshold=1, fusion_max_qubit=2)

    @cached_property
    def _target(self) -> Target:
        """The backend's, with only the operations in use."""
        whole = self._backend.target
        target = Target(num_qubits=whole.num_qubits, qubit_properties=whole.qubit_properties)
        for name in sorted({name for name, _ in self._used}):
            used = {on: gate for on, gate in whole[name].items() if (name, on) in self._used}
            target.add_instruction(whole.operation_from_name(name), used or None, name)
        return target

    @cached_property
    def _noise(self) -> NoiseModel | None:
        if isinstance(self._backend, AerSimulator):
            return _on_qubits(self._backend.options.noise_model, self._qubits)
        noise, relaxes = NoiseModel(), bool(self._target.qubit_properties)
        for name, qubits, error in basic_device_gate_errors(
            target=self._target, thermal_relaxation=relaxes
        ):
            noise.add_quantum_error(error, name, qubits)
        for qubits, error in basic_device_readout_errors(target=self._target):
            noise.add_readout_error(error, qubits)
        return noise


def _on_qubits(noise: NoiseModel | None, used: set[int]) -> NoiseModel | None:
    """A copy with only the errors on these qubits."""

    def kept(errors: dict) -> dict:
        return {qubits: error for qubits, error in errors.items() if used.issuperset(qubits)}

    if noise is None:
        return None
    noise = copy.copy(noise)
    noise._local_quantum_errors = {
        name: kept(errors) for name, errors in noise._local_quantum_errors.items()
    }
    noise._local_readout_errors = kept(noise._local_readout_errors)
    return noise
