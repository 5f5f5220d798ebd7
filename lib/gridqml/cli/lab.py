"""The command ``lab``: JupyterLab on the reader's book, with kernels in the current folder."""

import ast
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import click
import jupytext
import nbformat
from jupyter_server.services.kernels.kernelmanager import AsyncMappingKernelManager
from jupyterlab.labapp import LabApp
from jupytext.combine import combine_inputs_with_outputs

from gridqml.parameters import profile_settings
from gridqml.publish.chapters import Chapter, find_chapter, read_chapters
from gridqml.publish.sources import copy_sources
from gridqml.runtime.books import BOOK, installed_book, own_book

COPY = "gridqml-book"
"""The folder that gets a copy of the book, if the current one lies in none."""
_QUICK = (
    "> **Quick settings.** This copy does less work, so its numbers are rougher than the book's, "
    "and a claim that needs the paper's settings is not judged. A build does not read it. Delete "
    "it to get a fresh one, or open [the chapter itself](../notebooks/{name}.ipynb)."
)


class Kernels(AsyncMappingKernelManager):
    """Starts each where the command was typed, as ``gridqml run`` does, and not by its notebook."""

    def cwd_for_path(self, path: str, **_: Any) -> str:
        return str(Path.cwd())


def open_lab(name: str | None, quick: bool, options: Sequence[str]) -> None:
    """Start JupyterLab, with its own command-line ``options``, and wait until it is closed."""
    here = Path.cwd()
    book, start = prepare(name, quick)
    root = book if here.is_relative_to(book) else here

    settings = [str(Path(__file__).parent), os.environ.get("JUPYTER_CONFIG_PATH")]
    os.environ["JUPYTER_CONFIG_PATH"] = os.pathsep.join(filter(None, settings))  # for labconfig/
    os.environ |= {BOOK: str(book), "JUPYTER_PREFER_ENV_PATH": "1"}  # this Python is the kernel
    ours = [
        f"--ServerApp.root_dir={root}",
        f"--ServerApp.kernel_manager_class={__name__}.Kernels",
        f"--ContentsManager.post_save_hook={__name__}.update_pair",
        f"--LabApp.default_url=/lab/tree/{quote(start.relative_to(root).as_posix())}",
    ]
    LabApp.launch_instance([*ours, *options])


def prepare(name: str | None, quick: bool) -> tuple[Path, Path]:
    """The reader's book, which is copied if there is none, and the notebook or folder to open."""
    book = own_book() or Path.cwd() / COPY
    is_new = not (book / "_toc.yml").exists()
    chapters = read_chapters(installed_book() if is_new else book)
    chosen = find_chapter(chapters, name) if name else None
    if is_new:
        copy_sources(installed_book(), book)
        click.echo(f"Your copy of the book is in {book}. Run `gridqml build` there to build it.")
    folder = book / ("quick" if quick else "notebooks")
    folder.mkdir(exist_ok=True)
    for chapter in chapters:
        if not (path := folder / f"{chapter.name}.ipynb").exists():
            settings = profile_settings(book, "quick", chapter.name)
            nbformat.write(quick_copy(chapter, settings) if quick else chapter.notebook, path)
    return book, folder / f"{chosen.name}.ipynb" if chosen else folder


def quick_copy(chapter: Chapter, settings: Mapping[str, Any]) -> nbformat.NotebookNode:
    """An unpaired notebook, whose parameters cell shows the settings that it runs with."""
    notebook = nbformat.from_dict(chapter.notebook)
    notebook.metadata.pop("jupytext", None)
    for cell in notebook.cells:
        if "parameters" in cell.metadata.get("tags", []):
            cell.source = _with_values(cell.source, settings)
    notebook.cells.insert(1, nbformat.v4.new_markdown_cell(_QUICK.format(name=chapter.name)))
    return notebook


def _with_values(source: str, settings: Mapping[str, Any]) -> str:
    lines = source.encode().splitlines()
    for line in reversed(ast.parse(source).body):
        match line:
            case ast.AnnAssign(ast.Name(name), _, ast.expr() as old) | ast.Assign(
                [ast.Name(name)], old
            ) if name in settings:
                first, last = old.lineno - 1, (old.end_lineno or 0) - 1
                before, after = lines[first][: old.col_offset], lines[last][old.end_col_offset :]
                lines[first : last + 1] = [before + repr(settings[name]).encode() + after]
    return b"\n".join(lines).decode()


def update_pair(os_path: str, **_: object) -> None:
    """jupytext pairs what is saved as a notebook, and this what is saved as text."""
    source = Path(os_path)
    pair = source.with_suffix(".ipynb")
    if source.suffix == ".py" and pair.exists():
        new, old = jupytext.read(source), jupytext.read(pair)
        paired = "formats" in new.metadata.get("jupytext", {})
        if paired and jupytext.writes(new, "py:percent") != jupytext.writes(old, "py:percent"):
            jupytext.write(combine_inputs_with_outputs(new, old), pair)
