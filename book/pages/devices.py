"""The figures, tables and wording of the chapter on quantum devices."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.colors import LogNorm

from gridqml import report
from gridqml.notebook import Results, exercise
from gridqml.quantum import Device, measured_qubits
from gridqml.report import about, escape, interval, number

PALETTE = {
    "QNN": "vermilion", "QCNN": "green", "Re-uploading QNN": "purple",
    "Quantum features": "vermilion", "Plane": "orange", "Quadratic": "olive", "Solver": "black",
    "Eagle": "brown", "Heron": "sky", "Nighthawk": "violet",
}  # fmt: skip


def _pair_errors(device: Device) -> dict[tuple[int, int], float]:
    """The error of the gate on each coupled pair of qubits."""
    target = device.backend.target
    gates = [target[name] for name in ("ecr", "cz", "cx") if name in target]
    return {pair: calibration.error for gate in gates for pair, calibration in gate.items()}


def calibrations(machines: dict[str, Device]) -> None:
    def row(family: str, device: Device) -> dict[str, object]:
        backend = device.backend
        readings = [reading.error for reading in backend.target["measure"].values()]
        return {
            "Machine": f"{family} ({backend.name})",
            "Qubits": backend.num_qubits,
            "Calibrated": str(backend.properties().last_update_date.date()),
            "Two-qubit error (%)": 100 * np.median(list(_pair_errors(device).values())),
            "Reading error (%)": 100 * np.median(readings),
            "Wait (µs)": 1e6 * backend.configuration().default_rep_delay,
        }

    report.show_table(
        pd.DataFrame([row(*each) for each in machines.items()]),
        "machines",
        "The machines, with their median errors. After each shot a machine waits for its qubits to "
        "return to 0, and that wait takes far longer than any of our circuits.",
    )


def chip_maps(results: Results) -> None:
    figure, axes = plt.subplots(1, len(results.machines), figsize=(7.8, 3.1))
    couplings = []
    for ax, (family, device) in zip(np.ravel(axes), results.machines.items(), strict=True):
        xy, errors = np.array(device.backend.configuration().coords) * [1, -1], _pair_errors(device)
        used = measured_qubits(results.placed[family])
        wires = LineCollection(xy[np.array([*errors])], norm=LogNorm(0.1, 10), cmap="YlOrRd")
        wires.set(array=100 * np.array([*errors.values()]), linewidth=2.5)
        ax.add_collection(wires)
        ax.scatter(*xy.T, s=7, color="0.45", zorder=2)
        ax.scatter(*xy[used].T, s=42, color="black", edgecolors="white", zorder=3)
        ax.set(title=family, aspect="equal")
        ax.set_axis_off()
        couplings += [(family, *pair, error, {*pair} <= {*used}) for pair, error in errors.items()]
    label = "Two-qubit error (%)"
    figure.colorbar(wires, ax=axes, label=label, format="%g", shrink=0.8, extend="max")
    routing = "Its chain of CNOTs fits along neighbours, so routing adds no gate."
    if results.added_gates > 0:
        routing = f"Routing adds up to {results.added_gates} two-qubit gates."
    report.show_figure(
        figure,
        "maps",
        "Each machine's qubits and couplings, with the six that the paper's circuit gets in black. "
        + routing,
        pd.DataFrame(couplings, columns=["machine", "qubit", "neighbour", "error", "used"]),
    )


def sources_of_error(results: Results) -> None:
    parts = {"model": "The model alone", "shots": f"{results.settings['shots']:,} shots alone"}
    parts |= {"device": "{}'s noise alone", "all": "In all, {} machine"}
    plain = results.errors[results.errors.correction == "none"].dropna()
    plain = plain.assign(part=[parts[row.source].format(row.machine) for row in plain.itertuples()])
    plain = pd.concat(plain[plain.source == source] for source in parts)
    rivals, models = plain.groupby("seed").first(), plain.groupby("model", sort=False)
    figure, axes = plt.subplots(1, len(models), figsize=(7.8, 3.2), sharex=True, sharey=True)
    for ax, (name, errors) in zip(axes, models, strict=True):
        report.dots(ax, errors, "error", "part")
        ax.axvline(interval(rivals.plane).value, color="0.3", linestyle=":")
        ax.axvline(interval(rivals.quadratic).value, color="0.3", linestyle="--", linewidth=1)
        ax.set_title(name)
    axes[1].set_xlabel("Error (% of the voltages' spread)")
    caption = (
        "Each model's error, by its source and in all, with no correction. Dots are seeds, and "
        "diamonds are means with 95% intervals. The dotted line is a linear fit's error, and the "
        "dashed one a quadratic's."
    )
    report.show_figure(figure, "sources", caption, plain)


def corrections(results: Results) -> None:
    errors, shots = results.errors, results.settings["shots"]
    keys = ["model", "machine", "source", "correction"]
    z = errors.pivot_table("z_error", "seed", keys, sort=False)
    typical = np.exp(np.log(z.clip(1e-9)).mean())
    headings = {
        f"{source_name}{correction_name}": (source, correction)
        for source, source_name in {"device": "Noise", "all": "Both"}.items()
        for correction, correction_name in {"none": "", "readout": ", R", "both": ", R + Z"}.items()
    }
    table = [
        {"Task": f"{task}, {family}", "Shots alone": typical[task, "perfect", "shots", "none"]}
        | {heading: typical[task, family, *key] for heading, key in headings.items()}
        for task, family in errors[errors.source == "device"][keys[:2]].drop_duplicates().to_numpy()
    ]
    caption = (
        "The root-mean-square error in ⟨Z⟩, which runs from −1 to 1, as a mean over seeds. *Noise* "
        f"is the machine's alone, and *both* adds {shots:,} shots. R is the readout correction, "
        "and Z the extrapolation to zero noise."
    )
    report.show_table(pd.DataFrame(table), "corrections", caption, errors, "{:.3f}".format)

    def effect(task: str, name: str) -> str:
        change = interval(z[task, "Heron", "all", "both"] / z[task, "Heron", "all", "readout"])
        verb = change.against(1, "lowers", "raises", "does not clearly change")
        return f"{verb} the error of the {name} (a factor of {number(change.value)})"

    report.say(
        f"On the Heron at {shots:,} shots, extrapolation {effect('QNN', 'QNN')}, and "
        f"{effect('Quantum features', 'quantum features')}. It pays only where the device's error "
        "is larger than the sampling error that it magnifies."
    )


def _count(shots: float) -> str:
    """A number of shots that may be astronomical."""
    if shots < 1e6:
        return about(shots)
    return (
        f"{about(shots / 1e6)} million" if shots < 1e9 else f"about $10^{{{np.log10(shots):.0f}}}$"
    )


def shots_to_tie(results: Results) -> None:
    shots = results.settings["shots"]
    titles = {
        "shots": "Predicting the voltages",
        "on_residuals": "Predicting the plane's residuals",
    }
    long = results.ties.rename(columns=titles).melt(["model", "seed", "loading"], var_name="task")
    labels = "Load, as a multiple of the base case", "Shots to tie, for each case"
    figure = report.line_figure(long, "loading", "value", labels, panels="task")
    for ax in figure.axes:
        ax.axhline(shots, color="0.3", linestyle=":")
    caption = (
        "The shots that a perfect model on a perfect machine needs to tie with each rival. Bands "
        f"are 95% intervals over seeds, and the dotted line is {shots:,} shots."
    )
    report.show_figure(figure, "floor", caption, results.ties)
    ties = [f"{_count(n)} with the {escape(name).lower()}" for name, n in results.to_tie.items()]
    report.say(
        f"At the base load, the shots that each case needs to tie are {report.listed(ties)}."
    )


def hours_and_money(results: Results) -> None:
    seconds, settings = results.seconds, results.settings
    table = {
        "Model": seconds.model + ", " + seconds.machine,
        "256 cases (s)": seconds.to_predict,
        "… cost": seconds.to_predict * results.price_per_second,
        "Training (hours)": seconds.to_train / 3600,
        "… cost ": seconds.to_train * results.price_per_second,
    }
    caption = (
        f"The machine's own time at {settings['shots']:,} shots, without queues or loading, and "
        f"its cost at {settings['price_per_hour']:,g} an hour in your currency, for one fit "
        "without any tuning. That price is a round figure: set `price_per_hour` to your provider's."
    )
    report.show_table(pd.DataFrame(table), "costs", caption, seconds, formats=about)


def your_machine(results: Results) -> None:
    machine = f"**{escape(results.settings['backend'])}**"
    if results.summary.empty:
        return report.say(f"{machine} has too few qubits for any of the tasks.")
    how = (
        "simulated from its calibration" if results.is_local else "as measured on the real machine"
    )
    caption = (
        f"The error in ⟨Z⟩ on {machine}, {how}, for {results.settings['device_rows']} rows of each "
        f"task. On a real machine this needs a budget of {results.allowance:,} s."
    )
    if results.too_wide:
        caption += f" It has too few qubits for the {report.listed(results.too_wide)}."
    table = results.summary.assign(qubits=[", ".join(map(str, q)) for q in results.summary.qubits])
    table.columns = ["Qubits", "Shots alone", "Measured", "With R", "With R + Z"]
    report.show_table(table.reset_index(names="Task"), "your_machine", caption)
    listing = [
        (task, circuit, row, f"0b{bits}", count)
        for task, batches in results.counts.items()
        for circuit, rows in zip(["usual", "triple noise", "zeros", "ones"], batches, strict=True)
        for row, counts in enumerate(rows)
        for bits, count in counts.items()
    ]
    data = pd.DataFrame(listing, columns=["task", "circuit", "row", "outcome", "count"])
    return report.offer(data, "counts", "Every count behind that table.")


def ratios(results: Results) -> None:
    headings = {
        "noise_over_shots": "Noise ÷ shots",
        "heron_over_perfect": "Heron ÷ perfect machine",
        "perfect_over_plane": "Perfect machine ÷ plane",
    }
    table = [
        {"Model": name} | {heading: found[key] for key, heading in headings.items()}
        for name, found in results.ratios.items()
    ]
    report.show_table(
        pd.DataFrame(table),
        "answer",
        "Ratios of errors, with 95% intervals: the Heron's noise beside the shots, what that noise "
        "adds in all, and what remains without it.",
    )


def _percent(ratio: report.Interval) -> str:
    return f"{about(100 * ratio.value)}%"


def answer(results: Results) -> None:
    finding = {
        True: "Noise is an obstacle, as the paper says: here it exceeds the error of the shots.",
        False: "Noise is not what holds the paper's networks back: on a machine with none, both "
        "still lose to a linear fit.",
        None: "Noise is not clearly what holds the paper's networks back.",
    }[results.is_obstacle]
    qnn, qcnn, on_top = (results.ratios[name] for name in ("QNN", "QCNN", "Re-uploading QNN"))
    beats = "does beat" if on_top["heron_over_plane"].value < 1 else "does not beat"
    training = results.seconds.set_index(["model", "machine"]).to_train["QNN", "Heron"]
    report.show_answer(
        f"**{finding}** On the 4-bus system, with a perfect machine and "
        f"{results.settings['shots']:,} shots (repeated measurements), the quantum network (QNN) "
        f"has {about(qnn['perfect_over_plane'].value)} times a linear fit's error, and the hybrid "
        f"(QCNN) {about(qcnn['perfect_over_plane'].value)} times. In the hybrid, the error from "
        f"the noise of IBM's Heron machine is {_percent(qcnn['noise_over_shots'])} of that from "
        f"the shots, and on the noisiest of our machines it is "
        f"{_percent(qcnn['noisiest_over_shots'])}. A circuit that only corrects the linear fit "
        f"(the re-uploading QNN) {beats} that fit on the Heron, and has "
        f"{about(on_top['heron_over_quadratic'].value)} times a quadratic's error. Training the "
        f"QNN would take {report.duration(training)} of that machine.",
        figure="sources",
    )


def advice(results: Results) -> None:
    report.show_advice(
        "researcher",
        "**Work out how many measurements your accuracy needs, before you worry about hardware "
        "noise.** Even a perfect quantum model that predicts whole voltages needs about "
        f"{about(results.to_tie['Quadratic'])} for each load case, to tie with a quadratic fit. In "
        "the first paper's hybrid network, the error from the noise of IBM's Heron processor is "
        f"{_percent(results.ratios['QCNN']['noise_over_shots'])} of that from taking only "
        f"{results.settings['shots']:,} measurements. So give a circuit only the small correction "
        "that a classical model leaves, or a task that needs little precision.",
    )


@exercise
def check_crossing(shots: float, results: Results) -> tuple[bool, str]:
    equal = results.settings["shots"] / results.ratios["QCNN"]["noise_over_shots"].value ** 2
    if not np.isclose(shots, equal, rtol=0.1, equal_nan=True):
        return False, "The noise stays as it is, and the shots' error falls as one over their root."
    return True, (
        f"The two are equal at about {about(equal)} shots. Past that, more shots gain little "
        "without a correction."
    )


@exercise
def check_slowdown(factor: float, results: Results) -> tuple[bool, str]:
    seconds = results.seconds.set_index(["model", "machine"]).to_predict["QNN"]
    actual = seconds["Nighthawk"] / seconds["Heron"]
    if not np.isclose(factor, actual, rtol=0.1):
        return False, "A shot is the circuit, and then a wait. One of the two is almost all of it."
    return True, (
        f"For the QNN it takes {number(actual)} times as long. That is its wait between shots: the "
        "gates are a tiny part of the time on either machine."
    )


@exercise
def check_cubic(results: Results) -> tuple[bool, str]:
    shots = {degree: results.to_tie[name] for name, degree in results.degrees.items()}
    if not shots.keys() >= {2, 3}:
        return False, "Keep the quadratic, and add a name for a polynomial of degree 3."
    return True, (
        f"At the base load the shots to tie are {_count(shots[3])} with the cubic, which is "
        f"{about(shots[3] / shots[2])} times as many as with the quadratic. They grow as the "
        "square of the rival's accuracy."
    )
