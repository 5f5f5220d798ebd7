"""A backend with its budget: it lays circuits out, says what they would take, and runs them."""

import io
import math
import os
import threading
import warnings
from collections.abc import Collection, Sequence
from numbers import Integral, Real
from typing import Self

import numpy as np
from qiskit import QuantumCircuit, qpy
from qiskit.providers import BackendV2
from qiskit.transpiler import generate_preset_pass_manager

from gridqml.io.writing import whole_file
from gridqml.quantum.devices import backends
from gridqml.quantum.devices.jobs import Batch, Job, circuit_key, jobs_folder
from gridqml.quantum.devices.local import Counts, LocalCircuit
from gridqml.runtime import OFFLINE
from gridqml.runtime.fingerprint import digest

MAX_EXECUTIONS = 10_000_000
"""Circuits times shots, in one job."""

_JOB_SECONDS, _MARGIN = 2, 1.4  # a job's allowance: this, and so many times its estimate
_SPENDING = threading.Lock()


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
        self._delay: float = backends.shot_delay(backend)
        self._process: int = os.getpid()
        self._simulators: dict[str, LocalCircuit] = {}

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
        layout, target = None if qubits is None else list(qubits), backends.usable(self.backend)
        passes = generate_preset_pass_manager(
            2, target=target, initial_layout=layout, seed_transpiler=0
        )
        if self.is_local:
            placed = passes.run(circuit)
        else:
            key = digest(self.backend.name, circuit_key(circuit), layout)[:24]
            if not (path := jobs_folder() / f"layout-{key}.qpy").exists():
                with whole_file(path) as file:
                    qpy.dump(passes.run(circuit), file)
            (placed,) = qpy.load(io.BytesIO(path.read_bytes()))
        used = (target.get(name, {}).get(on) for name, on in set(backends.operations(placed)))
        if any((getattr(own, "error", None) or 0) >= 0.5 for own in used):
            warnings.warn(
                f"The circuit needs a gate that {self.backend.name}'s calibration marks as broken, "
                "so its results will be little but noise.",
                stacklevel=2,
            )
        return placed

    def shot_seconds(self, circuit: QuantumCircuit) -> float:
        """The time of one shot of a transpiled circuit, with the delay before the next."""
        return self._delay + backends.duration(self.backend, circuit)

    def allowance(self, batches: Sequence[Batch], shots: int) -> int:
        """The seconds that ``counts`` would draw from the budget, if none of it had run before."""
        return sum(self._share(each, shots) for each in self._as_jobs(batches, shots))

    def counts(
        self, batches: Sequence[Batch], shots: int, rng: np.random.Generator | None = None
    ) -> list[list[Counts]]:
        """The counts for each row of each batch, in as few jobs as the limits allow.

        On a real machine, nothing is sent unless the budget covers all that has not run before.

        Args:
            batches: Pairs of a transpiled circuit and its values (rows, parameters).
            rng: Draws the shots of a local backend.
        """
        if not isinstance(shots, Integral) or shots < 1:
            raise ValueError(f"shots must be a whole number of 1 or more, not {shots!r}.")
        batches = [(circuit, _checked(circuit, values)) for circuit, values in batches]
        if self.is_local:
            rng = np.random.default_rng(rng)
            return [self._simulator(c).counts(v, shots, rng) if len(v) else [] for c, v in batches]
        if shots > (most := backends.configured(self.backend, "max_shots") or MAX_EXECUTIONS):
            raise ValueError(f"{self.backend.name} takes {most:,} shots at most, not {shots:,}.")
        jobs = [Job(self.backend, each, int(shots)) for each in self._as_jobs(batches, shots)]
        with _SPENDING:
            self._submit({job.path: job for job in jobs if job.is_new}.values(), shots)
        rows = (row for job in jobs for batch in job.counts() for row in batch)
        return [[next(rows) for _ in values] for _, values in batches]

    def _submit(self, jobs: Collection[Job], shots: int) -> None:
        if jobs and os.getpid() != self._process:
            raise ValueError("A real machine's budget belongs to the process that made the Device.")
        shares = [self._share(job.batches, shots) * 2**job.overruns for job in jobs]
        if sum(shares) > self.qpu_seconds:
            raise ValueError(
                f"This needs up to {sum(shares):,} s of the real machine {self.backend.name}, and "
                f"the budget has {self.qpu_seconds:,g} s left. Nothing was sent. Raise "
                "qpu_seconds, or measure fewer rows or shots."
            )
        for circuit, _ in (batch for job in jobs for batch in job.batches):
            self._check_gates(circuit)
        for job, share in zip(jobs, shares, strict=True):
            self.qpu_seconds -= share
            job.submit(share)

    def _check_gates(self, circuit: QuantumCircuit) -> None:
        for name, qubits in set(backends.operations(circuit)):
            if not self.backend.target.instruction_supported(name, qubits):
                stale = (
                    f" If it once had, delete layout-*.qpy in {jobs_folder()}."
                    if not self.is_local
                    else ""
                )
                raise ValueError(
                    f"{self.backend.name} has no {name} on the qubits {qubits}.{stale}"
                )

    def _as_jobs(self, batches: Sequence[Batch], shots: int) -> list[list[Batch]]:
        jobs, room = list[list[Batch]](), 0
        for circuit, values in batches:
            while len(values):
                if not room:
                    jobs.append([])
                    room = max(1, MAX_EXECUTIONS // shots)
                jobs[-1].append((circuit, values[:room]))
                values, room = values[room:], max(0, room - len(values))
        return jobs

    def _share(self, batches: Sequence[Batch], shots: int) -> int:
        estimate = sum(
            shots * len(values) * self.shot_seconds(circuit) for circuit, values in batches
        )
        return math.ceil(_JOB_SECONDS + _MARGIN * estimate)

    def _simulator(self, circuit: QuantumCircuit) -> LocalCircuit:
        if (key := circuit_key(circuit)) not in self._simulators:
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
    if not np.isfinite(values).all():
        raise ValueError("An angle is not a finite number, so the circuit cannot run on a device.")
    return values
