"""The words of chapter 9's answer."""

import numpy as np
import pandas as pd
import pytest

LAG = np.linspace(0, 7, 351)


@pytest.fixture(scope="module")
def describe(chapter):
    def words(distance, period, left=0.4):
        lags = pd.DataFrame({"lag": LAG, "distance": distance})
        return chapter(9).describe_device(lags, period, 0.01, left)

    return words


def test_features_repeat_only_if_their_distance_dips(describe):
    dips = describe(0.25 + 0.75 * np.sin(np.pi * LAG / 2) ** 2, 2)
    assert "nearly repeat" in dips and "differ 25% as much" in dips
    assert "error of 1% in each gate, 40% of" in dips
    rises = describe(LAG, 2)
    assert "repeat" not in rises and "differ 200% as much" in rises


@pytest.mark.parametrize(("period", "word"), [(8, "long"), (0.05, "short")])
def test_a_period_that_the_samples_cannot_show_is_not_judged(describe, period, word):
    text = describe(LAG, period, left=-0.004)
    assert f"too {word}" in text and "repeat" not in text and ", 0% of" in text
