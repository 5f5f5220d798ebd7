"""The figures, tables and wording of the chapter on the detection gap."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from gridqml import report
from gridqml.notebook import Results, exercise
from gridqml.quantum import QuantumFeatures
from gridqml.report import Interval, number, say, show_figure, show_table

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
SAME = "the labels' own circuit"
DOTS = "Dots are seeds, and diamonds are medians with 95% intervals."
METRICS = {"accuracy": "Accuracy", "precision": "Precision", "recall": "Recall", "f1": "F1"}
PRINTED = {
    5: {CLASSICAL: [0.833, 0.868, 0.796, 0.829], QUANTUM: [0.910, 0.914, 0.912, 0.912]},
    2.5: {CLASSICAL: [0.707, 0.734, 0.655, 0.688], QUANTUM: [0.903, 0.901, 0.911, 0.905]},
    1: {CLASSICAL: [0.666, 0.656, 0.690, 0.670], QUANTUM: [0.914, 0.904, 0.927, 0.915]},
}
"""The metrics in the paper's Tables 2 to 4, by wavelength."""


def _median(samples: ArrayLike) -> Interval:
    return report.median_interval(samples, log=False)


def _percent(samples: ArrayLike) -> Interval:
    return _median(samples).within(0, 100)


def _scored(samples: ArrayLike) -> str:
    """As in "51.0% (48.0 to 90.0)"."""
    return str(_percent(samples)).replace(" (", "% (")


def _points(lead: Interval) -> str:
    """As in "3 points above", to be followed by a rival."""
    size = round(abs(lead.value), 6)
    points = f"{number(size)} {'point' if size == 1 else 'points'}"
    return f"{points} {'below' if lead.value < 0 else 'above'}" if size else "level with"


def _judged(lead: Interval, rival: str) -> str:
    outcome = lead.against(0, "a clear loss", "a clear lead", "no clear difference")
    return f"{_points(lead)} {rival}, which is {outcome}"


def _labelled_by(time: float) -> str:
    if time == 1:
        return "our default circuit makes the labels"
    return f"a circuit that runs {time:g} times as long makes the labels anew"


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
        by_seed = scores.groupby(["model", "seed"], sort=False)[[*METRICS]].mean()
        for model, medians in by_seed.groupby("model", sort=False).median().iterrows():
            rows.append([model, *medians])
            if model in printed:
                rows.append(["… in the paper", *printed[model]])
        show_table(
            pd.DataFrame(rows, columns=[f"λ = {wavelength}", *METRICS.values()]),
            f"table_{index}",
            f"The paper's Table {index}. Ours are medians over {scores.seed.nunique()} seeds, "
            f"each scored on {scores.fold.nunique()} of its {results.settings['folds']} folds.",
            scores,
            formats="{:.3f}".format,
        )


def rotations(results: Results) -> None:
    gaps = (results.accuracy[QUANTUM] - results.accuracy[CLASSICAL]).mean(axis=1)
    table = results.angles.sort_values().to_frame("Angle between qubits 0 and 1 (°)")
    table["Gap, over all wavelengths (points)"] = gaps
    caption = "How each seed's qubits start, and its gap."
    show_table(table.reset_index(names="Seed"), "rotations", caption)
    say(
        f"Where the two qubits start most alike, {number(results.angles.min())}° apart, the gap is "
        f"{number(gaps[results.angles.idxmin()])} points. The median is {number(gaps.median())}."
    )


def _accuracy_panels(panels: dict[str, pd.DataFrame]) -> Figure:
    """A panel for each title, with a row for each learner."""
    height = 1.1 + 0.3 * max(rows.model.nunique() for rows in panels.values())
    figure, axes = plt.subplots(1, len(panels), figsize=(7.6, height), sharex=True, sharey=True)
    for ax, (title, rows) in zip(np.ravel(axes), panels.items(), strict=True):
        report.dots(ax, rows, "percent", log=False, summary=_percent)
        ax.axvline(50, color="0.4", linestyle=":", linewidth=1)
        ax.set(title=title, xlabel="Accuracy (%)")
    return figure


def rivals(results: Results) -> None:
    scores = results.everyone.query("time == 1")
    shortest = scores.query("wavelength == 1 and model != @BEST")
    panels = {
        "A shuffled fold held out": shortest.query("not unseen"),
        "A stretch of time held out": shortest.query("unseen"),
    }
    caption = (
        "The accuracy of both networks and six classical learners, at λ = 1. On the left a test "
        "sample has training samples right beside it. On the right the learner has to carry the "
        f"pattern into unseen time. {DOTS} The dotted line is chance."
    )
    show_figure(_accuracy_panels(panels), "rivals", caption, scores)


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
    table = pd.DataFrame(
        {k: v.dropna().groupby("wavelength").agg(_median) for k, v in columns.items()}
    )
    show_table(
        table[::-1].rename(index="{:g}".format).reset_index(names="λ"),
        "fair_gap",
        "The median lead of the quantum features, in points, with 95% intervals. The first two "
        "columns are on each seed's first shuffled fold, and a dash is a test that we did not run.",
    )
    say(f"The network with quantum features has {_clear_leads(results)}.")


def _clear_leads(results: Results) -> str:
    """Where the default circuit's features clearly lead the best classical learner."""
    leads = results.leads[BEST].xs(1, level="time").dropna().groupby(["unseen", "wavelength"])
    clear = [
        f"at λ = {wavelength:g} on {'unseen time' if unseen else 'a shuffled fold'}"
        for (unseen, wavelength), lead in leads
        if _median(lead).low > 0
    ]
    if not clear:
        return "no clear lead over the best classical learner in any of these tests"
    return f"a clear lead over the best classical learner {report.listed(clear)}"


def both_tuned(results: Results) -> None:
    lead, over_best = _median(results.tuned.lead), _median(results.tuned.over_best)
    say(
        f"The SVM scores {_scored(100 * results.tuned.accuracy)}. Seed by seed it is "
        f"{_judged(lead, 'the vote')}. It is {_judged(over_best, 'the best single learner')}."
    )
    report.offer(results.tuned, "both_tuned", "The SVM's scores on the quantum features.")


def longer_evolution(results: Results) -> None:
    scores = results.everyone.query("wavelength == 1 and unseen")
    drawn = scores[scores.model.isin([CLASSICAL, QUANTUM, BEST])]
    panels = {
        f"$t$ = {time:g}" + ", with labels made anew" * (time != 1): rows
        for time, rows in drawn.groupby("time")
    }
    caption = (
        "Accuracy on unseen time at λ = 1, for each evolution time. In each panel the quantum "
        f"features come from the circuit that made that panel's labels. {DOTS} The dotted line is "
        "chance."
    )
    show_figure(_accuracy_panels(panels), "longer_evolution", caption, scores)
    level = drawn[drawn.time == results.longest].groupby("model").percent.median()
    lead = _median(results.leads[BEST][True, 1, results.longest])
    outcome = lead.against(0, "is clearly behind", "has a clear lead", "has no clear lead")
    say(
        f"When {_labelled_by(results.longest)}, the network that is given that circuit scores "
        f"{number(level[QUANTUM])}%, and the best classical learner {number(level[BEST])}%. Seed "
        f"by seed, the network {outcome}. A learner that we have not tried could do better."
    )


def _leads_by_circuit(results: Results) -> dict[str, pd.Series]:
    """Each seed's lead over the best classical learner, on the longest circuit's labels."""
    others = results.swapped.set_index("seed").groupby("circuit", sort=False).lead
    return {SAME: results.leads[BEST][True, 1, results.longest]} | dict(list(others))


def _gap(results: Results) -> pd.Series:
    return results.accuracy[QUANTUM][1] - results.accuracy[CLASSICAL][1]


def headline(results: Results) -> None:
    leads, time = results.leads.xs(1, level="wavelength"), results.longest
    default = {
        ("Over the paper's network", CLASSICAL): _gap(results),
        ("Over the best classical learner", BEST): leads[BEST][False, 1],
        ("… on unseen time", BEST): leads[BEST][True, 1],
        ("Both sides tuned, over a vote", BEST): results.tuned.set_index("seed").lead,
    } | {(f"Over {name}", name): leads[name][False, 1] for name in _yours(results)}
    longer = {(f"With {name}", BEST): lead for name, lead in _leads_by_circuit(results).items()}
    titles = [_labelled_by(each).capitalize() for each in (1, time)]
    panels = [
        pd.concat(each, names=["row", "rival"]).reset_index(name="lead")
        for each in (default, longer)
    ]
    heights = [len(default), len(longer)]
    size = (7.2, 1.5 + 0.3 * sum(heights))
    figure, axes = plt.subplots(2, figsize=size, sharex=True, height_ratios=heights)
    for ax, title, rows in zip(axes, titles, panels, strict=True):
        report.dots(ax, rows.assign(model=QUANTUM), "lead", "row", log=False, summary=_median)
        ax.axvline(0, color="0.4", linestyle=":", linewidth=1)
        ax.set_title(title)
    ax.set_xlabel("Lead of the quantum features (points of accuracy)")
    caption = (
        "How far quantum features lead the classical rivals, at a wavelength of 1. Above, they "
        "come from the circuit that made the labels, and feed the paper's network or, with both "
        "sides tuned, a support-vector machine, whose rival is a vote of three classical learners "
        "on unseen time. Below, each row gives the network a different circuit, and the rival is "
        f"always the best classical learner, on unseen time. {DOTS}"
    )
    data = pd.concat([panels[0].assign(time=1), panels[1].assign(time=time)])
    show_figure(figure, "headline", caption, data)
    say(with_other_circuits(results))
    report.offer(results.swapped, "other_circuits", "The other circuits' times and scores.")


def with_other_circuits(results: Results) -> str:
    leads = {name: _median(lead) for name, lead in _leads_by_circuit(results).items()}
    same = leads.pop(SAME)
    others = [f"{_points(lead)} it with {name}" for name, lead in leads.items()]
    kept = [name for name, lead in leads.items() if lead.low > 0]
    if not same.low > 0:
        meaning = "So even the labels' own circuit gives no clear lead."
    elif len(kept) == len(leads):
        meaning = "So the lead is clear with each of these circuits."
    elif kept:
        meaning = f"So the lead stays clear with {report.listed(kept)}, but not with the rest."
    else:
        meaning = "So none of these other circuits keeps the lead clear."
    return (
        f"With {SAME}, the network is {_points(same)} the best classical learner. It is "
        f"{report.listed(others)}. {meaning}"
    )


def measured(results: Results) -> None:
    noisy = results.measured.assign(percent=100 * results.measured.accuracy)
    alike = results.everyone.query("wavelength == 1 and unseen")
    alike = alike[(alike.time == results.longest) & alike.seed.isin(noisy.seed)]
    exact = alike[alike.model == QUANTUM].assign(measured="exact features")
    best = alike[alike.model == BEST].assign(measured="best classical")
    yours = alike[alike.model.isin(_yours(results))]
    scores = pd.concat([exact, noisy, best, yours.assign(measured=yours.model)])
    label = f"Accuracy at $t$ = {results.longest:g} (%)"
    show_figure(
        report.dot_figure(scores, "percent", label, "measured", log=False, summary=_percent),
        "measured",
        f"Accuracy on unseen time, with exact and with measured features. {DOTS}",
        scores,
    )
    shots, errors = (rows.percent.median() for _, rows in noisy.groupby("measured", sort=False))
    say(
        f"On the first {exact.seed.nunique()} seeds, the network scores "
        f"{number(exact.percent.median())}% with exact features, {number(shots)}% with shots, and "
        f"{number(errors)}% with the gates' errors too. "
        f"The best classical learner scores {number(best.percent.median())}%."
    )


def classical_level(results: Results) -> None:
    default, settings = {"default": results.accuracy}, results.settings
    few = results.accuracy.head(settings["reading_seeds"])
    fewer = {f"default, on {len(few)} seeds": few} if len(few) < len(results.accuracy) else {}
    rows: list[list] = [["The paper", *(100 * PRINTED[w][CLASSICAL][0] for w in PRINTED)]]
    for name, accuracy in (default | fewer | results.readings).items():
        rows.append([name, *(_percent(accuracy[CLASSICAL][w]) for w in PRINTED)])
    data = pd.concat(default | results.readings, names=["reading"]).stack(future_stack=True)
    show_table(
        pd.DataFrame(rows, columns=["Reading", *(f"λ = {w}" for w in PRINTED)]),
        "classical_level",
        "The classical network's median accuracy in percent. The default and the last row have "
        f"{settings['n_seeds']} seeds and searches of {settings['evaluations']:,} evaluations. The "
        f"others have {len(few)} seeds, and {settings['reading_evaluations']:,} evaluations where "
        "they evolve.",
        data.reset_index(),
    )
    say(both_sides(results.accuracy[CLASSICAL][5], results.accuracy[QUANTUM][5]))


def both_sides(classical: pd.Series, quantum: pd.Series) -> str:
    """Each side's accuracy at λ = 5 beside the paper's, and the gap over the paper's network."""
    theirs = {model: 100 * metrics[0] for model, metrics in PRINTED[5].items()}
    return (
        f"At λ = 5 our classical network scores {_scored(classical)}, and the paper's "
        f"{theirs[CLASSICAL]:.1f}%. With quantum features ours scores "
        f"{_scored(quantum)}, and the paper's {theirs[QUANTUM]:.1f}%. Against a "
        "classical network as good as the paper's, our gap would be "
        f"{_median(quantum - theirs[CLASSICAL])} points, where the paper has "
        "about 7."
    )


def effect_of_evolution(results: Results) -> None:
    effect = results.gain.against(0, "narrows", "widens", "has no clear effect on")
    say(
        f"Evolution {effect} the gap: the mean change is {results.gain} points, from a median "
        f"gap of {results.gap_before} points without it. It multiplies $g$ by {results.growth}."
    )


def note(claim: str, results: Results) -> str:
    """What stands beside the verdict on the claim with this id."""
    level, leads = _scored(results.accuracy[CLASSICAL][5]), results.leads[BEST]
    notes = {
        "fdi-gap-5": f"Our classical network scores {level}, and the paper's 83%. ",
        "fdi-gap-1": "Over the best of six classical learners the lead is "
        f"{_median(leads[False, 1, 1])} points, and {_median(leads[True, 1, 1])} on unseen time. "
        f"With both sides tuned, and over a vote of three, it is {_median(results.tuned.lead)}. ",
    }
    settings = results.settings
    return (
        f"{notes.get(claim, '')}Each search had {settings['evaluations']:,} evaluations, and each "
        f"seed scores {results.folded.fold.nunique()} of its {settings['folds']} folds."
    )


def readings(records: list[report.Record]) -> None:
    figure, outcomes = report.draw_readings(records)
    caption = "Each claim's value, in points, and its verdict under every reading."
    show_figure(figure, "readings", caption, outcomes)


def _doubt(leads: pd.Series) -> str:
    """What the seeds leave open, if they show no clear difference."""
    _, low, high = _median(leads).within(-100, 100)
    if low == high or not low <= 0 <= high:
        return ""
    return (
        f" This is no proof of a tie: over {len(leads)} seeds, the lead's 95% interval runs from "
        f"{number(low)} to {number(high)} points."
    )


def answer(results: Results) -> None:
    gap, tuned = _median(_gap(results)), _median(results.tuned.lead)
    same, wrong_time, layout, _ = map(_median, _leads_by_circuit(results).values())
    untuned = _median(results.leads[BEST][True, 1, 1])
    report.show_answer(
        f"**At the paper's shortest wavelength, quantum features score {_points(gap)} its "
        "classical network, as we rebuilt it. With both sides tuned, they score "
        f"{_judged(tuned, 'a vote of three classical learners')}.** The paper reports over 25 "
        "points over its network. Our tuned contest gives the features to a support-vector machine "
        f"(SVM), and tests on a stretch of unseen time.{_doubt(results.tuned.lead)} With the "
        "paper's network in the SVM's place, the features score "
        f"{_judged(untuned, 'the best of six classical learners')}.\n\n"
        f"When {_labelled_by(results.longest)}, a network that is given that circuit scores "
        f"{_points(same)} the best classical learner. It scores {_points(layout)} that learner if "
        "it knows only the circuit's layout and searches for the evolution time, and "
        f"{_points(wrong_time)} it if it is handed a time that is 1% off. All of this is without "
        "hardware noise. The false samples were chosen to suit the quantum features, and an "
        "ordinary computer simulates the circuit, so nothing here shows a need for a quantum "
        "computer."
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
