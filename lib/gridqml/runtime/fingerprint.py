"""One fingerprint of the library and its dependencies, which keys all that is kept on disk."""

import hashlib
import platform
from collections.abc import Iterable
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]


def versions(packages: Iterable[str] = ("gridqml",)) -> dict[str, str]:
    """The versions of Python, of these packages and of all that they need, directly or not."""
    found, wanted = {}, [(canonicalize_name(name), "") for name in packages]
    for name, extra in wanted:
        with suppress(metadata.PackageNotFoundError):
            fields = metadata.metadata(name)
            found[name] = fields["Version"]
            for line in fields.get_all("Requires-Dist", []):
                if "extra ==" in line and not extra:  # most lines, and slow to parse
                    continue
                need = Requirement(line)
                if need.name == "jupyterlab":  # which no result depends on
                    continue
                if need.marker is None or need.marker.evaluate({"extra": extra}):
                    pairs = {(canonicalize_name(need.name), each) for each in ("", *need.extras)}
                    wanted += pairs - set(wanted)
    return {"python": platform.python_version()} | dict(sorted(found.items()))


def library() -> list[Path]:
    """The library's source files, less the copy of the book that the wheel carries."""
    paths = sorted(ROOT.rglob("[!.]*.py"))  # an editor's lock file starts with a dot
    return [path for path in paths if path.relative_to(ROOT).parts[0] != "sources"]


def digest(*parts: object) -> str:
    """A hash of values. A path stands for its file's name and contents, wherever it lies."""
    total = hashlib.sha256()
    for part in parts:
        if isinstance(part, Path):
            with part.open("rb") as file:
                part = (part.name, hashlib.file_digest(file, "sha256").digest())
        total.update(f"{part!r}\n".encode())
    return total.hexdigest()


def fingerprint() -> str:
    """A short hash of the library's source and of the ``versions``, as they are now."""
    return digest(versions(), *library())[:16]


class Watch:
    """Tells which of some files were written to since, even if they were then put back."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._states = {file: self._state(file) for file in files}

    def touched(self) -> list[Path]:
        return [file for file, state in self._states.items() if self._state(file) != state]

    @staticmethod
    def _state(file: Path) -> tuple[int, ...] | None:
        try:
            found = file.stat()
        except OSError:
            return None
        return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
