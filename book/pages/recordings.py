"""The figures, tables and wording of the chapter on false data in a recording."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from gridqml import report
from gridqml.notebook import Results, exercise
from gridqml.report import escape, listed, literal, percent_interval, show_figure

from ._contests import caught, false_alarms, gain, leaders_table

PALETTE = {
    "Classical network": "blue",
    "Quantum features": "vermilion",
    "Nearest neighbours": "orange",
    "RBF SVM": "green",
    "Gradient boosting": "purple",
    "Periodic SVM": "sky",
    "Sum of sinusoids": "olive",
    "Distance from the mean": "black",
    "Harmonics' residual": "brown",
    "Residual on all channels": "grey",
    "Sag-aware residual": "black",
    "Tracking residual": "violet",
}
QUANTUM, FIXED = "Quantum features", "Harmonics' residual"
FITS = {
    "Distance from the mean": "a check of the distance from the mean",
    "Harmonics' residual": "a fit of the normal wave",
    "Residual on all channels": "a fit from the other channels",
    "Sag-aware residual": "a classical fit that allows for sags",
    "Tracking residual": "a classical fit that follows the wave cycle by cycle",
}
"""The detectors that learn no attack, in common words."""

Contests = dict[str, pd.DataFrame]
"""For each contest, its percentages, with a row for each seed and a column for each detector."""


def recording(results: Results) -> None:
    whole, samples, file = results.whole, results.samples, results.settings["recording"]
    first, (start, end) = whole.columns[0], samples.index[[0, -1]]
    stretches = whole[first].groupby(np.arange(len(whole)) * min(len(whole), 800) // len(whole))
    starts = whole.index[np.r_[0, stretches.size().cumsum()[:-1]]]
    outline = pd.DataFrame({"time_s": starts, "lowest": stretches.min()})
    outline["highest"] = stretches.max()
    figure, (top, bottom) = plt.subplots(2, figsize=(7.6, 4.6))
    top.fill_between(starts, outline.lowest, outline.highest, color="C0", linewidth=0.6)
    top.axvspan(start, end, color="0.5", alpha=0.25)
    top.set_ylabel(literal(f"{first} ({whole.attrs['units'][first] or 'no unit given'})"))
    drawn = bottom.plot(samples.index, results.y, linewidth=0.8)
    bottom.set(xlabel="Time (s)", ylabel="Scaled reading")
    figure.legend(drawn, map(literal, samples), loc="outside lower center", ncols=3)
    source = f"The file {escape(Path(file).name)}" if file else "The generated recording"
    caption = (
        "The recording's first channel with the window shaded, and the window itself. "
        f"{source} has {len(whole):,} samples. The window holds {len(samples):,} of them, from "
        f"{start:.4g} to {end:.4g} s, for {listed([escape(name) for name in samples])}."
    )
    if (missing := whole.isna().sum().sum()) or results.incomplete:
        caption += (
            f" Missing values in those channels: {missing:,}. Samples left out of the window for "
            f"that reason{' or for an empty label' * bool(results.settings['labels'])}: "
            f"{results.incomplete:,}."
        )
    show_figure(figure, "recording", caption, samples.reset_index(allow_duplicates=True))
    report.offer(outline, "recording_outline", "The data behind the upper panel.")


def your_labels(results: Results) -> None:
    if (given := results.given) is not None:
        report.say(
            f"**This run uses your labels.** The column *{escape(results.settings['labels'])}* "
            f"marks {given.sum():,} of the window's {len(given):,} samples as false. They take the "
            "place of the built labels and the forged attacks in the experiments below, and "
            "nothing is altered. A detector that always gives the commoner answer has an accuracy "
            f"of {max(given.mean(), 1 - given.mean()):.1%}."
        )


def _panels(contests: Contests, label: str) -> plt.Figure:
    """A panel for each contest, with its first place shaded."""
    models, across = next(iter(contests.values())).columns, min(2, len(contests))
    down = -(-len(contests) // across)
    height = 0.4 + down * (0.5 + 0.21 * len(models))
    figure, axes = plt.subplots(down, across, figsize=(7.6, height), sharey=True, squeeze=False)
    for ax, (name, scores) in zip(axes.flat, contests.items(), strict=False):
        report.dots(ax, scores[models].melt(), "value", log=False, summary=percent_interval)
        for row in models.get_indexer(report.leaders(scores)):
            ax.axhspan(row - 0.5, row + 0.5, color="gold", alpha=0.2, linewidth=0, zorder=0)
        ax.set(title=name, xlim=(-3, 103))
    for ax in axes.flat[len(contests) :]:
        ax.remove()
    figure.supxlabel(label, size="medium")
    return figure


def _caught_label(results: Results) -> str:
    return f"False samples caught at {false_alarms(results)} (%)"


def _each(rows: pd.DataFrame, column: str) -> Contests:
    return {name: caught(of_one) for name, of_one in rows.groupby(column, sort=False)}


def _shares(results: Results) -> Contests:
    by_share = _each(results.by_share.sort_values("percent", kind="stable"), "percent")
    return {f"{percent:g}% of the samples false": scores for percent, scores in by_share.items()}


def rare_attacks(results: Results) -> None:
    shares = _shares(results)
    labels = "your labels" if results.settings["labels"] else "labels that the recipe built"
    caption = (
        f"The share of false samples that each detector catches, on {labels}. Dots are repeats, "
        "and diamonds are means with 95% intervals. Shaded rows hold first place, alone or in a "
        "tie. The rarer the false samples, the more the repeats scatter."
    )
    if results.clustered:
        caption += (
            " We left out a seed's share where its false samples fell into fewer than three "
            f"blocks, which happened in {results.clustered} of the trials."
        )
    show_figure(_panels(shares, _caught_label(results)), "rare", caption, results.by_share)
    for name, scores in shares.items():
        if len(scores) > 1:
            report.say(f"**With {name}.** {report.describe_best(scores, 'caught')}")


def wave_found(results: Results) -> None:
    text = (
        f"A sinusoid of {results.frequency:.2f} Hz explains {results.explained:.0%} of the first "
        "channel's variance."
    )
    if not results.is_wave:
        text = (
            f"**This window holds no AC wave.** {text} We ask for over half, at over 10 Hz, for "
            "about a whole cycle. So we leave out the attacks and the detectors that need a wave, "
            "and the learners see the time in place of the phase."
        )
    report.say(text)


def _marked_samples(results: Results) -> None:
    wave = pd.DataFrame({"time_s": results.time, "reading": results.y[:, 0]})
    marked = wave[results.given == 1]
    figure, ax = plt.subplots(figsize=(7.6, 2.6))
    ax.plot(wave.time_s, wave.reading, color="0.5", linewidth=0.6)
    ax.plot(marked.time_s, marked.reading, ".", color="black", markersize=3)
    ax.set(xlabel="Time in the window (s)", ylabel="Scaled reading")
    caption = "The first channel, with a black dot on each sample that your labels mark as false."
    show_figure(figure, "attack_shapes", caption, wave.assign(false=results.given))


def attack_shapes(results: Results) -> None:
    if not results.is_forged:
        return _marked_samples(results)
    time, attacks = results.time, results.attacks
    cycle = time < (1 / results.frequency if results.is_wave else time[-1] / 10)
    shapes = pd.DataFrame({"time_s": time, "reading": results.y[:, 0]} | attacks)[cycle]
    figure, axes = plt.subplots(
        2, len(attacks), figsize=(7.8, 3.4), sharex=True, sharey="row", squeeze=False
    )
    for (top, bottom), attack in zip(axes.T, attacks, strict=True):
        top.plot(shapes.time_s, shapes.reading, color="0.6", linewidth=2)
        top.plot(shapes.time_s, shapes[attack], color="black", linewidth=0.8)
        top.set_title(attack)
        bottom.plot(shapes.time_s, shapes[attack] - shapes.reading, color="black", linewidth=1)
    axes[0, 0].set_ylabel("Scaled reading")
    axes[1, 0].set_ylabel("False − true")
    figure.supxlabel("Time in the window (s)", size="medium")
    caption = (
        "Each attack in black over the true samples in grey, and below it the difference. Here it "
        "covers the whole stretch, and in the experiment only the bursts. The ramp starts again "
        f"with each burst. The size $a$ is {results.settings['attack_size']:g}."
    )
    return show_figure(figure, "attack_shapes", caption, shapes)


def _on_attacks(results: Results) -> pd.DataFrame:
    return pd.concat([results.by_learner, results.by_residual])


def _contests(results: Results) -> Contests:
    attacks = _each(_on_attacks(results), "attack")
    return attacks | ({"Average": caught(_on_attacks(results))} if len(attacks) > 1 else {})


def by_attack(results: Results) -> None:
    on = "on your labels" if results.settings["labels"] else "for each way of forging the readings"
    caption = (
        f"The share of false samples that each detector catches, {on}. Dots are repeats, and "
        "diamonds are means with 95% intervals. Shaded rows hold first place, alone or in a tie. "
        "*RBF SVM* is a standard classical learner, a support-vector machine, and *Quantum "
        "features* is the same learner on the outputs of a quantum circuit. A *residual* is the "
        "distance from a fit of the normal readings. The dots can form two clusters, since a "
        "repeat is much harder if a disturbance falls among its test samples."
    )
    figure = _panels(_contests(results), _caught_label(results))
    show_figure(figure, "attacks", caption, _on_attacks(results))
    fits = caught(results.by_residual)
    if "Sag-aware residual" not in fits:
        report.say("The sag-aware fit is left out, since it needs an AC wave and a second channel.")
    elif fits["Sag-aware residual"].equals(fits.get("Harmonics' residual")):
        report.say(
            "Allowing for sags changes no score here. That is so whenever the other channels share "
            "no sag, or none of them is an AC wave."
        )


def first_places(results: Results) -> None:
    note = "The last column is what the quantum features add to the RBF SVM, with its 95% interval."
    leaders_table(_contests(results), {QUANTUM: "Quantum − SVM (points)"}, note)
    average, on = caught(_on_attacks(results)), "" if results.settings["labels"] else "On average, "
    report.say(
        f"{on}{report.describe_best(average, 'caught')} Quantum features {_effect(results)} what "
        "the SVM catches."
    )


def _effect(results: Results) -> str:
    added = gain(caught(_on_attacks(results)), QUANTUM)
    return added.against(0, "clearly lower", "clearly raise", "do not clearly change")


def _conditions(results: Results) -> Contests:
    return {} if results.by_condition is None else _each(results.by_condition, "condition")


def _winners(contests: Contests) -> list[str]:
    """The contests in which the quantum features clearly beat every other detector."""
    return [
        name
        for name, scores in contests.items()
        if all(report.beats(scores, QUANTUM, other) for other in scores.columns.drop(QUANTUM))
    ]


def _standing(scores: pd.DataFrame) -> str:
    """Where the quantum features stand in one contest."""
    if QUANTUM in (first := report.leaders(scores)):
        return "tie for first place" if first[1:] else "come first"
    better = max(scores, key=lambda k: (report.beats(scores, k, QUANTUM), scores[k].mean()))
    return f"lose to *{escape(better)}*"


def _worst(contests: Contests, model: str) -> str:
    """A detector's lowest mean, and the contest in which it has it."""
    means = pd.Series({name.lower(): scores[model].mean() for name, scores in contests.items()})
    return f"{means.min():.0f}% with {means.idxmin()}"


def by_condition(results: Results) -> None:
    if not (contests := _conditions(results)):
        return report.say("This run uses your labels and forges nothing, so it skips this section.")
    caption = (
        "The share of false samples that each detector catches under other events and attackers. "
        "Each dot is a repeat with one of the attacks, and shaded rows hold first place."
    )
    figure = _panels(contests, _caught_label(results))
    show_figure(figure, "conditions", caption, results.by_condition)
    models = ["Sag-aware residual", "Tracking residual", "RBF SVM", QUANTUM]
    entered = set(results.by_condition.model)
    worst = [f"*{each}*: {_worst(contests, each)}" for each in models if each in entered]
    return report.say(
        f"Here the quantum features are {_tally(contests)}. At their worst, the detectors "
        "catch:\n\n- " + "\n- ".join(worst)
    )


def _in_words(model: str) -> str:
    return FITS.get(model, "a classical learner" if model in PALETTE else "a detector of your own")


def _tally(contests: Contests) -> str:
    lost = sum(QUANTUM not in report.leaders(scores) for scores in contests.values())
    won, count = len(_winners(contests)), len(contests)
    if count in (won, lost):
        return f"clearly {'the best' if won else 'beaten'} in every case"
    if not won + lost:
        return "tied for first place in every case"
    best = f"clearly the best in {won} of {count} cases" if won else "never clearly the best"
    beaten = f"clearly beaten in {lost} of {count} cases" if lost else "never clearly beaten"
    return f"{best}, and {beaten}"


def answer(results: Results) -> None:
    attacks, means = _each(_on_attacks(results), "attack"), caught(_on_attacks(results)).mean()
    others, rival = _conditions(results), results.rival
    size = (
        f"At {false_alarms(results)}, a support-vector machine catches {means[QUANTUM]:.0f}% of "
        f"the false samples with these features, and {means['RBF SVM']:.0f}% without. "
        "Of the other rivals, the best on the validation samples of all our trials is "
        f"*{escape(rival)}*, {_in_words(rival)}. It catches {means[rival]:.0f}%."
    )
    if results.settings["labels"]:
        text = f"**On your labels, quantum features {_standing(*attacks.values())}.** {size}"
    else:
        built = [f"{_standing(scores)} with {name}" for name, scores in _shares(results).items()]
        text = (
            f"**Over {len(attacks)} ordinary attacks, quantum features {_effect(results)} what a "
            f"learner catches.** {size} Attack by attack, the features are {_tally(attacks)}.\n\n"
            f"Under other events or attackers they are {_tally(others)}, and that rival's worst "
            f"result is {_worst(others, rival)}. Where the paper's recipe picks the false samples "
            f"to suit the features, they {', and '.join(built)}."
        )
    report.show_answer(text, figure="attacks")
    report.show_finding(
        "Do quantum features find false data in a recording?",
        _comparison(results),
        quantum_wins=bool(_winners(_contests(results) | others)),
    )


def _comparison(results: Results) -> str:
    """The book's first and last pages both quote this."""
    average, is_yours = caught(_on_attacks(results)), results.settings["recording"]
    means, more = (
        average.mean(),
        gain(average, QUANTUM).against(0, "less", "more", "not clearly more"),
    )
    return (
        f"In {'your recording' if is_yours else 'a simulated recording with a voltage sag'}, "
        f"{_in_words(results.rival)} catches {means[results.rival]:.0f}% of the false samples, and "
        f"a learner with quantum features {means[QUANTUM]:.0f}%, which is {more} than it catches "
        "without them."
    )


def advice(results: Results) -> None:
    rival, others, action = results.rival, _conditions(results), "start with a classical detector"
    average = caught(_on_attacks(results))
    if rival in FITS and report.beats(average, rival, "RBF SVM"):
        action = "fit the normal readings, and flag those that stray from the fit"
    if _winners({"Average": average}):
        action = "try quantum features beside a classical detector"
    text = f"**To find false samples in a recording, {action}.** {_comparison(results)}"
    text += f" Those figures are at {false_alarms(results)}."
    if rival in FITS and FIXED in average and report.beats(average, rival, FIXED):
        text += (
            " The kind of fit matters: a fixed fit of the normal wave catches "
            f"{average[FIXED].mean():.0f}%."
        )
    if any(rival not in report.leaders(scores) for scores in others.values()):
        text += (
            f" In further trials the chosen {'fit' if rival in FITS else 'detector'} catches as "
            f"little as {_worst(others, rival)}, so test on your own recordings."
        )
    report.show_advice("engineer", text)


@exercise
def check_precision(precision: float) -> tuple[bool, str]:
    right, wrong = 100_000 * 0.001 * 0.65, 100_000 * 0.999 * 0.01
    if not abs(precision - right / (right + wrong)) < 0.002:
        return False, "Use the formula for the precision, with s = 0.001, r = 0.65 and f = 0.01."
    return True, (
        f"Only {precision:.0%}: 100,000 samples raise {right:.0f} right alarms and {wrong:.0f} "
        "wrong ones. When attacks are rare, the false-alarm rate decides whether anyone listens."
    )


def _mean_catches(results: Results) -> pd.Series:
    return caught(results.by_residual).mean()


@exercise
def check_calm_window(window: Results, watched: Results) -> tuple[bool, str]:
    start, end = window.samples.index[[0, -1]]
    if start < 0.26 and end >= 0.2:
        return False, f"Your window runs from {start:.2f} to {end:.2f} s, so it meets the sag."
    catches = [f"*{name}* {each:.0f}%" for name, each in _mean_catches(watched).items()]
    return True, (
        f"Averaged over the attacks, the shares caught are now: {listed(catches)}. With no sag, "
        "the fixed wave is already right, so there is nothing to gain by allowing for one."
    )


@exercise
def check_neighbours(mine: Results, original: Results) -> tuple[bool, str]:
    after, before = _mean_catches(mine), _mean_catches(original)
    best = (after - before).idxmax()
    if after[best] <= before[best]:
        return False, (
            "No detector catches more than before. Average the residuals first, and then take the "
            "size. A burst is only a few samples long here, so give the neighbours little weight."
        )
    return True, (
        f"*{best}* gains most, from {before[best]:.0f}% to {after[best]:.0f}% caught. Averaging "
        "shrinks the noise, but it also spreads a burst onto the true samples beside it."
    )
