import pickle
from dataclasses import replace

import numpy as np
import pandapower as pp
import pytest
import torch
from qiskit.circuit.library import zz_feature_map
from qiskit_machine_learning.kernels import FidelityStatevectorKernel
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from gridqml.grid import (
    Cases,
    Dataset,
    Linearised,
    Physics,
    Rows,
    base_cases,
    load_grid,
    sample_loads,
    state_rows,
)
from gridqml.learn import (
    QNN,
    CircuitRegressor,
    Dense,
    Huber,
    KernelRegressor,
    Preprocessed,
    Quantum,
    Regressor,
    WideRidge,
    load_model,
    save_model,
)
from gridqml.learn.models import Formula
from gridqml.quantum import Circuit, FidelityKernel, QuantumLayer, power_flow_circuit
from gridqml.trial import (
    Contender,
    Detector,
    Rules,
    protocol,
    run_trial,
    standard_contenders,
    with_ablations,
)


def test_huber_ignores_faulty_rows():
    rng = np.random.default_rng(0)
    x, slopes = np.c_[rng.normal(size=(200, 3)), np.ones(200)], rng.normal(size=(4, 5))
    y = x @ slopes + rng.normal(0, 0.01, (200, 5))
    y[:20] += rng.normal(0, 5, (20, 5))
    huber, plain = (abs(m.fit(x, y).predict(x) - x @ slopes).max() for m in (Huber(), Ridge(1e-4)))
    assert huber < 0.02 and plain > 0.2


@pytest.mark.parametrize("alpha", [1e-4, 10])
def test_huber_on_wide_rows_weighs_them_as_scikit_learns_ridge_would(alpha, monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.normal(3, 1, (400, 260))
    y = x @ rng.normal(size=(260, 4)) + rng.standard_t(1, (400, 1))
    by_gram = Huber(alpha).fit(x, y)
    monkeypatch.setattr("gridqml.learn.linear._WIDE", np.inf)
    by_ridge = Huber(alpha).fit(x, y)
    assert by_ridge.row_weights_.min() < 0.1
    np.testing.assert_allclose(by_gram.row_weights_, by_ridge.row_weights_, atol=1e-6)


@pytest.mark.parametrize("rows", [40, 260, 400])
@pytest.mark.parametrize("model", [WideRidge(1e-4), WideRidge(10), Huber(1)])
def test_a_wide_fit_is_scikit_learns_for_few_rows_for_many_and_when_saved(model, rows, tmp_path):
    rng = np.random.default_rng(rows)
    x, new = np.split(np.c_[rng.normal(3, 1, (rows + 99, 260)), np.ones(rows + 99)], [rows])
    y = x @ rng.normal(size=(261, 80)) + rng.standard_t(1, (rows, 1))
    expected = Ridge(model.alpha).fit(x, y, model.fit(x, y).row_weights_).predict(new)
    y[:] = 0  # the model has its own copy
    save_model(model, tmp_path / "wide.model")
    for fitted, count in (model, 3), (model, 99), (load_model(tmp_path / "wide.model"), 99):
        np.testing.assert_allclose(fitted.predict(new[:count]), expected[:count], 1e-5, 1e-4)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("alpha", "unit"), [(0, 1), (1e-4, 1e6)])
def test_a_wide_fit_needs_no_ridge_to_speak_of(alpha, unit):
    rng = np.random.default_rng(0)
    x, slopes = unit * rng.normal(size=(400, 260)), rng.normal(size=(260, 4)) / unit
    np.testing.assert_allclose(Huber(alpha).fit(x, x @ slopes).predict(2 * x), 2 * x @ slopes, 1e-6)


def test_patterns_lose_only_what_lies_outside_them_and_are_saved(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (300, 3))
    y = np.c_[x, x**2] @ rng.normal(size=(6, 20))  # so the residuals have three components
    whole, enough, too_few = (
        Preprocessed(KernelRegressor(), residuals=True, patterns=count).fit(x[:200], y[:200])
        for count in (None, 4, 1)
    )
    assert enough.regressor_.dual_.shape[1] == 4
    np.testing.assert_allclose(enough.predict(x[200:]), whole.predict(x[200:]), atol=2e-3)
    assert abs(too_few.predict(x[200:]) - y[200:]).max() > 0.5
    save_model(enough, tmp_path / "m")
    np.testing.assert_allclose(load_model(tmp_path / "m").predict(x), enough.predict(x), atol=1e-5)


def test_kernel_ridge_and_its_leave_one_out_choice():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(30, 2))
    y = np.sin(x) + rng.normal(0, 0.1, (30, 2))
    ours = KernelRegressor(rbf_kernel, 0.7).fit(x, y)

    def reference(ridge, rows):
        return KernelRidge(ridge, kernel="rbf").fit(ours.x_[rows], y[rows]).predict(ours.x_)

    def left_out(ridge):
        return sum(((reference(ridge, np.arange(30) != k)[k] - y[k]) ** 2).sum() for k in range(30))

    assert ours.ridge_ == min(10.0 ** np.arange(-8, 3), key=left_out)
    np.testing.assert_allclose(ours.predict(x), reference(ours.ridge_, np.s_[:]), atol=1e-8)


def test_the_fidelity_kernel_equals_qiskits():
    circuit, (a, b) = zz_feature_map(3), np.random.default_rng(0).random((2, 4, 3))
    ours = FidelityKernel(Circuit(circuit, list(circuit.parameters), []))(a, b)
    np.testing.assert_allclose(
        ours, FidelityStatevectorKernel(feature_map=circuit).evaluate(a, b), atol=1e-12
    )


@pytest.fixture(scope="module")
def trial():
    grid, rng = load_grid("4-bus"), np.random.default_rng(0)
    *splits, stress = (
        state_rows(
            grid, Cases(*sample_loads(grid, 64, rng), *base_cases(grid, 64)[2:]).take(np.s_[:], f)
        )
        for f in (1, 1, 1, 1.2)
    )
    known = {x.tobytes(): y for rows in (*splits, stress) for x, y in zip(*rows, strict=True)}

    def layers(n_in, n_out):
        return [
            Dense(n_in, 2, hidden=False),
            Quantum(power_flow_circuit(2)),
            Dense(2, n_out, hidden=False),
        ]

    contenders = [
        Contender(
            "oracle", "classical", formula=lambda x: np.array([known[r.tobytes()] for r in x])
        ),
        Contender("flat", "classical", formula=lambda x: np.tile([1.0] * 3 + [0] * 3, (len(x), 1))),
        Contender("linearised", "classical", formula=Physics(grid).linearised),
        Contender("ridge", "classical", Ridge, knob=(1e-4, 1e3)),
        Contender(
            "kernel",
            "classical",
            lambda s: KernelRegressor(rbf_kernel, s),
            knob=(0.1, 1),
            on_plane=True,
            components=4,
        ),
        Contender("circuit", "quantum", layers=layers, on_plane=True, components=2),
    ]
    return (
        contenders,
        Rules(48, [16, 48, 999], 4, 30, 0.1, [0.9, 1.1]),
        Dataset(grid, 0, *splits, 0),
        stress,
    )


def test_a_trial_scores_models_whose_truth_is_known(trial):
    outcome, (*_, data, stress) = run_trial(*trial), trial
    oracle, flat, _, ridge, kernel, circuit = outcome.scores.itertuples()
    real = (np.r_[data.test.y, stress.y][:, :3] < 0.9).sum()
    assert (
        oracle.test_error
        == oracle.mismatch_mva
        == oracle.voltage_missed
        == oracle.voltage_false
        == 0
    )
    assert flat.voltage_missed == flat.voltage_real == real > 0
    assert flat.vm_worst == pytest.approx(1 - data.test.y[:, :3].min())
    assert ridge.knob < 1 and kernel.test_error < ridge.test_error / 3
    assert circuit.circuits_to_train == 30 * 16 * (1 + 2 * (4 + 2))
    assert set(outcome.curves.n_train) == {16, 48, 64} and len(outcome.curves) == 6 * 3 * 3


def test_the_trial_counts_an_overload_from_a_lines_own_lower_limit():
    net = load_grid("4-bus").net
    net.line["max_i_ka"] = 10.0
    pp.runpp(net, numba=False, lightsim2grid=False)
    net.line["max_loading_percent"] = net.res_line.loading_percent * [0.5, 2, np.nan, 2]
    grid = load_grid(net)
    rows = state_rows(grid, base_cases(grid, 8))
    mean = Contender("mean", "classical", formula=lambda x: rows.y[[0] * len(x)])
    scores = run_trial([mean], Rules(), Dataset(grid, 0, rows, rows, rows, 0), rows).scores
    assert net.res_line.loading_percent.max() < 100 and scores.loading_real[0] == 16


def test_test_rows_have_no_say_in_the_choice(trial):
    contenders, rules, data, stress = trial
    spoiled = replace(data, test=Rows(data.test.x, data.test.y[::-1]))
    first, second = (run_trial(contenders[2:], rules, each, stress) for each in (data, spoiled))
    for name, prediction in first.predictions.items():
        np.testing.assert_array_equal(prediction, second.predictions[name])


def scores_of(trial, *contenders):
    _, rules, data, stress = trial
    entered = with_ablations(contenders, data.train.x.shape[1])
    return run_trial(entered, replace(rules, sizes=[]), data, stress).scores.set_index("model")


def test_every_kind_of_circuit_gets_its_ablations_and_reports_its_own_cost(trial):
    circuit = power_flow_circuit(2)
    three = ["ZZ", "IZ", "XX"]

    def module(n_in, n_out):
        layer = QuantumLayer(*circuit, observables=three)
        return torch.nn.Sequential(torch.nn.Linear(n_in, 2), layer, torch.nn.Linear(3, n_out))

    regressor = CircuitRegressor(*circuit, observables=three)
    scores = scores_of(
        trial,
        Contender("module", "quantum", module=module),
        Contender("piped", "quantum", make_pipeline(PCA(2), regressor)),
        Contender("paper", "quantum", QNN()),
        Contender("kernel", "quantum", KernelRegressor(zz_feature_map(3))),
        Contender("opaque", "quantum", Ridge()),
    )
    costs = scores[["circuits_to_train", "circuits_per_case"]]
    assert costs.loc["module"].tolist() == costs.loc["piped"].tolist() == [480 * 2 * 13, 2]
    assert costs.loc["paper"].tolist() == [480 * (1 + 2 * 12), 1]
    assert costs.loc["kernel"].tolist() == [48 * 47 / 2, 48]
    assert costs.loc["opaque"].isna().all() and "opaque, unentangled" not in scores.index
    for name in ["module", "piped", "paper", "kernel"]:
        rows = scores.loc[[name, f"{name}, unentangled", f"{name}, classical twin"]]
        assert rows.test_error.nunique() == 3
        assert rows.side.tolist() == ["quantum", "ablation", "classical"]
        assert rows.circuits_per_case.isna().tolist() == [False, False, True]


def test_a_module_meets_the_batches_that_our_own_layers_meet(trial):
    seen = {"module": [], "layers": []}

    class Spy(torch.nn.Linear):
        def forward(self, x):
            seen["module"] += [x.numpy()] * self.training
            return super().forward(x)

    class SpyLayer(Dense):
        def __call__(self, x, weights, draws):
            seen["layers"] += [x[0]] * (x.shape[1] == 16)
            return super().__call__(x, weights, draws)

    contenders = [
        Contender("module", "classical", module=Spy),
        Contender("layers", "classical", layers=lambda a, b: [SpyLayer(a, b, hidden=False)]),
    ]
    run_trial(contenders, Rules(40, budget=1, steps=7), *trial[2:])
    assert np.shape(seen["module"]) == (7, 16, 6)
    np.testing.assert_array_equal(*seen.values())


def test_a_regressor_with_one_output_a_count_to_tune_or_a_random_state(trial):
    contenders = [
        Contender("svr", "classical", SVR(), parameter="C", knob=(1, 100)),
        Contender("knn", "classical", KNeighborsRegressor(), parameter="n_neighbors", knob=(1, 9)),
        Contender("trees", "classical", RandomForestRegressor(3)),
    ]
    first, second = (scores_of(trial, *contenders).test_error for _ in range(2))
    assert (first < 90).all() and first.equals(second)


def test_the_trial_refuses_outputs_that_would_be_broadcast_and_a_repeated_name(trial):
    for model in [
        {"module": lambda n_in, _: torch.nn.Linear(n_in, 1)},
        {"layers": lambda n_in, _: [Dense(n_in, 1)]},
    ]:
        with pytest.raises(ValueError, match=r"'thin' failed \(test_trial.py, line .*\(16, 1\)"):
            scores_of(trial, Contender("thin", "classical", **model))
    with pytest.raises(ValueError, match="2 contenders are named 'a'"):
        scores_of(trial, *[Contender("a", "classical", Ridge())] * 2)


def test_the_preprocessing_is_the_same_alone_as_shared_and_survives_pickle(trial):
    contenders, rules, data, stress = trial
    outcome = run_trial(contenders[4:5], rules, data, stress)
    chosen = outcome.scores.iloc[0]
    model = contenders[4].model(chosen.scaling, chosen.knob, seed=0)
    model = pickle.loads(pickle.dumps(model.fit(*(part[:48] for part in data.train))))
    np.testing.assert_allclose(model.predict(data.test.x), outcome.predictions["kernel"], 1e-9)


def test_a_wrapped_network_is_trained_ablated_and_costed_as_a_bare_one(trial):
    bare = CircuitRegressor(*power_flow_circuit(2), epochs=1)
    models = {
        "bare": bare,
        "named": Regressor("a", bare),
        "scaled": TransformedTargetRegressor(bare),
    }
    scores = scores_of(trial, *(Contender(name, "quantum", each) for name, each in models.items()))
    assert len(scores) == 9 and scores.loc[[*models]].circuits_to_train.nunique(dropna=False) == 1
    assert scores.loc[[*models]].test_error.tolist() == pytest.approx(
        [scores.test_error["bare"]] * 3
    )


class Unusual(torch.nn.Module):
    """Calls its circuit from a lambda, by keyword and past its hooks, and keeps an activation."""

    def __init__(self, n_in, n_out):
        super().__init__()
        self.a, self.b = torch.nn.Linear(n_in, 2), torch.nn.Linear(2, n_out)
        self.circuit = QuantumLayer(*power_flow_circuit(2))
        self.first = lambda x: self.circuit.forward(inputs=self.a(x))

    def forward(self, x):
        self.kept = self.first(x)
        return self.b(self.kept)


def test_an_unusual_module_is_trained_whole_or_refused(trial):
    def plain(n_in, n_out):
        parts = Unusual(n_in, n_out)
        return torch.nn.Sequential(parts.a, parts.circuit, parts.b)

    first, second = (
        scores_of(trial, Contender("a", "quantum", module=m)) for m in (plain, Unusual)
    )
    columns = ["test_error", "circuits_to_train"]
    assert first[columns].equals(second[columns]) and first.test_error.nunique() == 3
    with pytest.raises(ValueError, match="still uses the original's layers"):
        scores_of(trial, Contender("a", "quantum", module=Unusual(6, 6)))


def test_a_layer_that_a_function_hands_out_again_is_never_changed(trial):
    layer = QuantumLayer(*power_flow_circuit(6), seed=0)
    before = layer(x := torch.ones(1, 6))
    scores = scores_of(
        trial, Contender("a", "quantum", module=lambda *_: torch.nn.Sequential(layer))
    )
    assert torch.equal(layer(x), before) and scores.test_error.nunique() == 3


def test_a_subclass_with_one_output_reports_its_cost_and_a_depth_is_whole(trial):
    class Costed(SVR):
        def circuit_cost(self):
            return 10, 1

    tree = Contender(
        "tree", "classical", DecisionTreeRegressor(), parameter="max_depth", knob=(2, 9)
    )
    scores = scores_of(trial, Contender("mine", "quantum", Costed()), tree)
    assert scores.circuits_to_train["mine"] == 60 and scores.knob["tree"] in (2, 3, 5, 9)


@pytest.mark.parametrize("budget", [1, 2, 6, 10])
def test_a_knob_includes_the_regressors_default(budget):
    stock = {each.name: each for each in standard_contenders(load_grid("4-bus"))}
    for name, default in {"Ridge regression": 1, "Quadratic": 1, "Kernel ridge": 2**0.5}.items():
        values = [value for _, value in stock[name].settings(budget)]
        assert default in values and len(set(values)) == budget
    x = StandardScaler().fit_transform(np.random.default_rng(0).normal(size=(20, 12)))
    ours = KernelRegressor().fit(x, x[:, 0])
    np.testing.assert_allclose(ours.kernel_(ours.x_, ours.x_), rbf_kernel(x))


def test_an_unknown_value_is_refused_with_the_known_ones():
    with pytest.raises(ValueError, match="'unentangled', 'classical twin' or None, not 'twin'"):
        Contender("a", "quantum", QNN(), ablation="twin")
    with pytest.raises(ValueError, match="on_plane must be True or False"):
        Contender("a", "quantum", QNN(), on_plane="no")
    with pytest.raises(ValueError, match="the lowest and the highest"):
        Rules(voltage_limits=(1.05, 0.95))


def test_ablations_are_added_once_to_contenders_and_to_detectors():
    for entrant in [Contender("a", "quantum", QNN()), Detector("a", zz_feature_map(2))]:
        once = with_ablations([entrant], 6)
        assert [each.name for each in once] == ["a", "a, unentangled", "a, classical twin"]
        assert with_ablations(once, 6) == once


def test_the_linearised_flow_counts_at_the_faster_of_its_two_equal_forms(monkeypatch):
    flow = Linearised(load_grid("case300"))  # wide enough to be saved in several blocks
    x, answers = np.random.default_rng(0).normal(size=(2, len(flow.layout.units))), []

    def clock(form):
        answers.append(form())
        return 6.0 * len(answers)

    monkeypatch.setattr(protocol, "cpu_seconds", clock)
    assert protocol._seconds_per_case(Formula(flow), x) == 3
    np.testing.assert_allclose(*answers, atol=1e-6)
