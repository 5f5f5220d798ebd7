"""The book's findings: those of the families of claims, and those of the later chapters."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from jinja2 import StrictUndefined, TemplateError, UndefinedError
from jinja2.sandbox import SandboxedEnvironment

from gridqml.publish import BookError
from gridqml.publish.claims_file import Finding
from gridqml.report import VERDICTS, Interval, about
from gridqml.report.judging import Reading, Record, interval_of

INCOMPLETE = "This build lacks some of the results that the answer rests on."
UNJUDGED = "*Not judged in this build.*"
REFERENCE_DIFFERS = "Our longer run, on other seeds, says:"


@dataclass(frozen=True)
class Family:
    """Claims that bear on one question, and the answer that they give together."""

    name: str
    question: str
    finding: str
    claims: list[Record]
    details: str = ""


def group(
    listed: Sequence[dict[str, Any]], claims: Sequence[Record], reference: Sequence[Record] = ()
) -> list[Family]:
    """The listed families that have claims, and then one of any claims that are left over."""
    families = []
    for entry in listed:
        if members := [claim for claim in claims if claim["family"] == entry["family"]]:
            where = f"families.yml: the finding of {entry['family']}"
            finding = fill_in(entry["finding"], claims, where)
            if any(claim["verdict"] == "not judged" for claim in members):
                finding = f"{UNJUDGED} {finding}"
            else:
                finding = with_reference(finding, fill_in(entry["finding"], reference, where))
            details = fill_in(entry.get("details", ""), claims, where)
            families.append(Family(entry["family"], entry["question"], finding, members, details))
    names = {family.name for family in families}
    rest = [claim for claim in claims if claim["family"] not in names]
    return families + [Family("other", "Other claims", "", rest)] * bool(rest)


def intervals_of(claim: Record) -> dict[str, Interval]:
    """A claim's ``default`` interval, and those of its readings and controls by their names."""
    others: list[Any] = [*claim["readings"], *claim["controls"]]
    return {"default": interval_of(claim)} | {other["name"]: interval_of(other) for other in others}


def fill_in(template: str, claims: Sequence[Record], where: str) -> str:
    """Render a Jinja template, or give ``INCOMPLETE`` if a claim or reading in it is missing.

    Args:
        where: The template's place, for an error's message.
    """
    results = {
        claim["id"]: {"verdict": claim["verdict"], **intervals_of(claim)} for claim in claims
    }
    environment = SandboxedEnvironment(undefined=StrictUndefined)
    environment.filters["rounded"] = lambda interval: about(interval.value)
    try:
        return " ".join(environment.from_string(template).render(claims=results).split())
    except UndefinedError:  # a chapter was removed, or ran on a grid that has no such reading
        return INCOMPLETE
    except TemplateError as error:
        raise BookError(f"{where}: {error}") from None


def with_reference(text: str, reference: str) -> str:
    """A text, and then each sentence that the reference words differently, numbers aside."""

    def sentences(paragraph: str) -> dict[str, str]:
        split = re.split(r"(?<=[.?])\s+(?=[A-Z])", paragraph.replace("**", ""))
        return {re.sub(r"−?\d(?:[.,]?\d|e−?\d)*", "", each): each for each in split if each}

    others = [each for words, each in sentences(reference).items() if words not in sentences(text)]
    if not others or INCOMPLETE in (text, reference):
        return text
    return f"{text} *{REFERENCE_DIFFERS}* “{' '.join(others)}”"


def write_findings(
    families: Sequence[Family], findings: Mapping[str, Finding], linked: bool = True
) -> str:
    """A list of the questions and their answers. ``linked`` questions lead to their evidence."""
    items = [(f"verdicts.html#{f.name}-claims", f.question, f.finding) for f in families]
    items += [(f"../notebooks/{k}.html", f["question"], f["sentence"]) for k, f in findings.items()]
    item = '- **<a href="{0}">{1}</a>** {2}' if linked else "- **{1}** {2}"
    return "\n".join(item.format(*each) for each in items if each[2])


def tally(claims: Sequence[Record]) -> str:
    """How many informative claims have each verdict, and how many others there are."""

    def counts(readings: Sequence[Reading]) -> str:
        counted = Counter(reading["verdict"] for reading in readings)
        return ", ".join(f"{counted[v]} {v}" for v in VERDICTS if counted[v])

    if not claims:
        return "This build tests no claims."
    hypotheses = [claim for claim in claims if claim.get("hypothesis")]
    claims = [claim for claim in claims if not claim.get("hypothesis")]
    informative = [claim for claim in claims if claim["informative"]]
    sentences = [f"Claims tested: {len(claims)}."] * bool(claims)
    if apart := len(claims) - len(informative):
        sentences.append(f"Not informative, and left out of these counts: {apart}.")
    if informative:
        favourable = [claim["most_favourable"] for claim in informative]
        sentences.append(f"Under our default reading: {counts(informative)}.")
        sentences.append(f"Under the reading most favourable to the paper: {counts(favourable)}.")
    if hypotheses:
        sentences.append(f"Hypotheses: {counts(hypotheses).replace('reproduced', 'supported')}.")
    return " ".join(sentences)
