"""The entrants of a fair trial: estimators, each with the range over which it is tuned."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.multioutput import MultiOutputRegressor
from sklearn.utils import get_tags
from torch.nn import Module

from gridqml.choices import check_choices
from gridqml.learn.adam_models import AdamModel, CircuitCost, Sequential
from gridqml.learn.kernel_models import KernelModel
from gridqml.learn.layers import Ablation, Layer
from gridqml.learn.models import Formula
from gridqml.learn.preprocessing import Preprocessed
from gridqml.learn.stacks import configured, learner, parts
from gridqml.learn.torch_modules import TorchRegressor
from gridqml.trial.faults import naming_faults, users_line

Side = Literal["classical", "quantum", "ablation"]
_SCALINGS: tuple[Literal["centred", "uncentred"], ...] = ("centred", "uncentred")
_USUAL_RANGES = {"learning_rate": (1e-3, 1e-1), "spread": (0.1, 3)}


@dataclass(frozen=True, eq=False)
class Contender:
    """A model in the trial. Give one of ``regressor``, ``layers``, ``module`` and ``formula``.

    Attributes:
        side: An ``ablation`` is shown, but cannot win for either side.
        regressor: A scikit-learn regressor, or a function from a hyperparameter's value to one.
        layers: From the numbers of inputs and outputs to a network's layers.
        module: From the numbers of inputs and outputs to a torch module.
        formula: From features to voltages, with no training.
        knob: The range of the one hyperparameter that is tuned, searched on a log scale. Unless
            given, it is 0.1 to 3 for a kernel's spread, and otherwise 0.001 to 0.1. If the
            regressor's own value lies in that range, it is tried in place of the nearest.
        on_plane: Whether it learns only the residuals of a linear fit.
        components: If given, it sees only so many principal components. See ``Preprocessed``.
        curves: Whether it also gets learning curves.
        parameter: The name of the regressor's hyperparameter. By default that is a network's
            ``learning_rate`` or a kernel model's ``spread``. With none, only the scaling is tuned.
        ablation: Makes this contender's circuit ``unentangled``, or its ``classical twin``.
    """

    name: str
    side: Side
    regressor: BaseEstimator | Callable[[float], BaseEstimator] | None = None
    layers: Callable[[int, int], list[Layer]] | None = None
    formula: Callable[[np.ndarray], np.ndarray] | None = None
    knob: tuple[float, float] | None = None
    on_plane: bool = False
    components: int | None = None
    curves: bool = True
    _: KW_ONLY
    module: Callable[[int, int], Module] | Module | None = None
    parameter: str | None = None
    ablation: Ablation | None = None
    defined_at: str = field(default_factory=users_line, repr=False)

    def __post_init__(self) -> None:
        if (
            sum(x is not None for x in (self.regressor, self.layers, self.module, self.formula))
            != 1
        ):
            raise ValueError(f"{self.name} needs one of regressor, layers, module and formula.")
        check_choices(self)
        if isinstance(self.regressor, Module):
            raise ValueError(f"Give the torch module of {self.name} as module=.")
        if self.knob is not None and not (np.shape(self.knob) == (2,) and min(self.knob) > 0):
            raise ValueError(f"The knob of {self.name} is two numbers above 0, not {self.knob!r}.")
        if self.knob is not None and not (self._is_function or self._parameter):
            raise ValueError(f"{self.name} has a knob. Name the parameter that it sets.")
        if self.parameter and not (self.knob or self.parameter in _USUAL_RANGES):
            raise ValueError(f"{self.name} needs a knob: the range of {self.parameter}.")

    @property
    def _is_function(self) -> bool:
        given = self.regressor
        return isinstance(given, type) or (callable(given) and not hasattr(given, "fit"))

    @property
    def _estimator(self) -> Any:
        if self.module is not None:
            return TorchRegressor(self.module, standardised=False)
        return Sequential(self.layers) if self.layers else self.regressor

    @property
    def _parameter(self) -> str | None:
        estimator = self._estimator
        usual = {AdamModel: "learning_rate", KernelModel: "spread"}
        found = (name for kind, name in usual.items() if isinstance(learner(estimator), kind))
        return self.parameter or next(found, None)

    def settings(self, budget: int) -> list[tuple[Any, float]]:
        """``budget`` values of the hyperparameter, with the two input scalings in turn."""
        if self.formula:
            return [(None, np.nan)]
        if not (self._is_function or self._parameter):
            return [(scaling, np.nan) for scaling in _SCALINGS]
        low, high = self.knob or _USUAL_RANGES[self._parameter or "learning_rate"]
        values = np.geomspace(low, high, budget).tolist()
        if (default := self._default) and min(low, high) <= default <= max(low, high):
            values[np.argmin(abs(np.log(values) - np.log(default)))] = default
        return [(_SCALINGS[k % 2], round(v) if self._is_count else v) for k, v in enumerate(values)]

    @property
    def _default(self) -> float | None:
        """The number that the regressor itself holds for its hyperparameter, unless a network."""
        if self._is_function or isinstance(last := learner(self._estimator), AdamModel):
            return None
        value = (last.get_params() | self._estimator.get_params()).get(self._parameter)
        return float(value) if isinstance(value, Real) else None

    @property
    def _is_count(self) -> bool:
        """Whether the knob's ends are whole numbers, for a parameter that holds no float."""
        if not (self.knob and self.parameter) or self._is_function:
            return False
        known = learner(self._estimator).get_params() | self._estimator.get_params()
        given = known.get(self.parameter) or 0, *self.knob
        return all(isinstance(each, Integral) for each in given)

    def model(self, scaling: Any, value: float, /, seed: int, **training: Any) -> BaseEstimator:
        """The unfitted model at one of its ``settings``. A network also takes ``training``."""
        if self.formula:
            return Formula(self.formula)
        inner = configured(self._estimator(value) if self._is_function else self._estimator, seed)
        last = learner(inner)
        if self._parameter and not self._is_function:
            owner = inner if self._parameter in inner.get_params() else last
            owner.set_params(**{self._parameter: value})
        for network in (part for part in parts(inner) if isinstance(part, AdamModel)):
            network.set_params(**training, random_state=seed)
        if self.ablation:
            last.set_params(ablation=self.ablation)
        if _has_one_output(last):
            inner = MultiOutputRegressor(inner)
        return Preprocessed(inner, scaling, self.on_plane, self.components)

    def holds_circuit(self, width: int) -> bool:
        """Whether it has a circuit that we can ablate, on rows with so many features."""
        with naming_faults(f"The model {self.name!r}", self.defined_at):
            last = learner(self.model(*self.settings(1)[0], seed=0))
            return hasattr(last, "holds_circuit") and last.holds_circuit(
                self.components or width, width
            )


def _has_one_output(model: Any) -> bool:
    """Only scikit-learn's own regressors, and their subclasses, can be relied on to say so."""
    known = any(
        c.__module__.startswith("sklearn.") and "fit" in vars(c) for c in type(model).__mro__
    )
    return known and not get_tags(model).target_tags.multi_output


def circuit_cost(model: BaseEstimator) -> CircuitCost:
    """What a fitted model reports as its ``circuit_cost()``. It is NaN if it reports none."""
    inner = learner(model)
    each = inner.estimators_ if isinstance(inner, MultiOutputRegressor) else [inner]
    cost = np.sum([getattr(learner(m), "circuit_cost", lambda: (0, 0))() for m in each], axis=0)
    return CircuitCost(*cost.tolist()) if any(cost) else CircuitCost(np.nan, np.nan)


def with_ablations(contenders: Sequence[Contender], width: int) -> list[Contender]:
    """The contenders, and the two ablations of each that has a circuit, on ``width`` features.

    A classical twin is an ordinary classical model, and competes as one.
    """
    quantum = [c for c in contenders if not c.ablation and c.holds_circuit(width)]
    sides: dict[Ablation, Side] = {"unentangled": "ablation", "classical twin": "classical"}
    return [*contenders] + [
        replace(c, name=f"{c.name}, {ablation}", side=side, curves=False, ablation=ablation)
        for ablation, side in sides.items()
        for c in quantum
    ]
