"""The words of chapter 2's answer."""

import pandas as pd
import pytest


def errors(linear, dirty_linear, dirty_huber):
    columns = {
        ("clean", "Mean"): 1.0,
        ("clean", "Linear regression"): linear,
        ("corrupted", "Linear regression"): dirty_linear,
        ("corrupted", "Huber regression"): dirty_huber,
    }
    return pd.DataFrame(columns, index=range(3))


@pytest.mark.parametrize(
    ("mse", "phrases"),
    [
        (errors(0.01, 0.08, 0.01), ["is almost linear", "has 1% of", "8 times", "lower than"]),
        (errors(0.5, 0.25, 0.75), ["is not well served", "has 50% of", "0.5 times", "higher than"]),
        (
            errors([0.01, 0.05, 0.2], 0.05, [0.01, 0.05, 0.2]),
            ["may or may not", "does not clearly change", "not clearly different from"],
        ),
    ],
)
def test_the_answer_follows_the_errors(chapter, mse, phrases):
    text = chapter(2).answer(mse, 0.2)
    assert [phrase for phrase in [*phrases, "Corrupting 20%"] if phrase not in text] == []


def test_without_corruption_the_answer_names_no_effect_of_it(chapter):
    text = chapter(2).answer(errors(0.01, 0.01, 0.02), 0)
    assert "No training rows are corrupted" in text and "Huber" not in text
