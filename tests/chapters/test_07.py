"""The words of the comparison's answer."""

import copy
from itertools import combinations, product
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from gridqml.grid import load_grid, make_dataset
from gridqml.learn import QNN, sweep, train
from gridqml.report import Interval

BELOW, ACROSS, ABOVE = Interval(0.5, 0.4, 0.9), Interval(0.5, 0.4, 1.1), Interval(2, 1.1, 3)


BELOW, ACROSS, ABOVE = Interval(0.5, 0.4, 0.9), Interval(0.8, 0.4, 1.1), Interval(2, 1.1, 3)
DIVERGED = Interval(*[float("nan")] * 3)


@pytest.mark.parametrize(
    ("ratios", "words"),
    [
        ([ABOVE, ACROSS, DIVERGED], "does not clearly beat the classical one in any"),
        ([BELOW, BELOW, BELOW], "beats the classical one in all three"),
        ([ABOVE, BELOW, ACROSS], "only when it is tuned and the classical one is not"),
        ([BELOW, ACROSS, BELOW], "only at the paper's settings and when both are tuned"),
    ],
)
def test_a_win_needs_the_whole_interval_below_one(chapter, ratios, words):
    assert words in chapter(7).when_it_wins(ratios)


def test_the_answer_gives_each_way_its_own_ratio(chapter):
    text = chapter(7).answer("my_grid", [ABOVE, BELOW, ACROSS], [ABOVE] * 3, ABOVE)
    assert text.startswith(r"**On the my\_grid grid, the hybrid network clearly beats")
    assert "2 times (worse) with the paper's settings" in text
    assert "0.5 times (better) with only the quantum models tuned" in text
    assert "0.8 times (no clear difference) with all tuned" in text
    assert "pure quantum network does not clearly beat" in text
    assert "is more accurate than the tuned hybrid" in text
    assert "is less accurate than" in chapter(7).answer("", [ABOVE] * 3, [ABOVE] * 3, BELOW)


def test_a_reading_keeps_the_defaults_rows_for_the_models_that_it_leaves_alone(chapter):
    default = pd.DataFrame({"model": ["NN", "QCNN"], "test_mse": [1, 2]})
    changes = {"other": pd.DataFrame({"model": ["QCNN"], "test_mse": [3]})}
    rows = chapter(7, default=default, changes=changes).under("other")
    assert rows.to_numpy().tolist() == [["NN", 1], ["QCNN", 3]]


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
