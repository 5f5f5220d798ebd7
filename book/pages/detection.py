"""The figures, tables and wording of the chapter on the detection gap."""

from itertools import cycle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from gridqml import report
from gridqml.notebook import Results, exercise
from gridqml.quantum import QuantumFeatures
from gridqml.report import Interval, number, percent_interval, say, show_figure, show_table

from ._waveforms import labelled_figure

CLASSICAL, QUANTUM, BEST = "Classical network", "Quantum features", "Best classical"
PALETTE = {
    CLASSICAL: "blue",
    QUANTUM: "vermilion",
    "Nearest neighbours": "orange",
    "RBF SVM": "green",
    "Gradient boosting": "purple",
    "Periodic SVM": "sky",
    "Sum of sinusoids": "olive",
    "Periodic Gaussian process": "brown",
    BEST: "black",
}
METRICS = {"accuracy": "Accuracy", "precision": "Precision", "recall": "Recall", "f1": "F1"}
PRINTED = {
    5: {CLASSICAL: [0.833, 0.868, 0.796, 0.829], QUANTUM: [0.910, 0.914, 0.912, 0.912]},
    2.5: {CLASSICAL: [0.707, 0.734, 0.655, 0.688], QUANTUM: [0.903, 0.901, 0.911, 0.905]},
    1: {CLASSICAL: [0.666, 0.656, 0.690, 0.670], QUANTUM: [0.914, 0.904, 0.927, 0.915]},
}
"""The metrics in the paper's Tables 2 to 4, by wavelength."""


def _median(samples: ArrayLike) -> Interval:
    return report.median_interval(samples, log=False)


def _yours(results: Results) -> list[str]:
    return [detector.name for detector in results.yours]


def labelled_waveforms(results: Results) -> None:
    first = {p.about["wavelength"]: p for p in results.puzzles if p.seed == results.seeds[0]}
    data = [
        pd.DataFrame(first[w].rows, columns=["x", "y"]).assign(wavelength=w, false=first[w].labels)
        for w in (5, 1)
    ]
    show_figure(
        labelled_figure({rf"$\lambda$ = {w}": (first[w].rows, first[w].labels) for w in (5, 1)}),
        "labelled_waveforms",
        "The first seed's labelled samples at a long and a short wavelength. This is all that a "
        "classical detector sees.",
        pd.concat(data),
    )


def papers_tables(results: Results) -> None:
    for index, (wavelength, printed) in enumerate(PRINTED.items(), start=2):
        scores, rows = results.folded[results.folded.wavelength == wavelength], []
        for model, means in scores.groupby("model", sort=False)[[*METRICS]].mean().iterrows():
            rows.append([model, *means])
            if model in printed:
                rows.append(["… in the paper", *printed[model]])
        show_table(
            pd.DataFrame(rows, columns=[f"λ = {wavelength}", *METRICS.values()]),
            f"table_{index}",
            f"The paper's Table {index}. Ours are means over {scores.seed.nunique()} seeds, and "
            f"over {scores.fold.nunique()} of each seed's {results.settings['folds']} folds.",
            scores,
            formats="{:.3f}".format,
        )


def rotations(results: Results) -> None:
    gaps = (results.accuracy[QUANTUM] - results.accuracy[CLASSICAL]).mean(axis=1)
    table = results.angles.sort_values().to_frame("Angle between qubits 0 and 1 (°)")
    table["Gap, over all wavelengths (points)"] = gaps
    caption = "How each seed's qubits start, and its gap."
    show_table(table.reset_index(names="Seed"), "rotations", caption)


def _on_both_splits(scores: pd.DataFrame, x: str, label: str) -> Figure:
    figure, axes = plt.subplots(1, 2, figsize=(7.6, 3.9), sharey=True)
    titles = ["A shuffled fold held out", "A stretch of time held out"]
    splits = scores[scores.model != BEST].groupby("unseen")
    for ax, title, (_, rows) in zip(axes, titles, splits, strict=True):
        report.lines(ax, rows, x, "percent", log=False, summary=percent_interval)
        styles = zip(cycle("oDv^sPX*"), cycle(["-", "-", "--", ":", "-."]))
        for line, (marker, dashes) in zip(ax.lines, styles, strict=False):
            line.set(marker=marker, linestyle=dashes)
        ax.set(title=title, xlabel=label, xscale="log", ylim=(30, 100))
        ax.set_xticks(rows[x].unique(), [f"{value:g}" for value in rows[x].unique()])
        ax.minorticks_off()
    axes[0].set_ylabel("Accuracy (%)")
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def rivals(results: Results) -> None:
    scores = results.everyone.query("time == 1")
    caption = (
        "The mean accuracy of both networks and six classical learners against the wavelength. On "
        "the left a test sample has training samples right beside it. On the right the learner has "
        "to carry the pattern into unseen time."
    )
    figure = _on_both_splits(scores, "wavelength", r"Wavelength $\lambda$")
    show_figure(figure, "rivals", caption, scores)


def fair_gap(results: Results) -> None:
    leads = results.leads.xs(1, level="time")
    shuffled, unseen = leads.xs(False), leads.xs(True)
    columns = {
        "Over the network": shuffled[CLASSICAL],
        "Over the best classical learner": shuffled[BEST],
        "The same, on unseen time": unseen[BEST],
    }
    for name in _yours(results):
        columns |= {f"Over {name}": shuffled[name], f"Over {name}, on unseen time": unseen[name]}
    show_table(
        pd.DataFrame(columns)[::-1].rename(index="{:g}".format).reset_index(names="λ"),
        "fair_gap",
        "The median lead of the quantum features, in points, with 95% intervals. Each seed has one "
        "test set here, so the lead over the network can differ from the gap in the verdicts, "
        "which averages all the scored folds.",
    )


def longer_evolution(results: Results) -> None:
    scores = results.everyone.query("wavelength == 1")
    caption = (
        "Mean accuracy against the device's evolution time, at λ = 1. The paper gives no evolution "
        "time, and our default is 1."
    )
    figure = _on_both_splits(scores, "time", "Evolution time $t$")
    show_figure(figure, "longer_evolution", caption, scores)
    say(what_survives(results.leads[BEST][True, 1].to_dict()))


def what_survives(leads: dict[float, Interval]) -> str:
    """``leads`` are those over the best classical learner on unseen time, by evolution time."""
    sizes = report.listed([f"{lead} points at $t$ = {time:g}" for time, lead in leads.items()])
    clear = [f"{time:g}" for time, lead in leads.items() if lead.low > 0]
    finding = f"a clear lead at $t$ = {report.listed(clear)}" if clear else "no clear lead"
    return (
        f"On unseen time the quantum features have {finding} over the best of these six learners. "
        f"The median difference is {sizes}. A learner that we have not tried could do better."
    )


def headline(results: Results) -> None:
    models = [CLASSICAL, BEST, QUANTUM, *_yours(results)]
    shuffled = results.everyone.query("wavelength == 1 and not unseen")
    scores = pd.concat(shuffled[shuffled.model == model] for model in models)
    times = scores.groupby("time")
    size = (7.2, 0.5 + len(times) * (0.4 + 0.25 * len(models)))
    figure, axes = plt.subplots(len(times), figsize=size, sharex=True)
    for ax, (time, rows) in zip(np.ravel(axes), times, strict=True):
        report.dots(ax, rows, "percent", log=False, summary=lambda x: _median(x).within(0, 100))
        ax.axvline(50, color="0.4", linestyle=":", linewidth=1)
        ax.set_title("Our default circuit" if time == 1 else f"Run for {time:g} times as long")
    ax.set_xlabel("Samples labelled rightly (%)")
    caption = (
        "The accuracy of the paper's classical network, of the best of six other classical "
        "learners, and of the network with quantum features. The wavelength is 1, and the test "
        "samples are drawn at random. Dots are repeats, diamonds are medians with 95% intervals, "
        "and the dotted line is chance."
    )
    show_figure(figure, "headline", caption, scores.assign(guess=50))


def measured(results: Results) -> None:
    noisy = results.measured.assign(percent=100 * results.measured.accuracy)
    alike = results.everyone.query("wavelength == 1 and not unseen")
    alike = alike[alike.time.isin(noisy.time) & alike.seed.isin(noisy.seed)]
    exact = alike[alike.model == QUANTUM].assign(measured="exact features")
    best = alike[alike.model == BEST].assign(measured="best classical")
    yours = alike[alike.model.isin(_yours(results))]
    scores = pd.concat([exact, noisy, best, yours.assign(measured=yours.model)])
    label = f"Accuracy at $t$ = {noisy.time.max():g} (%)"
    show_figure(
        report.dot_figure(
            scores, "percent", label, "measured", log=False, summary=percent_interval
        ),
        "measured",
        "Accuracy on a shuffled fold with exact and with measured features. Small dots are seeds, "
        "and diamonds are means with 95% intervals.",
        scores,
    )


def classical_level(results: Results) -> None:
    default, settings = {"default": results.accuracy}, results.settings
    few = results.accuracy.head(settings["reading_seeds"])
    fewer = {f"default, on {len(few)} seeds": few} if len(few) < len(results.accuracy) else {}
    rows: list[list] = [["The paper", *(100 * PRINTED[w][CLASSICAL][0] for w in PRINTED)]]
    for name, accuracy in (default | fewer | results.readings).items():
        rows.append([name, *(percent_interval(accuracy[CLASSICAL][w]) for w in PRINTED)])
    data = pd.concat(default | results.readings, names=["reading"]).stack(future_stack=True)
    show_table(
        pd.DataFrame(rows, columns=["Reading", *(f"λ = {w}" for w in PRINTED)]),
        "classical_level",
        "The classical network's mean accuracy in percent. The default and the last row have "
        f"{settings['n_seeds']} seeds and searches of {settings['evaluations']:,} evaluations. The "
        f"others have {len(few)} seeds, and {settings['reading_evaluations']:,} evaluations where "
        "they evolve. One easy device can lift these means above the medians in the verdicts.",
        data.reset_index(),
    )
    say(both_sides(results.accuracy[CLASSICAL][5], results.accuracy[QUANTUM][5]))


def both_sides(classical: pd.Series, quantum: pd.Series) -> str:
    """Each side's accuracy at λ = 5 beside the paper's, and the gap over the paper's network."""
    theirs = {model: 100 * metrics[0] for model, metrics in PRINTED[5].items()}
    return (
        f"At λ = 5 our classical network scores {percent_interval(classical)}%, and the paper's "
        f"{theirs[CLASSICAL]:.1f}%. With quantum features ours scores "
        f"{percent_interval(quantum)}%, and the paper's {theirs[QUANTUM]:.1f}%. Against a "
        "classical network as good as the paper's, our gap would be "
        f"{report.interval(quantum - theirs[CLASSICAL], log=False)} points, where the paper has "
        "about 7."
    )


def effect_of_evolution(results: Results) -> None:
    effect = results.gain.against(0, "narrows", "widens", "has no clear effect on")
    say(
        f"Evolution {effect} the gap: the change is {results.gain} points, from a gap of "
        f"{results.gap_before} points without it. It multiplies $g$ by {results.growth}."
    )


def note(claim: str, results: Results) -> str:
    """What stands beside the verdict on the claim with this id."""
    level, leads = percent_interval(results.accuracy[CLASSICAL][5]), results.leads[BEST]
    notes = {
        "fdi-gap-5": f"Our classical network scores {level}%, and the paper's 83%. ",
        "fdi-gap-1": f"Over the best of six classical learners the lead is {leads[False, 1, 1]} "
        f"points, and {leads[True, 1, 1]} on unseen time. ",
    }
    return f"{notes.get(claim, '')}Each search had {results.settings['evaluations']:,} evaluations."


def readings(records: list[report.Record]) -> None:
    figure, outcomes = report.draw_readings(records)
    caption = "Each claim's value, in points, and its verdict under every reading."
    show_figure(figure, "readings", caption, outcomes)


def _distance(lead: Interval) -> str:
    size = round(abs(lead.value), 6)
    points = f"{number(size)} percentage {'point' if size == 1 else 'points'}"
    return f"{points} {'below' if lead.value < 0 else 'above'}" if size else "level with"


def answer(results: Results) -> None:
    gap = _median(results.accuracy[QUANTUM][1] - results.accuracy[CLASSICAL][1])
    leads = results.leads[BEST].xs(False).to_dict()  # on a shuffled fold
    fair = leads.pop((1, 1))
    places = {(w, t): f"at a wavelength of {w:g}" for w, t in leads if t == 1}
    places |= {
        (w, t): f"on labels from a circuit that runs {t:g} times as long"
        for w, t in leads
        if t != 1
    }
    clear = [f"{places[at]} ({leads[at].value:+.3g})" for at in places if leads[at].low > 0]
    elsewhere = (
        f"They {'also' if fair.low > 0 else 'do'} lead that learner clearly {report.listed(clear)}"
        if clear
        else "Our other wavelengths and circuits give no clear lead over that learner"
    )
    verbs = [lead.against(0, "lose to", "beat", "do not clearly beat") for lead in (gap, fair)]
    link = "and" if (gap.low > 0) == (fair.low > 0) else "but"
    report.show_answer(
        f"**At the paper's shortest wavelength, quantum features {verbs[0]} its classical network, "
        f"{link} {verbs[1]} the best of six other classical learners.** "
        "In the median seed, their accuracy there is "
        f"{_distance(gap)} the network's (the paper has over 25 above), and {_distance(fair)} the "
        f"best learner's. {elsewhere}. The false samples were chosen to suit the quantum features, "
        "and an ordinary computer simulates the circuit, so nothing here shows a need for a "
        "quantum computer."
        + " These results are for your own device, and not the paper's."
        * bool(results.changed),
        figure="headline",
    )


@exercise
def check_precision(precision: float) -> tuple[bool, str]:
    if not np.isclose(precision, 910 / (910 + 89_910), rtol=0.02):
        return False, "Among a million samples, count the alarms that are right and those in all."
    return True, (
        f"Only {precision:.1%} of the alarms are right: a million samples raise 910 true alarms "
        "and 89,910 false ones. Accuracy on even classes says little about service."
    )


@exercise
def check_median(gaps: np.ndarray, mean: float, median: float) -> tuple[bool, str]:
    spoiled = np.r_[0, gaps[1:]]
    if not np.allclose([mean, median], [spoiled.mean(), np.median(spoiled)], rtol=0, atol=0.06):
        return False, "Put 0 in place of the first gap, and keep all the others."
    return True, (
        f"The mean goes from {number(gaps.mean())} to {number(mean)}, and the median from "
        f"{number(np.median(gaps))} to {number(median)}. A mean mixes two kinds of device in "
        "whatever proportion the seeds drew. Given enough seeds, a median describes the usual kind."
    )


@exercise
def check_wrong_clock(results: Results) -> tuple[bool, str]:
    expected = QuantumFeatures(seed=results.task.seed, time=1.1)(results.task.x)
    if results.features.shape != expected.shape or not np.allclose(results.features, expected):
        return False, "Keep the rows and the seed, and multiply only the time by 1.1."
    median = results.accuracy.median().xs(1, level="wavelength")
    return True, (
        f"In the median seed the network scores {median[QUANTUM]:.0f}% with the true device, "
        f"{median['Mine']:.0f}% with the wrong time, and {median[CLASSICAL]:.0f}% on raw samples. "
        "The wrong features drift out of step with the labels as $x$ moves away from 0."
    )
