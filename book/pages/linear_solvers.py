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

ALL_ANGLES, ONE_TOTAL = "All the angles", "One total"
IDEAL, FREE_LOADING = "Ideal quantum", "Quantum, only free loading"
NEW_LINES, NEW_LOADS = "Classical, new lines", "Classical, new loads"
PALETTE = {FREE_LOADING: "purple", IDEAL: "vermilion", NEW_LINES: "black", NEW_LOADS: "blue"}
TIMES = {1e-9: "1 ns", 1e-6: "1 µs", 1e-3: "1 ms", 1: "1 s", 3600: "1 hour", 3.156e7: "1 year"}


def _headed(table: pd.DataFrame, **headings: str) -> pd.DataFrame:
    """The named columns, under their headings."""
    return table[list(headings)].rename(columns=headings)


def circuit_diagram(circuit: QuantumCircuit) -> None:
    boxes = circuit.copy_empty_like()
    for step in circuit.data:
        box = QuantumCircuit(len(step.qubits)).to_gate(label=step.label or step.name)
        boxes.append(box, sorted(step.qubits, key=circuit.qubits.index))
    read = [qubit for register in circuit.qregs[1:] for qubit in register]
    boxes.append(QuantumCircuit(len(read)).to_gate(label="5. Keep"), read)
    caption = (
        "The stages of HHL for the three unknown angles of the 4-bus system. Each line is a qubit, "
        "and time runs to the right. The last box measures the clock and the flag, and each of the "
        "others is a group of gates."
    )
    show_figure(boxes.draw("mpl", style="bw", scale=0.62, fold=-1), "circuit", caption)


def worked_example(ticks: np.ndarray, amplitudes: np.ndarray) -> None:
    """``amplitudes`` are (2, eigenvectors): those that were loaded, and those that were kept."""
    loaded, kept = amplitudes * np.where(amplitudes[0] < 0, -1, 1)  # an eigenvector's sign is free
    exact = loaded / ticks
    columns = {
        "1. Part of b": loaded,
        "2. Eigenvalue (ticks)": ticks,
        "3. Part ÷ eigenvalue": exact,
        "5. Amplitude kept": kept,
    }
    caption = (
        "The same circuit in numbers, with a row for each eigenvector. The third column is what "
        "stage 3 aims at, and the last is what the gates give."
    )
    show_table(pd.DataFrame(columns), "worked_example", caption)
    say(
        f"The squares of the last column sum to {about(kept @ kept)}, which is the share of runs "
        f"that we keep. The answer is out by "
        f"{about(100 * np.linalg.norm(kept - exact) / np.linalg.norm(exact))}%. The next section "
        "shows where such an error comes from."
    )


def newton_steps(quantum: PowerFlow, usual: PowerFlow) -> None:
    outcome = "converges in" if quantum.converged[0] else "has not converged after"
    say(
        f"With the gates, the power flow of the 4-bus system {outcome} {quantum.iterations[0]} "
        f"steps, where exact solves take {usual.iterations[0]}."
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
        results.gates, grid="Grid", kappa="Condition number", clock="Clock qubits", cx="CX gates"
    )
    caption = (
        f"The shortest clock that gives {100 * results.settings['accuracy']:g}%, and the two-qubit "
        "(CX) gates of that circuit."
    )
    if results.gates.cx.isna().any():
        caption += " A dash means too large to build here."
    show_table(table, "gates", caption, formats={"CX gates": number})


def against_printed(results: Results, printed: np.ndarray) -> None:
    voltages = results.on_gates.filter(regex="^v").to_numpy()
    ours = voltages.take([1, 2, 3, len(voltages) - 1], axis=0, mode="clip")
    pair = np.vectorize(lambda our, their: f"{our:.4f} / {their:.4f}".replace("-", "−"))
    columns = ["Voltage, bus 3", "Voltage, bus 4", "Angle, bus 3", "Angle, bus 4"]
    steps = pd.Index(["First", "Second", "Third", "Last"], name="Step")
    show_table(
        pd.DataFrame(pair(ours, printed), steps, columns).reset_index(),
        "feng",
        "Each cell is ours / the paper's, in pu and radians. The last row gave us the impedance, "
        "so it proves nothing. The reproduction takes the second step's last angle for a misprint.",
    )


def convergence(results: Results) -> None:
    figure, ax = plt.subplots(figsize=(6.8, 2.8))
    for k, (name, rows) in enumerate(results.steps.groupby("loads", sort=False)):
        by_seed = rows.pivot_table("mismatch", "step", "seed")
        ax.semilogy(by_seed, ".-", color=f"C{k}", lw=0.6)[0].set_label(f"{name} loads")
    ax.axhline(1e-5, color="0.3", linestyle=":", label="Converged")
    ax.set(xlabel="Iteration", ylabel="Largest mismatch of power (pu)")
    figure.legend(loc="outside right center")
    caption = "How the five-bus power flow converges with HHL. Each seed has a line."
    show_figure(figure, "convergence", caption, results.steps)
    taken = results.steps.groupby(["loads", "seed"]).step.max().groupby("loads")
    spans = taken.agg(lambda steps: " to ".join(map(str, sorted({steps.min(), steps.max()}))))
    say(
        f"We stop after {spans['Ordinary']} iterations with ordinary loads, and after "
        f"{spans['Stressed']} near voltage collapse. The paper's table has six rows for ordinary "
        "loads, but as far as we know it does not claim that six are needed."
    )


def short_clocks(results: Results) -> None:
    table = results.clocks.pivot_table("error", "clock", "place").rename_axis(columns=None)
    caption = (
        "The error of one solve on the five buses, in percent, as the mean over seeds. It depends "
        "on where the largest eigenvalue is put on the clock. Like the reproduction, we judge the "
        "claim with it at 15/16 of a full turn."
    )
    formats = dict.fromkeys(table, "{:.2f}".format)
    table = table.rename_axis("Clock qubits").reset_index()
    show_table(table, "short_clocks", caption, results.clocks, formats)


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
    uneven = unequal[unequal.spread == 30]
    error = mean(uneven.error)
    say(
        f"With lines that differ by up to 30%, a solve is out by {number(error.value)}% (95% "
        f"interval: {number(error.low)} to {number(error.high)}). The power flow corrects that "
        f"itself, with {uneven.extra_steps.mean():.1f} more steps on average than exact solves "
        "need. So the demonstration shows that HHL can serve in a power flow, and its exactness "
        "belongs to that one grid."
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


def _seconds(results: Results, yours: bool = False) -> pd.DataFrame:
    """A row for each size of grid, and a column for each answer and model."""
    rows = results.times[results.times.yours == yours]
    return rows.pivot_table("seconds", "buses", ["answer", "model"], sort=False)


def _your_grid(results: Results) -> str:
    return results.sizes.grid[results.sizes.yours].item()


def times(results: Results) -> None:
    listed, yours = _seconds(results), _seconds(results, yours=True)
    figure, axes = plt.subplots(1, 2, figsize=(7.6, 4), sharey=True)
    for ax, task in zip(axes, (ALL_ANGLES, ONE_TOTAL), strict=True):
        for name in PALETTE:
            style = "o--" if name in (IDEAL, FREE_LOADING) else "o-"
            ax.loglog(listed[task, name], style, ms=3, color=COLOURS[name], label=name)
            ax.plot(yours[task, name], "*", ms=12, mec="white", color=COLOURS[name], zorder=3)
        ax.set(xlabel="Buses", title=task)
    label = f"This run's grid, {report.literal(_your_grid(results))}"
    axes[0].plot([], [], "*", ms=10, color="0.4", label=label)
    axes[0].set_yticks(list(TIMES), TIMES.values())
    axes[0].set_ylabel("Time for one DC power flow")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    caption = (
        "The time to solve real grids. Lower is better. Solid lines are the fastest of our "
        "classical methods, measured on one core, when the lines have changed or only the loads. "
        "Dashed lines are estimates for a future quantum machine: an ideal one, and one that "
        "keeps only the gift of loading its data for free. On both, every run succeeds."
    )
    show_figure(figure, "times", caption, results.times)
    largest = results.sizes[~results.sizes.yours].iloc[-1]
    say(
        f"With new lines on {largest.buses:,} buses, refactorising takes "
        f"{duration(largest['refactorising'])}. Sparse LU from the start takes "
        f"{duration(largest['sparse LU'])}, and conjugate gradients take "
        f"{duration(largest['conjugate gradients'])}."
    )


def gifts(results: Results) -> None:
    largest = _seconds(results).iloc[-1]
    figure, axes = plt.subplots(1, 2, figsize=(7.6, 3.2), sharex=True, sharey=True)
    for ax, task in zip(axes, (ALL_ANGLES, ONE_TOTAL), strict=True):
        machines = largest[task].drop([NEW_LINES, NEW_LOADS])
        for name, seconds in machines.items():
            ax.semilogx(seconds, name, "D", color=COLOURS.get(name, "0.5"))
            ax.annotate(duration(seconds), (seconds, name), (6, -3), textcoords="offset points")
        for name in (NEW_LINES, NEW_LOADS):
            ax.axvline(largest[task, name], color=COLOURS[name], label=name)
        ax.set_xticks(list(TIMES)[1:], list(TIMES.values())[1:])
        ax.set(title=task, xlim=(largest.min() / 10, largest.max() * 1e6), ymargin=0.1)
    axes[0].invert_yaxis()
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    caption = (
        f"The machine's time on {largest.name:,} buses, with and without each gift. It beats a "
        "classical method only where it lies to the left of that method's line."
    )
    show_figure(
        figure, "gifts", caption, results.times.query("buses == @largest.name and not yours")
    )
    total = largest[ONE_TOTAL].map(duration)
    say(
        f"One total takes the ideal machine {total[IDEAL]}, against {total[NEW_LINES]} classically "
        f"with new lines. It takes {total['Without free loading']} if it must load the powers, "
        f"{total['Without the tree']} without the tree, and {total['Without the square root']} "
        f"without the square root. With neither of those two, it takes {total[FREE_LOADING]}."
    )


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
        "the grid's data. The saved data also hold the time of each classical method."
    )
    show_table(table, "sizes", caption, results.sizes, formats={"Buses": number})


def duels(results: Results) -> None:
    largest = _seconds(results).index[-1]
    found = results.duels.assign(
        task=results.duels.answer + results.duels.rival.str.removeprefix("Classical"),
        gate=(results.settings["gate_seconds"] / results.duels.ratio).map(duration),
    )
    ideal = found[found.model == IDEAL]
    table = _headed(
        ideal,
        task="Task",
        method="Classical method",
        ratio="Quantum ÷ classical",
        gate="Gate time to tie",
        exponent="Growth exponent",
    )
    caption = (
        f"The ideal machine against the fastest classical method on {largest:,} buses. A negative "
        "exponent means that the machine gains as grids grow. Brackets are 95% intervals."
    )
    show_table(table, "duels", caption, results.duels, formats={"Quantum ÷ classical": about})
    closest = ideal.loc[ideal.ratio.idxmin()]
    bound = found[(found.task == closest.task) & (found.model == FREE_LOADING)].exponent.item()
    if results.keeps_up[largest]:
        outlook = "it is level or ahead already."
    elif np.isnan(closest.times_larger_to_tie):
        outlook = "it does not clearly gain as grids grow."
    else:
        outlook = (
            "it gains as grids grow, and would tie on a grid roughly "
            f"{about(closest.times_larger_to_tie, 1)} times as large as our largest. That is an "
            "extrapolation, and may be out by orders of magnitude."
        )
    trend = bound.against(0, "gains", "loses ground", "neither clearly gains nor loses")
    say(
        f"The ideal machine does best at {closest.answer.lower()} with "
        f"{closest.rival.removeprefix('Classical, ')}. There {outlook} If free loading is its only "
        f"gift, it {trend} as grids grow."
    )


def answer(results: Results) -> None:
    seconds, gate = _seconds(results), duration(results.settings["gate_seconds"])
    verdict = (
        f"No: on every grid that we tried, up to {seconds.index[-1]:,} buses, a classical solver "
        "is faster than an ideal quantum one."
    )
    if is_close := results.keeps_up.any():
        verb = "beat" if results.is_ahead.any() else "about match"
        grids = results.is_ahead if results.is_ahead.any() else results.keeps_up
        verdict = (
            f"An ideal quantum solver could {verb} our fastest classical one at some task on "
            f"{grids.sum()} of these {len(grids)} grids, the largest of them with "
            f"{grids.index[grids].max():,} buses."
        )
    largest = seconds.iloc[-1].map(duration)
    angles, total = largest[ALL_ANGLES], largest[ONE_TOTAL]
    yours = _seconds(results, yours=True).iloc[0][ALL_ANGLES].map(duration)
    report.show_answer(
        f"**{verdict}** After a change of the lines, our fastest classical method finds all the "
        f"voltage angles of the largest grid in {angles[NEW_LINES]}. A future error-corrected "
        f"machine would need {angles[IDEAL]}, if a layer of its gates takes {gate} and all else "
        "goes its way. The exponential speed-up leaves out reading the answer, which takes at "
        "least a run for each bus.\n\n"
        f"A single total, such as the mean angle, takes that machine {total[IDEAL]}, against "
        f"{total[NEW_LINES]} classically. Without two of our assumptions, both about the "
        f"condition number, it would take {total[FREE_LOADING]}.\n\n"
        f"On **{escape(_your_grid(results))}**, all the angles take the ideal machine "
        f"{yours[IDEAL]}, and the classical side {yours[NEW_LINES]}. The parameter `network` puts "
        "another grid in its place.",
        figure="times",
    )
    short = "At some tasks, yes" if results.wins else "Perhaps, at some tasks" if is_close else "No"
    report.show_finding(
        "Could a future quantum computer solve a grid's equations faster?",
        f"{short}: an ideal one would need {angles[IDEAL]} for the DC power flow of the largest "
        f"grid that we tried, where an ordinary computer takes {angles[NEW_LINES]}.",
        quantum_wins=results.wins,
    )


def advice(results: Results) -> None:
    largest = _seconds(results).iloc[-1]
    keep = "For now, keep" if results.keeps_up.any() else "Keep"
    angles, total = largest[ALL_ANGLES].map(duration), largest[ONE_TOTAL].map(duration)
    report.show_advice(
        "engineer",
        f"**{keep} solving the grid's equations on ordinary computers.** One processor core solves "
        f"the DC power flow of the largest grid that we tried in {angles[NEW_LINES]}, where an "
        f"ideal future quantum machine would need {angles[IDEAL]}. If you are offered an "
        "exponential speed-up, ask whether it counts loading the data and reading the answer.",
    )
    report.show_advice(
        "researcher",
        "**Compare a quantum solver of linear equations with a classical one that reuses its work "
        "from case to case.** Suppose that you want only one total, and not every bus's angle, and "
        "that loading the data is free. On the largest grid that we tried, an "
        f"ideal quantum machine would still need {total[IDEAL]}. "
        f"An ordinary computer takes {total[NEW_LINES]}, even after a line has changed.",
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
