"""The parts of the book's own pages that are computed: the verdicts and the parameters."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from matplotlib import pyplot as plt

from gridqml.parameters import allowed
from gridqml.publish.chapters import Chapter
from gridqml.publish.pages import SMOKE_WARNING
from gridqml.report import VERDICTS, escape, number, use_style
from gridqml.report.claims import Record
from gridqml.report.output import markdown_table
from gridqml.report.verdicts import draw_intervals, ours


def write_generated(
    folder: Path, chapters: Sequence[Chapter], claims: Sequence[Record], profile: str
) -> None:
    """Write the pieces that the pages under ``book/`` include."""
    folder.mkdir(parents=True, exist_ok=True)
    pieces = {
        "profile.md": SMOKE_WARNING if profile == "smoke" else "",
        "tally.md": tally(claims),
        "verdicts.md": _verdicts(chapters, claims),
        "parameters.md": "\n\n".join(map(_parameters, chapters)),
    }
    for name, text in pieces.items():
        (folder / name).write_text(text + "\n", "utf-8")
    plt.switch_backend("agg")
    use_style()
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


def _verdicts(chapters: Sequence[Chapter], claims: Sequence[Record]) -> str:
    def label(reading: Record) -> str:
        style = reading["verdict"].replace(" ", "-")
        return f'<span class="verdict {style}">{reading["verdict"]}</span><br>{ours(reading)}'

    def row(claim: Record) -> dict[str, object]:
        best = claim["most_favourable"]
        link = f'<a href="../notebooks/{claim["chapter"]}.html#{claim["id"]}">{claim["id"]}</a>'
        small = f"{escape(claim['statistic'])}. {escape(claim['note'])} {link}"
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
        (name, str(parameter.default), parameter.meaning, allowed(parameter.annotation))
        for name, parameter in chapter.parameters.items()
    ]
    table = pd.DataFrame(rows, columns=["Name", "Default", "Meaning", "Allowed"])
    return f"## `{chapter.name}`\n\n{markdown_table(table)}"
