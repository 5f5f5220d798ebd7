"""Backends by name, whether one is local, and the time that circuits take on it."""

import re
from collections import defaultdict
from collections.abc import Iterator

from qiskit import QuantumCircuit
from qiskit.circuit import Delay, Instruction
from qiskit.exceptions import QiskitError
from qiskit.providers import BackendV2
from qiskit.transpiler import InstructionProperties, Target
from qiskit.utils import apply_prefix

from gridqml.choices import did_you_mean

_LOCAL = (
    "qiskit_aer.",
    "qiskit_ibm_runtime.fake_provider.",
    "qiskit.providers.fake_provider.",
    "qiskit.providers.basic_provider.",
)
_USUAL_DELAY = 250e-6  # between shots, for a backend that does not state its own


def is_local(backend: BackendV2) -> bool:
    """Only Qiskit's own simulators are known to be. A subclass might send its work anywhere."""
    return type(backend).__module__.startswith(_LOCAL)


def is_ibm(backend: BackendV2) -> bool:
    """Whether it is one of IBM's real machines, whose jobs can be fetched later."""
    from qiskit_ibm_runtime import IBMBackend

    return isinstance(backend, IBMBackend)


def shipped_machines() -> dict[str, type]:
    """The models of IBM's machines that ``qiskit-ibm-runtime`` holds, by name."""
    from qiskit_ibm_runtime import fake_provider  # it takes seconds to import

    classes = vars(fake_provider).values()
    return {kind.backend_name: kind for kind in classes if getattr(kind, "backend_name", None)}


def check_name(name: str) -> str:
    """Refuse a name that is neither a shipped machine's nor like a real one's. Nothing is sent."""
    if not re.fullmatch(r"ibm_\w+", name) and name not in shipped_machines():
        raise ValueError(
            f"There is no machine {name!r}. {did_you_mean(name, shipped_machines())} "
            "A real one's name starts with ibm_."
        )
    return name


def load_backend(name: str) -> BackendV2:
    """A shipped model such as ``fake_boston``, or a machine of your saved IBM account."""
    if not check_name(name).startswith("ibm_"):
        return shipped_machines()[name]()
    from qiskit_ibm_runtime import QiskitRuntimeService
    from qiskit_ibm_runtime.accounts import AccountNotFoundError

    try:
        return QiskitRuntimeService().backend(name)
    except AccountNotFoundError:
        raise ValueError(
            f"{name} is a real machine, and no IBM Quantum account is saved. Save yours once with "
            "QiskitRuntimeService.save_account."
        ) from None


def usable(backend: BackendV2) -> Target:
    """Its target, less the rarer gate if some pairs have CX and others ECR: Qiskit fails there."""
    whole = backend.target
    if not ("cx" in whole and "ecr" in whole and whole["cx"].keys() != whole["ecr"].keys()):
        return whole
    target = Target(num_qubits=whole.num_qubits, qubit_properties=whole.qubit_properties)
    for name in sorted({*whole} - {min("cx", "ecr", key=lambda gate: len(whole[gate]))}):
        if None not in whole[name]:
            target.add_instruction(whole.operation_from_name(name), dict(whole[name]), name)
    return target


def configured(backend: BackendV2, name: str) -> float | None:
    """A limit or a default from the configuration, which not every backend has."""
    return getattr(getattr(backend, "configuration", lambda: None)(), name, None)


def shot_seconds(backend: BackendV2, circuit: QuantumCircuit) -> float:
    """One shot of a transpiled circuit, and the wait for the qubits to return to 0."""
    # Qiskit refuses to estimate if any gate's duration is unknown. Here such a gate takes no time.
    durations: dict[str, dict] = defaultdict(dict)
    for name, qubits in set(operations(circuit)):
        known = getattr(backend.target.get(name, {}).get(qubits), "duration", None)
        durations[name][qubits] = InstructionProperties(known or 0)
    timed = Target(dt=backend.target.dt)
    for name, by_qubits in durations.items():
        timed.add_instruction(Instruction(name, len(next(iter(by_qubits))), 0, []), by_qubits)
    try:
        duration = _delays_in_seconds(circuit).estimate_duration(timed)
    except QiskitError as error:
        raise ValueError(f"The circuit's time on {backend.name} is unknown: {error}") from None
    return duration + (configured(backend, "default_rep_delay") or _USUAL_DELAY)


def _delays_in_seconds(circuit: QuantumCircuit) -> QuantumCircuit:
    """Qiskit's estimate takes delays in ``s`` and ``dt``, but not in ``ms`` or ``us``."""
    converted = circuit.copy()
    for k, step in enumerate(circuit.data):
        if step.name == "delay" and (unit := step.operation.unit).endswith("s"):
            converted.data[k] = step.replace(Delay(apply_prefix(step.params[0], unit), "s"))
    return converted


def operations(circuit: QuantumCircuit) -> Iterator[tuple[str, tuple[int, ...]]]:
    """Each gate's or measurement's name and qubits."""
    for step in circuit.data:
        if step.name != "barrier":
            yield step.name, tuple(circuit.find_bit(qubit).index for qubit in step.qubits)


def measured_qubits(circuit: QuantumCircuit) -> list[int]:
    """The qubit that each classical bit is read from."""
    steps = (step for step in circuit.data if step.name == "measure")
    pairs = [[circuit.find_bit(bits[0]).index for bits in (s.clbits, s.qubits)] for s in steps]
    return [qubit for _, qubit in sorted(pairs)]
