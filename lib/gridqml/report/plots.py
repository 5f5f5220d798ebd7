"""The plots that several chapters share."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.markers import MarkerStyle
from mpl_toolkits.mplot3d import Axes3D

from gridqml.report.intervals import Interval, interval
from gridqml.report.style import BLACK, BLUE, ORANGE, palette

Summarise = Callable[[pd.Series], Interval]


def literal(name: object) -> str:
    """A label that matplotlib shows as it is: not as mathematics, and not hidden from a legend."""
    return re.sub("^_", " _", str(name).replace("$", r"\$"))


def dots(
    ax: plt.Axes,
    data: pd.DataFrame,
    x: str,
    y: str = "model",
    hue: str = "model",
    log: bool = True,
    summary: Summarise | None = None,
) -> None:
    """A row for each value of ``y``: a dot for each seed, and the mean with its 95% interval.

    ``summary`` takes the mean's place, as ``median_interval`` or ``percent_interval`` can.
    """
    colours, summary = palette(data[hue]), summary or partial(interval, log=log)
    groups = list(data.groupby(y, sort=False))
    for row, (_, group) in enumerate(groups):
        colour, mean = colours[group[hue].iloc[0]], summary(group[x])
        heights = row + np.linspace(-0.18, 0.18, len(group))
        ax.scatter(group[x], heights, s=14, color=colour, alpha=0.45, linewidths=0)
        ax.plot([mean.low, mean.high], [row, row], color=BLACK, linewidth=1)  # clear of many dots
        ax.plot(mean.value, row, "D", color=colour, mec=BLACK, mew=0.8)
    ax.set(xscale="log" if log else "linear", ylim=(len(groups) - 0.5, -0.5))
    ax.set_yticks(range(len(groups)), [literal(name) for name, _ in groups])


def lines(
    ax: plt.Axes,
    data: pd.DataFrame,
    x: str,
    y: str,
    hue: str = "model",
    log: bool = True,
    summary: Summarise | None = None,
) -> None:
    """A line for each value of ``hue``: the mean over seeds, in a band for its 95% interval.

    ``summary`` takes the mean's place, as in ``dots``.
    """
    colours, summary = palette(data[hue]), summary or partial(interval, log=log)
    for name, group in data.groupby(hue, sort=False):
        means = {at: summary(samples) for at, samples in group.groupby(x)[y]}
        value, low, high = zip(*means.values(), strict=True)
        marker = "o" if len(means) < 20 else ""
        ax.plot(list(means), value, marker=marker, color=colours[name], label=literal(name))
        ax.fill_between(list(means), low, high, color=colours[name], alpha=0.18, linewidth=0)
    ax.set_yscale("log" if log else "linear")


def dot_figure(data: pd.DataFrame, x: str, label: str, y: str = "model", **options: Any) -> Figure:
    """A figure of ``dots``, as high as its rows need. ``label`` names the axis, with its unit."""
    figure, ax = plt.subplots(figsize=(6.8, 0.9 + 0.32 * data[y].nunique()))
    dots(ax, data, x, y, **options)
    ax.set_xlabel(label)
    return figure


def line_figure(
    data: pd.DataFrame, x: str, y: str, labels: tuple[str, str], panels: str = "", **options: Any
) -> Figure:
    """A figure of ``lines``, with one legend, and a panel for each value of the column ``panels``.

    ``labels`` name the two axes, with their units. The panels share both.
    """
    groups = list(data.groupby(panels, sort=False)) if panels else [("", data)]
    size = (7.6 if panels else 6.8, 3.2)
    figure, axes = plt.subplots(1, len(groups), figsize=size, sharex=True, sharey=True)
    keys: dict[object, Any] = {}
    for ax, (title, group) in zip(np.ravel(axes), groups, strict=True):
        lines(ax, group, x, y, **options)
        ax.set(xlabel=labels[0], title=literal(title))
        keys |= {line.get_label(): line for line in ax.lines}
    figure.axes[0].set_ylabel(labels[1])
    place: Any = "outside lower center" if panels else "outside right center"
    figure.legend(handles=list(keys.values()), loc=place, ncols=4 if panels else 1)
    return figure


def labelled(ax: plt.Axes, points: np.ndarray, labels: np.ndarray, size: float = 22) -> None:
    """Samples (rows, 2), marked as normal (label 0) or as false data (label 1)."""
    for label, (name, colour, marker) in enumerate([("normal", BLUE, "o"), ("false", ORANGE, "X")]):
        x, y = points[labels == label].T
        ax.scatter(x, y, size, colour, marker=MarkerStyle(marker), label=name, lw=0, zorder=3)


def bloch_sphere(ax: Axes3D, zoom: float = 1.4) -> None:
    """An empty Bloch sphere with its three axes."""
    u, v = np.meshgrid(np.linspace(0, 2 * np.pi, 49), np.linspace(0, np.pi, 25))
    sphere = np.cos(u) * np.sin(v), np.sin(u) * np.sin(v), np.cos(v)
    ax.plot_wireframe(*sphere, color="0.85", linewidth=0.6, rstride=4, cstride=4)
    for end, name in zip(np.eye(3), "XYZ", strict=True):
        ax.plot(*np.c_[-end, end], color="0.5", linewidth=0.8)
        ax.text(*(1.2 * end), f"${name}$", ha="center")
    ax.set_box_aspect((1, 1, 1), zoom=zoom)
    ax.view_init(16, 28)
    ax.set_axis_off()
