"""A real machine, played by a mock of the service's web client. Nothing here opens a connection.

IBM's own backend, sampler, job and decoders run as they are, and only the calls that they would
send over the network are answered here.
"""

import copy
import json
import pickle
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from ibm_quantum_schemas.common import CompressedTensorModel
from ibm_quantum_schemas.executor import version_2_0 as schema
from qiskit import QuantumCircuit
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import Statevector
from qiskit_ibm_runtime import IBMBackend, RuntimeJobV2
from qiskit_ibm_runtime.fake_provider import FakeLimaV2
from qiskit_ibm_runtime.quantum_program.converters import quantum_program_from_2_0

from gridqml.cli import main
from gridqml.quantum import (
    Device,
    JobFailed,
    QuantumLayer,
    measured_qubits,
    power_flow_circuit,
    with_measurements,
)
from gridqml.quantum.devices import device as devices
from gridqml.runtime import OFFLINE

X = torch.tensor(np.random.default_rng(0).uniform(-2, 2, (5, 3)))


class Service:
    """Both ``QiskitRuntimeService`` and its ``RuntimeClient``, with a machine that has no noise."""

    is_local = False

    def __init__(self):
        self.sent, self.state, self.fault = [], {"status": "Completed"}, None

    def backend(self):
        backend = IBMBackend((fake := FakeLimaV2()).configuration(), self, self)
        backend.name, backend._properties = "ibm_mock", fake.properties()
        return backend

    def _run(self, program_id, options, inputs, **_):
        assert program_id == "executor"
        if self.fault == "before":
            raise ConnectionError
        params = schema.ParamsModel.model_validate_json(json.dumps(inputs))
        program, _ = quantum_program_from_2_0(params)
        executions = program.shots * sum(item.size() for item in program.items)
        own = {"params": params, "program": program, "executions": executions, "state": self.state}
        self.sent.append(
            SimpleNamespace(**own, cap=options["max_execution_time"], tags=options["job_tags"])
        )
        if self.fault == "after":
            raise ConnectionError
        return self.job(str(len(self.sent) - 1))

    def job(self, job_id):
        return RuntimeJobV2(None, self, job_id, "executor", self)

    def jobs(self, job_tags, limit):
        return [self.job(str(k)) for k, job in enumerate(self.sent) if job.tags == job_tags]

    def job_get(self, job_id):
        if self.fault == "waiting":
            raise KeyboardInterrupt
        return {"state": self.sent[int(job_id)].state}

    def job_results(self, job_id):
        job, items = self.sent[int(job_id)], []
        for item in job.program.items:
            circuit, read = (
                item.circuit.remove_final_measurements(False),
                measured_qubits(item.circuit),
            )
            rows = item.circuit_arguments.reshape(item.size(), -1)
            chances = [
                Statevector(circuit.assign_parameters(row)).probabilities(read) for row in rows
            ]
            rng = np.random.default_rng(0)
            outcomes = np.array([rng.choice(len(p), job.program.shots, p=p) for p in chances])
            bits = (outcomes[..., None] >> np.arange(len(read)) & 1).astype(bool)
            items.append(
                {"results": {"bits": CompressedTensorModel.from_numpy(bits)}, "metadata": {}}
            )
        sent = job.params.quantum_program
        echoed = {"passthrough_data": sent.passthrough_data, "semantic_role": sent.semantic_role}
        result = schema.QuantumProgramResultModel(
            data=items, metadata={"chunk_timing": []}, **echoed
        )
        return result.model_dump_json()


@pytest.fixture
def service(tmp_path, monkeypatch):
    monkeypatch.setenv("GRIDQML_JOBS", str(tmp_path / "jobs"))
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("a connection was opened"))
    return Service()


def layer(service, qpu_seconds=60, **options):
    return QuantumLayer(
        *power_flow_circuit(3),
        seed=0,
        backend=service.backend(),
        qpu_seconds=qpu_seconds,
        **options,
    )


def test_all_rows_and_bases_are_one_job_and_all_shifts_another(service):
    observables = ["IZZ", "XXI", "IIY"]
    ours, exact = (
        layer(service, 200, observables=observables),
        QuantumLayer(*power_flow_circuit(3), seed=0, observables=observables),
    )
    for own in (ours, exact):
        own(X).sum().backward()
    torch.testing.assert_close(ours(X), exact(X), atol=0.15, rtol=0)
    torch.testing.assert_close(ours.weight.grad, exact.weight.grad, atol=0.6, rtol=0)
    assert [job.executions for job in service.sent] == [2 * 5 * 1024, 2 * 5 * 18 * 1024]


def test_nothing_is_spent_by_default_and_every_job_draws_down_the_budget(service):
    with pytest.raises(ValueError, match="Give qpu_seconds"):
        layer(service, 0)
    first = layer(service, 9)
    first(X), copy.deepcopy(first)(X + 1)
    with pytest.raises(ValueError, match=r"needs up to 4 s.*has 1 s left. Nothing was sent"):
        first(X + 2)
    assert [job.cap for job in service.sent] == [4, 4] and 4 > 5 * 1024 * 250e-6
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(first)


def test_jobs_are_split_at_the_limit_and_none_is_sent_unless_all_are_covered(service, monkeypatch):
    assert devices.MAX_EXECUTIONS == 10_000_000
    monkeypatch.setattr(devices, "MAX_EXECUTIONS", 2500)
    with pytest.raises(ValueError, match="Nothing was sent"):
        layer(service, 8)(X)
    exact = QuantumLayer(*power_flow_circuit(3), seed=0)(X)
    torch.testing.assert_close(layer(service, 9)(X), exact, atol=0.15, rtol=0)
    assert [job.executions for job in service.sent] == [2048, 2048, 1024]


@pytest.mark.parametrize("fault", ["before", "after", "waiting"])
def test_after_a_crash_the_next_run_fetches_the_job_and_pays_once(service, fault):
    service.fault = fault
    with pytest.raises((ConnectionError, KeyboardInterrupt)):
        layer(service)(X)
    service.fault = None
    z = layer(service, 60 if fault == "before" else 0.001)(X)
    service.fault = "waiting"  # the counts are on disk now
    assert torch.equal(layer(service, 0.001)(X), z) and len(service.sent) == 1


def test_a_new_calibration_moves_no_circuit_and_other_work_is_another_job(service):
    z, backend = layer(service)(X), service.backend()
    for pair, own in backend.target["cx"].items():
        own.error = 0.5 if 1 in pair and 0 in pair else 0.001
    assert torch.equal(
        QuantumLayer(*power_flow_circuit(3), seed=0, backend=backend, qpu_seconds=9)(X), z
    )
    layer(service, shots=64)(X), layer(service)(X[:4])
    assert len({job.tags[0] for job in service.sent}) == len(service.sent) == 3


@pytest.mark.parametrize(
    ("state", "reason"),
    [
        ({"status": "Failed", "reason": "Qubit 3 is down"}, "(?s)ERROR.*Qubit 3 is down"),
        ({"status": "Cancelled", "reason": "By its owner"}, "CANCELLED: By its owner"),
        (
            {"status": "Cancelled", "reason": "Too long", "reason_code": 1305},
            "Too long.*twice the time",
        ),
    ],
)
def test_a_failed_job_is_reported_with_its_reason(service, state, reason):
    service.state = state
    with pytest.raises(JobFailed, match=reason):
        layer(service)(X)
    service.state = {"status": "Completed"}
    assert layer(service)(X).shape == (5, 3)
    assert [job.cap for job in service.sent] == [4, 8 if "reason_code" in state else 4]


def test_a_damaged_record_is_never_paid_for_again_in_silence(service, tmp_path):
    layer(service)(X)
    (record,) = tmp_path.glob("jobs/*.json")
    record.write_text(record.read_text()[:-9])
    with pytest.raises(ValueError, match="damaged"):
        layer(service)(X)
    assert len(service.sent) == 1


def test_threads_share_the_budget_and_no_other_process_may_use_it(service, monkeypatch):
    own, exact = layer(service, 30), QuantumLayer(*power_flow_circuit(3), seed=0)

    def measure(k):
        with suppress(ValueError):
            return (own(X[:1] + k) - exact(X[:1] + k)).abs().max().item()

    with ThreadPoolExecutor(4) as pool:
        errors = [error for error in pool.map(measure, range(16)) if error is not None]
    assert len(errors) == len(service.sent) == 10 and max(errors) < 0.15
    fresh = layer(service)
    monkeypatch.setattr(devices.os, "getpid", lambda: -1)
    with pytest.raises(ValueError, match="belongs to the process"):
        fresh(X)


def test_a_kept_layout_is_of_the_very_circuit_and_is_checked_before_it_is_sent(service):
    device, found = Device(service.backend(), 60), []
    for flipped in ([], [0, 1]):
        block, circuit = QuantumCircuit(2, name="block"), QuantumCircuit(2)
        block.cx(0, 1)
        for qubit in flipped:
            block.x(qubit)
        circuit.append(block.to_gate(), [0, 1])
        batch = device.transpile(with_measurements(circuit)), np.zeros((1, 0))
        found += device.counts([batch], 8)[0]
    assert found == [{"00": 8}, {"11": 8}]
    circuit = QuantumCircuit(5)
    circuit.cx(0, 4)
    with pytest.raises(ValueError, match=r"no cx on the qubits \(0, 4\)"):
        device.counts([(with_measurements(circuit), np.zeros((1, 0)))], 8)
    assert len(service.sent) == 2


def test_an_unknown_backend_counts_as_real(service):
    class Elsewhere(GenericBackendV2):
        runs = 0

        def run(self, *arguments, **options):
            Elsewhere.runs += 1
            return super().run(*arguments, **options)

    with pytest.raises(ValueError, match="not known to be a local"):
        QuantumLayer(*power_flow_circuit(3), backend=Elsewhere(3))
    own = QuantumLayer(*power_flow_circuit(3), seed=0, backend=Elsewhere(3, seed=0), qpu_seconds=9)
    assert torch.equal(own(X), own(X)) and Elsewhere.runs == 1


def test_only_run_devices_may_use_a_real_machine(service, monkeypatch, tmp_path):
    for command in (["build"], ["run", "fair_trial"]):
        result = CliRunner().invoke(
            main, [*command, "-p", "backend", "ibm_mock", "--out", tmp_path / "out"]
        )
        assert result.exit_code == 1 and "gridqml run devices" in result.output
    monkeypatch.setenv(OFFLINE, "1")
    for backend in (service.backend(), "ibm_mock"):
        with pytest.raises(ValueError, match="only `gridqml run devices`"):
            Device(backend, 100)
