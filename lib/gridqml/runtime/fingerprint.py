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
                if need.marker is None or need.marker.evaluate({"extra": extra}):
                    pairs = {(canonicalize_name(need.name), each) for each in ("", *need.extras)}
                    wanted += pairs - set(wanted)
    return {"python": platform.python_version()} | dict(sorted(found.items()))


def library(publish: bool = False) -> list[Path]:
    """The source files that a chapter can import and, if asked, those of ``publish`` too."""
    left_out = ("sources",) if publish else ("sources", "publish", "cli")
    paths = sorted(ROOT.rglob("[!.]*.py"))  # an editor's lock file starts with a dot
    return [path for path in paths if path.relative_to(ROOT).parts[0] not in left_out]


def digest(*parts: object) -> str:
    """A hash of values. A path stands for its file's name and contents, wherever it lies."""
    total = hashlib.sha256()
    for part in parts:
        if isinstance(part, Path):
            with part.open("rb") as file:
                part = (part.name, hashlib.file_digest(file, "sha256").digest())
        total.update(f"{part!r}\n".encode())
    return total.hexdigest()


def fingerprint(pins: dict[str, str] | None = None) -> str:
    """A short hash of the library's source as it is now, and of ``pins`` or else the versions."""
    return digest(pins or versions(), *library())[:16]
