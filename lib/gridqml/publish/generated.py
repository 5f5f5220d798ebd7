"""The computed parts of the book's own pages: findings, readings, parameters and the API."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from matplotlib import pyplot as plt

from gridqml.parameters import allowed
from gridqml.publish.api import write_api
from gridqml.publish.chapters import Chapter
from gridqml.publish.pages import SMOKE_WARNING
from gridqml.publish.performance import write_performance
from gridqml.publish.readings import evidence, write_readings
from gridqml.report import VERDICTS, escape, number, use_style
from gridqml.report.claims import Record
from gridqml.report.output import markdown_table
from gridqml.report.verdicts import draw_intervals, ours


def write_generated(
    folder: Path, chapters: Sequence[Chapter], claims: Sequence[Record], profile: str
) -> None:
    """Write the pieces that the pages under ``book/`` include."""
    folder.mkdir(parents=True, exist_ok=True)
    book = folder.parent
    pieces = {
        "profile.md": SMOKE_WARNING if profile == "smoke" else "",
        "tally.md": f"{tally(claims)} The build's profile is `{profile}`.",
        "headlines.md": _headlines(
            _listed(book / "headlines.yml"), claims, book.parent / "results"
        ),
        "readings.md": write_readings(_listed(book / "readings.yml"), claims),
        "verdicts.md": _verdicts(chapters, claims),
        "parameters.md": "\n\n".join(map(_parameters, chapters)),
        "api.md": write_api(),
    }
    for name, text in pieces.items():
        (folder / name).write_text(text + "\n", "utf-8")
    _intervals(claims).to_csv(folder / "intervals.csv", index=False)
    plt.switch_backend("agg")
    use_style()
    write_performance(book / "measured", folder)
    figure = draw_intervals(claims) if claims else plt.figure(figsize=(1, 0.1))
    figure.savefig(folder / "intervals.png", dpi=150, facecolor="white")
    plt.close(figure)


def tally(claims: Sequence[Record]) -> str:
    """How many claims have each verdict, as a sentence or two."""

    def counts(readings: Sequence[Record]) -> str:
        counted = Counter(reading["verdict"] for reading in readings)
        return ", ".join(
            f"{counted[verdict]} {verdict}" for verdict in VERDICTS if counted[verdict]
        )

    if not claims:
        return "This build tests no claims."
    return (
        f"Claims tested: {len(claims)}. Under our default reading: {counts(claims)}. Under the "
        f"reading most favourable to the paper: {counts([c['most_favourable'] for c in claims])}."
    )


def _listed(path: Path) -> list[dict[str, Any]]:
    return (yaml.safe_load(path.read_bytes()) if path.exists() else None) or []


def _badge(reading: Record) -> str:
    style = reading["verdict"].replace(" ", "-")
    return f'<span class="verdict {style}">{reading["verdict"]}</span>'


def _headlines(listed: Sequence[dict[str, Any]], claims: Sequence[Record], results: Path) -> str:
    """A row for each listed claim, or cell of a chapter's table, that this build has."""
    by_id, rows = {claim["id"]: claim for claim in claims}, []
    for entry in listed:
        if claim := by_id.get(entry.get("claim")):
            paper = entry.get("paper", number(claim["paper_value"]))
            rows.append((evidence(claim, entry["says"]), paper, ours(claim), _badge(claim)))
        elif (path := results / f"{entry.get('table')}.csv").exists():
            table = pd.read_csv(path, dtype=str, na_filter=False)
            table = table.set_index(table.columns[0])
            if value := table.get(entry["column"], {}).get(entry["row"]):
                rows.append((entry["says"], "–", escape(value), "our own test"))
    table = pd.DataFrame(rows, columns=["Measure", "Paper", "Ours (95% interval)", "Verdict"])
    return markdown_table(table, raw=True) if rows else ""


def _intervals(claims: Sequence[Record]) -> pd.DataFrame:
    """The data behind the figure of all the claims."""
    shared, own = ["id", "chapter", "paper_value", "null"], ["value", "low", "high", "verdict"]
    best = [f"most_favourable.{name}" for name in ["name", *own]]
    return pd.json_normalize(list(claims)).reindex(columns=[*shared, *own, *best])


def _verdicts(chapters: Sequence[Chapter], claims: Sequence[Record]) -> str:
    def label(reading: Record) -> str:
        return f"{_badge(reading)}<br>{ours(reading)}"

    def row(claim: Record) -> dict[str, object]:
        best = claim["most_favourable"]
        small = f"{escape(claim['statistic'])}. {escape(claim['note'])} {evidence(claim)}"
        other = f"{label(best)}<br><small>{escape(best['name'])}</small>"
        return {
            "Claim": f"{escape(claim['claim'])}<br><small>{small}</small>",
            "Paper": number(claim["paper_value"]),
            "Ours": label(claim),
            "Most favourable reading": "the default" if best["name"] == "default" else other,
        }

    sections = []
    for chapter in chapters:
        if rows := [row(claim) for claim in claims if claim["chapter"] == chapter.name]:
            sections.append(f"## {chapter.title}\n\n{markdown_table(pd.DataFrame(rows), raw=True)}")
    return "\n\n".join(sections)


def _parameters(chapter: Chapter) -> str:
    rows = [
        (
            name,
            str(parameter.default) or "(empty)",
            parameter.meaning,
            allowed(parameter.annotation),
        )
        for name, parameter in chapter.parameters.items()
    ]
    table = pd.DataFrame(rows, columns=["Name", "Default", "Meaning", "Allowed"])
    return f"## `{chapter.name}`\n\n{markdown_table(table)}"
