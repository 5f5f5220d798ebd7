"""The figures, tables and wording of the chapter on a fair trial on any table."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from gridqml import report
from gridqml.notebook import Results, exercise
from gridqml.report import Interval, escape, listed, literal, resampled_interval, say

PALETTE = {
    "Constant": "grey",
    "Linear model": "orange",
    "RBF SVM": "green",
    "Gradient boosting": "purple",
    "Random forest": "olive",
    "Small network": "blue",
    "Fidelity kernel": "violet",
    "Projected kernel": "vermilion",
    "Trained circuit": "brown",
}
_OUTCOMES = {"leads": "Leads", "ties": "Not clear", "trails": "Trails"}


def _named(name: object) -> str:
    return f"*{escape(name)}*"


def _some(names: Sequence[object], most: int = 4) -> str:
    rest = [f"{len(names) - most:,} more"] * (len(names) > most)
    return listed([*map(_named, names[:most]), *rest])


def _measure(results: Results) -> str:
    return "balanced accuracy" if results.has_classes else "R²"


def _tested(results: Results) -> pd.DataFrame:
    """The test scores, with a row for each seed and a column for each model."""
    table = results.scores.pivot(index="seed", columns="model", values="score")
    return table[results.scores.model.unique()]


def _written(results: Results, value: float | Interval) -> str:
    """A score or a difference, with enough decimals to tell the best score from 1."""
    if isinstance(value, Interval):
        value = value.within(-1, 1) if results.has_classes else value
        if value.low == value.high:  # the splits agree, which says nothing of its width
            return f"{_written(results, value.value)} in every split"
        return "{} ({} to {})".format(*(_written(results, each) for each in value))
    if not abs(value) < 10:
        return report.number(value)
    short = 1 - _tested(results).mean().max()
    decimals = min(8, max(3, 1 - math.floor(math.log10(short)))) if short > 0 else 3
    value = round(float(value), 12)  # so that a mean such as 0.8955 always rounds one way
    return f"{round(value, decimals) + 0:.{decimals}f}".replace("-", "−")


class _Rounded(Interval):
    """An interval that a table writes as the sentences do, and saves with all its digits."""

    text: str

    def __str__(self) -> str:
        return self.text


def _cell(results: Results, value: Interval | None) -> Interval | None:
    if value is None:
        return None
    cell = _Rounded(*value)
    cell.text = _written(results, value)
    return cell


def _mean(results: Results, samples: pd.Series) -> Interval:
    least = 0 if results.has_classes else -np.inf
    return resampled_interval(samples, results.test_ratio).within(least, 1)


def swings(results: Results) -> None:
    last = int(np.argmin(abs(results.tried - results.simulated)))
    figure, ax = plt.subplots(figsize=(6.8, 2.9))
    curves = []
    for k in (last - 100, last, last + 2):
        clearing = results.tried[k]
        time = np.r_[np.linspace(0, clearing, 51)[1:], clearing + 0.005 * np.arange(1, 401)]
        angle = np.degrees(results.angles[:, k])
        ax.plot(time, angle, label=f"{1000 * clearing:.1f} ms")
        curves.append(pd.DataFrame({"clearing_s": clearing, "time_s": time, "degrees": angle}))
    ax.axhline(180, color="black", linewidth=0.8, linestyle=":")
    ax.set(xlabel="Time since the fault began (s)", ylabel="Absolute angle to the grid (degrees)")
    ax.set(xlim=(0, 2), ylim=(0, 250))
    figure.legend(loc="outside right center", title="Cleared after")
    caption = (
        "One generator's swings after a fault, for three clearing times. The longest that it "
        f"survives is {1000 * results.simulated:.1f} ms, and the equal-area criterion gives "
        f"{1000 * results.by_areas:.1f} ms. A millisecond later it runs away."
    )
    report.show_figure(figure, "swings", caption, pd.concat(curves))


def _source(results: Results) -> str:
    file = results.settings["table"]
    return (
        f"the file {escape(Path(file).name)}"
        if file
        else "a simulated table of transient stability"
    )


def contents(results: Results) -> None:
    features, target = results.features, results.target
    text = f"There are {len(target):,} rows and {features.shape[1]:,} features in "
    text += f"{_source(results)}. "
    if words := list(features.select_dtypes("category")):
        text += f"There is text in {_some(words)}. "
    if missing := sum(column.isna().sum() for _, column in features.items()):
        text += f"Missing values: {missing:,}. "
    text += f"The target, {_named(target.name)}, is taken as "
    if results.has_classes:
        counts = [f"{_named(k)} in {n:,} rows" for k, n in target.value_counts().items()]
        shown = counts if len(counts) < 7 else [*counts[:5], f"{len(counts) - 5} rarer ones"]
        text += f"a class: {listed(shown)}."
    else:
        text += f"a number, from {report.number(target.min())} to {report.number(target.max())}."
    say(text)
    if results.made is not None:
        report.offer(results.made, "stability", "The generated table, as a file to try.")


def _split_in_words(results: Results) -> str:
    if results.groups is not None:
        return f"by the {results.groups.nunique():,} groups of {_named(results.groups.name)}"
    return "by rows" if results.times is None else f"in order of {_named(results.times.name)}"


def _copies(results: Results) -> str:
    lines = results.target.index.delete(results.distinct)
    if lines.empty:
        return ""
    first = listed([f"{line:,}" for line in lines[:3]])
    where = f"on line {first}" if len(lines) == 1 else f"first on lines {first}"
    return f"Rows that repeat an earlier one: {len(lines):,}, {where}. The trial leaves them out."


def _giveaways(results: Results) -> str:
    if not (names := results.giveaways):
        return ""
    gives = "each give the target away: the first" if names[1:] else "gives the target away: it"
    return (
        f"{_some(names)} {gives} scores {report.number(results.alone[names[0]])} alone. A column "
        "that would be unknown in use belongs in `ignore`."
    )


def _unnamed_groups(results: Results) -> str:
    if not results.may_leak:
        return ""
    return (
        f"Neighbouring rows are alike in {results.alike:.0%} of the columns, so this split by rows "
        "may well leak. Name the `groups` or the `time_column`."
    )


def audit(results: Results) -> None:
    sizes = [len(rows) for rows in next(iter(results.honest.values()))]
    best = results.alone.index[0]
    sentences = [
        f"The split is {_split_in_words(results)}.",
        "The first has {:,} rows to train, {:,} to validate and {:,} to test.".format(*sizes),
        _copies(results) or "No row is left out as a copy.",
        _giveaways(results)
        or f"No column gives the target away: the best alone, {_named(best)}, scores "
        f"{report.number(results.alone[best])}.",
        _unnamed_groups(results),
    ]
    say(" ".join(filter(None, sentences)))
    alone = results.alone.rename_axis("column").reset_index(name="score")
    report.offer(alone, "columns", "What each column scores alone.")
    if len(lines := results.target.index.delete(results.distinct)):
        report.offer(pd.DataFrame({"line": lines}), "copies", "The lines that repeat a row.")


def _floor(results: Results, scores: pd.Series) -> float:
    """The axis starts here, so that one model's disaster does not squeeze all the others."""
    return max(scores.min(), 0 if results.has_classes else min(-0.25, scores.median() - 0.25))


def _dots(ax: plt.Axes, results: Results, rows: pd.DataFrame, **options: str) -> None:
    low = _floor(results, rows.score)
    report.dots(ax, rows, "score", log=False, summary=partial(_mean, results), **options)
    high = min(1, ax.get_xlim()[1])
    margin = 0.04 * (high - low) or 0.01
    ax.set_xlim(low - margin, high + margin)
    ax.set_xlabel(f"Test score ({_measure(results)}; 1 is perfect)")


def _rows_in_words(results: Results) -> str:
    count, most = len(next(iter(results.honest.values()))[0]), results.settings["n_train"]
    if count <= most:
        return f"Each model trains on about {count:,} rows"
    return f"Each model trains on a subsample of {most:,} of the {count:,} training rows"


def scores(results: Results) -> None:
    entries = {each.name: each for each in results.entries}
    families = list(dict.fromkeys(each.family for each in results.entries))
    order = sorted(entries, key=lambda name: families.index(entries[name].family))
    rows = results.scores.set_index("model").loc[order].reset_index()
    rows["family"] = [entries[name].family for name in rows.model]
    figure, ax = plt.subplots(figsize=(7.2, 0.8 + 0.235 * len(order)))
    _dots(ax, results, rows, hue="family")
    for k, (name, label) in enumerate(zip(order, ax.get_yticklabels(), strict=True)):
        if entries[name].side == "quantum":
            label.set_fontweight("bold")
            ax.axhspan(k - 0.5, k + 0.5, color="0.5", alpha=0.13, linewidth=0, zorder=0)
    caption = (
        "Each model's score on test rows, with the quantum models in bold. Dots are splits, and "
        f"diamonds are means with 95% intervals. {_rows_in_words(results)}."
    )
    sees = {each.sees for each in results.entries}
    if "more rows" in sees:
        caption += f" Those marked *more rows* get up to {results.settings['more_rows']:,}."
    if "components" in sees:
        caption += (
            f" The book's quantum models see {results.settings['components']} principal components "
            "of the features, as do the rivals marked *components*."
        )
    if (rows.score < _floor(results, rows.score)).any():
        caption += " Some scores lie off the left edge."
    report.show_figure(figure, "scores", caption, rows[["model", "side", "seed", "score"]])
    means = _tested(results).mean()
    say(
        f"{_named(means.idxmax())} has the highest mean, {_written(results, means.max())}, and a "
        f"constant scores {_written(results, means['Constant'])}."
    )
    report.offer(results.scores, "tuning", "The validation scores, and which setting each chose.")


def _best(results: Results) -> str:
    tested, unbeaten = _tested(results), results.unbeaten
    rest = f"does not clearly beat {_some(unbeaten, 2)}" if unbeaten else "clearly beats all others"
    return (
        f"{_named(results.best)} does best on validation rows. On test rows its "
        f"{_measure(results)} is {_written(results, _mean(results, tested[results.best]))}, and it "
        f"{rest}. A constant scores {_written(results, tested['Constant'].mean())}."
    )


def standings(results: Results) -> None:
    columns = ["Model", "Verdict", "Strongest rival", "Lead", "Over unentangled", "Over twin"]
    rows = [
        (
            name,
            _OUTCOMES[each["outcome"]],
            each["rival"],
            _cell(results, each["leads"][each["rival"]]),
            _cell(results, each["gains"].get("unentangled")),
            _cell(results, each["gains"].get("classical twin")),
        )
        for name, each in results.standings.items()
    ]
    caption = (
        f"Each model's lead in {_measure(results)} over its strongest rival and over its two "
        "ablations, with 95% intervals. A negative lead is a loss. A model with no circuit of ours "
        "has no ablations."
    )
    report.show_table(pd.DataFrame(rows, columns=columns), "standings", caption)
    say(f"{_quantum_lead(results)} {_cause(results)}")


def _quantum(results: Results) -> str:
    """The subject if that is a quantum model, or else the first quantum one."""
    sides = {each.name: each.side for each in results.entries}
    return next(name for name in results.standings if sides[name] == "quantum")


def _against(results: Results, name: str, other: str) -> str:
    lead = results.standings[name]["leads"][other]
    if lead.high < 0:
        loss = Interval(-lead.value, -lead.high, -lead.low)
        return f"trails {_named(other)} by {_written(results, loss)}"
    if lead.low > 0:
        return f"beats {_named(other)} by {_written(results, lead)}"
    return f"differs from {_named(other)} by {_written(results, lead)}, which may be chance"


def _standing(results: Results, name: str, aside: str = "") -> str:
    found, mean = results.standings[name], _tested(results)[name].mean()
    rival, peer = found["rival"], found["peer"]
    text = f"{_named(name)}{aside} scores {_written(results, mean)}. "
    text += f"It {_against(results, name, rival)}."
    if found["outcome"] == "ties" and found["leads"][rival].low > 0:
        unbeaten = [other for other, lead in found["leads"].items() if not lead.low > 0]
        text += f" But it does not clearly beat {_some(unbeaten, 2)}."
    if peer != rival and found["outcome"] != "leads":
        text += f" On equal rows and inputs it {_against(results, name, peer)}."
    return text


def _quantum_lead(results: Results) -> str:
    name = _quantum(results)
    is_yours = name in results.yours
    text = _standing(
        results, name, "" if is_yours else ", the best quantum model on validation rows,"
    )
    if others := [each for each in results.leaders if each != name]:
        text += f" {_some(others)} {'lead' if others[1:] else 'leads'} every classical model."
    return text


def _cause(results: Results) -> str:
    found = results.standings[name := _quantum(results)]
    if not (gains := found["gains"]):
        return f"{_named(name)} entered whole, since we cannot take its circuit apart."
    verdict = (
        "The circuit is not shown to help: it would have to clearly beat both itself without "
        "entangling gates, and a classical twin of the same size."
    )
    if found["is_cause"]:
        verdict = "The circuit matters."
    elif any(gain.high < 0 for gain in gains.values()):
        verdict = "The model does clearly better without its circuit, or without entangling gates."
    return (
        f"{verdict} Its entangling gates change the score by "
        f"{_written(results, gains['unentangled'])}, and it differs from its classical twin by "
        f"{_written(results, gains['classical twin'])}."
    )


def _flattery(results: Results) -> str:
    honest, shuffled = (_written(results, each) for each in results.picked.mean())
    text = f"Each split's best model scores {honest} on the honest split, and {shuffled} on "
    text += "shuffled rows"
    if results.flattery.low > 0:
        return f"Shuffled rows leak. {text}: too high by {_written(results, results.flattery)}."
    text += ", which is clearly lower." if results.flattery.high < 0 else ". The gap may be chance."
    if len(next(iter(results.honest.values()))[0]) > results.settings["n_train"]:
        text += " A study that trained on all the rows could leak more than this subsample does."
    return text


def shuffled(results: Results) -> None:
    if results.shuffled is None:
        return say(
            "No groups or times were named, and no row is a copy. So the trial itself shuffled the "
            "rows, and there is nothing to compare."
        )
    honest = results.scores[results.scores.model.isin(results.shuffled.model)]
    picked = results.picked.rename(columns=str.title).reset_index()
    picked = picked.melt("seed", var_name="split", value_name="score")
    rows = pd.concat(
        [
            honest.assign(split="Honest"),
            results.shuffled.assign(split="Shuffled"),
            picked.assign(model="Each split's best"),
        ]
    )
    rows["place"] = pd.factorize(rows.model)[0]
    rows = rows.sort_values("place", kind="stable").drop(columns="place")
    names = list(rows.model.unique())
    figure, ax = plt.subplots(figsize=(7.2, 1.1 + 0.42 * len(names)))
    _dots(ax, results, rows.assign(row=rows.model + rows.split), y="row", hue="split")
    ax.set_yticks(2 * np.arange(len(names)) + 0.5, map(literal, names))
    for k in range(0, 2 * len(names), 4):
        ax.axhspan(k - 0.5, k + 1.5, color="0.5", alpha=0.1, linewidth=0, zorder=0)
    ax.yaxis.grid(False)
    keys = [
        plt.Line2D([], [], marker="D", ls="", color=c) for c in report.palette(rows.split).values()
    ]
    figure.legend(keys, ["Honest split", "Shuffled rows"], loc="outside upper center", ncols=2)
    caption = (
        "Each model's test score on the honest split, and below it on shuffled rows. Dots are "
        "splits, and diamonds are means with 95% intervals. The last row takes the model that "
        "each split's validation rows pick."
    )
    report.show_figure(figure, "shuffled", caption, rows)
    return say(_flattery(results))


def geometry(results: Results) -> None:
    if (found := results.geometry).empty:
        return say("No quantum kernel is in the trial.")
    summary = found.groupby("model", sort=False).g.agg(["median", "min", "max"]).reset_index()
    summary.columns = pd.Index(["Kernel", "Median g", "Smallest", "Largest"])
    caption = "The geometric difference from the nearest classical kernel, over the splits."
    report.show_table(summary, "geometry", caption, found)
    name, g = summary.loc[summary["Median g"].idxmax()].iloc[:2]
    return say(
        f"The largest median is {report.about(g)}, for {_named(name)}. By that bound, a classical "
        f"kernel could need up to about {report.about(max(1, g**2))} times as many rows as this "
        "one, on the labels that suit it best. A $g$ near 1 rules out a lead, and one near the "
        f"root of the number of rows, {report.about(found.rows.max() ** 0.5)}, leaves ample room. "
        "But room is no lead: only the trial says what happens on the real labels."
    )


def _losses(results: Results) -> dict[tuple[str, bool, int], Interval]:
    """The score that each model loses, on the backend or not, at each number of shots."""
    groups = results.noisy.groupby(["model", "on_backend", "shots"], sort=False)
    return {
        k: resampled_interval(rows.exact - rows.score, results.test_ratio) for k, rows in groups
    }


def _cost_of_noise(results: Results, name: str) -> str:
    if results.noisy.empty or name not in set(results.noisy.model):
        return f"We cannot run the circuit of {_named(name)} with shots."
    losses, counts = _losses(results), results.settings["shot_counts"]

    def effect(loss: Interval) -> str:
        if loss.low > 0:
            return f"loses {_written(results, loss)}"
        return f"is not clearly worse: the loss is {_written(results, loss)}"

    text = f"With {counts[0]:,} shots, {_named(name)} {effect(losses[name, False, counts[0]])}."
    if loss := losses.get((name, True, counts[-1])):
        text += (
            f" With {counts[-1]:,} shots on {escape(results.settings['backend'])}, a model of a "
            f"noisy machine, it {effect(loss)}."
        )
    return text


def noise(results: Results) -> None:
    if results.noisy.empty:
        return say("No circuit of ours is in the trial.")
    rows, backend = dict[str, dict[str, object]](), results.settings["backend"]
    for (name, on_backend, shots), loss in _losses(results).items():
        rows.setdefault(name, {})[backend if on_backend else f"{shots:,} shots"] = _cell(
            results, loss
        )
    table = pd.DataFrame([{"Model": name} | losses for name, losses in rows.items()])
    caption = f"The {_measure(results)} that each quantum model loses, with 95% intervals."
    if backend:
        caption += (
            f" The machine takes {results.settings['shot_counts'][-1]:,} shots, and only "
            f"{results.settings['device_rows']} test rows of each split, so its figures are rough. "
            "A circuit of over 8 qubits is not run on it."
        )
    report.show_table(table, "noise", caption, results.noisy)
    return say(_cost_of_noise(results, _quantum(results)))


def _headline(results: Results) -> str:
    name, on = results.subject, f"On {_source(results)}"
    outcome = results.standings[name]["outcome"]
    if not results.has_learnt:
        return f"{on}, no model clearly beats a constant."
    if name in results.yours:
        others = "classical" if name == _quantum(results) else "other"
        return (
            f"{on}, your model {escape(name)} "
            + {
                "leads": f"clearly beats every {others} model.",
                "ties": f"neither clearly leads nor clearly trails the {others} models.",
                "trails": f"clearly trails the best {others} model.",
            }[outcome]
        )
    if results.leaders:
        return f"{on}, a quantum model clearly beats every classical one."
    trails = ", and the best of them clearly trails" * (outcome == "trails")
    return f"{on}, no quantum model clearly leads{trails}."


def _misleading(results: Results) -> list[str]:
    name = _quantum(results)
    found, tested = results.standings[name], _tested(results)
    sentences = [_giveaways(results), _copies(results), _unnamed_groups(results)]
    if results.shuffled is not None:
        sentences.insert(0, _flattery(results))
    beaten = [k for k, lead in found["leads"].items() if lead.low > 0 and k in PALETTE]
    if found["outcome"] != "leads" and (weak := [k for k in beaten if k != "Constant"]):
        sentences.append(f"Against only {_some(weak, 2)}, {_named(name)} would seem to lead.")
    plain = report.interval(tested[name] - tested[found["rival"]], log=False)
    if (plain.low > 0 or plain.high < 0) and found["leads"][found["rival"]].against(
        0, "", "", "tie"
    ):
        sentences.append("An interval that took the splits as independent would have shown a gap.")
    if results.groups is not None and (count := results.groups.nunique()) < 20:
        sentences.append(f"With only {count} groups, even these intervals are a little too narrow.")
    if results.has_classes and (share := results.target.value_counts(normalize=True).max()) > 0.7:
        sentences.append(f"By plain accuracy, a constant would score {share:.2f}.")
    return list(filter(None, sentences)) or ["We found nothing."]


def answer(results: Results) -> None:
    name, leaders = _quantum(results), results.leaders
    points = {"The best model.": _best(results)}
    if results.subject != name:
        points["Your model."] = _standing(results, results.subject)
    points |= {
        "Does a quantum model lead?": f"{'Yes' if leaders else 'No'}. {_quantum_lead(results)}",
        "Is its circuit the cause?": _cause(results),
        "What would have misled?": " ".join(_misleading(results)),
        "What would it lose on a quantum computer?": _cost_of_noise(results, name),
    }
    setting = (
        f"The task is to predict {_named(results.target.name)} in {len(results.y):,} rows, split "
        f"{len(results.honest)} times {_split_in_words(results)}. {_rows_in_words(results)}. A "
        "score of 1 is perfect, and brackets are 95% intervals."
    )
    bullets = "\n".join(f"- **{title}** {text}" for title, text in points.items())
    report.show_answer(f"**{_headline(results)}** {setting}\n\n{bullets}", figure="scores")
    report.show_finding(
        "Does a quantum model lead on an ordinary table of data?",
        f"{'Yes' if leaders else 'No'}: {_in_brief(results)}",
        quantum_wins=bool(leaders),
    )


def _in_brief(results: Results) -> str:
    found = results.standings[results.best_quantum]
    quantum, classical = _tested(results).mean()[[results.best_quantum, found["rival"]]]
    on = "your table" if results.settings["table"] else _source(results)
    doubt = ", a gap that may be chance" * (found["outcome"] == "ties")
    return (
        f"on {on}, the most promising quantum model scores {_written(results, quantum)} out of 1 "
        f"and the most promising classical one {_written(results, classical)}{doubt}."
    )


def advice(results: Results) -> None:
    report.show_advice(
        "researcher",
        "**Before you claim a quantum lead on a table of data, make the test fair.** Keep related "
        "rows, such as those from one site, all in training or all in testing. Give the classical "
        "rivals every column, and try your model without its circuit. With that done, "
        f"{_in_brief(results)}",
    )


@exercise
def check_widening(factor: float) -> tuple[bool, str]:
    if not abs(factor - 6**0.5) < 0.06:
        return False, (
            "Divide the corrected variance by the usual one, s² / K, and take the root. A fifth of "
            "the rows is a quarter of the other rows."
        )
    return True, (
        f"By {factor:.1f}. The 20 splits are worth just over three independent ones, and no number "
        "of them is worth more than four. Only more rows help."
    )


@exercise
def check_leak(audited: Results) -> tuple[bool, str]:
    score = audited.alone["relay"]
    if "relay" not in audited.giveaways:
        return False, f"Alone, your column scores {score:.2f}. Let it follow the column `stable`."
    return True, (
        f"Alone, *relay* scores {score:.2f}, where the best honest column scores "
        f"{audited.alone.drop('relay').max():.2f}. Even a gap can give the target away, and no "
        "split would have shown it."
    )


@exercise
def check_circuit_wins(contest: Results) -> tuple[bool, str]:
    means = _tested(contest).mean()
    mine, others = means["Mine"], means.drop("Mine")
    found = f"Your model scores {mine:.2f}, and the best of the others {others.max():.2f}."
    if mine < others.max() + 0.1:
        return False, f"{found} Give it `zz_feature_map(2)`, and keep it from rescaling the angles."
    return True, (
        f"{found} So the trial can find a lead. This one needs the very circuit that made the "
        "labels, and a laptop simulates its two qubits with ease."
    )
