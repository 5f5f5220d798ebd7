"""Chapter 12's statistics, its splits, its wording and its exercises."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

from gridqml.notebook import Results
from gridqml.quantum import QuantumFeatures
from gridqml.trial import Task

CLASSICAL, QUANTUM, BEST = "Classical network", "Quantum features", "Best classical"
AHEAD = np.array([2.0, 36, 38, 39, 41, 42])
UNCLEAR = np.array([-9.0, -3, -2, -2, 0, 30])
BEHIND = np.array([-30.0, -8, -7, -5, -3, -2])
CIRCUITS = ["its time 1% off", "only its layout known", "another layout"]


@pytest.fixture
def results(method):
    """Six seeds with these leads. They are skewed, so that no two summaries agree."""
    seed_leads, quantum = method(12).seed_leads, np.array([97.0, 81, 95, 88, 93, 90])

    def make(tuned=AHEAD / 10, unseen=UNCLEAR, longer=AHEAD / 2, others=(BEHIND,) * 3):
        contests = {(False, 1, 1): UNCLEAR, (True, 1, 1): unseen, (True, 5, 1): unseen}
        everyone = pd.DataFrame(
            (*contest, model, seed, percent, percent / 100)
            for contest, lead in (contests | {(True, 1, 10): longer}).items()
            for model, behind in {CLASSICAL: AHEAD, QUANTUM: 0, BEST: lead}.items()
            for seed, percent in enumerate(quantum - behind)
        ).set_axis(["unseen", "wavelength", "time", "model", "seed", "percent", "accuracy"], axis=1)
        swapped = pd.concat(
            pd.DataFrame({"seed": range(6), "circuit": name, "lead": lead})
            for name, lead in zip(CIRCUITS, others, strict=True)
        )
        accuracy = pd.DataFrame({(CLASSICAL, 1): quantum - AHEAD, (QUANTUM, 1): quantum})
        found = {"everyone": everyone, "leads": seed_leads(everyone), "swapped": swapped}
        found["tuned"] = pd.DataFrame({"seed": range(6), "lead": tuned})
        return Results(changed="", yours=[], longest=10, accuracy=accuracy, **found)

    return make


@pytest.mark.parametrize(
    ("tuned", "size", "outcome"),
    [
        (AHEAD / 10, "3.85 points above", "a clear lead"),
        (UNCLEAR, "2 points below", "no clear difference"),
        (BEHIND, "6 points below", "a clear loss"),
    ],
)
def test_the_conclusion_follows_the_tuned_lead(page, shown, results, tuned, size, outcome):
    page("detection").answer(results(tuned))
    assert f"{size} a vote of three classical learners, which is {outcome}.**" in shown[0]


@pytest.mark.parametrize(
    ("tuned", "span"),
    [(UNCLEAR, "−9 to 30"), (AHEAD - 2, "0 to 40"), (AHEAD, ""), (BEHIND, ""), (0 * AHEAD, "")],
)
def test_an_unclear_lead_comes_with_its_interval(page, shown, results, tuned, span):
    page("detection").answer(results(tuned))
    assert ("no proof of a tie" in shown[0]) == bool(span)
    assert not span or f"over 6 seeds, the lead's 95% interval runs from {span} points." in shown[0]


def test_a_lead_is_over_the_best_learner_of_the_same_contest_and_seed(method, results):
    scores = pd.DataFrame({"seed": [1, 1, 0], "time": [1.0, 10.0, 1.0], "accuracy": 0.9})
    found = method(12).lead_over_best(scores.assign(unseen=True, wavelength=1.0), results())
    assert list(found) == pytest.approx([90 - (81 + 3), 90 - (81 - 18), 90 - (97 + 9)])


def test_the_majority_decides_each_sample_however_sure_the_minority_is(method):
    scores = np.array([[9, -9, 1, -1], [-1, 1, 1, -1], [-1, 1, -9, -1]])
    voters = pd.DataFrame({"scores": list(scores), "truth": [np.array([0, 1, 1, 1])] * 3})
    assert method(12).vote(voters) == 0.75


def test_the_sentences_quote_what_their_figures_draw(page, shown, results, undrawn):
    ours, found = page("detection"), results(others=[BEHIND, AHEAD / 5, UNCLEAR])
    ours.headline(found)
    ours.answer(found)
    assert "38.5 points above its classical network" in shown[-1]
    assert "place, the features score 2 points below the best of six" in shown[-1]
    assert "labels anew, a network that is given that circuit scores 19.2 points above" in shown[-1]
    assert "7.7 points above that learner if it knows only" in shown[-1]
    assert "and 6 points below it if it is handed a time that is 1% off" in shown[-1]
    assert {*undrawn(shown[-1]), *undrawn(ours.with_other_circuits(found))} <= {"25", "10", "1"}
    ours.longer_evolution(found)
    assert "has a clear lead" in shown[-1] and set(undrawn(shown[-1])) <= {"10"}


@pytest.mark.parametrize(
    ("longer", "others", "words"),
    [
        (AHEAD, [BEHIND, UNCLEAR, BEHIND], "none of these other circuits keeps the lead clear"),
        (
            AHEAD,
            [BEHIND, AHEAD, UNCLEAR],
            "stays clear with only its layout known, but not with the rest.",
        ),
        (AHEAD, [AHEAD] * 3, "clear with each of these circuits"),
        (UNCLEAR, [BEHIND] * 3, "even the labels' own circuit gives no clear lead"),
    ],
)
def test_what_the_other_circuits_mean(page, results, longer, others, words):
    assert words in page("detection").with_other_circuits(results(longer=longer, others=others))


def test_only_clear_leads_are_named(page, shown, results):
    page("detection").fair_gap(results(unseen=AHEAD))
    assert shown[-1].endswith("learner at λ = 1 on unseen time and at λ = 5 on unseen time.")
    page("detection").fair_gap(results(unseen=BEHIND))
    assert "no clear lead" in shown[-1]


def test_the_scan_finds_a_known_time_from_the_training_rows_alone(method):
    rng, scan_time = np.random.default_rng(0), method(12).scan_time
    rows = np.c_[np.linspace(-10, 10, 250), rng.normal(0, 0.3, 250)]
    height = QuantumFeatures(seed=0, time=0.83)(rows)[:, 2]
    task = Task(rows, 1 * (height > np.median(height)), range(200), range(200, 250), seed=0)
    found = scan_time(QuantumFeatures(seed=1), task, most=1.2)
    # Labels that repeat with one period also repeat with twice that, which half the time gives.
    assert found.seed == 1 and min(abs(found.time * np.array([1, 2]) - 0.83)) < 0.01
    spoilt = replace(task, labels=task.labels ^ (np.arange(250) >= 200))
    assert scan_time(QuantumFeatures(seed=1), spoilt, most=1.2) == found


def test_the_gaps_the_trend_and_the_leads(method):
    ours = method(12)
    accuracy = {CLASSICAL: {5: 0.8, 2.5: 0.7, 1: 0.6}, QUANTUM: {5: 0.87, 2.5: 0.9, 1: 0.91}}
    rows = pd.DataFrame(
        {"seed": seed, "model": model, "wavelength": w, "accuracy": a + fold}
        for model, by_wavelength in accuracy.items()
        for (w, a), seed, fold in product(by_wavelength.items(), range(6), [-0.02, 0.02])
    ).assign(time=1, unseen=False)
    found = {name: values[0] for name, values in ours.statistics(ours.accuracies(rows)).items()}
    gaps = {"fdi-gap-5": 7, "fdi-gap-2.5": 20, "fdi-gap-1": 31}
    assert found == pytest.approx(gaps | {"fdi-trend": 24, "fdi-stable": 4})

    rival = rows[rows.model == CLASSICAL].assign(model="rival")
    unseen = pd.concat([rows, rival.assign(accuracy=0.5)]).assign(unseen=True)
    longer = pd.concat([rows, rival.assign(accuracy=1.0)]).assign(unseen=True, time=10)
    leads = ours.seed_leads(pd.concat([rows, rival, unseen, longer]))["rival"]
    assert list(leads[False, 5, 1]) == pytest.approx([7] * 6)
    assert list(leads[True, 1, 1]) == pytest.approx([41] * 6)
    assert list(leads[True, 1, 10]) == pytest.approx([-9] * 6)


def test_unseen_time_is_one_stretch(method):
    ours = method(12)
    puzzles = [ours.Puzzle(np.zeros((100, 2)), np.arange(100) % 2, seed, {}) for seed in range(5)]
    for task in ours.unseen_time(puzzles, folds=10):
        assert len(task.test) == 10 and np.ptp(task.test) == 9
        assert sorted([*task.train, *task.test]) == list(range(100))


def test_the_tables_and_the_verdict_give_one_accuracy(page, shown, results):
    ours, classical = page("detection"), pd.Series([48.0, 49, 50, 52, 53, 90])
    accuracy = pd.concat({(CLASSICAL, 5): classical, (QUANTUM, 5): 93 + 0 * classical}, axis=1)
    scores = pd.DataFrame(dict.fromkeys(ours.METRICS, classical / 100)).reset_index(names="seed")
    folded = pd.concat(scores.assign(wavelength=w, model=CLASSICAL, fold=0) for w in ours.PRINTED)
    found = Results({"folds": 10, "evaluations": 1}, folded=folded, accuracy=accuracy)
    ours.papers_tables(found)
    assert "| 0.510 |" in shown[0]
    leads = Results(leads=results().leads, tuned=results().tuned)
    assert "scores 51.0% (" in ours.note("fdi-gap-5", found | leads)
    text = ours.both_sides(classical, accuracy[QUANTUM][5])
    assert (
        "network scores 51.0% (" in text and "paper's 83.3%" in text and "would be 9.70 (" in text
    )


def test_wrong_answers_get_a_hint(page, shown):
    ours, rows = page("detection"), np.linspace(0, 1, 8).reshape(4, 2)
    ours.check_precision(0.91)
    ours.check_median(np.array([40.0, 30, 50]), 40, 40)
    task = Task(rows, np.array([0, 1, 0, 1]), [0, 1], [2, 3], seed=0)
    ours.check_wrong_clock(Results(task=task, features=QuantumFeatures()(rows)))
    assert len(shown) == 3
    assert all("Not yet" in text and "kind of answer" not in text for text in shown)


def test_an_edited_device_is_no_longer_the_papers(method):
    ours, rows = method(12), np.random.default_rng(0).normal(size=(5, 2))
    notebook = ours.is_papers.__globals__
    notebook["device"] = "cpu"
    assert ours.is_papers(rows)
    notebook["make_device"] = lambda seed, time: ours.make_device(seed, 3 * time)
    assert not ours.is_papers(rows)
