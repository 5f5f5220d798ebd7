"""One look for every figure, and one colour for each model.

The models' colours build on Okabe and Ito's. Whatever is not a model takes Paul Tol's muted ones.
"""

from collections.abc import Iterable, Mapping
from itertools import cycle

import seaborn as sns
from matplotlib.colors import is_color_like

from gridqml.choices import did_you_mean

BLUE, VERMILION, GREEN = "#0072B2", "#D55E00", "#009E73"
ORANGE, SKY, GREY, BLACK = "#E69F00", "#56B4E9", "#8C8C8C", "#222222"
_NAMED = {"blue": BLUE, "vermilion": VERMILION, "green": GREEN, "orange": ORANGE, "sky": SKY}
_NAMED |= {"grey": GREY, "black": BLACK, "purple": "#CC79A7", "violet": "#7B2D8E"}
_NAMED |= {"brown": "#7A5500", "olive": "#B8A800", "mint": "#7FCF9F"}
_CYCLE = ["#332288", "#CC6677", "#999933", "#44AA99", "#882255", "#88CCEE", "#117733", "#DDCC77"]

COLOURS: dict[str, str] = {}
"""Each model's colour, as ``use_style`` was given it."""

VERDICT_COLOURS = {
    "reproduced": GREEN,
    "direction only": SKY,
    "inconclusive": ORANGE,
    "not reproduced": VERMILION,
    "not judged": GREY,
}


def use_style(colours: Mapping[str, str] | None = None) -> None:
    """Set matplotlib's defaults for the book, and the colour of each of a chapter's models.

    The book's own colours are blue, sky, green, mint, olive, orange, brown, vermilion, purple,
    violet, grey and black. Any other goes to matplotlib as it is.
    """
    for name, colour in (colours or {}).items():
        if not is_color_like(shade := _NAMED.get(colour, colour)):
            raise ValueError(f"There is no colour {colour!r}. {did_you_mean(colour, _NAMED)}")
        COLOURS[name] = shade
    settings: dict = {"figure.figsize": (7.2, 3.4), "figure.constrained_layout.use": True}
    looks = {"grid.color": "0.92", "legend.frameon": False, "lines.markersize": 5}
    settings["pdf.fonttype"] = 42  # TrueType, so that a PDF's text can be searched and edited
    sns.set_theme("notebook", "whitegrid", _CYCLE, font_scale=0.85, rc=settings | looks)


def palette(names: Iterable[str]) -> dict[str, str]:
    """A colour for each name: a model's own, or else the next one that no model has."""
    distinct, free = dict.fromkeys(names), cycle(_CYCLE)
    return {name: COLOURS.get(name) or next(free) for name in distinct}
