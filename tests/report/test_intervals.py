"""Intervals, on draws whose truth is known, and the words that are made from them."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gridqml.report import (
    Interval,
    compared,
    describe_best,
    interval,
    median_interval,
    number,
    percent_interval,
    rate_interval,
)


def coverage(summary, draws, truth, **options):
    return np.mean(
        [low <= truth <= high for _, low, high in (summary(d, **options) for d in draws)]
    )


def two_clusters(n_seeds, stalling):
    """Errors near 1, of which a share stall at five times that."""
    rng = np.random.default_rng(0)
    stalled = rng.random((2000, n_seeds)) < stalling
    return np.exp(rng.normal(0, 0.1, stalled.shape)) * np.where(stalled, 5, 1)


@pytest.mark.parametrize("n_seeds", [5, 8, 20])
@pytest.mark.parametrize("log", [True, False])
def test_the_means_interval_covers_95_percent(n_seeds, log):
    draws = np.random.default_rng(0).normal(0.7, 0.5, (2000, n_seeds))
    truth, draws = (np.exp(0.7), np.exp(draws)) if log else (0.7, draws)
    assert coverage(interval, draws, truth, log=log) == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize(("n_seeds", "stated"), [(5, 0.76), (8, 0.89), (20, 0.92)])
def test_the_means_coverage_that_the_manual_states_when_a_quarter_stall(n_seeds, stated):
    covered = coverage(interval, two_clusters(n_seeds, 0.25), 5**0.25)
    assert covered == pytest.approx(stated, abs=0.025)


@pytest.mark.parametrize(("n_seeds", "exactly"), [(6, 0.969), (9, 0.961), (10, 0.979), (20, 0.959)])
@pytest.mark.parametrize("stalling", [0.05, 0.25, 0.45])
def test_the_medians_interval_covers_95_percent_however_many_stall(n_seeds, exactly, stalling):
    truth = np.exp(stats.norm.ppf(0.5 / (1 - stalling), 0, 0.1))
    covered = coverage(median_interval, two_clusters(n_seeds, stalling), truth)
    assert covered == pytest.approx(exactly, abs=0.015)


def test_the_median_of_twenty_lies_between_the_sixth_from_each_end():
    values = np.random.default_rng(0).permutation(20) + 1.0
    assert median_interval(values, log=False) == (10.5, 6, 15)
    assert median_interval(values).value == pytest.approx(1 / median_interval(1 / values).value)


def test_a_percentage_stays_within_0_and_100():
    assert interval([100, 100, 70], log=False).high > 100 == percent_interval([100, 100, 70]).high
    assert percent_interval([0, 0, 30]).low == 0
    assert percent_interval([50, 52, 54]) == interval([50, 52, 54], log=False)


def test_a_rate_of_none_in_twenty_could_still_be_17_percent():
    assert rate_interval([False] * 20) == pytest.approx((0, 0, 100 * (1 - 0.025 ** (1 / 20))))
    assert rate_interval([True] * 5 + [False] * 15) == pytest.approx((25, 8.657, 49.10), abs=0.01)


def test_words_and_numbers():
    assert compared([1, 1.1, 1.2], [2, 2.1, 2.5]) == "lower than"
    assert compared([2, 2.1, 2.5], [1, 1.1, 1.2]) == "higher than"
    assert compared([1, 2, 3], [2, 1, 3]) == "not clearly different from"
    values = [-0.012345, 1.5e-7, 12345.6, 3e9, None, np.nan]
    assert list(map(number, values)) == ["−0.0123", "1.5e−7", "12,346", "3e9", "–", "–"]


def test_a_model_is_called_the_best_only_if_it_leads_clearly():
    scores = pd.DataFrame({"low": [10, 11, 12], "high": [90, 91, 93], "near": [80, 82, 82]})
    assert "beats every other" in describe_best(scores, "recall")
    erratic = scores.assign(low=[100, 20, 90])  # third on average, but not clearly beaten
    assert "ties with *low*" in describe_best(erratic, "recall")


def test_an_interval_keeps_its_digits_and_can_be_cut_off():
    assert str(Interval(1.0, 0.93, 1.004)) == "1.00 (0.930 to 1.00)"
    assert str(Interval(118.2, 0, 999.7)) == "118 (0 to 1,000)"
    assert str(Interval(None, np.nan, 3e-9)) == "– (– to 3.00e−9)"
    assert Interval(0.4, -0.3, 1.1).within(-1, 1) == (0.4, -0.3, 1)
