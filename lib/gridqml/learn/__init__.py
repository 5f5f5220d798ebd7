"""Classical, quantum and hybrid models, trained as stacks."""

from gridqml.learn.models import HUBER, LINEAR, MEAN, NN, QCNN, QNN, Network, Regressor
from gridqml.learn.runs import Fit, Run, count_weights, sweep, train
from gridqml.learn.scores import choose, learned, score

__all__ = [
    "HUBER",
    "LINEAR",
    "MEAN",
    "NN",
    "QCNN",
    "QNN",
    "Fit",
    "Network",
    "Regressor",
    "Run",
    "choose",
    "count_weights",
    "learned",
    "score",
    "sweep",
    "train",
]
