"""Classical, quantum and hybrid models as scikit-learn estimators, and trials between them."""

from gridqml.io.saved.files import SavedModel, load_model
from gridqml.io.saved.ranges import TrainingRange
from gridqml.learn.backends import HeldCircuit, circuit_qubits, held_circuits, on_backend
from gridqml.learn.contenders import Contender, circuit_cost, with_ablations
from gridqml.learn.detector_network import DetectorNetwork
from gridqml.learn.detectors import (
    RIVALS,
    Detector,
    Task,
    alarm_scores,
    recall_at,
    train_detectors,
    train_rivals,
)
from gridqml.learn.export import NotSaveable
from gridqml.learn.fitting import learner, tune
from gridqml.learn.kernels import KernelClassifier, KernelModel, KernelRegressor
from gridqml.learn.layers import Dense, Draws, Layer, Quantum, hidden
from gridqml.learn.linear import Huber
from gridqml.learn.models import HUBER, LINEAR, MEAN, NN, QCNN, QNN, Regressor, hidden_widths
from gridqml.learn.networks import (
    AdamModel,
    CircuitCost,
    CircuitRegressor,
    LayeredModel,
    Network,
    Scaling,
    Sequential,
)
from gridqml.learn.own_models import load_contenders, load_detectors
from gridqml.learn.preprocessing import Preprocessed
from gridqml.learn.rivals import (
    classical_contenders,
    quantum_contenders,
    reuploading_circuit,
    standard_contenders,
)
from gridqml.learn.runs import Fit, Run, count_weights, sweep, train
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
from gridqml.learn.trial import Outcome, Rules, run_trial
from gridqml.learn.validity import Limits
from gridqml.runtime.parallel import use_cluster

__all__ = [
    "HUBER",
    "LINEAR",
    "MEAN",
    "NN",
    "QCNN",
    "QNN",
    "RIVALS",
    "AdamModel",
    "CircuitCost",
    "CircuitRegressor",
    "Contender",
    "Dense",
    "Detector",
    "DetectorNetwork",
    "Draws",
    "Fit",
    "HeldCircuit",
    "Huber",
    "KernelClassifier",
    "KernelModel",
    "KernelRegressor",
    "Layer",
    "LayeredModel",
    "Limits",
    "Network",
    "NotSaveable",
    "Outcome",
    "Preprocessed",
    "Quantum",
    "Regressor",
    "Rules",
    "Run",
    "SavedModel",
    "Scale",
    "Scaling",
    "Sequential",
    "Task",
    "TorchRegressor",
    "TrainingRange",
    "alarm_scores",
    "choose",
    "choose_once",
    "circuit_cost",
    "circuit_qubits",
    "classical_contenders",
    "count_weights",
    "held_circuits",
    "hidden",
    "hidden_widths",
    "learned",
    "learner",
    "load_contenders",
    "load_detectors",
    "load_model",
    "on_backend",
    "quantum_contenders",
    "recall_at",
    "relative_error",
    "reuploading_circuit",
    "run_trial",
    "save_model",
    "score",
    "shortfall",
    "standard_contenders",
    "sweep",
    "train",
    "train_detectors",
    "train_rivals",
    "tune",
    "use_cluster",
    "voltage_errors",
    "with_ablations",
]
