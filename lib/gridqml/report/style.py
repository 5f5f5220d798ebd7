"""One look for every figure, and one colour for each model. The colours are Okabe and Ito's."""

from collections.abc import Iterable
from itertools import cycle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

from gridqml.report.intervals import interval

BLUE, VERMILION, GREEN, PURPLE = "#0072B2", "#D55E00", "#009E73", "#CC79A7"
ORANGE, SKY, GREY, BLACK = "#E69F00", "#56B4E9", "#8C8C8C", "#222222"
_CYCLE = [BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, GREY, BLACK]

COLOURS = {
    "Mean": GREY,
    "Linear regression": ORANGE,
    "Huber regression": "#7A5500",
    "NN": BLUE,
    "Standardised NN": SKY,
    "QNN": VERMILION,
    "Scaled QNN": PURPLE,
    "QCNN": GREEN,
    "Standardised QCNN": "#7FCF9F",
    "Newton–Raphson": BLACK,
}

VERDICT_COLOURS = {
    "reproduced": GREEN,
    "direction only": SKY,
    "inconclusive": ORANGE,
    "not reproduced": VERMILION,
    "not judged": GREY,
}


def use_style() -> None:
    """Set matplotlib's defaults for the book."""
    settings = {"figure.figsize": (7.2, 3.4), "figure.constrained_layout.use": True}
    looks = {"grid.color": "0.92", "legend.frameon": False, "lines.markersize": 5}
    sns.set_theme("notebook", "whitegrid", _CYCLE, font_scale=0.85, rc=settings | looks)


def palette(names: Iterable[str]) -> dict[str, str]:
    """A colour for each name: a model's own, or else the next one that is free."""
    distinct = list(dict.fromkeys(names))
    taken = {COLOURS.get(name) for name in distinct}
    free = cycle([colour for colour in _CYCLE if colour not in taken] or _CYCLE)
    return {name: COLOURS.get(name) or next(free) for name in distinct}


def dots(
    ax: plt.Axes, data: pd.DataFrame, x: str, y: str = "model", hue: str = "model", log: bool = True
) -> None:
    """A row for each value of ``y``: a dot for each seed, and the mean with its 95% interval."""
    colours = palette(data[hue])
    groups = list(data.groupby(y, sort=False))
    for row, (_, group) in enumerate(groups):
        colour, mean = colours[group[hue].iloc[0]], interval(group[x], log)
        heights = row + np.linspace(-0.18, 0.18, len(group))
        ax.scatter(group[x], heights, s=14, color=colour, alpha=0.45, linewidths=0)
        ax.plot([mean.low, mean.high], [row, row], color=colour)
        ax.plot(mean.value, row, "D", color=colour)
    ax.set(xscale="log" if log else "linear", ylim=(len(groups) - 0.5, -0.5))
    ax.set_yticks(range(len(groups)), [str(name) for name, _ in groups])


def lines(
    ax: plt.Axes, data: pd.DataFrame, x: str, y: str, hue: str = "model", log: bool = True
) -> None:
    """A line for each value of ``hue``: the mean over seeds, in a band for its 95% interval."""
    colours = palette(data[hue])
    for name, group in data.groupby(hue, sort=False):
        means = {at: interval(samples, log) for at, samples in group.groupby(x)[y]}
        value, low, high = zip(*means.values(), strict=True)
        marker = "o" if len(means) < 20 else ""
        ax.plot(list(means), value, marker=marker, color=colours[name], label=name)
        ax.fill_between(list(means), low, high, color=colours[name], alpha=0.18, linewidth=0)
    ax.set_yscale("log" if log else "linear")
