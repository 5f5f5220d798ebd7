"""Jobs on a real machine. Each has a record on disk, so that none is paid for twice."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.primitives import BackendSamplerV2
from qiskit.providers import BackendV2

from gridqml.quantum.counts import Counts
from gridqml.quantum.devices.backends import is_ibm, shot_seconds
from gridqml.quantum.devices.job_records import JobRecord, circuit_key, stored_path

Batch = tuple[QuantumCircuit, np.ndarray]
"""A transpiled circuit, and rows of values for its parameters."""

MAX_SECONDS = 3 * 3600
"""IBM stops any job after this long, and bills it."""

_JOB_SECONDS, _MARGIN = 2, 1.4  # a job's allowance: this, and so many times its estimate


class JobFailed(RuntimeError):
    """A job on a real machine failed, was cancelled, or was lost."""


def count_rows(batches: Sequence[Batch]) -> int:
    return sum(len(values) for _, values in batches)


def split_rows(batches: Sequence[Batch], size: int) -> list[list[Batch]]:
    """The same rows, in order, in groups of at most ``size``."""
    groups, room = list[list[Batch]](), 0
    for circuit, values in batches:
        while len(values):
            if not room:
                groups.append([])
                room = size
            groups[-1].append((circuit, values[:room]))
            values, room = values[room:], max(0, room - len(values))
    return groups


def halves(batches: Sequence[Batch]) -> list[list[Batch]]:
    return split_rows(batches, math.ceil(count_rows(batches) / 2))


def job_allowance(backend: BackendV2, batches: Sequence[Batch], shots: int) -> int:
    """The seconds that one job with these batches is given at its first attempt."""
    seconds = 0.0
    for circuit, values in batches:
        if any(step.is_parameterized() for step in circuit.get_instructions("delay")):
            seconds += sum(shot_seconds(backend, circuit.assign_parameters(row)) for row in values)
        else:
            seconds += len(values) * shot_seconds(backend, circuit)
    return math.ceil(_JOB_SECONDS + _MARGIN * shots * seconds)


class Job:
    """Some batches on a backend, identified by their circuits, values and shots.

    Args:
        overruns: Those of the job that this one was split from.
    """

    def __init__(
        self, backend: BackendV2, batches: Sequence[Batch], shots: int, overruns: int = 0
    ) -> None:
        self._backend, self.batches, self._shots = backend, batches, shots
        self._blank = JobRecord(backend.name, shots, overruns=overruns)
        self._sent: Any = None
        circuits = [circuit for circuit, _ in batches]
        work = [(circuit_key(each), (values.round(9) + 0).tolist()) for each, values in batches]
        self.path = stored_path("gridqml-{}.json", circuits, backend.name, shots, work)

    @property
    def allowance(self) -> int:
        """The seconds after which the service is to stop it. Each overrun doubles them."""
        return min(self._first_allowance * 2**self._record.overruns, MAX_SECONDS)

    def parts(self) -> list["Job"]:
        """Itself, or else halves, and their halves, until each fits into ``MAX_SECONDS``.

        A split is recorded, since another day's calibration must not make other jobs of it.
        """
        if not self._record.split:
            if not self.is_new():
                return [self]
            if count_rows(self.batches) == 1 and self._cannot_finish():
                raise ValueError(f"{self._too_long()} Nothing was sent.")
            if not self._needs_split():
                return [self]
            self._update(split=True)
        # An overrun of an allowance past the limit, as version 0.3 gave, says nothing of a half.
        overruns = min(self._record.overruns, (MAX_SECONDS // self._first_allowance).bit_length())
        both = (Job(self._backend, half, self._shots, overruns) for half in halves(self.batches))
        return [part for half in both for part in half.parts()]

    def is_new(self) -> bool:
        """Whether it would have to be sent, and paid for. The record is brought up to date."""
        if not self.path.exists():
            return True
        if (record := self._record).missing:
            if not self._at_service(record.job_id):
                return True
            self._update(missing=False)  # it is back, as under the account that sent it
        if record.job_id or record.counts:
            return False
        if not is_ibm(self._backend):
            raise self._not_ibm()
        # The last run may have ended as it was sending. The tag tells whether the job arrived.
        found = self._backend.service.jobs(job_tags=[self.path.stem], limit=None)
        if arrived := [job for job in found if job.job_id() not in record.failed]:
            self._update(job_id=arrived[0].job_id())
        return not arrived

    def submit(self) -> None:
        if is_ibm(self._backend):
            from qiskit_ibm_runtime import SamplerV2

            limit, tags = self.allowance, {"job_tags": [self.path.stem]}
            sampler = SamplerV2(self._backend, {"max_execution_time": limit, "environment": tags})
        else:
            sampler = BackendSamplerV2(backend=self._backend)
        # IBM's client runs a circuit with no parameters once, however many rows it is given.
        pubs: list[Any] = []
        for circuit, values in self.batches:
            pubs += [(circuit, values)] if circuit.num_parameters else [circuit] * len(values)
        self._forget_attempt()
        self._sent = sampler.run(pubs, shots=self._shots)
        self._update(job_id=self._sent.job_id(), allowance=self.allowance)

    def counts(self) -> list[Counts]:
        """For each row of all its batches. It waits as long as the queue takes."""
        if not self._is_whole(counts := self._record.counts):
            if not (self._sent or is_ibm(self._backend)):
                raise self._not_ibm()
            results = self._fetch() if is_ibm(self._backend) else self._sent.result()
            self._update(counts=(counts := self._read_counts(results)))
        if not counts or not self._is_whole(counts):
            raise JobFailed(
                f"The counts of the {self._name()} do not add up to its {self._shots:,} shots. "
                f"Another run fetches them again. To pay for a new job, delete {self.path}."
            )
        return [row for batch in counts for row in batch]

    def _is_whole(self, counts: list[list[Counts]] | None) -> bool:
        totals = [[sum(row.values()) for row in batch] for batch in counts or []]
        return totals == [[self._shots] * len(values) for _, values in self.batches]

    def _read_counts(self, results: Sequence[Any]) -> list[list[Counts]]:
        joined = (result.join_data() for result in results)
        rows = (bits.get_counts(row) for bits in joined for row in np.ndindex(bits.shape))
        counts: list[list[Counts]] = []
        for circuit, values in self.batches:
            # Version 0.3 sent a circuit with no parameters once, for all its rows.
            if not circuit.num_parameters and len(results) == len(self.batches):
                counts.append([next(rows, {})] * len(values))
            else:
                counts.append([next(rows, {}) for _ in values])
        return counts

    def _fetch(self) -> Any:
        from qiskit_ibm_runtime import exceptions as ibm
        from qiskit_ibm_runtime.api.exceptions import RequestsApiError

        if not (job := self._sent or self._at_service(self._record.job_id)):
            raise self._lost("is not known to the service, under this account", missing=True)
        try:
            results = job.result(poll_interval=5)
        except ibm.RuntimeJobMaxTimeoutError as error:
            raise self._overran(error.message) from None
        except (ibm.RuntimeJobFailureError, ibm.RuntimeInvalidStateError) as error:
            raise self._failed(
                f"ended as {job.status()}: {job.error_message() or error.message}\n"
                "Another run would send it again, and pay for it. If the cause lies in the "
                "circuits, mend them first, or it will fail again."
            ) from None
        except RequestsApiError as error:
            if error.status_code != 404:
                raise
            results = None
        if results is None:
            raise self._lost("has no result at the service", missing=False)
        return results

    def _at_service(self, job_id: str | None) -> Any:
        """IBM's job with this id, or None."""
        from qiskit_ibm_runtime.exceptions import RuntimeJobNotFound

        try:
            return self._backend.service.job(job_id)
        except RuntimeJobNotFound:
            return None

    def _failed(self, message: str) -> JobFailed:
        """Record the attempt as failed, so that the next run may send a new one."""
        error = JobFailed(f"The {self._name()} {message}")
        self._forget_attempt()
        return error

    def _forget_attempt(self) -> None:
        record = self._record
        failed = [*record.failed, record.job_id] if record.job_id else record.failed
        self._update(job_id=None, failed=failed, missing=False)

    def _overran(self, reason: str) -> JobFailed:
        record = self._record
        self._update(overruns=record.overruns + 1, too_long=record.allowance >= MAX_SECONDS)
        if self._needs_split():
            outlook = "Another run would send it as shorter jobs, and pay for them."
        elif self._cannot_finish():
            outlook = self._too_long()
        else:
            outlook = f"Another run would send it with {self.allowance:,} s, and pay for it."
        return self._failed(f"ran out of time: {reason}. {outlook}")

    def _lost(self, how: str, missing: bool) -> JobFailed:
        start = f"The {self._name()} {how}."
        if self._record.counts:
            return JobFailed(
                f"{start} Its recorded counts lack shots. To pay for it again, delete {self.path}."
            )
        outlook = "Another run would send it again, and pay for it."
        if not missing:
            return self._failed(f"{how}. {outlook}")
        self._update(missing=True)
        return JobFailed(f"{start} If another account sent it, go back to that one. {outlook}")

    def _not_ibm(self) -> JobFailed:
        return JobFailed(
            f"An earlier job on {self._backend.name} did not end here, and only IBM's can be "
            f"fetched. To send it anew, and pay for it again, delete {self.path}."
        )

    def _needs_split(self) -> bool:
        needed = self._first_allowance * 2**self._record.overruns
        return needed > MAX_SECONDS and count_rows(self.batches) > 1

    def _cannot_finish(self) -> bool:
        """Whether it needs more than the longest allowance, or has already overrun that."""
        return self._first_allowance > MAX_SECONDS or self._record.too_long

    def _too_long(self) -> str:
        return (
            f"One circuit at {self._shots:,} shots does not fit into the {MAX_SECONDS / 3600:g} "
            f"hours that a job may take on {self._backend.name}. Use fewer shots or shorter delays."
        )

    def _name(self) -> str:
        return f"job {self._record.job_id} on {self._backend.name}"

    @cached_property
    def _first_allowance(self) -> int:
        return job_allowance(self._backend, self.batches, self._shots)

    @property
    def _record(self) -> JobRecord:
        return JobRecord.read(self.path) if self.path.exists() else self._blank

    def _update(self, **changes: Any) -> None:
        replace(self._record, **changes).write(self.path)
