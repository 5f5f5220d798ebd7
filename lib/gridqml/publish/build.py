"""A build: check the parameters, execute what changed, gather the results, render the pages."""

import glob
import hashlib
import json
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import nbformat
import yaml
from joblib import cpu_count

from gridqml.fingerprint import fingerprint, versions
from gridqml.publish import BookError
from gridqml.publish.chapters import Chapter, resolve
from gridqml.publish.execute import execute
from gridqml.publish.folder import Folder, open_folder
from gridqml.publish.generated import write_generated
from gridqml.publish.pages import make_page, save_results

CLAIMS_FORMAT = 1


def build(
    sources: Path,
    chapters: Sequence[Chapter],
    profile: str,
    overrides: Mapping[str, str],
    out: Path,
    alone: bool = False,
) -> Path:
    """Build the book, or one chapter ``alone``, into ``out``. Returns the page to open.

    ``notebooks/`` and ``run.json`` tell of this attempt. ``html/``, ``results/`` and
    ``claims.json`` change only when all of it succeeds.
    """
    values = resolve(sources, chapters, profile, overrides)
    if any(
        out.resolve().is_relative_to((sources / name).resolve()) for name in ("book", "notebooks")
    ):
        raise BookError(f"{out} lies inside the book's sources. Choose another folder with --out.")
    names = [chapter.name for chapter in chapters]
    with open_folder(out) as folder:
        notebooks = [f"notebooks/{name}.ipynb" for name in names]
        folder.reserve(["run.json", "claims.json", "html/index.html", *notebooks])
        run = {
            "profile": profile,
            "parameters": {
                k: v for own in values.values() for k, v in own.items() if k in overrides
            },
            "versions": versions(),
            "hardware": {"system": platform.platform(), "cores": cpu_count()},
        }
        _execute_changed(chapters, values, folder, run)

        source = folder.scratch / "source"
        claims = _gather(sources, chapters, folder, source, profile, alone)
        print("Rendering the pages", flush=True)
        folder.put("html", _render(source))
        for name in names:
            folder.put(f"results/{name}", source / "results" / name)
        document = {"format": CLAIMS_FORMAT, "claims": claims}
        folder.write("claims.json", json.dumps(document, indent=1, allow_nan=False))
        for stale in {Path(name).stem for name in folder.names("notebooks")} - set(names):
            folder.put(f"notebooks/{stale}.ipynb", None)
            folder.put(f"results/{stale}", None)
        shutil.rmtree(folder.scratch)
    return out / "html" / (f"notebooks/{names[0]}.html" if alone else "index.html")


def _execute_changed(
    chapters: Sequence[Chapter], values: Mapping[str, dict], folder: Folder, run: dict[str, Any]
) -> None:
    keys = {chapter.name: _key(chapter, values[chapter.name]) for chapter in chapters}
    states: dict[str, dict[str, Any]] = {}
    errors = []

    def record(name: str, status: str, seconds: float) -> None:
        states[name] = {"seconds": round(seconds, 1), "status": status, "parameters": values[name]}
        folder.write(
            "run.json", json.dumps(run | {"chapters": dict(sorted(states.items()))}, indent=1)
        )
        print(f"[{len(states)}/{len(keys)}] {name}: {status}, {seconds:.0f} s", flush=True)

    for name, key in keys.items():
        if _stored_key(folder, f"notebooks/{name}.ipynb") == key:
            record(name, "reused", 0)
    changed = [chapter for chapter in chapters if chapter.name not in states]
    with closing(execute(changed, values, folder.scratch, folder.cache)) as outcomes:
        for outcome in outcomes:
            name = outcome.chapter.name
            if outcome.path.exists():
                notebook = nbformat.read(outcome.path, 4)
                notebook.metadata.pop("jupytext", None)  # this copy has no pair
                notebook.metadata["gridqml"] = {"key": None if outcome.error else keys[name]}
                folder.write(f"notebooks/{name}.ipynb", nbformat.writes(notebook))
            if outcome.error:
                kept = folder.path / "notebooks" / f"{name}.ipynb"
                errors.append(f"{outcome.error}\nThe notebook, as far as it ran: {kept}")
            record(name, "failed" if outcome.error else "executed", outcome.seconds)
    if errors:
        raise BookError("\n\n".join(errors))


def _key(chapter: Chapter, values: Mapping[str, Any]) -> str:
    """A hash of all that a chapter's result depends on, with any file that a parameter names."""
    cells = [(cell.cell_type, cell.source, cell.metadata) for cell in chapter.notebook.cells]
    settings = {name: parameter.default for name, parameter in chapter.parameters.items()} | dict(
        values
    )
    digest = hashlib.sha256(repr([fingerprint(), cells, settings]).encode())
    for value in settings.values():
        if isinstance(value, str) and os.path.isfile(value := os.path.expanduser(value)):  # noqa: PTH111, PTH113 (any text is safe here)
            path = Path(value)  # a COMTRADE file's samples lie beside it, under the same name
            for file in sorted(path.parent.glob(f"{glob.escape(path.stem)}.*")) or [path]:
                digest.update(file.read_bytes() if file.is_file() else b"")
    return digest.hexdigest()


def _stored_key(folder: Folder, name: str) -> str | None:
    try:
        stored = json.loads((folder.path / name).read_bytes()) if folder.made(name) else {}
    except ValueError:
        return None
    return stored.get("metadata", {}).get("gridqml", {}).get("key")


def _gather(
    sources: Path, chapters: Sequence[Chapter], folder: Folder, to: Path, profile: str, alone: bool
) -> list[dict[str, Any]]:
    """Lay out Jupyter Book's input, and return the claims."""
    (to / "notebooks").mkdir(parents=True)
    for path in [sources / "_config.yml", sources / "_toc.yml", *(sources / "book").rglob("*")]:
        if path.is_file() and not (alone and path.suffix == ".md"):
            copy = to / path.relative_to(sources)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
    claims = []
    for name in (chapter.name for chapter in chapters):
        notebook = nbformat.read(folder.path / "notebooks" / f"{name}.ipynb", 4)
        claims += save_results(name, notebook, to / "results" / name)
        page = make_page(name, notebook, profile == "smoke", alone)
        nbformat.write(page, to / "notebooks" / f"{name}.ipynb")
    if alone:
        contents = {"format": "jb-book", "root": f"notebooks/{chapters[0].name}"}
        (to / "_toc.yml").write_text(yaml.safe_dump(contents), "utf-8")
    else:
        write_generated(to / "book" / "generated", chapters, claims, profile)
    return claims


def _render(source: Path) -> Path:
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()"]
    result = subprocess.run(
        [*command, "build", ".", "--quiet", "--warningiserror", "--keep-going"],
        cwd=source,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
    if result.returncode:
        log = result.stdout.replace(f"{source}{os.sep}", "").splitlines()
        faults = [line for line in log if "WARNING" in line or "ERROR" in line] or log[-20:]
        raise BookError("\n".join(["Jupyter Book could not render the pages:", *faults]))
    return source / "_build" / "html"
