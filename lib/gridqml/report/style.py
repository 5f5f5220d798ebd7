"""One look for every figure, and one colour for each model.

The models' colours build on Okabe and Ito's. Whatever is not a model takes Paul Tol's muted ones.
"""

from collections.abc import Iterable
from itertools import cycle

import seaborn as sns

BLUE, VERMILION, GREEN, PURPLE = "#0072B2", "#D55E00", "#009E73", "#CC79A7"
ORANGE, SKY, GREY, BLACK = "#E69F00", "#56B4E9", "#8C8C8C", "#222222"
_CYCLE = ["#332288", "#CC6677", "#999933", "#44AA99", "#882255", "#88CCEE", "#117733", "#DDCC77"]

COLOURS = {
    "Mean": GREY,
    "Linear regression": ORANGE,
    "Huber regression": "#7A5500",
    "NN": BLUE,
    "Standardised NN": SKY,
    "QNN": VERMILION,
    "Scaled QNN": PURPLE,
    "QCNN": GREEN,
    "Standardised QCNN": "#7FCF9F",
    "Newton–Raphson": BLACK,
    "Linearised": BLACK,
    "Ridge regression": ORANGE,
    "Kernel ridge": SKY,
    "Quadratic": "#B8A800",
    "Re-uploading QNN": PURPLE,
    "Quantum kernel": "#7B2D8E",
    "Classical network": BLUE,
    "Quantum features": VERMILION,
    "Nearest neighbours": ORANGE,
    "RBF SVM": GREEN,
    "Gradient boosting": PURPLE,
    "Periodic SVM": SKY,
    "Sum of sinusoids": "#B8A800",
    "Periodic Gaussian process": "#7A5500",
    "Best classical": BLACK,
    "Sinusoid's residual": BLACK,
    "Harmonics' residual": "#7A5500",
    "Residual on all channels": GREY,
    "Residual test": BLACK,
    "Distance from normal": SKY,
    "Projected kernel": VERMILION,
    "Fidelity kernel": "#7B2D8E",
}

VERDICT_COLOURS = {
    "reproduced": GREEN,
    "direction only": SKY,
    "inconclusive": ORANGE,
    "not reproduced": VERMILION,
    "not judged": GREY,
}


def use_style() -> None:
    """Set matplotlib's defaults for the book."""
    settings = {"figure.figsize": (7.2, 3.4), "figure.constrained_layout.use": True}
    looks = {"grid.color": "0.92", "legend.frameon": False, "lines.markersize": 5}
    sns.set_theme("notebook", "whitegrid", _CYCLE, font_scale=0.85, rc=settings | looks)


def palette(names: Iterable[str]) -> dict[str, str]:
    """A colour for each name: a model's own, or else the next one that no model has."""
    distinct, free = dict.fromkeys(names), cycle(_CYCLE)
    return {name: COLOURS.get(name) or next(free) for name in distinct}
