"""Writes each notebook's ``.ipynb`` from its ``.py`` source or, with --check, compares them."""

import sys
from pathlib import Path

import jupytext
import nbformat


def content(notebook: nbformat.NotebookNode) -> list[tuple]:
    return [
        (cell.cell_type, cell.source, cell.metadata.get("tags", []), cell.get("outputs", []))
        for cell in notebook.cells
    ]


def main(folder: Path, check: bool) -> list[str]:
    """Returns what is wrong."""
    faults = [
        f"{pair} has no .py source"
        for pair in folder.glob("*.ipynb")
        if not pair.with_suffix(".py").exists()
    ]
    for source in sorted(folder.glob("*.py")):
        notebook, pair = jupytext.read(source), source.with_suffix(".ipynb")
        if pair.exists() and content(nbformat.read(pair, 4)) == content(notebook):
            continue
        if check:
            faults.append(f"{pair} differs from its source, or holds outputs. Run `make pair`.")
            continue
        for k, cell in enumerate(notebook.cells):
            cell.id = f"cell-{k}"  # random ones would change on every write
        nbformat.write(notebook, pair)
    return faults


if __name__ == "__main__":
    sys.exit("\n".join(main(Path("notebooks"), "--check" in sys.argv)) or None)
