"""Every argument of ``quantum`` and ``fdi`` that is chosen from a set refuses any other value."""

import numpy as np
import pytest
from qiskit.circuit.library import zz_feature_map

from gridqml import fdi, quantum

CIRCUIT, ROWS = quantum.power_flow_circuit(2), np.eye(2)
FAMILY, FEATURES = fdi.Waveforms(5, points=20), quantum.QuantumFeatures()


@pytest.mark.parametrize("value", ["Other", ""])
@pytest.mark.parametrize(
    ("call", "allowed"),
    [
        (lambda v: quantum.QuantumLayer(*CIRCUIT, engine=v), "'exact', 'aer' or 'qiskit'"),
        (lambda v: quantum.QuantumLayer(*CIRCUIT, "aer", noise_model=v), "NoiseModel"),
        (lambda v: quantum.QuantumLayer(*CIRCUIT, "aer", shots=v), "whole number"),
        (lambda v: quantum.QuantumLayer(*CIRCUIT, backend=v), "starts with ibm_"),
        (lambda v: quantum.DeviceEngine(v), "must be a Device"),
        (lambda v: quantum.FidelityKernel(zz_feature_map(2), device=v)(ROWS, ROWS), "cpu, cuda"),
        (lambda v: quantum.FidelityKernel(zz_feature_map(2), engine=v), "None or an Engine"),
        (lambda v: quantum.QuantumFeatures(device=v)(ROWS), "cpu, cuda"),
        (lambda v: FEATURES.measure(ROWS, 8, 0, engine=v), "'exact', 'aer' or 'qiskit'"),
        (lambda v: quantum.hardware_noise(v, 0.1), "'depolarising' or 'amplitude damping'"),
        (lambda v: quantum.power_flow_circuit(2, encoding=v), "a number"),
        (lambda v: quantum.power_flow_circuit(2, repetitions=v), "whole number"),
        (lambda v: fdi.Waveforms(5, noise=v), "'printed' or 'once'"),
        (lambda v: fdi.Waveforms(5, spread=v), "'deviation' or 'variance'"),
        (lambda v: fdi.search(FAMILY, 0, 1, method=v), "or 'gradient ascent'"),
        (lambda v: fdi.search(FAMILY, 0, 1, device=v), "cpu, cuda"),
        (lambda v: fdi.rbf_gram(ROWS, device=v), "cpu, cuda"),
        (lambda v: fdi.projected_gram(ROWS, device=v), "cpu, cuda"),
    ],
)
def test_an_unknown_value_is_refused_with_the_allowed_ones(call, allowed, value):
    with pytest.raises(ValueError, match=allowed):
        call(value)
