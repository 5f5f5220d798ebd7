"""Tables, figures, claims and verdicts."""

from gridqml.report.claims import VERDICTS, Claim
from gridqml.report.explorer import show_explorer
from gridqml.report.intervals import (
    Interval,
    about,
    beats,
    compared,
    describe_best,
    duration,
    escape,
    interval,
    leaders,
    listed,
    median_interval,
    number,
    percent_interval,
    rate_interval,
)
from gridqml.report.judging import Reading, Record, judge
from gridqml.report.output import (
    offer,
    offer_model,
    say,
    show_advice,
    show_answer,
    show_figure,
    show_source,
    show_table,
    showing_warnings,
)
from gridqml.report.plots import bloch_sphere, dots, labelled, lines, literal
from gridqml.report.style import COLOURS, palette, use_style
from gridqml.report.verdicts import declare, draw_readings, show_verdict

__all__ = [
    "COLOURS",
    "VERDICTS",
    "Claim",
    "Interval",
    "Reading",
    "Record",
    "about",
    "beats",
    "bloch_sphere",
    "compared",
    "declare",
    "describe_best",
    "dots",
    "draw_readings",
    "duration",
    "escape",
    "interval",
    "judge",
    "labelled",
    "leaders",
    "lines",
    "listed",
    "literal",
    "median_interval",
    "number",
    "offer",
    "offer_model",
    "palette",
    "percent_interval",
    "rate_interval",
    "say",
    "show_advice",
    "show_answer",
    "show_explorer",
    "show_figure",
    "show_source",
    "show_table",
    "show_verdict",
    "showing_warnings",
    "use_style",
]
