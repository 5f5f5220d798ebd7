import pytest

from gridqml.report import Interval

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
