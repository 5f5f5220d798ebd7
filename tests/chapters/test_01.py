"""The words of chapter 1's answer."""

import numpy as np
import pytest


@pytest.mark.parametrize(
    ("three", "words"),
    [
        ([0.95, 0.901, 0.85], "almost a straight line: it strays from straight by 1% of"),
        ([0.95, 0.92, 0.85], "a clear curve: it strays from straight by 20% of"),
        ([0.85, 0.92, 0.95], "a clear curve: it strays from straight by 20% of"),
        ([1.0, 1.0, 1.0], "does not move"),
        ([0.95, 0.9, np.nan], "cannot solve every load"),
    ],
)
def test_the_voltage_is_called_straight_only_if_it_is(chapter, three, words):
    text = chapter(1).answer(4, "my_grid", 2.5, np.array(three))
    assert words in text
    assert "in 4 steps" in text and r"my\_grid" in text and "up to 2.5 times" in text
