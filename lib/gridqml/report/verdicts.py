"""Claims as a reader sees them: declared, judged, and drawn side by side."""

import os
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PureWindowsPath
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from numpy.typing import ArrayLike

from gridqml.report.claims import VERDICTS, Claim
from gridqml.report.intervals import MEDIAN_SEEDS, Interval, escape, number
from gridqml.report.judging import Reading, Record, interval_of, judge
from gridqml.report.output import markdown_table, say
from gridqml.report.style import VERDICT_COLOURS


def declare(claims: Iterable[Claim]) -> None:
    """Show what a chapter will test, and by what rule, before it runs anything."""
    claims = list(claims)
    hypotheses = all(claim.hypothesis for claim in claims)
    what, met = ("Hypothesis", "Supported if") if hypotheses else ("Claim", "Reproduced if")
    table = pd.DataFrame(
        [(c.id, c.claim, f"{c.statistic} ({c.summary})", c.rule) for c in claims],
        columns=[what, "In words", "We compute", met],
    )
    required = {name: value for claim in claims for name, value in claim.requires.items()}
    settings = ", ".join(f"`{name} = {value!r}`" for name, value in required.items())
    say(markdown_table(table) + f"\n\nA verdict needs these settings: {settings}." * bool(settings))


def show_verdict(
    claim: Claim,
    samples: ArrayLike,
    parameters: Mapping[str, Any],
    readings: Mapping[str, ArrayLike] | None = None,
    note: str = "",
    controls: Mapping[str, Interval] | None = None,
    changed: str = "",
) -> Record:
    """Judge a claim, show the verdict, and attach it for the build. See ``judge``.

    Of the other readings, it shows the most favourable and all that change the verdict.
    """
    smoke = bool(os.environ.get("GRIDQML_SMOKE"))  # which a build sets
    record = judge(claim, samples, parameters, readings, note, controls, smoke, changed)
    seeds = len(record["samples"])
    lines = [
        f"**{('hypothesis ' * claim.hypothesis + in_words(record)).capitalize()}:** "
        f"{escape(claim.claim)} (`{claim.id}`{'; ' * bool(claim.source)}{escape(claim.source)}).",
        f"{escape(claim.statistic)}: **{interval_of(record)}**, "
        f"the {claim.summary} of {seeds} seeds. {target(record)} {escape(record['note'])}",
    ]
    if claim.uninformative:
        lines.append(f"**Not informative,** and counted apart. {escape(claim.uninformative)}")
    if claim.summary == "median" and seeds < MEDIAN_SEEDS:
        lines.append(f"A verdict on a median needs {MEDIAN_SEEDS} seeds or more.")
    if record["unmet"]:
        needs = ", ".join(f"`{name} = {claim.requires[name]!r}`" for name in record["unmet"])
        had = ", ".join(f"`{name} = {_public(parameters[name])!r}`" for name in record["unmet"])
        lines.append(f"A verdict needs {needs}. The experiment last ran with {had}.")
    favourite = record["most_favourable"]
    others = [
        f"- {'Most favourable' if best else 'Other'} reading, {escape(reading['name'])}: "
        f"{interval_of(reading)}, *{in_words(reading)}*."
        for reading in sorted(record["readings"], key=lambda each: each != favourite)
        if (best := reading == favourite)
        or reading["verdict"] != record["verdict"]
        or len(record["readings"]) <= 2
    ]
    body = "\n\n".join([*lines, "\n".join(others)])
    style = record["verdict"].replace(" ", "-")
    say(f'<div id="{claim.id}" class="verdict {style}">\n\n{body}\n\n</div>', claim=record)
    return record


def _public(value: Any) -> Any:
    """A page names a file without its folder."""
    return PureWindowsPath(value).name.replace("`", "'") if isinstance(value, str) else value


def in_words(reading: Reading) -> str:
    """A judged reading's verdict, with the effect's size after ``direction only``."""
    verdict, size = str(reading["verdict"]), reading.get("size")
    if reading.get("hypothesis"):
        verdict = verdict.replace("reproduced", "supported")
    if size is None:
        return verdict
    return f"{verdict}, {'size unsettled' if size == 'unsettled' else f'{size} effect'}"


def target(record: Record) -> str:
    """A sentence that gives the value which a claim is tested against, and whose value it is."""
    if record["paper_value"] is None:
        return ""
    whose = {
        "paper": "The paper has",
        "derived": "The paper's figures imply",
        "ours": "The paper gives no number, so we test against",
    }
    source = None if record.get("hypothesis") else record.get("value_from")
    return f"{whose.get(source or '', 'We test against')} {papers_value(record)}."


def papers_value(record: Record) -> str:
    """The value that a claim is tested against, with "over" or "under" where it is a bound."""
    value, null = record["paper_value"], record.get("null")
    if record.get("or_more") and value is not None and null is not None:
        return f"{'over' if value > null else 'under'} {number(value)}"
    return number(value)


def draw_readings(records: Sequence[Record]) -> tuple[Figure, pd.DataFrame]:
    """A grid of claims by readings, with each value on its verdict's colour, and its data."""
    outcomes = pd.DataFrame(
        [
            [
                record["id"],
                reading.get("name", "default"),
                *interval_of(reading),
                reading["verdict"],
            ]
            for record in records
            for reading in [record, *record["readings"]]
        ],
        columns=["claim", "reading", *Interval._fields, "verdict"],
    )
    claims, readings = list(outcomes.claim.unique()), list(outcomes.reading.unique())
    words = {record["id"]: textwrap.fill(record["claim"] or record["id"], 35) for record in records}
    lines = max((text.count("\n") + 1 for text in words.values()), default=1)
    figure, ax = plt.subplots(figsize=(7.8, 2.5 + (0.06 + 0.13 * lines) * len(claims)))
    scales = outcomes[["low", "high"]].abs().max(axis=1).groupby(outcomes.claim).max()
    size = min(7.5, 92 / max(1, len(readings)))  # so that neighbouring numbers do not touch
    for row in outcomes.itertuples():
        x, y = readings.index(row.reading), claims.index(row.claim)
        colour = VERDICT_COLOURS[row.verdict]
        ax.add_patch(Rectangle((x - 0.48, y - 0.45), 0.96, 0.9, color=colour, alpha=0.55, lw=0))
        value = 0 if abs(row.value) < 1e-12 * scales[row.claim] else row.value  # rounding's remains
        ax.text(x, y, number(value), ha="center", va="center", fontsize=size)
    ax.set(xlim=(-0.5, len(readings) - 0.5), ylim=(len(claims) - 0.5, -0.5), frame_on=False)
    ax.tick_params(labeltop=True, labelbottom=False)
    headings = [textwrap.fill(name, 27, break_long_words=False) for name in readings]
    ax.set_xticks(range(len(readings)), headings, size=8.5, rotation=90, ma="left")
    ax.set_yticks(range(len(claims)), [words[claim] for claim in claims], size=8.5)
    ax.grid(False)
    found = [verdict for verdict in VERDICTS if verdict in set(outcomes.verdict)]
    keys = [Patch(color=VERDICT_COLOURS[verdict], alpha=0.55, label=verdict) for verdict in found]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys))
    return figure, outcomes
