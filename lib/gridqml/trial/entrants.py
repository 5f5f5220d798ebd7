"""What contenders and detectors share: a name, a place in the user's file, and ablations."""

from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar, get_args

from gridqml.learn.tuning import learner
from gridqml.learn.twins import Ablation
from gridqml.trial.faults import naming_faults, users_line


@dataclass(frozen=True, eq=False)
class Entrant:
    """A model in a trial, under the name that tables give it.

    Attributes:
        ablation: Makes its circuit ``unentangled``, or its ``classical twin``.
        defined_at: The line of the user's file that an error names, if it finds no better one.
    """

    name: str
    ablation: Ablation | None = field(default=None, kw_only=True)
    defined_at: str = field(default_factory=users_line, repr=False, kw_only=True)

    def holds_circuit(self, width: int) -> bool:
        """Whether it has a circuit that we can ablate, on rows with so many features."""
        with self.naming_faults():
            model, n_in = self._example(width)
            inner = learner(model)
            return hasattr(inner, "holds_circuit") and inner.holds_circuit(n_in, width)

    def ablated(self, ablation: Ablation) -> Self:
        """The same with this ablation of its circuit, under a name that says so."""
        return replace(self, name=f"{self.name}, {ablation}", ablation=ablation)

    def naming_faults(self) -> AbstractContextManager[None]:
        """Inside it, any error names this model, and the line of the user's that raised it."""
        return naming_faults(f"The model {self.name!r}", self.defined_at)

    def _example(self, width: int) -> tuple[Any, int]:
        """One of its unfitted models, and the number of features that its learner gets."""
        raise NotImplementedError


Kind = TypeVar("Kind", bound=Entrant)


def with_ablations(contenders: Sequence[Kind], width: int = 2) -> list[Kind]:
    """Contenders or detectors, then the two ablations of each that has a circuit and lacks them.

    Args:
        width: The number of features, for a model whose layers depend on it.
    """
    quantum = [each for each in contenders if not each.ablation and each.holds_circuit(width)]
    ablations = [each.ablated(ablation) for ablation in get_args(Ablation) for each in quantum]
    present = {each.name for each in contenders}
    return [*contenders, *(each for each in ablations if each.name not in present)]


def check_names(entrants: Sequence[Entrant]) -> None:
    """Refuse a repeated name, whose rows a table would take for repeats of one model."""
    for name, count in Counter(each.name for each in entrants).items():
        if count > 1:
            raise ValueError(f"{count} contenders are named {name!r}. Give each its own name.")
