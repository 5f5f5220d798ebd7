"""Qiskit circuits as fast, differentiable torch functions."""

from gridqml.quantum.circuits import Circuit, power_flow_circuit
from gridqml.quantum.devices.backends import measured_qubits
from gridqml.quantum.devices.device import Device
from gridqml.quantum.devices.engine import DeviceEngine, as_batch, with_measurements, z_means
from gridqml.quantum.devices.jobs import JobFailed
from gridqml.quantum.engines import AerEngine, Engine, ExactEngine, QiskitEngine, SamplingEngine
from gridqml.quantum.features import QuantumFeatures
from gridqml.quantum.kernel import FidelityKernel
from gridqml.quantum.layer import QuantumLayer
from gridqml.quantum.noise import ERRORS, hardware_noise

__all__ = [
    "ERRORS",
    "AerEngine",
    "Device",
    "DeviceEngine",
    "JobFailed",
    "as_batch",
    "measured_qubits",
    "with_measurements",
    "z_means",
    "Circuit",
    "Engine",
    "ExactEngine",
    "FidelityKernel",
    "QiskitEngine",
    "QuantumFeatures",
    "QuantumLayer",
    "SamplingEngine",
    "hardware_noise",
    "power_flow_circuit",
]
