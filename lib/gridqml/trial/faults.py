"""Errors that say which line of the user's own code is at fault."""

import inspect
import site
import sysconfig
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

from gridqml.runtime.fingerprint import ROOT

_INSTALLED = (ROOT, sysconfig.get_path("stdlib"), *site.getsitepackages(), site.USER_SITE or ROOT)


def is_users(file: str) -> bool:
    """Whether a source file is the user's: no part of Python, of a package or of a notebook."""
    path = Path(file)
    is_installed = any(map(path.is_relative_to, _INSTALLED))
    return path.suffix == ".py" and not is_installed and "ipykernel_" not in path.parent.name


def users_line(frames: Iterable[tuple[FrameType, int]] | None = None) -> str:
    """The innermost line of the user's among the frames, or now running, or else ""."""
    for frame, line in traceback.walk_stack(inspect.currentframe()) if frames is None else frames:
        file = frame.f_code.co_filename
        if file == "<dynamic-code>":  # as cloudpickle names the code that it sends to a worker
            file = frame.f_globals.get("__file__", "")
        if is_users(file):
            return f"{Path(file).name}, line {line}"
    return ""


@contextmanager
def naming_faults(what: str, defined_at: str = "") -> Iterator[None]:
    """Turns any error into one that names the line, even after it has left a worker process."""
    try:
        yield
    except (Exception, SystemExit) as error:
        where = users_line(reversed([*traceback.walk_tb(error.__traceback__)][2:])) or defined_at
        if isinstance(error, SyntaxError) and error.filename:
            where = f"{Path(error.filename).name}, line {error.lineno}"
        cause = error.msg if isinstance(error, SyntaxError) else error
        place = f" ({where})" if where else ""
        raise ValueError(f"{what} failed{place}: {type(error).__name__}: {cause}") from error
