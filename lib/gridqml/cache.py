"""Results that several chapters share, kept on disk so that they are computed once."""

import functools
import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import ParamSpec, TypeVar

import joblib
import platformdirs
from filelock import FileLock

from gridqml.fingerprint import fingerprint

P = ParamSpec("P")
R = TypeVar("R")


def remembered(function: Callable[P, R]) -> Callable[P, R]:
    """Keep a library function's results, keyed on its arguments and the library's fingerprint.

    They go to the folder that ``GRIDQML_CACHE`` names, which a build sets, or else to the user's
    cache folder. Whoever asks for an entry that is being computed waits for it.
    """

    @functools.wraps(function)
    def recall(*args: P.args, **kwargs: P.kwargs) -> R:
        bound = inspect.signature(function).bind(*args, **kwargs)
        bound.apply_defaults()
        key = joblib.hash([fingerprint(), function.__qualname__, bound.arguments])
        folder = Path(os.environ.get("GRIDQML_CACHE") or platformdirs.user_cache_dir("gridqml"))
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / f"{key}.lock"):
            try:
                seal, value = joblib.load(folder / key)
                if seal == joblib.hash([key, value]):
                    return value
            except Exception:  # absent, or damaged in any of the ways that a pickle can be
                pass
            value = function(*args, **kwargs)
            joblib.dump((joblib.hash([key, value]), value), folder / key)
            return value

    return recall
