import pandas as pd
import pytest

MODELS = pd.DataFrame(
    {"worst_pu": [0.01, 0.001, 0.001, 0.0005], "missed": [0, 3, 0, 0], "seconds": [1, 2, 4, 8]},
    ["Rough", "Misses", "Good", "Slow"],
)


@pytest.mark.parametrize(
    ("models", "solver", "tolerance", "choice", "reason"),
    [
        (MODELS, 100, 0.002, "Good", "25 times as fast, with a worst error of 0.001 pu"),
        (MODELS, 100, 0.0008, "Slow", "12.5 times as fast"),
        (MODELS, 11, 0.002, "Exact solver", "The fastest that is accurate enough"),
        (MODELS[:2], 100, 0.002, "Exact solver", "misses violations, at best 3"),
        (MODELS, 100, 1e-4, "Exact solver", "the closest is out by 0.0005 pu"),
    ],
)
def test_the_rule_gives_one_answer_and_its_reason(
    chapter, models, solver, tolerance, choice, reason
):
    ours = chapter(13)
    assert ours.decide(models, solver, tolerance, 3) == choice
    text = ours.what_to_use(choice, models, solver, tolerance, 3)
    assert reason in text and ("Keep the exact solver" in text) == (choice == "Exact solver")


def test_a_model_holds_only_where_it_is_accurate_and_misses_nothing(chapter):
    text = chapter(13).where_it_holds(MODELS.worst_pu, MODELS.missed, 0.002)
    assert text == (
        "is within the tolerance for misses, good and slow, but misses violations there (3). "
        "It fails for rough (0.01 pu)"
    )


def test_the_cost_on_hardware(chapter):
    ours = chapter(13, shots=1000, shot_seconds=1e-3, price_per_hour=50)
    assert ours.on_hardware(7200) == "7.2 million shots and 2 hours, and cost 100"
