"""Numbers as people write them, with either decimal mark, and with or without thousands."""

import pandas as pd

SMALL = r"[-+]?[1-9]\d{0,2}"
EITHER = SMALL + r"[.,]\d{3}"  # 1,234 may be a thousand or one
_GROUPED = {
    mark: rf"[-+]?(?:\d*|[1-9]\d{{0,2}}(?:[{other} '’]\d{{3}})+)(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    for mark, other in [(".", ","), (",", ".")]
}


def proven_mark(text: pd.Series) -> str | None:
    """The decimal mark, if some cells are numbers with that one alone."""
    point, comma = (text.str.fullmatch(_GROUPED[mark]) for mark in ".,")
    counts = {".": (point & ~comma).sum(), ",": (comma & ~point).sum()}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def implied_mark(text: pd.Series) -> str | None:
    """The decimal mark, if one column shows that its separator can only mark thousands.

    A format that writes 999 with no decimals would not write the last zero of 1,250. Nor would it
    give many different values three decimals, many none, and not one of them one or two.
    """
    either, small = (text[text.str.fullmatch(pattern)] for pattern in (EITHER, SMALL))
    many = either.nunique() >= 5 and small.nunique() >= 10
    if many or (small.str.contains(r"\d{3}").any() and either.str.endswith("0").any()):
        return ".,".replace(either.iloc[0][-4], "")
    return None


def parse(text: pd.Series, mark: str) -> pd.Series:
    """Floats, and NaN where a cell is no number with this decimal mark."""
    plain = text.str.translate(str.maketrans(mark, ".", ".,".replace(mark, "") + " '’"))
    return pd.to_numeric(plain.where(text.str.fullmatch(_GROUPED[mark])), errors="coerce")
