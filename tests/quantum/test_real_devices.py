"""A real machine, played by a mock of the service's web client. Nothing here opens a connection.

IBM's own backend, sampler, job and decoders run as they are, and only the calls that they would
send over the network are answered here.
"""

import copy
import json
import pickle
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from ibm_quantum_schemas.common import CompressedTensorModel
from ibm_quantum_schemas.executor import version_2_0 as schema
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime import IBMBackend, RuntimeJobV2, SamplerV2
from qiskit_ibm_runtime.api.exceptions import RequestsApiError
from qiskit_ibm_runtime.exceptions import RuntimeJobNotFound
from qiskit_ibm_runtime.fake_provider import FakeLimaV2
from qiskit_ibm_runtime.fake_provider.executor.run_quantum_program import run_quantum_program
from qiskit_ibm_runtime.options_models.simulator import SimulatorOptions
from qiskit_ibm_runtime.quantum_program.converters import quantum_program_from_2_0

from gridqml.cli import main
from gridqml.quantum import (
    Device,
    JobFailed,
    QuantumLayer,
    hardware_noise,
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
        self.machine, self.unknown = AerSimulator(), set()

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
        job = {"params": params, "program": program, "executions": executions, "state": self.state}
        self.sent.append(
            SimpleNamespace(**job, cap=options["max_execution_time"], tags=options["job_tags"])
        )
        if self.fault == "after":
            raise ConnectionError
        return self.job(str(len(self.sent) - 1))

    def job(self, job_id):
        if job_id in self.unknown:
            raise RuntimeJobNotFound(f"Job not found: {job_id}")
        return RuntimeJobV2(None, self, job_id, "executor", self)

    def jobs(self, job_tags, limit):
        ids = [str(k) for k, job in enumerate(self.sent) if job.tags == job_tags]
        return [self.job(each) for each in ids if each not in self.unknown]

    def job_get(self, job_id):
        if self.fault == "waiting":
            raise KeyboardInterrupt
        return {"state": self.sent[int(job_id)].state}

    def job_results(self, job_id):
        """From IBM's own local executor, which gives the shapes that the service does."""
        job = self.sent[int(job_id)]
        if self.fault == "result not found":
            raise RequestsApiError("Not found", 404)
        if self.fault == "empty result" or job.state["status"] != "Completed":
            return ""
        kept = np.s_[..., 1:, :] if self.fault == "a shot short" else ...
        options = SimulatorOptions(seed_simulator=0)
        items = [
            {
                "results": {k: CompressedTensorModel.from_numpy(v[kept]) for k, v in item.items()},
                "metadata": {},
            }
            for item in run_quantum_program(self.machine, job.program, options)
        ]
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
    for each in (ours, exact):
        each(X).sum().backward()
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
    for pair, gate in backend.target["cx"].items():
        gate.error = 0.5 if 1 in pair and 0 in pair else 0.001
    assert torch.equal(
        QuantumLayer(*power_flow_circuit(3), seed=0, backend=backend, qpu_seconds=9)(X), z
    )
    layer(service, shots=64)(X), layer(service)(X[:4])
    assert len({job.tags[0] for job in service.sent}) == len(service.sent) == 3


@pytest.mark.parametrize(
    ("state", "reason"),
    [
        ({"status": "Failed", "reason": "Qubit 3 is down"}, "(?s)ERROR.*Qubit 3 is down"),
        ({"status": "Cancelled", "reason": "By its owner"}, "CANCELLED.*was cancelled"),
        (
            {"status": "Cancelled", "reason": "Too long", "reason_code": 1305},
            "Too long.*send it with 8 s",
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
    ours, exact = layer(service, 30), QuantumLayer(*power_flow_circuit(3), seed=0)

    def measure(k):
        with suppress(ValueError):
            return (ours(X[:1] + k) - exact(X[:1] + k)).abs().max().item()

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
    ours = QuantumLayer(*power_flow_circuit(3), seed=0, backend=Elsewhere(3, seed=0), qpu_seconds=9)
    assert torch.equal(ours(X), ours(X)) and Elsewhere.runs == 1


def flip(rows=1):
    """A batch with no parameters, whose outcome is always 01."""
    circuit = QuantumCircuit(2)
    circuit.x(0)
    return with_measurements(circuit), np.zeros((rows, 0))


def waiting(seconds, rows, unit="s"):
    """A batch whose every shot waits so long, and whose odd rows give 1."""
    circuit = QuantumCircuit(1)
    circuit.sx(0)
    circuit.rz(Parameter("turn"), 0)
    circuit.sx(0)
    circuit.delay(seconds, 0, unit)
    return with_measurements(circuit), np.pi * np.arange(1.0, rows + 1)[:, None]


def alternating(rows, shots):
    return [[{str(row % 2): shots} for row in range(rows)]]


def test_a_circuit_with_no_parameters_gets_all_its_shots_in_every_row(service):
    found = Device(service.backend(), 60).counts([flip(), waiting(0, 2), flip(3)], 100)
    assert found == [[{"01": 100}], *alternating(2, 100), [{"01": 100}] * 3]
    assert [job.executions for job in service.sent] == [600]


def test_chapter_16_corrects_the_readout_of_a_real_machine(service, method):
    class Task:
        gates, angles = QuantumCircuit(2), np.array([[0.3, 2.9]])

    for qubit, angle in enumerate(ParameterVector("θ", 2)):
        Task.gates.ry(angle, qubit)
    service.machine = AerSimulator(noise_model=hardware_noise("measurement", 0.15))
    ours, device = method(16), Device(service.backend(), 60)
    found = ours.corrected(device.counts(ours.batches(device, Task), 10_000))
    none, readout = (abs(found[k] - np.cos(Task.angles)).max() for k in ("none", "readout"))
    assert none > 0.25 and readout < 0.05


def test_counts_that_lack_shots_are_refused_and_fetched_again(service):
    service.fault = "a shot short"
    with pytest.raises(JobFailed, match="do not add up to its 100 shots"):
        Device(service.backend(), 60).counts([flip()], 100)
    service.fault = None
    assert Device(service.backend()).counts([flip()], 100) == [[{"01": 100}]]


def released_work():
    """What version 0.3 sent, as the jobs 0 to 2, when it wrote ``data/released-jobs``."""
    return [[waiting(0, 2), flip(), flip(2)], [waiting(3, 2, "ms")], [waiting(750, 4)]]


@pytest.fixture
def released(service, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "data/released-jobs", tmp_path / "jobs")
    for batches in released_work():
        SamplerV2(service.backend(), {"max_execution_time": 3}).run(batches, shots=4)
    return Device(service.backend(), 10**6)


def test_version_0_3s_records_open_and_those_with_one_shot_are_fetched_again(service, released):
    one_shot, whole, long = released_work()
    expected = [*alternating(2, 4), [{"01": 4}], [{"01": 4}] * 2]
    assert released.counts(one_shot, 4) == expected
    service.fault = "waiting"  # from here on, nothing may be fetched
    assert released.counts(one_shot, 4) == expected
    assert released.counts(whole, 4) == alternating(2, 4)
    assert released.counts(long, 4) == alternating(4, 4)  # though today it would be split
    assert len(service.sent) == 3 and released.qpu_seconds == 10**6


def test_work_that_version_0_3_sent_in_vain_is_sent_in_jobs_that_fit(service, released, tmp_path):
    for path in tmp_path.glob("jobs/*.json"):
        if (record := json.loads(path.read_text()))["job_id"] == "2":
            del record["counts"]
            path.write_text(json.dumps(record | {"job_id": None, "failed": ["2"], "overruns": 5}))
    assert released.counts(released_work()[2], 4) == alternating(4, 4)
    assert [job.cap for job in service.sent[3:]] == [8403, 8403]


def test_a_record_with_one_shot_is_not_paid_for_again_even_if_its_job_is_lost(service, released):
    service.unknown = {"0"}
    for _ in range(2):
        with pytest.raises(JobFailed, match=r"lack shots. To pay for it again, delete .*json"):
            released.counts(released_work()[0], 4)
    assert len(service.sent) == 3


def test_long_work_is_split_so_that_no_job_passes_three_hours(service):
    batch, device = waiting(30, 7), Device(service.backend(), 10**5)
    assert device.counts([batch], 100) == alternating(7, 100)
    assert [job.executions for job in service.sent] == [200, 200, 200, 100]
    assert all(30 * job.executions < job.cap <= 3 * 3600 for job in service.sent)
    assert device.allowance([batch], 100) == 10**5 - device.qpu_seconds


def test_a_delay_counts_in_any_unit_and_as_a_parameter(service):
    device = Device(service.backend())
    circuit, values = waiting(Parameter("wait"), 2, "ms")
    varied = circuit, np.c_[values, [500, 1500]]
    steps = waiting(round(1 / device.backend.dt), 2, "dt")
    for batch in (waiting(1, 2), waiting(10**6, 2, "us"), steps, varied):
        assert device.allowance([batch], 100) == 283  # 2 s, and 1.4 times just over 200 s


def test_a_split_outlasts_the_calibration_that_caused_it(service):
    slow = service.backend()
    slow.target["measure"][(0,)].duration = 50.0
    first = Device(slow, 10**5).counts([waiting(0, 2)], 100)
    assert Device(service.backend()).counts([waiting(0, 2)], 100) == first
    assert len(service.sent) == 2


def test_a_row_that_cannot_fit_is_refused_before_anything_is_sent(service):
    with pytest.raises(ValueError, match=r"does not fit into the 3 hours.*Nothing was sent"):
        Device(service.backend(), 10**6).counts([flip(), waiting(110, 1)], 100)
    assert not service.sent


def test_work_that_overruns_gets_more_time_then_is_split_and_at_last_is_refused(service):
    service.state = {"status": "Cancelled", "reason": "Too long", "reason_code": 1305}
    device = Device(service.backend(), 10**6)
    for outlook in ("with 8,406 s", "as shorter jobs", "with 10,800 s", "does not fit"):
        with pytest.raises(JobFailed, match=outlook) as failure:
            device.counts([waiting(15, 2)], 100)
    assert "Another run" not in str(failure.value)
    with pytest.raises(ValueError, match="Nothing was sent"):
        device.counts([waiting(15, 2)], 100)
    assert [job.cap for job in service.sent] == [4203, 8406, 8412, 8412, 10_800, 10_800]


def test_shots_are_not_held_to_the_limit_that_ibm_no_longer_enforces(service):
    shots = service.backend().configuration().max_shots + 1
    assert Device(service.backend(), 60).counts([flip()], shots) == [[{"01": shots}]]


def test_delays_in_other_units_are_other_work(service):
    device = Device(service.backend(), 60)
    for unit in ("us", "ms"):
        device.counts([waiting(3, 1, unit)], 4)
    assert len(service.sent) == 2


def interrupted(service, **options):
    service.fault = "waiting"
    with pytest.raises(KeyboardInterrupt):
        layer(service, **options)(X)
    service.fault = None


@pytest.mark.parametrize("how", ["unknown", "result not found", "empty result"])
def test_lost_jobs_are_reported_once_and_the_next_run_sends_them(service, how, monkeypatch):
    monkeypatch.setattr(devices, "MAX_EXECUTIONS", 3 * 1024)
    interrupted(service)
    service.fault, service.unknown = how, {"0", "1"} if how == "unknown" else set()
    with pytest.raises(JobFailed, match=r"(?s)job 0 .*pay for it.*job 1 .*pay for it"):
        layer(service)(X)
    assert len(service.sent) == 2
    service.fault = None
    assert layer(service)(X).shape == (5, 3) and len(service.sent) == 4


def test_a_job_that_is_found_again_is_not_paid_for(service):
    interrupted(service)
    service.unknown = {"0"}
    with pytest.raises(JobFailed, match="another account"):
        layer(service)(X)
    with pytest.raises(ValueError, match="Nothing was sent"):
        layer(service, 0.001)(X)
    service.unknown = set()
    assert layer(service)(X).shape == (5, 3) and len(service.sent) == 1


def test_nothing_is_sent_if_any_angle_is_not_finite(service):
    with pytest.raises(ValueError, match="not a finite number"):
        layer(service)(torch.cat([X, X[:1] * torch.inf]))
    circuit = QuantumCircuit(1)
    circuit.rz(np.nan, 0)
    with pytest.raises(ValueError, match="not a finite number"):
        Device(service.backend(), 60).counts([(with_measurements(circuit), np.zeros((1, 0)))], 4)
    assert not service.sent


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
