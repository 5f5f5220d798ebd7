"""The readings that ``book/readings.yml`` lists, each with the verdicts that depend on it."""

from collections import defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

from gridqml.report import escape
from gridqml.report.judging import Record

Point = dict[str, Any]
"""What a paper leaves open: ``point``, ``ours``, and perhaps ``tried`` and ``shown``."""

UNLISTED = "Readings that this page does not describe"


def evidence(claim: Record, text: str | None = None) -> str:
    """A link to a claim's verdict, from a page in ``book/``."""
    return f'<a href="../notebooks/{claim["chapter"]}.html#{claim["id"]}">{text or claim["id"]}</a>'


def write_readings(sections: Sequence[dict[str, Any]], claims: Sequence[Record]) -> str:
    """The page's body. A reading that no point lists gets a section at the end."""
    tried: dict[str, list[tuple[Record, str]]] = defaultdict(list)
    for claim in claims:
        for reading in claim["readings"]:
            tried[reading["name"]].append((claim, reading["verdict"]))

    parts, unlisted = [], dict(tried)
    for section in sections:
        parts.append(f"## {section['title']}")
        for point in section["points"]:
            patterns = point.get("tried", [])
            covered = {
                name: tried[name] for p in patterns for name in tried if fnmatchcase(name, p)
            }
            unlisted = {name: tried[name] for name in unlisted if name not in covered}
            parts.append(_describe(point, covered))
    if unlisted:
        parts += [f"## {UNLISTED}", "\n".join(_effect(*item) for item in unlisted.items())]
    return "\n\n".join(parts)


def _describe(point: Point, tried: dict[str, list[tuple[Record, str]]]) -> str:
    judged = [(c, v) for pairs in tried.values() for c, v in pairs if v != "not judged"]
    changed = {claim["id"] for claim, verdict in judged if verdict != claim["verdict"]}
    if changed:
        status = f"changes {len(changed)} verdict{'s' * (len(changed) > 1)}"
    elif judged:
        status = "changes no verdict"
    elif "tried" in point:
        status = "not judged in this build"
    else:
        status = "varied, but for no verdict" if "shown" in point else "held fixed"
    lines = [f"{point['point']} {_tag(status, bool(changed))}"]
    lines.append(f": {point['ours']} {point.get('shown', '')}")
    lines += [f"  {_effect(*item)}" for item in tried.items()]
    return "\n".join(lines)


def _tag(status: str, matters: bool) -> str:
    return f'<span class="status{" matters" * matters}">{status}</span>'


def _effect(name: str, pairs: list[tuple[Record, str]]) -> str:
    """One other reading, as an item of a list."""
    judged = [(claim, verdict) for claim, verdict in pairs if verdict != "not judged"]
    moves = defaultdict(list)
    for claim, verdict in judged:
        if verdict != claim["verdict"]:
            moves[f"from {claim['verdict']} to **{verdict}**"].append(evidence(claim))
    if not judged:
        return f"- *{escape(name)}*: not judged."
    count = f"{sum(map(len, moves.values()))} of {len(judged)}"
    listed = "; ".join(f"{', '.join(links)} {move}" for move, links in moves.items())
    ending = f": {listed}" if moves else ""
    return f"- *{escape(name)}* changes {count} verdict{'s' * (len(judged) > 1)}{ending}."
