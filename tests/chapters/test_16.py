import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector

from gridqml.quantum import Device
from gridqml.report import Interval

ABOVE, BELOW, UNCLEAR = Interval(3, 2, 4), Interval(0.2, 0.1, 0.3), Interval(1, 0.5, 2)


@pytest.mark.parametrize(
    ("noise", "over_plane", "words"),
    [
        ([BELOW, ABOVE], [ABOVE, ABOVE], "Noise is an obstacle"),
        ([BELOW, UNCLEAR], [ABOVE, ABOVE], "both still lose"),
        ([BELOW, BELOW], [ABOVE, UNCLEAR], "not clearly"),
    ],
)
def test_the_answer_follows_the_ratios(chapter, noise, over_plane, words):
    assert words in chapter(16).verdict(noise, over_plane)


def test_each_correction_removes_most_of_the_error_that_it_is_for(chapter):
    class Task:
        gates, angles = QuantumCircuit(3), np.array([[0.3, 2.9, 0.2]])

    for qubit, angle in enumerate(ParameterVector("θ", 3)):
        Task.gates.ry(angle, qubit)
        Task.gates.cx(qubit, 1) if qubit != 1 else Task.gates.cx(1, 2)
    ours, device = chapter(16, Relay=Task), Device("fake_lima")
    found = ours.corrected(
        device.counts(ours.batches(device, Task), 10**10, np.random.default_rng(0))
    )
    none, readout, both = (abs(z - ours.perfect(Task)).max() for z in found.values())
    assert none > 0.04 and readout < none / 2 and both < readout / 2
