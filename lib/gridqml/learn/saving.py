"""Saving a fitted estimator, once its steps are seen to predict as it does."""

import os
from typing import Any, BinaryIO

import numpy as np
from sklearn.base import is_classifier

from gridqml.grid import Dataset, Layout
from gridqml.io.saved.files import SavedModel, probe_rows, write_model
from gridqml.io.saved.ranges import TrainingRange
from gridqml.io.saved.steps import Step
from gridqml.learn.export import NotSaveable, fast_steps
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
    saved = model if isinstance(model, SavedModel) else _described(model, data, name)
    write_model(saved, path)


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
    expected = np.asarray(model.predict(x := probe_rows(n_features, bounds)))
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
