"""The figures, tables and wording of the chapter on classical copies of circuits."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import pandas as pd

from gridqml import report
from gridqml.notebook import Results, exercise
from gridqml.parameters import ParameterError, check
from gridqml.report import about, duration, escape, listed, number, say, show_figure, show_table

PAULI, EXACT = "Pauli propagation", "Exact simulation"
PERFECT, NOISY, CORRECTED = "Perfect machine", "Noisy machine", "Noisy machine, corrected"
PALETTE = {"Fidelity kernel": "violet", "Projected kernel": "vermilion"}
PALETTE |= {PAULI: "blue", PERFECT: "orange", NOISY: "vermilion", CORRECTED: "violet"}
MOST_SECONDS = 3600
ERROR = "Error (% of the outputs' spread)"


def _count(value: float) -> str:
    return f"{value:,.0f}" if value < 1e12 else f"about 1e{math.log10(value):.0f}"


def _named(names: list[str]) -> str:
    return listed([f"*{escape(name)}*" for name in names])


def _with_interval(value: report.Interval, unit: str = "") -> str:
    return (
        f"{number(value.value)}{unit} (95% interval: {number(value.low)} to {number(value.high)})"
    )


def _chain_seconds(width: int, uploads: int) -> float:
    """Each CX costs the cube of the bond dimension that it leaves at its cut."""
    bonds = [2 ** min(k, cut, width - cut) for k in range(1, uploads) for cut in range(1, width)]
    return sum(2.5e-7 * bond**3 + 3.5e-4 * uploads for bond in bonds)


def estimated_seconds(settings: Mapping[str, Any]) -> dict[str, float]:
    """Each experiment's time on one core, by what sets it, fitted to the book's circuits."""
    uploads, rows = settings["uploads"], settings["rows"]
    chains = {(12, each) for each in uploads} | {(n, min(uploads)) for n in settings["widths"]}
    for_a_seed = {
        "rows and input_ranges": 1 + 0.1 * len(settings["input_ranges"]) + 1e-9 * rows**3,
        "uploads and widths": sum(_chain_seconds(*size) for size in chains),
        "gradient_qubits and gradient_depths": sum(
            (1e-7 * 2**n + 2e-4) * n * (4 * n + sum(settings["gradient_depths"]))
            + 3.5e-4 * 2 ** min(n, 13)  # the kernels
            for n in settings["gradient_qubits"]
        ),
        "deep_qubits and most_strings": sum(
            n**2 * (4.7e-7 * settings["most_strings"] + 1.1e-8 * 2**n + 0.002)
            for n in settings["deep_qubits"]
        ),
    }
    return {names: settings["n_seeds"] * seconds for names, seconds in for_a_seed.items()}


def refuse_hours(variables: Mapping[str, Any]) -> None:
    """Raise an error if a notebook's parameters ask for a run of more than an hour."""
    seconds = estimated_seconds(check(dict(variables)))
    if (total := sum(seconds.values())) > MOST_SECONDS:
        raise ParameterError(
            f"These settings would run for about {duration(total)}, and the limit is one hour. "
            f"The largest part follows from {max(seconds, key=seconds.__getitem__)}. "
            "Lower those, or n_seeds."
        )


def models_without_circuits(results: Results) -> None:
    if results.without_circuits:
        say(
            f"We found no circuit to test in {_named(results.without_circuits)}. We look in a "
            "`QuantumLayer`, a `Quantum` layer and a fidelity kernel, and not inside other "
            "libraries."
        )


def copies(results: Results) -> None:
    if results.untested:
        say(
            f"We could not test {_named(results.untested)}: some angles are not defined for inputs "
            "on both sides of zero."
        )
    worst = results.worst
    table = {
        "Circuit": worst.index,
        "Inputs": [len(results.circuits[name].circuit.input_params) for name in worst.index],
        "Values needed": worst["values"],
        "Frequencies": worst.terms.where(worst.terms > 0),
        "Error ÷ spread": worst.exact / 100,
    }
    show_table(
        pd.DataFrame(table),
        "fourier",
        "The exact copies, in the worst of the seeds. An error near 10⁻¹⁴ is the computer's "
        "rounding, and a dash means that we refused so many values.",
        results.copies.rename(columns=str),
        formats={"Values needed": _count, "Frequencies": _count},
    )
    settings, good = results.settings, 100 * results.settings["tolerance"]
    narrow, wide = min(settings["input_ranges"]), max(settings["input_ranges"])
    learned = [
        f"{(worst[span] < good).sum()} of them if the inputs stay within ±{span:g}"
        for span in dict.fromkeys([narrow, wide])
    ]
    say(
        f"Of the {len(worst)} circuits, a Fourier series rebuilds {(worst.exact < good).sum()}. "
        f"From {settings['rows']:,} examples, random features copy {', and '.join(learned)}."
    )
    errors = results.copies.melt(["model", "seed"], settings["input_ranges"], "span", "error")
    report.offer(errors.dropna(), "random_features", "Their errors, for each range of inputs.")


def _of_sizes(results: Results, sizes: list[tuple[int, int]]) -> pd.DataFrame:
    """The rows of the chains with these numbers of qubits and uploads."""
    return results.chains.merge(pd.DataFrame(sizes, columns=["qubits", "uploads"]))


def _widest_chain(results: Results) -> tuple[int, int, int, str]:
    """Its qubits, its uploads, the bond dimension that is exact, and the time for one row."""
    qubits, uploads = max(results.wider)
    rows = _of_sizes(results, [(qubits, uploads)])
    return qubits, uploads, rows.bond.max(), duration(rows.seconds.median())


def compressed_chains(results: Results, tolerance: float) -> None:
    qubits, uploads, bond, time = _widest_chain(results)
    panels = [
        (f"Deeper, on {results.deeper[0][0]} qubits", results.deeper, "uploads", "upper right"),
        (f"Wider, with {uploads} uploads", results.wider, "qubits", "lower left"),
    ]
    figure, axes = plt.subplots(1, 2, figsize=(7.6, 3.3), sharey=True)
    for ax, (title, sizes, varied, corner) in zip(axes, panels, strict=True):
        rows = _of_sizes(results, sizes).sort_values(varied)
        names = [f"{each} {varied}" for each in rows[varied]]
        report.lines(ax, rows.assign(model=names, error=rows.error.clip(0.01)), "bond", "error")
        ax.axhline(100 * tolerance, color="0.3", linestyle=":")
        ax.set_xscale("log", base=2)
        ax.set_xticks(rows.bond.unique(), rows.bond.unique())
        ax.set(xlabel="Bond dimension (the copy's size)", title=title)
        ax.legend(loc=corner)
    axes[0].set_ylabel(ERROR)
    axes[0].set_yticks([0.01, 1, 100], ["≤ 0.01", "1", "100"])
    caption = (
        "How large a compressed classical copy of a circuit must be. An *upload* is one layer of "
        f"the circuit. Under the dotted line of {100 * tolerance:g}% a copy counts as good. Each "
        "line ends where the copy is exact, and bands are 95% intervals over seeds."
    )
    show_figure(figure, "mps", caption, results.chains.drop(columns="gap"))
    deeper = _of_sizes(results, results.deeper).groupby(["uploads", "bond"]).error
    drawn = deeper.agg(lambda errors: report.interval(errors.clip(0.01)).value).reset_index()
    is_good = drawn.error < max(100 * tolerance, 0.0101)  # an exact copy is drawn at 0.01
    needs = [
        f"{b} for {u} uploads" for u, b in drawn[is_good].groupby("uploads").bond.min().items()
    ]
    say(
        f"On {results.deeper[0][0]} qubits, the smallest good copy that we tried has a bond "
        f"dimension of {listed(needs)}."
    )
    say(
        f"The chain of {qubits} qubits with {uploads} uploads is copied exactly at a bond "
        f"dimension of {bond}. All its outputs for one row take {time}."
    )


def gradients(results: Results) -> None:
    found = results.gradients.drop(columns="kind")
    titled = found.assign(title="Reading the " + found.read + " qubit")
    labels = "Qubits", "Variance of the largest gradient"
    figure = report.line_figure(titled, "qubits", "variance", labels, panels="title")
    figure.axes[0].set_xticks(found.qubits.unique())
    caption = (
        "The gradients of the re-uploading chain, at random angles unless they are marked as "
        "small. A straight, falling line is a barren plateau: each qubit multiplies the shots by "
        "the same factor. Bands are 95% intervals over seeds."
    )
    show_figure(figure, "gradients", caption, found)


def kernels(results: Results) -> None:
    found = results.kernels
    titled = found.assign(title=found["range"].map("Inputs within ±{:g}".format))
    labels = "Qubits", "Spread of the kernel's values"
    figure = report.line_figure(titled, "qubits", "spread", labels, panels="title")
    figure.axes[0].set_xticks(found.qubits.unique())
    caption = (
        "How much each kernel's values differ between pairs of rows. Bands are 95% intervals over "
        "seeds."
    )
    show_figure(figure, "kernels", caption, found)


def shots(results: Results) -> None:
    names = [f"Gradient ({name.lower()})" for name in results.gradient_costs.model]
    names += [f"{name}, within ±{span:g}" for name, span in results.kernel_costs.index]
    costs = pd.concat([results.gradient_costs, results.kernel_costs], ignore_index=True)
    table = {
        "To measure": names,
        f"Shots at {results.gradients.qubits.max()} qubits": costs.shots,
        "Factor for each qubit more": costs.factor,
    }
    caption = (
        "The shots at which the noise merely equals the signal. An error of a tenth takes a "
        "hundred times as many. The factor is over the three largest sizes, with its 95% interval. "
        f"Gradients are those of the {results.priced[0]} qubit, and the projected kernel's shots "
        "are for one feature."
    )
    if (widest := results.kernels.qubits.max()) != results.gradients.qubits.max():
        caption += f" The kernels' shots are at {widest} qubits."
    show_table(pd.DataFrame(table), "shots", caption)
    deep, small = (results.gradient_costs.factor[kind] for kind in ("deep", "small"))
    say(
        f"For the deep chain's gradient, each further qubit multiplies the shots by "
        f"{_with_interval(deep)}. With small angles the factor is {_with_interval(small)}."
    )


def _race(results: Results) -> pd.DataFrame:
    """The points of the figure: the geometric means over seeds of the time and the error."""
    race = results.race.assign(error=results.race.error.clip(0.01))
    race["seconds"] = race.seconds.clip(1e-6)  # a coarse clock may read zero
    groups = race.groupby(["qubits", "model", "size"], sort=False)
    rows = [
        (*key, report.interval(rows.seconds).value, *report.interval(rows.error))
        for key, rows in groups
    ]
    return pd.DataFrame(rows, columns=[*groups.keys, "seconds", "error", "low", "high"])


class _Finish(NamedTuple):
    """How the race ends on one chain. Errors are in percent, and times in seconds for a row."""

    qubits: int
    error: report.Interval  # of the largest copy by Pauli propagation
    noisy_error: float  # with the most shots
    seconds: dict[str, float]  # a machine's are those that it takes to meet the tolerance


def _finishes(results: Results) -> list[_Finish]:
    """From the narrowest chain to the widest."""
    good, finishes = 100 * results.settings["tolerance"], []
    for qubits, points in _race(results).groupby("qubits"):
        last = points.groupby("model").last()
        seconds = {name: last.seconds[name] for name in (PAULI, EXACT)}
        for name in (PERFECT, CORRECTED):  # their errors fall as the root of the shots
            seconds[name] = last.seconds[name] * (last.error[name] / good) ** 2
        error = report.Interval(*last.loc[PAULI, ["error", "low", "high"]])
        finishes.append(_Finish(qubits, error, last.error[NOISY], seconds))
    return finishes


def _race_in_words(results: Results) -> str:
    end, good = _finishes(results)[-1], 100 * results.settings["tolerance"]
    outcome = end.error.against(good, "meets", "misses", "is not clearly above or below")
    return (
        f"On {end.qubits} qubits, Pauli propagation takes {duration(end.seconds[PAULI])} for one "
        f"output of a batch. Its error is {about(end.error.value)}% of that output's spread, which "
        f"{outcome} our tolerance of {good:g}%. A perfect quantum machine that averages its "
        f"measurements would need {duration(end.seconds[PERFECT])} to get down to {good:g}%. At "
        f"this size, an exact simulation takes {duration(end.seconds[EXACT])}."
    )


def small_angles(results: Results) -> None:
    points, good = _race(results), 100 * results.settings["tolerance"]
    finishes, keys = _finishes(results), {}
    figure, _ = plt.subplots(1, len(finishes), figsize=(7.6, 3.8), sharex=True, sharey=True)
    for ax, end in zip(figure.axes, finishes, strict=True):
        keys[EXACT] = ax.axvline(end.seconds[EXACT], color="0.2", linestyle="--", linewidth=1)
        panel = points[(points.qubits == end.qubits) & (points.model != EXACT)]
        for name, line in panel.groupby("model", sort=False):
            colour = report.COLOURS[name]
            (keys[name],) = ax.loglog(line.seconds, line.error, "o-", ms=3, color=colour)
            ax.fill_between(line.seconds, line.low, line.high, color=colour, alpha=0.18, lw=0)
        ax.axhline(good, color="0.3", linestyle=":")
        for name in (PERFECT, CORRECTED):
            ax.plot(end.seconds[name], good, "D", ms=5, color=report.COLOURS[name], mec="0.2")
        ax.set(title=f"{end.qubits} qubits", xlabel="Seconds for one output")
    figure.axes[0].set_ylabel(ERROR)
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=3)
    caption = (
        "Error against time, for a classical copy of a deep circuit with small angles and for "
        "quantum machines that run it. Along a line, the copy keeps more terms or a machine takes "
        f"more shots. Under the dotted line of {good:g}% an answer counts as good, and diamonds "
        "mark where machines get there. The laptop's times are measured and the machines' are "
        "modelled. Bands are 95% intervals over seeds."
    )
    show_figure(figure, "small_angles", caption, results.race)
    say(
        f"{_race_in_words(results)}\n\nA noisy machine is out by {about(end.noisy_error)}% even "
        f"with the most shots. Once it is corrected, it needs {duration(end.seconds[CORRECTED])} "
        "to meet the tolerance."
    )
    errors = [f"{about(each.error.value)}% on {each.qubits} qubits" for each in finishes]
    say(
        f"With {results.settings['most_strings']:,} strings the copy is out by {listed(errors)}. "
        "We scored nothing wider, so we cannot say how far it reaches."
    )


def _card(name: str, card: pd.Series) -> str:
    qubits = int(card.qubits)
    title = f"**{escape(name)}**, on {qubits} qubit{'s' * (qubits > 1)}"
    title += f", with inputs within ±{card['range']:g}"
    if math.isnan(card.shots):
        return f"{title}: its outputs do not depend on its inputs."
    full_bond = 2 ** (qubits // 2)
    fourier = "exact, from" if card.terms else "refused, since it needs"
    learned = "in none of the ranges"
    if not math.isnan(card.learned_within):
        learned = f"for inputs within ±{card.learned_within:g}"
    compressed = f"no bond dimension under {min(full_bond, 64)} is good"
    if card.bond < math.inf:
        compressed = f"good at a bond dimension of {card.bond:.0f}"
    strings = "not good within our limit on strings"
    if card.strings < math.inf:
        strings = f"good with {_count(card.strings)} string{'s' * (card.strings > 1)} for an output"
    findings = {
        "Fourier series": f"{fourier} {_count(card['values'])} values",
        "Random features": f"good {learned}",
        "Matrix product state": f"{compressed}, where the whole state needs {full_bond:,}",
        PAULI: f"{strings}, where the whole state has {_count(2**qubits)} amplitudes",
        "Shots until a typical output's signal equals its noise": _count(max(1, card.shots)),
    }
    if not math.isnan(card.gradient_shots):
        findings["The same for its largest gradient"] = _count(max(1, card.gradient_shots))
    outcome = "none of the four copies it"
    if card.copied_by:
        outcome = f"copied by {listed(card.copied_by)}"
    return f"{title}: {outcome}." + "".join(f"\n- *{k}:* {text}." for k, text in findings.items())


def report_cards(results: Results) -> None:
    cards, settings = results.cards, results.settings
    for name, card in cards.iterrows():
        say(_card(name, card))
    table = cards.drop(columns=["learned_within", "gradient_shots"]).rename(columns=str)
    report.offer(
        table.assign(copied_by=cards.copied_by.map("; ".join)).reset_index(),
        "cards",
        f"Each card gives the worst of {settings['n_seeds']} seeds. A good copy is within "
        f"{100 * settings['tolerance']:g}% of the spread.",
    )


def answer(results: Results) -> None:
    cards = results.cards
    escaped = [name for name, methods in cards.copied_by.items() if not methods]
    finding = f"A laptop copies all {len(cards)} circuits that we tested."
    if escaped:
        finding = (
            f"A laptop copies {len(cards) - len(escaped)} of the {len(cards)} circuits, and "
            f"{_named(escaped)} only by simulating the whole state."
        )
    papers, series = cards.reindex(results.papers), ""
    if len(papers) and (papers.terms > 0).all():
        counts = listed([_count(values) for values in papers["values"]])
        series = (
            f"The papers' circuits are Fourier series, which {counts} samples rebuild exactly. "
        )
    qubits, uploads, _, time = _widest_chain(results)
    deep = results.gradient_costs.loc["deep"]
    plateau = "At these sizes we could not show that it is hard to train from a random start."
    if deep.factor.low > 1:
        plateau = (
            "But it is hard to train from a random start: each extra qubit multiplies the "
            f"measurements for one gradient by {about(deep.factor.value)}. If that trend held far "
            "beyond the sizes that we measured, it would make "
            f"about $10^{{{math.log10(deep.shots_at_50):.0f}}}$ at 50 qubits."
        )
    report.show_answer(
        f"**{finding}** {series}More qubits alone do not make a circuit hard to copy. By "
        f"compressing its state, a laptop simulates a chain of {qubits} qubits with {uploads} "
        f"layers of gates exactly, in {time}.\n\n"
        "A wide chain with two layers for each qubit would escape that copy. "
        f"{plateau}\n\n"
        f"The usual remedy is to keep its angles small, here within ±{results.small:g} radians. "
        f"But that also helps an approximate copy. {_race_in_words(results)} We did not race "
        "wider chains or larger angles, so they stay an open question. Nor did we race *amplitude "
        "estimation*, which would make a perfect machine far faster than averaging does.",
        figure="small_angles",
    )
    copied = f"{len(cards) - len(escaped)} of the" if escaped else "all"
    kind = "shallow circuit" if 2 * uploads < qubits else "circuit"
    report.show_finding(
        "Can a laptop copy these quantum circuits?",
        f"A laptop copies {copied} {len(cards)} circuits that we tested, and it gives the exact "
        f"outputs of a {kind} with {qubits} qubits.",
        quantum_wins=False,  # the one race here, to run a circuit, is built to suit a machine
    )


def advice(results: Results) -> None:
    report.show_advice(
        "engineer",
        "**If a small quantum circuit works for you, run it on an ordinary computer.** All "
        f"{len(results.cards)} circuits that we tested run there exactly, with none of a quantum "
        "machine's noise.",
    )
    end, good = _finishes(results)[-1], 100 * results.settings["tolerance"]
    report.show_advice(
        "researcher",
        "**Try to copy your circuit on a laptop before you run it on a quantum machine, even if "
        "it is deep.** Small angles are the usual way to keep a deep circuit trainable, but they "
        f"also make it easier to copy. On one with {end.qubits} qubits and angles within "
        f"±{results.small:g} radians, a classical method called Pauli propagation was out by "
        f"{about(end.error.value)}% of the output's usual variation, where we aimed for {good:g}%. "
        f"An exact simulation took {duration(end.seconds[EXACT])} at that size. "
        "`gridqml run classical_copies -p models mine.py` tries four ways of copying on "
        "your own circuit, but draws its weights at random over a whole turn.",
    )


@exercise
def check_feeder_values(values: float) -> tuple[bool, str]:
    if not math.isclose(values, 3**64, rel_tol=0.02):
        return False, "An input that enters $d$ gates takes $2d + 1$ values, and the axes multiply."
    return True, (
        f"Each input enters one gate, so it takes three values along each axis: $3^{{64}}$, or "
        f"{about(3.0**64)}. Yet that circuit has one CX at each cut, so a matrix product state "
        "with a bond dimension of 2 is exact. One copy's failure says nothing of another's."
    )


@exercise
def check_zz_values(values: int, found: dict) -> tuple[bool, str]:
    if values != found["values"]:
        return False, "A product of two inputs is an axis too, and the map repeats all its gates."
    return True, (
        "The two inputs and their product are three axes, and each enters two gates. From "
        f"{_count(values)} values, the copy's error is {about(found['exact'] / 100)} of the spread."
    )


@exercise
def check_reading_all(results: Results) -> tuple[bool, str]:
    _, paulis = results.priced
    if set(paulis) != {"Z"}:
        return False, f"You read `{paulis}`. The product of all signs has a Z for every qubit."
    shallow = results.gradient_costs.iloc[0]
    lesson = shallow.factor.against(
        1,
        "So at these sizes the gradients do not vanish.",
        "So even a shallow circuit has a barren plateau if it is read in this way.",
        "It would take more qubits or more seeds to show a plateau.",
    )
    return True, (
        f"With {shallow.model}, each further qubit multiplies the shots by "
        f"{_with_interval(shallow.factor)}. {lesson}"
    )
