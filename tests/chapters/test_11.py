"""The words of chapter 11's answer."""

import numpy as np
import pytest

GUESSED = np.array([10.0, 20, 40, 80, 160, 320])


@pytest.mark.parametrize(
    ("gain", "climb", "search", "ascent"),
    [
        (2, 0.5, "does better than", "does worse than"),
        (0.5, 3, "does worse than", "does better than"),
        (1, 1, "does not clearly beat", "does not clearly beat"),
    ],
)
def test_the_answer_follows_each_ratio(chapter, gain, climb, search, ascent):
    text = chapter(11).describe_race(gain * GUESSED, GUESSED, climb * gain * GUESSED, 2000)
    assert f"In 2,000 tries, the paper's search {search} random guessing" in text
    assert f"ends at {gain:#.3g} times" in text
    assert f"{ascent} the paper's search, with {climb:#.3g} times" in text


def test_one_lucky_seed_does_not_move_the_answer(chapter):
    evolved = GUESSED * [0.9, 1, 1, 1, 1, 8]
    text = chapter(11).describe_race(evolved, GUESSED, evolved, 500)
    assert "ends at 1.00 times" in text and "0.900 to 8.00" in text
