"""Claims in their families, each with the sentence that ``book/families.yml`` computes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from jinja2 import StrictUndefined, TemplateError, UndefinedError
from jinja2.sandbox import SandboxedEnvironment

from gridqml.publish import BookError
from gridqml.report import VERDICTS, Interval, about
from gridqml.report.judging import Reading, Record, interval_of

INCOMPLETE = "This build lacks some of the results that the answer rests on."
UNJUDGED = "*Not judged in this build.*"


@dataclass(frozen=True)
class Family:
    """Claims that bear on one question, and the answer that they give together."""

    name: str
    question: str
    finding: str
    claims: list[Record]


def group(listed: Sequence[dict[str, Any]], claims: Sequence[Record]) -> list[Family]:
    """The listed families that have claims, and then one of any claims that are left over."""
    families = []
    for entry in listed:
        if members := [claim for claim in claims if claim["family"] == entry["family"]]:
            where = f"families.yml: the finding of {entry['family']}"
            finding = fill_in(entry["finding"], claims, where)
            if any(claim["verdict"] == "not judged" for claim in members):
                finding = f"{UNJUDGED} {finding}"
            families.append(Family(entry["family"], entry["question"], finding, members))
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


def write_findings(families: Sequence[Family], linked: bool = True) -> str:
    """A list of the questions and their answers. ``linked`` questions lead to their verdicts."""
    link = '<a href="verdicts.html#{0.name}-claims">{0.question}</a>' if linked else "{0.question}"
    return "\n".join(f"- **{link.format(f)}** {f.finding}" for f in families if f.finding)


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
