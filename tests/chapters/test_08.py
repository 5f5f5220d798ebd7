"""The words of the feeder's answer."""

import pandas as pd
import pytest


@pytest.fixture
def answer(chapter):
    def words(qcnn=0.04, linear=0.0001, saves=1.0, mean=0.09, failed=0):
        largest = {"NN": [0.01] * 3, "QCNN": qcnn, "Mean": mean, "Linear regression": linear}
        saved = {"Base case": [1.0] * 3, "QCNN": saves}
        return chapter(8).answer("33-bus", pd.DataFrame(largest), pd.DataFrame(saved), failed)

    return words


def test_the_errors_are_given_as_percentages_of_the_nominal_voltage(answer):
    assert (
        "out by 20% of the nominal voltage, against 10% for the classical network, 30% for a "
        "constant guess and 1% for linear regression"
    ) in answer()


def test_who_is_more_accurate(answer):
    assert (
        "less accurate than its classical one, and plain linear regression beats both" in answer()
    )
    assert "more accurate than its classical one.**" in answer(qcnn=0.001, linear=0.005)
    assert "not clearly different from its classical one" in answer(qcnn=[0.005, 0.01, 0.03])


def test_networks_that_do_not_beat_the_mean_are_said_not_to(answer):
    assert "one, neither clearly beats a constant guess, and plain linear" in answer(mean=0.01)
    assert "neither" not in answer(mean=0.02)


def test_the_start_is_compared_with_the_base_case(answer):
    assert "is not clearly better than" in answer()
    assert "is no better than" in answer(saves=0.0)
    assert "saves 2.00 steps on average, which is better than the 1.00" in answer(saves=2.0)


def test_a_start_that_fails_is_not_said_to_save_steps(answer):
    text = answer(saves=4.0, failed=0.25)
    assert "fails to lead to the solution in 25% of the cases" in text and "saves" not in text
