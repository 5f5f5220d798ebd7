"""What a chapter's result depends on, so that a build knows when to execute it again."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from gridqml.publish.chapters import Chapter
from gridqml.runtime.fingerprint import ROOT, digest, library, versions

_IMPORT = re.compile(r"^[ \t]*(?:from +(\w+)|import +([\w., ]+))", re.MULTILINE)
"""Also finds imports that only a worker process makes, which the kernel cannot note."""


class Inputs:
    """A chapter's cells and parameters, the files that they name, the library and the packages.

    Attributes:
        key: A hash of them all, as they were when this was made.
    """

    def __init__(
        self, chapter: Chapter, values: Mapping[str, Any], pins: dict[str, str], smoke: bool
    ) -> None:
        cells = [(cell.cell_type, cell.source, cell.metadata) for cell in chapter.notebook.cells]
        header = dict(chapter.notebook.metadata)
        for idle in ("gridqml", "jupytext", "kernelspec"):
            header.pop(idle, None)
        settings = {name: each.default for name, each in chapter.parameters.items()} | dict(values)
        code = "\n".join(source for kind, source, _ in cells if kind == "code")
        named = ",".join(map("".join, _IMPORT.findall(code)))
        modules = sorted(
            set(re.findall(r"(?:^|,) *(\w+)", named)) - sys.stdlib_module_names - pins.keys()
        )
        files = [*library(), ROOT / "publish/execute.py", *_named(list(settings.values()))]
        files += _named([f"{module}.py" for module in modules])  # a kernel imports from here
        self._states = {file: _state(file) for file in files}
        self.key = digest(pins, smoke, versions(modules), header, cells, settings, *files)

    def touched(self) -> list[Path]:
        """The files that were written to since, even if they were then put back as they were."""
        return [file for file, state in self._states.items() if _state(file) != state]


def _named(value: Any) -> Iterator[Path]:
    """The files that a parameter names. A COMTRADE file's samples lie beside it."""
    if isinstance(value, list | tuple):
        for item in value:
            yield from _named(item)
    elif isinstance(value, str) and os.path.isfile(value := os.path.expanduser(value)):  # noqa: PTH111, PTH113 (any text is safe here)
        yield (path := Path(value))
        if path.suffix.lower() == ".cfg":
            beside = sorted(each for each in path.parent.iterdir() if each.stem == path.stem)
            yield from (each for each in beside if each.suffix.lower() == ".dat" and each.is_file())


def _state(file: Path) -> tuple[int, ...] | None:
    try:
        found = file.stat()
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
