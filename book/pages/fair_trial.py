"""The figures, tables and wording of the fair trial."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.colors import BoundaryNorm, ListedColormap
from qiskit import QuantumCircuit

from gridqml import grid, report
from gridqml.notebook import Results, exercise
from gridqml.report import about, duration, escape, interval, listed, literal, number
from gridqml.trial.validity import CORRECTED, REGULATED, SOLVER

PALETTE = {
    "Mean": "grey", "Huber regression": "brown", "NN": "blue", "QNN": "vermilion", "QCNN": "green",
    "Linearised": "black", "Ridge regression": "orange", "Kernel ridge": "sky",
    "Quadratic": "olive", "Re-uploading QNN": "purple", "Quantum kernel": "violet",
}  # fmt: skip
ERROR = "Error (% of the spread)"


def _families(results: Results) -> dict[str, str]:
    """For each contender, the one that it is a copy of, or itself. Copies follow their original."""
    family = {
        each.name: each.name.removesuffix(f", {each.ablation}") for each in results.contenders
    }
    originals = list(family.values())
    return dict(sorted(family.items(), key=lambda pair: originals.index(pair[1])))


def _named(results: Results, name: str) -> str:
    twins = [each.name for each in results.contenders if each.ablation == "classical twin"]
    if name in twins:
        return f"a classical copy of the *{escape(_families(results)[name])}*"
    return f"*{escape(name)}*"


def grid_and_rows(results: Results) -> None:
    feeder, data, profiles = results.first.grid, results.first, results.profiles
    net, n = feeder.net, len(feeder.state_buses)
    beyond = results.heavier.x[:, :n].sum(axis=1) > data.train.x[:, :n].sum(axis=1).max()
    origin = "The loads are drawn at random."
    if profiles:
        origin = (
            f"The profiles give {len(profiles.times):,} times for {profiles.measured} elements. "
            f"Rows left out for an empty cell: {profiles.incomplete}."
        )
    text = (
        f"The grid **{escape(feeder.name)}** has {len(net.bus):,} buses, {len(net.load):,} loads, "
        f"{len(net.sgen):,} static generators and {len(net.storage):,} storage units. Buses "
        f"without supply, which are left out: {np.isnan(feeder.base_voltage[0]).sum()}. So a row "
        f"has {data.train.x.shape[1]:,} features and {2 * n:,} outputs. {origin} The main trial "
        f"trains on {len(data.train.x):,} rows and tests on {len(data.test.x):,}. The heavier "
        f"loads are {results.overload:g} times as large. In {np.mean(beyond):.0%} of those cases "
        "the total exceeds that of every training row."
    )
    if not feeder.equations:
        text += (
            " The grid holds something that only pandapower models, so pandapower solves it, and "
            "the linearised power flow, the mismatch and the line loadings are not available."
        )
    report.say(text)
    caption = "What stays fixed in the trial's rows, with the sum of its powers."
    report.offer(results.fixed, "fixed", caption)


def circuit_diagram(circuit: QuantumCircuit) -> None:
    caption = "The re-uploading QNN's circuit. The quantum kernel's is like it, but has no weights."
    report.show_figure(circuit.draw("mpl", fold=-1, scale=0.5), "circuit", caption)


def scores(results: Results) -> None:
    families = _families(results)
    shown = results.scores.set_index("model").loc[list(families)].reset_index()
    shown["family"] = shown.model.map(families)
    report.COLOURS.update(report.palette(shown.family))  # your own models keep theirs from here on
    size = (7.8, 1 + 0.25 * len(families))
    figure, axes = plt.subplots(1, 2, figsize=size, sharex=True, sharey=True)
    titles = {"test_error": "Test rows", "stress_error": "Heavier loads"}
    for ax, (column, title) in zip(axes, titles.items(), strict=True):
        report.dots(ax, shown, column, hue="family")
        ax.set(title=title, xlabel=ERROR)
    caption = (
        f"Every model's error, where lower is better, after {results.settings['budget']} settings "
        f"each and {results.settings['steps']:,} steps for a network. Small dots are seeds, and "
        "bars are 95% intervals. Scenarios without a solution, which reached no model: "
        f"{results.unsolved.sum():,} over all seeds, including any in which a bus has no supply."
    )
    report.show_figure(figure, "scores", caption, results.scores)


def ablations(results: Results) -> None:
    error, families, ratios = results.errors, _families(results), dict[str, dict]()
    for copy in results.contenders:
        if copy.ablation and (name := families[copy.name]) in error:
            ratio = interval(error[name] / error[copy.name])
            ratios.setdefault(name, {"Model": name})[f"÷ {copy.ablation}"] = ratio
    report.show_table(
        pd.DataFrame(ratios.values(), columns=["Model", "÷ unentangled", "÷ classical twin"]),
        "ablations",
        "Each quantum model's test error over that of its two ablations, with 95% intervals. An "
        "interval wholly below 1 means that the model beats that copy, which may also just be a "
        "weak one.",
    )


def errors(results: Results) -> None:
    names = {
        "vm_mean": "Mean (pu)",
        "vm_worst": "Typical worst (pu)",
        "va_mean": "Mean (°)",
        "va_worst": "Typical worst (°)",
        "mismatch_mva": "Mismatch (MVA)",
    }
    data = results.scores[["model", "seed", *names]]
    typical = data.groupby("model")[list(names)].median().loc[list(_families(results))]
    caption = (
        "Errors on the test rows, as medians over seeds; the data hold every seed. The grid's base "
        f"load is {number(results.first.grid.net.res_load.p_mw.sum())} MW."
    )
    table = typical.rename(columns=names).reset_index(names="Model")
    report.show_table(table, "errors", caption, data)


def violations(results: Results) -> None:
    low, high = results.settings["voltage_limits"]
    kinds = {
        "voltage": f"voltages outside {low:g} to {high:g} pu",
        "loading": "overloaded lines or transformers",
    }
    data = results.scores.filter(regex="^(model|seed)$|_(real|missed|false)$")
    totals = data.groupby("model").sum().loc[list(_families(results))]
    table, sentences = pd.DataFrame(index=totals.index), []
    for kind, words in kinds.items():
        if f"{kind}_real" not in totals:
            sentences.append(
                "Branches are not checked, because only pandapower models this grid, or its taps, "
                "lines or slack move."
            )
            continue
        real = totals[f"{kind}_real"].iloc[0]
        none = f"There are no {words}, so no model can miss one."
        sentences.append(f"Over all seeds there are {real:,} {words}." if real else none)
        for what, heading in {"missed": "missed", "false": "false alarms"}.items():
            if real or totals[f"{kind}_{what}"].any():
                table[f"{kind.capitalize()}: {heading}"] = totals[f"{kind}_{what}"]
    caption = " ".join(sentences)
    if table.empty:
        report.offer(data, "violations", f"{caption} None raises a false alarm.")
    else:
        table = table.reset_index(names="Model")
        report.show_table(table, "violations", caption, data, formats="{:,}".format)


def costs(results: Results) -> None:
    solvers = pd.DataFrame(
        {"seconds_per_case": [results.solver_seconds, results.newton_seconds]},
        [SOLVER, "… with a new Jacobian at every step"],
    )
    table = pd.concat([solvers, results.model_costs.loc[list(_families(results))]]) * [1e6, 1, 1]
    table.columns = ["Time per case (µs)", "Circuits to train once", "Circuits per case"]
    report.show_table(
        table.reset_index(names="Model"),
        "costs",
        "The cost of each model, on a batch of up to 2,048 cases. Times are the best of a few runs "
        "on a busy machine, so only large ratios mean anything.",
    )


def learning_curves(results: Results) -> None:
    curves = results.curves
    # Scenarios without a solution leave each seed's largest set a few rows short, by its own count.
    most = curves.groupby("seed").n_train.max().min()
    titles = {"clean": "Clean", "corrupted": "Corrupted", "out of range": "Heavier loads"}
    drawn = curves.assign(n_train=curves.n_train.clip(upper=most))
    dashed = set(curves[curves.side == "quantum"].model.map(literal))
    figure, axes = plt.subplots(1, 3, figsize=(7.8, 4.4), sharey=True)
    for ax, (condition, title) in zip(axes, titles.items(), strict=True):
        report.lines(ax, drawn[drawn.condition == condition], "n_train", "error")
        for line in ax.lines:
            style, marker = ("--", "s") if line.get_label() in dashed else ("-", "o")
            line.set(linestyle=style, marker=marker, markersize=3.5)
        ax.set(title=title, xlabel="Training rows", xscale="log")
        ax.set_xticks(drawn.n_train.unique(), [f"{size:,}" for size in drawn.n_train.unique()])
        ax.minorticks_off()
    axes[0].set_ylabel(ERROR)
    figure.legend(handles=list(axes[0].lines), loc="outside lower center", ncols=4)
    caption = (
        "Each model's error against the number of training rows, with the quantum models dashed. "
        f"On the right the models of the left panel are tested at {results.overload:g} times the "
        "load. The linear fit is not determined until there are more rows than independent loads, "
        "and models that start from it may share its error until then."
    )
    report.show_figure(figure, "learning_curves", caption, curves)


def _by_test(results: Results, column: str, summary: str) -> pd.DataFrame:
    """A row for each model, and a column for each test of validity that has cases."""
    tests = results.limits
    has_cases = tests.groupby("condition", sort=False).worst_pu.count() > 0
    table = tests.pivot_table(column, "model", "condition", summary)
    table = table.reindex([SOLVER, CORRECTED, *_families(results)])
    table = table.reindex(columns=has_cases.index[has_cases])
    table.loc[SOLVER] = table.loc[SOLVER].fillna(0)  # its voltages are the truth of those tests
    return table


def _as_trained(results: Results) -> pd.DataFrame:
    """The worst errors in the tests for which no model was trained again."""
    worst, tests = _by_test(results, "worst_pu", "max"), results.limits
    return worst.loc[:, ~worst.columns.isin(tests.condition[tests.retrained])]


def _thousandths(pu: float) -> str:
    if pu < 0.0995:
        return f"{1e3 * pu:.2g}"
    return f"{1e3 * pu:,.0f}" if pu < 10 else "> 9,999"


def limits(results: Results, tolerance: float) -> None:
    worst = _by_test(results, "worst_pu", "max")
    figure, ax = plt.subplots(figsize=(7.8, 1.2 + 0.19 * len(worst)))
    sns.heatmap(
        (worst / tolerance).clip(0, 99),
        norm=BoundaryNorm([0, 0.1, 1, 3, 10, 30, 100], 6),
        cmap=ListedColormap(["#4393c3", "#b3d6e8", "#fac5a8", "#ef8a62", "#c93a35", "#7d0a22"]),
        cbar=False,
        annot=worst.map(_thousandths),
        fmt="",
        annot_kws={"size": 8.5},
        linewidths=0.5,
        xticklabels=["\n".join(name.rsplit(" ", 1)) for name in worst],
        yticklabels=list(map(literal, worst.index)),
        ax=ax,
    )
    ax.axvline(len(_as_trained(results).columns), color="black", linewidth=2)
    ax.tick_params(labelsize=8, length=0, labeltop=True, labelbottom=False, labelrotation=0)
    ax.set(xlabel="", ylabel="")
    ax.grid(False)
    caption = (
        "Each model's worst error in a voltage magnitude, in thousandths of a pu, over all buses, "
        f"cases and seeds. Blue is within your tolerance of {1e3 * tolerance:g}, and red is beyond "
        "it. Right of the line, the learners were trained again for that test."
    )
    report.show_figure(figure, "limits", caption, results.limits.drop(columns="retrained"))


def _outages(lost: list[grid.Outage]) -> str:
    closing = sum(bool(each.tie_lines or each.tie_switches) for each in lost)
    dark = [each for each in lost if each.unsupplied_buses]
    text = f"Of the {len(lost)} outages tested, {closing} close a tie"
    if not dark:
        return f"{text}, and none leaves a bus without supply."
    return (
        f"{text}. Those that leave buses without supply: {len(dark)}, with up to "
        f"{max(each.unsupplied_buses for each in dark)} buses and "
        f"{number(max(each.unsupplied_mw for each in dark))} MW. No model is scored at those buses."
    )


def missed_violations(results: Results) -> None:
    missed, data = _by_test(results, "missed", "sum"), results.limits.drop(columns="retrained")
    real = data.groupby(["condition", "seed"]).real.first().groupby("condition").sum()
    real = real[missed.columns]
    table = pd.concat([real.to_frame("Real violations").T, missed]).loc[:, real > 0]
    caption = "Voltage violations that each model misses, by bus and case, over all seeds."
    if quiet := list(real.index[real == 0]):
        caption += f" There are none to miss in these tests: {listed(quiet).lower()}."
    if lost := list(results.outages):
        caption += f" {_outages(lost)}"
    if table.empty:
        report.offer(data, "missed", caption)
    else:
        report.show_table(table.reset_index(names="Model"), "missed", caption, data, number)


def _finding(results: Results) -> tuple[str, str]:
    """Which side wins: as a sentence, and as the reply to "Does a quantum model help?"."""
    if results.too_short:
        sentence = "These profiles are too short to tell: the seeds share nearly all their rows."
        return sentence, "The profiles are too short to tell"
    if results.winning_side == "quantum":
        return "On this grid a quantum model beats the best classical one.", "Yes, in simulation"
    if results.winning_side == "classical":
        return "On this grid the best classical model beats every quantum one.", "No"
    return "On this grid neither side wins.", "Not clearly"


def sides(results: Results) -> None:
    def at(name: str) -> str:
        return f"*{escape(name)}*, at {interval(results.errors[name])}%"

    first, second = map(escape, results.order[:2])
    winner = f"There is no single winner: *{first}* has"
    if results.has_winner:
        winner = f"The winner is *{first}*, with"
    upset = f" The lowest test error is that of {at(results.lowest)}."
    report.say(
        f"**{_finding(results)[0]}** The best quantum model is {at(results.best['quantum'])} of "
        f"the spread. The best classical one is {at(results.best['classical'])}. The ratio of "
        f"their errors is {results.duel}. {winner} {results.lead} times the error of the "
        f"runner-up, *{second}*.{upset * (results.lowest != results.order[0])}\n\n"
        "None of these circuits is hard to simulate, so even a win would be one for the circuit's "
        "*form*, and not yet a reason to use quantum hardware."
    )


def _under_noise(results: Results) -> tuple[pd.DataFrame, list[tuple]]:
    """The quantum models' errors beside their classical rival's, and their summary, best first."""
    noisy = results.on_backend.reset_index(drop=True)
    rival = noisy[noisy.model == results.best["classical"]].set_index(["seed", "rows"]).error
    noisy = noisy[noisy.on_backend].join(rival.rename("rival"), ["seed", "rows"])
    table = []
    for name, seeds in noisy.groupby("model"):
        samples = seeds.exact, seeds.error, seeds.error / seeds.rival
        table.append((name, seeds.rows.iloc[0], *map(interval, samples)))
    return noisy, sorted(table, key=lambda row: np.nan_to_num(row[-1].value, nan=np.inf))


def on_backend(results: Results) -> None:
    if not (backend := results.settings["backend"]):
        return
    noisy, table = _under_noise(results)
    caption = (
        f"The quantum models on **{escape(backend)}** with {results.settings['shots']:,} shots, "
        "best first. Errors are in percent of the spread."
    )
    quantum = [each.name for each in results.contenders if each.side == "quantum"]
    if wide := [name for name in quantum if name not in set(noisy.model)]:
        caption += f" Left out, with no circuit or one too wide for that: {escape(listed(wide))}."
    columns = ["Model", "Rows", "Exact", "On the machine", f"… ÷ {results.best['classical']}"]
    report.show_table(pd.DataFrame(table, columns=columns), "on_backend", caption, noisy)


def decision(results: Results) -> None:
    offers, choice = results.offers, results.choice
    outcome = "keeps the exact solver" if choice is None else f"chooses *{escape(choice)}*"
    table = offers.assign(chosen=offers.index == choice).reset_index()
    report.offer(table, "decision", f"The rule {outcome}. The data hold what it saw.")


def saved_model(results: Results) -> None:
    for name, reason in results.passed_over.items():
        report.say(f"**Note:** *{escape(name)}* is passed over. {escape(reason)}")
    report.offer_model(results.file, "best", f"The saved model is *{escape(results.saved)}*.")


def what_to_use(results: Results) -> str:
    offers, solver = results.offers, results.solver_seconds
    tolerance = results.settings["tolerance_pu"]
    rule = (
        f"stay within {tolerance:g} pu ({100 * tolerance:g}% of the voltage), miss no violation, "
        f"and be {results.settings['speed_up']:g} times as fast"
    )
    if results.choice is not None:
        seconds = offers.seconds[results.choice]
        return (
            "**Before you use a learned model, try a solver that stops after two or three "
            "iterations.** It needs no training and may well be faster, but this trial does not "
            f"time it. Of the learned models, {_named(results, results.choice)} passes in ordinary "
            f"conditions, where a model must {rule} as the exact solver. It is "
            f"{about(solver / seconds)} times as fast, which saves "
            f"{duration(1e6 * (solver - seconds))} in a million cases."
        )
    within = offers[offers.worst_pu <= tolerance]
    accurate = within[within.missed == 0]
    if len(accurate):
        why = f"The fastest accurate one takes {duration(1e6 * accurate.seconds.min())}."
    elif len(within):
        missed = f"{within.missed.min():,.0f} of {results.violations:,}"
        why = f"The best within that tolerance misses {missed} violations."
    else:
        why = f"The closest is out by {about(offers.worst_pu.min())} pu."
    return (
        f"**Keep the exact solver.** It takes {duration(1e6 * solver)} for a million cases. To "
        f"replace it, a model must {rule}. {why}"
    )


def where_it_holds(worst_pu: pd.Series, tolerance: float) -> str:
    """One model's tests, by their worst errors."""
    words = {"Test rows": "ordinary conditions", "Near the nose": "loads near collapse"}
    words[REGULATED] = "the grid with its controllers and reactive limits on"
    worst_pu = worst_pu.rename(lambda name: words.get(name, name.lower()))
    within = list(worst_pu.index[worst_pu <= tolerance])
    fails = [f"{name} ({about(error)} pu)" for name, error in worst_pu.drop(within).items()]
    parts = [f"is within the tolerance for {listed(within)}"] if within else []
    return ", and ".join(parts + ([f"fails for {listed(fails)}"] if fails else []))


def _validity(results: Results) -> str:
    judged, subject = results.choice, "That model"
    if judged is None:
        judged, subject = results.saved, "The solver holds wherever the grid's data are right. "
        subject += f"The saved model, {_named(results, judged)},"
    tests = where_it_holds(_as_trained(results).loc[judged], results.settings["tolerance_pu"])
    misled = _by_test(results, "worst_pu", "max").get("Wrong grid data")
    if misled is None:
        return f"{subject} {tests}."
    corrected = f", or by {about(misled[CORRECTED])} pu once corrected from meters at every bus"
    return (
        f"{subject} {tests}. With impedances off by up to "
        f"{results.settings['impedance_error']:.0%}, the solver is out by {about(misled[SOLVER])} "
        f"pu{corrected * pd.notna(misled[CORRECTED])}."
    )


def on_hardware(results: Results) -> str:
    name, settings = results.best["quantum"], results.settings
    circuits = results.model_costs.loc[name]
    if not circuits.circuits_per_case > 0:
        return f"*{escape(name)}* reports no count of its circuits."

    def bill(count: float) -> str:
        total = count * settings["shots"]
        shots = f"{about(total / 1e6)} million" if total >= 1e6 else f"{total:,.0f}"
        time, price = duration(count * results.circuit_seconds), count * results.circuit_price
        return f"{shots} shots and {time}, at a cost of {about(price)}"

    return (
        f"One fit of *{escape(name)}* would take {bill(circuits.circuits_to_train)}. Each case "
        f"would take {bill(circuits.circuits_per_case)}. That is at "
        f"{settings['price_per_hour']:,g} an hour in your currency, with {settings['shots']:,} "
        f"shots (runs) of each circuit at {number(1e6 * settings['shot_seconds'])} µs."
    )


def _what_stayed_fixed(fixed: pd.DataFrame) -> str:
    constant = [
        f"{count:,} {kind.removesuffix('s') if count == 1 else kind}"
        + (f" with {number(mw)} MW" if np.isfinite(mw) else "")
        for kind, count, mw in fixed.itertuples(index=False)
    ]
    if not constant:
        return "Nothing stayed fixed."
    return f"The main trial did not vary the grid's {listed(constant)}."


def answer(results: Results) -> None:
    use, duel, best = what_to_use(results), results.duel, results.best
    if REGULATED in set(results.limits.condition):
        use += (
            " Your grid's controllers or reactive limits act, so the models were also judged with "
            "those on, which slows the solver."
        )
    noise, backend = "", escape(results.settings["backend"])
    if backend and (table := _under_noise(results)[1]):
        name, *_, ratio = table[0]
        noise = f" Under the noise of {backend}, the best is *{escape(name)}*, at {ratio} times."
    loads = "its profiles" if results.profiles else "random loads"
    report.show_answer(
        f"1. {use}\n"
        f"2. **Where it holds, and where it fails.** {_validity(results)}\n"
        f"3. **Does a quantum model help? {_finding(results)[1]}.** The leading one, "
        f"*{escape(best['quantum'])}*, has {number(duel.value)} times the error of its leading "
        f"classical rival, {_named(results, best['classical'])} (95% interval: "
        f"{number(duel.low)} to {number(duel.high)}).{noise}\n"
        f"4. **On quantum hardware.** {on_hardware(results)}\n\n"
        f"This is for **{escape(results.first.grid.name)}**, with {loads}. "
        f"{_what_stayed_fixed(results.fixed)}",
        figure="limits",
    )


def advice(results: Results) -> None:
    none = "No learned model that we tried there is both accurate and fast enough to replace it. "
    against = results.duel.against(1, "is more accurate than", "is less accurate than", "ties with")
    report.show_advice(
        "engineer",
        "**Time the exact power flow solver before you train anything.** On the "
        f"**{escape(results.first.grid.name)}** grid it takes "
        f"{duration(1e6 * results.solver_seconds)} for a million cases. "
        f"{none * (results.choice is None)}The best quantum model {against} its classical rival.",
    )


def rows_and_predictions(results: Results) -> None:
    data, layout = results.first, results.first.layout
    sample = grid.evenly(len(data.test.x))
    splits = {"train": data.train, "validation": data.validation, "test": data.test.take(sample)}
    columns = layout.feature_names + layout.output_names
    rows = {
        name: pd.DataFrame(np.c_[x * layout.units, y], columns=columns)
        for name, (x, y) in (splits | {"out of range": results.heavier}).items()
    }
    caption = "The main trial's rows, with the power drawn at each bus."
    report.offer(pd.concat(rows, names=["split", "row"]).reset_index(), "dataset", caption)
    voltages = {
        name: pd.DataFrame(y, columns=layout.output_names)
        for name, y in results.predictions.items()
    }
    predicted = pd.concat(voltages, names=["model", "row"]).reset_index()
    if results.profiles:
        times = pd.Series(data.test_times[sample]).astype(str)
        predicted.insert(2, "time", times[predicted.row].to_numpy())
    report.offer(predicted, "predictions", "Every model's predictions for those test rows.")


def _first_seed(mine: Results, other: Results) -> str:
    return f"{number(mine.test_error)}% of the spread, against {number(other.test_error)}%"


@exercise
def check_linear_start(mine: Results, original: Results) -> tuple[bool, str]:
    if mine.contender.on_plane:
        return False, "Your copy still starts from the linear fit. Switch `on_plane` off."
    if mine.contender.layers is not original.contender.layers:
        return False, "That is another kind of model. Keep the layers of `NN`."
    return True, (
        f"On the whole map its error is {_first_seed(mine, original)} on the residuals. That is "
        f"{about(mine.test_error / original.test_error)} times as large, on one seed."
    )


@exercise
def check_ends(count: int, results: Results) -> tuple[bool, str]:
    ranges = {
        each.name: [value for _, value in each.settings(results.settings["budget"])]
        for each in results.contenders
    }
    fits = results.scores.dropna(subset="knob")
    at_an_end = fits.model[
        [fit.knob in (ranges[fit.model][0], ranges[fit.model][-1]) for fit in fits.itertuples()]
    ]
    if count != len(at_an_end):
        return False, "Leave out the rows with no `knob`. The ends are at 0 and at `budget` − 1."
    text = f"An end was chosen in {count} of {len(fits)} fits"
    if not count:
        return True, f"{text}, so the ranges look wide enough."
    return True, (
        f"{text}. *{escape(at_an_end.mode()[0])}* chose one in {at_an_end.value_counts().max()} "
        "of the seeds. If a leading model does so in most, widen its `knob`, and its rival's too."
    )


@exercise
def check_circuit(mine: Results, linear: Results) -> tuple[bool, str]:
    entry = mine.contender
    if not (entry.on_plane and entry.components == 4):
        return False, "Set `on_plane` and `components`, so that it learns what the plane leaves."
    if not entry.holds_circuit(4):
        return False, "Your contender holds no circuit. Give one to `learn.CircuitRegressor`."
    return True, (
        f"Its error is {_first_seed(mine, linear)} for the linear fit alone. One seed settles "
        "nothing: to compare it fairly, put it into `mine` and hold the trial again."
    )
