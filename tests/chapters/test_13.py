"""Chapter 13's contenders, its two rules, the wording of its answer, and its exercises."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from qiskit import QuantumCircuit

from gridqml import grid, trial
from gridqml.notebook import Results
from gridqml.quantum import FidelityKernel

MODELS = pd.DataFrame(
    {"worst_pu": [0.01, 0.001, 0.001, 0.0005], "missed": [0, 3, 0, 0], "seconds": [1, 2, 4, 8]},
    ["Rough", "Misses", "Good", "Slow"],
)
MODELS["seconds"] *= 1e-6


def test_a_script_gets_the_contenders_that_the_chapter_builds(method):
    feeder = grid.load_grid("4-bus")
    data, _ = grid.trial_rows(feeder, 0, 32, 1.1)
    ours = method(13).line_up(data, 3, "cpu", "", [])
    stock = trial.with_ablations(trial.standard_contenders(feeder, 3), width=6)

    def plain(value):
        if isinstance(value, FidelityKernel):
            value = value.feature_map.circuit
        if isinstance(value, QuantumCircuit):
            return value.count_ops()
        return value if isinstance(value, str | float | int | tuple) else type(value)

    def summary(each):
        candidates = trial.Rules(budget=3).candidates(each, 0)
        settings = [{k: plain(v) for k, v in c.get_params().items()} for c in candidates]
        return each.name, each.side, settings, each.layers and each.layers(6, 6)

    assert [*map(summary, ours)] == [*map(summary, stock)]


@pytest.mark.parametrize(
    ("offers", "solver", "tolerance", "choice", "reason"),
    [
        (MODELS, 1e-4, 0.002, "Good", "25 times as fast, which saves 96 s in a million cases"),
        (MODELS, 8e-5, 0.0008, "Slow", "10 times as fast"),
        (MODELS, 11e-6, 0.002, None, "The fastest accurate one takes 4 s"),
        (MODELS[:2], 1e-4, 0.002, None, "misses 3 of 1,200 violations"),
        (MODELS, 1e-4, 1e-4, None, "The closest is out by 0.0005 pu"),
    ],
)
def test_the_rule_gives_one_answer_and_its_reason(
    method, page, offers, solver, tolerance, choice, reason
):
    assert method(13).choose(offers, solver, tolerance, 3) == choice
    found = {"offers": offers, "choice": choice, "solver_seconds": solver, "violations": 1200}
    results = Results({"tolerance_pu": tolerance, "speed_up": 3}, contenders=[], **found)
    text = page("fair_trial").what_to_use(results)
    assert reason in text and ("Keep the exact solver" in text) == (choice is None)


def test_where_a_model_holds_and_fails(page):
    errors = pd.Series({"Test rows": 0.001, "Heavier loads": 0.0341, "One tap step": 0.015})
    assert page("fair_trial").where_it_holds(errors, 0.002) == (
        "is within the tolerance for ordinary conditions, and fails for heavier loads (0.034 pu) "
        "and one tap step (0.015 pu)"
    )


def test_the_cost_on_hardware(method, page):
    data, _ = grid.trial_rows(feeder := grid.load_grid("4-bus"), 0, 16, 1.1)
    rows = Results(first=data, test_cases=grid.sample_cases(feeder, 2, np.random.default_rng(0)))
    circuits = {"circuits_to_train": [7200, np.nan], "circuits_per_case": [72, np.nan]}
    scores = pd.DataFrame({"model": ["Q", "Silent"], "seconds_per_case": 1} | circuits)
    scored = Results(scores=scores, rules=trial.Rules(shots=1000))
    prices = {"shot_seconds": 1e-3, "price_per_hour": 50}
    costs = Results(
        prices | {"shots": 1000}, **method(13).count_costs.__wrapped__(rows, scored, **prices)
    )
    paid, silent = (
        page("fair_trial").on_hardware(costs | Results(best={"quantum": name}))
        for name in scores.model
    )
    assert "7.2 million shots and 2 hours, at a cost of 100. Each case would take 72,000" in paid
    assert silent == "*Silent* reports no count of its circuits."


@pytest.mark.parametrize(
    ("validation", "test", "too_short", "answer"),
    [
        ([3, 2, 1], [3, 2, 1], False, "a quantum model beats the best classical one"),
        ([1, 2, 3], [1, 2, 3], False, "the best classical model beats every quantum one"),
        ([1, 2, 1.001], [1, 2, 1.001], False, "neither side wins"),
        ([3, 2, 1], [0.5, 2, 1], False, "neither side wins"),  # validation picked the wrong rival
        ([3, 2, 1], [3, 2, 1], True, "the seeds share nearly all their rows"),
    ],
)
def test_the_fair_trials_answer(method, page, shown, validation, test, too_short, answer):
    sides = {"A": "classical", "B": "classical", "Q": "quantum", "Twin": "ablation"}
    noise = np.exp(np.random.default_rng(0).normal(0, 0.05, (8, 4)))
    errors = pd.DataFrame(noise * [*test, 0.1], columns=list(sides))
    scores = pd.DataFrame({"model": list(sides), "side": sides.values()})
    found = method(13).compare_sides(scores.assign(validation_error=[*validation, 0.1]), errors)
    page("fair_trial").sides(Results(errors=errors, too_short=too_short, **found))
    assert f" {answer}.**" in shown[0]


def test_wrong_answers_get_a_hint(method, page, shown):
    ours, fair_trial = method(13), page("fair_trial")
    network, ridge = (Results(contender=c, test_error=1) for c in (ours.NN, ours.RIDGE))
    fair_trial.check_linear_start(network, network)
    fair_trial.check_linear_start(ridge, network)
    scores = pd.DataFrame({"model": ours.RIDGE.name, "knob": [1e-5, 1e-3, np.nan]})
    fair_trial.check_ends(2, Results({"budget": 6}, scores=scores, contenders=[ours.RIDGE]))
    fair_trial.check_circuit(network, ridge)
    no_circuit = replace(ours.KERNEL_RIDGE, components=4)
    fair_trial.check_circuit(Results(contender=no_circuit, test_error=1), ridge)
    assert len(set(shown)) == 5 and all("Not yet" in text for text in shown)
    assert not any("kind of answer" in text for text in shown)
    fair_trial.check_ends(1, Results({"budget": 6}, scores=scores, contenders=[ours.RIDGE]))
    assert "Right" in shown[-1] and "in 1 of 2 fits. *Ridge regression*" in shown[-1]
