"""Chapter 21's table, its splits and intervals, and its verdict where the truth is known."""

import numpy as np
import pandas as pd
import pytest
from qiskit.circuit.library import zz_feature_map
from scipy.integrate import solve_ivp

from gridqml import learn, quantum, report, trial
from gridqml.notebook import Results

SETTINGS = {"table": "t.csv", "seed": 0, "n_seeds": 6, "n_train": 1000, "more_rows": 20_000}
SETTINGS |= dict.fromkeys(["groups", "time_column", "encoding", "models", "backend"], "")
SETTINGS |= {"target": "y", "ignore": [], "target_kind": "auto", "operating_points": 20}
SETTINGS |= {"components": 2, "budget": 2, "steps": 30, "shot_counts": [100], "device_rows": 4}
STAGES = {"data": "load", "splits": "split", "audited": "audit", "field": "enter"}
STAGES |= {"contest": "compete", "verdict": "judge", "leakage": "shuffle", "noise": "measure_noise"}


@pytest.fixture(scope="module")
def ours(method):
    found = method(21)
    found.score.__globals__["n_jobs"] = 1
    return found


@pytest.fixture
def run(ours, tmp_path, monkeypatch):
    """The chapter on a frame, up to a stage. Only the kernels and the linear model enter."""
    monkeypatch.chdir(tmp_path)

    def only(names, models):
        return lambda *given: {name: models(*given)[name] for name in names}

    def stages(frame, until="noise", **changes):
        frame.to_csv("t.csv", index=False)
        given = SETTINGS | changes | {"stability_table": ours.stability_table}
        given["classical_models"] = only(["Linear model", "RBF SVM"], ours.classical_models)
        given["quantum_models"] = only(["Fidelity kernel"], ours.quantum_models)
        everything = Results(SETTINGS | changes)
        for name, experiment in STAGES.items():
            function = getattr(ours, experiment).__wrapped__
            arguments = function.__code__.co_varnames[: function.__code__.co_argcount]
            given[name] = Results(**function(*(given[each] for each in arguments)))
            everything |= given[name]
            if name == until:
                return everything

    return stages


@pytest.fixture
def brief(page, shown, monkeypatch):
    """The text of the answer, and whether it tells the book's last page that quantum wins."""
    wins = []
    monkeypatch.setattr(report, "show_finding", lambda *_, quantum_wins: wins.append(quantum_wins))

    def write(results):
        page("table_trial").answer(results)
        return shown[-1], wins[-1]

    return write


def normal(rows, seed=0, names="ab"):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, len(names))), None, [*names])


def test_the_nine_bus_system_is_the_textbooks_and_swings_as_scipy_integrates_it(ours, monkeypatch):
    """Its classic case: a fault beside generator 2, cleared by opening the line to the load."""
    seen, swing = [], ours.swing
    monkeypatch.setitem(swing.__globals__, "swing", lambda *a: seen.extend(a) or swing(*a))
    base = np.tile([90.0, 100, 125], (2, 1)), np.tile([163.0, 85], (2, 1)), ours.INERTIA
    found = ours.simulate_faults(*base, [7, 7], [7, 7], np.array([0.15, 0.17]))
    assert list(found["stable"]) == [True, False]  # the published limit is near 0.162 s
    np.testing.assert_allclose(found["before"][0], [71.6, 163, 85], atol=0.1)
    emf, turbine, _, during, after, _ = (each[0] for each in seen)
    np.testing.assert_allclose(abs(emf), [1.0566, 1.0502, 1.0170], atol=2e-4)
    np.testing.assert_allclose(np.angle(emf, True), [2.27, 19.73, 13.17], atol=0.02)

    def rates(_, state, admittance):
        gaps, sizes = state[:3, None] - state[:3], np.outer(abs(emf), abs(emf))
        power = (sizes * (admittance.real * np.cos(gaps) + admittance.imag * np.sin(gaps))).sum(1)
        return np.r_[state[3:], 60 * np.pi / ours.INERTIA * (turbine - power)]

    state = np.r_[np.angle(emf), 0, 0, 0]
    for admittance, seconds in [(during, 0.15), (after, 2)]:
        state = solve_ivp(rates, (0, seconds), state, args=[admittance], rtol=1e-8).y[:, -1]
    assert swing(*seen)[-1, 0] == pytest.approx(np.ptp(state[:3]), abs=0.01)


@pytest.mark.parametrize("by", ["", "groups", "time_column"])
def test_the_interval_covers_no_difference_where_the_plain_one_does_not(run, by):
    """Two learners each see one of two columns that are equally useful, on 400 tables."""
    frame = normal(200).assign(y=np.arange(200.0), day=np.arange(200) // 5)
    splits, rng = run(frame, "splits", **{by: "day"} if by else {}), np.random.default_rng(1)
    x = rng.normal(size=(2, 400, 200))
    x += (by == "groups") * rng.normal(size=(2, 400, 40)).repeat(5, axis=2)
    y, differences = x.sum(0) + rng.normal(size=(400, 200)), []
    for train, _, test in splits.honest.values():
        slopes = (x * y)[..., train].sum(2) / (x**2)[..., train].sum(2)
        errors = ((slopes[..., None] * x - y)[..., test] ** 2).mean(2)
        differences.append((errors[0] - errors[1]) / y[:, test].var(1))

    def coverage(ratio):
        found = (report.resampled_interval(each, ratio) for each in np.transpose(differences))
        return np.mean([each.low <= 0 <= each.high for each in found])

    assert coverage(splits.test_ratio) > 0.92
    if by != "time_column":  # whose splits share few test rows, so that it errs on the safe side
        assert coverage(splits.test_ratio) < 0.98 and coverage(0) < 0.88


def test_the_future_never_trains_and_a_stretch_without_a_class_is_refused(run):
    when = np.random.default_rng(0).permutation(200) // 2
    frame = normal(200).assign(when=when, y=np.arange(200) % 2)
    honest = run(frame, "splits", time_column="when").honest.values()
    for train, validation, test in ((when[rows] for rows in parts) for parts in honest):
        assert train.max() < validation.min() <= validation.max() < test.min()
    assert len({when[test].max() for *_, test in honest}) == 6
    with pytest.raises(ValueError, match=r"'y' cannot be split by 'when'. The train.*no 'True'"):
        run(frame.assign(y=when > 90), "splits", time_column="when")


def test_the_circuit_that_made_the_labels_wins_and_is_the_subject(run, brief, tmp_path):
    x = np.random.default_rng(0).uniform(0, 2 * np.pi, (300, 2))
    nearer = quantum.FidelityKernel(zz_feature_map(2))(x, x[:2]) @ [1, -1]
    frame = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": nearer > np.median(nearer)})
    (tmp_path / "mine.py").write_text(
        "from qiskit.circuit.library import zz_feature_map\ndetectors = {'*Z*': zz_feature_map(2)}"
    )
    text, wins = brief(run(frame, models="mine.py"))
    assert r"your model \*Z\* clearly beats every classical model" in text and wins
    assert "lead?** Yes." in text and "The circuit matters." in text


def test_on_noise_nothing_wins(run, brief):
    text, wins = brief(run(normal(200).assign(y=np.arange(200) % 3)))
    assert "no model clearly beats a constant" in text and not wins
    assert "lead?** No." in text and "misled?** We found nothing." in text


def test_leaking_groups_are_told_and_so_is_the_want_of_them(run, brief):
    day, names = np.repeat(np.arange(40), 5), "abcdef"
    frame = normal(40, 1, names).iloc[day].reset_index(drop=True) + normal(200, 2, names) / 50
    frame = frame.assign(day=day, y=np.random.default_rng(3).permutation(40)[day] % 2)
    results = run(frame, groups="day", components=6)
    text, _ = brief(results)
    assert "Shuffled rows leak" in text and "no model clearly beats a constant" in text
    assert results.picked.shuffled.mean() > 0.9 and results.picked.honest.mean() < 0.65
    assert not results.may_leak and run(frame, "audited", ignore=["day"]).may_leak


def test_copies_and_a_giveaway_are_named_and_rivals_share_the_subsample(run, brief, ours):
    frame = normal(200, names="abc").assign(y=lambda rows: rows.a + rows.b)
    frame = frame.assign(
        bill=2 * frame.y, word=["x", None, "y", "z"] * 50, c=frame.c.mask(frame.c > 1)
    )
    results = run(pd.concat([frame, frame[:30]]), n_train=60, n_seeds=2, ignore=["bill"])
    text, _ = brief(results)
    assert "earlier one: 30, first on lines 202, 203 and 204" in text and not results.giveaways
    assert "a subsample of 60 of the 120 training rows" in text and "its R² is" in text
    assert max(rows.max() for parts in results.honest.values() for rows in parts) == 199
    means = results.scores.groupby("model").score.mean()
    assert means["Linear model, more rows"] > 0.99 > means["Linear model, components"]
    assert {len(model.x_) for model in results.fitted.fitted} == {60}
    for column in (frame.y > 0, np.where(frame.y > 0, 1.5, np.nan)):
        assert run(frame.assign(y=frame.y > 0, bill=column), "audited").giveaways == ["bill"]


def test_test_rows_never_shape_what_the_models_see(ours):
    frame = normal(60, names="abc").assign(word=pd.Categorical(["x", "y"] * 29 + ["new"] * 2))
    frame.iloc[::7, 0], y = np.nan, np.arange(60.0)

    def training_rows(factor):
        held_out = frame[40:].assign(a=factor * frame.a), factor * y[40:]
        seen = ours.views([(frame[:40], y[:40]), held_out, held_out], False, 2)
        return np.hstack([np.c_[*parts[0]] for parts in seen.values()])

    np.testing.assert_array_equal(training_rows(1), training_rows(100))
    assert training_rows(1).shape == (40, (6 + 1) + (6 + 1) + (2 + 1))


def test_a_lead_needs_every_classical_model_and_a_cause_both_ablations(ours):
    kernel = trial.Entry("Q", "quantum", [learn.KernelClassifier(zz_feature_map(2))])
    entries = trial.with_ablations([kernel, *(trial.Entry(k, "classical", [None]) for k in "AB")])

    def standing(b, unentangled):
        """A does best on validation rows, and Q clearly beats it."""
        wobble = np.tile([0.01, -0.01], 3)
        means = zip(entries, [0.9, 0.8, b, unentangled, 0.7], [1, 0.9, 0, 0, 0], strict=True)
        scores = pd.DataFrame(
            {"model": e.name, "seed": k, "score": mean + wobble[k] * (e is kernel), "validation": v}
            for e, mean, v in means
            for k in range(6)
        )
        found = ours.standing(kernel, entries, scores, 0.25)
        return found["outcome"], found["rival"], found["is_cause"]

    assert standing(0.7, 0.7) == ("leads", "A", True)
    assert standing(0.7, 0.9) == ("leads", "A", False)
    assert standing(0.885, 0.7) == ("ties", "A", True)  # the plain interval would be ±0.011


def test_the_brief_and_the_advice_quote_the_models_that_validation_rows_pick(
    run, ours, page, shown, brief
):
    results = run(normal(200).assign(y=lambda rows: rows.a > 0), n_seeds=3, components=6)
    by_model = {"Linear model": (0.9, 0.71), "RBF SVM": (0.6, 0.99), "Fidelity kernel": (0.8, 0.62)}
    for name, both in by_model.items():
        results.scores.loc[results.scores.model == name, ["validation", "score"]] = both
    results.scores.loc[~results.scores.model.isin(by_model), ["validation", "score"]] = 0.5
    verdict = ours.judge.__wrapped__(results, results, results)
    results = Results(results.settings, **results._found | verdict)
    assert "best model.** *Linear model* does best" in brief(results)[0]
    page("table_trial").advice(results)
    assert "scores 0.620 out of 1 and the most promising classical one 0.710." in shown[-1]


def test_a_kernels_shots_scatter_as_those_of_its_circuits_do(ours):
    kernel, x = quantum.FidelityKernel(zz_feature_map(2)), normal(40).to_numpy()
    exact = kernel(x, x[:20])
    drawn, run = ours.measured(kernel, 0, 50), kernel.on(quantum.ExactEngine(50))
    spreads = [np.std(each(x, x[:20]) - exact) for each in (drawn, run)]
    assert spreads[0] == pytest.approx(spreads[1], rel=0.12)


@pytest.mark.parametrize(
    ("has_classes", "ends"), [(True, "−1.000 to 1.000"), (False, "−2.000 to 3.000")]
)
def test_a_difference_of_accuracies_stays_within_one(page, has_classes, ends):
    scores = pd.DataFrame({"seed": [0, 1], "model": "Mine", "score": 0.5})
    results = Results(scores=scores, has_classes=has_classes)
    assert page("table_trial")._written(results, report.Interval(0.5, -2, 3)) == f"0.500 ({ends})"
