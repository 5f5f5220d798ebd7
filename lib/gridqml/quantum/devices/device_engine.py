"""A device as an engine."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from qiskit import QuantumCircuit
from qiskit.providers import BackendV2

from gridqml.quantum._simulator.angles import Angles
from gridqml.quantum._simulator.stages import ZProducts
from gridqml.quantum.counts import with_measurements, z_means
from gridqml.quantum.devices.device import Device
from gridqml.quantum.devices.jobs import Batch
from gridqml.quantum.engines import DEFAULT_SHOTS, Engine, Readout, SamplingEngine
from gridqml.quantum.shots import Sampler, check_shots, finite_rows_only, member_by_member, sampled
from gridqml.runtime.arrays import Array, ByHand, Generators, to_numpy


def as_batch(transpiled: QuantumCircuit, angles: np.ndarray) -> Batch:
    """A circuit and its values, for ``Device.counts``, from the ``angles`` (rows, angles).

    The transpiler drops rotations that no measurement sees, so this drops their columns. The
    circuit's parameters must be those of one ``ParameterVector``, as a sampler's are.
    """
    return transpiled, angles[:, [parameter.index for parameter in transpiled.parameters]]


@dataclass(frozen=True, eq=False)
class DeviceEngine(SamplingEngine):
    """Counts from a ``Device``. A real one needs a budget."""

    device: Device
    shots: int = DEFAULT_SHOTS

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
        return self._joint_sampler([Readout(gates, products)], wires)

    def _compile_all(
        self, readouts: Sequence[Readout], angles: Angles, wires: Sequence[int]
    ) -> list[ByHand]:
        return [sampled(self._joint_sampler(readouts, wires), readouts[0].gates, angles)]

    def _joint_sampler(self, readouts: Sequence[Readout], wires: Sequence[int]) -> Sampler:
        """One sampler for all the measurement bases, so that they share their jobs."""
        layout = None if list(wires) == list(range(len(wires))) else wires
        circuits, bits = [], []
        for gates, products in readouts:
            read = sorted({qubit for qubits in products for qubit in qubits}) or [0]
            circuits.append(self.device.transpile(with_measurements(gates, read), layout))
            bits.append([tuple(map(read.index, qubits)) for qubits in products])

        def means(angles: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
            batches = [as_batch(circuit, angles) for circuit in circuits]
            return np.hstack(list(map(z_means, self.device.counts(batches, self.shots, rng), bits)))

        def all_members(angles: Array, _: Generators) -> np.ndarray:
            return means(np.concatenate(to_numpy(angles)), None).reshape(*angles.shape[:2], -1)

        if self.device.is_local:
            return finite_rows_only(member_by_member(means), sum(map(len, bits)))
        return all_members  # which refuses a NaN, since the mended batch would be paid for anew


def device_engine(
    backend: BackendV2 | Device | str, shots: int | None, qpu_seconds: float
) -> Engine:
    """The engine for a backend, or for a device that already has its budget."""
    if isinstance(backend, Device) and qpu_seconds:
        raise ValueError("Give qpu_seconds to the Device itself, whose budget its users share.")
    device = backend if isinstance(backend, Device) else Device(backend, qpu_seconds)
    return DeviceEngine(device, DEFAULT_SHOTS if shots is None else shots)
