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


FAMILIES = {"fake_quiet": "Heron", "fake_loud": "Heron", "fake_old": "Eagle"}


def compared(method, noise, over_plane, sampling=1):
    """The plane's error is 1. The re-uploading QNN is like the QNN."""
    rows = []
    for model, k in {"QNN": 0, "QCNN": 1, "Re-uploading QNN": 0}.items():
        errors = {("perfect", "shots"): sampling * np.ones(3), ("perfect", "all"): over_plane[k]}
        errors["perfect", "model"] = over_plane[k] / 2
        for name, factor in {"fake_old": 2, "fake_quiet": 1, "fake_loud": 4}.items():
            errors |= {(name, "device"): factor * noise[k], (name, "all"): factor * over_plane[k]}
        rows += [
            (model, seed, *key, each[seed]) for key, each in errors.items() for seed in range(3)
        ]
    table = pd.DataFrame(rows, columns=["model", "seed", "machine", "source", "error"])
    table = table.assign(correction="none", plane=1, quadratic=0.1)
    read = table[table.source == "device"].assign(correction="readout")
    table = pd.concat([table, read.assign(error=read.error / 15.1)], ignore_index=True)
    simulated = Results({"shots": 100}, errors=table.assign(family=table.machine.map(FAMILIES)))
    crossed = method.find_crossings(simulated=simulated)
    return simulated | crossed | method.compare(simulated=simulated)


@pytest.fixture(scope="module")
def ours(method):
    return method(16)


@pytest.mark.parametrize(
    ("noise", "over_plane", "words", "beats"),
    [
        ([BELOW, ABOVE], [ABOVE, ABOVE], "noise is an obstacle", "none of the machines"),
        ([BELOW, UNCLEAR], [ABOVE, ABOVE], "both still lose", "none of the machines"),
        ([BELOW, BELOW], [2 * BELOW, UNCLEAR], "not clearly", "1 of the machines"),
        ([BELOW, BELOW], [BELOW / 2, ABOVE], "not clearly", "every machine"),
    ],
)
def test_the_answer_follows_the_ratios(ours, page, shown, noise, over_plane, words, beats):
    results = compared(ours, noise, over_plane)
    page("devices").ratios(results)
    page("devices").answer(results)
    *_, in_its_section, text = shown
    assert words in in_its_section
    assert words in text.split("**")[1] and f"clearly beats that fit on {beats}" in text
    assert f"from {noise[1][1]:g}% on the one called Quiet to {4 * noise[1][1]:g}% on Loud" in text


def test_a_stalled_fit_is_left_out_whole_and_no_other(ours):
    fits = [(model, seed) for model in ("QNN", "QCNN") for seed in (0, 1, 2)]
    rows = [(*fit, source, 3.0) for fit in fits for source in ("shots", "device")]
    errors = pd.DataFrame(rows, columns=["model", "seed", "source", "error"])
    errors.loc[11, "error"] = 0  # the noise does not reach the last fit
    assert list(ours.without_stalls(errors).index) == list(range(10))
    for stalled in [9, 11], [7, 9, 11]:
        errors.loc[stalled, "error"] = 0
        with pytest.raises(ValueError, match="Raise n_seeds"):
            ours.without_stalls(errors)


def test_noise_dominates_where_the_shots_error_has_fallen_to_it(ours, page, shown, undrawn):
    skewed = np.array([1, 2, 32])
    results = compared(ours, [BELOW, skewed / 8], [7 * skewed, 3 * skewed], sampling=5)
    devices = page("devices")
    devices.sources_of_error(results)
    assert "2 Herons alone" in shown[-1] and "0.5% on Quiet to 2% on Loud" in shown[-1]
    devices.crossings(results)
    assert "past 10,000 on Quiet. With the readout corrected" in shown[-1]
    assert "past 2.3 million on Quiet" in shown[-1]
    devices.answer(results)
    assert "past 10,000 on Quiet" in shown[-1]  # 100 shots × (5 ÷ 0.5)²
    assert undrawn(shown[-1].replace("4-bus", "").replace("At 100 shots", "")) == []


@pytest.mark.parametrize(("gear", "error"), [(None, 0.05), (2, 0.02), (4, 0.005), (12, 0.006)])
def test_the_shots_for_an_error_give_that_error(ours, gear, error):
    rng, shots = np.random.default_rng(0), round(ours.shots_for(error, gear))
    voltages = rng.standard_normal(20_000).clip(-3, 3)
    read = ours.read_out(voltages, shots, gear, rng)
    assert ours.rms(read - voltages) == pytest.approx(error, rel=0.03)


def test_a_high_gear_needs_enough_shots_to_count_its_turns(ours):
    rng, voltages = np.random.default_rng(0), np.linspace(-2, 2, 2000)
    enough = round(ours.shots_for(0.05, 16))
    errors = [ours.rms(ours.read_out(voltages, n, 16, rng) - voltages) for n in (10, enough)]
    assert errors[1] < 0.05 < errors[0]  # where 1 / e² alone would ask for 9 shots


def ties(**settings):
    errors = np.array([0.001, 0.002, 0.032])
    rows = pd.DataFrame({"model": "Quadratic", "seed": range(3), "loading": 1, "error": errors})
    rows = rows.assign(shots=8 / errors**2, geared=0.32 / errors**2, on_residuals=1 / errors)
    return Results({"shots": 100}, ties=rows, gear=4, **settings)


def test_the_advice_names_the_read_out_of_each_number_in_the_figure(page, shown, undrawn):
    page("devices").shots_to_tie(ties())
    page("devices").advice(ties())
    linear, others = shown[-1].split("It would need")
    assert "500,000" in linear and "20,000 with a finer" in others and "250 if it only" in others
    assert undrawn(shown[-1] + shown[-2]) == []


def test_each_correction_removes_most_of_the_error_that_it_is_for(ours):
    task = SimpleNamespace(gates=QuantumCircuit(3), angles=np.array([[0.3, 2.9, 0.2]]))
    for qubit, angle in enumerate(ParameterVector("θ", 3)):
        task.gates.ry(angle, qubit)
        task.gates.cx(qubit, 1) if qubit != 1 else task.gates.cx(1, 2)
    device = Device("fake_lima")
    counts = device.counts(ours.batches(device, task), 10**10, np.random.default_rng(0))
    none, readout, both = (
        abs(z - ours.perfect(task)).max() for z in ours.corrected(counts).values()
    )
    assert none > 0.04 and readout < none / 2 and both < readout / 2
    work = ours.batches(device, task, extrapolate=False)
    fewer = ours.corrected(device.counts(work, 10**10, np.random.default_rng(1)))
    assert list(fewer) == ["none", "readout"]
    np.testing.assert_allclose(fewer["readout"], ours.corrected(counts)["readout"], atol=1e-4)


def test_wrong_answers_get_a_hint(page, shown):
    devices = page("devices")
    devices.check_gear(4, ties())
    devices.check_slowdown(1, Results(seconds=SECONDS))
    devices.check_cubic(ties(degrees={"Quadratic": 2}))
    assert len(shown) == 3 and all("Not yet" in t and "kind of answer" not in t for t in shown)
    devices.check_gear(58, ties())
    assert "Right" in shown[-1] and "would slip" in shown[-1]
