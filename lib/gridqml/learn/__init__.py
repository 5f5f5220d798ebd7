"""Classical, quantum and hybrid models, trained as stacks."""

from gridqml.learn.contenders import Contender
from gridqml.learn.detectors import (
    RIVALS,
    Task,
    alarm_scores,
    recall_at,
    train_detectors,
    train_rivals,
)
from gridqml.learn.layers import Dense, Layer, Quantum, Twin, hidden
from gridqml.learn.models import (
    HUBER,
    LINEAR,
    MEAN,
    NN,
    QCNN,
    QNN,
    Network,
    Regressor,
    hidden_widths,
)
from gridqml.learn.parallel import in_parallel, use_cluster
from gridqml.learn.regressors import Huber, KernelRegressor
from gridqml.learn.runs import Fit, Run, count_weights, sweep, train
from gridqml.learn.scores import choose, choose_once, learned, score
from gridqml.learn.trial import Rules, run_trial

__all__ = [
    "HUBER",
    "LINEAR",
    "MEAN",
    "NN",
    "QCNN",
    "QNN",
    "RIVALS",
    "Contender",
    "Dense",
    "Fit",
    "Huber",
    "KernelRegressor",
    "Layer",
    "Network",
    "Quantum",
    "Regressor",
    "Rules",
    "Run",
    "Task",
    "Twin",
    "alarm_scores",
    "choose",
    "choose_once",
    "count_weights",
    "hidden",
    "hidden_widths",
    "in_parallel",
    "learned",
    "recall_at",
    "run_trial",
    "score",
    "sweep",
    "train",
    "train_detectors",
    "train_rivals",
    "use_cluster",
]
