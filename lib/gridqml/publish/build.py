"""A build: check the parameters, execute what changed, and render the pages if they changed."""

import json
import platform
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from joblib import cpu_count

from gridqml.publish import BookError, imports
from gridqml.publish.chapters import Chapter, resolve
from gridqml.publish.execute import execute
from gridqml.publish.folder import Folder, holds_book, open_folder
from gridqml.publish.inputs import Inputs
from gridqml.publish.render import render
from gridqml.publish.sources import edited_pairs
from gridqml.runtime.fingerprint import digest, fingerprint, library, versions


def build(
    sources: Path,
    chapters: Sequence[Chapter],
    profile: str,
    overrides: Mapping[str, Any],
    out: Path,
    alone: bool = False,
) -> Path:
    """Build the book, or one chapter ``alone``, into ``out``. Returns the page to open.

    ``notebooks/`` and ``run.json`` tell of this attempt. ``html/``, ``results/`` and
    ``claims.json`` change only when all of it succeeds.
    """
    code, pins = digest(*library(publish=True)), versions()
    values = resolve(sources, chapters, profile, overrides)
    may_submit = alone and chapters[0].name.endswith("_devices")
    if not may_submit and any(
        str(own.get("backend")).startswith("ibm_") for own in values.values()
    ):
        raise BookError("Of the commands, only `gridqml run devices` may use a real machine.")
    if any(
        out.resolve().is_relative_to((sources / name).resolve()) for name in ("book", "notebooks")
    ):
        raise BookError(f"{out} lies inside the book's sources. Choose another folder with --out.")
    if alone and holds_book(out):
        raise BookError(
            f"{out} holds a whole book, and one chapter would replace it. Choose another folder "
            "with --out, or use `gridqml build`, which executes only what has changed."
        )
    for name in edited_pairs(sources, chapters):
        print(
            f"Warning: notebooks/{name}.ipynb has edits that its .py lacks, and a build reads the "
            f".py. To take them over: jupytext --sync notebooks/{name}.ipynb",
            file=sys.stderr,
        )
    with open_folder(out) as folder:
        notebooks = [_notebook(chapter.name) for chapter in chapters]
        folder.reserve(["run.json", "claims.json", "html/index.html", *notebooks])
        for stale in {f"notebooks/{name}" for name in folder.names("notebooks")} - set(notebooks):
            folder.put(stale, None)
        folder.keep_cache(fingerprint(pins))
        run = {
            "profile": profile,
            "parameters": {
                k: v for own in values.values() for k, v in own.items() if k in overrides
            },
            "versions": pins,
            "hardware": {"system": platform.platform(), "cores": cpu_count()},
        }
        checksums = _execute_changed(chapters, values, folder, run, may_submit)
        render(sources, chapters, folder, profile, alone, digest(code, checksums))
    return out / "html" / (f"notebooks/{chapters[0].name}.html" if alone else "index.html")


def _notebook(name: str) -> str:
    return f"notebooks/{name}.ipynb"


def _execute_changed(
    chapters: Sequence[Chapter],
    values: Mapping[str, dict],
    folder: Folder,
    run: dict[str, Any],
    may_submit: bool,
) -> dict[str, str | None]:
    """Bring each executed notebook up to date, and return their checksums."""
    smoke = run["profile"] == "smoke"
    inputs = {c.name: Inputs(c, values[c.name], run["versions"], smoke) for c in chapters}
    checksums = {
        name: folder.verify(own.key, _notebook(name))
        if imports.unchanged(folder.imports(_notebook(name)))
        else None
        for name, own in inputs.items()
    }
    states: dict[str, dict[str, Any]] = {}
    errors = []

    def record(name: str, status: str, seconds: float) -> None:
        states[name] = {"seconds": round(seconds, 1), "status": status, "parameters": values[name]}
        folder.write(
            "run.json", json.dumps(run | {"chapters": dict(sorted(states.items()))}, indent=1)
        )
        print(f"[{len(states)}/{len(inputs)}] {name}: {status}, {seconds:.0f} s", flush=True)

    for name in filter(checksums.get, checksums):
        record(name, "reused", 0)
    changed = [chapter for chapter in chapters if not checksums[chapter.name]]
    with closing(
        execute(changed, values, folder.scratch, folder.cache, smoke, may_submit)
    ) as outcomes:
        for outcome in outcomes:
            name = outcome.chapter.name
            if outcome.path.exists():
                folder.put(_notebook(name), outcome.path)
            touched = inputs[name].touched()
            if outcome.error:
                kept = folder.path / _notebook(name)
                errors.append(f"{outcome.error}\nThe notebook, as far as it ran: {kept}")
            elif not touched:
                imported = imports.record(outcome.imported, run["versions"])
                folder.imports(_notebook(name)).write_text(imported, "utf-8")
                checksums[name] = folder.note_origin(inputs[name].key, _notebook(name))
            record(name, "executed" if checksums[name] else "failed", outcome.seconds)
            _refuse(touched)
    _refuse(file for own in inputs.values() for file in own.touched())
    if changed and versions() != run["versions"]:
        for chapter in changed:
            folder.put(_notebook(chapter.name), None)
        _refuse(["The installed packages"])
    if errors:
        raise BookError("\n\n".join(errors))
    return checksums


def _refuse(changed: Iterable[object]) -> None:
    """A chapter may have read either version, so its result belongs to neither."""
    if names := ", ".join(dict.fromkeys(map(str, changed))):
        raise BookError(f"{names} changed while the build ran. Run it again.")
