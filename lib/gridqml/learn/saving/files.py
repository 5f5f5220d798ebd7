"""Saving a fitted model, and loading it as a function with its description."""

import json
import os
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.utils import check_array

from gridqml.grid import Dataset, Layout
from gridqml.io.archive import damaged, read_archive, write_archive
from gridqml.io.writing import whole_file
from gridqml.learn.runs import name_of
from gridqml.learn.saving.export import NotSaveable, fast_steps
from gridqml.learn.saving.ranges import TrainingRange
from gridqml.learn.saving.steps import Function, Step, as_function

_ROWS_AT_ONCE = 2048


@dataclass(frozen=True, eq=False, repr=False)
class SavedModel:
    """A model from ``load_model``. It predicts, and cannot be fitted again.

    Attributes:
        features, outputs: The columns' names, with their units and bus ids, if those were known.
        shape: That of one row's prediction.
        classes: A classifier's two classes.
        training_range: Its ``outside(x)`` marks the rows that are unlike the training rows.
        layout: For a model of a whole grid, how profiles become its features.
    """

    name: str
    steps: list[Step]
    n_features: int
    shape: list[int]
    classes: list | None = None
    features: list[str] | None = None
    outputs: list[str] | None = None
    training_range: TrainingRange | None = None
    layout: Layout | None = None

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Features (rows, columns), in the units that it was fitted in, to what it predicts."""
        values = self.decision_function(X)
        return values if self.classes is None else np.take(self.classes, values > 0)

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        """A regressor's predictions, or a classifier's score for its second class."""
        if (x := check_array(X, dtype=float)).shape[1] != self.n_features:
            raise ValueError(f"The model takes {self.n_features} features, not {x.shape[1]}.")
        with np.errstate(all="ignore"):
            parts = [
                self._function(x[k : k + _ROWS_AT_ONCE]) for k in range(0, len(x), _ROWS_AT_ONCE)
            ]
        return np.vstack(parts).reshape(len(x), *self.shape)

    @cached_property
    def _function(self) -> Function:
        return as_function(self.steps)


def save_model(
    model: Any, path: str | os.PathLike | BinaryIO, data: Dataset | None = None, name: str = ""
) -> None:
    """Save a fitted model as arrays and JSON. The file is written whole, or not at all.

    Args:
        data: What it was fitted on. That adds the bus ids, the units and the training range, and
            with a dataset from ``trial_rows``, all that ``gridqml predict`` needs.

    Raises:
        NotSaveable: The model holds a part that only its own code can compute.
    """
    saved = model if isinstance(model, SavedModel) else _described(model, data, name)
    document = {field.name: getattr(saved, field.name) for field in fields(saved)}
    document["training_range"] = saved.training_range and saved.training_range._asdict()
    if layout := saved.layout:
        tables = {key: _table_as_json(table) for key, table in layout.tables.items()}
        document["layout"] = vars(layout) | {"tables": tables}
    if isinstance(path, str | os.PathLike):
        with whole_file(Path(path)) as file:
            write_archive(document, file)
    else:
        write_archive(document, path)


def load_model(path: str | os.PathLike) -> SavedModel:
    """Load what ``save_model`` wrote. Nothing in the file is run as code.

    Raises:
        ValueError: The file is damaged, or of a later format.
    """
    document = read_archive(file := Path(path).expanduser())
    try:
        own = {field.name: document[field.name] for field in fields(SavedModel)}
        own["training_range"] = own["training_range"] and TrainingRange(**own["training_range"])
        if layout := own["layout"]:
            layout["tables"] = {k: _table_from_json(table) for k, table in layout["tables"].items()}
            keys = {name: list(map(tuple, layout[name])) for name in ("settings", "moving", "held")}
            own["layout"] = Layout(**layout | keys)
        model = SavedModel(**own)
        model.predict(_probe(model.n_features, model.training_range)[:1])
    except Exception as error:  # whatever the steps make of arrays that do not fit
        raise damaged(file, error) from None
    return model


def _described(model: Any, data: Dataset | None, name: str) -> SavedModel:
    try:
        steps = fast_steps(model)
    except AttributeError as error:
        raise ValueError(f"The model is not fitted: {error}") from None
    inner = getattr(model, "estimator_", model)
    bounds = TrainingRange(*inner.feature_range_) if hasattr(inner, "feature_range_") else None
    n_features = getattr(inner, "n_features_in_", None)
    about: dict[str, Any] = {}
    if data:
        n_features, bounds = (
            data.train.x.shape[1],
            TrainingRange.of(data.train.x, _switching(data.layout)),
        )
        about = dict(zip(["features", "outputs"], _names(data), strict=True)) | {
            "layout": data.layout
        }
    elif n_features is None:  # a formula, or a model that predicts a constant
        n_features = len(steps[-1]["weight"])
    expected = np.asarray(model.predict(x := _probe(n_features, bounds)))
    if is_classifier(model):
        about["classes"], expected = model.classes_.tolist(), model.decision_function(x)
    shape = list(expected.shape[1:])
    saved = SavedModel(
        name or name_of(model), steps, n_features, shape, training_range=bounds, **about
    )
    ours = saved.decision_function(x)
    if not _has_shots(steps) and not np.allclose(
        ours, expected, 0, 1e-5 * (1 + abs(expected).max()), True
    ):
        raise NotSaveable("It predicts with code of its own, which cannot be saved.")
    return saved


def _switching(layout: Layout | None) -> list[int]:
    """The features that are the state of a line, a transformer or a switch."""
    settings = enumerate(layout.settings, 2 * len(layout.buses)) if layout else ()
    return [k for k, (name, _) in settings if name.endswith(("in_service", "closed"))]


def _has_shots(steps: list[Step]) -> bool:
    return any(s.get("shots") or any(map(_has_shots, s.get("branches", []))) for s in steps)


def _probe(n_features: int, bounds: TrainingRange | None) -> np.ndarray:
    low, high = bounds[:2] if bounds else (0, 1)
    return np.random.default_rng(0).uniform(low, high, (8, n_features))


def _names(data: Dataset) -> tuple[list[str], list[str]]:
    if layout := data.layout:
        in_pu = [
            name.replace("_mw_bus", "_pu_bus").replace("_mvar_bus", "_pu_bus")
            for name in layout.feature_names
        ]
        return in_pu, layout.output_names
    net = data.grid.net
    loads, buses = net.load.index[data.grid.load_rows], net.bus.index[data.grid.load_buses]
    features = [f"{unit}_load_{load}" for unit in ("p_pu", "q_pu") for load in loads]
    return features, [f"{unit}_bus_{bus}" for unit in ("vm_pu", "va_degree") for bus in buses]


def _table_as_json(table: pd.DataFrame) -> dict[str, Any]:
    """Floats go into arrays, which keep every digit."""
    columns = {
        name: own.to_numpy() if own.dtype.kind == "f" else json.loads(own.to_json(orient="values"))
        for name, own in table.items()
    }
    return {"ids": table.index.tolist(), "columns": columns}


def _table_from_json(table: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(table["columns"], table["ids"])
