"""Qiskit circuits as fast, differentiable torch functions."""

from gridqml.quantum.circuits import Circuit, power_flow_circuit
from gridqml.quantum.compiled import basic_gates
from gridqml.quantum.counts import with_measurements, z_means
from gridqml.quantum.devices.backends import measured_qubits
from gridqml.quantum.devices.device import Device
from gridqml.quantum.devices.device_engine import DeviceEngine, as_batch
from gridqml.quantum.devices.jobs import JobFailed
from gridqml.quantum.engines import AerEngine, Engine, ExactEngine, QiskitEngine, SamplingEngine
from gridqml.quantum.features import QuantumFeatures
from gridqml.quantum.fidelity import FidelityKernel
from gridqml.quantum.layer import QuantumLayer
from gridqml.quantum.noise import ERRORS, hardware_noise

__all__ = [
    "ERRORS",
    "AerEngine",
    "Circuit",
    "Device",
    "DeviceEngine",
    "Engine",
    "ExactEngine",
    "FidelityKernel",
    "JobFailed",
    "QiskitEngine",
    "QuantumFeatures",
    "QuantumLayer",
    "SamplingEngine",
    "as_batch",
    "basic_gates",
    "hardware_noise",
    "measured_qubits",
    "power_flow_circuit",
    "with_measurements",
    "z_means",
]
