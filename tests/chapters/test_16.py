"""Chapter 16's answer, its corrections and its exercises."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector

from gridqml.notebook import Results
from gridqml.quantum import Device

SPREADS = np.array([0.9, 1, 1 / 0.9])
ABOVE, BELOW, UNCLEAR = 3 * SPREADS, 0.2 * SPREADS, SPREADS
SECONDS = pd.DataFrame(
    {"model": "QNN", "machine": ["Heron", "Nighthawk"], "to_predict": [1, 16], "to_train": 864e3}
)


def compared(method, noise, over_plane):
    """The shots' error and the plane's are 1. The re-uploading QNN is like the QNN."""
    rows = []
    for model, k in {"QNN": 0, "QCNN": 1, "Re-uploading QNN": 0}.items():
        errors = {("perfect", "shots"): np.ones(3), ("perfect", "all"): over_plane[k]}
        errors |= {("Heron", "device"): noise[k], ("Heron", "all"): over_plane[k]}
        errors["Eagle", "device"] = 2 * noise[k]
        rows += [
            (model, seed, *key, each[seed]) for key, each in errors.items() for seed in range(3)
        ]
    table = pd.DataFrame(rows, columns=["model", "seed", "machine", "source", "error"])
    table = table.assign(correction="none", plane=1, quadratic=0.1)
    return method(16).compare(simulated=Results({"shots": 100}, errors=table))


@pytest.mark.parametrize(
    ("noise", "over_plane", "words", "shares"),
    [
        ([BELOW, ABOVE], [ABOVE, ABOVE], "Noise is an obstacle", (300, 600)),
        ([BELOW, UNCLEAR], [ABOVE, ABOVE], "both still lose", (100, 200)),
        ([BELOW, BELOW], [ABOVE, UNCLEAR], "not clearly", (20, 40)),
    ],
)
def test_the_answer_follows_the_ratios(method, page, shown, noise, over_plane, words, shares):
    page("devices").answer(compared(method, noise, over_plane) | Results(seconds=SECONDS))
    (text,) = shown
    assert words in text.split("**")[1] and "30 times a quadratic's" in text and "10 days" in text
    assert f"is {shares[0]}% of that from the shots" in text and f"it is {shares[1]}%." in text


def test_each_correction_removes_most_of_the_error_that_it_is_for(method):
    task = SimpleNamespace(gates=QuantumCircuit(3), angles=np.array([[0.3, 2.9, 0.2]]))
    for qubit, angle in enumerate(ParameterVector("θ", 3)):
        task.gates.ry(angle, qubit)
        task.gates.cx(qubit, 1) if qubit != 1 else task.gates.cx(1, 2)
    ours, device = method(16), Device("fake_lima")
    counts = device.counts(ours.batches(device, task), 10**10, np.random.default_rng(0))
    none, readout, both = (
        abs(z - ours.perfect(task)).max() for z in ours.corrected(counts).values()
    )
    assert none > 0.04 and readout < none / 2 and both < readout / 2


def test_wrong_answers_get_a_hint(method, page, shown):
    devices, results = page("devices"), compared(method, [BELOW, BELOW], [ABOVE, ABOVE])
    devices.check_crossing(500, results)
    devices.check_slowdown(1, Results(seconds=SECONDS))
    devices.check_cubic(Results(degrees={"Cubic": 2}, to_tie=pd.Series({"Cubic": 1e4})))
    assert len(shown) == 3 and all("Not yet" in t and "kind of answer" not in t for t in shown)
    devices.check_crossing(2500, results)
    assert "Right" in shown[-1]
