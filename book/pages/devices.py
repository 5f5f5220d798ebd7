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
CORRECTIONS = {"none": "As measured", "readout": "Readout corrected", "both": "Also extrapolated"}
NOISE_IS = {
    True: "an obstacle, as the paper says: it causes more error than the shots do.",
    False: "not what holds the paper's networks back: on a machine with none, both still lose to a "
    "linear fit.",
    None: "not clearly what holds the paper's networks back.",
}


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


def _name(machine: str) -> str:
    return escape(machine.removeprefix("fake_").title())


def _labels(rows: pd.DataFrame) -> pd.Series:
    return rows.machine.map(_name) + " (" + rows.family + ")"


def _means(rows: pd.DataFrame, column: str, by: str | list[str]) -> pd.Series:
    """The geometric means over the seeds, as the figures draw them."""
    return rows.groupby(by, sort=False)[column].agg(lambda samples: interval(samples).value)


def _uncorrected(results: Results) -> pd.DataFrame:
    return results.errors[results.errors.correction == "none"].dropna(subset="error")


def _noises(results: Results) -> pd.Series:
    """The hybrid's error from each machine's noise, from the quietest to the noisiest."""
    rows = _uncorrected(results).query("model == 'QCNN' and source == 'device'")
    return _means(rows, "error", "machine").sort_values()


def _fits(results: Results) -> list[float]:
    """The errors of the plane and of the quadratic."""
    rivals = results.errors.groupby("seed").first()
    return [interval(rivals[name]).value for name in ("plane", "quadratic")]


def sources_of_error(results: Results) -> None:
    plain, noises = _uncorrected(results), _noises(results)
    parts = {
        ("perfect", "model"): "The model alone",
        ("perfect", "shots"): f"{results.settings['shots']:,} shots alone",
        **{(machine, "device"): f"Noise alone, {_name(machine)}" for machine in noises.index},
        ("perfect", "all"): "In all, a perfect machine",
        (noises.index[-1], "all"): f"In all, {_name(noises.index[-1])}",
    }
    shown = pd.DataFrame(list(parts), columns=["machine", "source"]).assign(part=[*parts.values()])
    shown, (plane, quadratic) = shown.merge(plain), _fits(results)
    models, size = plain.model.unique(), (7.8, 1.1 + 0.26 * len(parts))
    figure, axes = plt.subplots(1, len(models), figsize=size, sharex=True, sharey=True)
    for ax, name in zip(axes, models, strict=True):
        report.dots(ax, shown[shown.model == name], "error", "part")
        ax.axvline(plane, color="0.3", linestyle=":", label="A linear fit's error")
        ax.axvline(quadratic, color="0.3", linestyle="--", linewidth=1, label="A quadratic's")
        ax.set_title(name)
    axes[1].set_xlabel("Error (% of the voltages' spread)")
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    caption = (
        "Each model's error, by its source and in all, with no correction. Dots are seeds, and "
        "diamonds are geometric means with 95% intervals."
    )
    for name, count in plain.groupby("model").seed.nunique().items():
        if stalled := plain.seed.nunique() - count:
            caption += f" The {name} stalled in {stalled} of the seeds, which we leave out for it."
    report.show_figure(figure, "sources", caption, plain)
    herons = noises[noises.index.isin(plain.machine[plain.family == "Heron"])]
    if len(herons) > 1:
        report.say(
            f"Among the {len(herons)} Herons alone, the hybrid's error from noise runs from "
            f"{about(herons.iloc[0])}% on {_name(herons.index[0])} to {about(herons.iloc[-1])}% "
            f"on {_name(herons.index[-1])}."
        )


def corrections(results: Results) -> None:
    errors, shots = results.errors, results.settings["shots"]
    extrapolated = errors[errors.correction == "both"]
    errors = errors[errors.machine.isin(["perfect", *extrapolated.machine])]
    keys = ["model", "machine", "source", "correction"]
    z = errors.pivot_table("z_error", "seed", keys, sort=False)
    typical = np.exp(np.log(z.clip(1e-9)).mean())
    table = [
        {
            "Task": f"{task}, {_name(machine)}",
            "Shots alone": typical[task, "perfect", "shots", "none"],
            "Noise alone": typical[task, machine, "device", "none"],
        }
        | {heading: typical[task, machine, "all", key] for key, heading in CORRECTIONS.items()}
        for task, machine in extrapolated[["model", "machine"]].drop_duplicates().to_numpy()
    ]
    caption = (
        "The root-mean-square error in ⟨Z⟩, which runs from −1 to 1, as a geometric mean over "
        f"seeds. The last three columns hold the noise and {shots:,} shots together: as measured, "
        "after the readout correction, and after the extrapolation to zero noise too."
    )
    report.show_table(pd.DataFrame(table), "corrections", caption, errors, "{:.3f}".format)
    heron = extrapolated.machine[extrapolated.family == "Heron"].iloc[0]

    def effect(task: str, name: str) -> str:
        change = interval(z[task, heron, "all", "both"] / z[task, heron, "all", "readout"])
        verb = change.against(1, "lowers", "raises", "does not clearly change")
        return f"{verb} the error of the {name} (a factor of {number(change.value)})"

    report.say(
        f"On {_name(heron)} at {shots:,} shots, extrapolation {effect('QNN', 'QNN')}, and "
        f"{effect('Quantum features', 'quantum features')}. It magnifies the shots' error, so it "
        "pays only in a row of the table whose noise is well above that."
    )


def _crossing_range(results: Results, correction: str) -> str:
    rows = results.crossings[results.crossings.correction == correction]
    shots = _means(rows[rows.model == "QCNN"], "shots", "machine").sort_values()
    return (
        f"{_count(shots.iloc[0])} shots on {_name(shots.index[0])}, and past "
        f"{_count(shots.iloc[-1])} on {_name(shots.index[-1])}"
    )


def crossings(results: Results) -> None:
    rows = results.crossings[results.crossings.model == "QCNN"]
    order = _means(rows[rows.correction == "none"], "shots", "machine").rank(ascending=False)
    rows = rows.assign(label=_labels(rows)).sort_values("machine", key=lambda each: each.map(order))
    size = 7.8, 1.1 + 0.26 * len(order)
    figure, axes = plt.subplots(1, 2, figsize=size, sharex=True, sharey=True)
    for ax, correction in zip(axes, ["none", "readout"], strict=True):
        report.dots(ax, rows[rows.correction == correction], "shots", "label", hue="family")
        ax.axvline(results.settings["shots"], color="0.3", linestyle=":")
        ax.set(title=CORRECTIONS[correction], xlabel="Shots at which noise takes over")
    caption = (
        "The number of shots at which each machine's noise costs the hybrid as much as the shots "
        "do. Dots are seeds, diamonds are geometric means with 95% intervals, and the dotted line "
        f"is {results.settings['shots']:,} shots. The data hold the other models too."
    )
    report.show_figure(figure, "crossings", caption, results.crossings)
    report.say(
        f"In the hybrid, noise outweighs the shots past {_crossing_range(results, 'none')}. With "
        f"the readout corrected, it does so past {_crossing_range(results, 'readout')}. A real "
        "machine drifts away from its correction, so do not count on the second range."
    )


def _count(many: float) -> str:
    """A number that may be astronomical."""
    if many < 1e6:
        return about(many)
    return f"{about(many / 1e6)} million" if many < 1e9 else f"about $10^{{{np.log10(many):.0f}}}$"


def _to_tie(results: Results, read_out: str = "shots") -> pd.Series:
    """For each rival, at the base load."""
    return _means(results.ties[results.ties.loading == 1], read_out, "model")


def shots_to_tie(results: Results) -> None:
    shots = results.settings["shots"]
    titles = {
        "shots": "Linear read-out",
        "geared": f"Geared, {results.gear} to 1",
        "on_residuals": "Linear, on the residuals",
    }
    long = results.ties.rename(columns=titles)
    long = long.melt(["model", "seed", "loading"], [*titles.values()], var_name="task")
    labels = "Load ÷ the base case's", "Shots to tie, for each case"
    figure = report.line_figure(long, "loading", "value", labels, panels="task")
    for ax in figure.axes:
        ax.axhline(shots, color="0.3", linestyle=":")
    caption = (
        "The shots that a perfect model on a perfect machine needs to tie with each rival, by its "
        "read-out. Bands, where they are wider than the lines, are 95% intervals over seeds. The "
        f"dotted line is {shots:,} shots."
    )
    report.show_figure(figure, "floor", caption, results.ties)
    linear, geared, on_top = (
        report.listed([f"{_count(n)} with the {escape(k).lower()}" for k, n in ties.items()])
        for ties in (_to_tie(results, read_out) for read_out in titles)
    )
    report.say(
        f"At the base load, the shots that a linear read-out needs to tie are {linear}. A geared "
        f"one needs {geared}. A linear read-out of the residuals needs {on_top}."
    )


def hours_and_money(results: Results) -> None:
    seconds, settings = results.seconds, results.settings
    table = {
        "Model": seconds.model + ", " + seconds.machine,
        "256 cases (s)": seconds.to_predict,
        "… in US dollars": seconds.to_predict * results.price_per_second,
        "Training (hours)": seconds.to_train / 3600,
        "… in millions of US dollars": seconds.to_train * results.price_per_second / 1e6,
    }
    caption = (
        f"The machine's own time at {settings['shots']:,} shots, without queues or loading, and "
        f"its cost at {settings['price_per_hour']:,g} US dollars an hour, for one fit "
        "without any tuning. That price is a round figure: set `price_per_hour` to your provider's."
    )
    report.show_table(pd.DataFrame(table), "costs", caption, seconds, formats=about)
    training = seconds.set_index(["model", "machine"]).to_train["QNN", "Heron"]
    report.say(
        f"Training the QNN once would take {report.duration(training)} of the Heron, which is "
        f"{_count(training * results.price_per_second)} US dollars."
    )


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
    table.columns = ["Qubits", "Shots alone", *CORRECTIONS.values()]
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
    quietest, noisiest = _noises(results).index[[0, -1]]
    table = [
        {
            "Model": name,
            f"Noise ÷ shots, {_name(quietest)}": found.noise_over_shots[quietest],
            f"Noise ÷ shots, {_name(noisiest)}": found.noise_over_shots[noisiest],
            f"{_name(noisiest)} ÷ perfect machine": found.over_perfect[noisiest],
            "Perfect machine ÷ plane": found.over_plane["perfect"],
        }
        for name, found in results.ratios.items()
    ]
    report.show_table(
        pd.DataFrame(table),
        "answer",
        "Ratios of errors, with 95% intervals: noise beside the shots on the hybrid's quietest and "
        "noisiest machines, what the noisiest adds in all, and what remains without noise.",
    )
    report.say(f"At {results.settings['shots']:,} shots, noise is {NOISE_IS[results.is_obstacle]}")


def _on_how_many(ratios: pd.Series) -> str:
    """On how many of the machines a ratio is clearly below 1."""
    wins = [ratio.high < 1 for ratio in ratios.drop("perfect")]
    return "every machine" if all(wins) else f"{sum(wins) or 'none'} of the machines"


def answer(results: Results) -> None:
    perfect = _uncorrected(results).query("machine == 'perfect'")
    error = _means(perfect, "error", ["model", "source"]).map(about)
    noises, on_top = _noises(results), results.ratios["Re-uploading QNN"]
    shots, plane = f"{results.settings['shots']:,}", about(_fits(results)[0])
    report.show_answer(
        f"**At {shots} shots (repeated measurements) for each case, noise is "
        f"{NOISE_IS[results.is_obstacle]}** On the 4-bus system and a perfect machine, the quantum "
        f"network (QNN) is out by {error['QNN', 'all']}% of the voltages' spread and the hybrid "
        f"(QCNN) by {error['QCNN', 'all']}%, against a linear fit's {plane}%. Even with "
        f"unlimited shots, the QNN is out by {error['QNN', 'model']}%.\n\n"
        f"In the hybrid, the shots alone cause an error of {error['QCNN', 'shots']}%. The error "
        "from noise alone depends on which IBM machine we simulate, from "
        f"{about(noises.iloc[0])}% on the one called {_name(noises.index[0])} to "
        f"{about(noises.iloc[-1])}% on {_name(noises.index[-1])}. More shots shrink the first "
        "error but not the second, so uncorrected noise becomes the larger one past "
        f"{_crossing_range(results, 'none')}.\n\n"
        f"At {shots} shots, a circuit that only corrects the linear fit (the re-uploading QNN) "
        f"clearly beats that fit on {_on_how_many(on_top.over_plane)}. On a perfect machine it is "
        f"out by {error['Re-uploading QNN', 'all']}%, and a classical quadratic fit by "
        f"{about(_fits(results)[1])}%. It clearly beats that stronger rival on "
        f"{_on_how_many(on_top.over_quadratic)}.",
        figure="sources",
    )
    word = {True: "In part", False: "No", None: "Not clearly"}[results.is_obstacle]
    report.show_finding(
        "Is hardware noise what holds the first paper's networks back?",
        f"{word}: on a machine without noise, at {shots} measurements for each case, the hybrid "
        f"network has {about(results.ratios['QCNN'].over_plane['perfect'].value)} times the error "
        "of a linear fit.",
    )


def advice(results: Results) -> None:
    linear, geared, on_top = (
        _count(_to_tie(results, each)["Quadratic"]) for each in ("shots", "geared", "on_residuals")
    )
    report.show_advice(
        "researcher",
        "**Work out how many runs of your circuit you need, before you worry about hardware "
        "noise.** Each run gives a random result, so an accurate answer is the average of many. To "
        "predict a small grid's voltages as well as a quadratic fit does, even a perfect quantum "
        f"model needs {linear} runs for each case, if each voltage is in proportion to one "
        f"qubit's average. It would need {geared} with a finer read-out on two qubits, or {on_top} "
        "if it only corrected a linear fit. A real, trained circuit may need far more.",
    )


@exercise
def check_gear(gear: float, results: Results) -> tuple[bool, str]:
    error, shots = _to_tie(results, "error")["Quadratic"], results.settings["shots"]
    needed = 6 / (np.pi * error) * (1.5 / shots) ** 0.5
    if not abs(gear - needed) <= max(1, 0.1 * needed):
        return False, "Twice the gear takes a quarter of the shots."
    slips = "would slip" if shots < 2 * needed**2 else "can still count the turns"
    return True, (
        f"The gear must be about {about(needed)} to 1. With {shots:,} shots, the first qubit "
        f"{slips}."
    )


@exercise
def check_slowdown(factor: float, results: Results) -> tuple[bool, str]:
    seconds = results.seconds.set_index(["model", "machine"]).to_predict["QNN"]
    actual = seconds["Nighthawk"] / seconds["Heron"]
    if not np.isclose(factor, actual, rtol=0.1):
        return False, "A shot is the circuit, and then a wait. One of the two is almost all of it."
    return True, (
        f"The Nighthawk takes {number(actual)} times as long as the Heron to run the QNN. That is "
        "nearly the ratio of their waits between shots, since the gates take almost no time. So a "
        "newer machine need not be a faster one."
    )


@exercise
def check_cubic(results: Results) -> tuple[bool, str]:
    shots = {degree: _to_tie(results)[name] for name, degree in results.degrees.items()}
    if not shots.keys() >= {2, 3}:
        return False, "Keep the quadratic, and add a name for a polynomial of degree 3."
    return True, (
        f"At the base load the shots to tie are {_count(shots[3])} with the cubic, which is "
        f"{about(shots[3] / shots[2])} times as many as with the quadratic. They grow as the "
        "square of the rival's accuracy."
    )
