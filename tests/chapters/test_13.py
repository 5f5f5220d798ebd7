import numpy as np
import pandas as pd
import pytest

MODELS = pd.DataFrame(
    {"worst_pu": [0.01, 0.001, 0.001, 0.0005], "missed": [0, 3, 0, 0], "seconds": [1, 2, 4, 8]},
    ["Rough", "Misses", "Good", "Slow"],
)
MODELS["seconds"] *= 1e-6


@pytest.mark.parametrize(
    ("models", "solver", "tolerance", "choice", "reason"),
    [
        (MODELS, 1e-4, 0.002, "Good", "25 times as fast, which saves 96 s in a million cases"),
        (MODELS, 8e-5, 0.0008, "Slow", "10 times as fast"),
        (MODELS, 11e-6, 0.002, "Exact solver", "The fastest accurate one takes 4 s"),
        (MODELS[:2], 1e-4, 0.002, "Exact solver", "misses 3 of 1,200 violations"),
        (MODELS, 1e-4, 1e-4, "Exact solver", "The closest is out by 0.0005 pu"),
    ],
)
def test_the_rule_gives_one_answer_and_its_reason(
    chapter, models, solver, tolerance, choice, reason
):
    ours = chapter(13)
    assert ours.decide(models, solver, tolerance, 3) == choice
    text = ours.what_to_use(choice, models, solver, tolerance, 3, 1200)
    assert reason in text and ("Keep the exact solver" in text) == (choice == "Exact solver")


def test_where_a_model_holds_and_fails(chapter):
    errors = pd.Series({"Test rows": 0.001, "Heavier loads": 0.0341, "One tap step": 0.015})
    assert chapter(13).where_it_holds(errors, 0.002) == (
        "is within the tolerance for ordinary conditions, and fails for heavier loads (0.034 pu) "
        "and one tap step (0.015 pu)"
    )


def test_the_cost_on_hardware(chapter):
    ours = chapter(13, shots=1000, shot_seconds=1e-3, price_per_hour=50)
    assert ours.on_hardware(7200) == "7.2 million shots, 2 hours and 100 in money"


@pytest.mark.parametrize(
    ("validation", "test", "answer"),
    [
        ([3, 2, 1], [3, 2, 1], "a quantum model beats the best classical one"),
        ([1, 2, 3], [1, 2, 3], "the best classical model beats every quantum one"),
        ([1, 2, 1.001], [1, 2, 1.001], "neither side wins"),
        ([3, 2, 1], [0.5, 2, 1], "neither side wins"),  # validation picked the wrong rival
    ],
)
def test_the_fair_trials_answer(chapter, validation, test, answer):
    sides = {"A": "classical", "B": "classical", "Q": "quantum", "Twin": "ablation"}
    noise = np.exp(np.random.default_rng(0).normal(0, 0.05, (8, 4)))
    error = pd.DataFrame(noise * [*test, 0.1], columns=list(sides))
    scores = pd.DataFrame({"model": list(sides), "side": sides.values()})
    ours = chapter(
        13,
        "duel = interval(",
        "neither side wins",
        scores=scores.assign(validation_error=[*validation, 0.1]),
        error=error,
        profiles=None,
    )
    assert f"**On this grid {answer}.**" in ours.said[0]
