"""Tables, figures, claims and verdicts."""

from gridqml.report.claims import VERDICTS, Claim, judge
from gridqml.report.intervals import champion, compared, interval, number
from gridqml.report.output import escape, offer, say, show_figure, show_table
from gridqml.report.plots import bloch_sphere, dots, labelled, lines
from gridqml.report.style import COLOURS, use_style
from gridqml.report.verdicts import declare, draw_readings, show_verdict

__all__ = [
    "COLOURS",
    "VERDICTS",
    "Claim",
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
    "number",
    "offer",
    "say",
    "show_figure",
    "show_table",
    "show_verdict",
    "use_style",
]
