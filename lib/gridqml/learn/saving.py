"""Saving a fitted estimator, once its steps are seen to predict as it does."""

import os
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from gridqml.grid import Dataset, Layout
from gridqml.io.saved.files import SavedModel, probe_rows, write_model
from gridqml.io.saved.fusing import fused
from gridqml.io.saved.ranges import TrainingRange
from gridqml.io.saved.steps import Step
from gridqml.learn.export import NotSaveable, steps_of
from gridqml.learn.runs import name_of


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
    if data is not None and not isinstance(data, Dataset):
        raise ValueError(f"data must be a Dataset or None, not a {type(data).__name__}.")
    saved = model if isinstance(model, SavedModel) else _described(model, data, name)
    write_model(saved, path)


def _described(model: Any, data: Dataset | None, name: str) -> SavedModel:
    """The model's steps, with all that is known of its columns."""
    try:
        steps = fused(steps_of(model))
    except AttributeError as error:
        raise ValueError(f"The model is not fitted: {error}") from None
    first = _first_stage(model)
    columns = list(getattr(first, "feature_names_in_", []))
    about: dict[str, Any] = {"features": columns or None}
    bounds: TrainingRange | None
    if data:
        features, outputs = _names(data)
        _check_order(columns, features, data.layout.feature_names if data.layout else [])
        about = {"features": columns or features, "outputs": outputs, "layout": data.layout}
        n_features = data.train.x.shape[1]
        bounds = TrainingRange.of(data.train.x, _switching(data.layout))
    else:
        # A formula is fitted on nothing, and its one step is linear.
        n_features = getattr(first, "n_features_in_", None) or len(steps[-1]["weight"])
        bounds = TrainingRange(*first.feature_range_) if hasattr(first, "feature_range_") else None

    x = probe_rows(n_features, bounds)
    rows = pd.DataFrame(x, columns=columns) if columns else x
    predict = model.decision_function if is_classifier(model) else model.predict
    expected = np.asarray(predict(rows))
    if is_classifier(model):
        about["classes"] = model.classes_.tolist()
    shape = list(expected.shape[1:])
    saved = SavedModel(
        name or name_of(model), steps, n_features, shape, training_range=bounds, **about
    )
    tolerance = 1e-5 * (1 + abs(expected).max())
    agrees = np.allclose(saved.decision_function(x), expected, 0, tolerance, equal_nan=True)
    if not agrees and not _has_shots(steps):
        raise NotSaveable("It predicts with code of its own, which cannot be saved.")
    return saved


def _first_stage(model: Any) -> Any:
    """The estimator inside any wrappers and pipelines that saw the training rows as they came."""
    if isinstance(model, Pipeline):
        stages = (stage for _, stage in model.steps if stage not in (None, "passthrough"))
        return _first_stage(next(stages))
    return _first_stage(model.estimator_) if hasattr(model, "estimator_") else model


def _check_order(columns: list[str], *namings: list[str]) -> None:
    """``gridqml predict`` makes the features in the dataset's order, so a frame must keep that."""
    for names in namings:
        for k, column in enumerate(columns):
            if column in names and names.index(column) != k:
                raise ValueError(
                    f"The model was fitted with {column!r} as column {k + 1}, and the dataset has "
                    f"it as column {names.index(column) + 1}. Fit it in the dataset's order."
                )


def _switching(layout: Layout | None) -> list[int]:
    """The features that are the state of a line, a transformer or a switch."""
    settings = enumerate(layout.settings, 2 * len(layout.buses)) if layout else ()
    return [k for k, (name, _) in settings if name.endswith(("in_service", "closed"))]


def _has_shots(steps: list[Step]) -> bool:
    return any(s.get("shots") or any(map(_has_shots, s.get("branches", []))) for s in steps)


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
