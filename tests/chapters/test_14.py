"""Chapter 14's answer, its window, its splits, its fits of the wave, and its exercises."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import least_squares

from gridqml import fdi, report
from gridqml.notebook import Results

MINE, TRACKING, SAGS = "*mine*", "Tracking residual", "Sag-aware residual"


def scores(quantum, svm, mine=10, **fits):
    """The seeds differ far more than the detectors, so only pairing can tell those apart."""
    means = {"Quantum features": quantum, "RBF SVM": svm, MINE: mine} | fits
    noise = 0.1 * np.array([[1, -1, 0], [-1, 1, 0], [0, 1, -1], [0, -1, 1]])
    skewed = np.c_[[-4, -4, -4, 12]] + noise[:, np.arange(len(means)) % 3]
    return pd.DataFrame(skewed + list(means.values()), columns=[*means])


def tidy(tables, by):
    wide = pd.concat(tables, names=[by, "seed"]).rename_axis(columns="model")
    return wide.stack().reset_index(name="caught").eval("validation_score = caught / 100")


def results(attacks, conditions=None, false_alarms=0.01, labels="", rival=MINE):
    rows = tidy(attacks, "attack")
    is_learner = rows.model.isin(["Quantum features", "RBF SVM"])
    return Results(
        {"false_alarms": false_alarms, "labels": labels, "recording": labels and "mine.csv"},
        by_learner=rows[is_learner],
        by_residual=rows[~is_learner],
        by_condition=conditions and tidy(conditions, "condition"),
        by_share=tidy({50: scores(80, 60), 1: scores(40, 40)}, "percent"),
        rival=rival,
    )


@pytest.fixture
def findings(monkeypatch):
    found = []
    monkeypatch.setattr(
        report, "show_finding", lambda _, text, quantum_wins: found.append((text, quantum_wins))
    )
    return found


@pytest.fixture(scope="module")
def ours(method):
    return method(14)


def test_a_leader_is_clear_of_every_other_detector():
    assert report.leaders(scores(52, 50)) == ["Quantum features"]
    assert report.leaders(scores(50, 50.01)) == ["RBF SVM", "Quantum features"]
    erratic = scores(52, 50).assign(third=[90, 0, 90, 0])  # not the runner-up, and not shaken off
    assert report.leaders(erratic) == ["Quantum features", "third"]
    erratic["third"] += 20  # now the highest, which does not save one that another beats
    assert report.leaders(erratic) == ["third", "Quantum features"]
    assert "ties with *Quantum features*" in report.describe_best(erratic, "caught")
    assert len(report.leaders(0 * erratic + 100)) == 4


def test_the_answer_quotes_what_the_figures_draw(ours, page, shown, undrawn, findings):
    def contest(quantum, svm, sags, tracking):
        return scores(quantum, svm, **{SAGS: sags, TRACKING: tracking})

    attacks = {"Bias": contest(41, 52, 86, 77), "Ramp": contest(47, 54, 80, 71)}
    others = {"A phase jump": contest(33, 38, 23, 66), "Long bursts": contest(58, 58, 57, 31)}
    recordings, found = page("recordings"), results(attacks, others, rival=TRACKING)
    assert ours.choose_rival.__wrapped__(found, found, found) == {"rival": TRACKING}
    at_home = results(attacks)
    assert ours.choose_rival.__wrapped__(at_home, at_home, at_home) == {"rival": SAGS}
    for show in recordings.by_attack, recordings.by_condition, recordings.answer, recordings.advice:
        show(found)
    _, _, elsewhere, answer, advice = shown
    assert "quantum features clearly lower what a learner catches.**" in answer
    assert "the features are clearly beaten in every case." in answer
    assert "never clearly the best, and clearly beaten in 1 of 2 cases" in answer
    assert re.findall(r"\d+(?=%)", answer) == ["1", "44", "53", "74", "31", "1", "50"]
    assert "is 31% with long bursts" in answer and "23% with a phase jump" in elsewhere
    ((finding, quantum_wins),) = findings
    assert "cycle by cycle catches 74%" in finding and finding in advice
    assert "44%, which is less than it catches without" in finding and "test on your own" in advice
    quoted = elsewhere + answer.split("Under other")[0] + advice + finding
    assert undrawn(quoted) == [] and not quantum_wins


def test_validation_samples_choose_the_rival_whatever_the_test_samples_say(ours):
    found = results({"Bias": scores(40, 50, **{SAGS: 90, TRACKING: 60})})
    found.by_learner["validation_score"] = 1.0  # the answer quotes these two in any case
    found.by_residual.loc[found.by_residual.model == TRACKING, "validation_score"] = 0.99
    assert ours.choose_rival.__wrapped__(found, found, found) == {"rival": TRACKING}


@pytest.mark.parametrize(
    ("svm", "action"), [(50, "fit the normal"), (60, "start with a classical")]
)
def test_a_fit_is_advised_only_where_it_beats_the_svm(page, shown, svm, action):
    page("recordings").advice(results({"Bias": scores(40, svm, **{TRACKING: 60})}, rival=TRACKING))
    assert action in shown[-1]


@pytest.mark.parametrize(("fixed", "warns"), [(24, True), (90, False)])
def test_the_advice_warns_of_a_fixed_fit_only_where_that_loses(page, shown, fixed, warns):
    attacks = {"Bias": scores(50, 51, **{TRACKING: 77, "Harmonics' residual": fixed})}
    page("recordings").advice(results(attacks, rival=TRACKING))
    assert (f"a fixed fit of the normal wave catches {fixed}%" in shown[0]) == warns


def test_the_answer_follows_each_attack_and_not_the_average(page, shown, findings):
    attacks = {"Bias": scores(80, 30), "Ramp": scores(50, 50), "Replay": scores(40, 40, 70)}
    found = results(attacks, {"Long bursts": scores(60, 40)})
    page("recordings").answer(found)
    page("recordings").advice(found)
    answer, advice = shown
    assert "the best in 1 of 3 cases, and clearly beaten in 1 of 3 cases" in answer
    assert "are clearly the best in every case" in answer and findings[0][1]
    assert "first place with 1% of the samples false, and come first with 50%" in answer
    assert "try quantum features" in advice
    page("recordings").answer(results({"Bias": scores(50, 50)}, {"Long bursts": scores(40, 50)}))
    assert "are tied for first place in every case." in shown[-1] and not findings[1][1]


def test_the_answer_on_a_readers_labels(page, shown):
    found = results({"Your labels": scores(40, 50, 60)}, None, 0.02, "attack", MINE)
    page("recordings").answer(found)
    page("recordings").advice(found)
    answer, advice = shown[0], shown[-1]
    assert r"**On your labels, quantum features lose to *\*mine\**.** At 2% false" in answer
    assert "recipe" not in answer and "In your recording, a detector of your own" in advice


def test_the_harmonics_are_fitted_under_hubers_loss(ours):
    rng, phase, normal = np.random.default_rng(0), np.arange(600) * 0.1, np.arange(400)
    wave = np.sin(phase) + 0.03 * np.sin(5 * phase)
    seen = wave * np.where(abs(phase - 20) < 3, 0.7, 1) + rng.normal(0, 0.01, 600)
    fitted = ours.fit_harmonics(seen, None, phase, normal)
    multiples = np.outer(phase, range(14))
    basis = np.c_[np.cos(multiples), np.sin(multiples[:, 1:])]
    corner = 2 * np.median(abs(seen - fitted)[normal])
    best = least_squares(
        lambda fit: (basis @ fit - seen)[normal], np.zeros(27), loss="huber", f_scale=corner
    )
    np.testing.assert_allclose(fitted, basis @ best.x, atol=1e-3)


@pytest.mark.parametrize("per_cycle", [64, 400])
def test_tracking_follows_a_sag_and_a_phase_jump_but_no_burst(ours, per_cycle):
    phase = np.arange(10 * per_cycle) * 2 * np.pi / per_cycle
    cycles, normal = phase / (2 * np.pi), np.arange(2 * per_cycle)
    true = np.sin(phase + 0.2 * (cycles > 7.6)) * np.where(abs(cycles - 4.2) < 1.3, 0.7, 1)
    seen = true + 0.1 * (abs(cycles - 4.2) < 0.05)
    np.testing.assert_allclose(ours.fit_tracking(seen, None, phase, normal), true, atol=0.01)


def test_a_sag_counts_only_where_every_other_ac_channel_shows_it(ours):
    frame = fdi.example_recording(0, 0.375)
    time, others = frame.index.to_numpy(), ours.scale(frame)["y"][:, 1:]
    phase = ours.phase_angle(time, ours.fit_wave(time, others[:, 0])[0])
    normal, noise = np.arange(1200), np.random.default_rng(0).normal(size=1200)
    near = ours.near_a_sag(np.c_[others, noise], phase, normal)
    assert near[abs(time - 0.23) < 0.029].all() and not near[abs(time - 0.23) > 0.04].any()
    assert not ours.near_a_sag(np.c_[others, np.sin(phase)], phase, normal).any()
    assert not ours.near_a_sag(noise[:, None], phase, normal).any()


@pytest.mark.parametrize("width", [1, 3])
def test_each_condition_alters_only_its_channels_and_no_fit_reads_a_test_label(ours, width):
    data = Results(**ours.scale(fdi.example_recording(0, 0.1).iloc[:, :width]), given=None)
    conditions = ours.conditions(data, True, 0)
    assert len(conditions) == 5 + (width > 1) and len(ours.conditions(data, False, 0)) < 3
    for name, (window, options) in conditions.items():
        bias = ours.attack_window(window, ours.forge, 0.1, [0], **options)["tasks"][1]
        attacked = np.arange(width) < 1 + (name == "Two channels attacked")
        expected = 0.1 * np.outer(bias.labels, attacked)
        np.testing.assert_allclose(bias.x[:, 1:] - window.y, expected, atol=1e-12)
    before = ours.watch_all([bias], True, ours.suspicion)
    bias.labels[bias.test] ^= 1
    after = ours.watch_all([bias], True, ours.suspicion)
    np.testing.assert_array_equal([*before.scores], [*after.scores])
    assert before.validation_score.equals(after.validation_score)
    assert TRACKING in set(before.model) and (SAGS in set(before.model)) == (width > 1)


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
    fitted = ours.fit_mean(level[:, 0], level[:, 1:], time, np.arange(100))
    np.testing.assert_allclose(fitted, level[:100].mean())
    watched = ours.try_residuals.__wrapped__(posed, ours.suspicion, 0.01)
    assert set(watched["by_residual"].model) == {"Distance from the mean"}
    page("recordings").wave_found(posed)
    assert "holds no AC wave" in shown[0]


def test_no_block_is_shared_between_training_validation_and_test(method):
    ours, truth = method(14), np.arange(300) % 2
    parts = ours.pose(np.zeros((300, 1)), truth, 0).split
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
