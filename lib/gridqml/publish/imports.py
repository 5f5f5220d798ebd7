"""What a chapter's kernel really imported, beyond Python, the library and its dependencies.

The kernel loads this module as an IPython extension, and notes the imports after each cell.
"""

import json
import os
import site
import sys
import sysconfig
import time
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from gridqml.runtime.fingerprint import ROOT, digest, versions

VARIABLE = "GRIDQML_IMPORTS"
"""Names the file to which the kernel writes."""


def load_ipython_extension(shell: Any) -> None:
    """Notes each installed package by its name, and each other file by its contents."""
    started, here, seen = time.time(), Path.cwd(), set[str]()
    installed = [Path(each) for each in (*site.getsitepackages(), site.getusersitepackages())]
    fixed = [ROOT, *(Path(sysconfig.get_path(name)) for name in ("stdlib", "platstdlib"))]
    found: dict[str, dict[str, str | None]] = {"files": {}, "packages": {}}

    def note(_: object = None) -> None:
        for name in sys.modules.copy().keys() - seen:
            seen.add(name)
            file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
            if not isinstance(file, str):
                continue
            if any(map((path := Path(file)).is_relative_to, installed)):
                found["packages"][name.partition(".")[0]] = None
            elif path.is_file() and not any(map(path.is_relative_to, fixed)):
                is_new = path.stat().st_mtime > started  # it may differ from what was imported
                if path.is_relative_to(here):
                    found["files"][str(path.relative_to(here))] = None if is_new else digest(path)
                elif not is_new:  # packages generate modules in temporary folders
                    found["files"][file] = digest(path)
        Path(os.environ[VARIABLE]).write_text(json.dumps(found), "utf-8")

    note()
    shell.events.register("post_run_cell", note)


def record(noted: Path, pins: dict[str, str]) -> str:
    """From what a kernel noted to what ``unchanged`` reads. The ``pins`` are watched elsewhere."""
    found = json.loads(noted.read_bytes())
    names = {name for module in found["packages"] for name in _distributions().get(module, [])}
    others = sorted(set(map(canonicalize_name, names)) - pins.keys())
    return json.dumps({"files": found["files"], "packages": others, "versions": versions(others)})


def unchanged(recorded: Path) -> bool:
    """Whether all that a chapter imported is still as it was."""
    with suppress(OSError, ValueError, KeyError):
        then = json.loads(recorded.read_bytes())
        files = {file: digest(Path(file)) for file in then["files"]}
        return files == then["files"] and versions(then["packages"]) == then["versions"]
    return False


_distributions = cache(metadata.packages_distributions)
