"""Chapter 12's statistics, its splits, its wording and its exercises."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from gridqml.notebook import Results
from gridqml.quantum import QuantumFeatures
from gridqml.report import Interval
from gridqml.trial import Task

CLASSICAL, QUANTUM, BEST = "Classical network", "Quantum features", "Best classical"
AHEAD, UNCLEAR, BEHIND = Interval(38, 28, 42), Interval(-1, -2, 0), Interval(-4, -6, -2)


def results(gap, fair, elsewhere=None):
    """Six seeds with this gap, and the leads over the best learner by wavelength and time."""
    quantum = 50 + np.array([gap.low, *[gap.value] * 4, gap.high])
    accuracy = pd.DataFrame({(CLASSICAL, 1): 50, (QUANTUM, 1): quantum})
    leads = {(False, *at): lead for at, lead in ({(1, 1): fair} | (elsewhere or {})).items()}
    leads[True, 1, 1] = AHEAD  # on unseen time, of which the answer says nothing
    return Results(
        changed="", accuracy=accuracy, leads=pd.Series(leads).sort_index().to_frame(BEST)
    )


@pytest.mark.parametrize(
    ("gap", "fair", "words"),
    [
        (AHEAD, UNCLEAR, "beat its classical network, but do not clearly beat the best"),
        (AHEAD, AHEAD, "beat its classical network, and beat the best"),
        (AHEAD, BEHIND, "beat its classical network, but lose to the best"),
        (UNCLEAR, BEHIND, "do not clearly beat its classical network, and lose to the best"),
    ],
)
def test_the_conclusion_follows_both_leads(page, shown, gap, fair, words):
    page("detection").answer(results(gap, fair))
    assert f"quantum features {words}" in shown[0]


def test_only_clear_leads_elsewhere_are_named(page, shown):
    answer = page("detection").answer
    answer(results(AHEAD, UNCLEAR, {(5, 1): AHEAD, (1, 3): UNCLEAR, (1, 10): Interval(1.5, 1, 2)}))
    answer(results(AHEAD, Interval(0, -1, 1), {(5, 1): BEHIND}))
    some, none = shown
    assert "38 percentage points above the network's" in some
    assert "1 percentage point below the best" in some and "level with the best" in none
    places = (
        "at a wavelength of 5 (+38) and on labels from a circuit that runs 10 times as long (+1.5)."
    )
    assert f"do lead that learner clearly {places}" in some
    assert "no clear lead over that learner" in none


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
    leads = ours.median_leads(pd.concat([rows, rival, unseen, longer]))["rival"]
    assert leads[False, 5, 1].value == pytest.approx(7)
    assert leads[True, 1, 1].value == pytest.approx(41)
    assert leads[True, 1, 10].value == pytest.approx(-9)


def test_unseen_time_is_one_stretch(method):
    ours = method(12)
    puzzles = [ours.Puzzle(np.zeros((100, 2)), np.arange(100) % 2, seed, {}) for seed in range(5)]
    for task in ours.unseen_time(puzzles, folds=10):
        assert len(task.test) == 10 and np.ptp(task.test) == 9
        assert sorted([*task.train, *task.test]) == list(range(100))


def test_what_is_said_of_the_gap(page):
    ours = page("detection")
    text = ours.both_sides(pd.Series([53.3, 53.3]), pd.Series([93.0, 93.0]))
    assert "network scores 53.3 (" in text and "paper's 83.3%" in text and "would be 9.70 (" in text
    text = ours.what_survives({1: UNCLEAR, 3: AHEAD, 10: AHEAD})
    assert "a clear lead at $t$ = 3 and 10 over" in text and f"{AHEAD} points at $t$ = 3" in text
    assert "no clear lead" in ours.what_survives({1: UNCLEAR, 3: BEHIND})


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
