"""The models of a trial on a table, and how contenders and detectors become such."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

from qiskit import QuantumCircuit
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gridqml.choices import check_choices
from gridqml.learn.circuit_walk import CIRCUITS, parts_of
from gridqml.learn.classifiers import CircuitClassifier
from gridqml.learn.kernel_models import KernelClassifier
from gridqml.learn.stacks import Pair
from gridqml.learn.tuning import Chosen, Error, configured, learner, parameters_of, tune
from gridqml.learn.twins import Ablation
from gridqml.runtime.quiet import ignoring_warnings
from gridqml.trial.contenders import Contender, Side
from gridqml.trial.detectors import Detector
from gridqml.trial.entrants import Entrant, with_ablations
from gridqml.trial.own_models import load_contenders, load_detectors


@dataclass(frozen=True, eq=False)
class Entry(Entrant):
    """A model in a trial on a table.

    Attributes:
        side: An ``ablation`` is shown, but cannot win for either side.
        candidates: Its unfitted estimator at each setting that it may try.
        sees: The features ``as given``, ``standardised``, or their first principal ``components``.
            ``more rows`` are standardised too, and go beyond the subsample that the others share.
        family: The name of the model of which it is a variant. By default that is its own.
    """

    side: Side
    candidates: Sequence[BaseEstimator]
    sees: Literal["as given", "standardised", "components", "more rows"] = "standardised"
    family: str = ""

    def __post_init__(self) -> None:
        check_choices(self)
        vars(self)["family"] = self.family or self.name

    def tune(self, train: Pair, validation: Pair, error: Error, seed: int = 0) -> Chosen:
        """Its fitted candidate with the least validation error. A fault names the model."""
        settings = {"ablation": self.ablation} if self.ablation else {}
        with self.naming_faults(), ignoring_warnings():  # of poor settings, which will lose
            candidates = [configured(each, settings, seed) for each in self.candidates]
            chosen = tune(candidates, train, validation, error)
            if chosen.error == float("inf"):
                raise ValueError("It predicts NaN or infinity at every setting.")
        return chosen

    def ablated(self, ablation: Ablation) -> Self:
        """A classical twin is a classical model, and competes as one."""
        side: Side = "classical" if ablation == "classical twin" else "ablation"
        return replace(super().ablated(ablation), side=side)

    def _example(self, width: int) -> tuple[Any, int]:
        components = parameters_of(self.candidates[0]).get("pca__n_components")
        return self.candidates[0], components if isinstance(components, int) else width


def load_entries(
    path: str | os.PathLike,
    has_classes: bool,
    width: int,
    budget: int = 8,
    steps: int = 400,
    taken: Collection[str] = (),
) -> list[Entry]:
    """A Python file's ``detectors`` for classes, or its ``contenders`` for a number, as entries.

    Each sees the features as given, and tries at most ``budget`` settings. Each that has a circuit
    of ours is followed, at the end of the list, by its two ablations.

    Args:
        width: The number of features, with a column for each word of a column of text.
        steps: Of Adam, for each fit of a contender's network.
    """
    with ignoring_warnings():  # of an empty list, which is an error here
        own = load_detectors(path, taken) if has_classes else load_contenders(path, taken)
    if path and not own:
        target, needed = ("a class", "detectors") if has_classes else ("a number", "contenders")
        raise ValueError(f"The target is {target}, so {Path(path).name} must define {needed}.")
    entries = []
    for each in (each for each in own if not each.ablation):
        with each.naming_faults():
            if isinstance(each, Detector):
                side, candidates = _side(each), _classifiers(each, width, budget)
            else:
                side, candidates = each.side, _regressors(each, width, budget, steps)
        entries.append(Entry(each.name, side, candidates, "as given", defined_at=each.defined_at))
    return with_ablations(entries, width)


def _side(detector: Detector) -> Side:
    is_quantum = parts_of(detector.classifier, (QuantumCircuit, *CIRCUITS))
    return detector.side or ("quantum" if is_quantum or detector.holds_circuit(2) else "classical")


def _classifiers(detector: Detector, width: int, budget: int) -> list[BaseEstimator]:
    """A circuit also tries the features as they are, since its owner may have meant them as angles.

    The score weighs all classes alike, so a model that can train in that way does.
    """
    model, settings, scalers = detector.classifier, dict(detector.settings), detector.scalers
    if isinstance(model, KernelClassifier) and model.holds_circuit(width, 1):
        spreads = settings.get("spread", [model.spread])
        settings["spread"] = [None, *(each for each in spreads if each is not None)]
    if isinstance(model, CircuitClassifier) and not settings:
        settings["learning_rate"] = [model.learning_rate * k for k in (1, 3, 1 / 3, 0.1)]
        if model.encoder:
            fits = len(list(model.input_params)) == width
            settings["encoder"], scalers = [True, False] if fits else [True], [None]
    if parameters_of(learner(model)).get("class_weight", "absent") is None:
        model = configured(model, {"class_weight": "balanced"})
    changed = replace(detector, classifier=model, settings=settings, scalers=scalers)
    # Outside a pipeline, networks train as one stack.
    return [each if each[0] else each[1] for each in changed.candidates(None, budget)]


def _regressors(contender: Contender, width: int, budget: int, steps: int) -> list[BaseEstimator]:
    """A contender's own components follow its many targets. With one, they are the features'."""
    whole = replace(contender, components=None)
    training = {"steps": steps, "batch_size": 32, "anneal": True}
    models = [whole.model(*each, seed=None, **training) for each in whole.settings(budget)]
    if not contender.components:
        return models
    reduction = StandardScaler(), PCA(min(contender.components, width))
    return [make_pipeline(*reduction, model) for model in models]
