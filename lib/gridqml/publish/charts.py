"""The two charts of claims: the first page's picture of the answer, and all the verdicts."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from gridqml.publish.findings import Family
from gridqml.report import VERDICTS, number
from gridqml.report.judging import Reading, Record, interval_of
from gridqml.report.style import BLACK, BLUE, GREEN, VERDICT_COLOURS

WIDTH_INCHES = 5.6
"""Narrow enough that a phone shows the words at two thirds of their size."""


def draw_answer(rows: pd.DataFrame) -> Figure:
    """A panel for each title of ``picture_rows``, shaded on the side where quantum wins."""
    panels = [panel for _, panel in rows.groupby("panel", sort=False)]
    figure, axes = _stack([len(panel) + 0.4 for panel in panels], 0.23, 0.6 * len(panels))
    for ax, panel in zip(axes, panels, strict=True):
        title, log, null, lower_wins = panel.iloc[0][["panel", "log", "null", "lower_wins"]]
        for y, row in enumerate(panel.itertuples()):
            ax.plot([row.low, row.high], [y, y], color=BLUE, linewidth=2)
            ax.plot(row.value, y, "x" if row.paper else "o", color=BLACK if row.paper else BLUE)
        _scale(ax, log, subs=(1, 3))
        ax.axvline(null, color=BLACK, linewidth=1)
        ax.margins(x=0.1)
        left, right = ax.get_xlim()
        ax.axvspan(null, left if lower_wins else right, color=GREEN, alpha=0.13, linewidth=0)
        ax.set(xlim=(left, right), ylim=(len(panel) - 0.4, -0.6))
        x, side = (0.02, "left") if lower_wins else (0.98, "right")
        ax.text(x, 0.05, "quantum wins", transform=ax.transAxes, ha=side, size=9, style="italic")
        ax.set_yticks(range(len(panel)), panel.comparison, size=10)
        ax.set_title(title, x=1, ha="right", size=10.5, weight="bold")
    return figure


def draw_verdicts(families: Sequence[Family]) -> Figure:
    """Each claim's words above its interval, by paper and family, with ratios apart."""
    panels: dict[tuple[str, str, bool], list[Record]] = {}
    for family in families:
        for claim in sorted(family.claims, key=lambda claim: not claim["log"]):
            panels.setdefault((_paper(claim), family.question, claim["log"]), []).append(claim)
    papers = [paper for paper, _, _ in panels]
    order = sorted(panels, key=lambda key: papers.index(key[0]))
    heights = [sum(map(_lines, panels[key])) + 0.4 for key in order]
    figure, axes = _stack(heights, 0.18, 0.8 + 0.85 * len(order))
    heading, ratios = None, [ax for ax, (*_, log) in zip(axes, order, strict=True) if log]
    for ax in ratios[1:]:
        ax.sharex(ratios[0])
    for ax, (paper, question, log) in zip(axes, order, strict=True):
        _draw_claims(ax, panels[paper, question, log])
        _scale(ax, log)
        ax.set_xlabel("Ratio or level" if log else "Difference, in the claim's own units", size=9)
        if heading != (heading := f"{paper}: {question}"):
            ax.set_title(textwrap.fill(heading, 56), loc="left", size=11, weight="bold")

    def key(label: str, marker: str, colour: str = BLACK, **style: Any) -> Line2D:
        return Line2D([], [], label=label, marker=marker, color=colour, linestyle="", **style)

    keys = [key(verdict, "s", VERDICT_COLOURS[verdict]) for verdict in VERDICTS]
    keys += [key("default reading", "o"), key("most favourable reading", "o", fillstyle="none")]
    keys += [key("the value claimed", "x"), key("no effect", "|", markersize=12)]
    figure.legend(handles=keys, loc="outside upper center", ncols=3, columnspacing=1)
    return figure


def _stack(rows: Sequence[float], row_inches: float, rest_inches: float) -> tuple[Figure, list]:
    size = (WIDTH_INCHES, row_inches * sum(rows) + rest_inches)
    figure, axes = plt.subplots(len(rows), figsize=size, height_ratios=rows, squeeze=False)
    return figure, list(axes[:, 0])


def _scale(ax: plt.Axes, log: bool, subs: Sequence[float] = (1,)) -> None:
    if log:
        ax.set_xscale("log")
        ax.xaxis.set(major_locator=LogLocator(subs=subs), minor_formatter=NullFormatter())
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: number(value)))
    ax.grid(False, axis="y")


def _paper(claim: Record) -> str:
    """A claim's source names its paper first, as in ``Paper 1, Table II``."""
    return ("" if claim.get("hypothesis") else claim["source"].partition(",")[0]) or "Our own"


def _words(claim: Record) -> str:
    return textwrap.fill(claim["claim"] + " (not informative)" * (not claim["informative"]), 72)


def _lines(claim: Record) -> float:
    """A claim's height in lines of text: its words, and then its interval."""
    return _words(claim).count("\n") + 2.4


def _draw_claims(ax: plt.Axes, claims: Sequence[Record]) -> None:
    top, across = 0.0, ax.get_yaxis_transform()
    for claim in claims:
        style: dict[str, Any] = {"va": "top", "size": 9.5, "parse_math": False}
        ax.text(0.01, top + 0.15, _words(claim), transform=across, in_layout=False, **style)
        top += _lines(claim)
        ax.axhline(top, color="0.85", linewidth=0.6)
        _draw_interval(ax, top - 0.85, claim, filled=True)
        if claim["most_favourable"]["name"] != "default":
            _draw_interval(ax, top - 0.45, claim["most_favourable"], filled=False)
        for value, marker, points in ((claim["null"], "|", 12), (claim["paper_value"], "x", 7)):
            if value is not None and (value > 0 or not claim["log"]):
                ax.plot(value, top - 0.75, marker, color=BLACK, markersize=points)
    ax.set(ylim=(top, -0.2), yticks=[])


def _draw_interval(ax: plt.Axes, y: float, reading: Reading, filled: bool) -> None:
    (value, low, high), colour = interval_of(reading), VERDICT_COLOURS[reading["verdict"]]
    if not math.isnan(value):
        ax.plot([low, high], [y, y], color=colour)
        ax.plot(value, y, "o", color=colour, mfc=colour if filled else "white")
