"""What the chapters on recordings and on stealthy attacks share: who catches most, and where."""

from collections.abc import Mapping
from itertools import cycle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from gridqml import report
from gridqml.notebook import Results


def caught(rows: pd.DataFrame) -> pd.DataFrame:
    """The mean percentage caught, with a row for each seed and a column for each detector."""
    return rows.pivot_table("caught", "seed", "model", sort=False)


def gain(scores: pd.DataFrame, quantum: str) -> report.Interval:
    """The points that a quantum detector adds to the RBF SVM, seed by seed."""
    return report.interval(scores[quantum] - scores["RBF SVM"], log=False)


def false_alarms(results: Results) -> str:
    return f"{100 * results.settings['false_alarms']:g}% false alarms"


def side_by_side(ax: plt.Axes, rows: pd.DataFrame, column: str) -> None:
    """A group for each value of ``column``, with each detector's mean catch and its interval."""
    colours, groups = report.palette(rows.model), sorted(rows[column].unique())
    shifts = np.linspace(-0.33, 0.33, len(colours))
    for (name, colour), shift, marker in zip(colours.items(), shifts, cycle("Xvos^DP")):
        by_group = rows[rows.model == name].groupby(column).caught
        mean, low, high = zip(*(report.percent_interval(each) for _, each in by_group), strict=True)
        places = np.arange(len(groups)) + shift
        ax.vlines(places, low, high, color=colour, linewidth=1.2)
        ax.plot(places, mean, marker, color=colour, markersize=6, label=report.literal(name))
    ax.set_xticks(range(len(groups)), [f"{group:g}" for group in groups])
    ax.set_xticks(np.arange(len(groups) - 1) + 0.5, minor=True)
    ax.grid(False, axis="x")
    ax.grid(True, "minor", axis="x", color="0.8")
    ax.set_ylim(-3, 103)


def leaders_table(
    contests: Mapping[str, pd.DataFrame], gains: Mapping[str, str], note: str
) -> None:
    """``gains`` gives a column's heading for each quantum detector, and ``note`` explains them."""
    rows = []
    for name, scores in contests.items():
        first = report.leaders(scores)
        outcome = "A tie" if first[1:] else "A leader"
        rows.append((name, outcome, "; ".join(first), *(gain(scores, each) for each in gains)))
    report.show_table(
        pd.DataFrame(rows, columns=["Attack", "Outcome", "In first place", *gains.values()]),
        "leaders",
        f"The leader, or the detectors that tie, with the highest mean first. {note} A tie is no "
        "proof of equality: more seeds may break it.",
    )
