"""The figures, tables and wording of the chapter that compares the three networks."""

import os
from collections.abc import Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from gridqml import report
from gridqml.learn import QCNN
from gridqml.notebook import Results, exercise
from gridqml.report import COLOURS, Interval, interval, median_interval, number, say, show_figure

PALETTE = {"Mean": "grey", "Linear regression": "orange", "Huber regression": "brown", "NN": "blue"}
PALETTE |= {"Quadratic without outliers": "olive", "QNN": "vermilion", "QCNN": "green"}

MSE = "Test MSE (pu² and degrees²)"
ROBUST = "robust loss and a linear path in both"
PAPER_RATIOS = {"QCNN": 0.48, "QNN": 0.59}
PAPER_NN_MSE = 2.83
TABLE_II = {
    "Linear regression": [0.885, 0.0674, 0.953, 0.0402],
    "NN": [0.144, 0.0402, 0.318, 0.0324],
    "QNN": [6.1e-3, 0.0308, 0.0226, 0.0298],
    "QCNN": [2.67e-3, 0.0103, 0.0123, 0.024],
}


def _by_model(rows: pd.DataFrame, column: str = "test_mse") -> pd.DataFrame:
    return rows.pivot(index="seed", columns="model", values=column)


def _medians(wide: pd.DataFrame) -> pd.Series:
    """Each column's median, as the figures draw it."""
    return wide.apply(lambda column: median_interval(column).value)


def errors_by_model(results: Results) -> None:
    figure, axes = plt.subplots(1, 3, figsize=(7.8, 3.2), sharey=True)
    labels = ["Test MSE (both)", "Magnitudes (pu²)", "Angles (degrees²)"]
    for ax, column, label in zip(axes, ["test_mse", "vm_mse", "va_mse"], labels, strict=True):
        report.dots(ax, results.headline, column, summary=median_interval)
        ax.set_xlabel(label)
    mse = _medians(_by_model(results.headline)).sort_values()
    caption = (
        "Each model's test error under the default reading, and its two halves. Small dots are "
        "seeds, diamonds are medians, and bars are their 95% intervals. The lowest is that of "
        f"*{mse.index[0]}*, at {number(mse.iloc[0])}, and the NN's is {number(mse['NN'])}."
    )
    show_figure(figure, "test_error", caption, results.headline)


def stalls(results: Results) -> None:
    count, ratio = results.stalled.sum(), results.stall_controls["where both learn"]
    rest = f"Where both learn, the QCNN's error is {ratio} times the NN's."
    say(
        f"The QCNN stalls in {count['QCNN']} of the {len(results.stalled)} seeds, and the NN in "
        f"{count['NN']}. {'Too few are left to compare them.' if np.isnan(ratio.value) else rest}"
    )


def effect_of_shots(results: Results) -> None:
    rows, shots = results.changes["exact gradients"], results.settings["shots"]
    if shots is None:
        return say("This run uses no shots, so exact gradients change nothing.")
    exact = _by_model(rows[rows.corruption == results.settings["corruption"]])
    ratios = _by_model(results.headline) / exact
    pure = f"and the QNN's {interval(ratios['QNN'])} times"
    if _by_model(results.headline, "shots")["QNN"].isna().all():
        pure = "while the QNN is too wide for shots on this grid"
    return say(
        f"Leaving out the shots is a fair shortcut only if it changes little. With {shots:,} "
        f"shots the QCNN's test error is {median_interval(ratios['QCNN'])} times that with exact "
        f"gradients, {pure}. A single stall can come or go with so small a change, and move a "
        "median over few seeds."
    )


def _marks(design: pd.DataFrame) -> pd.DataFrame:
    """A column for each option that is not the default's: whether a combination has it."""
    names = {
        "encoding": "doubled encoding",
        "repetitions": "encoded twice",
        "relu_before": "no ReLU before the circuit",
        "initialisation": "{} initialisation",
        "inputs": "{} inputs",
        "learning_rate": "learning rate {:g}",
        "weight_decay": "weight decay {:g}",
        "starts": "best of {} starts",
    }
    return pd.DataFrame(
        {
            name.format(option): design[choice] == option
            for choice, name in names.items()
            for option in sorted(design[choice].unique()[1:])
        }
    )


def count_leads(curve: pd.DataFrame) -> str:
    return (
        f"the QCNN is clearly better in {(curve.high < 1).sum()} of the {len(curve)} combinations, "
        f"and clearly worse in {(curve.low > 1).sum()}"
    )


def specification_curve(results: Results) -> None:
    by_nn = results.curve.set_index("combination").groupby("nn_settings", sort=False)
    (_, alike), (_, untuned) = by_nn
    alike, marks = alike.sort_values("ratio"), _marks(results.design)
    places, heights = range(len(alike)), [2.4, 0.2 * marks.shape[1]]
    figure, (top, bottom) = plt.subplots(
        2, figsize=(7.8, 1 + sum(heights)), height_ratios=heights, sharex=True
    )
    size, green = (5 if len(alike) < 50 else 3), COLOURS["QCNN"]
    top.vlines(places, alike.low, alike.high, color=green, alpha=0.4)
    top.plot(places, alike.ratio, "o", color=green, ms=size, label="NN with the same settings")
    hollow = untuned.ratio[alike.index]
    top.plot(places, hollow, "o", color="0.3", mfc="none", ms=size, label="untuned NN")
    _reference_lines(top.axhline, "QCNN")
    top.set(yscale="log", ylabel="Test MSE, QCNN ÷ NN")
    row, column = np.nonzero(marks.loc[alike.index].T.to_numpy())
    bottom.plot(column, row, "s", color="0.25", ms=size)
    bottom.set_yticks(range(marks.shape[1]), marks.columns)
    bottom.set(ylim=(marks.shape[1] - 0.5, -0.5), xticks=[], xlabel="Combinations, by their ratio")
    for ax in (top, bottom):
        ax.axvspan(*alike.index.get_loc(0) + np.array([-0.5, 0.5]), color="0.88", zorder=0)
    figure.legend(loc="outside upper center", ncols=2)
    caption = (
        f"The QCNN's test error over the NN's, under {len(alike)} combinations of the open "
        "choices. Below 1 the QCNN is better. Points are medians over seeds, and bars are 95% "
        "intervals. The grey column is our default, here with exact gradients. An unmarked choice "
        "is the default's."
    )
    data = results.curve.join(results.design, on="combination")
    data.insert(0, "grid", results.first_grid)
    data = data.assign(no_difference=1, paper_ratio=PAPER_RATIOS["QCNN"])
    show_figure(figure, "specification_curve", caption, data)
    say(
        f"Against an NN with the same settings, {count_leads(alike)}. Against the untuned NN of "
        f"the default reading, {count_leads(untuned)}. Each interval is for one combination, so "
        "among many a few may be clear by chance."
    )


def _reference_lines(draw: Any, model: str) -> None:
    draw(1, color="black", linewidth=0.8, label="no difference")
    if model:
        draw(PAPER_RATIOS[model], color="black", linestyle=":", label="the paper's ratio")


def three_ways(results: Results) -> None:
    data, table = pd.concat(results.ways, names=["comparison", None]).reset_index(0), []
    for name, on_grid in data.groupby("grid", sort=False):
        for way, rows in on_grid.groupby("comparison", sort=False):
            mse = _by_model(rows)
            hybrid, pure = mse["QCNN"] / mse["NN"], mse["QNN"] / mse["NN"]
            ratios = median_interval(hybrid), interval(hybrid), interval(pure)
            table.append((name, way.capitalize(), *_medians(mse)[["NN", "QCNN"]], *ratios))
    columns = ["Grid", "Comparison", "NN's MSE", "QCNN's MSE"]
    columns += ["QCNN ÷ NN, median", "QCNN ÷ NN, mean", "QNN ÷ NN, mean"]
    starts = results.design.starts
    fewer = f", or of {starts[: results.settings['other_combinations']].sum()} on the other grid"
    caption = (
        "The ratio of test errors, three ways. The paper has 0.48 for the QCNN and 0.59 for the "
        f"QNN. Each tuned network is the best of {starts.sum()} trainings"
        f"{fewer if data.grid.nunique() > 1 else ''}. Ratios are taken seed by seed, so they are "
        "not the quotient of the two MSE columns. The geometric mean stands beside the median to "
        "show how much hangs on that choice. A wider search could move any of these."
    )
    report.show_table(pd.DataFrame(table, columns=columns), "three_ways", caption, data)


def _leads(results: Results, model: str) -> dict[str, pd.Series]:
    """In each way that ran a model, its test error over the NN's on the first grid."""
    ways = results.ways | {ROBUST: results.robust}
    errors = {way: _by_model(rows[rows.grid == results.first_grid]) for way, rows in ways.items()}
    return {way: mse[model] / mse["NN"] for way, mse in errors.items() if model in mse}


def headline_ratio(results: Results) -> None:
    hybrid, pure = (
        pd.concat(_leads(results, model), names=["comparison"])
        .reset_index(name="ratio")
        .assign(model=model, paper_ratio=paper)
        for model, paper in PAPER_RATIOS.items()
    )
    figure, axes = plt.subplots(3, figsize=(7.4, 5.2), sharex=True, height_ratios=[4, 3, 4])
    panels = [
        ("Hybrid (QCNN) ÷ classical network (NN)", hybrid, median_interval, "QCNN"),
        ("Pure quantum (QNN) ÷ classical network", pure, interval, "QNN"),
        ("Networks ÷ simple fits", results.over_fits, median_interval, ""),
    ]
    for ax, (title, rows, summary, model) in zip(axes, panels, strict=True):
        report.dots(ax, rows, "ratio", "comparison", summary=summary)
        _reference_lines(ax.axvline, model)
        ax.set_title(title)
    ax.xaxis.set_major_formatter("{x:g}")
    ax.set_xlabel("Ratio of test errors (lower is better)")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower right", ncols=2)
    caption = (
        "Each network's test error over its rival's. Left of the solid line the network is better. "
        f"A tuned network is the best of {results.design.starts.sum()} trainings, chosen without "
        "the test rows. A robust one is rebuilt to resist outliers, and tuned in a search of its "
        f"own. Dots are {hybrid.seed.nunique()} independent repeats, diamonds are their median "
        "(for the QNN, their geometric mean), and bars are 95% intervals."
    )
    data = pd.concat([hybrid, pure, results.over_fits]).assign(no_difference=1)
    show_figure(figure, "headline_ratio", caption, data)


def deeper_qnn(results: Results) -> None:
    if "deeper QNN ÷ NN" in (controls := results.controls["test-qnn"]):
        say(
            "The deeper QNN's error is {deeper QNN ÷ NN} times the untuned NN's, and "
            "{deeper QNN ÷ tuned NN} times the tuned NN's. That is with exact values. Its wide "
            "output ranges magnify sampling noise, and with 1,024 shots at test the first ratio "
            "becomes {deeper QNN with shots ÷ NN}.".format_map(controls)
        )


def when_it_wins(ratios: list[Interval], untuned: str) -> str:
    """In which of the comparisons, in their order, a quantum model's ratio is clearly below 1."""
    cases = [untuned, "when it is tuned and the classical one is not", "when both are tuned"]
    cases = [*cases, "when both are rebuilt to resist outliers"][: len(ratios)]
    wins = [case for case, ratio in zip(cases, ratios, strict=True) if ratio.high < 1]
    if not wins:
        return "does not clearly beat the classical one in any of our comparisons"
    if wins == cases:
        return "beats the classical one in all of our comparisons"
    return f"clearly beats the classical one only {' and '.join(wins)}"


def _times(ratio: Interval, words: str) -> str:
    doubt = ratio.against(1, "", "", " (no clear difference)")
    return f"{number(ratio.value)} times {words}{doubt}"


def answer(results: Results) -> None:
    untuned = "with the paper's settings" if results.is_papers else "without tuning"
    hybrid = [median_interval(ratios) for ratios in _leads(results, "QCNN").values()]
    pure = [interval(ratios) for ratios in _leads(results, "QNN").values()]
    plain, alone, alike, robust = hybrid
    over_fits = results.over_fits.groupby("comparison", sort=False).ratio
    tuned, rebuilt, _, quadratic = (median_interval(ratios) for _, ratios in over_fits)
    loses = "is clearly worse than the classical one, tuned or not"
    report.show_answer(
        f"**On the {report.escape(results.first_grid)} grid, the hybrid network "
        f"{when_it_wins(hybrid, untuned)}.** The paper puts the hybrid's test error at 0.48 times "
        f"the classical network's. We find {_times(plain, untuned)}, "
        f"{_times(alone, 'with only the hybrid tuned')}, and {_times(alike, 'with both tuned')}. "
        "The paper's pure quantum network "
        f"{loses if all(ratio.low > 1 for ratio in pure) else when_it_wins(pure, untuned)}.\n\n"
        f"The tuned hybrid has {_times(tuned, 'the error of a linear fit that resists outliers')}. "
        f"Rebuilt to resist outliers too, it has {_times(rebuilt, 'the error of that fit')}, "
        f"{_times(robust, 'that of a classical network that is rebuilt alike')}, and "
        f"{_times(quadratic, 'that of a quadratic fit that leaves the outliers out')}.",
        figure="headline_ratio",
    )


def closer_look(results: Results, stress: str = "") -> str:
    """Whether the many seeds bear out what the few say of the QCNN's growth over the NN's."""
    few, ratio = results.samples["robust-qcnn"], results.growth_controls["where both learn"]
    if np.isnan(ratio.value):
        return "In the closer look, too few seeds learn to compare."
    claim = "that corruption harms the QCNN less than the NN"
    found = f"The closer look {ratio.against(1, 'finds', 'finds no sign', 'does not show')} {claim}"
    if median_interval(few).high < 1:
        verb = ratio.against(1, "confirms", "contradicts", "does not confirm")
        found = f"The verdict's {len(few)} seeds suggest {claim}. The closer look {verb} it"
    return (
        f"{stress}{found}.{stress} In the {len(results.growth)} of its "
        f"{results.settings['robustness_seeds']} seeds where both learn, the QCNN's growth is "
        f"{ratio} times the NN's."
    )


def note(key: str, results: Results) -> str:
    """What a reader must know beside a claim's verdict."""
    seeds = len(results.samples[key])
    match key:
        case "qcnn-best":
            mse = _by_model(results.headline)
            return (
                f"The NN is the better of the two in {(mse['NN'] < mse['QNN']).sum()} of the "
                f"{seeds} seeds, and there this repeats pf-test-qcnn."
            )
        case "robust-qnn":
            return (
                "The QNN fails to halve the mean predictor's error in "
                f"{results.stalled['QNN'].sum()} of the {seeds} seeds."
            )
        case "robust-qcnn":
            return closer_look(results)
        case "ranking-voltage":
            errors = _by_model(results.headline, "vm_mae")
            ratio = median_interval(errors["Mean"] / errors["NN"]).value
            return (
                f"Predicting the mean gives {number(ratio)} times the NN's magnitude error. The "
                "MSE hardly shows magnitudes, because the angles are the larger numbers."
            )
    return ""


def robustness(results: Results) -> None:
    rows, labels = results.by_level, ("Corrupted training rows (%)", MSE)
    percent = rows.assign(percent=100 * rows.corruption)
    figure = report.line_figure(percent, "percent", "test_mse", labels, summary=median_interval)
    at_ten = _medians(_by_model(rows[rows.corruption == 0.1]))["QNN"]
    caption = (
        "The median test error against corruption, after the paper's Fig. 6. For that figure's "
        f"scale, divide by the QNN's error at 10%, {number(at_ten)}."
    )
    show_figure(figure, "robustness", caption, rows)
    many = results.many_seeds[["model", "seed", "corruption", "test_mse"]]
    report.offer(many, "robustness_closer", "Every training of the closer look.")
    stalls = results.stalled.sum()
    say(
        f"{closer_look(results, '**')} The verdicts below also count the seeds that stall, and so "
        f"have nothing to lose. Of their {len(results.stalled)}, the QCNN stalls in "
        f"{stalls['QCNN']} and the QNN in {stalls['QNN']}."
    )


def training_rows(results: Results) -> None:
    by_size, qcnn = results.by_size, results.headline[results.headline.model == "QCNN"]
    sizes = sorted(by_size.n_train.unique())
    level = [qcnn.assign(n_train=size) for size in (sizes[0], sizes[-1])]
    rows, labels = pd.concat([by_size, *level]), ("Training rows", MSE)
    figure = report.line_figure(rows, "n_train", "test_mse", labels, summary=median_interval)
    figure.axes[0].lines[-1].set(marker="", linestyle="--")
    nn, hybrid = _medians(results.nn_by_size), median_interval(qcnn.test_mse).value
    caption = (
        "The median test error against the number of training rows, after the paper's Fig. 7. The "
        "QCNN stays at 128 rows. The epochs are fixed, so more rows also mean more steps. Bands "
        f"are 95% intervals. The NN's error is {number(nn[128])} on 128 rows and "
        f"{number(nn[512])} on 512, against the QCNN's {number(hybrid)}."
    )
    show_figure(figure, "training_rows", caption, pd.concat([by_size, qcnn]))


def training_curves(results: Results) -> None:
    rows, epochs = results.headline, results.settings["epochs"]
    curves = pd.DataFrame(
        {
            (rows.model[k], rows.seed[k]): f.history
            for k, f in results.fits.items()
            if len(f.history)
        },
        index=pd.RangeIndex(1, epochs + 1, name="epoch"),
    )
    data = curves.melt(ignore_index=False).set_axis(["model", "seed", "train_mse"], axis=1)
    baselines = rows[rows.model.isin(["Mean", "Linear regression"])][data.columns]
    figure, axes = plt.subplots(1, 3, figsize=(7.8, 3.2), sharey=True)
    for ax, name in zip(axes, ["NN", "QNN", "QCNN"], strict=True):
        ax.semilogy(curves[name], color=COLOURS[name], linewidth=1)
        for other, errors in baselines.groupby("model", sort=False).train_mse:
            ax.axhline(interval(errors).value, color=COLOURS[other], linestyle="--", label=other)
        ax.set(title=name, xlabel="Epoch")
    axes[0].set_ylabel("Training MSE (pu² and degrees²)")
    figure.legend(handles=ax.lines[-2:], loc="outside lower center", ncols=2)
    caption = (
        "The training error of the NN, the QNN and the QCNN over the epochs, for every seed. A "
        "curve that settles on the grey line has learned the mean and nothing else. The dashed "
        "lines are geometric means over the seeds."
    )
    data = pd.concat([data.reset_index(), baselines.assign(epoch=epochs)])
    show_figure(figure, "training_curves", caption, data)


def table_ii(results: Results) -> None:
    errors, table = ["vm_mae", "vm_std", "va_mae", "va_std"], []
    relative = results.relative[errors].add_prefix("relative_")
    data = results.headline[["model", "seed", *errors]].join(relative, how="inner")
    for name, rows in data.groupby("model", sort=False):
        table.append((name, *rows[[*errors, "relative_vm_mae", "relative_va_mae"]].median()))
        if name in TABLE_II:
            table.append(("… in the paper", *TABLE_II[name], *TABLE_II[name][::2]))
    columns = ["Model", "Mean (pu)", "Deviation (pu)", "Mean (°)", "Deviation (°)"]
    columns += ["Relative mean, magnitudes", "Relative mean, angles"]
    caption = (
        "The paper's Table II for its 4-bus system, beside our medians. The data hold every seed."
    )
    report.show_table(pd.DataFrame(table, columns=columns), "table_ii", caption, data)

    squares = np.square(TABLE_II["NN"]).reshape(2, 2).sum(axis=1)  # of magnitudes, and of angles
    voltages = [each.test.y for each in results.datasets if each.grid.name == results.first_grid]
    implied = interval([np.mean(squares.repeat(y.shape[1] // 2) * y**2) for y in voltages])
    close = (
        " The relative reading comes within a factor of two, so on it the table and the text could "
        "describe one run."
    )
    say(
        f"The table implies an MSE for the paper's NN: {number(squares.mean())} if its errors are "
        f"absolute, and {implied} if they are relative to voltages like ours. The paper's text "
        f"gives {PAPER_NN_MSE}.{close if 0.5 < implied.value / PAPER_NN_MSE < 2 else ''}"
    )


def readings(results: Results, claims: Mapping[str, report.Claim]) -> None:
    smoke = bool(os.environ.get("GRIDQML_SMOKE"))
    records = [
        report.judge(claim, results.samples[k], results.settings, results.readings[k], smoke=smoke)
        for k, claim in claims.items()
    ]
    figure, outcomes = report.draw_readings(records)
    turning = outcomes.groupby("claim").verdict.nunique().gt(1).sum()
    caption = (
        "Each claim's ratio and verdict under every reading. A blank means that the reading does "
        "not touch the claim, or was not run for it."
    )
    show_figure(figure, "readings", caption, outcomes)
    share = "all" if turning == len(records) else f"{turning} of the"
    say(f"Some reading changes the verdict for {share} {len(records)} claims.")


def levels(results: Results) -> None:
    reported = {"NN": PAPER_NN_MSE} | {m: PAPER_RATIOS[m] * PAPER_NN_MSE for m in ["QNN", "QCNN"]}
    ours = results.by_grid[results.by_grid.model.isin(["Mean", *reported])]
    data = pd.concat([results.zero, ours], ignore_index=True)[["grid", "model", "seed", "test_mse"]]
    grids = data.groupby("grid", sort=False)
    figure, axes = plt.subplots(1, len(grids), figsize=(7.8, 3), sharex=True, sharey=True)
    for ax, (name, rows) in zip(np.ravel(axes), grids, strict=True):
        report.dots(ax, rows, "test_mse", summary=median_interval)
        for model, value in reported.items():
            label = f"The paper's {model}, {value:.2f}"
            ax.axvline(value, color=COLOURS[model], linestyle=":", label=label)
        ax.set(title=report.literal(name), xlabel=MSE)
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    caption = (
        "Our test errors under the default reading, against the three that the paper reports or "
        "implies."
    )
    show_figure(figure, "levels", caption, data.assign(paper_test_mse=data.model.map(reported)))
    for name, rows in grids:
        datasets = [each for each in results.datasets if each.grid.name == name]
        if datasets[0].grid.scales:  # one of the paper's 4-bus systems
            typical = _medians(_by_model(rows))
            side = "below" if typical["Mean"] < reported["QCNN"] else "above"
            angles = np.vstack([np.hsplit(each.test.y, 2)[1] for each in datasets])
            say(
                f"On `{name}`, predicting zero gives {number(typical['Zero'])}, against "
                f"{PAPER_NN_MSE} for the paper's NN. Predicting the mean gives "
                f"{number(typical['Mean'])}, which is {side} the error of the paper's best "
                "network. The paper says that its angles lie within ±8°, and here they do in "
                f"{np.mean((abs(angles) <= 8).all(axis=1)):.0%} of the test rows."
            )


@exercise
def check_weight_decay(count: int, results: Results) -> tuple[bool, str]:
    tuned = results.tuned.assign(without=results.tuned.weight_decay == 0).groupby("model").without
    found, total = tuned.sum(), tuned.size()
    if count != found["QCNN"]:
        return False, "Count the rows whose model is QCNN and whose decay is 0, on every grid."
    return True, (
        f"{found['QCNN']} of the {total['QCNN']} tuned QCNNs have no weight decay, and "
        f"{found['NN']} of the {total['NN']} tuned NNs. So a fair comparison lets each network "
        "choose for itself."
    )


@exercise
def check_single_runs(share: float, results: Results) -> tuple[bool, str]:
    mse = _by_model(results.headline)
    pairs = np.divide.outer(mse["QCNN"].to_numpy(), mse["NN"].to_numpy())
    if not abs(share - np.mean(pairs < 1)) < 0.006:
        return False, f"Set every QCNN against every NN, which makes {pairs.size} pairs."
    return True, (
        f"The QCNN looks better in {share:.0%} of the {pairs.size} pairs. The ratio runs from "
        f"{number(pairs.min())} to {number(pairs.max())}, so one run cannot settle a claim."
    )


@exercise
def check_twin(results: Results, pair: Mapping[str, Any]) -> tuple[bool, str]:
    names = {model.ablation: name for name, model in pair.items() if isinstance(model, QCNN)}
    if not names.keys() >= {None, "classical twin"}:
        return False, "Give two QCNNs a name each: the robust one, and its classical twin."
    mse = _by_model(results.robust)
    ratio = median_interval(mse[names[None]] / mse[names["classical twin"]])
    words = ratio.against(1, "The circuit helps", "The twin is better", "Neither clearly leads")
    return (
        True,
        f"{words}: in {len(mse)} short runs, the hybrid has {ratio} times its twin's error.",
    )
