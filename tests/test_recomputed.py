"""Each claim of the smoke build, computed again from the data that its chapter publishes."""

import json

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="module")
def claims(built):
    return {c["id"]: c for c in json.loads((built / "claims.json").read_text())["claims"]}


@pytest.fixture(scope="module")
def table(built):
    def read(chapter, name, values=None, by="model", where="seed == seed"):
        """The rows, or one column of them with a row for each seed."""
        (path,) = built.glob(f"results/{chapter:02}_*/{name}.csv")
        rows = pd.read_csv(path).query(where)
        return rows.pivot_table(values, "seed", by) if values else rows

    return read


@pytest.fixture(scope="module")
def check(claims):
    def same(name, expected):
        np.testing.assert_allclose(np.sort(claims[name]["samples"]), np.sort(expected), 1e-4, 1e-6)

    return same


def test_the_classical_networks_claims(table, check):
    default = "reading == 'default' and model == 'NN'"
    test, validation = (
        table(3, "depth", split, "hidden_layers", default)
        for split in ["test_mse", "validation_mse"]
    )
    check("pf-depth", test[2] / test[7])
    check("pf-depth-best", test[7] / test[np.log(validation).mean().idxmin()])
    check("pf-nn-mse", test[7])

    settings = ["learning_rate", "weight_decay", "dropout"]
    tried, validation = (table(3, "search", s, settings) for s in ["test_mse", "validation_mse"])
    check("pf-hyperparameters", test[7] / tried[np.log(validation).mean().idxmin()])


def test_shots_noise_and_qubits(table, check):
    sampling = table(5, "shots", "sampling_mse", "shots")
    check("pf-shots", sampling[1024] / sampling[16])
    noisy = table(5, "hardware_noise", "test_mse", ["level", "error"])
    check("pf-hardware-noise", (noisy[0.1] / noisy[0]).mean(axis=1))
    test, validation = (
        table(6, "qubits", split, "qubits", "start == 0")
        for split in ["test_mse", "validation_mse"]
    )
    check("pf-qubits", test[6] / test[np.log(validation).mean().idxmin()])


def test_the_comparison_and_its_three_ways_on_both_grids(table, check, claims):
    mse = table(7, "test_error", "test_mse")
    check("pf-test-qcnn", mse.QCNN / mse.NN)
    check(
        "pf-data-size", mse.QCNN / table(7, "training_rows", "test_mse", where="n_train == 512").NN
    )
    readings = {r["name"]: r["value"] for r in claims["pf-test-qcnn"]["readings"]}
    readings["none tuned"] = claims["pf-test-qcnn"]["value"]  # at smoke, not the paper's settings
    ways = table(7, "three_ways").groupby(["grid", "comparison"])
    assert len(ways) == 6
    for (grid, way), rows in ways:
        logs = np.log(rows.pivot(index="seed", columns="model", values="test_mse"))
        name = (
            way
            if grid == "4-bus"
            else f"{grid}, {way}".replace("none tuned", "the paper's settings")
        )
        assert readings[name] == pytest.approx(np.exp((logs.QCNN - logs.NN).median()), rel=1e-4)


def test_the_feeders_claims(table, check):
    worst = table(8, "worst_case").pivot_table("worst_vm_mse", "seed", "model", "max")
    check("pf-extreme", worst.QCNN / worst.NN)
    steps = table(8, "warm_start", "steps", "start")
    check("pf-warm-start", steps["Flat start"] - steps.QCNN)


def test_the_false_data_claims(table, check):
    accuracy = table(10, "separation", "accuracy", "space", "setting == 'default'")
    check("fdi-separation", accuracy["Quantum features"] - accuracy["(x, y)"])
    g = table(11, "race", "g", "method", "evaluations == evaluations.max()")
    check("fdi-evolution", g["differential evolution"] / g["random search"])

    five, middle, one = (100 * table(12, f"table_{k}", "accuracy") for k in (2, 3, 4))
    gap_5, gap_2_5, gap_1 = (
        t["Quantum features"] - t["Classical network"] for t in (five, middle, one)
    )
    check("fdi-gap-5", gap_5)
    check("fdi-gap-2.5", gap_2_5)
    check("fdi-gap-1", gap_1)
    check("fdi-trend", gap_1 - gap_5)
    check("fdi-stable", one["Quantum features"] - five["Quantum features"])


def test_the_best_rival_is_chosen_on_validation_rows(table, claims):
    rows = table(12, "longer_evolution", where="unseen and time == 10")
    rivals = rows[rows.validation_score.notna() & (rows.model != "Best classical")]
    best = rivals.loc[rivals.groupby("seed").validation_score.idxmax()].set_index("seed")
    lead = rows[rows.model == "Quantum features"].set_index("seed").accuracy - best.accuracy
    controls = {control["name"]: control["value"] for control in claims["fdi-gap-1"]["controls"]}
    assert controls["the same on unseen time, t = 10"] == pytest.approx(
        100 * lead.median(), abs=1e-3
    )
    best_at_1 = table(12, "rivals", "accuracy", where="unseen and wavelength == 1")
    tuned, voted = (table(12, "both_tuned", name)["RBF SVM"] for name in ("accuracy", "vote"))
    over_best = table(12, "both_tuned", "over_best")["RBF SVM"]
    assert list(over_best) == pytest.approx(list(100 * (tuned - best_at_1["Best classical"])))
    lead = tuned - voted
    assert controls["on unseen time, with both sides tuned"] == pytest.approx(
        100 * lead.median(), abs=1e-3
    )
    others = table(12, "other_circuits", "accuracy", "circuit").sub(best.accuracy, axis=0)
    assert len(others.columns) == 3
    for name, lead in others.items():
        assert controls[f"t = 10, with {name}"] == pytest.approx(100 * lead.median(), abs=1e-3)
