"""The figures, tables and wording of the chapter on quantum linear solvers."""

from collections.abc import Callable
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from qiskit import QuantumCircuit, transpile
from qiskit.quantum_info import Statevector

from gridqml import report
from gridqml.grid import PowerFlow
from gridqml.notebook import Results, exercise
from gridqml.report import COLOURS, about, duration, escape, number, say, show_figure, show_table

ALL_ANGLES, ONE_NUMBER = "Ideal quantum, all angles", "Ideal quantum, one number"
PALETTE = {
    "Textbook HHL": "purple",
    ALL_ANGLES: "vermilion",
    ONE_NUMBER: "orange",
    "Conjugate gradients": "blue",
    "Sparse LU": "black",
    "LU, reused": "grey",
}
QUANTUM = {"Textbook HHL", ALL_ANGLES, ONE_NUMBER}

STRESSED_NOTE = "We allow three either way, since the lines are inferred."
CLOCK_NOTE = (
    "That depends on how the matrix is scaled. Like the reproduction, we put its largest "
    "eigenvalue at 15/16 of a full turn of the clock."
)


def _headed(table: pd.DataFrame, **headings: str) -> pd.DataFrame:
    """The named columns, under their headings."""
    return table[list(headings)].rename(columns=headings)


def systems(results: Results) -> None:
    table = _headed(
        results.systems.eval("per_row = entries / unknowns"),
        method="Method",
        unknowns="Unknowns",
        per_row="Entries in a row",
        kappa="Condition number",
    )
    caption = (
        f"The linear systems of **{escape(results.grid_name)}**. A bus has few neighbours, so they "
        "are *sparse*: most entries are zero."
    )
    show_table(table, "systems", caption)


def circuit_diagram(circuit: QuantumCircuit) -> None:
    boxes = circuit.copy_empty_like()
    for step in circuit.data:
        box = QuantumCircuit(len(step.qubits)).to_gate(label=step.label or step.name)
        boxes.append(box, sorted(step.qubits, key=circuit.qubits.index))
    caption = (
        "The stages of HHL for the three unknown angles of the 4-bus system, with a clock of three "
        "qubits. Each line is a qubit, time runs to the right, and a box is a group of gates."
    )
    show_figure(boxes.draw("mpl", style="bw", scale=0.62), "circuit", caption)


def newton_steps(quantum: PowerFlow, usual: PowerFlow, gap: float) -> None:
    outcome = "converges in" if quantum.converged[0] else "has not converged after"
    say(
        f"With the gates, the power flow of the 4-bus system {outcome} {quantum.iterations[0]} "
        f"steps, where exact solves take {usual.iterations[0]}. The gates differ from the closed "
        f"form by {about(gap)}."
    )


def error_by_clock(results: Results) -> None:
    percent = 100 * results.settings["accuracy"]
    figure, ax = plt.subplots(figsize=(6.8, 3.1))
    for name, rows in results.sweep.groupby("grid", sort=False):
        ax.loglog(rows.ticks_over_kappa, 100 * rows.error, "o-", label=report.literal(name))
    ax.axhline(percent, color="0.3", linestyle=":", label=f"{percent:g}%")
    ax.set(xlabel="Ticks of the clock ÷ condition number", ylabel="Error of the angles (%)")
    figure.legend(loc="outside right center")
    caption = "The error of one HHL solve of the DC power flow. Each dot adds a qubit to the clock."
    show_figure(figure, "clock", caption, results.sweep)


def gate_counts(results: Results) -> None:
    table = _headed(
        results.gates,
        grid="Grid",
        kappa="Condition number",
        clock="Clock qubits",
        cx="CX gates",
        seconds="Simulated in (s)",
    )
    caption = (
        f"The shortest clock that gives {100 * results.settings['accuracy']:g}%, and the two-qubit "
        "(CX) gates of that circuit."
    )
    if results.gates.cx.isna().any():
        caption += " A dash means too large to simulate here."
    show_table(table, "gates", caption, formats={"CX gates": number, "Simulated in (s)": about})


def against_printed(results: Results, printed: np.ndarray) -> None:
    ours = results.on_gates.take([0, 1, 2, len(results.on_gates) - 1], axis=0, mode="clip")
    pair = np.vectorize(lambda our, their: f"{our:.4f} / {their:.4f}".replace("-", "−"))
    columns = ["Voltage, bus 3", "Voltage, bus 4", "Angle, bus 3", "Angle, bus 4"]
    steps = pd.Index(["First", "Second", "Third", "Last"], name="Step")
    show_table(
        pd.DataFrame(pair(ours, printed), steps, columns).reset_index(),
        "feng",
        "Each cell is ours / the paper's, in pu and radians. The last row gave us the impedance, "
        "so it proves nothing. The reproduction takes the second step's last angle for a misprint.",
    )


def unequal_lines(results: Results) -> None:
    unequal, mean = results.unequal, partial(report.interval, log=False)
    first_seed = unequal[unequal.seed == unequal.seed.iloc[0]]
    figure, (left, right) = plt.subplots(1, 2, figsize=(7.4, 2.9))
    heights = range(len(first_seed))
    left.plot(first_seed.filter(like="eigenvalue"), heights, "o", color="0.2", alpha=0.6)
    left.set_yticks(heights, [f"±{each}%" for each in first_seed.spread])
    left.set_xticks(range(0, 16, 5))
    left.set(xlabel="Eigenvalues (ticks of the clock)", ylabel="Lines differ by up to")
    report.lines(right, unequal.assign(model="HHL"), "spread", "error", log=False, summary=mean)
    right.set(xlabel="Lines differ by up to (%)", ylabel="Error of one solve (%)")
    caption = (
        "Left, the four eigenvalues of the five-bus matrix in one seed, on a clock of four qubits. "
        "Right, HHL's mean error, with a 95% band over seeds."
    )
    show_figure(figure, "unequal", caption, unequal)
    equal, uneven = unequal[unequal.spread == 0], unequal[unequal.spread == 30]
    error = mean(uneven.error)
    say(
        f"With lines that differ by up to 30%, a solve is out by {number(error.value)}% (95% "
        f"interval: {number(error.low)} to {number(error.high)}), where equal lines give "
        f"{about(mean(equal.error).value)}%. The power flow corrects that itself, with "
        f"{uneven.extra_steps.mean():.1f} more steps on average than exact solves need. So the "
        "demonstration shows that HHL can serve in a power flow, and its exactness belongs to that "
        "one grid."
    )


def refinement(results: Results) -> None:
    table = _headed(
        results.costs,
        system="System",
        kappa="Condition number",
        clock="Clock qubits",
        kept_first="Share of runs kept, first solve",
        kept_later="… later solves",
        solves="Solves",
        shots="Shots",
        error="Final error",
    )
    caption = (
        f"Refining the DC power flow of **{escape(results.studied)}** to an error of 10⁻⁸, from "
        "counts alone, as medians over seeds. Each solve is measured to within 30%."
    )
    if not results.is_yours:
        caption += " Your grid is too large to simulate in this way."
    show_table(table, "refinement", caption)
    last = results.costs.iloc[-1]
    say(
        f"Refinement gets there with {about(last.shots)} shots, where a single solve of the same "
        f"accuracy would need about {about(last.shots_in_one_solve)}. A residual lies mostly along "
        "the large eigenvalues, so in the later solves the flag seldom reads 1, and those cost "
        "most."
        if last.error <= 1e-8
        else "Refinement did not get there in 40 solves. This matrix needs a longer clock, or more "
        "shots."
    )


def vqls_costs(results: Results) -> None:
    rows = [
        (shots, circuits, shots * circuits, report.interval(errors))
        for (shots, circuits), errors in results.trainings.groupby(["shots", "circuits"]).error
    ]
    columns = ["Shots of each circuit", "Circuits", "Shots in all", "Error (%)"]
    caption = (
        "VQLS on the three unknown angles of the 4-bus system, with 95% intervals over seeds. We "
        "give it the answer's sign and scale for nothing."
    )
    show_table(pd.DataFrame(rows, columns=columns), "vqls", caption, formats=number)


def _your_grid(results: Results) -> str:
    return results.sizes.grid[results.sizes.yours].item()


def times(results: Results) -> None:
    figure, ax = plt.subplots(figsize=(7.6, 4))
    for name in PALETTE:
        style = "o--" if name in QUANTUM else "o-"
        ax.loglog(results.listed[name], style, ms=3, color=COLOURS[name], label=name)
        ax.plot(results.yours[name], "*", ms=12, mec="white", color=COLOURS[name], zorder=3)
    yours = f"This run's grid, {report.literal(_your_grid(results))}"
    ax.plot([], [], "*", ms=10, color="0.4", label=yours)
    marks = {1e-6: "1 µs", 1e-3: "1 ms", 1: "1 s", 3600: "1 hour", 3.156e7: "1 year"}
    ax.set(xlabel="Buses", ylabel="Time for one DC power flow")
    ax.set_yticks(list(marks), marks.values())
    figure.legend(loc="outside right center")
    caption = (
        "The time to solve real grids. Solid lines are classical solvers, measured on one core as "
        "medians of five. Dashed lines are lower bounds for a future quantum machine: the "
        "textbook's HHL, and an ideal solver that gives all the angles or only one number. Lower "
        "is better. On the smallest grids, the classical times are mostly Python's overhead."
    )
    show_figure(figure, "times", caption, results.times)


def sizes(results: Results) -> None:
    table = _headed(
        results.sizes.sort_values("buses").drop_duplicates(["grid", "buses"]),
        grid="Grid",
        buses="Buses",
        kappa="Condition number",
        scaled="… scaled",
        tree="… with the tree",
        qubits="Qubits",
    )
    caption = (
        "The DC matrices. The qubits are HHL's: the system, the flag, and a clock of just κ ticks "
        "after scaling, which is so short that it needs refinement. None are counted for storing "
        "the grid's data."
    )
    show_table(table, "sizes", caption, results.sizes, formats={"Buses": number})


def duels(results: Results) -> None:
    words = {
        ALL_ANGLES: "All angles",
        ONE_NUMBER: "One number",
        "Sparse LU": "sparse LU",
        "Conjugate gradients": "conjugate gradients",
        "Dot product": "a dot product",
    }
    found, largest = results.duels, f"At {results.listed.index[-1]:,} buses"
    pairs = [" ÷ ".join(words.get(name, name) for name in pair) for pair in found.index]
    table = _headed(
        found.assign(pair=pairs, gate=found.gate_seconds_to_tie.map(duration)),
        pair="Ideal quantum ÷ classical",
        ratio=largest,
        exponent="Growth exponent",
        ties_at="Ties at (buses)",
        gate="Gate time to tie",
    )
    caption = (
        "Ratios of times. A negative exponent means that the quantum side gains as grids grow, and "
        "a dash that it does not clearly gain. Brackets are 95% intervals of the fit."
    )
    formats: dict = {largest: about, "Ties at (buses)": partial(about, digits=1)}
    show_table(table, "duels", caption, formats=formats)
    say(
        "Over all the grids, the condition number grows as the size to the power "
        f"{results.kappa_exponent}, and with the tree {results.tree_exponent}. A size at which the "
        "times tie is an extrapolation beyond the grids that we measured, and may be out by "
        "orders of magnitude. Our sparse LU also orders the matrix anew at every solve, which an "
        "outage does not call for. Keeping the ordering is much faster, and is not in this table. "
        "So none of these sizes is a tie with the best classical method."
    )


def answer(results: Results) -> None:
    listed = results.listed
    wins = listed.index[listed[ALL_ANGLES] < listed["LU, reused"]]
    if len(wins):
        finding = (
            f"At {duration(results.settings['gate_seconds'])} a gate, an ideal quantum solver "
            f"could match a classical one on {len(wins)} of these {len(listed)} grids, the largest "
            f"of them with {wins.max():,} buses."
        )
    else:
        finding = (
            f"No: up to {listed.index.max():,} buses, a classical solver is faster than an ideal "
            "quantum one."
        )
    largest, yours = listed.iloc[-1].map(duration), results.yours.iloc[0].map(duration)
    exponent = results.duels.exponent[ALL_ANGLES, "Sparse LU"]
    report.show_answer(
        f"**{finding}** On the largest grid, the usual solver (sparse LU) takes "
        f"{largest['Sparse LU']}. A future error-corrected machine, under generous assumptions, "
        f"needs {largest[ALL_ANGLES]}, and the gap "
        f"{exponent.against(0, 'narrows', 'widens', 'shows no clear trend')} among the larger "
        "grids. The exponential speed-up leaves out reading the answer, for which the machine must "
        "run once for each bus. Even for the easiest equations, with a condition number "
        f"of 1, those runs would take {duration(results.read_out_seconds)}.\n\n"
        "Asking for one total for the whole grid, and not every voltage, spares most of those "
        "runs. But while the lines stay the same, a classical dot product gives such a total in "
        f"{largest['Dot product']}.\n\n"
        f"On **{escape(_your_grid(results))}** (the parameter `network`), all the angles take the "
        f"ideal machine {yours[ALL_ANGLES]}. LU takes {yours['Sparse LU']}, or "
        f"{yours['LU, reused']} when only the loads have changed.",
        figure="times",
    )


def advice(results: Results) -> None:
    buses, seconds = results.listed.index[-1], results.listed.iloc[-1]
    keep = "Keep" if seconds[ALL_ANGLES] > seconds["Sparse LU"] else "For now, keep"
    takes = seconds.map(duration)
    report.show_advice(
        "engineer",
        f"**{keep} sparse LU for the linear steps of a power flow.** It solves the DC equations of "
        f"{buses:,} buses in {takes['Sparse LU']}, where an ideal quantum machine would need "
        f"{takes[ALL_ANGLES]}. When you are offered an exponential speed-up, ask for the condition "
        "number and for the cost of reading the answer.",
    )
    report.show_advice(
        "researcher",
        "**Race a quantum linear solver against a classical one that reuses its work from case to "
        f"case.** On {buses:,} buses our ideal machine needs {takes[ALL_ANGLES]} for all the "
        f"angles, and LU with its factors kept {takes['LU, reused']}. That already grants the "
        "machine a strong preconditioner that runs as a circuit, and a way to take in the grid's "
        "data at no cost. We know of no way to build either.",
    )


@exercise
def check_shortest_clock(clock: int, newton: Callable[[int], PowerFlow]) -> tuple[bool, str]:
    if clock not in range(2, 13):
        return False, "Try whole numbers of qubits, from 2 to 12."
    if not (flow := newton(clock)).converged[0]:
        return False, f"{clock} qubits are too few. The smallest eigenvalue must reach a tick."
    if any(newton(shorter).converged[0] for shorter in range(2, clock)):
        return False, f"It converges with {clock} qubits, but also with fewer."
    return True, (
        f"With {clock} qubits it takes {flow.iterations[0]} steps, and with 12 it takes "
        f"{newton(12).iterations[0]}. But each qubit more doubles the work of every step."
    )


@exercise
def check_loading(circuit: QuantumCircuit, powers: np.ndarray) -> tuple[bool, str]:
    if 2**circuit.num_qubits != len(powers):
        return False, f"$n$ qubits have $2^n$ amplitudes, and you need {len(powers)}."
    if not Statevector(circuit).equiv(powers / np.linalg.norm(powers)):
        return False, "Its amplitudes are not the powers. Append a `StatePreparation` of them."
    gates = transpile(circuit, basis_gates=["u", "cx"]).count_ops().get("cx", 0)
    return True, (
        f"{circuit.num_qubits} qubits hold {len(powers)} numbers, but loading them takes {gates} "
        "two-qubit gates, in every run. The ideal solver pays for none of them."
    )


@exercise
def check_unequal_lines(results: Results) -> tuple[bool, str]:
    errors = results.unequal.groupby("spread").error.mean()
    if not (errors < 1).all():
        return False, (
            f"Where the lines differ by up to {errors.idxmax()}%, the error is "
            f"{about(errors.max())}%. Each qubit more on the clock halves the ticks' spacing."
        )
    return True, (
        f"The mean error is at most {about(errors.max())}%. A longer clock buys that, and each "
        "qubit past the paper's four doubles the uses of the matrix."
    )
