"""What a chapter's notebook is made of: its page, its experiments, its checks and exercises."""

from gridqml.notebook.exercises import confirm, exercise
from gridqml.notebook.experiments import Experiment, RerunError, Results, experiment
from gridqml.notebook.opening import open_chapter
from gridqml.parameters import draw_seeds

__all__ = [
    "Experiment",
    "RerunError",
    "Results",
    "confirm",
    "draw_seeds",
    "exercise",
    "experiment",
    "open_chapter",
]
