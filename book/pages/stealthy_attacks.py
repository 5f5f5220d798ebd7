"""The figures, tables and wording of the chapter on stealthy attacks."""

from collections.abc import Callable

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
from pandapower.topology import create_nxgraph
from scipy import stats

from gridqml import report
from gridqml.grid import Meters
from gridqml.notebook import Results, exercise
from gridqml.report import COLOURS, escape, show_figure

from ._contests import caught, false_alarms, gain, leaders_table, side_by_side

PALETTE = {
    "Nearest neighbours": "orange",
    "RBF SVM": "green",
    "Gradient boosting": "purple",
    "Residual test": "black",
    "Distance from normal": "sky",
    "Projected kernel": "vermilion",
    "Fidelity kernel": "violet",
}
QUANTUM = {"Projected kernel": "Projected − RBF", "Fidelity kernel": "Fidelity − RBF"}


def _alarms(results: Results, attack: str) -> float:
    """The share of snapshots that trip the residual test. One with no estimate does."""
    return 1 - np.mean(results.outcomes[attack]["J"] <= results.threshold)


def misfits(results: Results) -> None:
    table = pd.DataFrame({name: each["J"] for name, each in results.outcomes.items()})
    bins = np.linspace(table.min().min(), table.max().max(), 90)
    density = stats.chi2.pdf(bins, results.spare)
    figure, ax = plt.subplots(figsize=(7.2, 3))
    styles: list[dict] = [{"alpha": 0.4}, {"alpha": 0.6}, {"histtype": "step", "lw": 1.5}]
    for name, style in zip(table, styles, strict=True):
        ax.hist(table[name].dropna(), list(bins), density=True, label=name, **style)
    ax.plot(bins, density, color="black", linewidth=1, label="Chi-squared")
    ax.axvline(results.threshold, color="black", linestyle=":", label="Alarm")
    ax.set(xlabel="Misfit $J$", ylabel="Density")
    ax.legend(loc="upper right", ncols=2)
    normal, crude, stealthy = (_alarms(results, name) for name in table)
    caption = (
        "The distribution of the misfit with no attack, a crude one and a stealthy one. Both "
        f"attacks have a size of {results.size} deviations. On {escape(results.system.name)}, with "
        f"{results.spare:,} spare meters, the test is set to {false_alarms(results)} and gives "
        f"{normal:.1%} over {len(table):,} snapshots. It catches {crude:.1%} of the crude attacks, "
        f"and {stealthy:.1%} of the stealthy ones. The stealthy attack is drawn as an outline, so "
        "that it shows where it coincides with no attack."
    )
    curve = pd.DataFrame({"Chi-squared at": bins, "Chi-squared": density})
    data = table.assign(Alarm=results.threshold).join(curve, how="outer")
    show_figure(figure, "misfit", caption, data)


def _at_buses(results: Results, attack: str, nodes: pd.Series) -> pd.DataFrame:
    """What an attack on the first snapshot does at these buses' nodes."""
    before, after = results.outcomes["No attack"], results.outcomes[attack]
    count = len(results.system.equations.base)
    moved = np.pad(np.degrees(abs(after["angles"] - before["angles"])), (0, count))  # 0 at a slack
    found = {"moved_degree": moved[nodes], "misfit_sigma": after["each_meter"][count + nodes]}
    return pd.DataFrame({"attack": attack, "bus": nodes.index} | found)


def maps(results: Results) -> None:
    system = results.system
    node_of = pd.Series(system.equations.node_of_bus, system.net.bus.index)
    graph = nx.Graph(create_nxgraph(system.net))
    nearest = nx.bfs_tree(graph, node_of.index[node_of == results.target][0])
    graph = graph.subgraph(list(nearest)[:30])
    places, nodes = nx.kamada_kawai_layout(graph, weight=None), node_of[list(graph)]
    attacks = ["Crude attack", "Stealthy attack"]
    data = pd.concat(_at_buses(results, attack, nodes) for attack in attacks)
    labels = {
        "moved_degree": "Shift of the estimated angle (°)",
        "misfit_sigma": "Misfit of the bus's power meter (σ)",
    }
    figure, axes = plt.subplots(2, 2, figsize=(7.6, 6))
    rings = {"edgecolors": "0.3", "linewidths": np.where(nodes == results.target, 3, 1)}
    for row, (quantity, label) in zip(axes, labels.items(), strict=True):
        scale = {"vmin": 0, "vmax": 1.3 * data[quantity].max(), "cmap": "Oranges"} | rings
        for ax, attack in zip(row, attacks, strict=True):
            values = data[data.attack == attack][quantity]
            nx.draw_networkx_edges(graph, places, ax=ax, edge_color="0.5")
            drawn = nx.draw_networkx_nodes(graph, places, nodes.index, 230, values, ax=ax, **scale)
            nx.draw_networkx_labels(graph, places, font_size=7, ax=ax)
            ax.set_axis_off()
        figure.colorbar(drawn, ax=row, label=label, shrink=0.9)
    for ax, attack in zip(axes[0], attacks, strict=True):
        misfit = results.outcomes[attack]["J"][0]
        ax.set_title(f"{attack}: $J$ = {misfit:.0f}, alarm at {results.threshold:.0f}")
    caption = (
        "Maps of the buses around the target under a crude and a stealthy attack on one snapshot. "
        "The numbers are the buses' ids, and the target has a thick ring. The top row shows what "
        "the attacker gains, and the bottom row what the control room can see."
    )
    show_figure(figure, "network", caption, data)


def detectors(results: Results) -> None:
    scores, guess = results.scores, 100 * results.settings["false_alarms"]
    count = scores.model.nunique()
    figure, ax = plt.subplots(figsize=(7.6, 3.5 + count / 10))
    side_by_side(ax, scores, "size")
    ax.axhline(guess, color="0.4", linestyle=":", linewidth=1, label="A guess")
    ax.set_xlabel("Size of the attack (standard deviations of a meter's noise)")
    ax.set_ylabel(f"Caught at {false_alarms(results)} (%)")
    figure.legend(loc="outside lower center", ncols=4 if count <= len(PALETTE) else 3)
    caption = (
        "The share of stealthy attacks that each detector catches, for each size of attack. "
        "Detectors stand side by side, since their scores can coincide, and bars are 95% intervals "
        "over repeats. The residual test is the control room's own check. The projected and "
        "fidelity kernels are quantum versions of the *RBF SVM*, a classical support-vector "
        "machine."
    )
    show_figure(figure, "detectors", caption, scores.assign(guess=guess))


def _each_size(results: Results) -> dict[float, pd.DataFrame]:
    return {size: caught(rows) for size, rows in results.scores.groupby("size")}


def first_places(results: Results) -> None:
    contests = {f"Size {size:g}": scores for size, scores in _each_size(results).items()}
    note = (
        "The last two columns are what each quantum kernel adds to the classical one in the same "
        "SVM, in points, with 95% intervals."
    )
    leaders_table(contests | {"Average": caught(results.scores)}, QUANTUM, note)


def g_and_lead(results: Results) -> None:
    figure, ax = plt.subplots(figsize=(6.6, 3.1))
    for (name, rows), marker in zip(results.leads.groupby("model", sort=False), "DP", strict=False):
        ax.plot(rows.g, rows.lead, marker, color=COLOURS.get(name), label=name)
    ax.axhline(0, color="black", linewidth=1)
    ax.set(xlabel="Smallest geometric difference $g$", ylabel="Lead in area under the ROC curve")
    figure.legend(loc="outside right center")
    link = report.interval(results.agreement, log=False).within(-1, 1)
    goes = link.against(
        0, "goes with a smaller", "goes with a larger", "does not clearly go with a larger"
    )
    caption = (
        "Each quantum kernel's lead over the RBF kernel against $g$, for every seed and size. The "
        f"rank correlation within a seed is {link}, so here a larger $g$ {goes} lead."
    )
    show_figure(figure, "g_and_lead", caption, results.leads.assign(no_lead=0))


def on_average(results: Results) -> None:
    scores = caught(results.scores)
    projected, fidelity = (gain(scores, kernel) for kernel in QUANTUM)
    report.say(
        f"**Averaged over the sizes.** {report.describe_best(scores, 'caught')} The residual test "
        f"catches {report.percent_interval(scores['Residual test'])}%.\n\nAgainst the same SVM "
        f"with a classical kernel, the projected kernel differs by {projected} points, and the "
        f"fidelity kernel by {fidelity}."
    )


def _at(sizes: list[float]) -> str:
    return f"at size{'s' * (len(sizes) > 1)} {report.listed([f'{size:g}' for size in sizes])}"


def _largest(results: Results) -> tuple[float, pd.Series]:
    """The largest size of attack, and each detector's mean catch there."""
    size = results.scores["size"].max()
    return size, _each_size(results)[size].mean()


def answer(results: Results) -> None:
    sizes, (size, largest) = _each_size(results), _largest(results)
    first = {size: report.leaders(scores) for size, scores in sizes.items()}
    ahead = [size for size in sizes if report.beats(sizes[size], "RBF SVM", "Residual test")]
    wins = [size for size in sizes if set(first[size]) <= set(QUANTUM)]
    places: dict[str, list[float]] = {}
    for each, (top, *tied) in first.items():
        places.setdefault("is a tie" if tied else f"goes to *{escape(top)}*", []).append(each)
    learning = (
        "A classical learner catches stealthy attacks that the control room's check misses"
        if ahead
        else "Our standard classical learner does not clearly beat the control room's check"
    )
    kernels = (
        f"only quantum kernels hold first place {_at(wins)}"
        if wins
        else "neither quantum kernel is the clear winner at any size of attack"
    )
    lead = f"It is clearly ahead of the check {_at(ahead)}. " if ahead else ""
    standings = ", and ".join(f"{place} {_at(where)}" for place, where in places.items())
    report.show_answer(
        f"**{learning}, and {kernels}.** At size {size:g}, which moves a meter by that many times "
        f"its noise, this learner (a support-vector machine) catches {largest['RBF SVM']:.0f}% of "
        f"the attacks and the check {largest['Residual test']:.0f}%, both with "
        f"{false_alarms(results)}. {lead}Among all {len(largest)} detectors, first place "
        f"{standings}.",
        figure="detectors",
    )


def advice(results: Results) -> None:
    _, largest = _largest(results)
    report.show_advice(
        "engineer",
        "**Against an attacker who knows the grid, compare the readings with their history.** The "
        f"control room's usual check catches {largest['Residual test']:.0f}% of our largest "
        f"stealthy attacks, at {false_alarms(results)}. Flagging readings that are far from usual "
        f"catches {largest['Distance from normal']:.0f}%, a classical learner that has seen "
        f"attacks {largest['RBF SVM']:.0f}%, and the better quantum kernel "
        f"{largest[list(QUANTUM)].max():.0f}%.",
    )


@exercise
def check_meter_count(count: int, meters: Meters) -> tuple[bool, str]:
    slopes = meters.jacobian[:, [meters.nodes + 3]].toarray()
    if count != np.sum(abs(slopes) > 1e-9):
        return False, "Count the meters whose reading `stealthy` changes by more than rounding."
    return True, (
        f"The attacker needs {count} of the {len(slopes)} meters: the power meters at the bus, at "
        "its neighbours, and on the lines between them."
    )


@exercise
def check_secured_meter(results: Results) -> tuple[bool, str]:
    moved = results.changes > 1e-9
    if moved[len(results.system.equations.base) + results.target] or not moved.any():
        return False, "Forge as `stealthy` does, and then put back meter `meters.nodes + nodes`."
    return True, (
        f"The residual test now catches {_alarms(results, 'Stealthy attack'):.0%} of the attacks, "
        f"at {false_alarms(results)}. The secured meter contradicts the {moved.sum()} forged ones. "
        "That helps only where the attack would have moved it well beyond its noise."
    )


@exercise
def check_replay(attack: Callable, meters: Meters, tried: Results) -> tuple[bool, str]:
    states = np.outer(np.linspace(0.99, 1.01, 10), meters.base)
    z = meters.read(states)
    if np.allclose(attack(meters, z.copy(), states, np.full(10, 3), np.full(10, 8)), z):
        return False, "Your attack changes no reading. Try `np.roll` on `estimates`."
    catches = caught(tried.scores).mean()
    if catches.max() > 25:
        return False, (
            f"*{catches.idxmax()}* still catches {catches.max():.0f}%. Add what the meters would "
            "read in the other state, and subtract what they would read in this one."
        )
    return True, (
        f"The detectors catch {catches.min():.0f}% to {catches.max():.0f}% of these attacks, at "
        f"{false_alarms(tried)}, much as a guess would. Each forged snapshot is a usual one, so "
        "only its order in time could give it away."
    )
