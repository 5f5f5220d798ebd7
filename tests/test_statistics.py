"""The chapters' own code, on made-up results whose answers are known.

A smoke build judges nothing, so an inverted ratio or a wrong word would pass every test of it.
"""

import copy
from itertools import combinations, product
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from gridqml.grid import load_grid, make_dataset
from gridqml.learn import QNN, sweep, train
from gridqml.report import Claim, Interval, median_interval

CLASSICAL, QUANTUM = "Classical network", "Quantum features"
BELOW, ACROSS, ABOVE = Interval(0.5, 0.4, 0.9), Interval(0.5, 0.4, 1.1), Interval(2, 1.1, 3)


def test_the_best_candidate_passes_and_a_worse_one_fails(chapter):
    ours = chapter(3, is_best=Claim("", "", "", "", paper_value=1, tolerance=0.1))
    rng = np.random.default_rng(0)
    best, worse = (
        pd.DataFrame([ours.verdicts_when(error, rng, 20) for _ in range(20)])
        for error in (3 / 4, 4 / 3)
    )
    assert (best["One choice"] == "reproduced").mean() >= 0.9
    assert (best["A choice for each seed"] == "reproduced").mean() <= 0.3
    assert not (worse == "reproduced").any(axis=None)


def test_a_change_is_said_to_help_only_if_it_rescues_more_seeds_than_it_spoils(chapter):
    ours, before = chapter(6), pd.Series([True] * 10 + [False] * 10)
    after = {
        "cure": before & False,
        "poison": before | True,
        "shuffle": ~before,
        "nothing": before,
    }
    effects = {name: ours.rescued(before, stalls) for name, stalls in after.items()}
    assert ours.what_helps(effects) == (
        "**Fewer stalls:** cure. **More stalls:** poison. "
        "**No clear change in stalls:** shuffle; nothing."
    )


def test_the_design_starts_at_the_default_and_tries_every_pair_of_options(chapter):
    ours = chapter(
        7, '"relu_before": [', learning_rates=[1e-3, 3e-3, 1e-2], weight_decays=[0], starts=3
    )
    design = ours.spread_out(ours.choices, 24)
    assert design.iloc[0].tolist() == [1, 1, True, "printed", "torch", "per unit", 1.5e-4, 3e-3, 1]
    assert len(design.drop_duplicates()) == 24
    for name, options in ours.choices.items():
        assert abs(design[name].value_counts() - 24 / len(options)).max() <= 1
    for first, second in combinations(design, 2):
        assert pd.crosstab(design[first], design[second]).to_numpy().min() > 0
    assert len(ours.spread_out({"a": [1, 2], "b": [1, 2]}, 24)) == 4


def test_the_sixteen_ratios_of_the_comparison(chapter):
    """Every model has its own prime, and every column its own power of that."""
    primes = {"NN": 2, "QNN": 3, "QCNN": 5, "Linear regression": 7}
    powers = {
        "test_mse": 1,
        "train_mse": 2,
        "epoch_mean": 3,
        "epoch_std": 4,
        "vm_mae": 5,
        "va_mae": 6,
    }
    rows = pd.DataFrame(
        {"seed": 0, "model": model, "corruption": level}
        | {name: prime**power / (prime + 1) ** (level == 0.01) for name, power in powers.items()}
        for (model, prime), level in product(primes.items(), [0.1, 0.01])
    )
    ratios = chapter(7).statistics(rows, pd.Series([10.0]), 0.1)
    expected = {"qcnn-best": 5 / 2, "data-size": 5 / 10, "robust-nn": 3}
    expected |= {"robust-qnn": 4 / 3, "robust-qcnn": 6 / 3, "linear-worst": (2 / 7) ** 6}
    expected |= {"ranking-voltage": (5 / 2) ** 5, "ranking-angle": (5 / 2) ** 6}
    for key, power in {"test": 1, "train": 2, "epoch-mean": 3, "epoch-std": 4}.items():
        expected |= {f"{key}-qnn": (3 / 2) ** power, f"{key}-qcnn": (5 / 2) ** power}
    assert {key: ratio.item() for key, ratio in ratios.items()} == pytest.approx(expected)


def test_robustness_leaves_out_a_seed_that_stalls_at_either_level(chapter):
    mse = {"NN": [1, 2, 1, 2, 1, 9], "QCNN": [2, 3, 9, 3, 2, 3], "Mean": [10] * 6}
    index = pd.MultiIndex.from_product([range(3), [0.01, 0.1]], names=["seed", "corruption"])
    rows = pd.DataFrame(mse, index).melt(
        var_name="model", value_name="test_mse", ignore_index=False
    )
    grown = chapter(7).growth_where_both_learn(rows.reset_index())
    assert grown[["NN", "QCNN"]].to_dict("index") == {0: {"NN": 2, "QCNN": 1.5}}


def test_the_three_ways_take_each_network_from_its_own_trainings(chapter):
    plain = pd.DataFrame({"model": ["NN", "QNN", "QCNN", "Mean"], "tuned": False})
    ways = chapter(7, "ways = {", on_each=plain, tuned=plain[:3].assign(tuned=True)).ways
    assert {way: rows.set_index("model").tuned.to_dict() for way, rows in ways.items()} == {
        "the paper's settings": {"NN": False, "QNN": False, "QCNN": False},
        "only the quantum models tuned": {"NN": False, "QNN": True, "QCNN": True},
        "all tuned with equal budgets": {"NN": True, "QNN": True, "QCNN": True},
    }


def test_relative_errors_are_shares_of_the_true_voltages(chapter):
    y = np.array([[1.0, -4.0], [0.5, -2.0]])
    run = SimpleNamespace(dataset=SimpleNamespace(test=(None, y)))
    errors = chapter(7).relative_errors(SimpleNamespace(run=run, predict=lambda _: y + 0.1))
    assert errors == pytest.approx(
        {"vm_mae": 0.15, "vm_std": 0.05, "va_mae": 0.0375, "va_std": 0.0125}
    )


def test_the_sampling_error_is_what_shots_really_add(chapter):
    dataset = make_dataset(load_grid("4-bus"), 0)
    (exact,) = train(sweep(QNN(), [dataset]), 1)
    sampled = copy.copy(exact.estimator)
    sampled.layers_ = QNN(shots=64).layers(6, 6)
    added = np.mean((sampled.predict(dataset.test.x) - exact.predict(dataset.test.x)) ** 2)
    assert chapter(7).sampling_mse(exact, 64) == pytest.approx(added, rel=0.15)


def test_who_is_said_to_lead_the_comparison(chapter):
    ours = chapter(7)
    words = [ours.who_leads(ratio).partition(",")[0] for ratio in (BELOW, ACROSS, ABOVE)]
    assert words == ["the QCNN leads", "neither clearly leads", "the NN leads"]
    typical = pd.Series({"Zero": 6.0, "Mean": 1.0})  # on a log scale, 2.83 is nearer to 6
    assert ours.nearest(typical, 2.83) == "2.83 is nearest to our *Zero* row, at 6"
    assert ours.count_leads(pd.DataFrame([BELOW, BELOW, ACROSS, ABOVE])) == (
        "the QCNN is clearly better in 2 of the 4 combinations, and clearly worse in 1"
    )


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


def test_the_grids_frequency_is_found_across_a_dropout_and_never_where_there_is_no_wave(chapter):
    fit_wave, rng = chapter(14).fit_wave, np.random.default_rng(0)
    time = np.arange(1328) / 3200
    for kept in [
        time,
        np.delete(time, np.s_[500:628]),
        time[np.r_[0, 1 + np.sort(rng.permutation(1300)[:900])]],
    ]:
        frequency, share, is_wave = fit_wave(kept, np.sin(2 * np.pi * 50 * kept + 1))
        assert frequency == pytest.approx(50, abs=0.005) and share > 0.999 and is_wave
    assert not fit_wave(time, 400 + rng.normal(size=len(time)))[2]  # a DC channel
    slow = np.arange(1200) / 30  # a phasor's magnitude, which swings
    assert not fit_wave(slow, 1 + 0.01 * np.sin(2 * np.pi * 0.3 * slow))[2]
    assert not fit_wave(time, time)[2]
