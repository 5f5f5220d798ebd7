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
from gridqml.trial.validity import (
    CORRECTED,
    ORDINARY,
    REFITTED,
    REGULATED,
    SOLVER,
    WRONG_IMPEDANCES,
    WRONG_TAP,
)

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


def _originals(results: Results) -> list[str]:
    return [each.name for each in results.contenders if not each.ablation]


def _named(results: Results, name: str) -> str:
    if name in [each.name for each in results.contenders if each.ablation == "classical twin"]:
        return f"a classical copy of the *{escape(_families(results)[name])}*"
    return f"*{escape(name)}*"


def grid_and_rows(results: Results) -> None:
    feeder, data, profiles = results.first.grid, results.first, results.profiles
    net, n = feeder.net, len(feeder.state_buses)
    origin = "The loads are drawn at random."
    if profiles:
        origin = f"The profiles give {len(profiles.times):,} times for {profiles.measured} "
        origin += f"elements. Rows left out for an empty cell: {profiles.incomplete}."
    text = (
        f"The grid **{escape(feeder.name)}** has {len(net.bus):,} buses, {len(net.load):,} loads, "
        f"{len(net.sgen):,} static generators and {len(net.storage):,} storage units. Buses "
        f"without supply, which are left out: {np.isnan(feeder.base_voltage[0]).sum()}. So a row "
        f"has {data.train.x.shape[1]:,} features and {2 * n:,} outputs. {origin} The main trial "
        f"trains on {len(data.train.x):,} rows and tests on {len(data.test.x):,}. The heavier "
        f"loads are {results.overload:g} times as large."
    )
    if not feeder.equations:
        text += " Only pandapower models this grid, so some rivals and checks are left out."
    report.say(text)
    caption = "What stays fixed in the trial's rows, with the sum of its powers."
    report.offer(results.fixed, "fixed", caption)


def circuit_diagram(circuit: QuantumCircuit) -> None:
    caption = "The re-uploading QNN's circuit. The quantum kernel's is shorter, with no weights."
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
    table = pd.DataFrame(ratios.values(), columns=["Model", "÷ unentangled", "÷ classical twin"])
    caption = (
        "Each quantum model's test error over that of its two ablations, with 95% intervals. An "
        "interval wholly below 1 means that the model beats that copy, which may just be weak."
    )
    report.show_table(table, "ablations", caption)
    if twin := ratios.get(best := results.best["quantum"], {}).get("÷ classical twin"):
        reply = twin.against(1, "It does here", "No, it does harm", "Not measurably")
        report.say(
            f"**{reply}.** The best quantum model, *{escape(best)}*, has {twin} times the error "
            "of its classical twin."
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
    typical = data.groupby("model")[list(names)].median().loc[_originals(results)]
    caption = (
        "Errors on the test rows, as medians over seeds; the data hold every seed. The grid's base "
        f"load is {number(results.first.grid.net.res_load.p_mw.sum())} MW."
    )
    table = typical.rename(columns=names).reset_index(names="Model")
    report.show_table(table, "errors", caption, data)


def violations(results: Results) -> None:
    low, high = results.settings["voltage_limits"]
    kinds = {"voltage": f"Voltages outside {low:g} to {high:g} pu", "loading": "Overloads"}
    data = results.scores.filter(regex="^(model|seed)$|_(real|missed|false)$")
    totals = data.groupby("model").sum().loc[_originals(results)]
    table, caption = pd.DataFrame(index=totals.index), "Violations over all seeds."
    for kind, words in kinds.items():
        if f"{kind}_real" not in totals:
            caption += " Overloads are not checked if taps, lines or the slack move."
            continue
        real = totals[f"{kind}_real"].max()
        caption += f" {words}: {real:,}." if real else f" {words}: none."
        for what, heading in {"missed": "missed", "false": "false alarms"}.items():
            if real or totals[f"{kind}_{what}"].any():
                table[f"{kind.capitalize()}: {heading}"] = totals[f"{kind}_{what}"]
    if table.empty:
        report.offer(data, "violations", f"{caption} No model raises a false alarm.")
    else:
        table = table.reset_index(names="Model")
        report.show_table(table, "violations", caption, data, formats="{:,}".format)


def costs(results: Results) -> None:
    names = {
        "model": "Model", "seconds_per_case": "Time per case (µs)", "set_up": "Set-up (s)",
        "circuits_to_train": "Circuits to train once", "circuits_per_case": "Circuits per case",
    }  # fmt: skip
    data = results.times.reset_index()
    table = data.loc[data.is_solver | data.model.isin(_originals(results)), list(names)]
    table["seconds_per_case"] *= 1e6
    caption = (
        "The cost of each method, in the processor's time on a large batch. Times drift from run "
        "to run, so only large ratios mean anything."
    )
    report.show_table(table.rename(columns=names), "costs", caption, data[list(names)])


def learning_curves(results: Results) -> None:
    curves = results.curves
    # Scenarios without a solution leave each seed's largest set a few rows short, by its own count.
    most = curves.groupby("seed").n_train.max().min()
    titles = {"clean": "Clean", "corrupted": "Corrupted", "out of range": "Heavier loads"}
    drawn = curves.assign(
        n_train=curves.n_train.clip(upper=most), rows=curves.condition.map(titles)
    )
    figure = report.line_figure(drawn, "n_train", "error", ("Training rows", ERROR), "rows")
    figure.set_figheight(4.4)
    dashed = set(curves[curves.side == "quantum"].model.map(literal))
    for line in figure.findobj(lambda each: each.get_label() in dashed):
        plt.setp(line, linestyle="--", marker="s")
    for ax in figure.axes:
        ax.set_xscale("log")
        ax.set_xticks(drawn.n_train.unique(), [f"{size:,}" for size in drawn.n_train.unique()])
        ax.minorticks_off()
    caption = (
        "Each model's error against the number of training rows, with the quantum models dashed. "
        "Of their twins, only the kernel's is drawn. Heavier loads are "
        f"{results.overload:g} times the usual ones. With fewer rows than inputs the linear fit is "
        "poor, and so is the head start that it gives."
    )
    report.show_figure(figure, "learning_curves", caption, curves)
    clean = drawn[drawn.condition == "clean"].groupby(["side", "n_train", "model"]).error
    lowest = clean.agg(lambda seeds: interval(seeds).value).groupby(["side", "n_train"]).min()
    ratios = lowest["quantum"] / lowest["classical"]
    report.say(
        f"With {listed([f'{size:,}' for size in ratios.index])} clean rows, the best quantum model "
        f"here has {listed([*map(about, ratios)])} times the error of the best classical one."
    )


def _worst(tests: pd.DataFrame) -> pd.DataFrame:
    """The worst error over all seeds: a row for each method, and a column for each test."""
    return tests.pivot_table("worst_pu", "model", "condition", "max", sort=False)


def _thousandths(pu: float) -> str:
    if 0 < pu < 1e-6 or pu >= 10:
        return "> 9,999" if pu >= 10 else "< 0.001"
    return f"{1e3 * pu:.2g}" if pu < 0.0995 else f"{1e3 * pu:,.0f}"


def limits(results: Results, tolerance: float) -> None:
    tests = results.limits
    methods = [*results.solver_times.model.unique(), REFITTED, CORRECTED, *_originals(results)]
    worst = _worst(tests).reindex(methods).dropna(how="all")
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
    ax.axvline(
        worst.columns.isin(tests.condition[~tests.retrained]).sum(), color="black", linewidth=2
    )
    ax.tick_params(labelsize=8, length=0, labeltop=True, labelbottom=False, labelrotation=0)
    ax.set(xlabel="", ylabel="")
    ax.grid(False)
    caption = (
        "Each method's worst error in a voltage magnitude, in thousandths of a pu, over all buses, "
        f"cases and seeds. Blue is within your tolerance of {1e3 * tolerance:g}, and red is beyond "
        "it. Right of the line, the learners were trained again for that test."
    )
    report.show_figure(figure, "limits", caption, tests.drop(columns="retrained"))
    if dark := sum(bool(each.unsupplied_buses) for each in results.outages):
        report.say(
            f"Outages that leave buses without supply: {dark} of the {len(results.outages)} "
            "tested. No method is scored at those buses."
        )


def wrong_data(results: Results) -> None:
    data = pd.concat([results.limits.drop(columns="retrained"), results.wrong_tap])
    data = data[data.condition.isin([WRONG_IMPEDANCES, WRONG_TAP])]
    worst = _worst(data).reindex(columns=[WRONG_IMPEDANCES, WRONG_TAP])
    table = worst.reindex([SOLVER, REFITTED, CORRECTED]).dropna(how="all")
    caption = "The worst error in a magnitude, in pu, over all buses, cases and seeds."
    if REFITTED not in table.index:
        caption += " This grid is too large, or switches too often, for refitting."
    headed = table.set_axis(["Wrong impedances", "… and a wrong tap"], axis=1)
    report.show_table(headed.reset_index(names="Method"), "wrong_data", caption, data)
    if worst.notna().any().all():
        first, second = (f"*{escape(worst[each].idxmin())}*" for each in worst)
        report.say(
            f"With wrong impedances, {first} does best of all methods. With a wrong tap too, "
            f"{second} does best of the solvers."
        )


def _finding(results: Results) -> tuple[str, str]:
    """Which side wins: as a sentence, and as the reply to "Does a quantum model help?"."""
    if results.too_short:
        sentence = "These profiles are too short to tell: the seeds share nearly all their rows."
        return sentence, "The profiles are too short to tell"
    if results.winning_side == "quantum":
        return "On this grid a quantum model beats the best classical one.", "Yes, in simulation"
    if results.winning_side == "classical":
        return "On this grid the best classical model beats every quantum one.", "No"
    return "On this grid neither side wins.", "Not measurably"


def sides(results: Results) -> None:
    def at(name: str) -> str:
        return f"{_named(results, name)}, at {number(interval(results.errors[name]).value)}%"

    upset = f" The lowest test error is that of {at(results.lowest)}."
    report.say(
        f"**{_finding(results)[0]}** The best quantum model is {at(results.best['quantum'])} of "
        f"the spread. The best classical one is {at(results.best['classical'])}. The ratio of "
        f"their errors is {results.duel}.{upset * (results.lowest not in results.best.values())}"
        "\n\nNone of these circuits is hard to simulate, so even a win would be one for the "
        "circuit's *form*, and not yet a reason to use quantum hardware."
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
    offers = results.offers.assign(chosen=results.offers.index == results.choice)
    table = offers.loc[offers.accurate, ["worst_pu", "seconds"]].reset_index()
    table.columns = ["Method", "Worst error (pu)", "Time in all (s)"]
    caption = (
        f"The methods that are accurate enough, on {results.settings['n_cases']:,} cases. The rule "
        f"chooses *{escape(results.choice)}*. The data hold the other methods too."
    )
    report.show_table(table, "decision", caption, offers.reset_index())


def saved_model(results: Results) -> None:
    for name, reason in results.passed_over.items():
        report.say(f"**Note:** *{escape(name)}* is passed over. {escape(reason)}")
    report.offer_model(results.file, "best", f"The saved model is *{escape(results.saved)}*.")


def _early(offers: pd.DataFrame) -> str | None:
    """The fastest accurate solver that stops early."""
    among = offers[offers.accurate & offers.is_solver].drop(SOLVER)
    return among.seconds.idxmin() if len(among) else None


def what_to_use(results: Results) -> str:
    offers, choice, model = results.offers, results.choice, results.leading
    took, tolerance = offers.seconds.map(duration), results.settings["tolerance_pu"]
    text = f"For {results.settings['n_cases']:,} cases our exact solver takes {took[SOLVER]}. "
    if early := _early(offers):
        text += f"The *{escape(early.lower())}* takes {took[early]}, and needs no training. "
    if model:
        text += (
            "Of the models that meet your tolerance with a margin, the leading one for speed is "
            f"{_named(results, model)}. It takes {took[model]} with its set-up."
        )
    else:
        text += f"No model stays within a quarter of your tolerance of {tolerance:g} pu."
    if choice == SOLVER:
        why = " No saving is large enough to be worth a change." * bool(early or model)
        return f"**Keep the exact solver.** {text}{why}"
    lead = "Use a model, for ordinary cases only" if choice == model else "Stop the solver early"
    return f"**{lead}.** {text} Set your alarms {tolerance:g} pu inside the voltage band."


def where_it_holds(worst_pu: pd.Series, tolerance: float) -> str:
    """One method's tests, by their worst errors."""
    words = {ORDINARY: "ordinary conditions", "Near the nose": "loads near collapse"}
    words[REGULATED] = "the grid with its controllers and reactive limits on"
    holds = worst_pu.rename(lambda name: words.get(name, name.lower())) <= tolerance
    if holds.all() or not holds.any():
        return f"{'holds' if holds.all() else 'fails'} in every test left of the figure's line"
    return (
        f"holds for {listed([*holds.index[holds]])}. It fails for {listed([*holds.index[~holds]])}"
    )


def _validity(results: Results) -> str:
    tests, tolerance = results.limits, results.settings["tolerance_pu"]
    as_trained, text = _worst(tests[~tests.retrained]), ""
    if early := _early(results.offers):
        text += (
            f"The *{escape(early.lower())}* {where_it_holds(as_trained.loc[early], tolerance)}. "
        )
    model, role = (results.leading, "leading") if results.leading else (results.saved, "saved")
    text += f"The {role} model, {_named(results, model)}, "
    text += f"{where_it_holds(as_trained.loc[model], tolerance)}."
    if (misled := _worst(tests).get(WRONG_IMPEDANCES)) is None:
        return text
    ways = {REFITTED: "once they are refitted to", CORRECTED: "once it is corrected from"}
    text += f" With impedances off by up to {results.settings['impedance_error']:.0%}, the solver "
    text += f"is out by {about(misled[SOLVER])} pu"
    if len(mended := misled.reindex([*ways]).dropna()):
        text += f", and by {about(mended.min())} pu {ways[mended.idxmin()]} meters at every bus"
    return f"{text}."


def on_hardware(results: Results) -> str:
    name, settings = results.best["quantum"], results.settings
    circuits = results.times.loc[name]
    if not circuits.circuits_per_case > 0:
        return f"*{escape(name)}* reports no count of its circuits."

    def bill(count: float) -> str:
        time, price = duration(count * results.circuit_seconds), count * results.circuit_price
        return f"{time} and cost {about(price)} US dollars"

    return (
        f"One fit of *{escape(name)}* would take {bill(circuits.circuits_to_train)}. Each case "
        f"would take {bill(circuits.circuits_per_case)}. That is at "
        f"{settings['price_per_hour']:,g} dollars an hour, with {settings['shots']:,} shots (runs) "
        f"of each circuit at {number(1e6 * settings['shot_seconds'])} µs."
    )


def answer(results: Results) -> None:
    use, duel, best = what_to_use(results), results.duel, results.best
    if REGULATED in set(results.limits.condition):
        use += (
            " Your grid's controllers or reactive limits act, so every method was also judged "
            "with those on. They slow the solver, which was timed without them."
        )
    noise, backend = "", escape(results.settings["backend"])
    if backend and (table := _under_noise(results)[1]):
        name, *_, ratio = table[0]
        noise = f" Under the noise of {backend}, the best is *{escape(name)}*, at {ratio} times."
    fixed = [
        (kind.removesuffix("s") if count == 1 else f"{count:,} {kind}")
        + (f" with {number(mw)} MW" if np.isfinite(mw) else "")
        for kind, count, mw in results.fixed.itertuples(index=False)
    ]
    constant = f" The main trial did not vary the grid's {listed(fixed)}." if fixed else ""
    loads = "its profiles" if results.profiles else "random loads"
    report.show_answer(
        f"1. {use}\n"
        f"2. **Where it holds, and where it fails.** {_validity(results)}\n"
        f"3. **Does a quantum model help? {_finding(results)[1]}.** The best one, "
        f"*{escape(best['quantum'])}*, has {number(duel.value)} times the error of its best "
        f"classical rival, {_named(results, best['classical'])} (95% interval: "
        f"{number(duel.low)} to {number(duel.high)}).{noise}\n"
        f"4. **On quantum hardware.** {on_hardware(results)}\n\n"
        f"This is for **{escape(results.first.grid.name)}**, with {loads}.{constant}",
        figure="limits",
    )


def advice(results: Results) -> None:
    offers, name = results.offers, escape(results.first.grid.name)
    then = "No learned model saved enough time to be worth a change."
    if results.leading is None:
        then = "No learned model was accurate enough to replace it."
    elif results.choice == results.leading:
        then = "A simpler model saved enough time to be worth using, but only for ordinary loads."
    if _early(offers):
        then += " If you need more speed, first try stopping the solver early, which needs no "
        then += "training."
    report.show_advice(
        "engineer",
        f"**Time your power flow solver before you train a model to replace it.** On the {name} "
        f"grid, our solver takes {duration(offers.seconds[SOLVER])} for "
        f"{results.settings['n_cases']:,} cases, by solving many at once. {then}",
    )
    wins = results.winning_side == "quantum" and not results.too_short
    noisy = _under_noise(results)[1] if results.settings["backend"] else []
    how = results.duel.against(1, "more", "less", "not measurably more")
    use = "no model is worth using in place of a fast solver"
    if not offers.is_solver[results.choice]:
        use = "a model is worth using in place of the solver only for ordinary loads"
    report.show_finding(
        "Should a learned model, classical or quantum, replace the power flow solver?",
        f"On the {name} grid {use}, and the best quantum model, simulated without noise, is {how} "
        f"accurate than the best classical one, with {about(results.duel.value)} times its error.",
        quantum_wins=wins and any(row[-1].high < 1 for row in noisy),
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


@exercise
def check_linear_start(mine: Results, original: Results) -> tuple[bool, str]:
    if mine.contender.on_plane:
        return False, "Your copy still has the head start. Switch `on_plane` off."
    if mine.contender.layers is not original.contender.layers:
        return False, "That is another kind of model. Keep the layers of `NN`."
    return True, (
        f"Without the head start its error is {number(mine.test_error)}% of the spread, and with "
        f"it {number(original.test_error)}%, on one seed."
    )


@exercise
def check_ends(count: int, results: Results) -> tuple[bool, str]:
    fits = results.scores.dropna(subset="knob")
    last = results.settings["budget"] - 1
    at_an_end = fits.model[(fits.candidate == 0) | (fits.candidate == last)]
    if count != len(at_an_end):
        return False, "Leave out the rows with no `knob`. The ends are at 0 and at `budget` − 1."
    most = f", most often by *{escape(at_an_end.mode()[0])}*" if count else ""
    return True, (
        f"An end was chosen in {count} of {len(fits)} fits{most}. If a leading model does so in "
        "most seeds, widen its `knob`, and its rival's too."
    )


@exercise
def check_circuit(mine: Results, linear: Results) -> tuple[bool, str]:
    entry = mine.contender
    if not (entry.on_plane and entry.components == 4):
        return False, "Set `on_plane` and `components`, so that it learns the residuals."
    if not entry.holds_circuit(4):
        return False, "Your contender holds no circuit. Give one to `learn.CircuitRegressor`."
    return True, (
        f"Its error is {number(mine.test_error)}% of the spread, against "
        f"{number(linear.test_error)}% for the linear fit alone. One seed settles nothing: to "
        "compare it fairly, put it into `mine` and hold the trial again."
    )
