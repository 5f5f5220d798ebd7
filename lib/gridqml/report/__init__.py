"""Tables, figures, claims and verdicts."""

from gridqml.report.claims import VERDICTS, Claim, judge
from gridqml.report.intervals import (
    Interval,
    champion,
    compared,
    interval,
    median_interval,
    number,
    percent_interval,
    rate_interval,
)
from gridqml.report.output import escape, offer, say, show_figure, show_table
from gridqml.report.plots import bloch_sphere, dots, labelled, lines
from gridqml.report.style import COLOURS, use_style
from gridqml.report.verdicts import declare, draw_readings, show_verdict

__all__ = [
    "COLOURS",
    "VERDICTS",
    "Claim",
    "Interval",
    "bloch_sphere",
    "champion",
    "compared",
    "declare",
    "dots",
    "draw_readings",
    "escape",
    "interval",
    "judge",
    "labelled",
    "lines",
    "median_interval",
    "number",
    "offer",
    "percent_interval",
    "rate_interval",
    "say",
    "show_figure",
    "show_table",
    "show_verdict",
    "use_style",
]
