"""A backend with its budget: it lays circuits out, says what they would take, and runs them."""

import io
import math
import os
import warnings
from collections.abc import Sequence
from numbers import Real
from typing import Self

import numpy as np
from filelock import FileLock
from qiskit import QuantumCircuit, qpy
from qiskit.providers import BackendV2
from qiskit.transpiler import generate_preset_pass_manager

from gridqml.io.writing import whole_file
from gridqml.quantum._simulator.lowering import check_finite
from gridqml.quantum.counts import Counts
from gridqml.quantum.devices import backends
from gridqml.quantum.devices.job_records import circuit_key, delay_units, jobs_folder, stored_path
from gridqml.quantum.devices.jobs import (
    MAX_SECONDS,
    Batch,
    Job,
    JobFailed,
    count_rows,
    halves,
    job_allowance,
    split_rows,
)
from gridqml.quantum.devices.local import LocalCircuit
from gridqml.quantum.shots import check_shots
from gridqml.runtime import OFFLINE

MAX_EXECUTIONS = 10_000_000
"""Circuits times shots, in one job."""


class Device:
    """A quantum machine, or a local model of one.

    Args:
        backend: Any ``BackendV2``, or a name such as ``fake_boston`` or ``ibm_boston``.
        qpu_seconds: The most that all its jobs together may take of a real machine.

    Attributes:
        is_local: Whether it is known to be a simulator here. Any other backend counts as real.
        qpu_seconds: What is left of the budget. Copies share it.
    """

    def __init__(self, backend: BackendV2 | str, qpu_seconds: float = 0) -> None:
        if not (isinstance(qpu_seconds, Real) and 0 <= qpu_seconds < math.inf):
            raise ValueError(
                f"qpu_seconds must be a finite number of 0 or more, not {qpu_seconds!r}."
            )
        if isinstance(backend, str):
            _check_allowed(backend, is_local=not backend.startswith("ibm_"))
            backend = backends.load_backend(backend)
        if not isinstance(backend, BackendV2):
            raise ValueError(
                f"backend must be a BackendV2 or a machine's name, not {backend!r:.80}."
            )
        self.backend: BackendV2 = backend
        self.qpu_seconds: float = qpu_seconds
        self.is_local: bool = backends.is_local(backend)
        _check_allowed(backend.name, self.is_local)
        self._process: int = os.getpid()
        self._simulators: dict[tuple, LocalCircuit] = {}

    def transpile(
        self, circuit: QuantumCircuit, qubits: Sequence[int] | None = None
    ) -> QuantumCircuit:
        """A circuit with its measurements, routed and in the machine's own gates.

        It goes onto the given ``qubits``, or onto those with the least error. For a real machine
        that choice is kept on disk, or another day's calibration would make every job a new one.
        """
        if circuit.num_qubits > self.backend.num_qubits:
            raise ValueError(
                f"The circuit has {circuit.num_qubits} qubits, and {self.backend.name} has "
                f"{self.backend.num_qubits}."
            )
        check_finite(circuit)
        layout, target = None if qubits is None else list(qubits), backends.usable(self.backend)
        passes = generate_preset_pass_manager(
            2, target=target, initial_layout=layout, seed_transpiler=0
        )
        if self.is_local:
            placed = passes.run(circuit)
        else:
            key = self.backend.name, circuit_key(circuit), layout
            if not (path := stored_path("layout-{}.qpy", [circuit], *key)).exists():
                with whole_file(path) as file:
                    qpy.dump(passes.run(circuit), file)
            (placed,) = qpy.load(io.BytesIO(path.read_bytes()))
        used = (target.get(name, {}).get(on) for name, on in set(backends.operations(placed)))
        if any((getattr(gate, "error", None) or 0) >= 0.5 for gate in used):
            warnings.warn(
                f"The circuit needs a gate that {self.backend.name}'s calibration marks as broken, "
                "so its results will be little but noise.",
                stacklevel=2,
            )
        return placed

    def shot_seconds(self, circuit: QuantumCircuit) -> float:
        """The time of one shot of a transpiled circuit, with the delay before the next."""
        return backends.shot_seconds(self.backend, circuit)

    def allowance(self, batches: Sequence[Batch], shots: int) -> int:
        """The seconds that ``counts`` would draw from the budget, if none of it had run before."""

        def seconds(group: Sequence[Batch]) -> int:
            whole = job_allowance(self.backend, group, shots)
            fits = whole <= MAX_SECONDS or count_rows(group) == 1
            return whole if fits else sum(map(seconds, halves(group)))

        return sum(map(seconds, _within_executions(batches, shots)))

    def counts(
        self, batches: Sequence[Batch], shots: int, rng: np.random.Generator | None = None
    ) -> list[list[Counts]]:
        """The counts for each row of each batch, in jobs that keep within the machine's limits.

        On a real machine, nothing is sent unless the budget covers all that has not run before.

        Args:
            batches: Pairs of a transpiled circuit and its values (rows, parameters).
            rng: Draws the shots of a local backend.
        """
        check_shots(shots)
        batches = [(circuit, _checked(circuit, values)) for circuit, values in batches]
        if self.is_local:
            rng = np.random.default_rng(rng)
            return [self._simulator(c).counts(v, shots, rng) if len(v) else [] for c, v in batches]
        rows = iter(self._run_jobs(batches, int(shots)))
        return [[next(rows) for _ in values] for _, values in batches]

    def _run_jobs(self, batches: Sequence[Batch], shots: int) -> list[Counts]:
        """Each row's counts from a real machine."""
        # IBM's machines still state a max_shots, which no longer binds.
        is_bound = not backends.is_ibm(self.backend)
        stated = is_bound and backends.configured(self.backend, "max_shots")
        if shots > (most := stated or MAX_EXECUTIONS):
            raise ValueError(f"{self.backend.name} takes {most:,} shots at most, not {shots:,}.")
        with FileLock(jobs_folder() / "sending.lock"):  # against other threads and processes
            groups = _within_executions(batches, shots)
            parts = [part for group in groups for part in Job(self.backend, group, shots).parts()]
            jobs = {job.path: job for job in parts}
            self._submit([job for job in jobs.values() if job.is_new()])
        counts, failures = {}, []
        for path, job in jobs.items():
            try:
                counts[path] = job.counts()
            except JobFailed as error:
                failures.append(str(error))
        if failures:
            raise JobFailed("\n".join(failures))
        return [row for job in parts for row in counts[job.path]]

    def _submit(self, jobs: Sequence[Job]) -> None:
        if jobs and os.getpid() != self._process:
            raise ValueError("A real machine's budget belongs to the process that made the Device.")
        for circuit, _ in (batch for job in jobs for batch in job.batches):
            self._check_gates(circuit)
        if (needed := sum(job.allowance for job in jobs)) > self.qpu_seconds:
            raise ValueError(
                f"This needs up to {needed:,} s of the real machine {self.backend.name}, and "
                f"the budget has {self.qpu_seconds:,g} s left. Nothing was sent. Raise "
                "qpu_seconds, or measure fewer rows or shots."
            )
        for job in jobs:
            self.qpu_seconds -= job.allowance
            job.submit()

    def _check_gates(self, circuit: QuantumCircuit) -> None:
        for name, qubits in set(backends.operations(circuit)):
            if not self.backend.target.instruction_supported(name, qubits):
                message = f"{self.backend.name} has no {name} on the qubits {qubits}."
                if not self.is_local:
                    message += f" If it once had, delete layout-*.qpy in {jobs_folder()}."
                raise ValueError(message)

    def _simulator(self, circuit: QuantumCircuit) -> LocalCircuit:
        if (key := (circuit_key(circuit), *delay_units(circuit))) not in self._simulators:
            self._check_gates(circuit)
            self._simulators[key] = LocalCircuit(self.backend, circuit)
        return self._simulators[key]

    def __deepcopy__(self, _: dict) -> Self:
        return self

    def __reduce__(self) -> tuple[type, tuple]:
        if not self.is_local:
            raise TypeError(
                "A real machine cannot be pickled: each copy would spend the whole budget."
            )
        return Device, (self.backend,)


def _within_executions(batches: Sequence[Batch], shots: int) -> list[list[Batch]]:
    return split_rows(batches, max(1, MAX_EXECUTIONS // shots))


def _check_allowed(name: str, is_local: bool) -> None:
    if not is_local and os.environ.get(OFFLINE):
        raise ValueError(
            f"{name} is a real machine. Of the commands, only `gridqml run devices` may use one."
        )


def _checked(circuit: QuantumCircuit, values: np.ndarray) -> np.ndarray:
    values = np.asarray(values, float)
    if values.ndim != 2 or values.shape[1] != circuit.num_parameters:
        raise ValueError(
            f"The values must be (rows, {circuit.num_parameters}), not {values.shape}."
        )
    check_finite(circuit)
    if not np.isfinite(values).all():
        raise ValueError("An angle is not a finite number, so the circuit cannot run on a device.")
    return values
