"""The wording of chapter 5's answer."""

import pytest

from gridqml.report import Interval

ABOVE, BELOW, UNCLEAR = Interval(3, 2, 4), Interval(0.5, 0.4, 0.6), Interval(1.1, 0.9, 1.3)


@pytest.mark.parametrize(
    ("noise", "finding"),
    [(ABOVE, "worse"), (BELOW, "improve"), (UNCLEAR, "no clear difference")],
)
@pytest.mark.parametrize(
    ("sampling", "size"),
    [(ABOVE, "larger than"), (BELOW, "smaller than"), (UNCLEAR, "not clearly different from")],
)
def test_the_answer_follows_both_ratios(chapter, noise, finding, sampling, size):
    text = chapter(5).answer(noise, sampling)
    assert finding in text.split("**")[1]
    assert f"is {noise.value} times that of a perfect machine" in text
    assert f"that alone is {size} linear regression's" in text
    assert text.endswith(
        f"{sampling.value} times as large (95% interval: {sampling.low} to {sampling.high})."
    )
