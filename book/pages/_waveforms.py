"""What the pages on evolved waveforms and on their detection share."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

from gridqml import report


def labelled_figure(waveforms: dict[str, tuple[np.ndarray, np.ndarray]]) -> Figure:
    """A panel for each waveform's samples and labels, under its title."""
    figure, axes = plt.subplots(len(waveforms), figsize=(7.4, 0.6 + 1.7 * len(waveforms)))
    for ax, (title, (rows, labels)) in zip(np.ravel(axes), waveforms.items(), strict=True):
        report.labelled(ax, rows, labels, size=10)
        ax.set(title=title, xlabel="Time $x$ (no unit)", ylabel="Reading $y$")
        ax.label_outer()
    keys = ax.get_legend_handles_labels()
    figure.legend(*keys, loc="outside upper right", ncols=2, markerscale=2)
    return figure
