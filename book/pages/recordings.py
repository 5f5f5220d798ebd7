"""The figures, tables and wording of the chapter on false data in a recording."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_curve

from gridqml import report
from gridqml.notebook import Results, exercise
from gridqml.report import escape, interval, listed, literal, number, percent_interval, show_figure

from ._contests import caught, false_alarms, gain, leaders_table, side_by_side

PALETTE = {
    "Classical network": "blue",
    "Quantum features": "vermilion",
    "Nearest neighbours": "orange",
    "RBF SVM": "green",
    "Gradient boosting": "purple",
    "Periodic SVM": "sky",
    "Sum of sinusoids": "olive",
    "Sinusoid's residual": "black",
    "Distance from the mean": "black",
    "Harmonics' residual": "brown",
    "Residual on all channels": "grey",
}
QUANTUM = "Quantum features"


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
    report.offer(outline, "recording_outline", "The outline in the upper panel.")


def your_labels(results: Results) -> None:
    if (given := results.given) is not None:
        report.say(
            f"**This run uses your labels.** The column *{escape(results.settings['labels'])}* "
            f"marks {given.sum():,} of the window's {len(given):,} samples as false. They take the "
            "place of the built labels and the forged attacks in all three experiments below, and "
            "nothing is altered. A detector that always gives the commoner answer has an accuracy "
            f"of {max(given.mean(), 1 - given.mean()):.1%}."
        )


def _which_labels(results: Results) -> str:
    return "your labels" if results.settings["labels"] else "labels built for the quantum features"


def accuracies(results: Results) -> None:
    scores = results.accuracies
    down, height = scores.used.nunique(), 0.3 + 0.3 * scores.model.nunique()
    figure, axes = plt.subplots(
        down, 2, figsize=(7.6, 0.6 + height * down), sharex=True, sharey=True, squeeze=False
    )
    panels = scores.groupby(["used", "split"], sort=False)
    for ax, ((used, split), rows) in zip(axes.flat, panels, strict=True):
        report.dots(ax, rows, "percent", log=False, summary=percent_interval)
        ax.set_title(
            f"{used.capitalize()}, split {'by blocks' if split == 'blocks' else 'at random'}"
        )
    figure.supxlabel("Accuracy (%)", size="medium")
    g = [
        f"{interval(g)} on {used}" for used, g in results.differences.groupby("used", sort=False).g
    ]
    caption = (
        f"Each detector's accuracy on {_which_labels(results)}. Small dots are seeds, and bars are "
        f"95% intervals. The geometric difference is {listed(g)}."
    )
    show_figure(figure, "pipeline", caption, scores)


def _precisions(rows: pd.DataFrame) -> pd.DataFrame:
    """The best precision at each recall or above, with a row for each seed."""
    recalls = np.linspace(0.02, 1, 50)
    curves = map(precision_recall_curve, rows.truth, rows.scores)
    best = [[precision[recall >= at].max() for at in recalls] for precision, recall, _ in curves]
    return pd.DataFrame(best, rows.seed, recalls)


def rare_attacks(results: Results) -> None:
    rare, drawn = results.by_share, {}
    colours = report.palette(rare.model)
    ends = sorted({rare.percent.min(), rare.percent.max()}, reverse=True)
    figure, panels = plt.subplot_mosaic(
        [[str(end) for end in ends], ["caught"] * len(ends)], figsize=(7.6, 5.5 + len(colours) / 10)
    )
    *above, below = panels.values()
    for ax, percent in zip(above, ends, strict=True):
        for model, rows in rare[rare.percent == percent].groupby("model", sort=False):
            precision = _precisions(rows)
            ax.plot(precision.T, color=colours[model], linewidth=0.5, alpha=0.3)
            ax.plot(precision.mean(), color=colours[model])
            drawn[percent, model] = precision.stack()
        ax.set(title=f"{percent:g}% false", xlabel="Recall", ylabel="Precision", ylim=(0, 1.03))
    side_by_side(below, rare, "percent")
    below.set(title=f"At {false_alarms(results)}", xlabel="False samples (%)", ylabel="Caught (%)")
    figure.legend(loc="outside lower center", ncols=3)
    caption = (
        "Precision against recall at the largest and the smallest share, with a thin line for each "
        "seed and a thick one for their mean. Below is the share that is caught, with 95% "
        "intervals. Curves coincide where detectors are equally precise. A test set holds as few "
        f"as {min(map(sum, rare.truth))} false samples, so the rare end is noisy."
    )
    if results.clustered:
        caption += (
            " We left out a seed's share where its false samples fell into fewer than three "
            f"blocks, which happened in {results.clustered} of the trials."
        )
    show_figure(figure, "rare", caption, rare.drop(columns=["truth", "scores"]))
    curves = pd.concat(drawn, names=["percent", "model", "seed", "recall"])
    caption = "The precision–recall curves themselves."
    report.offer(curves.reset_index(name="precision"), "precision_recall", caption)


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
    both = pd.concat([results.by_learner, results.by_residual])
    return both.drop(columns=["truth", "scores"], errors="ignore")


def _by_blocks(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows.split == "blocks"]


def _each_attack(results: Results) -> dict[str, pd.DataFrame]:
    attacks = _by_blocks(_on_attacks(results)).groupby("attack", sort=False)
    return {attack: caught(rows) for attack, rows in attacks}


def _average(results: Results) -> pd.DataFrame:
    return caught(_by_blocks(_on_attacks(results)))


def _contests(results: Results) -> dict[str, pd.DataFrame]:
    attacks = _each_attack(results)
    return attacks | ({"Average": _average(results)} if len(attacks) > 1 else {})


def by_attack(results: Results) -> None:
    contests, models = _contests(results), _average(results).columns
    across = min(2, len(contests))
    down = -(-len(contests) // across)
    height = 0.4 + down * (0.5 + 0.19 * len(models))
    figure, axes = plt.subplots(down, across, figsize=(7.6, height), sharey=True, squeeze=False)
    for ax, (attack, scores) in zip(axes.flat, contests.items(), strict=False):
        report.dots(ax, scores[models].melt(), "value", log=False, summary=percent_interval)
        for row in models.get_indexer(report.leaders(scores)):
            ax.axhspan(row - 0.5, row + 0.5, color="gold", alpha=0.2, linewidth=0, zorder=0)
        ax.set(title=attack, xlim=(-3, 103))
    for ax in axes.flat[len(contests) :]:
        ax.remove()
    figure.supxlabel(f"False samples caught at {false_alarms(results)} (%)", size="medium")
    on = "on your labels" if results.settings["labels"] else "for each way of forging the readings"
    caption = (
        f"The share of false samples that each detector catches, {on}. Dots are repeats, and "
        "diamonds are means with 95% intervals. Shaded rows hold first place, alone or in a tie. "
        "*RBF SVM* is a standard classical learner, a support-vector machine, and *Quantum "
        "features* is the same learner on the outputs of a quantum circuit."
    )
    show_figure(figure, "attacks", caption, _on_attacks(results))


def first_places(results: Results) -> None:
    note = "The last column is what the quantum features add to the RBF SVM, with its 95% interval."
    leaders_table(_contests(results), {QUANTUM: "Quantum − SVM (points)"}, note)


def flattery(results: Results) -> None:
    attacks, accuracy = _on_attacks(results), results.accuracies
    both_ways = attacks[attacks.attack.isin(attacks[attacks.split == "random"].attack)]
    scores = pd.concat(
        [
            accuracy.assign(task="Accuracy, " + accuracy.used, score=accuracy.percent),
            both_ways.assign(task=both_ways.attack + ": share caught", score=both_ways.caught),
        ]
    )
    table = []
    for task, of_task in scores.groupby("task", sort=False):
        for model, rows in of_task.groupby("model", sort=False):
            by_split = rows.pivot(index="seed", columns="split", values="score")
            added = interval(by_split.random - by_split.blocks, log=False)
            table.append((task, model, by_split.blocks.mean(), added))
    columns = ["Task", "Detector", "By blocks (%)", "A random split adds (points)"]
    caption = "What a random split adds to each detector's score, with 95% intervals."
    report.show_table(pd.DataFrame(table, columns=columns), "flattery", caption)


def _each_width(results: Results) -> dict[str, pd.DataFrame]:
    widths = _by_blocks(results.accuracies).groupby("used", sort=False)
    return {
        used: rows.pivot(index="seed", columns="model", values="percent") for used, rows in widths
    }


def three_experiments(results: Results) -> None:
    labels, average = results.settings["labels"], _average(results)
    for used, accuracy in _each_width(results).items():
        best = report.describe_best(accuracy, "accuracy")
        report.say(f"**On {_which_labels(results)}, {used}.** {best}")
    unequal = results.by_share[results.by_share.percent < 50]
    if not labels and unequal.seed.nunique() > 1:
        best = report.describe_best(caught(unequal), "caught")
        report.say(f"**On such labels, averaged over the shares below a half.** {best}")
    on = f"your labels, at {false_alarms(results)}" if labels else "the plain attacks, averaged"
    report.say(
        f"**On {on}.** {report.describe_best(average, 'caught')} The quantum features differ from "
        f"the same SVM without them by {gain(average, QUANTUM)} points.\n\nThe seeds redraw the "
        f"device{'' if labels else ', the attacks'} and the split, but share one window of one "
        "recording. So these intervals say nothing about another."
    )


def _standing(word: str, contests: dict[str, pd.DataFrame]) -> str:
    """Where the quantum features lead, tie and trail. ``word`` goes before the contests' names."""
    places: dict[str, list[str]] = {}
    for name, scores in contests.items():
        first = report.leaders(scores)
        place = "tie for first place" if first[1:] else "beat every other detector"
        if better := [each for each in first if report.beats(scores, each, QUANTUM)]:
            place = f"trail *{escape(better[0])}*"
        places.setdefault(place, []).append(name.lower())
    return ", and ".join(f"{place} {word} {listed(where)}" for place, where in places.items())


def answer(results: Results) -> None:
    attacks, average = _each_attack(results), _average(results)
    added = gain(average, QUANTUM)
    effect = added.against(0, "a clear loss", "a clear gain", "no clear difference")
    size = (
        f"{false_alarms(results)}, a support-vector machine catches {average[QUANTUM].mean():.0f}% "
        f"of the false samples with these features and {average['RBF SVM'].mean():.0f}% without: "
        f"{effect} (95% interval {number(added.low)} to {number(added.high)} points)."
    )
    if results.settings["labels"]:
        text = f"**Quantum features {_standing('on', attacks)}.** At {size}"
    else:
        wins = sum(report.leaders(scores) == [QUANTUM] for scores in attacks.values())
        text = (
            f"**Quantum features are the clear winner on {wins or 'none'} of the {len(attacks)} "
            f"ordinary attacks that we try.** They {_standing('on', attacks)}. Averaged over the "
            f"attacks, at {size} Where the paper's recipe picks the false samples to suit them, "
            f"they {_standing('with', _each_width(results))}."
        )
    report.show_answer(text, figure="attacks")


def advice(results: Results) -> None:
    average = _average(results)
    helps = report.beats(average, QUANTUM, "RBF SVM")
    report.show_advice(
        "engineer",
        "**To find false samples in a recorded waveform, "
        f"{'try quantum features beside' if helps else 'start with'} a classical detector.** At "
        f"{false_alarms(results)}, a standard learner (a support-vector machine) catches "
        f"{average['RBF SVM'].mean():.0f}% of them. With a circuit's features it catches "
        f"{average[QUANTUM].mean():.0f}%, which is {'a clear' if helps else 'no clear'} gain.",
    )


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
    return caught(_by_blocks(results.by_residual)).mean()


@exercise
def check_calm_window(window: Results, watched: Results) -> tuple[bool, str]:
    start, end = window.samples.index[[0, -1]]
    if start < 0.26 and end >= 0.2:
        return False, f"Your window runs from {start:.2f} to {end:.2f} s, so it meets the sag."
    catches = [f"*{name}* {each:.0f}%" for name, each in _mean_catches(watched).items()]
    return True, (
        f"Averaged over the attacks, the shares caught are now: {listed(catches)}. With no sag, "
        "an alarm need only stand above the noise, and above any harmonics that its fit leaves out."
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
