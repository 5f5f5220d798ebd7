"""Running circuits on Qiskit Aer, for the ``aer`` engine and for local backends alike."""

from collections.abc import Sequence

import numpy as np
from qiskit import QuantumCircuit
from qiskit.result import Result
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel

from gridqml.quantum._simulator.stages import ZProducts
from gridqml.quantum._simulator.statevector import check_width
from gridqml.quantum.counts import Counts, with_measurements, z_means
from gridqml.quantum.shots import Sampler, member_by_member


def run_aer(
    simulator: AerSimulator, circuit: QuantumCircuit, values: np.ndarray, **options: object
) -> Result:
    """One job, which runs the circuit at each row of values (rows, the circuit's parameters)."""
    # Aer binds parameters faster than Qiskit does, but it skips those of controlled gates.
    if values.size and not any(s.is_controlled_gate() and s.is_parameterized() for s in circuit):
        binds = dict(zip(circuit.parameters, values.T.tolist(), strict=True))
        job = simulator.run(circuit, parameter_binds=[binds], **options)
    else:
        job = simulator.run([circuit.assign_parameters(row) for row in values], **options)
    if not (result := job.result()).success:
        raise RuntimeError(f"Aer could not run the circuit: {result.status}")
    return result


def aer_counts(
    simulator: AerSimulator,
    circuit: QuantumCircuit,
    values: np.ndarray,
    rng: np.random.Generator,
    **options: object,
) -> list[Counts]:
    """The counts of a circuit with measurements, for each row of values."""
    result = run_aer(simulator, circuit, values, seed_simulator=int(rng.integers(2**31)), **options)
    binary = f"0{circuit.num_clbits}b"
    return [
        {format(int(outcome, 16), binary): count for outcome, count in row.data.counts.items()}
        for row in result.results
    ]


def aer_sampler(
    gates: QuantumCircuit,
    products: ZProducts,
    shots: int,
    noise_model: NoiseModel | None,
    wires: Sequence[int],
) -> Sampler:
    """The sampler of the ``aer`` engine. ``wires`` are the noise model's numbers for the qubits."""
    check_width(gates.num_qubits)
    placed = QuantumCircuit(max(wires) + 1).compose(gates, list(wires))
    placed.barrier(list(wires))
    circuit = with_measurements(placed, wires)
    if noise_model is not None:
        _check_couplings(circuit, noise_model)
    # By default Aer fuses gates only in wide circuits. Under noise it pays from five qubits.
    fusion = {"fusion_threshold": 2, "fusion_max_qubit": 2} if gates.num_qubits >= 5 else {}
    simulator = AerSimulator(noise_model=noise_model, shots=shots, **fusion)
    return member_by_member(
        lambda angles, rng: z_means(aer_counts(simulator, circuit, angles, rng), products)
    )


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
