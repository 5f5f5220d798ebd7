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

from gridqml.runtime.fingerprint import Watch, fingerprint, library

P = ParamSpec("P")
R = TypeVar("R")

_SOURCE = Watch(library())
_code_version = functools.cache(fingerprint)  # never called once the source has been touched


def remembered(function: Callable[P, R]) -> Callable[P, R]:
    """Keep a library function's results, keyed on its arguments and the library's fingerprint.

    They go to the folder that ``GRIDQML_CACHE`` names, which a build sets, or else to the user's
    cache folder. Whoever asks for an entry that is being computed waits for it. Once the library
    is edited, a running process may hold the old code or the new, so it keeps and recalls nothing.
    """

    @functools.wraps(function)
    def recall(*args: P.args, **kwargs: P.kwargs) -> R:
        if _SOURCE.touched():
            return function(*args, **kwargs)
        bound = inspect.signature(function).bind(*args, **kwargs)
        bound.apply_defaults()
        key = joblib.hash([_code_version(), function.__qualname__, bound.arguments])
        home = os.environ.get("GRIDQML_CACHE") or platformdirs.user_cache_dir("gridqml")
        folder = Path(home, _code_version())
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / f"{key}.lock"):
            try:
                checksum, value = joblib.load(folder / key)
                if checksum == joblib.hash([key, value]):
                    return value
            except Exception:  # absent, or damaged in any of the ways that a pickle can be
                pass
            value = function(*args, **kwargs)
            joblib.dump((joblib.hash([key, value]), value), folder / key)
            return value

    return recall
