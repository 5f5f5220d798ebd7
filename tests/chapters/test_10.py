"""The words of chapter 10's answer."""

import numpy as np
import pandas as pd
import pytest


def accuracies(gain):
    quantum = 70 + gain + np.array([-1, 0, 1])
    return pd.DataFrame({"Quantum features": quantum, "(x, y)": 70, "Shuffled labels": 48})


@pytest.mark.parametrize(
    ("ours", "swapped", "words"),
    [
        (10, -20, "quantum side, but built the other way round they favour the classical side."),
        (0, -20, "labels favour neither side clearly, but"),
        (-10, 0, "classical side, but built the other way round they favour neither side clearly."),
        (10, 20, "favour the quantum side, whichever side they are built for."),
    ],
)
def test_the_answer_names_the_side_that_each_labelling_favours(chapter, ours, swapped, words):
    text = chapter(10).describe_labels(accuracies(ours), accuracies(swapped))
    assert words in text
    assert f"gets {70 + ours}% of the paper's labels" in text and "chance gives 48%" in text
    assert f"it gets {70 + swapped}% and 70%" in text
