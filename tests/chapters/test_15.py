"""Chapter 15's answer, its attack and its exercises."""

import numpy as np
import pandas as pd
import pytest

from gridqml.grid import Attacker, load_grid
from gridqml.notebook import Results

NAMES = ["Residual test", "RBF SVM", "Projected kernel", "Fidelity kernel", "<mine>"]


def results(sizes):
    rows = [
        (name, seed, size, mean + shift)
        for size, means in sizes.items()
        for name, mean in zip(NAMES, means, strict=True)
        for seed, shift in enumerate([-3, -1, 1, 3])
    ]
    scores = pd.DataFrame(rows, columns=["model", "seed", "size", "caught"])
    return Results({"false_alarms": 0.05}, scores=scores)


@pytest.fixture(scope="module")
def system():
    return load_grid("case14")


def test_the_answer_follows_each_size(page, shown):
    sizes = {1: [5, 5, 5, 5, 5], 4: [5, 50, 50, 50, 9], 8: [5, 80, 79, 79, 90]}
    page("stealthy_attacks").answer(results(sizes))
    (text,) = shown
    assert "\n**A classical learner catches" in text and "neither quantum kernel" in text
    assert "catches 80% of the attacks and the check 5%" in text
    assert "ahead of the check at sizes 4 and 8." in text
    assert "is a tie at sizes 1 and 4, and goes to *\\<mine\\>* at size 8.\n" in text


def test_quantum_kernels_that_tie_only_with_each_other_have_won(page, shown):
    page("stealthy_attacks").answer(results({2: [5, 5, 30, 30, 5]}))
    (text,) = shown
    assert "does not clearly beat the control room's check" in text and "ahead" not in text
    assert "only quantum kernels hold first place at size 2." in text


def test_the_attack_in_view_is_the_librarys_and_the_one_that_runs(method, system):
    ours, attacker = method(15), Attacker(system)
    z, labels = ours.history(attacker, ours.stealthy, 20, 8, seed=1)
    theirs = attacker.history(20, 8, ours.Stream.SNAPSHOTS.rng(1))
    np.testing.assert_allclose(z, theirs[0])
    assert (labels == theirs[1]).all()
    untouched, _ = ours.history(attacker, lambda meters, z, *_: z, 20, 8, seed=1)
    assert ((abs(z - untouched).max(axis=1) > 1e-9) == labels).all()


def test_wrong_answers_get_a_hint(page, shown, system):
    stealthy, tried = page("stealthy_attacks"), results({8: [5, 80, 79, 79, 90]})
    meters = Attacker(system).meters
    stealthy.check_meter_count(1, meters)
    for changes in np.zeros(72), np.full(72, 9):
        stealthy.check_secured_meter(Results(changes=changes, system=system, target=3))
    stealthy.check_replay(lambda meters, z, *_: z, meters, results({8: [5] * 5}))
    stealthy.check_replay(lambda meters, z, *_: z + 1, meters, tried)
    assert len(shown) == 5 and all("Not yet" in text and "kind of" not in text for text in shown)
