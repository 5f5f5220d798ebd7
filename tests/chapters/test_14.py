"""Chapter 14's answer, its window, its splits, its search for the wave, and its exercises."""

import numpy as np
import pandas as pd
import pytest

from gridqml import report
from gridqml.notebook import Results


def scores(quantum, svm, mine=10):
    """The seeds differ far more than the detectors, so only pairing can tell those apart."""
    means = {"Quantum features": quantum, "RBF SVM": svm, "*mine*": mine}
    noise = 0.1 * np.array([[1, -1, 0], [-1, 1, 0], [0, 1, -1], [0, -1, 1]])
    return pd.DataFrame(np.c_[[-9, -3, 3, 9]] + noise + [*means.values()], columns=[*means])


def tidy(tables, by, value):
    wide = pd.concat(tables, names=[by, "seed"]).rename_axis(columns="model")
    return wide.stack().reset_index(name=value).assign(split="blocks")


def results(attacks, false_alarms=0.01, labels=""):
    rows = tidy(attacks, "attack", "caught")
    flattered = rows.assign(split="random", caught=100.0)  # which no answer may read
    return Results(
        {"false_alarms": false_alarms, "labels": labels},
        by_learner=pd.concat([rows[rows.model != "*mine*"], flattered]),
        by_residual=rows[rows.model == "*mine*"],
        accuracies=tidy({"one channel": scores(90, 60)}, "used", "percent"),
    )


def test_a_leader_is_clear_of_every_other_detector():
    assert report.leaders(scores(52, 50)) == ["Quantum features"]
    assert report.leaders(scores(50, 50.01)) == ["RBF SVM", "Quantum features"]
    erratic = scores(52, 50).assign(third=[90, 0, 90, 0])  # not the runner-up, and not shaken off
    assert report.leaders(erratic) == ["Quantum features", "third"]
    erratic["third"] += 20  # now the highest, which does not save one that another beats
    assert report.leaders(erratic) == ["third", "Quantum features"]
    assert "ties with *Quantum features*" in report.describe_best(erratic, "caught")
    assert len(report.leaders(0 * erratic + 100)) == 4


def test_the_answer_follows_each_attack_and_not_the_average(page, shown):
    attacks = {"Bias": scores(90, 30), "Ramp": scores(50, 50), "Replay": scores(40, 40, 70)}
    page("recordings").answer(results(attacks))
    page("recordings").answer(results({"Bias": scores(50, 50), "Ramp": scores(50, 50)}))
    text, tied = shown
    assert "clear winner on 1 of the 3" in text
    assert "beat every other detector on bias, and tie for first place on ramp" in text
    assert r"trail *\*mine\** on replay" in text
    assert "60% of the false samples with these features and 40% without: a clear gain" in text
    assert "they beat every other detector with one channel.\n" in text
    assert "on none of the 2" in tied and "on bias and ramp" in tied
    assert "no clear difference" in tied


def test_the_answer_on_a_readers_labels(page, shown):
    page("recordings").answer(results({"Your labels": scores(40, 50)}, 0.02, "attack"))
    (text,) = shown
    assert "\n**Quantum features trail *RBF SVM* on your labels.** At 2% false" in text
    assert "a clear loss" in text and "recipe" not in text


def test_the_grids_frequency_is_found_across_a_dropout_and_never_where_there_is_no_wave(method):
    fit_wave, rng = method(14).fit_wave, np.random.default_rng(0)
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


def test_with_no_wave_the_attacks_need_none_and_the_fit_is_the_mean(method, page, shown):
    ours, time = method(14), np.arange(300) / 30
    level = np.random.default_rng(0).normal(size=(300, 1))
    data = Results(time=time, x=2 * time - 10, y=level, given=None)
    posed = Results(**ours.pose_attacks.__wrapped__(data, ours.forge, 0, 2, 0.1))
    assert list(posed.attacks) == ["Scaling", "Bias", "Ramp"]
    fitted = ours.fit_sinusoid(level[:, 0], level[:, 1:], posed.phase, np.arange(100))
    np.testing.assert_allclose(fitted, level[:100].mean())
    watched = ours.try_residuals.__wrapped__(posed, ours.suspicion, 0.01)
    assert set(watched["by_residual"].model) == {"Distance from the mean"}
    page("recordings").wave_found(posed)
    assert "holds no AC wave" in shown[0]


def test_no_block_is_shared_between_training_validation_and_test(method):
    ours, truth = method(14), np.arange(300) % 2
    parts = ours.pose(np.zeros((300, 1)), truth, 0, "blocks").split
    train, validation, test = (set(ours.blocks(300)[rows]) for rows in vars(parts).values())
    assert [len(train), len(validation), len(test), len(train | validation | test)] == [7, 3, 5, 15]


def test_input_that_cannot_be_used_is_refused_in_words(method):
    ours, time = method(14), np.arange(600) / 100
    whole = pd.DataFrame({"wave": np.sin(time), "flat": 1.0}, time)
    marks = pd.Series((time >= 5) & (time <= 5.2), time).astype(int)
    for words, attempt in {
        "Give that recording too": lambda: ours.read("", "", None, "attack"),
        "no channel 'Va'": lambda: ours.choose_channels(whole, ["Va"]),
        "Every channel": lambda: ours.choose_channels(whole[["flat"]], []),
        "constant within the window": lambda: ours.complete_samples(whole, marks),
        "holds 199 complete": lambda: ours.complete_samples(whole[["wave"]].head(199), marks),
        "from 5 to 5.2 s": lambda: ours.refuse_clustered(marks.to_numpy(), marks),
    }.items():
        with pytest.raises(ValueError, match=words):
            attempt()


def test_wrong_answers_get_a_hint(page, shown):
    recordings, watched = page("recordings"), results({"Bias": scores(50, 50)})
    recordings.check_precision(0.65)
    recordings.check_calm_window(Results(samples=pd.DataFrame(index=[0.1, 0.3])), watched)
    recordings.check_neighbours(watched, watched)
    assert len(shown) == 3 and all("Not yet" in text and "kind of" not in text for text in shown)
