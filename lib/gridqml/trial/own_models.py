"""The models in a file of the user's, which is their own code and runs as such."""

import os
import re
import runpy
import sys
import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle
from qiskit import QuantumCircuit
from torch.nn import Module

from gridqml.learn.circuit_walk import parts_of
from gridqml.learn.runs import name_of
from gridqml.quantum import Circuit
from gridqml.trial.contenders import Contender
from gridqml.trial.detectors import Detector
from gridqml.trial.entrants import with_ablations
from gridqml.trial.faults import is_users, naming_faults

Entry = TypeVar("Entry", Contender, Detector)

_imported_beside: set[str] = set()  # by the file that was run last


def load_contenders(path: str | os.PathLike, taken: Collection[str] = ()) -> list[Contender]:
    """The ``contenders`` of a Python file, or none if the path is empty.

    A plain regressor or torch module becomes a ``Contender`` under its class's name, or under its
    key if they stand in a dict. It is on the quantum side if it holds a Qiskit circuit. A name
    that is ``taken`` is refused.
    """
    return _load(path, "contenders", Contender, _contender, taken)


def load_detectors(path: str | os.PathLike, taken: Collection[str] = ()) -> list[Detector]:
    """The ``detectors`` of a Python file, each feature map with its ablations.

    A plain classifier or feature map becomes a ``Detector``, named as in ``load_contenders``.
    """
    return with_ablations(_load(path, "detectors", Detector, Detector, taken))


def _contender(name: str, model: Any, defined_at: str) -> Contender:
    if not (hasattr(model, "fit") or isinstance(model, Module)) or isinstance(model, type):
        raise ValueError(f"It is no Contender, regressor or torch module, but {model!r:.80}.")
    given = {"module" if isinstance(model, Module) else "regressor": model}
    contender = Contender(name, "classical", **given, defined_at=defined_at)
    is_quantum = parts_of(model, QuantumCircuit) or contender.holds_circuit(2)
    return replace(contender, side="quantum") if is_quantum else contender


def _load(
    file: str | os.PathLike,
    variable: str,
    kind: type[Entry],
    wrap: Callable[..., Entry],
    taken: Collection[str],
) -> list[Entry]:
    if not file:
        return []
    names = _run(path := Path(file).expanduser().resolve())
    if not names.keys() & {"contenders", "detectors"}:
        raise ValueError(f"{path.name} must define a list named {variable}.")
    if not isinstance(listed := names.get(variable, []), list | tuple | Mapping):
        raise ValueError(f"{variable} in {path.name} must be a list, not {listed!r:.80}.")
    if not listed:
        warnings.warn(f"{path.name} defines no {variable}, so none were added.", stacklevel=3)

    entries, used = [], {*taken}
    for name, model in listed.items() if isinstance(listed, Mapping) else enumerate(listed):
        if isinstance(model, kind):
            entry = model
        else:
            if not isinstance(listed, Mapping):
                name = plain = _plain_name(model)
                while name in used:
                    name = f"{plain} ({sum(each.startswith(plain) for each in used) + 1})"
            with naming_faults(f"{name!r} among the {variable}", path.name):
                entry = wrap(str(name), model, defined_at=path.name)
        if entry.name in used:
            raise ValueError(f"{entry.defined_at}: another model is already named {entry.name!r}.")
        used.add(entry.name)
        entries.append(entry)
    return entries


def _plain_name(model: object) -> str:
    if isinstance(model, type):
        return model.__name__
    name = name_of(model.circuit if isinstance(model, Circuit) else model)
    return "Feature map" if re.fullmatch(r"circuit-[\d-]+", name) else name


def _run(path: Path) -> dict[str, Any]:
    """Run a file as Python would, and make what it defines travel to workers with their jobs."""
    if not path.is_file():
        raise ValueError(f"There is no file {path}.")
    while _imported_beside:  # they may have been edited, or have a namesake beside this file
        sys.modules.pop(_imported_beside.pop(), None)
    before = set(sys.modules)
    sys.path.insert(0, folder := str(path.parent))
    try:
        with naming_faults(path.name):
            names = runpy.run_path(str(path), run_name="own_models")
    finally:  # it stays, last, for an import inside one of its functions
        sys.path.remove(folder)
        sys.path += [folder] * (folder not in sys.path)
    for module in (sys.modules[name] for name in sys.modules.keys() - before):
        source = getattr(module, "__dict__", {}).get("__file__") or ""
        if Path(source).is_relative_to(path.parent) and is_users(source):
            cloudpickle.register_pickle_by_value(module)
            _imported_beside.add(module.__name__)
    return names
