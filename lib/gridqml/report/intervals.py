"""Means over seeds with their 95% intervals, and how they are written."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats


class Interval(NamedTuple):
    """A mean over seeds and its 95% interval. It prints as ``0.950 (0.877 to 1.03)``."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return "{} ({} to {})".format(*(number(each, zeros=True) for each in self))

    def within(self, least: float, most: float) -> "Interval":
        """The same, cut off at the values that the statistic cannot pass."""
        return Interval(*np.clip(self, least, most).tolist())


def interval(samples: ArrayLike, log: bool = True) -> Interval:
    """Student's t interval for one sample per seed.

    With ``log``, for errors and ratios, it is that of the geometric mean. All three numbers are
    NaN if a sample is not finite on that scale, as when a training diverged.
    """
    with np.errstate(all="ignore"):
        values = np.log(np.asarray(samples, float)) if log else np.asarray(samples, float)
    if len(values) < 2 or not np.isfinite(values).all():
        return Interval(math.nan, math.nan, math.nan)
    half = stats.t.ppf(0.975, len(values) - 1) * values.std(ddof=1) / len(values) ** 0.5
    three = values.mean() + half * np.array([0, -1, 1])
    return Interval(*(np.exp(three) if log else three).tolist())


def compared(first: ArrayLike, second: ArrayLike) -> str:
    """How two positive statistics, paired by seed, compare, as words for a sentence.

    For example: ``lower than``, ``higher than`` or ``not clearly different from``.
    """
    ratio = interval(np.divide(first, second))
    if ratio.high < 1:
        return "lower than"
    return "higher than" if ratio.low > 1 else "not clearly different from"


def champion(scores: pd.DataFrame, what: str) -> str:
    """A sentence that names the column with the highest mean, or says that none leads clearly.

    ``scores`` holds percentages, with a row for each seed and a column for each model.
    """
    first, second = scores.mean().nlargest(2).index
    lead = interval(scores[first] - scores[second], log=False)
    opening = "The best is" if lead.low > 0 else "There is no clear winner. The highest is"
    return (
        f"{opening} *{first}*, with {interval(scores[first], log=False)}% {what}. It leads "
        f"*{second}* by {lead} points."
    )


def number(value: float | None, zeros: bool = False) -> str:
    """Three significant digits, with a real minus sign. A missing value is a dash.

    With ``zeros``, those at the end stay, so that 1.004 does not read as exactly 1.
    """
    if value is None or math.isnan(value):
        return "–"
    digits = ",.0f" if 999.5 <= abs(value) < 1e7 else "#.3g" if zeros and value else ".3g"
    text = format(value + 0, digits).removesuffix(".")
    return text.replace("e-0", "e-").replace("e+0", "e").replace("e+", "e").replace("-", "−")
