"""The judge, on made-up results whose truth is known."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from gridqml.report import Claim, Interval, judge
from gridqml.report.verdicts import in_words, target


def claim(**fields):
    return Claim("id", "source", "claim", "statistic", family="f", **fields)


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
        (HALVED, 0.58, 0.01, "reproduced"),  # 0.5^0.75 is 0.595
        (HALVED, 0.59, 0.01, "direction only"),
        (HALVED, 0.5, 0.4, "direction only"),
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
        (GAP, 19, 3, "reproduced"),
        (GAP, 16, 3, "direction only"),
        (GAP, 30, 3, "direction only"),
        (GAP, 2, 3, "not reproduced"),
        (GAP, 10, 12, "inconclusive"),
        (LARGE_GAP, 30, 3, "reproduced"),
        (LARGE_GAP, 19, 0.5, "direction only"),
        (LARGE_GAP, 22, 3, "direction only"),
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


@pytest.mark.parametrize(
    ("of", "ours", "words"),
    [
        (GAP, (34, 11, 58), "direction only, size unsettled"),
        (GAP, (20, 5, 35), "direction only, size unsettled"),
        (GAP, (34, 30, 38), "direction only, larger effect"),
        (GAP, (10, 8, 12), "direction only, smaller effect"),
        (LARGE_GAP, (17, 15, 19), "direction only, smaller effect"),
        (HALVED, (0.1, 0.09, 0.11), "direction only, larger effect"),
        (HALVED, (0.8, 0.7, 0.9), "direction only, smaller effect"),
        (HALVED, (0.5, 0.45, 0.55), "reproduced"),
    ],
)
def test_a_size_differs_only_if_the_whole_interval_says_so(of, ours, words):
    middle, low, high = ours
    values = [low, middle, middle, middle, middle, high]  # six seeds: the interval is their range
    assert in_words(judge(replace(of, summary="median"), values, {})) == words


@pytest.mark.parametrize("of", [HALVED, SOME_FALL, LEVEL, GAP, LARGE_GAP, NO_CHANGE])
def test_a_wider_interval_never_earns_reproduced(of):
    rng, seen = np.random.default_rng(0), set()
    for _ in range(2000):
        five = np.sort(rng.normal(rng.normal(0, 1), rng.uniform(0.01, 0.5), 5))
        lowest, low, value, high, highest = np.exp(five) if of.log else 20 * five
        narrow, wide = (of.verdict(Interval(value, *e)) for e in [(low, high), (lowest, highest)])
        seen.add((narrow == "reproduced", wide == "reproduced"))
    assert seen == {(True, True), (True, False), (False, False)}


def test_a_median_needs_six_seeds_for_a_verdict():
    median = replace(HALVED, summary="median")
    assert judge(median, [0.5, 0.51, 0.49, 0.5, 0.5], {})["verdict"] == "inconclusive"
    assert judge(median, [0.5, 0.51, 0.49, 0.5, 0.5, 0.5], {})["verdict"] == "reproduced"


def test_only_a_printed_value_is_said_to_be_the_papers():
    said = {
        source: target(judge(replace(HALVED, value_from=source), [0.4, 0.5], {}))
        for source in ["paper", "derived", "ours"]
    }
    assert said == {
        "paper": "The paper has 0.5.",
        "derived": "The paper's figures imply 0.5.",
        "ours": "The paper gives no number, so we test against 0.5.",
    }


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
    with pytest.raises(ValueError, match="give log=False"):
        claim(paper_value=7, null=0)


def test_the_rule_in_words_is_the_rule_that_judges():
    lower = claim(null=1, side="below", tolerance=0.1)
    assert lower.rule == "interval below 1; failing that, inconclusive if it reaches 0.9"
    assert lower.verdict(Interval(0.97, 0.95, 0.99)) == "reproduced"
    assert lower.verdict(Interval(0.97, 0.89, 1.05)) == "inconclusive"
    assert lower.verdict(Interval(0.97, 0.91, 1.05)) == "not reproduced"
    assert GAP.rule == "interval within 15 to 25"
    assert HALVED.rule == "interval within 0.42 to 0.595"
    assert LARGE_GAP.rule == "interval above 20"
    assert LARGE_GAP.verdict(Interval(30, 20.1, 90)) == "reproduced"
    assert LARGE_GAP.verdict(Interval(30, 19.9, 90)) == "direction only"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"side": "greater"}, "side must be 'above', 'below' or None, not 'greater'"),
        ({"side": "Above"}, "side must be"),
        ({"summary": "average"}, "summary must be 'mean' or 'median'"),
        ({"value_from": "mine"}, "value_from must be"),
        ({"log": "no"}, "log must be True or False"),
        ({"or_more": "false"}, "or_more must be"),
        ({"tolerance": -0.1}, "a tolerance of 0 or more"),
        ({"paper_value": np.nan}, "finite values"),
        ({"paper_value": 1}, "claims its own null"),
        ({"paper_value": 0.5}, "does not lie above the null"),
        ({"paper_value": 2, "null": None}, "needs a null"),
        ({"paper_value": 2, "null": None, "side": None, "or_more": True}, "needs a null"),
    ],
)
def test_an_argument_that_would_be_misread_or_ignored_is_refused(fields, message):
    with pytest.raises(ValueError, match=message):
        replace(SOME_GROWTH, **fields)


def test_judging_refuses_a_misspelt_requirement_and_a_table_of_samples():
    with pytest.raises(ValueError, match=r"requires 'epoch', .* Did you mean 'epochs'"):
        judge(replace(HALVED, requires={"epoch": 3}), [0.4, 0.5], {"epochs": 3})
    with pytest.raises(ValueError, match="one sample per seed"):
        judge(HALVED, [[0.4, 0.5], [0.4, 0.6]], {})
