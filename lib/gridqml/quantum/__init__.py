"""Qiskit circuits as fast, differentiable torch functions."""

from gridqml.quantum.circuits import Circuit, power_flow_circuit
from gridqml.quantum.engines import Engine
from gridqml.quantum.features import QuantumFeatures
from gridqml.quantum.kernel import fidelity_kernel
from gridqml.quantum.layer import QuantumLayer
from gridqml.quantum.noise import ERRORS, hardware_noise

__all__ = [
    "ERRORS",
    "Circuit",
    "Engine",
    "QuantumFeatures",
    "QuantumLayer",
    "fidelity_kernel",
    "hardware_noise",
    "power_flow_circuit",
]
