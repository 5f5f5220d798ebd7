"""Chapter 13's contenders, its two rules, the wording of its answer, and its exercises."""

import copy
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from qiskit import QuantumCircuit

from gridqml import grid, report, trial
from gridqml.notebook import Results
from gridqml.quantum import FidelityKernel

OFFERS = pd.DataFrame(
    [(True, True, 0, 10), (True, True, 0, 4), (False, False, 1, 0.1), (False, True, 90, 1)],
    ["Exact solver", "Early", "Rough", "Good"],
    ["is_solver", "accurate", "set_up", "microseconds"],
)


def offers_for(n_cases, without=()):
    offers = OFFERS.drop(list(without))
    return offers.assign(seconds=offers.set_up + 1e-6 * n_cases * offers.microseconds, worst_pu=0)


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
    ("n_cases", "without", "choice", "words"),
    [
        (10**6, [], "Exact solver", "For 1,000,000 cases our exact solver takes 10 s"),
        (2 * 10**7, [], "Early", "Stop the solver early"),  # the model has not repaid its set-up
        (10**8, [], "Early", "*Good*. It takes 3.2 minutes"),  # it saves time, but not two thirds
        (10**9, [], "Good", "Use a model, for ordinary cases only"),
        (10**9, ["Good"], "Early", "No model stays within a quarter"),
        (10**8, ["Early"], "Good", "Set your alarms 0.002 pu inside"),
        (10**9, ["Early", "Good"], "Exact solver", "Keep the exact solver"),
    ],
)
def test_the_rule_weighs_the_saving_against_the_set_up(
    method, page, n_cases, without, choice, words
):
    offers = offers_for(n_cases, without)
    assert method(13).choose(offers, 60, 3) == choice
    settings = {"tolerance_pu": 0.002, "n_cases": n_cases}
    leading = method(13).leading_model(offers)
    results = Results(settings, contenders=[], offers=offers, choice=choice, leading=leading)
    assert words in page("fair_trial").what_to_use(results)


def test_of_two_models_that_are_about_as_fast_the_more_accurate_leads(method):
    offers = pd.DataFrame({"seconds": [1, 1.3, 3], "worst_pu": [3, 2, 1]}, [*"ABC"])
    assert method(13).leading_model(offers.assign(accurate=True, is_solver=False)) == "B"


def test_accuracy_is_judged_with_a_margin_and_a_miss_just_past_the_limit_does_not_count(method):
    worst = {"Exact solver": 0, "Early": 1e-4, "Rough": 0.0006, "Good": 0.0004}
    ordinary = pd.DataFrame({"model": [*worst], "worst_pu": [*worst.values()], "missed": 1})
    ordinary["condition"] = "Test rows"
    unsolved = ordinary.assign(condition="Controls on", worst_pu=np.nan)
    costs = Results(times=OFFERS.assign(seconds_per_case=1e-6 * OFFERS.microseconds))

    def choice(*tests):
        scored = Results(limits=pd.concat(tests), scores=ordinary.assign(side="classical"))
        return method(13).decide.__wrapped__(scored, costs, 0.002, 10**9, 60, 3)["choice"]

    assert choice(ordinary, ordinary.assign(condition="A line out", worst_pu=1)) == "Good"
    assert choice(ordinary, unsolved) == "Exact solver"


def test_refitting_finds_the_impedances_that_pandapower_was_given(method):
    feeder, rng = grid.load_grid("4-bus"), np.random.default_rng(0)
    net, factors = copy.deepcopy(feeder.net), rng.uniform(0.8, 1.2, (2, len(feeder.net.line)))
    net.line[["r_ohm_per_km", "x_ohm_per_km"]] *= factors.T
    real, cases = grid.load_grid(net), [grid.sample_cases(feeder, 64, rng) for _ in range(3)]
    train, validation, (test, truth) = ((c, grid.state_rows(real, c).y) for c in cases)
    refitted = method(13).refit(feeder, train, validation)
    assert (
        abs(refitted(test) - truth).max()
        < 0.01 * abs(grid.state_rows(feeder, test).y - truth).max()
    )


def test_only_a_radial_grid_gets_sweeps(method):
    assert len(method(13).early_solvers(grid.load_grid("33-bus"))) == 2
    assert [*method(13).early_solvers(grid.load_grid("4-bus"))] == ["Solver stopped early"]


@pytest.mark.parametrize(
    ("errors", "words"),
    [
        ([0.001, 0.03, 0.02], "ordinary conditions. It fails for heavier loads and one tap step"),
        ([0, 0.001, 0.002], "holds in every test left of the figure's line"),
        ([1, 1, np.inf], "fails in every test left of the figure's line"),
    ],
)
def test_where_a_model_holds_and_fails(page, errors, words):
    errors = pd.Series(errors, ["Test rows", "Heavier loads", "One tap step"])
    assert page("fair_trial").where_it_holds(errors, 0.002).endswith(words)


def test_the_set_up_and_the_cost_on_hardware(method, page):
    data, _ = grid.trial_rows(grid.load_grid("4-bus"), 0, 16, 1.1)
    circuits = {"circuits_to_train": [7200, np.nan], "circuits_per_case": [72, np.nan]}
    seconds = {"seconds_per_case": 1, "seconds_to_tune": 5}
    scores = pd.DataFrame({"model": ["Q", "Silent"]} | seconds | circuits)
    scored = Results(
        scores=scores,
        rules=trial.Rules(shots=1000),
        solver_times=pd.DataFrame({"model": "Exact solver", "seconds_per_case": [0.9, 0.5]}),
        contenders=[method(13).NN, trial.Contender("Silent", "classical", formula=abs)],
    )
    rows, prices = Results(first=data, n_train=16), {"shot_seconds": 1e-3, "price_per_hour": 50}
    found = method(13).count_costs.__wrapped__(rows, scored, **prices)
    assert list(found["times"].set_up) == [0, (16 + 128) * 0.5 + 5, 0]
    paid, silent = (
        page("fair_trial").on_hardware(
            Results(prices | {"shots": 1000}, best={"quantum": name}, **found)
        )
        for name in scores.model
    )
    assert "2 hours and cost 100 US dollars. Each case would take 72 s and cost 1 US" in paid
    assert silent == "*Silent* reports no count of its circuits."


@pytest.mark.parametrize(
    ("quantum", "noisy", "n_cases", "wins", "words"),
    [
        (1.0, None, 10**6, False, "is not measurably more accurate"),
        (2.0, None, 2 * 10**7, False, "no model is worth using"),
        (0.5, None, 10**9, False, "only for ordinary loads"),  # never tried under noise
        (0.5, 3.0, 10**6, False, "is more accurate than the best classical one, with 0.5"),
        (0.5, 0.6, 10**6, True, "is more accurate than the best classical one, with 0.5"),
    ],
)
def test_the_finding(method, page, monkeypatch, quantum, noisy, n_cases, wins, words):
    errors = pd.DataFrame({"A": 1.0, "Q": quantum * np.array([0.99, 1, 1.01])})
    scores = pd.DataFrame({"model": ["A", "Q"], "side": ["classical", "quantum"]})
    sides = method(13).compare_sides(scores.assign(validation_error=[1, quantum]), errors)
    machine = pd.DataFrame({"model": [*"AAAQQQ"], "seed": [0, 1, 2] * 2, "rows": 4, "exact": 1})
    machine["on_backend"] = machine.model == "Q"
    machine["error"] = np.r_[errors.A, (noisy or 1) * errors.Q / quantum]
    offers, found = offers_for(n_cases), []
    results = Results(
        {"n_cases": n_cases, "backend": noisy and "fake"},
        first=SimpleNamespace(grid=SimpleNamespace(name="my")),
        offers=offers, choice=method(13).choose(offers, 60, 3), on_backend=machine,
        leading="Good", too_short=False, **sides,
    )  # fmt: skip
    monkeypatch.setattr(report, "show_finding", lambda *a, **k: found.extend([a[1], *k.values()]))
    page("fair_trial").advice(results)
    assert words in found[0] and found[1] == wins


@pytest.mark.parametrize(
    ("n_cases", "without", "words"),
    [
        (10**6, [], "worth a change. If you need more speed, first try stopping the solver early"),
        (
            10**6,
            ["Early", "Good"],
            "10 s for 1,000,000 cases, by solving many at once. No learned model was accurate",
        ),
        (10**9, ["Early"], "worth using, but only for ordinary loads."),
    ],
)
def test_the_advice(method, page, shown, n_cases, without, words):
    offers = offers_for(n_cases, without)
    results = Results(
        {"n_cases": n_cases, "backend": ""}, first=SimpleNamespace(grid=SimpleNamespace(name="my")),
        offers=offers, choice=method(13).choose(offers, 60, 3), duel=report.Interval(2, 1.5, 3),
        leading=method(13).leading_model(offers), winning_side=None, too_short=False,
    )  # fmt: skip
    page("fair_trial").advice(results)
    assert words in shown[0] and ("early" in shown[0]) == ("Early" not in without)


def test_the_sides_errors_are_those_that_are_drawn(method, page, shown, undrawn):
    errors = pd.DataFrame({"A": [1, 2, 3, 90.0], "Q": [7, 8, 9, 700.0]})
    scores = errors.melt(var_name="model", value_name="test_error")
    scores["side"] = scores.model.map({"A": "classical", "Q": "quantum"})
    scores["stress_error"] = scores["validation_error"] = 1e4 * scores.test_error
    sides = method(13).compare_sides(scores, errors)
    results = Results(
        {"budget": 2, "steps": 1}, scores=scores, errors=errors, unsolved=pd.Series([0]),
        contenders=[replace(method(13).NN, name=name) for name in errors], too_short=False, **sides,
    )  # fmt: skip
    page("fair_trial").scores(results)
    page("fair_trial").sides(results)
    assert undrawn(shown[-1]) == undrawn(str(sides["duel"]))


def test_the_learning_curves_sentence_divides_the_lowest_lines_of_the_two_sides(page, shown):
    errors = {("A", 32): [1, 4], ("B", 32): [3, 3], ("Q", 32): [2, 32]}
    errors |= {("A", 64): [9, 9], ("B", 64): [1, 4], ("Q", 64): [1, 1]}
    curves = pd.DataFrame(
        [(*key, seed, error) for key, each in errors.items() for seed, error in enumerate(each)],
        columns=["model", "n_train", "seed", "error"],
    )
    curves["side"] = np.where(curves.model == "Q", "quantum", "classical")
    results = Results(curves=curves.assign(condition="clean"), overload=1.5)
    page("fair_trial").learning_curves(results)
    assert "With 32 and 64 clean rows, the best quantum model here has 4 and 0.5 times" in shown[-1]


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
    page("fair_trial").sides(Results(errors=errors, contenders=[], too_short=too_short, **found))
    assert f" {answer}.**" in shown[0]


def test_wrong_answers_get_a_hint(method, page, shown):
    ours, fair_trial = method(13), page("fair_trial")
    network, ridge = (Results(contender=c, test_error=1) for c in (ours.NN, ours.RIDGE))
    fair_trial.check_linear_start(network, network)
    fair_trial.check_linear_start(ridge, network)
    scores = pd.DataFrame({"model": ours.RIDGE.name, "knob": [1e-4, 1e-3, np.nan]})
    scores["candidate"] = [0, 1, 0]
    fair_trial.check_ends(2, Results({"budget": 6}, scores=scores))
    fair_trial.check_circuit(network, ridge)
    no_circuit = replace(ours.KERNEL_RIDGE, components=4)
    fair_trial.check_circuit(Results(contender=no_circuit, test_error=1), ridge)
    assert len(set(shown)) == 5 and all("Not yet" in text for text in shown)
    assert not any("kind of answer" in text for text in shown)
    fair_trial.check_ends(1, Results({"budget": 6}, scores=scores))
    assert "Right" in shown[-1] and "in 1 of 2 fits, most often by *Ridge regression*" in shown[-1]
