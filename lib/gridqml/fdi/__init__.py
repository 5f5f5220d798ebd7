"""False data in waveforms: kernels, the labels that they make, and the search for waveforms.

The equations' numbers are those of Nader et al.
"""

from gridqml.fdi.evolution import Fitness, Search, search
from gridqml.fdi.geometry import family_differences, geometric_difference, label_scores, make_labels
from gridqml.fdi.gram import projected_gram, rbf_gram
from gridqml.fdi.waveforms import Waveforms, example_recording
from gridqml.io.recordings import read_recording

__all__ = [
    "Fitness",
    "Search",
    "Waveforms",
    "example_recording",
    "family_differences",
    "geometric_difference",
    "label_scores",
    "make_labels",
    "projected_gram",
    "rbf_gram",
    "read_recording",
    "search",
]
