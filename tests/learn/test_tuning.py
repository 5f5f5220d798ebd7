"""The one search, against scikit-learn's, and the splits that it takes."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from gridqml.grid import corrupt, load_grid, make_dataset
from gridqml.learn import (
    LINEAR,
    MEAN,
    NN,
    QNN,
    CircuitRegressor,
    Preprocessed,
    Regressor,
    Split,
    learner,
    make_candidates,
    score,
    sweep,
    train,
    tune,
)
from gridqml.learn.stacks import stacks
from gridqml.quantum import power_flow_circuit


@pytest.fixture(scope="module")
def datasets():
    return [make_dataset(load_grid("4-bus"), seed, 32) for seed in range(2)]


def test_the_tuning_loop_chooses_as_scikit_learns_grid_search_does():
    rng, alphas = np.random.default_rng(0), [1e-3, 0.1, 10, 1e3]
    x = rng.normal(size=(60, 15))
    y = x[:, 0] + rng.normal(size=60)
    search = GridSearchCV(Ridge(), {"alpha": alphas}, cv=[(range(20), range(20, 60))], refit=False)
    position, best, error = tune(
        [Ridge(alpha) for alpha in alphas],
        (x[:20], y[:20]),
        (x[20:], y[20:]),
        lambda model, *rows: np.nan if model.alpha == 1e-3 else -model.score(*rows),
    )
    assert position == search.fit(x, y).best_index_ == 2 and best.alpha == 10
    assert error == pytest.approx(-search.best_score_)


@pytest.mark.parametrize("kind", ["number", "class"])
def test_a_search_of_a_table_finds_what_a_grid_search_finds(kind):
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(120, 8)), rng.permutation(120))
    y, split = x[0] * x[1] + x[2], Split.by_groups(np.arange(120) // 6)
    model, name, by = Ridge(), "alpha", "r2"
    if kind == "class":
        y, model, name, by = pd.cut(y, 3, labels=[*"abc"]), SVC(), "C", "balanced_accuracy"
    model, values = make_pipeline(StandardScaler(), model), [0.01, 1, 100, 1e4]
    grid = {f"{model.steps[1][0]}__{name}": values}
    theirs = GridSearchCV(model, grid, scoring=by, cv=[(split.train, split.validation)]).fit(x, y)
    ours = tune(make_candidates(model, {name: values}), *split.rows(x, y)[:2], by)
    assert (ours.position, -ours.error) == (theirs.best_index_, pytest.approx(theirs.best_score_))


def test_wrapped_candidates_train_as_one_stack(datasets):
    grid = {"learning_rate": [1e-3, 1e-2], "scaling": ["centred", "uncentred"]}
    candidates = make_candidates(Preprocessed(NN(2)), grid, seed=0)
    assert stacks(candidates, [datasets[0].train] * 4) == [[0, 1, 2, 3]]


@pytest.mark.parametrize(
    "wrap",
    [Preprocessed, TransformedTargetRegressor, make_pipeline, lambda nn: Regressor("a", nn)],
)
def test_a_wrapped_network_gets_each_setting_and_seed_and_the_callers_is_left(wrap, datasets):
    model = wrap(NN(2))
    before = pickle.dumps(model)
    fits = train(sweep(model, datasets, learning_rate=[1e-5, 1e-2], start=[0, 1]), 2)
    networks, scores = [learner(fit.estimator) for fit in fits], score(fits)
    rates = [1e-5, 1e-5, 1e-2, 1e-2] * 2
    assert [each.learning_rate for each in networks] == scores.learning_rate.tolist() == rates
    assert len({each.seed_ for each in networks}) == 4 and scores.test_mse.nunique() == 8
    assert scores.start.tolist() == [0, 1] * 4 and len(fits[0].history) == 2
    assert pickle.dumps(model) == before


def test_a_model_is_not_repeated_for_a_setting_that_it_ignores(datasets):
    forests = [
        Regressor(f"forest {k}", RandomForestRegressor(2, random_state=k)) for k in (None, 7)
    ]
    runs = sweep([MEAN, LINEAR, NN(), *forests], datasets, learning_rate=[1e-3, 1e-2], start=[0, 1])
    scores = score(train(runs, 1))
    assert scores.groupby("model", sort=False).size().tolist() == [2, 2, 8, 4, 2]
    assert scores.test_mse.is_unique


def test_a_network_is_not_repeated_for_a_setting_that_none_of_its_layers_uses(datasets):
    models = [NN(), QNN(), CircuitRegressor(*power_flow_circuit(2)), Regressor("Named", QNN())]
    runs = sweep(models, datasets[:1], dropout=[0, 0.3], initialisation=["torch", "He"])
    scores = score(train(runs, 1))
    assert scores.groupby("model", sort=False).size().tolist() == [4, 1, 2, 1]
    assert not scores.duplicated(["model", "test_mse"]).any()


@pytest.mark.parametrize("name", ["4-bus", "4-bus-generator", "33-bus"])
def test_the_printed_ranges_are_the_same_in_fit_and_in_train(name):
    data = corrupt(make_dataset(load_grid(name), 3, 32), 0.3)
    (fit,) = train(sweep(QNN(ranges="printed"), [data]), 1)
    alone = QNN(ranges="printed", epochs=1, random_state=3).fit(*data.train)
    np.testing.assert_array_equal(fit.predict(data.test.x), alone.predict(data.test.x))
    by_rule = QNN(ranges="rule").scaling(*data.train).y.scale
    expected = by_rule if name == "33-bus" else np.repeat([0.15, 8], 3)
    np.testing.assert_allclose(alone.scaling_.y.scale, expected)


def test_a_fits_repr_is_a_line(datasets):
    (fit,) = train(sweep(NN(), datasets[1:], learning_rate=0.01, reading="a"), 1)
    assert repr(fit) == "Fit(NN, seed=1, reading=a, learning_rate=0.01)"


@pytest.mark.parametrize("seed", range(20))
def test_a_split_deals_every_row_once_and_keeps_groups_and_times_whole(seed):
    rng = np.random.default_rng(seed)
    units = np.r_[0, 1, 2, rng.zipf(1.5, rng.integers(1, 60)) % rng.integers(3, 30)]
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(units, "h")
    for split in [Split.by_groups(units.astype(str), seed), in_time := Split.by_time(times)]:
        parts = split.train, split.validation, split.test
        assert sorted(np.concatenate(parts)) == list(range(len(units))) and all(map(len, parts))
        assert sum(len({*units[rows]}) for rows in parts) == len({*units})
    assert units[in_time.train].max() < units[in_time.validation].min()
    assert units[in_time.validation].max() < units[in_time.test].min()


def test_a_split_has_its_shares_of_the_rows_and_of_each_class():
    classes = np.repeat(["a", "b"], [90, 10])
    by_rows = Split.by_rows(100, 1, classes)
    for split in [by_rows, Split.by_time(range(100)), Split.by_groups(np.arange(100) // 5)]:
        assert [len(y) for _, y in split.rows(classes, classes)] == [60, 20, 20]
    assert [sum(y == "b") for _, y in by_rows.rows(classes, classes)] == [6, 2, 2]


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: Split([0, 1], [2], [1, 3]), "both the train and the test rows, such as row 1"),
        (lambda: Split.by_groups(["a", "b", "a"]), "3 different groups or more, and there are 2"),
        (lambda: Split.by_time([1, np.nan, 2, 3]), "no value in row 1"),
        (lambda: Split.by_time(["1/2/24", "10/1/24", "2/1/24"]), "times are text"),
    ],
)
def test_a_split_that_would_mislead_is_refused(make, reason):
    with pytest.raises(ValueError, match=reason):
        make()
