"""The wording of chapter 4's answer, and the path that its sliders draw."""

import numpy as np
import pandas as pd
import pytest

SPREAD = pd.Series([0.9, 1, 1 / 0.9])


@pytest.mark.parametrize(
    ("tuned", "finding", "size", "against_mean"),
    [
        (4, "voltages worse than linear", "is 4 times", "better"),
        (0.25, "voltages better than linear", "is 0.25 times", "better"),
        (1, "not clearly better or worse", "is 1 times", "better"),
        (10, "voltages worse than linear", "is 10 times", "not clearly better or worse"),
    ],
)
def test_the_answer_follows_the_errors(chapter, tuned, finding, size, against_mean):
    mse = pd.DataFrame({"QNN": 40 * SPREAD, "Mean": 10, "Linear regression": 1})
    text = chapter(4).answer(tuned * SPREAD, mse)
    assert finding in text.split("**")[1] and size in text
    assert f"it is worse without tuning, and {against_mean} with it" in text


def test_the_sliders_path_ends_where_qiskit_puts_the_qubit(chapter):
    ours = chapter(4)
    turn, tilt = ours.way(35, -45)
    np.testing.assert_allclose(turn[:, -1], ours.bloch(np.radians(35), 0), atol=1e-12)
    np.testing.assert_allclose(tilt[:, -1], ours.bloch(*np.radians([35, -45])))


def test_qubit_2_reaches_four_outputs_and_its_inputs_sign_reaches_none(chapter):
    ours = chapter(4, "circuit = QuantumCircuit(6)")
    moved = ~np.isclose(ours.response(35, -45), ours.response(0, 0))
    assert moved.tolist() == [True] * 4 + [False] * 2
    np.testing.assert_allclose(ours.response(35, -45), ours.response(-35, -45))
