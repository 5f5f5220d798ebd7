from itertools import product

import pandas as pd
import pytest

from gridqml.report import Interval, median_interval

CLASSICAL, QUANTUM = "Classical network", "Quantum features"
BELOW, ACROSS, ABOVE = Interval(0.5, 0.4, 0.9), Interval(0.5, 0.4, 1.1), Interval(2, 1.1, 3)


AHEAD, UNCLEAR, BEHIND = Interval(38, 28, 42), Interval(-1, -2, 0), Interval(-4, -6, -2)


@pytest.mark.parametrize(
    ("gap", "fair", "words"),
    [
        (AHEAD, UNCLEAR, "beat its classical network, but do not clearly beat the best"),
        (AHEAD, AHEAD, "beat its classical network, and beat the best"),
        (AHEAD, BEHIND, "beat its classical network, but lose to the best"),
        (UNCLEAR, BEHIND, "do not clearly beat its classical network, and lose to the best"),
    ],
)
def test_the_conclusion_follows_both_leads(chapter, gap, fair, words):
    assert f"quantum features {words}" in chapter(12).answer(gap, fair, {})


def test_only_clear_leads_elsewhere_are_named(chapter):
    answer = chapter(12).answer
    text = answer(AHEAD, UNCLEAR, {"here": AHEAD, "there": UNCLEAR, "far": Interval(1.5, 1, 2)})
    assert "38 percentage points above the network's" in text and "1 below the best" in text
    assert "do lead that learner clearly here (+38) and far (+1.5)." in text
    assert "no clear lead over that learner" in answer(AHEAD, UNCLEAR, {"there": BEHIND})


def test_the_gaps_the_trend_and_the_leads(chapter):
    ours = chapter(
        12, CLASSICAL=CLASSICAL, QUANTUM=QUANTUM, typical=lambda v: median_interval(v, False)
    )
    accuracy = {CLASSICAL: {5: 0.8, 2.5: 0.7, 1: 0.6}, QUANTUM: {5: 0.87, 2.5: 0.9, 1: 0.91}}
    rows = pd.DataFrame(
        {
            "seed": seed,
            "model": model,
            "wavelength": w,
            "time": 1,
            "unseen": False,
            "accuracy": a + fold,
        }
        for model, by_wavelength in accuracy.items()
        for (w, a), seed, fold in product(by_wavelength.items(), range(6), [-0.02, 0.02])
    )
    found = [values[0] for values in ours.statistics(ours.accuracies(rows))]
    assert found == pytest.approx([7, 20, 31, 24, 4])

    rival = rows[rows.model == CLASSICAL].assign(model="rival")
    unseen = pd.concat([rows, rival.assign(accuracy=0.5)]).assign(unseen=True)
    longer = pd.concat([rows, rival.assign(accuracy=1.0)]).assign(unseen=True, time=10)
    everyone = pd.concat([rows, rival, unseen, longer])
    assert ours.lead(everyone, "rival", False, wavelength=5).value == pytest.approx(7)
    assert ours.lead(everyone, "rival", True).value == pytest.approx(41)
    assert ours.lead(everyone, "rival", True, time=10).value == pytest.approx(-9)


def test_what_is_said_of_the_gap(chapter):
    ours = chapter(12)
    text = ours.explain_gap(pd.Series([53.3, 53.3]), pd.Series([93.0, 93.0]))
    assert "paper's by 30.0 (" in text and "and by 2.00 (" in text and "would be 9.70 (" in text
    unclear, behind = Interval(2, -1, 5), Interval(-3, -5, -1)
    assert ours.what_survives({1: unclear, 3: ABOVE, 10: ABOVE}).endswith("at $t$ = 3 and 10.")
    assert "no clear lead" in ours.what_survives({1: unclear, 3: behind})
