import pytest

from gridqml import parameters as p
from gridqml.parameters import ParameterError, check, convert, draw_seeds


@pytest.mark.parametrize(
    ("annotation", "typed", "value"),
    [
        (bool, "false", False),
        (p.LearningRate, "1e-3", 1e-3),
        (p.Epochs, "1e3", 1000),
        (p.Depths, "[2, 1, 2]", [1, 2]),
        (p.Depths, "3", [3]),
        (p.LearningRates, "[1e-3, 0.1]", [1e-3, 0.1]),
        (p.OptionalShots, "none", None),
        (p.OptionalShots, "64", 64),
        (list[str], "[Va, NO, 1e3]", ["Va", "NO", "1e3"]),
        *[(str, text, text) for text in ["false", "1e-3", "[1, 2]", "None", "", "a: '\"\n#{x}"]],
    ],
)
def test_text_arrives_typed(annotation, typed, value):
    converted = convert("name", annotation, typed)
    assert converted == value and type(converted) is type(value)


@pytest.mark.parametrize(
    ("annotation", "typed", "message"),
    [
        (p.Epochs, "0", "name must be a whole number from 1 up to 100,000, not '0'"),
        (p.Epochs, "2.5", "a whole number"),
        (p.Epochs, "", "a whole number"),
        (p.Share, "nan", "a number from 0 up to 1"),
        (p.Engine, "fast", "one of exact, aer, qiskit"),
        (p.OptionalShots, "-1", ", or none"),
        (p.Depths, "[]", "a list, each item a whole number from 1"),
        (p.Depths, "[1, x", "a list"),
        (bool, "maybe", "true or false"),
        (p.Network, "case_14", "Did you mean 'case14'"),
    ],
)
def test_a_bad_value_gets_what_is_allowed(annotation, typed, message):
    with pytest.raises(ParameterError, match=message):
        convert("name", annotation, typed)


def test_a_notebook_converts_what_plain_papermill_passes():
    namespace = {"__annotations__": {"depths": p.Depths}, "depths": "[3, 2]", "other": "x"}
    assert check(namespace) == {"depths": [2, 3]} and namespace["depths"] == [2, 3]


def test_two_seeds_share_no_replicate():
    assert not set(draw_seeds(0, 10_000)) & set(draw_seeds(1, 10_000))


def test_a_file_is_checked_as_the_other_parameters_say_to_read_it(tmp_path):
    (path := tmp_path / "a.csv").write_text("Va\n1\n2\n3\n")
    with pytest.raises(ParameterError, match="sample_rate"):
        convert("recording", p.Recording, str(path), {"sample_rate": "none"})
    assert convert("recording", p.Recording, str(path), {"sample_rate": "1e3"}) == str(path)
