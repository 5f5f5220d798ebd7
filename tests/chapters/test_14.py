import numpy as np
import pandas as pd
import pytest


def scores(quantum, svm, mine=10):
    """The seeds differ far more than the detectors, so only pairing can tell those apart."""
    means = {"Quantum features": quantum, "RBF SVM": svm, "*mine*": mine}
    noise = 0.1 * np.array([[1, -1, 0], [-1, 1, 0], [0, 1, -1], [0, -1, 1]])
    return pd.DataFrame(np.c_[[-9, -3, 3, 9]] + noise + [*means.values()], columns=[*means])


@pytest.mark.parametrize("number", [14, 15])
def test_a_leader_is_clear_of_every_other_detector(chapter, number):
    leaders = chapter(number).leaders
    assert leaders(scores(52, 50)) == ["Quantum features"]
    assert leaders(scores(50, 50.01)) == ["RBF SVM", "Quantum features"]
    erratic = scores(52, 50).assign(third=[90, 0, 90, 0])  # not the runner-up, and not shaken off
    assert leaders(erratic) == ["Quantum features", "third"]
    erratic["third"] += 20  # now the highest, which does not save one that another beats
    assert leaders(erratic) == ["third", "Quantum features"]
    assert "ties with *Quantum features*" in chapter(number).describe_best(erratic, "caught")
    assert len(leaders(0 * erratic + 100)) == 4


def test_the_answer_follows_each_attack_and_not_the_average(chapter):
    answer, built = chapter(14).answer, {"one channel": scores(90, 60)}
    attacks = {"Bias": scores(90, 30), "Ramp": scores(50, 50), "Replay": scores(40, 40, 70)}
    text = answer(attacks, built, 0.01)
    assert "clear winner on 1 of the 3" in text
    assert "beat every other detector on bias, and tie for first place on ramp" in text
    assert r"trail *\*mine\** on replay" in text
    assert "60% of the false samples with these features and 40% without: a clear gain" in text
    assert text.endswith("they beat every other detector with one channel.")
    text = answer({"Bias": scores(50, 50), "Ramp": scores(50, 50)}, built, 0.01)
    assert "on none of the 2" in text and "on bias and ramp" in text
    assert "no clear difference" in text


def test_the_answer_on_a_readers_labels(chapter):
    text = chapter(14).answer({"Your labels": scores(40, 50)}, {}, 0.02)
    assert text.startswith("**Quantum features trail *RBF SVM* on your labels.** At 2% false")
    assert "a clear loss" in text and "recipe" not in text


def test_the_grids_frequency_is_found_across_a_dropout_and_never_where_there_is_no_wave(chapter):
    fit_wave, rng = chapter(14).fit_wave, np.random.default_rng(0)
    time = np.arange(1328) / 3200
    for kept in [
        time,
        np.delete(time, np.s_[500:628]),
        time[np.r_[0, 1 + np.sort(rng.permutation(1300)[:900])]],
    ]:
        frequency, share, is_wave = fit_wave(kept, np.sin(2 * np.pi * 50 * kept + 1))
        assert frequency == pytest.approx(50, abs=0.005) and share > 0.999 and is_wave
    assert not fit_wave(time, 400 + rng.normal(size=len(time)))[2]  # a DC channel
    slow = np.arange(1200) / 30  # a phasor's magnitude, which swings
    assert not fit_wave(slow, 1 + 0.01 * np.sin(2 * np.pi * 0.3 * slow))[2]
    assert not fit_wave(time, time)[2]
