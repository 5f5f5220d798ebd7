"""A figure with sliders. Every state is drawn beforehand, so the page needs no kernel."""

import base64
import io
import json
from collections.abc import Callable, Mapping, Sequence
from html import escape
from itertools import product
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gridqml.report.output import first_sentence, show_figure

MAX_STATES = 100
# Shows each slider's label, and then the frame that their positions number together.
_UPDATE = """let state = 0;
for (const slider of this.querySelectorAll('input')) {
  const labels = JSON.parse(slider.dataset.labels);
  slider.nextElementSibling.value = slider.ariaValueText = labels[slider.value];
  state = state * labels.length + Number(slider.value);
}
this.querySelector('img').src = JSON.parse(this.dataset.frames)[state];"""


def show_explorer(
    draw: Callable[..., Figure],
    sliders: Mapping[str, Mapping[str, Any]],
    name: str,
    caption: str,
    data: pd.DataFrame | None = None,
    start: Sequence[int] = (),
) -> None:
    """Show a figure that the reader changes with sliders. The first state is its still picture.

    Args:
        draw: From one value of each slider to a new figure. Give its axes fixed limits.
        sliders: For each slider's title, its positions: a label, and the value for ``draw``.
        name, caption, data: As for ``show_figure``. The data should hold every state.
        start: Each slider's first position, counted from 0.
    """
    options = [list(positions.values()) for positions in sliders.values()]
    if (count := np.prod(sizes := list(map(len, options)))) > MAX_STATES:
        raise ValueError(f"The sliders have {count} states, and the limit is {MAX_STATES}.")
    first, frames = list(start) or [0] * len(options), []
    for values in product(*options):
        (figure := draw(*values)).savefig(frame := io.BytesIO(), format="webp", dpi=130)
        frames.append("data:image/webp;base64," + base64.b64encode(frame.getvalue()).decode())
        plt.close(figure)
    controls = "".join(
        f'<label style="display: block">{escape(title)} '
        f'<input type="range" max="{len(labels) - 1}" value="{at}" autocomplete="off" '
        f'data-labels="{escape(json.dumps([*labels]))}">'
        f"<output>{escape([*labels][at])}</output></label>"
        for (title, labels), at in zip(sliders.items(), first, strict=True)
    )
    alt = escape(first_sentence(caption))
    html = (
        f'<div class="explorer" oninput="{escape(_UPDATE)}" data-frames=\'{json.dumps(frames)}\'>'
        f'<img alt="{alt}" width="{100 * figure.get_figwidth():.0f}" '
        f'src="{frames[np.ravel_multi_index(first, sizes)]}">{controls}</div>'
    )
    still = draw(*(values[at] for values, at in zip(options, first, strict=True)))
    show_figure(still, name, caption, data, html)
