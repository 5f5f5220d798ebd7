"""The figures, tables and wording of the chapter on stealthy attacks."""

from collections.abc import Callable

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
from pandapower.topology import create_nxgraph
from scipy import stats

from gridqml import report
from gridqml.grid import Grid, Meters
from gridqml.notebook import Results, exercise
from gridqml.report import COLOURS, about, escape, percent_interval, show_figure

from ._contests import caught, false_alarms, leaders_table

PALETTE = {
    "Residual test": "black",
    "Distance from normal": "sky",
    "Flow check": "blue",
    "RBF SVM": "green",
    "Projected kernel": "vermilion",
    "Fidelity kernel": "violet",
    "Ideal test": "grey",
}
QUANTUM = {"Projected kernel": "Projected − RBF", "Fidelity kernel": "Fidelity − RBF"}
CLASSICAL = ["Residual test", "Distance from normal", "Flow check", "RBF SVM"]
IDEAL = "Ideal test"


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
        f"attacks move a meter by up to {results.size} standard deviations of its noise. On "
        f"{escape(results.system.name)}, with "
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


def _meter_name(system: Grid, meter: int) -> str:
    equations = system.equations
    assert equations
    bus = dict(zip(equations.node_of_bus[::-1], system.net.bus.index[::-1], strict=True))
    if meter < (nodes := len(equations.base)):
        return f"voltage at bus {bus[meter]}"
    is_reactive, place = divmod(meter - nodes, nodes + len(equations.line_starts))
    power = "reactive power" if is_reactive else "active power"
    if place < nodes:
        return f"{power} at bus {bus[place]}"
    ends = equations.line_currents[[place - nodes]].indices
    return f"{power} on line {'–'.join(sorted((str(bus.get(k, 'open')) for k in ends), key=len))}"


def protected_meters(results: Results) -> None:
    rows, earlier = [], []
    for count, meters in results.sets.items():
        added = [_meter_name(results.grid, each) for each in meters if each not in earlier]
        rows.append((count, "; ".join(added) or None, results.leeway_mw[count]))
        earlier = meters
    report.show_table(
        pd.DataFrame(rows, columns=["Protected meters", "Those added", "Largest leeway (MW)"]),
        "protected_meters",
        f"The meters that are protected, of the grid's {len(results.model.usual):,}. The largest "
        f"leeway goes from {about(rows[0][2])} MW to {about(rows[-1][2])} MW. A lie of that size "
        "is no more surprising than the flow's ordinary swings.",
    )


def _unprotected(results: Results) -> pd.DataFrame:
    return results.scores[results.scores.protected == 0]


def _guarded(results: Results) -> pd.DataFrame:
    """The last attacker's trials at one size, with any number of protected meters or none."""
    scores = results.scores
    one = scores[scores.protected > 0].iloc[0]
    return scores[(scores.attack == one.attack) & (scores.mw == one.mw)]


def _best(rows: pd.DataFrame, among: list[str] = CLASSICAL) -> float:
    """The highest mean share that one of these detectors catches, as the figures draw it."""
    return caught(rows).mean()[among].max()


def _curves(results: Results, rows: pd.DataFrame, x: str, label: str, **more: str) -> plt.Figure:
    labels = label, f"Caught at {false_alarms(results)} (%)"
    figure = report.line_figure(
        rows, x, "caught", labels, **more, log=False, summary=percent_interval
    )
    for ax in figure.axes:
        ax.axhline(100 * results.settings["false_alarms"], color="0.4", linestyle=":", linewidth=1)
        ax.set_ylim(-3, 103)
    return figure


def detectors(results: Results) -> None:
    rows, mw = _unprotected(results), _guarded(results).mw.iloc[0]
    figure = _curves(results, rows, "mw", "Falsified flow (MW)", panels="attack")
    sizes = rows.mw.unique()
    figure.set_figheight(3.5 + rows.model.nunique() / 20)
    figure.axes[0].set_xscale("log")
    figure.axes[0].set_xticks(sizes, map(about, sizes))
    figure.axes[0].minorticks_off()
    caption = (
        "The share of stealthy attacks that each detector catches, against the size of the lie, "
        "for each attacker. No meter is protected. Bands are 95% intervals over repeats, and the "
        "dotted line is a guess. The residual test is the control room's own check. The projected "
        "and fidelity kernels are quantum versions of the *RBF SVM*, a classical learner. The "
        "ideal test knows the attacker's options, and shows the most that can be caught on "
        "average. Where detectors agree, one line hides the others."
    )
    show_figure(figure, "detectors", caption, results.scores)
    each = [
        f"{_best(of_one):.0f}% if the attacker chooses to {escape(str(attack).lower())}"
        for attack, of_one in rows[rows.mw == mw].groupby("attack", sort=False)
    ]
    report.say(
        f"Of the lies of {about(mw)} MW, the best of our classical detectors catches:\n\n- "
        + "\n- ".join(each)
    )


def _meters(count: int) -> str:
    return f"{count} protected meter{'s' if count > 1 else ''}"


def protection(results: Results) -> None:
    rows = _guarded(results)
    figure = _curves(results, rows, "protected", "Protected meters")
    figure.axes[0].set_xticks(rows.protected.unique())
    caption = (
        f"The share of lies of {about(rows.mw.iloc[0])} MW that each detector catches, against the "
        "number of protected meters. The attacker knows which they are. Bands are 95% intervals "
        "over repeats, and the dotted line is a guess."
    )
    show_figure(figure, "protection", caption, rows)
    most = rows[rows.protected == (count := rows.protected.max())]
    report.say(
        f"The best of our classical detectors catches {_best(rows[rows.protected == 0]):.0f}% with "
        f"no protection, and {_best(most):.0f}% with {_meters(count)}. The residual test alone "
        f"then catches {_best(most, ['Residual test']):.0f}%. The attacker can always fall back on "
        "a smaller lie."
    )


def first_places(results: Results) -> None:
    note = (
        "Each row averages over its sizes of lie, or its numbers of meters. The last two columns "
        "are what each quantum kernel adds to the classical one in the same SVM, in points, with "
        "95% intervals."
    )
    leaders_table(results.contests, QUANTUM, note)
    report.say(_on_kernels(results))


def _on_kernels(results: Results) -> str:
    if results.quantum_wins:
        return "A quantum kernel clearly beats all our classical detectors against some attacker."
    return "Neither quantum kernel clearly beats our best classical detector against any attacker."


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
        "Each quantum kernel's lead over the RBF kernel against $g$, for every seed and trial. The "
        f"rank correlation within a seed is {link}, so here a larger $g$ {goes} lead."
    )
    show_figure(figure, "g_and_lead", caption, results.leads.assign(no_lead=0))


def answer(results: Results) -> None:
    rows, guarded, count = _unprotected(results), _guarded(results), results.enough
    mw, careful = guarded.mw.iloc[0], guarded[guarded.protected == 0]
    plain = rows[(rows.attack == rows.attack.iloc[0]) & (rows.mw == mw)]
    fate = "usually gets away with" if results.gets_away else "is usually caught"
    report.show_answer(
        f"**An attacker who redistributes the loads {fate} falsifying a line's flow by "
        f"{about(mw)} MW. {_on_kernels(results)}** At "
        f"{false_alarms(results)}, the best of our classical detectors catches "
        f"{_best(careful):.0f}% of those lies, the better quantum kernel "
        f"{_best(careful, list(QUANTUM)):.0f}%, and an ideal test {_best(careful, [IDEAL]):.0f}%. "
        f"The best classical one catches {_best(plain):.0f}% if the attacker only shifts a voltage "
        f"angle, and {results.best[count]:.0f}% if the attacker must work around {_meters(count)} "
        f"on this grid of {len(results.grid.net.bus):,} buses.",
        figure="detectors",
    )
    boldest = rows[(rows.attack == careful.attack.iloc[0]) & (rows.mw == rows.mw.max())]
    report.show_finding(
        "Do quantum kernels catch an attacker who knows the grid?",
        f"When a careful attacker falsifies a line's flow by {about(rows.mw.max())} MW, a quantum "
        f"detector catches {_best(boldest, list(QUANTUM)):.0f}% of the lies, and a classical one "
        f"{_best(boldest):.0f}%.",
        quantum_wins=results.quantum_wins,
    )


def advice(results: Results) -> None:
    mw, best, count = _guarded(results).mw.iloc[0], results.best, results.enough
    quantum = "did better in some trials" if results.quantum_wins else "were no clear improvement"
    action = "compare the readings with their history"
    if results.protection_helps:
        action = f"protect well-chosen meters from tampering, and {action}"
    elif results.gets_away:
        action = "do not count on history, or on a few protected meters, to expose a small lie"
    report.show_advice(
        "engineer",
        f"**Against an attacker who knows your grid, {action}.** On a simulated grid of "
        f"{len(results.grid.net.bus):,} buses, a careful attacker falsified a line's flow by "
        f"{about(mw)} MW. At {false_alarms(results)}, history alone exposed {best[0]:.0f}% of "
        f"these lies, and with {_meters(count)} it exposed {best[count]:.0f}%. Smaller lies are "
        "harder to catch, and a larger grid can need many more meters. Quantum detectors "
        f"{quantum}.",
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
def check_busiest_lines(mine: Results, ours: Results) -> tuple[bool, str]:
    count, model = max(ours.sets), ours.model
    carried = pd.Series(abs(model.meters.read(model.meters.base[None])[0]))[model.lines]
    if set(mine.sets[count]) != set(carried.nlargest(count).index):
        return False, "Read the meters at `model.meters.base`, and take the largest flows in size."
    return True, (
        f"With {_meters(count)}, that leaves a leeway of {about(mine.leeway_mw[count])} MW, and "
        f"our choice {about(ours.leeway_mw[count])} MW. Busy lines carry much the same power one "
        "after another, so their meters partly repeat each other."
    )


@exercise
def check_replay(attack: Callable, meters: Meters, tried: Results) -> tuple[bool, str]:
    states = np.outer(np.linspace(0.99, 1.01, 10), meters.base)
    z = meters.read(states)
    if np.allclose(attack(meters, z.copy(), states, np.full(states.shape, 1e-12)), z, atol=1e-6):
        return False, "Your attack reports no other row's state. Try `np.roll` on `estimates`."
    catches = caught(_unprotected(tried)).mean()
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
