"""A device as an engine."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit
from qiskit.providers import BackendV2

from gridqml.quantum._simulator.angles import Angles
from gridqml.quantum._simulator.stages import ZProducts
from gridqml.quantum.devices.device import Device
from gridqml.quantum.devices.jobs import Batch
from gridqml.quantum.devices.records import Counts
from gridqml.quantum.engines import AER_SHOTS, Engine, SamplingEngine
from gridqml.quantum.shots import Sampler, check_shots, finite_rows_only, measured, shift_gradient
from gridqml.runtime.arrays import Array, ByHand, Generators, to_numpy


def with_measurements(gates: QuantumCircuit, qubits: Sequence[int] | None = None) -> QuantumCircuit:
    """A copy in which classical bit k reads the k-th of these qubits, or else qubit k."""
    qubits, circuit = range(gates.num_qubits) if qubits is None else qubits, gates.copy()
    circuit.add_register(bits := ClassicalRegister(len(qubits), "bits"))
    circuit.measure(list(qubits), bits)
    return circuit


def as_batch(transpiled: QuantumCircuit, angles: np.ndarray) -> Batch:
    """With the ``angles`` that it still has, since the transpiler drops turns that no one sees."""
    return transpiled, angles[:, [parameter.index for parameter in transpiled.parameters]]


def z_means(counts: Sequence[Counts], products: ZProducts | None = None) -> np.ndarray:
    """The mean sign of each bit, or of each product of bits: (rows, those)."""
    width = len(next(iter(counts[0])))
    products = [(bit,) for bit in range(width)] if products is None else products
    chosen = np.array([np.isin(np.arange(width)[::-1], own) for own in products], float).T

    def means(row: Counts) -> np.ndarray:
        bits = np.frombuffer("".join(row).encode(), np.uint8).reshape(len(row), width) - ord("0")
        return np.average(1 - 2 * (bits @ chosen % 2), 0, list(row.values()))

    return np.array(list(map(means, counts)))


@dataclass(frozen=True, eq=False)
class DeviceEngine(SamplingEngine):
    """Counts from a ``Device``. A real one needs a budget."""

    device: Device
    shots: int = AER_SHOTS

    def __post_init__(self) -> None:
        check_shots(self.shots)
        if not isinstance(self.device, Device):
            raise ValueError(
                f"device must be a Device, such as Device('fake_boston'), not {self.device!r:.80}."
            )
        if not (self.device.is_local or self.device.qpu_seconds):
            raise ValueError(
                f"{self.device.backend.name} is not known to be a local simulator, so it counts "
                "as a real machine. Give qpu_seconds, the most of its time that you will pay for."
            )

    def sampler(self, gates: QuantumCircuit, products: ZProducts, wires: Sequence[int]) -> Sampler:
        return self._joint_sampler([(gates, products)], wires)

    def _measuring(
        self, ways: Sequence[tuple[QuantumCircuit, ZProducts]], angles: Angles, wires: Sequence[int]
    ) -> list[tuple[ByHand, int]]:
        sample = self._joint_sampler(ways, wires)
        run = measured(angles, sample, shift_gradient(ways[0][0], angles, sample))
        return [(run, sum(len(products) for _, products in ways))]

    def _joint_sampler(
        self, ways: Sequence[tuple[QuantumCircuit, ZProducts]], wires: Sequence[int]
    ) -> Sampler:
        """All the ways to measure, for all rows, share their jobs."""
        placed, circuits, bits = list(wires) != list(range(len(wires))), [], []
        for gates, products in ways:
            read = sorted({qubit for own in products for qubit in own}) or [0]
            circuits.append(
                self.device.transpile(with_measurements(gates, read), wires if placed else None)
            )
            bits.append([tuple(map(read.index, own)) for own in products])

        def run(angles: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
            counts = self.device.counts(
                [as_batch(each, angles) for each in circuits], self.shots, rng
            )
            return np.hstack(list(map(z_means, counts, bits)))

        def sample(angles: Array, generators: Generators) -> np.ndarray:
            angles = to_numpy(angles)
            if self.device.is_local:
                return np.array(list(map(run, angles, generators)))
            return run(np.concatenate(angles), None).reshape(*angles.shape[:2], -1)

        # A real machine refuses the whole call instead, since a mended batch is paid for anew.
        return finite_rows_only(sample, sum(map(len, bits))) if self.device.is_local else sample


def device_engine(
    backend: BackendV2 | Device | str, shots: int | None, qpu_seconds: float
) -> Engine:
    """The engine for a backend, or for a device that already has its budget."""
    if isinstance(backend, Device) and qpu_seconds:
        raise ValueError("Give qpu_seconds to the Device itself, whose budget its users share.")
    device = backend if isinstance(backend, Device) else Device(backend, qpu_seconds)
    return DeviceEngine(device, AER_SHOTS if shots is None else shots)
