"""Real counts from Qiskit Aer."""

from collections.abc import Sequence

import numpy as np
from qiskit import QuantumCircuit
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel

from gridqml.quantum._simulator.stages import ZProducts
from gridqml.quantum._simulator.statevector import check_width, parity_signs
from gridqml.quantum.shots import Sampler
from gridqml.runtime.arrays import Array, Generators, to_numpy


def _check_couplings(circuit: QuantumCircuit, noise_model: NoiseModel) -> None:
    """A device's model has errors only for its coupled pairs, so another pair would be perfect."""
    local, everywhere = noise_model._local_quantum_errors, noise_model._default_quantum_errors
    if len({qubits for errors in local.values() for qubits in errors if len(qubits) == 1}) < 2:
        return  # it describes no device, but a few chosen gates
    for step in circuit.data:
        qubits = tuple(circuit.find_bit(qubit).index for qubit in step.qubits)
        errors = local.get(step.name) if len(qubits) > 1 and step.name not in everywhere else None
        if errors and qubits not in errors:
            raise ValueError(
                f"The noise model has no error for {step.name} on the qubits {qubits}, which the "
                "device does not couple in that order. Transpile the circuit for the device first, "
                "with qiskit.transpile(circuit, backend)."
            )


def aer_sampler(
    circuit: QuantumCircuit,
    products: ZProducts,
    shots: int,
    noise_model: NoiseModel | None,
    wires: Sequence[int],
) -> Sampler:
    """Measures a lowered circuit. All the rows of one member go to Aer as one job.

    ``wires`` are the noise model's numbers for the circuit's qubits.
    """
    n = circuit.num_qubits
    check_width(n)
    wires = list(wires)
    measured = QuantumCircuit(max(wires) + 1, n).compose(circuit, wires)
    measured.barrier(wires)
    measured.measure(wires, range(n))
    if noise_model is not None:
        _check_couplings(measured, noise_model)
    # By default Aer fuses gates only in wide circuits. Under noise it pays from five qubits.
    fusion = {"fusion_threshold": 2, "fusion_max_qubit": 2} if n >= 5 else {}
    simulator = AerSimulator(noise_model=noise_model, **fusion)
    # Aer binds parameters faster than Qiskit does, but it skips those of controlled gates.
    aer_binds = circuit.num_parameters > 0 and not any(
        step.is_controlled_gate() and step.is_parameterized() for step in circuit.data
    )

    def run(angles: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        binds = dict(zip(measured.parameters, angles.T.tolist(), strict=True))
        result = simulator.run(
            measured if aer_binds else [measured.assign_parameters(row) for row in angles],
            parameter_binds=[binds] if aer_binds else None,
            shots=shots,
            seed_simulator=int(rng.integers(2**31)),
        ).result()
        if not result.success:
            raise RuntimeError(f"Aer could not run the circuit: {result.status}")
        return np.array([_sums(row.data.counts, products) for row in result.results]) / shots

    def sample(angles: Array, generators: Generators) -> np.ndarray:
        return np.array([run(*member) for member in zip(to_numpy(angles), generators, strict=True)])

    return sample


def _sums(counts: dict[str, int], products: ZProducts) -> np.ndarray:
    outcomes = np.array([int(outcome, 16) for outcome in counts])
    return np.array(list(counts.values())) @ parity_signs(outcomes, products)
