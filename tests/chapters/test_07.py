"""The words of the comparison's answer."""

import pandas as pd
import pytest

from gridqml.report import Interval

BELOW, ACROSS, ABOVE = Interval(0.5, 0.4, 0.9), Interval(0.8, 0.4, 1.1), Interval(2, 1.1, 3)
DIVERGED = Interval(*[float("nan")] * 3)


@pytest.mark.parametrize(
    ("ratios", "words"),
    [
        ([ABOVE, ACROSS, DIVERGED], "does not clearly beat the classical one in any"),
        ([BELOW, BELOW, BELOW], "beats the classical one in all three"),
        ([ABOVE, BELOW, ACROSS], "only when it is tuned and the classical one is not"),
        ([BELOW, ACROSS, BELOW], "only at the paper's settings and when both are tuned"),
    ],
)
def test_a_win_needs_the_whole_interval_below_one(chapter, ratios, words):
    assert words in chapter(7).when_it_wins(ratios)


def test_the_answer_gives_each_way_its_own_ratio(chapter):
    text = chapter(7).answer("my_grid", [ABOVE, BELOW, ACROSS], [ABOVE] * 3, ABOVE)
    assert text.startswith(r"**On the my\_grid grid, the hybrid network clearly beats")
    assert "2 times (worse) with the paper's settings" in text
    assert "0.5 times (better) with only the quantum models tuned" in text
    assert "0.8 times (no clear difference) with all tuned" in text
    assert "pure quantum network does not clearly beat" in text
    assert "is more accurate than the tuned hybrid" in text
    assert "is less accurate than" in chapter(7).answer("", [ABOVE] * 3, [ABOVE] * 3, BELOW)


def test_a_reading_keeps_the_defaults_rows_for_the_models_that_it_leaves_alone(chapter):
    default = pd.DataFrame({"model": ["NN", "QCNN"], "test_mse": [1, 2]})
    changes = {"other": pd.DataFrame({"model": ["QCNN"], "test_mse": [3]})}
    rows = chapter(7, default=default, changes=changes).under("other")
    assert rows.to_numpy().tolist() == [["NN", 1], ["QCNN", 3]]
