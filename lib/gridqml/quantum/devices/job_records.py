"""What is kept on disk about the work on real machines, under keys that every process shares."""

import json
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import platformdirs
from qiskit import QuantumCircuit

from gridqml.io.writing import whole_file
from gridqml.quantum.counts import Counts
from gridqml.runtime.fingerprint import digest

FORMAT = 1


def jobs_folder() -> Path:
    """What ``GRIDQML_JOBS`` names, or else a folder among the user's data. No build touches it."""
    named = os.environ.get("GRIDQML_JOBS")
    folder = Path(named).expanduser() if named else platformdirs.user_data_path("gridqml") / "jobs"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def circuit_key(circuit: QuantumCircuit) -> str:
    """A hash of a circuit's gates. With ``delay_units``, it identifies the circuit."""

    def place(bit: Any) -> int:
        return circuit.find_bit(bit).index

    def text(value: Any) -> str:
        return np.asarray(value).tobytes().hex() if isinstance(value, np.ndarray) else str(value)

    def inside(step: Any) -> str:
        """A custom gate's name does not say what it does, so its definition counts too."""
        gates = None if step.is_standard_gate() else getattr(step.operation, "definition", None)
        return circuit_key(gates) if gates is not None else ""

    steps = [
        (s.name, [*map(place, s.qubits + s.clbits)], [*map(text, s.params)], inside(s))
        for s in circuit.data
    ]
    return digest(circuit.num_qubits, steps)


def delay_units(circuit: QuantumCircuit) -> list[str]:
    """Each delay's unit, or nothing if all are in the machine's own steps, ``dt``."""
    units = [step.operation.unit for step in circuit.get_instructions("delay")]
    return units if set(units) - {"dt"} else []


def stored_path(pattern: str, circuits: Iterable[QuantumCircuit], *key: object) -> Path:
    """The file for some work, with a hash in place of the pattern's braces.

    Version 0.3 left the delays' units out of the hash, so a file under that name comes first.
    """
    units = [unit for circuit in circuits for unit in delay_units(circuit)]
    old, new = (jobs_folder() / pattern.format(digest(*key, *more)[:24]) for more in ([], units))
    return old if old.exists() else new


@dataclass
class JobRecord:
    """A job's JSON file. It is written before the job is sent, and gains its id and its counts.

    Attributes:
        failed: The ids of earlier attempts, which gave no result.
        overruns: How often the service has stopped this work for taking more than its allowance.
        allowance: The seconds that the last attempt was given.
        too_long: Whether it has overrun even the longest allowance.
        counts: For each batch and row.
        missing: Whether the user has been told that the service does not know ``job_id``.
        split: Whether the work was too long for one job. Each half then has a record of its own.
    """

    backend: str
    shots: int
    job_id: str | None = None
    failed: list[str] = field(default_factory=list)
    overruns: int = 0
    allowance: int = 0
    too_long: bool = False
    counts: list[list[Counts]] | None = None
    missing: bool = False
    split: bool = False

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            fields = json.loads(path.read_bytes())
            if fields.pop("format") == FORMAT and fields.keys() >= {"job_id", "failed", "overruns"}:
                return cls(**fields)
        except (ValueError, KeyError, TypeError, AttributeError):
            pass
        raise ValueError(
            f"The job's record {path} is damaged, or from a later gridqml. Its tag at the "
            f"service is {path.stem}. Delete the file only if you mean to pay for the job again."
        )

    def write(self, path: Path) -> None:
        with whole_file(path) as file:
            file.write(json.dumps({"format": FORMAT} | asdict(self)).encode())
