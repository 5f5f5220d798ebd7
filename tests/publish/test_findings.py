"""The findings and the first page's answer, on made-up results whose answers are known."""

from pathlib import Path

import pytest
import yaml

from gridqml.publish import BookError
from gridqml.publish.answer import picture_rows, write_answer, write_decision, write_picture
from gridqml.publish.findings import (
    INCOMPLETE,
    REFERENCE_DIFFERS,
    UNJUDGED,
    group,
    tally,
    with_reference,
)
from gridqml.report import Claim, Interval, judge

LISTED = yaml.safe_load((Path(__file__).parents[2] / "book/families.yml").read_bytes())
HEADLINES = yaml.safe_load((Path(__file__).parents[2] / "book/headlines.yml").read_bytes())
HALF, EVEN, DOUBLE = (0.5, 0.4, 0.6), (1, 0.8, 1.2), (2, 1.5, 3)
LOSS, NONE, SMALL, LARGE = (-5, -8, -2), (1, -2, 4), (5, 2, 8), (35, 30, 40)
ALONE, BOTH = "only the quantum models tuned", "all tuned with equal budgets"
DEEPER = "deeper QNN ÷ tuned NN"
NEAR, FAR = (f"the same on unseen time, t = {time}" for time in (1, 10))
TUNED = "on unseen time, with both sides tuned"


def record(name, family, default, others=None, **fields):
    claim = Claim(name, "", "", "", 0.5, 1, family=family, **fields)
    controls = {name: Interval(*three) for name, three in (others or {}).items()}
    return judge(claim, [0.5, 0.5], {"epochs": 3}, controls=controls) | Interval(*default)._asdict()


def finding(*claims):
    return group(LISTED, claims)[0].finding


def details(*claims):
    return group(LISTED, claims)[0].details


@pytest.mark.parametrize(
    ("papers", "alone", "both", "answer"),
    [
        (HALF, HALF, HALF, "Yes:"),
        (DOUBLE, HALF, HALF, "When both are tuned:"),
        (HALF, HALF, EVEN, "Only until the classical one is tuned:"),
        (EVEN, HALF, DOUBLE, "Only if the hybrid alone is tuned:"),
        (EVEN, EVEN, DOUBLE, "No:"),
        (DOUBLE, EVEN, EVEN, "Not clearly:"),
    ],
)
def test_the_hybrids_answer(papers, alone, both, answer):
    claim = record("pf-test-qcnn", "hybrid", papers, {ALONE: alone, BOTH: both})
    assert finding(claim).startswith(f"{answer} with both tuned, its squared error is {both[0]} ")
    assert f"{Interval(*papers)} at the paper's settings, {Interval(*alone)} with" in details(claim)


@pytest.mark.parametrize(
    ("papers", "both", "deeper", "answer"),
    [
        (DOUBLE, DOUBLE, DOUBLE, "No:"),
        (DOUBLE, DOUBLE, EVEN, "Not with the paper's circuit:"),
        (HALF, HALF, HALF, "Yes:"),
        (DOUBLE, HALF, HALF, "Not clearly:"),
    ],
)
def test_the_pure_quantum_networks_answer(papers, both, deeper, answer):
    claim = record("pf-test-qnn", "pure-quantum", papers, {BOTH: both, DEEPER: deeper})
    assert finding(claim).startswith(answer)


@pytest.mark.parametrize(
    ("ratio", "answer"),
    [(HALF, "Yes:"), ((0.95, 0.94, 0.97), "Slightly:"), (EVEN, "Not clearly:"), (DOUBLE, "No:")],
)
def test_robustness_is_judged_where_both_networks_learn(ratio, answer):
    others = {
        "where both learn": ratio,
        "the QCNN's growth there": SMALL,
        "the NN's growth there": LARGE,
    }
    text = finding(record("pf-robust-qcnn", "robustness", HALF, others))
    assert text.startswith(answer) and "by +400%, and the classical network's by +3400%" in text


@pytest.mark.parametrize(
    ("ratio", "answer"), [(HALF, "It beats"), (EVEN, "It ties"), (DOUBLE, "No:")]
)
def test_the_classical_networks_answer(ratio, answer):
    nn = record("pf-linear-worst", "classical", EVEN, {"NN ÷ Huber regression": ratio})
    hybrid = record("pf-test-qcnn", "", EVEN, {"tuned QCNN ÷ Huber regression": LARGE})
    assert finding(nn, hybrid).startswith(answer) and "tuned, it is 35.0 (" in details(nn, hybrid)


@pytest.mark.parametrize(
    ("gap", "fair", "answer"),
    [
        (NONE, NONE, "Not clearly:"),
        (LARGE, NONE, "Mostly against"),
        (LARGE, SMALL, "Yes, but mostly"),
        (LARGE, LARGE, "Yes:"),
    ],
)
def test_the_detection_gaps_answer(gap, fair, answer):
    claim = record("fdi-gap-1", "detection-gap", gap, {NEAR: NONE, TUNED: fair, FAR: LOSS})
    assert finding(claim).startswith(answer) and f"and {fair[0]} on a vote" in finding(claim)
    assert f"becomes {Interval(*LOSS)} if" in details(claim) and "labels anew" in details(claim)


@pytest.mark.parametrize(
    ("added", "words"), [(LOSS, "narrow it"), (NONE, "have no clear effect"), (SMALL, "widen it")]
)
def test_what_evolution_is_said_to_do(added, words):
    others = {"what evolution adds to the gap": added, "a ridge of 1.1, no evolution": LARGE}
    assert words in finding(record("fdi-trend", "waveforms", NONE, others))


def test_an_answer_says_when_it_lacks_results_or_the_papers_settings():
    assert finding(record("pf-test-qnn", "pure-quantum", HALF)) == INCOMPLETE
    short = record(
        "pf-test-qnn", "pure-quantum", HALF, {BOTH: HALF, DEEPER: HALF}, requires={"epochs": 1000}
    )
    assert finding(short).startswith(UNJUDGED)
    with pytest.raises(BookError, match=r"families\.yml: the finding of mine"):
        group(
            [{"family": "mine", "question": "?", "finding": "{% if"}], [record("a", "mine", HALF)]
        )


def headline_claims(hybrid, quantum, detector, longer=SMALL, **fields):
    others = {BOTH: hybrid, "tuned QCNN ÷ Huber regression": (10.7, 8, 12)}
    return [
        record("pf-test-qcnn", "", HALF, others, **fields),
        record("pf-test-qnn", "", HALF, {BOTH: quantum}),
        record("fdi-gap-1", "", LARGE, {NEAR: NONE, TUNED: detector, FAR: longer}),
    ]


@pytest.mark.parametrize(
    ("outcomes", "lead", "hybrid", "detector"),
    [
        ((HALF, HALF, SMALL), "Yes,", "so it wins", "beat"),
        ((EVEN, HALF, LOSS), "In some", "a gap that may be chance", "lose to"),
        ((DOUBLE, EVEN, SMALL), "Not in our tests, except", "so it loses", "beat"),
        ((DOUBLE, DOUBLE, NONE), "Not in our tests, except", "so it loses", "do not clearly beat"),
        (
            (DOUBLE, DOUBLE, NONE, NONE),
            "Not in our tests, once",
            "so it loses",
            "do not clearly beat",
        ),
    ],
)
def test_the_first_pages_answer_follows_the_intervals(outcomes, lead, hybrid, detector):
    text = write_answer(HEADLINES, headline_claims(*outcomes))
    assert text.startswith(f'<div class="answer">\n\n**{lead}') and INCOMPLETE not in text
    assert f"{outcomes[0][0]} times the squared error of its classical network, {hybrid}." in text
    assert f"they {detector} a vote" in text and "hybrid loses to a linear fit" in text
    assert ("labels are made anew" in text) == (len(outcomes) == 3 and detector != "beat")


def test_the_first_page_adds_only_the_sentences_that_the_reference_words_differently():
    ours = headline_claims(EVEN, DOUBLE, NONE)
    moved = headline_claims((1.4, 0.9, 2), DOUBLE, (-0.5, -1, 1))
    assert write_answer(HEADLINES, ours, moved) == write_answer(HEADLINES, ours)
    text = write_answer(HEADLINES, ours, headline_claims(DOUBLE, DOUBLE, NONE))
    before, after = text.split(REFERENCE_DIFFERS)
    assert "a gap that may be chance" in before and "so it loses" in after
    assert "linear fit" not in after

    ours, other = (
        record("pf-test-qcnn", "hybrid", EVEN, {ALONE: EVEN, BOTH: b}) for b in (EVEN, DOUBLE)
    )
    text = group(LISTED, [ours], [other])[0].finding
    assert text.startswith("Not clearly:") and f"*{REFERENCE_DIFFERS}* “No: " in text
    assert group(LISTED, [ours], [])[0].finding == finding(ours)
    assert with_reference("It takes 1,200 s.", "It takes 3.1e−5 s.") == "It takes 1,200 s."


def test_the_last_page_opens_by_whether_any_chapter_found_a_win():
    findings = {name: {"quantum_wins": False} for name in ["13_fair_trial", "14_recordings"]}
    assert "**Do not use quantum methods" in write_decision(findings)
    text = write_decision(findings | {"14_recordings": {"quantum_wins": True}})
    assert "Do not" not in text and "14_recordings.ipynb" in text and "13" not in text
    assert write_decision({}) == INCOMPLETE


def test_the_first_page_answers_and_draws_what_the_build_has():
    claims = headline_claims(HALF, HALF, SMALL, requires={"epochs": 1000})
    assert f"{UNJUDGED} **Yes" in write_answer(HEADLINES, claims)
    part = write_answer(HEADLINES, claims[:2])
    assert "hybrid" in part and INCOMPLETE in part and "**" not in part and "features" not in part
    rows = picture_rows(HEADLINES, claims[:2])
    assert list(rows.comparison[1:]) == ["Ours, at the paper's settings", "Both tuned"]
    assert list(rows.paper) == [True, False, False] and rows.lower_wins.all()
    assert tuple(rows.iloc[2][["value", "low", "high"]]) == HALF
    assert write_answer(HEADLINES, []).count(INCOMPLETE) == 1
    assert write_picture(picture_rows(HEADLINES, []), 500) == write_answer([], claims) == ""


def test_a_claim_of_no_listed_family_is_kept():
    (family,) = group(LISTED, [record("mine", "", HALF)])
    assert family.question == "Other claims" and family.claims[0]["id"] == "mine"


def test_uninformative_claims_are_counted_apart():
    claims = [record("a", "", HALF), record("b", "", HALF, uninformative="It always holds.")]
    assert tally(claims).startswith(
        "Claims tested: 2. Not informative, and left out of these counts: 1. "
        "Under our default reading: 1 reproduced."
    )
