"""The figures, tables and wording of the chapter on classical copies of circuits."""

import math

import matplotlib.pyplot as plt
import pandas as pd

from gridqml import report
from gridqml.notebook import Results, exercise
from gridqml.report import about, duration, escape, listed, number, say, show_figure, show_table

PALETTE = {"Fidelity kernel": "violet", "Projected kernel": "vermilion"}
ERROR = "Error (% of the outputs' spread)"


def _count(value: float) -> str:
    return f"{value:,.0f}" if value < 1e12 else f"about 1e{math.log10(value):.0f}"


def _named(names: list[str]) -> str:
    return listed([f"*{escape(name)}*" for name in names])


def _with_interval(value: report.Interval, unit: str = "") -> str:
    return (
        f"{number(value.value)}{unit} (95% interval: {number(value.low)} to {number(value.high)})"
    )


def models_without_circuits(results: Results) -> None:
    if results.without_circuits:
        say(
            f"We found no circuit to test in {_named(results.without_circuits)}. We look in a "
            "`QuantumLayer`, a `Quantum` layer and a fidelity kernel, and not inside other "
            "libraries."
        )


def fourier_copies(results: Results) -> None:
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


def learned_copies(results: Results) -> None:
    settings = results.settings
    errors = results.copies.melt(["model", "seed"], settings["input_ranges"], "span", "error")
    errors = errors.astype({"span": float}).dropna()
    labels = "The inputs vary by up to (radians, either way)", ERROR
    figure = report.line_figure(
        errors.assign(error=errors.error.clip(1e-3)), "span", "error", labels
    )
    figure.axes[0].axhline(100 * settings["tolerance"], color="0.3", linestyle=":")
    figure.axes[0].set_xscale("log")
    caption = (
        f"Copies by random Fourier features, from {settings['rows']:,} examples. Under the dotted "
        "line a copy counts as good. Bands are 95% intervals over seeds."
    )
    show_figure(figure, "random_features", caption, errors)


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
        "the circuit. A deeper circuit (left) needs a larger copy to bring its error under the "
        f"dotted line of {100 * tolerance:g}%, and a wider one (right) needs little more. Each "
        "line ends where the copy is exact, and bands are 95% intervals over seeds."
    )
    show_figure(figure, "mps", caption, results.chains.drop(columns="gap"))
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


def small_angles(results: Results) -> None:
    small, deep = (results.gradient_costs.loc[kind] for kind in ("small", "deep"))
    finding = (
        "So these two methods fail on it, at a size that is still easy to simulate in full, and "
        "its gradients take under a tenth of the shots that random angles do."
        if results.both_fail and 10 * small.shots < deep.shots
        else "So we have not shown that it escapes both the copies and the plateau."
    )
    say(
        f"On {results.qubits} qubits, random features are out by "
        f"{_with_interval(results.by_data, '% of the spread')}, where a constant would score 100%. "
        "A matrix product state of half the full bond dimension is out by "
        f"{_with_interval(results.by_state, '%')}. {finding} Each further qubit multiplies the "
        f"shots by {_with_interval(small.factor)}."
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
    findings = {
        "Fourier series": f"{fourier} {_count(card['values'])} values",
        "Random features": f"good {learned}",
        "Matrix product state": f"{compressed}, where the whole state needs {full_bond:,}",
        "Shots until a typical output's signal equals its noise": _count(max(1, card.shots)),
    }
    if not math.isnan(card.gradient_shots):
        findings["The same for its largest gradient"] = _count(max(1, card.gradient_shots))
    outcome = "none of the three copies it"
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
    report.show_answer(
        f"**{finding}** {series}More qubits alone do not make a circuit hard to copy. By "
        f"compressing its state, a laptop simulates a chain of {qubits} qubits with {uploads} "
        f"layers of gates exactly, in {time}.\n\n"
        "The compressed copy grows exponentially with the number of layers, so it cannot follow a "
        "circuit that has both many qubits and many layers. But such a circuit is hard to train. "
        "From random starting weights, each extra qubit multiplies the measurements for a training "
        f"step by {about(deep.factor.value)}. At 50 qubits that would be about "
        f"$10^{{{math.log10(deep.shots_at_50):.0f}}}$ measurements.",
        figure="mps",
    )


def advice(results: Results) -> None:
    report.show_advice(
        "engineer",
        "**If a small quantum circuit works for you, run it on an ordinary computer.** All "
        f"{len(results.cards)} circuits that we tested run there exactly, and "
        f"{(results.cards.terms > 0).sum()} of them reduce to a Fourier series that needs no "
        "simulator at all.",
    )
    report.show_advice(
        "researcher",
        "**Try to copy your circuit before you run it on a machine,** with "
        "`gridqml run classical_copies -p models mine.py`. A shallow chain of qubits is easy to "
        f"copy, even with {max(results.wider)[0]} of them, and a deep one is hard to train from a "
        "random start.",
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
