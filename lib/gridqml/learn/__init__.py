"""Classical and quantum models as scikit-learn estimators, and the search that tunes them."""

from importlib import import_module
from typing import Any

from gridqml.io.saved.files import SavedModel, load_model
from gridqml.io.saved.ranges import TrainingRange
from gridqml.learn.adam_models import (
    AdamModel,
    CircuitCost,
    CircuitRegressor,
    LayeredModel,
    Network,
    Scaling,
    Sequential,
)
from gridqml.learn.circuit_walk import HeldCircuit, held_circuits, on_backend, with_circuits
from gridqml.learn.classifiers import CircuitClassifier, LayeredClassifier, SequentialClassifier
from gridqml.learn.detector_network import DetectorNetwork
from gridqml.learn.export import NotSaveable
from gridqml.learn.holdout import Split
from gridqml.learn.kernel_models import KernelClassifier, KernelModel, KernelRegressor
from gridqml.learn.layers import Dense, Draws, Layer, Quantum, hidden
from gridqml.learn.linear import Huber, WideRidge
from gridqml.learn.models import (
    HUBER,
    LINEAR,
    MEAN,
    NN,
    QCNN,
    QNN,
    Regressor,
    are_as_printed,
    count_weights,
    hidden_widths,
)
from gridqml.learn.preprocessing import Preprocessed
from gridqml.learn.runs import Fit, Run, sweep, train
from gridqml.learn.saving import save_model
from gridqml.learn.scaling import Scale
from gridqml.learn.scores import (
    choose,
    choose_once,
    learned,
    relative_error,
    score,
    shortfall,
    voltage_errors,
)
from gridqml.learn.torch_modules import TorchRegressor
from gridqml.learn.tuning import Chosen, learner, make_candidates, tune
from gridqml.runtime.parallel import use_cluster

__all__ = [
    "HUBER",
    "LINEAR",
    "MEAN",
    "NN",
    "QCNN",
    "QNN",
    "AdamModel",
    "Chosen",
    "CircuitClassifier",
    "CircuitCost",
    "CircuitRegressor",
    "Dense",
    "DetectorNetwork",
    "Draws",
    "Fit",
    "HeldCircuit",
    "Huber",
    "KernelClassifier",
    "KernelModel",
    "KernelRegressor",
    "Layer",
    "LayeredClassifier",
    "LayeredModel",
    "Network",
    "NotSaveable",
    "Preprocessed",
    "Quantum",
    "Regressor",
    "Run",
    "SavedModel",
    "Scale",
    "Scaling",
    "Sequential",
    "SequentialClassifier",
    "Split",
    "TorchRegressor",
    "TrainingRange",
    "WideRidge",
    "are_as_printed",
    "choose",
    "choose_once",
    "count_weights",
    "held_circuits",
    "hidden",
    "hidden_widths",
    "learned",
    "learner",
    "load_model",
    "make_candidates",
    "on_backend",
    "relative_error",
    "save_model",
    "score",
    "shortfall",
    "sweep",
    "train",
    "tune",
    "use_cluster",
    "voltage_errors",
    "with_circuits",
]


def __getattr__(name: str) -> Any:
    """The names of ``gridqml.trial``, which users' files of models import from here too."""
    if not name.startswith("_") and name in (trial := import_module("gridqml.trial")).__all__:
        return getattr(trial, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
