"""A user's file of models: what it may hold, and how its faults are told."""

import sys
import textwrap

import pytest

from gridqml.grid import load_grid, trial_rows
from gridqml.parameters import ModelsFile, ParameterError, convert
from gridqml.runtime import in_parallel
from gridqml.trial import Rules, load_contenders, load_detectors, run_trial


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])

    def write(text):
        (tmp_path / "mine.py").write_text(textwrap.dedent(text), "utf-8-sig")
        return tmp_path / "mine.py"

    return write


def test_plain_models_get_names_and_sides(file):
    path = file("""
        import torch
        from qiskit import QuantumCircuit, circuit
        from sklearn.svm import SVC, SVR
        from gridqml.learn import QNN
        contenders = [SVR(), SVR(C=2), QNN(), torch.nn.Linear(6, 6)]
        feature_map = QuantumCircuit(1)
        feature_map.rx(circuit.Parameter("x"), 0)
        detectors = [SVC(), feature_map]
    """)
    found = {each.name: each.side for each in load_contenders(path, taken=["QNN"])}
    assert found == dict.fromkeys(["SVR", "SVR (2)", "Linear"], "classical") | {
        "QNN (2)": "quantum"
    }
    names = ["SVC", "Feature map", "Feature map, unentangled", "Feature map, classical twin"]
    assert [each.name for each in load_detectors(path)] == names


def test_a_dict_names_them_and_the_other_list_may_be_absent(file):
    path = file("from sklearn.svm import SVC\ndetectors = {'Mine': SVC()}")
    assert [each.name for each in load_detectors(path)] == ["Mine"]
    with pytest.warns(UserWarning, match="defines no contenders"):
        assert load_contenders(path) == []
    with pytest.raises(ValueError, match="already named 'Mine'"):
        load_detectors(path, taken=["Mine"])


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("a = 1\nb = c", r"mine.py, line 2\): NameError"),
        ("a = 1\n\ndef (", r"mine.py, line 3\): SyntaxError"),
        ("import sys\nsys.exit()", r"mine.py, line 2\): SystemExit"),
        ("from gridqml.trial import *\nContender('a', 'hybrid', sum)", r"line 2\).*not 'hybrid'"),
        ("models = []", "must define a list named contenders"),
        ("contenders = 3", "must be a list"),
        ("contenders = ['svr']", "no Contender, regressor or torch module"),
    ],
)
def test_a_fault_in_the_file_is_named(file, text, reason):
    with pytest.raises(ValueError, match=reason):
        load_contenders(file(text))


def test_a_syntax_error_is_refused_before_anything_runs(file):
    with pytest.raises(ParameterError, match=r"mine.py, line 2: "):
        convert("models", ModelsFile, str(file("1 / 0\n)")))


def test_a_fault_in_training_names_its_line_from_another_process(file):
    contenders = load_contenders(
        file("""\
        import torch
        from gridqml.learn import Contender
        class Faulty(torch.nn.Linear):
            def forward(self, x):
                return x @ x
        contenders = [Contender("Mine", "classical", module=Faulty)]
        """)
    )
    job = contenders, Rules(32, steps=1), *trial_rows(load_grid("4-bus"), 0, 32)
    with pytest.raises(ValueError, match=r"'Mine' failed \(mine.py, line 5\): RuntimeError"):
        in_parallel(run_trial, [job] * 2, n_jobs=2)


def test_another_librarys_circuit_is_quantum_and_an_outlier_detector_is_refused(file):
    path = file("""
        from qiskit.circuit.library import z_feature_map
        from qiskit_machine_learning.algorithms import QSVR
        from sklearn.ensemble import IsolationForest
        contenders, detectors = [QSVR(feature_map=z_feature_map(2))], [IsolationForest()]
    """)
    assert load_contenders(path)[0].side == "quantum"
    with pytest.raises(ValueError, match=r"is a scikit-learn classifier.*outlier_detector"):
        load_detectors(path)


def test_each_file_gets_the_module_beside_it(file, tmp_path):
    for alpha in (10, 20):
        (folder := tmp_path / str(alpha)).mkdir()
        (folder / "my_settings.py").write_text(f"ALPHA = {alpha}")
        (folder / "mine.py").write_text(
            "import my_settings, gridqml.learn as g\ncontenders = [g.Huber(my_settings.ALPHA)]"
        )
        assert load_contenders(folder / "mine.py")[0].regressor.alpha == alpha


def test_a_file_may_import_the_trials_names_from_learn(file):
    path = file("""
        from gridqml.learn import NN, Contender, Detector, Rules, load_contenders, run_trial
        from gridqml.learn import standard_contenders, with_ablations
        contenders = [Contender("Mine", "classical", NN())]
    """)
    assert [each.name for each in load_contenders(path)] == ["Mine"]
