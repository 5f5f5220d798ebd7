"""The comparison's design, its ratios, the words of its answer, and its exercises."""

import copy
from itertools import combinations, product
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from gridqml.grid import corrupt, load_grid, make_dataset
from gridqml.learn import QCNN, QNN, sweep, train
from gridqml.notebook import Results
from gridqml.report import Interval

BELOW, ACROSS, ABOVE = Interval(0.5, 0.4, 0.9), Interval(0.8, 0.4, 1.1), Interval(2, 1.1, 3)
DIVERGED = Interval(*[float("nan")] * 3)


def tidy(**errors):
    """Each model's test errors, one for each seed."""
    wide = pd.DataFrame(errors).rename_axis("seed").reset_index()
    return wide.melt("seed", var_name="model", value_name="test_mse")


@pytest.mark.parametrize(
    ("ratios", "words"),
    [
        ([ABOVE, ACROSS, DIVERGED], "does not clearly beat the classical one in any"),
        ([BELOW, BELOW, BELOW], "beats the classical one in all of"),
        ([ABOVE, BELOW, ACROSS], "only when it is tuned and the classical one is not"),
        ([BELOW, ACROSS, BELOW], "only without tuning and when both are tuned"),
        ([ABOVE, ACROSS, ACROSS, BELOW], "only when both are rebuilt to resist outliers"),
    ],
)
def test_a_win_needs_the_whole_interval_below_one(page, ratios, words):
    assert words in page("comparison").when_it_wins(ratios, "without tuning")


SKEWED = np.array([0.9, 0.95, 1, 1, 1, 1.02, 1.05, 1.1, 100])


@pytest.fixture
def compared(method):
    def results(is_papers=True):
        """The NN's error is 1. A mean over these seeds is far from their median."""

        def rows(**errors):
            return tidy(**errors).assign(grid="my_grid")

        ways = {
            "a": rows(NN=1, QNN=3, QCNN=2 * SKEWED),
            "b": rows(NN=1, QNN=3, QCNN=0.5 * SKEWED),
            "c": rows(NN=1, QNN=3, QCNN=0.97 * SKEWED),
        }
        fits = {"Huber regression": np.full(9, 0.1), "Quadratic without outliers": 0.002}
        found = Results(
            is_papers=is_papers,
            ways=ways,
            first_grid="my_grid",
            design=pd.DataFrame({"starts": [1]}),
            headline=rows(**fits),
            tuned=ways["c"],
            robust=rows(NN=0.02, QCNN=0.06 * SKEWED),
        )
        return found | Results(over_fits=method(7).over_fits(found))

    return results


def test_the_answer_gives_each_comparison_the_ratio_that_is_drawn(compared, page, shown, undrawn):
    page("comparison").headline_ratio(compared())
    page("comparison").answer(compared())
    text = shown[-1]
    assert r"**On the my\_grid grid, the hybrid network clearly beats" in text
    assert "2 times with the paper's settings, 0.5 times with only the hybrid tuned," in text
    assert "0.97 times with both tuned (no clear difference)" in text
    assert "pure quantum network is clearly worse" in text
    assert "9.7 times the error of a linear fit that resists outliers." in text
    assert "0.6 times the error of that fit, 3 times that of a classical network" in text
    assert "30 times that of a quadratic fit" in text
    assert undrawn(text) == []


def test_the_answer_does_not_call_other_settings_the_papers(compared, page, shown):
    page("comparison").answer(compared(is_papers=False))
    assert "2 times without tuning" in shown[-1] and "paper's settings" not in shown[-1]


@pytest.mark.parametrize(
    ("few", "many", "words"),
    [
        (0.5, BELOW, "confirms it"),
        (0.5, ACROSS, "does not confirm it"),
        (0.5, ABOVE, "contradicts it"),
        (1, BELOW, "finds that corruption harms the QCNN less"),
        (1, ABOVE, "finds no sign"),
        (1, DIVERGED, "too few seeds"),
    ],
)
def test_the_many_seeds_are_set_against_the_few(page, few, many, words):
    found = {"samples": {"robust-qcnn": few * SKEWED}, "growth": range(30)}
    results = Results({"robustness_seeds": 50}, growth_controls={"where both learn": many}, **found)
    assert words in page("comparison").closer_look(results)


def test_the_quadratic_does_as_well_as_one_that_is_told_the_outliers(method):
    clean = make_dataset(load_grid("4-bus"), 0)
    plain = make_pipeline(PolynomialFeatures(2), LinearRegression())

    def error(model, x, y):
        return np.mean((model.fit(x, y).predict(clean.test.x) - clean.test.y) ** 2)

    for level in [0.1, 0.2]:
        x, y = corrupt(clean, level).train
        untouched = (x == clean.train.x).all(axis=1)
        if_told = error(plain, x[untouched], y[untouched])
        assert error(method(7).TrimmedQuadratic(), x, y) < 1.5 * if_told  # it may drop a clean row


def test_a_reading_keeps_the_defaults_rows_for_the_models_that_it_leaves_alone(method):
    default = pd.DataFrame({"model": ["NN", "QCNN"], "test_mse": [1, 2]})
    rows = method(7).with_changes(default, pd.DataFrame({"model": ["QCNN"], "test_mse": [3]}))
    assert rows.to_numpy().tolist() == [["NN", 1], ["QCNN", 3]]


def test_the_design_starts_at_the_default_and_tries_every_pair_of_options(method):
    ours = method(7)
    choices = ours.open_choices([1e-3, 3e-3, 1e-2], [0], starts=3)
    design = ours.spread_out(choices, 24)
    assert design.iloc[0].tolist() == [1, 1, True, "printed", "torch", "per unit", 1.5e-4, 3e-3, 1]
    assert len(design.drop_duplicates()) == 24
    for name, options in choices.items():
        assert abs(design[name].value_counts() - 24 / len(options)).max() <= 1
    for first, second in combinations(design, 2):
        assert pd.crosstab(design[first], design[second]).to_numpy().min() > 0
    assert len(ours.spread_out({"a": [1, 2], "b": [1, 2]}, 24)) == 4


def test_the_sixteen_ratios_of_the_comparison(method):
    """Every model has its own prime, and every column its own power of that."""
    primes = {"NN": 2, "QNN": 3, "QCNN": 5, "Linear regression": 7}
    columns = ["test_mse", "train_mse", "epoch_mean", "epoch_std", "vm_mae", "va_mae"]
    rows = pd.DataFrame(
        {"seed": 0, "model": model, "corruption": level}
        | {name: prime**k / (prime + 1) ** (level == 0.01) for k, name in enumerate(columns, 1)}
        for (model, prime), level in product(primes.items(), [0.1, 0.01])
    )
    nn_by_size = pd.DataFrame({128: [2.0], 512: [10.0]})
    ratios = method(7).statistics(rows, nn_by_size, 0.1)
    expected = {"qcnn-best": 5 / 2, "data-size": 5 / 10, "robust-nn": 3}
    expected |= {"robust-qnn": 4 / 3, "robust-qcnn": 6 / 3, "linear-worst": (2 / 7) ** 6}
    expected |= {"ranking-voltage": (5 / 2) ** 5, "ranking-angle": (5 / 2) ** 6}
    for key, power in {"test": 1, "train": 2, "epoch-mean": 3, "epoch-std": 4}.items():
        expected |= {f"{key}-qnn": (3 / 2) ** power, f"{key}-qcnn": (5 / 2) ** power}
    assert {key: ratio.item() for key, ratio in ratios.items()} == pytest.approx(expected)

    another_nn = method(7).statistics(rows, 2 * nn_by_size, 0.1)
    assert another_nn["data-size"].isna().all()


def test_robustness_leaves_out_a_seed_that_stalls_at_either_level(method):
    low = tidy(NN=[1, 1, 1], QCNN=[2, 9, 2], Mean=10).assign(corruption=0.01)
    high = tidy(NN=[2, 2, 9], QCNN=[3, 3, 3], Mean=10).assign(corruption=0.1)
    grown = method(7).growth_where_both_learn(pd.concat([low, high]))
    assert grown[["NN", "QCNN"]].to_dict("index") == {0: {"NN": 2, "QCNN": 1.5}}


def test_the_three_ways_take_each_network_from_its_own_trainings(method):
    plain = pd.DataFrame({"model": ["NN", "QNN", "QCNN", "Mean"], "tuned": False})
    ways = method(7).three_ways(plain, plain[:3].assign(tuned=True))
    assert {way: rows.set_index("model").tuned.to_dict() for way, rows in ways.items()} == {
        "the paper's settings": {"NN": False, "QNN": False, "QCNN": False},
        "only the quantum models tuned": {"NN": False, "QNN": True, "QCNN": True},
        "all tuned with equal budgets": {"NN": True, "QNN": True, "QCNN": True},
    }


def test_relative_errors_are_shares_of_the_true_voltages(method):
    y = np.array([[1.0, -4.0], [0.5, -2.0]])
    run = SimpleNamespace(dataset=SimpleNamespace(test=(None, y)))
    errors = method(7).relative_errors(SimpleNamespace(run=run, predict=lambda _: y + 0.1))
    assert errors == pytest.approx(
        {"vm_mae": 0.15, "vm_std": 0.05, "va_mae": 0.0375, "va_std": 0.0125}
    )


def test_the_sampling_error_is_what_shots_really_add(method):
    dataset = make_dataset(load_grid("4-bus"), 0)
    (exact,) = train(sweep(QNN(), [dataset]), 1)
    sampled = copy.copy(exact.estimator)
    sampled.layers_ = QNN(shots=64).layers(6, 6)
    added = np.mean((sampled.predict(dataset.test.x) - exact.predict(dataset.test.x)) ** 2)
    assert method(7).sampling_mse(exact, 64) == pytest.approx(added, rel=0.15)


def test_who_is_said_to_lead_the_comparison(page):
    ours = page("comparison")
    assert ours.count_leads(pd.DataFrame([BELOW, BELOW, ACROSS, ABOVE])) == (
        "the QCNN is clearly better in 2 of the 4 combinations, and clearly worse in 1"
    )


@pytest.mark.parametrize(
    ("count", "share", "both", "mark"), [(1, 0.25, True, "Right"), (3, 0, False, "Not yet")]
)
def test_the_exercises_tell_right_from_wrong(page, shown, count, share, both, mark):
    ours, rows = page("comparison"), tidy(NN=[1, 3], QCNN=[2, 4])
    ours.check_weight_decay(count, Results(tuned=rows.assign(weight_decay=[0, 0, 0, 0.1])))
    ours.check_single_runs(share, Results(headline=rows))
    twin = QCNN(ablation="classical twin" if both else "unentangled")
    ours.check_twin(Results(robust=rows), {"QCNN": QCNN(), "NN": twin})
    assert len(shown) == 3 and all(mark in text and "kind of answer" not in text for text in shown)
