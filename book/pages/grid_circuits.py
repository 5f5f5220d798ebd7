"""The figures, tables and wording of the chapter on circuits that are wired like the grid."""

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd

from gridqml import report
from gridqml.notebook import Results, exercise
from gridqml.report import Interval, about, duration, escape, interval, say, show_figure, show_table

PALETTE = {"Quantum features": "vermilion", "RBF kernel": "green", "Graph kernel": "blue"}

_SETTING = ["buses", "channels", "time"]
_MACHINES = ["Without noise", "With noise"]
_GRID = "The grid's lines"
_DEVICES = [_GRID, "With shots", "Rewired", "No couplings", "The paper's chain"]
_MISSING = Interval(np.nan, np.nan, np.nan)
_RACERS = {
    "Exact simulation": ("Exact simulation", "s", "#222222"),
    "Imitation": ("Imitation, by larger clusters", "o-", "#332288"),
    "Without noise": ("Machine without noise, by more shots", "^--", "#E69F00"),
    "With noise": ("Machine with noise, by more shots", "v-", "#D55E00"),
}


def _by_seed(scores: pd.DataFrame, learner: str, rival: str) -> pd.Series:
    """A learner's lead in accuracy. A seed with several rows counts once, by their mean."""
    table = scores.pivot_table("accuracy", "seed", "learner")
    return table[learner] - table[rival]


def _lead(scores: pd.DataFrame, learner: str, rival: str) -> Interval:
    """The one summary behind every lead that is drawn or worded."""
    return interval(_by_seed(scores, learner, rival), log=False)


def _in_setting(results: Results, machine: str) -> pd.DataFrame:
    """The fresh seeds' scores, in the setting that was chosen for this machine."""
    return results.fresh[(results.fresh[_SETTING] == results.chosen[machine]).all(axis=1)]


def _channels(count: int) -> str:
    return f"{count} channel" if count == 1 else f"{count} channels"


def _setting(n: int, channels: int, time: float) -> str:
    return f"{n} buses, {_channels(channels)} and an evolution time of {time:g}"


def _points(lead: Interval) -> str:
    size = f"{abs(lead.value):.{0 if abs(lead.value) >= 1.5 else 1}f}"
    return f"{size} percentage points"


def _accuracy(lead: Interval) -> str:
    """Words to stand between "is" and a rival."""
    less, more = (f"{_points(lead)} {way} accurate than" for way in ("less", "more"))
    return lead.against(0, less, more, "not clearly more or less accurate than")


def _standing(lead: Interval) -> str:
    """Words to follow "it", once the rival is known."""
    trails, leads = (f"{verb} by {_points(lead)}" for verb in ("trails", "leads"))
    return lead.against(0, trails, leads, "is not clearly ahead or behind")


def wiring(results: Results) -> None:
    near, used = (results.graph.subgraph(each) for each in (results.order[:20], results.main.nodes))
    places = nx.kamada_kawai_layout(near, weight=None)
    ids = dict(zip(results.grid.equations.node_of_bus, results.grid.bus_numbers, strict=True))
    wires = pd.DataFrame(
        [(ids.get(i), ids.get(j), weight) for i, j, weight in used.edges(data="weight")],
        columns=["bus", "neighbour", "coupling"],
    )
    wires["coupling"] /= wires.coupling.max()
    figure, ax = plt.subplots(figsize=(6, 3))
    labels = {node: ids.get(node, "") for node in near}
    nx.draw(near, places, ax, labels=labels, node_color="0.9", edge_color="0.8", font_size=8)
    widths = list(0.5 + 6 * wires.coupling)
    nx.draw(used, places, ax, node_color="#F4B183", edge_color="#D55E00", width=widths)
    caption = (
        f"The {len(used)} buses of **{escape(results.grid.name)}** that get a qubit, in orange, "
        "with their ids in the grid's file, which may count from 0. A thicker line is a stronger "
        "coupling."
    )
    show_figure(figure, "wiring", caption, wires)


def control_devices(results: Results) -> None:
    scores = results.scores[["device", "sees", "seed", "g", "lead", "accuracy"]]
    table = []
    for name, rows in scores.groupby("device", sort=False):
        helped, bare = (rows[rows.sees == each] for each in ("features", "readings"))
        gap = interval(100 * (helped.accuracy.to_numpy() - bare.accuracy.to_numpy()), log=False)
        table.append((name, interval(bare.g), gap, interval(bare.lead, log=False)))
    columns = ["Device", "g", "Lead, in the paper's network", "Lead, in kernels"]
    show_table(
        pd.DataFrame(table, columns=columns),
        "controls",
        "The lead of each device's features over learners that see only data, in points of "
        f"accuracy, on its own labels. There are {_setting(len(results.main.j), 1, results.time)}. "
        "Brackets are 95% intervals over seeds.",
        scores,
    )
    leads = scores.pivot_table("lead", "seed", "device", sort=False)
    rewired, uncoupled, chain = (
        interval(leads[_GRID] - leads[name], log=False).against(
            0, "smaller than", "larger than", "not clearly different from"
        )
        for name in ("Rewired", "No couplings", "The paper's chain")
    )
    say(
        "Take the last column, and compare seed by seed. The lead of the grid's device is "
        f"{rewired} the rewired one's. It is {uncoupled} the lead with no couplings, and {chain} "
        "that of the paper's chain. Each device is scored on labels of its own making, so none of "
        "this says that the grid's wiring suits the grid's data."
    )


def noise(results: Results) -> None:
    n = len(results.main.j)
    found = results.noises[n]
    say(
        f"On the simulated machine, **{escape(results.machine)}**, with {n} buses, a line's gate "
        f"scrambles its two qubits with a chance of {1 - found.gate:.1%}, routing included. A "
        f"qubit also fades by {1 - found.wait:.1%} in each step. A long evolution is harder to "
        "imitate, but it also gives these errors time to shrink the features."
    )


def _clear_leads(leads: list[Interval]) -> str:
    ahead = sum(lead.low > 0 for lead in leads)
    behind = sum(lead.high < 0 for lead in leads)
    return f"clearly ahead in {ahead or 'none'} of {len(leads)}, and behind in {behind or 'none'}"


def map_of_leads(results: Results) -> None:
    scores = results.tried
    panels = {
        "Without noise,\nover data only": ("Without noise", "Data only"),
        "Without noise,\nover cheap imitation": ("Without noise", "Cheap imitation"),
        "With noise,\nover cheap imitation": ("With noise", "Cheap imitation"),
    }
    height = 1.5 + 0.35 * scores.buses.nunique() * scores.channels.nunique()
    figure, axes = plt.subplots(1, 3, figsize=(7.6, height), sharex=True, sharey=True)
    counts = []
    for ax, (title, (learner, rival)) in zip(axes, panels.items(), strict=True):
        leads = {
            setting: _lead(rows, learner, rival) if learner in set(rows.learner) else _MISSING
            for setting, rows in scores.groupby(_SETTING)
        }
        table = pd.Series(leads).unstack()
        ax.imshow(table.map(lambda x: x.value), cmap="RdBu_r", vmin=-60, vmax=60, aspect="auto")
        for (row, column), lead in np.ndenumerate(table.to_numpy()):
            text = "" if np.isnan(lead.value) else report.number(round(lead.value))
            weight, colour = ("bold", "black") if lead.low * lead.high > 0 else ("normal", "0.45")
            ax.text(column, row, text, ha="center", va="center", weight=weight, color=colour)
        ax.set_xticks(range(table.shape[1]), [f"{time:g}" for time in table])
        ax.set_yticks(range(len(table)), [f"{n} buses, {_channels(c)}" for n, c in table.index])
        ax.set_title(title, size=9.5)
        ax.grid(False)
        counts.append([lead for lead in leads.values() if not np.isnan(lead.value)])
    figure.supxlabel("Evolution time", size=10)
    caption = (
        "How many percentage points of accuracy the quantum features gain over a classical rival, "
        f"on labels that were built for them, with {results.settings['shots']:,} shots. Each box "
        "is one setting. Red is a lead, and a bold number's 95% interval over seeds excludes "
        "zero. A blank box was not run, since noise is too slow to simulate on so many buses."
    )
    show_figure(figure, "map", caption, scores)
    over_data, quiet, noisy = counts
    say(
        "Count the settings. Against learners that see only data, which is the paper's kind of "
        f"comparison, a machine without noise is {_clear_leads(over_data)}. Against cheap "
        f"imitation it is {_clear_leads(quiet)}."
        + (f" With noise it is {_clear_leads(noisy)}." if noisy else "")
        + " Among many settings an odd one is bold by chance, and a few seeds cannot tell a lead "
        "of two points from none."
    )


def _both_ways(results: Results, machine: str) -> str:
    """How the device fares against cheap imitation, in the setting chosen for this machine."""
    rows = _in_setting(results, machine)
    quiet, *noisy = (_standing(_lead(rows, way, "Cheap imitation")) for way in results.chosen)
    if noisy == [quiet]:
        return f"it {quiet}, with noise or without"
    return f"it {quiet} without noise" + (f", and {noisy[0]} with noise" if noisy else "")


def _at_shots(results: Results) -> str:
    return (
        f"That is with {results.settings['shots']:,} measurements for each feature, and more "
        "could help the circuit."
    )


def fresh_leads(results: Results) -> None:
    rivals = ["Data only", "Sampled neighbours", "Wigner clusters", "Mean of both"]
    rivals += ["Cheap imitation", "Exact simulation"]
    table: dict[str, list] = {"Lead over": rivals}
    for machine, (n, channels, time) in results.chosen.items():
        for way in results.chosen:
            leads = [_lead(_in_setting(results, machine), way, rival) for rival in rivals]
            table[f"{n} buses, {_channels(channels)}, time {time:g}: {way.lower()}"] = leads
    caption = (
        f"The device's lead on {results.fresh.seed.nunique()} fresh seeds, in points, with "
        f"{results.settings['shots']:,} shots. The rivals have neither shots nor noise. Brackets "
        "are 95% intervals."
    )
    show_table(pd.DataFrame(table), "fresh", caption, results.fresh)
    first, second = results.chosen["Without noise"], results.chosen.get("With noise")
    text = (
        f"Without noise, the validation rows prefer {_setting(*first)}. Against cheap imitation "
        f"there, {_both_ways(results, 'Without noise')}."
    )
    if second is None:
        text += " No such device was small enough to learn with noise."
    elif second == first:
        text += " With noise, they prefer the same setting."
    else:
        text += (
            f" With noise, they prefer {_setting(*second)}. There, "
            f"{_both_ways(results, 'With noise')}."
        )
    say(text)


def _race_words(rows: pd.DataFrame, shots: int) -> str:
    """What one row of panels shows. Every number is a point on it."""
    n, (channels, time) = rows.buses.max(), rows[["channels", "time"]].iloc[0]
    largest = rows[rows.buses == n].groupby("method").last()
    points = rows[rows.effort == shots].set_index(["method", "buses"])
    exact, quiet = largest.loc["Exact simulation"], points.loc["Without noise", n]
    imitated = rows[rows.method == "Imitation"].groupby("buses").error.min()
    text = (
        f"**With {_channels(int(channels))} and a time of {time:g},** on {n} buses, the closest "
        f"imitation is out by {about(imitated[n])}%. A machine without noise is out by "
        f"{about(quiet.error)}% after {shots:,} shots, which take {duration(quiet.seconds)}. The "
        f"exact simulation takes {duration(exact.seconds)}."
    )
    if "With noise" not in points.index:
        return text
    noisy = points.loc["With noise"].error
    return (
        f"{text} With noise, on {noisy.index[-1]} buses, those shots leave an error of "
        f"{about(noisy.iloc[-1])}%, against {about(imitated[noisy.index[-1]])}% for the closest "
        "imitation."
    )


def costs(results: Results) -> None:
    table, shots = results.costs, results.settings["shots"]
    settings, n_sizes = table.groupby(["channels", "time"], sort=False), table.buses.nunique()
    size = 7.6, 1 + 2.1 * len(settings)
    figure, axes = plt.subplots(
        len(settings), n_sizes, figsize=size, sharex=True, sharey=True, squeeze=False
    )
    keys = {}
    for row, ((channels, time), rows) in zip(axes, settings, strict=True):
        row[0].set_ylabel(f"{_channels(channels)}, time {time:g}\nError of the features (%)")
        for ax, (n, panel) in zip(row, rows.groupby("buses"), strict=True):
            ax.set(title=f"{n} buses", xscale="log", ylim=(-5, 105))
            for method, line in panel.groupby("method", sort=False):
                label, marker, colour = _RACERS[method]
                (keys[label],) = ax.plot(line.seconds, line.error, marker, color=colour)
    for ax in axes[-1]:
        ax.set_xlabel("Time for one\nsnapshot (s)")
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=2)
    clusters, counts = (
        report.listed([f"{k:,}" for k in sorted(set(table.effort[table.method == method]))])
        for method in ("Imitation", "Without noise")
    )
    caption = (
        "The features' error against the time that they take, where lower and further left is "
        f"better. An error of 100% leaves nothing of them. The imitation's points are clusters of "
        f"{clusters} qubits, on one core, and the machine's are {counts} shots along each axis. "
        "Noise is simulated on up to eight buses. Each panel has one seed and 32 snapshots."
    )
    show_figure(figure, "costs", caption, table)
    exact = table[table.method == "Exact simulation"].set_index(_SETTING).seconds
    machine = table[(table.method == "Without noise") & (table.effort == shots)]
    faster = (exact < machine.set_index(_SETTING).seconds).sum()
    where = "every panel" if faster == len(exact) else f"{faster} of the {len(exact)} panels"
    say(
        "\n\n".join(_race_words(rows, shots) for _, rows in settings)
        + f"\n\nIn {where}, the exact simulation is faster than the machine's {shots:,} shots. Its "
        "time doubles with each further qubit, so a large enough machine would overtake it. That "
        "machine would still have to be more accurate than the imitations, despite its noise."
    )


def attacks(results: Results) -> None:
    scores = results.attacks
    drawn = scores[~scores.learner.isin(["Data only", "Cheap imitation"])]
    model = drawn.learner.mask(drawn.learner.isin(_DEVICES), "Quantum features")
    drawn = drawn.assign(model=model.where(model.isin(PALETTE), "Imitation"))
    order = ["RBF kernel", "Graph kernel", "Sampled neighbours", "Wigner clusters", "Mean of both"]
    sizes = drawn.set_index("learner").loc[order + _DEVICES].reset_index().groupby("size")
    figure, axes = plt.subplots(1, len(sizes), figsize=(7.4, 3.8), sharex=True, sharey=True)
    for ax, (size, rows) in zip(np.ravel(axes), sizes, strict=True):
        report.dots(ax, rows, "accuracy", "learner", log=False, summary=report.percent_interval)
        ax.set(title=f"Attacks of {size:g} times\na meter's noise", xlabel="Accuracy (%)")
    caption = (
        "Accuracy on stealthy attacks, where 50% is a guess. The top two learners see only data, "
        "the next three imitate the grid's device, and the orange ones use a quantum device. *With "
        f"shots* is the grid's device after {results.settings['shots']:,} shots. Dots are seeds, "
        "and diamonds are means with 95% intervals."
    )
    show_figure(figure, "attacks", caption, scores)
    leads = {k: _lead(scores, _GRID, k) for k in scores.learner.unique() if k != _GRID}
    show_table(
        pd.DataFrame(leads.items(), columns=["Rival", "Lead of the grid's device (points)"]),
        "attack_leads",
        "Averaged over the sizes, and paired seed by seed. *Data only* is whichever of the two "
        "kernels the validation rows prefer, and *cheap imitation* may also be an imitation.",
    )
    chain = leads["The paper's chain"]
    say(
        f"The grid's device is {_accuracy(leads['Data only'])} the better of the two learners that "
        "see only data. "
        f"Against cheap imitation it {_standing(leads['Cheap imitation'])}, and against the "
        f"paper's chain it {_standing(chain)}."
    )


def leads(results: Results) -> None:
    rivals = {"Data only": "learners that see only data", "Cheap imitation": "cheap imitation"}
    groups = {
        f"Labels built for it: {_setting(*setting)}": {
            f"{way}, over {words}": _by_seed(_in_setting(results, machine), way, rival)
            for way in results.chosen
            for rival, words in rivals.items()
        }
        for machine, setting in results.chosen.items()
    }
    groups["Stealthy attacks, with no shots or noise"] = {
        f"Over {words}": _by_seed(results.attacks, _GRID, rival)
        for rival, words in (rivals | {"No couplings": "the circuit with no wiring"}).items()
    }
    names = ["task", "comparison", "seed"]
    table = pd.concat({task: pd.concat(group) for task, group in groups.items()}, names=names)
    table = table.reset_index(name="lead").assign(model="Quantum features")
    heights = [len(group) for group in groups.values()]
    size = 7.4, 0.6 + 0.35 * len(groups) + 0.28 * sum(heights)
    figure, axes = plt.subplots(len(groups), figsize=size, sharex=True, height_ratios=heights)
    for ax, (task, rows) in zip(axes, table.groupby("task", sort=False), strict=True):
        report.dots(ax, rows, "lead", "comparison", log=False)
        ax.axvline(0, color="0.3", linestyle=":")
        ax.set_title(task, size=9.5, loc="right")
    axes[-1].set_xlabel("The circuit's lead in accuracy (percentage points)")
    caption = (
        "How much more accurate the circuit is than each rival. *Cheap imitation* is the best "
        "classical learner on the validation rows, which may run a rough model of the circuit. A "
        "*channel* is one reading at each bus. Dots are seeds, and diamonds are means with 95% "
        "intervals."
    )
    show_figure(figure, "leads", caption, table.drop(columns="model"))


def _leads_when_built(results: Results, way: str, rival: str) -> bool:
    """Whether a machine is clearly ahead in either of the settings that were repeated."""
    settings = [_in_setting(results, machine) for machine in results.chosen]
    return way in results.chosen and any(_lead(rows, way, rival).low > 0 for rows in settings)


def _headline(results: Results) -> str:
    if results.circuit_leads:
        return (
            "On stealthy attacks the circuit beats our other classical learners, but a laptop that "
            "simulates it exactly does as well."
        )
    start = "We found no use for a quantum computer here."
    if any(_leads_when_built(results, way, "Cheap imitation") for way in _MACHINES):
        return (
            f"{start} The circuit beats our cheap classical imitations only on labels built for "
            "it, and a laptop can simulate it exactly."
        )
    if any(_leads_when_built(results, way, "Data only") for way in _MACHINES):
        return (
            f"{start} On labels built for it, the circuit beats learners that see only data, but "
            "on fresh seeds it did not clearly beat cheap classical imitations of it."
        )
    return f"{start} Even on labels built for the circuit, no lead held up on fresh seeds."


def _in_words(n: int, channels: int, time: float) -> str:
    """A setting, for a reader who has not met the word "channel"."""
    readings = "one reading" if channels == 1 else f"{channels} readings"
    return f"{n} buses, with {readings} at each and an evolution time of {time:g}"


def _on_built_labels(results: Results) -> str:
    setting = results.chosen["Without noise"]
    over_data = _lead(_in_setting(results, "Without noise"), "Without noise", "Data only")
    text = (
        "First we built the labels, normal or false, to suit the circuit, and repeated a promising "
        f"setting on new random data. On {_in_words(*setting)}, the circuit without noise is "
        f"{_accuracy(over_data)} classical learners that see only the readings. Against classical "
        "imitations, which simulate a few qubits at a time, "
        f"{_both_ways(results, 'Without noise')}. {_at_shots(results)}"
    )
    if (other := results.chosen.get("With noise", setting)) == setting:
        return text
    noisy = _lead(_in_setting(results, "With noise"), "With noise", "Cheap imitation")
    return (
        f"{text} With noise, validation rows chose {_in_words(*other)}. Against cheap imitation "
        f"there, it {_standing(noisy)}."
    )


def _on_attacks(results: Results) -> str:
    """The circuit's accuracy beside a classical detector's, as words to follow "it"."""
    accuracy = results.attacks.pivot_table("accuracy", "seed", "learner").mean()
    gap = _lead(results.attacks, _GRID, "Data only").against(
        0,
        "so the circuit is clearly worse",
        "so the circuit is clearly better",
        "too close to call",
    )
    return (
        f"is right {accuracy[_GRID]:.1f}% of the time and an ordinary classical detector "
        f"{accuracy['Data only']:.1f}%, {gap}"
    )


def answer(results: Results) -> None:
    classical, unwired = (_lead(results.attacks, _GRID, k) for k in ("Data only", "No couplings"))
    report.show_answer(
        f"**{_headline(results)}**\n\n{_on_built_labels(results)}\n\nStealthy attacks on the "
        "grid's meters were not built for the circuit. At detecting them, without noise, it is "
        f"{_accuracy(classical)} a classical learner. Against the same circuit with no wiring, it "
        f"{_standing(unwired)}.",
        figure="leads",
    )
    report.show_finding(
        "Does it help to wire a circuit like the grid?",
        f"At detecting forged meter readings, such a circuit {_on_attacks(results)}.",
        quantum_wins=results.machine_leads,
    )


def advice(results: Results) -> None:
    unwired = _lead(results.attacks, _GRID, "No couplings")
    effect = unwired.against(0, "makes it better", "makes it worse", "makes no clear difference")
    headline = (
        "To detect forged meter readings, try a simulated quantum circuit that is wired like your "
        "grid"
        if results.circuit_leads
        else "Do not expect a quantum circuit to detect more forged meter readings because it is "
        "wired like your grid"
    )
    report.show_advice(
        "engineer",
        f"**{headline}.** In our test, such a circuit {_on_attacks(results)}. Removing its wiring "
        f"{effect}.",
    )
    report.show_advice(
        "researcher",
        "**Before you claim a lead for a circuit, let a classical computer imitate it a few qubits "
        "at a time, and add a real machine's noise.** We gave a circuit that is wired like a grid "
        "a sorting task that was made to suit it, and compared its accuracy with such imitations. "
        "In a setting that we picked as promising, "
        f"{_both_ways(results, 'Without noise')}. {_at_shots(results)} Look first for a real task "
        "that suits such a circuit: you can do that without a quantum computer.",
    )


@exercise
def check_conserved(sums: np.ndarray, features: np.ndarray) -> tuple[bool, str]:
    expected = features[:, :, 0].sum(axis=1)
    if np.shape(sums) != expected.shape or not np.allclose(sums, expected, atol=1e-4):
        return False, "A turn about an axis leaves that axis alone. Which one does $p$ turn about?"
    return True, (
        "A drive about $Z$ leaves $Z$ alone, and a coupling only moves it from one bus to another, "
        "much as a lossless line moves power. Over the snapshots the sum varies by "
        f"{report.about(np.std(sums))}, which is rounding."
    )


@exercise
def check_pairs(
    time: float, times: list[float], qubits: np.ndarray, pairs: np.ndarray
) -> tuple[bool, str]:
    errors = (pairs - qubits).std((1, 2, 3)) / qubits.std((1, 2, 3))
    if time != times[np.argmax(errors > 1 / 3)]:
        return False, "For each time, divide the `std` of the arrays' difference by the qubits'."
    each = [f"{error:.0%} at time {at:g}" for at, error in zip(times, errors, strict=True)]
    return True, (
        f"Their error, as a share of the features' size, is {report.listed(each)}. It grows as the "
        "two clusters become entangled."
    )


@exercise
def check_blind_start(results: Results) -> tuple[bool, str]:
    if np.count_nonzero(results.needle) != 1:
        return False, "A needle cannot feel a turn about its own axis, and $p$ turns it about $Z$."
    lead = _lead(results.attacks, _GRID, "Data only")
    return True, (
        "A needle along $Z$ does not feel $p$ until the other channels have tilted it. From that "
        f"start the grid's device is {_accuracy(lead)} the better classical learner: its lead is "
        f"{lead} points."
    )
