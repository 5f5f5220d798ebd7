"""Chapter 15's answer, its attackers, its protected meters and its exercises."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, stats

from gridqml.grid import Attacker, load_grid
from gridqml.notebook import Results

NAMES = ["Residual test", "Distance from normal", "Flow check", "RBF SVM"]
NAMES += ["Projected kernel", "Fidelity kernel", "<mine>", "Ideal test"]
TRIALS = {
    ("Angle", 4, 0): [5, 83, 51, 91, 90, 90, 5, 96],
    ("Loads", 4, 0): [5, 8, 12, 7, 9, 6, 5, 14],
    ("Loads", 16, 0): [5, 45, 52, 50, 50, 50, 5, 62],
    ("Loads", 4, 1): [6, 33, 41, 40, 40, 40, 5, 60],
    ("Loads", 4, 3): [9, 68, 92, 89, 88, 87, 5, 96],
    ("Loads", 4, 8): [70, 95, 95, 95, 95, 95, 5, 96],
}


def results(trials):
    rows = [
        (*trial, name, seed, mean + shift)
        for trial, means in trials.items()
        for name, mean in zip(NAMES, means, strict=True)
        for seed, shift in enumerate([-1, -1, -1, 3])  # skewed, so that a median would differ
    ]
    scores = pd.DataFrame(rows, columns=["attack", "mw", "protected", "model", "seed", "caught"])
    return Results({"false_alarms": 0.05}, scores=scores)


@pytest.fixture(scope="module")
def system():
    return load_grid("case14")


@pytest.fixture(scope="module")
def ours(method):
    return method(15)


@pytest.fixture(scope="module")
def model(ours, system):
    return ours.Linearised(system, 0.02, 0.1)


@pytest.fixture
def judged(ours, page, system):
    ours.judge.__wrapped__.__globals__["page"] = page("stealthy_attacks")
    return lambda trials: (
        (tried := results(trials)) | Results(grid=system, **ours.judge.__wrapped__(tried))
    )


def test_the_answer_quotes_what_the_figures_draw(page, judged, shown, undrawn):
    stealthy, tried = page("stealthy_attacks"), judged(TRIALS)
    for show in stealthy.detectors, stealthy.protection, stealthy.answer, stealthy.advice:
        show(tried)
    _, by_attacker, _, by_meters, answer, advice = shown
    assert "usually gets away with falsifying a line's flow by 4 MW. Neither quantum" in answer
    assert re.findall(r"\d+%", answer) == ["5%", "12%", "9%", "14%", "91%", "92%"]
    assert "work around 3 protected meters" in answer and "protect well-chosen" in advice
    assert (
        "14 buses" in advice and "by 4 MW. At 5% false alarms, history alone exposed 12%" in advice
    )
    assert undrawn(by_attacker + by_meters + answer + advice) == []


def test_the_words_follow_results_that_go_the_other_way(page, judged, shown):
    trials = dict.fromkeys([("Loads", 4, 0), ("Loads", 4, 1)], (5, 60, 60, 60, 60, 70, 5, 90))
    page("stealthy_attacks").answer(judged(trials))
    page("stealthy_attacks").advice(judged(trials))
    answer, advice = shown
    assert "is usually caught" in answer and "A quantum kernel clearly beats all" in answer
    assert "around 1 protected meter on" in answer
    assert "protect well-chosen" not in advice and "did better" in advice
    page("stealthy_attacks").advice(judged(dict.fromkeys(trials, (7,) * 8)))
    assert "do not count on history" in shown[-1]


def test_the_linear_model_gives_the_spread_of_real_snapshots(ours, model, system):
    z, estimates = Attacker(system).snapshots(2000, np.random.default_rng(0))
    ratios = linalg.eigvalsh(np.cov(z.T), model.usual)
    assert ratios.min() > 0.6 and ratios.max() < 1.5  # as sampling alone gives
    flows = model.meters.read(estimates)[:, model.lines]
    np.testing.assert_allclose(flows.std(axis=0), ours.leeway(model, []), rtol=0.06)


@pytest.mark.parametrize("protected", [[], [28, 33, 14]])
def test_a_lie_has_its_size_and_leaves_protected_meters_alone(ours, model, system, protected):
    attacker, meters = Attacker(system), model.meters
    clean, estimates = attacker.snapshots(20, ours.Stream.SNAPSHOTS.rng(1))
    target = model.lines[ours.leeway(model, protected).argmax()]
    for attack in [ours.redistribute] + [ours.shift_angle, ours.misreport_load] * (not protected):
        shifts, _ = ours.plan_lies(model, attack, 8, protected)
        z, labels = ours.history(attacker, ours.stealthy, shifts[:1], protected, 20, seed=1)
        assert ((abs(z - clean).max(axis=1) > 1e-9) == labels).all()
        assert (z[:, protected] == clean[:, protected]).all()
        after, misfit = meters.estimate(z)
        lie = (meters.read(after) - meters.read(estimates))[:, target] * system.net.sn_mva
        np.testing.assert_allclose(lie, 8 * model.deviation_mw * labels, atol=0.05)
        assert protected or (misfit < meters.estimate(clean)[1] + 1e-6).all()


@pytest.mark.parametrize("protected", [[], [28, 33, 14]])
def test_no_change_of_the_readings_is_less_surprising_than_ours(ours, model, protected):
    line, sigma = ours.leeway(model, protected).argmax(), model.meters.sigma[-1]
    root = np.linalg.cholesky(model.usual)
    demands = np.vstack([model.flows[line], np.eye(len(root))[protected]]) @ root
    least = np.linalg.lstsq(demands, np.r_[8 * sigma, [0] * len(protected)])[0]
    change = ours.plan_lies(model, ours.redistribute, 8, protected)[1][0]
    np.testing.assert_allclose(change, root @ least, atol=1e-9)
    assert np.linalg.norm(least) == pytest.approx(8 * sigma / ours.leeway(model, protected)[line])


def test_each_protected_meter_is_the_best_one_to_add(ours, model, system, page, shown):
    *first, last = ours.choose_meters(model, 3)
    others = set(range(len(model.usual))) - set(first)
    assert last == min(others, key=lambda k: np.sum(ours.leeway(model, [*first, k]) ** 2))
    sets = {0: [], 1: [28], 3: [28, 0, 43]}
    found = {"sets": sets, "leeway_mw": {0: 9, 1: 3, 3: 1}, "grid": system, "model": model}
    page("stealthy_attacks").protected_meters(Results(**found))
    assert "active power on line 0–1" in shown[0] and "; reactive power at bus" in shown[0]
    with pytest.raises(ValueError, match="below the grid's 72 meters"):
        ours.plan_protection.__wrapped__(ours.choose_meters, "case14", 0.1, 0.02, [72])


def test_the_ideal_test_is_the_likelihood_ratio(ours, model):
    changes = ours.plan_lies(model, ours.redistribute, 8, [])[1]
    normal = stats.multivariate_normal(model.meters.read(model.meters.base[None])[0], model.usual)
    z = normal.rvs(5, random_state=0)
    ratio = sum(np.exp(normal.logpdf(z - each) - normal.logpdf(z)) for each in changes)
    np.testing.assert_allclose(ours.ideal_test(model, z, changes), np.log(ratio), atol=1e-6)


def test_the_flow_check_sees_through_swings_that_a_protected_meter_explains(ours, model):
    rng, rows = np.random.default_rng(0), np.arange(600)
    z = rng.multivariate_normal(np.zeros(len(model.usual)), model.usual, 600, method="cholesky")
    protected = ours.choose_meters(model, 5)
    z[500:] += ours.plan_lies(model, ours.redistribute, 12, protected)[1][0]
    told, untold = (ours.flow_check(model, z, rows[:400], each) for each in (protected, []))
    assert told[500:].min() > told[400:500].max()
    assert told[500:].mean() > untold[500:].mean() + 0.5


def test_wrong_answers_get_a_hint(page, shown, model):
    stealthy, meters = page("stealthy_attacks"), model.meters
    stealthy.check_meter_count(1, meters)
    stealthy.check_busiest_lines(*[Results(sets={2: [0, 1]}, model=model)] * 2)
    stealthy.check_replay(lambda meters, z, *_: z, meters, results({("Replay", 4, 0): [5] * 8}))
    stealthy.check_replay(lambda meters, z, *_: z + 1, meters, results(TRIALS))
    assert len(shown) == 4 and all("Not yet" in text and "kind of" not in text for text in shown)
