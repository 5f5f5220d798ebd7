"""The figures, tables and wording of the chapter on annealers and QAOA."""

from collections.abc import Callable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit

from gridqml import report
from gridqml.notebook import Results, exercise
from gridqml.report import COLOURS, about, duration, escape, number, say, show_figure, show_table

QAOA, ANNEALING, HIGHS = "QAOA", "Simulated annealing", "HiGHS"
START, RANDOM, LISTING = "Warm start alone", "Random feasible schedules", "Listing every schedule"
PALETTE = {QAOA: "vermilion", ANNEALING: "blue", HIGHS: "black"}
PALETTE |= {START: "olive", RANDOM: "grey", LISTING: "brown"}
FULL, COMPACT, EXACT = "full QUBO", "compact QUBO", "exact cost"
TIMES = {1e-6: "1 µs", 1e-4: "100 µs", 1e-2: "10 ms", 1: "1 s", 100: "100 s"}


def schedule(fleet: Any, on: np.ndarray) -> None:
    """``on`` is (hours, units)."""
    hours = [f"Hour {t + 1}" for t in range(len(on))]
    table = pd.DataFrame(
        {
            "Unit": range(1, len(fleet.high) + 1),
            "Least MW": fleet.low,
            "Most MW": fleet.high,
            "$ a MWh": fleet.price,
            "$ an hour on": fleet.idle,
            "$ a start": fleet.start,
            "Minimum hours": fleet.hold,
        }
    )
    table[["Before", *hours]] = np.where(np.c_[fleet.was_on, on.T], "on", "off")
    demand = report.listed([number(each) for each in fleet.demand])
    caption = (
        f"A toy, and the best of its {2**on.size:,} schedules. The demand is {demand} MW. The last "
        f"{len(on)} columns are the {on.size} bits that a solver must find."
    )
    show_table(table, "example", caption, formats="{:,.0f}".format)


def losses(results: Results) -> None:
    rows = results.losses
    means = 100 * rows.groupby(["encoding", "penalty"])[["is_right", "reached"]].mean()
    sizes = rows.groupby("encoding")[["qubits", "couplings"]].median().round()
    figure, axes = plt.subplots(1, 3, figsize=(7.6, 3.3), sharey=True)
    for ax, name in zip(axes, (FULL, COMPACT, EXACT), strict=True):
        label = "Encoding: its lowest point is the best schedule"
        ax.semilogx(means.is_right[name], "s--", color="0.2", label=label)
        solver = rows[rows.encoding == name].assign(model=ANNEALING, percent=100 * rows.reached)
        report.lines(ax, solver, "penalty", "percent", log=False, summary=report.percent_interval)
        title = f"{name[0].upper()}{name[1:]}, {sizes.qubits[name]:.0f} bits"
        ax.set(xlabel=r"Penalty (\$)", title=title, ylim=(-4, 104))
    axes[0].set_ylabel("Cases or reads (%)")
    labels = [label, "Solver: simulated annealing reaches that point"]
    figure.legend(axes[0].lines, labels, loc="outside lower center", ncols=2)
    caption = (
        f"The two ways to fail, on {rows.seed.nunique()} toys of four units. Higher "
        "is better. The band is a 95% interval over the toys, and the bits are their median."
    )
    show_figure(figure, "losses", caption, rows.assign(model=ANNEALING))

    def at_its_best(name: str) -> str:
        """At the penalty that most often gets the encoding right, and then the solver."""
        best = means.loc[name].sort_values(["is_right", "reached"]).iloc[-1]
        return (
            f"is right in {best.is_right:.0f}% of the toys, and {about(best.reached)}% of the "
            "reads end on that schedule"
        )

    six = 100 * results.six_units.groupby("penalty").is_right.mean().max()
    say(
        "Too small a penalty makes it pay to break a rule. At its best penalty, the full QUBO "
        f"{at_its_best(FULL)}. It has about {sizes.couplings[FULL]:.0f} couplings, and a move "
        "from one balanced schedule to another must flip several bits at once. The compact QUBO, "
        f"with {sizes.couplings[COMPACT]:.0f} couplings, {at_its_best(COMPACT)}. On six units it "
        f"is right in {six:.0f}%. The full QUBO has too many bits for us to simulate a quantum "
        "computer, so we go on with the other two."
    )


def circuit_diagram(circuit: QuantumCircuit) -> None:
    drawn = circuit.copy_empty_like()
    for step in circuit.data:  # the angles would crowd the picture
        drawn.append(QuantumCircuit(len(step.qubits)).to_gate(label=step.name.upper()), step.qubits)
    caption = (
        "One layer of QAOA for two units and three hours. Each line is a qubit, and time runs to "
        "the right. An RZZ gate joins only the two qubits that are marked 0 and 1 in its box."
    )
    show_figure(drawn.draw("mpl", style="bw", scale=0.6, fold=-1), "circuit", caption)


def _runs(results: Results, largest: bool = True) -> pd.DataFrame:
    """The runs, each with the name of its ``method``. By default only on the largest toys."""
    runs = results.runs
    form = ": " + runs.encoding + runs.warm.map({True: ", warm", False: ", cold"})
    runs = runs.assign(method=runs.model + form.where(runs.model.isin([QAOA, ANNEALING]), ""))
    return runs[runs.qubits == runs.qubits.max()] if largest else runs


def _means(runs: pd.DataFrame) -> pd.DataFrame:
    """Each method's geometric means over the toys, as the figures draw them, quickest first."""
    runs = runs.assign(with_tuning=runs.seconds + runs.tuning_seconds.replace(0, np.nan))
    groups = runs.groupby(["model", "method"], sort=False)[["samples", "seconds", "with_tuning"]]
    return groups.agg(lambda each: report.interval(each).value).sort_values("seconds")


def _quickest(results: Results) -> pd.DataFrame:
    """A row for each model: the means of its quickest form on the largest toys."""
    return _means(_runs(results)).reset_index().drop_duplicates("model").set_index("model")


def race(results: Results) -> None:
    runs, quickest = _runs(results), _quickest(results)
    runs = runs.sort_values("model", key=lambda names: names.map([*PALETTE].index), kind="stable")
    order, means = runs.method.unique(), _means(runs)
    figure, (left, right) = plt.subplots(1, 2, figsize=(7.8, 4.6), sharey=True)
    report.dots(left, runs, "samples", "method")
    report.dots(right, runs, "seconds", "method")
    tuned = means.with_tuning.droplevel("model")[order], range(len(order))
    right.plot(*tuned, "o", mfc="white", mec="0.2", label="With all its tuning")
    right.axvline(quickest.seconds[HIGHS], color=COLOURS[HIGHS], linestyle=":", label=HIGHS)
    shot = results.settings["shot_seconds"]
    right.axvline(shot, color=COLOURS[QAOA], linestyle="--", linewidth=1, label="One shot of QAOA")
    low, high = right.get_xlim()
    right.set_xticks(list(TIMES), TIMES.values())
    right.set(xlabel="Time", xlim=(low, high))
    left.set_xlabel("Samples")
    figure.legend(loc="outside lower right", ncols=3)
    caption = (
        f"What it takes to find the best schedule with 99% certainty, on toys of "
        f"{runs.qubits.max()} bits. Left is better. Each dot is a toy, and a diamond is their "
        "geometric mean, with its 95% interval. QAOA's times are for a perfect machine, and the "
        "others are measured. The compact QUBO and the exact cost are two ways to pose the "
        "problem, and a warm start begins from a classical guess."
    )
    show_figure(figure, "race", caption, _runs(results, largest=False))
    fewest = means.samples.groupby("model").min().map(about)
    cold = _means(runs[runs.warm.eq(False)]).samples[QAOA].min()
    tie = quickest.seconds[ANNEALING] / cold
    lists = results.lists[results.lists.qubits == runs.qubits.max()]
    say(
        f"In its best form QAOA needs {fewest[QAOA]} samples, and simulated annealing needs "
        f"{fewest[ANNEALING]}. Drawing feasible schedules at random takes {fewest[RANDOM]}, and "
        f"the warm start alone takes {fewest[START]}. Tuning raises the time of the "
        f"quickest QAOA from {duration(quickest.seconds[QAOA])} to "
        f"{duration(quickest.with_tuning[QAOA])}, and that of the quickest simulated annealing "
        f"from {duration(quickest.seconds[ANNEALING])} to "
        f"{duration(quickest.with_tuning[ANNEALING])}, though only on the first day. With no "
        f"tuning counted, a shot would have to take {duration(tie)} for a cold QAOA to tie.\n\n"
        f"The priority list takes {duration(report.interval(lists.seconds).value)} and gives one "
        f"schedule. That is the best one in {(lists.excess < 1e-9).sum()} of the {len(lists)} "
        f"toys, and on average it costs {about(100 * lists.excess.mean())}% too much."
    )


def growth(results: Results) -> None:
    runs = _runs(results, largest=False)
    runs = runs[(runs.encoding == EXACT) | (runs.model == RANDOM)]
    is_warm = runs.warm.eq(True)
    runs = runs.assign(start=np.where(is_warm, "Warm start", "Cold start"))
    figure = report.line_figure(runs, "qubits", "samples", ("Qubits", "Samples"), "start")
    figure.axes[0].set_xticks(runs.qubits.unique())
    caption = (
        "How the samples grow with the toys, on the exact cost. Lines are geometric means, in "
        "bands for their 95% intervals."
    )
    show_figure(figure, "growth", caption, runs)
    by_size = runs[is_warm].groupby(["model", "qubits"]).samples
    means = by_size.agg(lambda each: report.interval(each).value).map(about)
    if runs.qubits.nunique() > 1:
        say(
            f"From {runs.qubits.min()} to {runs.qubits.max()} qubits, a warm QAOA goes from "
            f"{means[QAOA].iloc[0]} samples to {means[QAOA].iloc[-1]}, and simulated annealing "
            f"from {means[ANNEALING].iloc[0]} to {means[ANNEALING].iloc[-1]}. So few sizes cannot "
            "tell how either would go on."
        )


def verdict(results: Results) -> None:
    found = {
        "behind": "every form of QAOA is clearly slower than some classical method",
        "level": "neither side is clearly faster",
        "ahead": "QAOA is clearly faster than every classical method",
    }[results.standing]
    fails = results.standing == "ahead" and not results.wins
    say(f"By that rule, {found}." + " But its lead fails the stricter test." * fails)


def noise(results: Results) -> None:
    names = {"perfect": "Perfect machine", "noisy": "With noise", "blind": "Blind guess"}
    rows = results.noise.melt(["depth", "seed"], list(names), "machine", "chance")
    rows["machine"] = rows.machine.map(names)

    def mean(chances: pd.Series) -> report.Interval:
        return report.interval(chances, log=False).within(0, 1)

    labels = "Layers", "Shots that give the best schedule"
    figure = report.line_figure(
        rows, "depth", "chance", labels, hue="machine", log=False, summary=mean
    )
    figure.axes[0].set(xticks=rows.depth.unique(), ylim=(0, None))
    figure.axes[0].yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    caption = (
        f"QAOA on six qubits of {escape(results.machine)}. Lines are means over "
        f"{rows.seed.nunique()} toys, in bands for their 95% intervals."
    )
    show_figure(figure, "noise", caption, results.noise)
    deepest = results.noise.groupby("depth").mean().iloc[-1]
    say(
        f"At a depth of {deepest.name}, noise takes the chance from "
        f"{about(100 * deepest.perfect)}% to {about(100 * deepest.noisy)}%. That circuit has about "
        f"{about(deepest.gates)} two-qubit gates, and a shot takes "
        f"{duration(deepest.shot_seconds)} with its reset. Larger fleets need many more gates in "
        "each layer, and the race counted none of this noise."
    )


def _sizes(results: Results) -> pd.DataFrame:
    """A row for each size of fleet, with medians over its seeds. The reader's case comes last."""
    return results.sizes.groupby(["yours", "units", "hours"], as_index=False).median()


def scale(results: Results) -> None:
    sizes = _sizes(results)
    ours, yours = sizes[~sizes.yours], sizes[sizes.yours]
    figure, axes = plt.subplots(1, 3, figsize=(7.8, 3.5), sharex=True)
    curves = [(axes[0], "seconds", HIGHS, COLOURS[HIGHS])]
    for ax, count in zip(axes[1:], ("qubits", "couplings"), strict=True):
        curves += [(ax, f"full_{count}", "Full QUBO", "C0"), (ax, count, "Compact QUBO", "C1")]
        ax.axhline(results.annealer[count], color="0.3", linestyle="--", label="The annealer has")
        ax.set_title(f"{count.capitalize()} needed")
    for ax, column, label, colour in curves:
        ax.loglog(ours.qubits, ours[column], "o-", color=colour, label=label)
        ax.plot(yours.qubits, yours[column], "*", ms=15, mec="white", color=colour, zorder=3)
        ax.set_xlabel("Units × hours")
    each = results.sizes[~results.sizes.yours]
    axes[0].scatter(each.qubits, each.seconds, 12, "0.5", linewidths=0)
    axes[0].set_title("HiGHS's time (s)")
    late = results.sizes[results.sizes.out_of_time]
    axes[0].scatter(late.qubits, late.seconds, 260, "none", edgecolors="0.2")
    if len(yours):
        axes[1].plot([], [], "*", ms=11, color="0.4", label="Your case")
    figure.legend(*axes[1].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    caption = (
        f"HiGHS's measured time to come provably within {100 * results.settings['gap']:g}% of the "
        "optimum, beside what an annealer would have to hold. Lines are medians over random "
        "fleets for one day, and a grey dot is one of them. A case cannot fit if it lies above "
        "either dashed line."
    ) + " A ring marks a case on which HiGHS ran out of time first." * (len(late) > 0)
    show_figure(figure, "scale", caption, results.sizes.assign(model=HIGHS))
    table = pd.DataFrame(
        {
            "Case": np.where(sizes.yours, "Yours", "Random"),
            "Units": sizes.units,
            "Hours": sizes.hours,
            "HiGHS (s)": sizes.seconds,
            "… at most": results.sizes.groupby(["yours", "units"]).seconds.max().to_numpy(),
            "Proved gap (%)": 100 * sizes.gap.replace(np.inf, np.nan),
            "Qubits, compact": sizes.qubits,
            "Qubits, full": sizes.full_qubits,
            "Couplings, compact": sizes.couplings,
            "Couplings, full": sizes.full_couplings,
        }
    )
    formats: dict[str, Callable] = dict.fromkeys(table.columns[6:], "{:,.0f}".format)
    formats |= {"HiGHS (s)": about, "… at most": about, "Proved gap (%)": "{:.2f}".format}
    show_table(table, "sizes", "The same in numbers.", results.sizes, formats)
    if np.isfinite((last := sizes.iloc[-1]).left_open):
        say(
            f"In the last row the relaxation leaves {last.left_open:,.0f} of the "
            f"{last.qubits:,.0f} bits open. A machine might be handed just those, which we have "
            "not tried."
        )
    if len(yours) and np.isfinite(last.cost):
        say(f"HiGHS's schedule for your case costs {last.cost:,.0f}.")
    if len(late):
        say(
            f"**Note:** HiGHS ran out of time on {len(late)} of the {len(results.sizes)} cases, so "
            "it needs longer for those than is shown. Raise `time_limit`, or allow a wider `gap`."
        )
    if results.unknown:
        names = escape(", ".join(name[:40] for name in results.unknown[:10]))
        say(f"**Note:** PGLib-UC's model does not have these fields, so we left them out: {names}.")


def _largest(results: Results) -> tuple[pd.Series, bool]:
    """The reader's case, or else our largest, and whether its counts pass the annealer's."""
    case = _sizes(results).iloc[-1]
    return case, any(case[count] > most for count, most in results.annealer.items())


def _reached(case: pd.Series, results: Results) -> str:
    """What HiGHS did with a case, as the rest of a sentence."""
    gap, limit = results.settings["gap"], duration(results.settings["time_limit"])
    if not case.out_of_time:
        return f"came within {100 * gap:g}% of the lowest cost in {duration(case.seconds)}"
    if not np.isfinite(case.gap):
        return f"had no schedule with a proved gap when we stopped it after {limit}"
    return (
        f"was provably within {about(100 * case.gap)}% of the lowest cost when we stopped it "
        f"after {limit}, short of the {100 * gap:g}% that we asked for"
    )


def answer(results: Results) -> None:
    quickest, (case, is_too_large) = _quickest(results), _largest(results)
    seconds, settings, has = quickest.seconds.map(duration), results.settings, results.annealer
    headline = {
        "behind": "No, on all that we could test.",
        "level": "Not clearly: on toys, a perfect QAOA is about level with the classical methods.",
        "ahead": "On toys, a perfect QAOA would be faster than every classical method here.",
    }[results.standing]
    one_shot = (
        " A better QAOA would need fewer runs of its circuit, or *shots*. But even one, at "
        f"{duration(settings['shot_seconds'])}, outlasts simulated annealing's quickest search."
    ) * bool(settings["shot_seconds"] > quickest.seconds[ANNEALING])
    fit = (
        "So the case does not fit. We did not try giving it only a part."
        if is_too_large
        else "Those counts do not rule it out, but one bit often takes several of its qubits."
    )
    whose = "Your case has" if case.yours else "Our largest random cases have"
    report.show_answer(
        f"**{headline}** On toy cases of {max(settings['toy_units'])} generators and 3 hours, a "
        f"perfect quantum computer running {settings['depth']}-layer QAOA would find the "
        f"best schedule, with 99% certainty, in {seconds[QAOA]}. Simulated annealing, on an "
        f"ordinary processor, takes {seconds[ANNEALING]}. Neither time includes tuning. Simply "
        f"trying every schedule takes {seconds[LISTING]}. HiGHS, a free solver of the kind that "
        f"utilities use, takes {seconds[HIGHS]}, but it is built for far larger cases."
        f"{one_shot}\n\n"
        f"{whose} {case.units:,} generators and {case.hours} hours. "
        f"{'' if case.yours else 'On a typical one, '}HiGHS {_reached(case, results)}. To hold the "
        "whole case, with just one qubit for each generator and hour, an annealer would need "
        f"{case.qubits:,.0f} qubits and {about(case.couplings)} links, or *couplings*, between "
        f"them. D-Wave's Advantage2 annealer is designed with {has['qubits']:,} qubits and "
        f"{has['couplings']:,} couplings. {fit}\n\n"
        "We tested no annealing hardware, and simulated annealing is not a quantum annealer.",
        figure="scale" if case.yours else "race",
    )
    short = "No" if results.standing == "behind" else "Perhaps"
    size = f", and a fleet of {case.units:,} generators does not fit whole on D-Wave's annealer"
    report.show_finding(
        "Could a quantum optimiser schedule generators better than a utility's solver?",
        f"{'On toy cases, yes' if results.wins else short}: our circuit would solve a toy case in "
        f"{seconds[QAOA]} on a perfect quantum computer, against {seconds[ANNEALING]} for a simple "
        f"classical search{size * is_too_large}.",
        quantum_wins=results.wins,
    )


def advice(results: Results) -> None:
    quickest, (case, is_too_large) = _quickest(results), _largest(results)
    keep = "Keep" if results.standing == "behind" else "For now, keep"
    fit = " That case is too large to fit whole on D-Wave's quantum annealer." * is_too_large
    report.show_advice(
        "engineer",
        f"**{keep} scheduling generators with the solver that you have.** On {case.units:,} "
        f"{'' if case.yours else 'simple '}generators, an open-source solver "
        f"{_reached(case, results)}.{fit} If you are offered a quantum optimiser, ask for a race "
        "against your own solver, on your own case, with every rule kept and all the tuning "
        "counted.",
    )
    report.show_advice(
        "researcher",
        "**Race a quantum optimiser against classical methods that are offered the same "
        "shortcuts.** On our toy schedules, with each method in its quickest form, a perfect "
        f"machine running our QAOA would take {duration(quickest.seconds[QAOA])}, and simulated "
        f"annealing takes {duration(quickest.seconds[ANNEALING])}. A poor schedule can come from "
        "rewriting the problem in bits or from the search, so report each loss. If you seek a "
        "quantum lead, try a case on which a good solver struggles to close its last fraction of "
        "a percent.",
    )


@exercise
def check_penalty(q: ArrayLike) -> tuple[bool, str]:
    if np.shape(q) != (2, 2):
        return False, "Give two rows of two numbers."
    for steam, gas in np.ndindex(2, 2):
        cost = np.array([steam, gas]) @ np.asarray(q, float) @ [steam, gas]
        if not (cost > 0 if steam > gas else abs(cost) < 1e-12):
            state = f"steam at {steam} and gas at {gas}"
            return False, f"With {state}, it costs {number(cost)}. Try expanding $x_0 (1 - x_1)$."
    return True, (
        "That is $x_0 (1 - x_1)$, or a multiple of it. The full QUBO has the same penalty on each "
        "bit of output, so that a unit which is off produces nothing."
    )


@exercise
def check_depth(results: Results) -> tuple[bool, str]:
    samples = _means(_runs(results)).samples.droplevel("model")
    qaoa, annealing = (samples[f"{model}: {COMPACT}, cold"] for model in (QAOA, ANNEALING))
    found = (
        f"At a depth of {results.settings['depth']}, QAOA needs {about(qaoa)} samples, and random "
        f"feasible schedules {about(samples[RANDOM])}."
    )
    if not qaoa < samples[RANDOM] / 2:
        return False, f"{found} Go deeper."
    return True, (
        f"{found} Simulated annealing, with as many sweeps, needs {about(annealing)}. On a real "
        "machine each layer would also add noise."
    )


@exercise
def check_temperatures(temperatures: ArrayLike, anneal_a_day: Callable) -> tuple[bool, str]:
    if np.ndim(temperatures) != 1 or not 1 <= np.size(temperatures) <= 5000:
        return False, "Give a list of up to 5,000 temperatures."
    cost, solved = anneal_a_day(temperatures)
    if not np.isfinite(cost):
        return False, "Every read breaks a rule. Cool more slowly, and end colder."
    excess = 100 * (cost / solved["cost"] - 1)
    found = f"The best read costs {about(abs(excess))}% {'more' if excess > 0 else 'less'}"
    if excess > 1:
        return False, f"{found} than HiGHS's schedule. Try more sweeps."
    return True, (
        f"{found} than HiGHS's schedule, after {np.size(temperatures):,} sweeps. But only HiGHS "
        f"knows how good its answer is: within {about(100 * solved['gap'])}% of the optimum."
    )
