"""A judged claim. The same record goes from ``judge`` to ``claims.json``, and on to the pages."""

import math
from collections.abc import Mapping
from typing import Any, Required

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import TypedDict  # before Python 3.12, pydantic takes no other

from gridqml.choices import did_you_mean
from gridqml.report.claims import VERDICTS, Claim, Source, Summary, Verdict
from gridqml.report.intervals import MEDIAN_SEEDS, Interval


class Reading(TypedDict, total=False):
    """A statistic's value and interval under one reading of the paper, with its verdict."""

    name: str
    value: float | None
    low: float | None
    high: float | None
    verdict: Required[Verdict]
    size: str | None
    hypothesis: bool


class Record(Reading, total=False):
    """A claim, and how it fared under the default reading. The manual describes each field."""

    id: Required[str]
    chapter: str
    source: str
    claim: str
    statistic: str
    paper_value: float | None
    null: float | None
    tolerance: float
    log: bool
    or_more: bool
    rule: str
    family: str
    summary: Summary
    value_from: Source
    informative: bool
    uninformative: str
    requires: dict[str, Any]
    unmet: list[str]
    samples: list[float | None]
    readings: list[Reading]
    most_favourable: Reading
    note: str
    controls: list[dict[str, Any]]


def interval_of(measured: Mapping[str, Any]) -> Interval:
    """That of a record, a reading or a control. A number that is missing becomes NaN."""
    return Interval(*(math.nan if (x := measured.get(k)) is None else x for k in Interval._fields))


def judge(
    claim: Claim,
    samples: ArrayLike,
    parameters: Mapping[str, Any],
    readings: Mapping[str, ArrayLike] | None = None,
    note: str = "",
    controls: Mapping[str, Interval] | None = None,
    smoke: bool = False,
    changed: str = "",
) -> Record:
    """Judge a claim on one sample per seed, under our default reading and under others.

    Args:
        parameters: The chapter's. If one that the claim requires differs, it is not judged.
        readings: The samples under each other reading of the paper, by name.
        note: What a reader must know beside the verdict.
        controls: Further measurements that bear on the claim, by name. They get no verdict.
        smoke: Whether the run only tests the code. Then no claim is judged.
        changed: What in the method is no longer the paper's, such as "the circuit". Likewise.

    Returns:
        A dict with the fields of an entry in ``claims.json``.
    """
    for name in claim.requires.keys() - parameters.keys():
        hint = did_you_mean(name, parameters)
        raise ValueError(f"{claim.id} requires {name!r}, which is no parameter. {hint}".rstrip())
    unmet = [name for name, value in claim.requires.items() if parameters[name] != value]

    if changed:
        note = f"This run does not test the paper, since it changes {changed}. {note}".rstrip()

    def outcome(values: ArrayLike) -> dict[str, Any]:
        ours = claim.summarise(values)
        too_few = claim.summary == "median" and np.size(values) < MEDIAN_SEEDS
        verdict = "inconclusive" if too_few else claim.verdict(ours)
        verdict = "not judged" if unmet or smoke or changed else verdict
        size = claim.size(ours) if verdict == "direction only" else None
        marks = {"hypothesis": True} if claim.hypothesis else {}
        return ours._asdict() | {"verdict": verdict, "size": size} | marks

    default = outcome(samples)
    others: list[dict[str, Any]] = [
        {"name": name, **outcome(values)} for name, values in (readings or {}).items()
    ]
    best = min(
        [default | {"name": "default"}, *others],
        key=lambda reading: (VERDICTS.index(reading["verdict"]), claim.distance(reading["value"])),
    )
    # A record has each attribute of its claim that is one of its fields.
    declared = [name for name in Record.__annotations__ if name not in Reading.__annotations__]
    record = {name: getattr(claim, name) for name in declared if hasattr(claim, name)}
    record |= {"requires": dict(claim.requires), "unmet": unmet}
    record |= {"samples": np.asarray(samples, float).tolist(), **default, "readings": others}
    measured = [{"name": name, **ours._asdict()} for name, ours in (controls or {}).items()]
    return _json(record | {"most_favourable": best, "note": note, "controls": measured})


def _json(value: Any) -> Any:
    """JSON has no NaN or infinity, so they become null."""
    if isinstance(value, dict):
        return {key: _json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_json(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
