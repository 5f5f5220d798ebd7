"""Fewer steps that compute the same: each scale goes into the linear map beside it."""

from collections.abc import Sequence

import numpy as np

from gridqml.io.saved.steps import Step


def fused(steps: Sequence[Step]) -> list[Step]:
    """The steps, with every pair of neighbours merged that can be."""
    done: list[Step] = []
    for step in steps:
        if step["step"] == "sum":
            step = step | {"branches": list(map(fused, step["branches"]))}
        pending = [step]
        while pending:
            joined = _joined(done[-1], pending[0]) if done else None
            if joined is None:
                done.append(pending.pop(0))
            else:
                done.pop()
                pending[:1] = joined
    return done


def _joined(first: Step, second: Step) -> list[Step] | None:
    """Two neighbouring steps merged, or swapped so that one can merge later. None if neither."""
    match first["step"], second["step"]:
        case "scale", "scale":
            offset = first["offset"] * second["factor"] + second["offset"]
            return [first | {"factor": first["factor"] * second["factor"], "offset": offset}]
        case "scale", "columns":
            picked = {
                k: np.take(first[k], second["positions"])
                for k in ("factor", "offset")
                if np.size(first[k]) > 1
            }
            return [second, first | picked]
        case "scale", "linear":
            weight = second["weight"].astype(float)
            bias = np.broadcast_to(first["offset"], len(weight)) @ weight + second["bias"]
            return [
                second | {"weight": np.reshape(first["factor"], (-1, 1)) * weight, "bias": bias}
            ]
        case "linear", "scale":
            bias = np.asarray(first["bias"], float) * second["factor"] + second["offset"]
            return [
                first | {"weight": first["weight"].astype(float) * second["factor"], "bias": bias}
            ]
        case "sum", "scale":
            scales = [second] + [second | {"offset": 0.0}] * (len(first["branches"]) - 1)
            both = zip(first["branches"], scales, strict=True)
            return [first | {"branches": [fused([*branch, scale]) for branch, scale in both]}]
    return None
