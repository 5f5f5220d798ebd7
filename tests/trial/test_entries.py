"""A user's models as entries of a trial on a table."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from gridqml.learn import held_circuits
from gridqml.trial import Entry, load_entries

MANUAL = Path(__file__).parents[2] / "book/reference"
X = np.random.default_rng(0).normal(size=(40, 3))


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])

    def write(text):
        (tmp_path / "mine.py").write_text(text, "utf-8")
        return tmp_path / "mine.py"

    return write


def examples(page):
    code = re.findall(r"```python\n(.*?)```", (MANUAL / page).read_text("utf-8"), re.S)
    return "\n".join(code).partition("import pandas")[0]


def squared_error(model, x, y):
    return np.mean((np.ravel(model.predict(x)) - y) ** 2)


def test_the_manuals_detectors_get_their_sides_the_budget_and_both_ablations(file):
    entries = load_entries(file(examples("own-table.md")), True, 3, budget=3)
    sides = {"My circuit": "quantum", "My kernel": "quantum", "Neighbours": "classical"}
    for name in ("My circuit", "My kernel"):
        sides |= {f"{name}, unentangled": "ablation", f"{name}, classical twin": "classical"}
    assert {each.name: each.side for each in entries} == sides
    assert {len(each.candidates) for each in entries} == {3}
    circuits, kernels = entries[0].candidates, entries[1].candidates
    assert {each.encoder for each in circuits} == {True, False} and kernels[0].spread is None
    assert {each.class_weight for each in circuits + kernels} == {"balanced"}
    rows = X, (X[:, 0] > 0).astype(int)
    for entry in entries:
        fitted = vars(entry.tune(rows, rows, squared_error).model)
        held = held_circuits([fitted.get("kernel_"), fitted.get("layers_")])
        pairs = [each.circuit.circuit.num_nonlocal_gates() > 0 for each in held]
        assert pairs == {"quantum": [True], "ablation": [False], "classical": []}[entry.side]


def test_the_manuals_contenders_learn_one_number(file):
    entries = load_entries(file(examples("own-model.md")), False, 3, budget=2, steps=2)
    assert len(entries) == 5 + 2 * 2
    rows = X, 100 + X.sum(1)
    assert all(each.tune(rows, rows, squared_error).error < 2 for each in entries)


def test_layers_that_fit_only_their_components_are_built_for_those(file):
    path = file(
        "from gridqml.learn import Dense\n"
        "from gridqml.trial import Contender\n"
        "layers = lambda n_in, n_out: {2: [Dense(2, n_out)]}[n_in]\n"
        "contenders = [Contender('Two', 'classical', layers=layers, components=2)]"
    )
    assert [each.name for each in load_entries(path, False, 3)] == ["Two"]


def test_another_librarys_estimator_enters_whole_on_the_side_that_its_owner_names(file):
    path = file(
        "from qiskit.circuit.library import z_feature_map\n"
        "from qiskit_machine_learning.algorithms import QSVC\n"
        "from sklearn.svm import SVC\n"
        "from gridqml.trial import Detector\n"
        "detectors = [QSVC(feature_map=z_feature_map(3)), Detector('Q', SVC(), side='quantum')]"
    )
    found = [(each.name, each.side) for each in load_entries(path, True, 3)]
    assert found == [("QSVC", "quantum"), ("Q", "quantum")]
    with pytest.raises(ValueError, match=r"target is a number, so mine\.py must define contenders"):
        load_entries(path, False, 3)


def test_a_model_that_only_diverges_is_named():
    with pytest.raises(ValueError, match=r"'Mine' failed.*NaN or infinity at every setting"):
        Entry("Mine", "classical", [Ridge()]).tune((X, X[:, 0]), (X, X[:, 0]), lambda *_: np.nan)
