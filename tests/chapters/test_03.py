"""The words of chapter 3's answer."""

import math

import numpy as np
import pandas as pd
import pytest

from gridqml.report import Claim, Interval

BELOW, ACROSS, ABOVE = Interval(0.5, 0.4, 0.6), Interval(2, 0.5, 8), Interval(10, 5, 20)


@pytest.mark.parametrize(
    ("ratio", "rank", "depth", "level"),
    [
        (BELOW, "beats", "are worse than two", "0.5, is below"),
        (ABOVE, "loses to", "are better than two", "10, is above"),
        (ACROSS, "is not clearly better", "are not clearly better", "2, is not clearly different"),
    ],
)
def test_each_comparison_follows_its_own_interval(chapter, ratio, rank, depth, level):
    answer = chapter(3).answer
    assert f"network {rank}" in answer(ratio, ACROSS, ACROSS)
    assert f"layers {depth}" in answer(ACROSS, ratio, ACROSS)
    assert level in answer(ACROSS, ACROSS, ratio)


def test_the_papers_error_is_left_out_on_another_grid(chapter):
    text = chapter(3).answer(ABOVE, ACROSS, None)
    assert "10 times as large (95% interval 5 to 20)" in text and "2.83" not in text


def test_a_network_that_diverged_is_not_ranked(chapter):
    missing = Interval(math.nan, math.nan, math.nan)
    assert "cannot be ranked" in chapter(3).answer(missing, missing, missing)


def test_the_best_candidate_passes_and_a_worse_one_fails(chapter):
    ours = chapter(3, is_best=Claim("", "", "", "", paper_value=1, tolerance=0.1))
    rng = np.random.default_rng(0)
    best, worse = (
        pd.DataFrame([ours.verdicts_when(error, rng, 20) for _ in range(20)])
        for error in (3 / 4, 4 / 3)
    )
    assert (best["One choice"] == "reproduced").mean() >= 0.9
    assert (best["A choice for each seed"] == "reproduced").mean() <= 0.3
    assert not (worse == "reproduced").any(axis=None)
