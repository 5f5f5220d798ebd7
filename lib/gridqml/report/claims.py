"""A paper's claim, and the rule that judges it. ``book/reference/claims.md`` gives it in words."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from gridqml.choices import check_choice
from gridqml.report.intervals import Interval, interval, median_interval, number

Verdict = Literal["reproduced", "direction only", "inconclusive", "not reproduced", "not judged"]
Side = Literal["above", "below", None]
Summary = Literal["mean", "median"]
Source = Literal["paper", "derived", "ours"]

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
"""From the most favourable to the paper to the least."""

SHARE_OF_EFFECT = 0.25

_CHOICES = {"side": get_args(Side), "summary": get_args(Summary), "value_from": get_args(Source)}
_CHOICES |= dict.fromkeys(["log", "or_more"], (True, False))


@dataclass(frozen=True)
class Claim:
    """What a paper says, and what it would take to agree. Declare it before its run.

    With no ``family``, and no value from a paper, it is your own hypothesis, and is *supported* or
    not.

    Attributes:
        claim: The paper's statement, in our words.
        statistic: What we compute for each seed.
        paper_value: The paper's value of the statistic, if it gives one.
        null: The value that means no effect. None for a level, or for "is best".
        tolerance: In the statistic's units: how far from ``paper_value`` a level may lie, or the
            least effect that matters where the paper gives no figure. With both a figure and a
            null, it is instead the share of the paper's effect by which ours may differ.
        side: Whether the paper claims a value ``"above"`` or ``"below"`` the null,
            where it gives no figure.
        log: Whether the statistic is averaged on a log scale, as ratios and errors are.
        or_more: Whether the paper says "over" its value, so that only a larger effect matches.
        requires: The parameters that must have the paper's values for a verdict.
        family: The question that this claim helps to answer, as ``book/families.yml`` names it.
        summary: The ``median`` suits a statistic whose seeds can fall into two clusters.
        value_from: Whether the ``paper`` prints ``paper_value``, whether it is ``derived`` from
            figures that the paper prints, or whether it is ``ours``: a number for its words.
        uninformative: If the verdict says nothing about the paper, why: the test comes out the same
            whatever is true, or the paper never made the claim.
    """

    id: str
    source: str
    claim: str
    statistic: str
    paper_value: float | None = None
    null: float | None = None
    tolerance: float = SHARE_OF_EFFECT
    side: Side = None
    log: bool = True
    or_more: bool = False
    requires: Mapping[str, Any] = field(default_factory=dict)
    family: str = ""
    summary: Summary = "mean"
    value_from: Source = "paper"
    uninformative: str = ""

    def __post_init__(self) -> None:
        for name, allowed in _CHOICES.items():
            check_choice(f"{self.id}: {name}", getattr(self, name), allowed)
        if self.paper_value is None and (self.null is None or self.side is None):
            raise ValueError(f"{self.id} needs the paper's value, or else a null and a side.")
        values = [value for value in (self.null, self.paper_value) if value is not None]
        if not np.isfinite([*values, self.tolerance]).all() or self.tolerance < 0:
            raise ValueError(f"{self.id} needs finite values, and a tolerance of 0 or more.")
        if self.null is None and (self.side or self.or_more):
            raise ValueError(f"{self.id} needs a null, from which `side` and `or_more` count.")
        if self.paper_value == self.null:
            raise ValueError(f"{self.id} claims its own null. For a level, give no null.")
        if self.side == ("below" if self._sign > 0 else "above"):
            raise ValueError(f"{self.id}: the paper's value does not lie {self.side} the null.")
        if self.log and self.null is not None and min(values) <= 0:
            raise ValueError(
                f"{self.id} is averaged on a log scale, where its null and the paper's value must "
                "be above zero. For a difference, give log=False."
            )

    @property
    def hypothesis(self) -> bool:
        """Whether it is the user's own, and no paper's."""
        return not self.family and (self.paper_value is None or self.value_from == "ours")

    @property
    def informative(self) -> bool:
        """Whether its verdict says anything about the paper."""
        return not self.uninformative

    @property
    def rule(self) -> str:
        """What ``reproduced`` takes, in words."""
        if self.null is None:
            return f"interval within {number(self.paper_value)} ± {number(self.tolerance)}"
        side = "above" if self._sign > 0 else "below"
        beyond = f"interval {side} {number(self.null)}"
        if self.paper_value is None:
            return f"{beyond}; failing that, inconclusive if it reaches {number(self._needed)}"
        low, high = self._matching
        if self.or_more:
            return f"interval {side} {number(self.paper_value)}"
        return f"interval within {number(low)} to {number(high)}"

    @property
    def _matching(self) -> tuple[float, float]:
        """The lowest and the highest value that count as an effect of the paper's size."""
        paper, null = self.paper_value, self.null
        assert paper is not None and null is not None
        if self.or_more:
            return (paper, math.inf) if self._sign > 0 else (-math.inf, paper)
        shares = 1 - self.tolerance, 1 + self.tolerance
        ends = [
            null * (paper / null) ** s if self.log else null + s * (paper - null) for s in shares
        ]
        return min(ends), max(ends)

    @property
    def _sign(self) -> int:
        if self.paper_value is None or self.null is None:
            return 1 if self.side == "above" else -1
        return 1 if self.paper_value > self.null else -1

    @property
    def _needed(self) -> float:
        """The paper's figure or, where it gives none, the nearest value that would matter."""
        assert self.null is not None
        least = self.null + self._sign * self.tolerance
        return least if self.paper_value is None else self.paper_value

    def _effect(self, value: float) -> float:
        """How far a value lies from the null, towards the paper's side."""
        assert self.null is not None
        with np.errstate(divide="ignore"):
            return self._sign * (np.log(value / self.null) if self.log else value - self.null)

    def verdict(self, ours: Interval) -> Verdict:
        """The verdict on an interval from a run at the paper's settings."""
        paper = self.paper_value
        if math.isnan(ours.value):
            return "inconclusive"
        if self.null is None:
            assert paper is not None
            if paper - self.tolerance <= ours.low and ours.high <= paper + self.tolerance:
                return "reproduced"
            outside = ours.high < paper - self.tolerance or paper + self.tolerance < ours.low
            return "not reproduced" if outside else "inconclusive"

        least, most = sorted([self._effect(ours.low), self._effect(ours.high)])
        if least > 0:
            matches = paper is None or self.size(ours) == "the same"
            return "reproduced" if matches else "direction only"
        return "not reproduced" if most < self._effect(self._needed) else "inconclusive"

    def size(self, ours: Interval) -> str:
        """Our effect beside the paper's: ``the same``, ``smaller``, ``larger`` or ``unsettled``.

        The whole interval decides, so a wide one is unsettled wherever its middle lies.
        """
        low, high = self._matching
        if low < ours.low and ours.high < high:
            return "the same"
        if ours.high < low or high < ours.low:
            return "larger" if (ours.low > high) == (self._sign > 0) else "smaller"
        return "unsettled"

    def summarise(self, samples: ArrayLike) -> Interval:
        """The value and interval of one sample per seed, by this claim's ``summary``."""
        return {"mean": interval, "median": median_interval}[self.summary](samples, self.log)

    def distance(self, value: float) -> float:
        """Orders values from the most favourable to the paper to the least."""
        if math.isnan(value):
            return math.inf
        if self.paper_value is None or self.or_more:
            return -self._effect(value)
        if self.log and self.paper_value > 0:
            return abs(math.log(value / self.paper_value))
        return abs(value - self.paper_value)
