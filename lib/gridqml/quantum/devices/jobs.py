"""Jobs on a real machine. Each has a record on disk, so that none is paid for twice."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from filelock import FileLock
from qiskit import QuantumCircuit
from qiskit.primitives import BackendSamplerV2
from qiskit.providers import BackendV2

from gridqml.io.writing import whole_file
from gridqml.quantum.devices.local import Counts
from gridqml.runtime.fingerprint import digest

Batch = tuple[QuantumCircuit, np.ndarray]
"""A transpiled circuit, and rows of values for its parameters."""

FORMAT = 1


class JobFailed(RuntimeError):
    """A job on a real machine failed, or was cancelled."""


def jobs_folder() -> Path:
    """What ``GRIDQML_JOBS`` names, or else a folder among the user's data. No build touches it."""
    own = os.environ.get("GRIDQML_JOBS")
    folder = Path(own).expanduser() if own else platformdirs.user_data_path("gridqml") / "jobs"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def circuit_key(circuit: QuantumCircuit) -> str:
    """A hash of a circuit's gates, which is the same in every process."""

    def place(bit: Any) -> int:
        return circuit.find_bit(bit).index

    def text(value: Any) -> str:
        return np.asarray(value).tobytes().hex() if isinstance(value, np.ndarray) else str(value)

    def inside(step: Any) -> str:
        """A name does not say what a gate of the user's own does."""
        own = None if step.is_standard_gate() else getattr(step.operation, "definition", None)
        return circuit_key(own) if own is not None else ""

    steps = [
        (s.name, [*map(place, s.qubits + s.clbits)], [*map(text, s.params)], inside(s))
        for s in circuit.data
    ]
    return digest(circuit.num_qubits, steps)


class Job:
    """Some batches on a backend, identified by their circuits, values and shots.

    Its record is written before it is sent, gains the job's id at once, and its counts at the end.
    """

    def __init__(self, backend: BackendV2, batches: Sequence[Batch], shots: int) -> None:
        self._backend, self.batches, self._shots = backend, batches, shots
        self._sent: Any = None
        work = [
            (circuit_key(circuit), (values.round(9) + 0).tolist()) for circuit, values in batches
        ]
        self._tag = f"gridqml-{digest(backend.name, shots, work)[:24]}"
        self.path = jobs_folder() / f"{self._tag}.json"

    @property
    def is_new(self) -> bool:
        """Whether it would have to be sent, and paid for."""
        if not self.path.exists():
            return True
        if (record := self._read())["job_id"] or "counts" in record:
            return False
        if not _is_ibm(self._backend):
            raise self._lost()
        # The last run ended as it was sending. The tag tells whether the job arrived.
        found = self._backend.service.jobs(job_tags=[self._tag], limit=None)
        if arrived := [job for job in found if job.job_id() not in record["failed"]]:
            self._write(job_id=arrived[0].job_id())
        return not arrived

    @property
    def overruns(self) -> int:
        """How often the service has stopped it for taking more than its allowance."""
        return self._read()["overruns"] if self.path.exists() else 0

    def submit(self, seconds: int) -> None:
        """Send it, unless another process just has. The service stops it after ``seconds``."""
        with FileLock(self.path.with_suffix(".lock")):
            if not self.is_new:
                return
            if _is_ibm(self._backend):
                from qiskit_ibm_runtime import SamplerV2

                options = {"max_execution_time": seconds, "environment": {"job_tags": [self._tag]}}
                sampler = SamplerV2(self._backend, options)
            else:
                sampler = BackendSamplerV2(backend=self._backend)
            self._write(job_id=None)
            self._sent = sampler.run(self.batches, shots=self._shots)
            self._write(job_id=self._sent.job_id())

    def counts(self) -> list[list[Counts]]:
        """For each batch and row. It waits as long as the queue takes."""
        if "counts" in (record := self._read()):
            return record["counts"]
        if not (self._sent or _is_ibm(self._backend)):
            raise self._lost()
        job = self._sent or self._backend.service.job(record["job_id"])
        results = self._wait(job, record) if _is_ibm(self._backend) else job.result()
        counts = [
            [result.join_data().get_counts(row) for row in range(len(values))]
            for result, (_, values) in zip(results, self.batches, strict=True)
        ]
        self._write(counts=counts)
        return counts

    def _wait(self, job: Any, record: dict[str, Any]) -> Any:
        from qiskit_ibm_runtime import exceptions as ibm

        try:
            return job.result(poll_interval=5)
        except (
            ibm.RuntimeJobFailureError,
            ibm.RuntimeJobMaxTimeoutError,
            ibm.RuntimeInvalidStateError,
        ) as error:
            overran = isinstance(error, ibm.RuntimeJobMaxTimeoutError)
            failed = [*record["failed"], job.job_id()]
            self._write(job_id=None, failed=failed, overruns=record["overruns"] + overran)
            raise JobFailed(
                f"The job {job.job_id()} on {self._backend.name} ended as {job.status()}: "
                f"{job._reason or error.message}. Another run would send it again"
                f"{' with twice the time' * overran}, and pay for it."
            ) from None

    def _read(self) -> dict[str, Any]:
        try:
            record = json.loads(self.path.read_bytes())
            if record["format"] == FORMAT and record.keys() >= {"job_id", "failed", "overruns"}:
                return record
        except (ValueError, KeyError, TypeError):
            pass
        raise ValueError(
            f"The job's record {self.path} is damaged, or from a later gridqml. Its tag at the "
            f"service is {self._tag}. Delete the file only if you mean to pay for the job again."
        )

    def _write(self, **changes: Any) -> None:
        first = {
            "format": FORMAT,
            "backend": self._backend.name,
            "shots": self._shots,
            "failed": [],
            "overruns": 0,
        }
        record = (self._read() if self.path.exists() else first) | changes
        with whole_file(self.path) as file:
            file.write(json.dumps(record).encode())

    def _lost(self) -> JobFailed:
        return JobFailed(
            f"An earlier job on {self._backend.name} did not end here, and only IBM's can be "
            f"fetched. To send it anew, and pay for it again, delete {self.path}."
        )


def _is_ibm(backend: BackendV2) -> bool:
    from qiskit_ibm_runtime import IBMBackend

    return isinstance(backend, IBMBackend)
