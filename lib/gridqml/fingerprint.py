"""One fingerprint of the library and its dependencies, which keys all that is kept on disk."""

import hashlib
import platform
from functools import cache
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement


def versions() -> dict[str, str]:
    """The versions of Python, of this package and of its direct dependencies."""
    required = map(Requirement, metadata.requires("gridqml") or [])
    names = ["gridqml", *(each.name for each in required if each.marker is None)]
    return {"python": platform.python_version()} | {name: metadata.version(name) for name in names}


@cache
def fingerprint() -> str:
    """A hash of those versions and of all the library's source that a chapter can import."""
    root = Path(__file__).parent
    digest = hashlib.sha256(repr(versions()).encode())
    for path in sorted(root.rglob("*.py")):
        if path.relative_to(root).parts[0] not in ("publish", "sources"):
            digest.update(path.read_bytes())
    return digest.hexdigest()
