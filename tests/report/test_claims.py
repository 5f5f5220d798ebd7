"""The judge, on made-up results whose truth is known."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from gridqml.report import Claim, compared, interval, judge, number
from gridqml.report.intervals import Interval


def claim(**fields):
    return Claim("id", "source", "claim", "statistic", **fields)


HALVED = claim(paper_value=0.5, null=1)
SOME_GROWTH = claim(null=1, side="above", tolerance=0.1)
SOME_FALL = claim(null=1, side="below", tolerance=0.1)
LEVEL = claim(paper_value=2.83, tolerance=0.7)
GAP = claim(paper_value=20, null=0, log=False)
LARGE_GAP = replace(GAP, or_more=True)
NO_CHANGE = claim(paper_value=0, tolerance=3, log=False)


def samples(of, truth, half_width):
    """Five samples whose interval is truth ± half_width, on the claim's scale."""
    spread = np.linspace(-1, 1, 5)
    spread *= half_width / (2.776445 * stats.sem(spread))
    return truth * np.exp(spread) if of.log else truth + spread


@pytest.mark.parametrize(
    ("of", "truth", "half_width", "verdict"),
    [
        (HALVED, 0.5, 0.1, "reproduced"),
        (HALVED, 0.59, 0.01, "reproduced"),  # 0.5^0.75 is 0.595
        (HALVED, 0.60, 0.01, "direction only"),
        (HALVED, 0.1, 0.1, "direction only"),
        (HALVED, 1.0, 0.1, "not reproduced"),
        (HALVED, 9.0, 0.1, "not reproduced"),
        (HALVED, 0.5, 0.8, "inconclusive"),
        (SOME_GROWTH, 1.05, 0.01, "reproduced"),
        (SOME_GROWTH, 1.0, 0.05, "not reproduced"),
        (SOME_GROWTH, 1.0, 0.2, "inconclusive"),
        (SOME_FALL, 0.5, 0.2, "reproduced"),
        (SOME_FALL, 1.0, 0.05, "not reproduced"),
        (SOME_FALL, 2.0, 0.2, "not reproduced"),
        (SOME_FALL, 1.0, 0.2, "inconclusive"),
        (LEVEL, 2.7, 0.1, "reproduced"),
        (LEVEL, 0.15, 0.1, "not reproduced"),
        (LEVEL, 9.0, 0.1, "not reproduced"),
        (LEVEL, 2.83, 0.5, "inconclusive"),
        (GAP, 16, 3, "reproduced"),
        (GAP, 30, 3, "direction only"),
        (GAP, 2, 3, "not reproduced"),
        (GAP, 10, 12, "inconclusive"),
        (LARGE_GAP, 30, 3, "reproduced"),
        (LARGE_GAP, 10, 3, "direction only"),
        (NO_CHANGE, -1, 1, "reproduced"),
        (NO_CHANGE, -5, 1, "not reproduced"),
    ],
)
def test_each_verdict_comes_out_where_it_should(of, truth, half_width, verdict):
    assert judge(of, samples(of, truth, half_width), {})["verdict"] == verdict


def test_other_settings_than_the_papers_are_not_judged():
    strict, values = replace(HALVED, requires={"epochs": 1000}), samples(HALVED, 0.5, 0.1)
    assert judge(strict, values, {"epochs": 1000, "seed": 7})["verdict"] == "reproduced"
    record = judge(strict, values, {"epochs": 50}, {"other": values})
    assert record["verdict"] == record["readings"][0]["verdict"] == "not judged"
    assert record["unmet"] == ["epochs"] and record["value"] == pytest.approx(0.5)


@pytest.mark.parametrize("n_seeds", [5, 8, 20])
@pytest.mark.parametrize("log", [True, False])
def test_the_interval_covers_95_percent(n_seeds, log):
    draws = np.random.default_rng(0).normal(0.7, 0.5, (2000, n_seeds))
    truth, draws = (np.exp(0.7), np.exp(draws)) if log else (0.7, draws)
    covered = [low <= truth <= high for _, low, high in (interval(row, log) for row in draws)]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize(("n_seeds", "coverage"), [(5, 0.76), (8, 0.89), (20, 0.92)])
def test_the_coverage_that_the_manual_states_when_a_quarter_of_the_runs_stall(n_seeds, coverage):
    rng = np.random.default_rng(0)
    draws = rng.normal(0, 0.1, (2000, n_seeds)) + np.log(5) * (rng.random((2000, n_seeds)) < 0.25)
    covered = [low <= 5**0.25 <= high for _, low, high in map(interval, np.exp(draws))]
    assert np.mean(covered) == pytest.approx(coverage, abs=0.025)


def test_the_most_favourable_reading_goes_by_verdict_and_then_by_nearness():
    def best(default, **readings):
        others = {name: samples(HALVED, value, 0.05) for name, value in readings.items()}
        return judge(HALVED, samples(HALVED, default, 0.05), {}, others)["most_favourable"]["name"]

    assert best(3, near=1.02, far=0.01, worse=9) == "far"
    assert best(3, near=1.02, worse=9) == "near"
    assert best(0.5, other=0.55) == "default"


def test_a_diverged_run_is_inconclusive_and_still_json():
    record = judge(HALVED, [0.5, np.nan, np.inf], {})
    assert record["verdict"] == "inconclusive"
    assert json.loads(json.dumps(record, allow_nan=False))["samples"] == [0.5, None, None]


def test_a_claim_must_say_what_it_claims():
    with pytest.raises(ValueError, match="null and a side"):
        claim(null=1)


def test_words_and_numbers():
    assert compared([1, 1.1, 1.2], [2, 2.1, 2.5]) == "lower than"
    assert compared([2, 2.1, 2.5], [1, 1.1, 1.2]) == "higher than"
    assert compared([1, 2, 3], [2, 1, 3]) == "not clearly different from"
    values = [-0.012345, 1.5e-7, 12345.6, 3e9, None, np.nan]
    assert list(map(number, values)) == ["−0.0123", "1.5e−7", "12,346", "3e9", "–", "–"]


def test_an_interval_keeps_its_digits_and_can_be_cut_off():
    assert str(Interval(1.0, 0.93, 1.004)) == "1.00 (0.930 to 1.00)"
    assert str(Interval(118.2, 0, 999.7)) == "118 (0 to 1,000)"
    assert str(Interval(None, np.nan, 3e-9)) == "– (– to 3.00e−9)"
    assert Interval(0.4, -0.3, 1.1).within(-1, 1) == (0.4, -0.3, 1)


def test_the_rule_in_words_is_the_rule_that_judges():
    lower = claim(null=1, side="below", tolerance=0.1)
    assert lower.rule == "interval below 1; failing that, inconclusive if it reaches 0.9"
    assert lower.verdict(Interval(0.97, 0.95, 0.99)) == "reproduced"
    assert lower.verdict(Interval(0.97, 0.89, 1.05)) == "inconclusive"
    assert lower.verdict(Interval(0.97, 0.91, 1.05)) == "not reproduced"
