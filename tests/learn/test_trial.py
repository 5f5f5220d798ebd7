from dataclasses import replace

import numpy as np
import pytest
from qiskit.circuit.library import zz_feature_map
from qiskit_machine_learning.kernels import FidelityStatevectorKernel
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel

from gridqml.grid import (
    Cases,
    Dataset,
    Physics,
    Rows,
    base_cases,
    load_grid,
    sample_loads,
    state_rows,
)
from gridqml.learn import Contender, Dense, Huber, KernelRegressor, Quantum, Rules, Twin, run_trial
from gridqml.quantum import Circuit, fidelity_kernel, power_flow_circuit


def test_huber_ignores_faulty_rows():
    rng = np.random.default_rng(0)
    x, slopes = np.c_[rng.normal(size=(200, 3)), np.ones(200)], rng.normal(size=(4, 5))
    y = x @ slopes + rng.normal(0, 0.01, (200, 5))
    y[:20] += rng.normal(0, 5, (20, 5))
    huber, plain = (abs(m.fit(x, y).predict(x) - x @ slopes).max() for m in (Huber(), Ridge(1e-4)))
    assert huber < 0.02 and plain > 0.2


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
    ours = fidelity_kernel(Circuit(circuit, list(circuit.parameters), []))(a, b)
    np.testing.assert_allclose(
        ours, FidelityStatevectorKernel(feature_map=circuit).evaluate(a, b), atol=1e-12
    )


def test_a_twin_has_the_circuits_weights_and_a_right_gradient():
    circuit, rng = power_flow_circuit(3), np.random.default_rng(0)
    assert "cx" not in circuit.unentangled().circuit.count_ops()
    twin = Twin(circuit)
    x, w, factors = (
        rng.normal(size=(2, 4, 3)),
        np.array([twin.initial(rng)[0]] * 2),
        rng.normal(size=(2, 4, 3)),
    )
    assert w[0].size == len(circuit.weight_params)
    dx, dw, slopes = (
        1e-6 * rng.normal(size=x.shape),
        1e-6 * rng.normal(size=w.shape),
        np.zeros_like(w),
    )
    by_input = twin(x, [w], None)[1](factors, [slopes])
    change = (twin(x + dx, [w + dw], None)[0] - twin(x - dx, [w - dw], None)[0]) / 2
    assert (factors * change).sum() == pytest.approx(
        (by_input * dx).sum() + (slopes * dw).sum(), rel=1e-6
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


def test_test_rows_have_no_say_in_the_choice(trial):
    contenders, rules, data, stress = trial
    spoiled = replace(data, test=Rows(data.test.x, data.test.y[::-1]))
    first, second = (run_trial(contenders[2:], rules, each, stress) for each in (data, spoiled))
    for name, prediction in first.predictions.items():
        np.testing.assert_array_equal(prediction, second.predictions[name])
