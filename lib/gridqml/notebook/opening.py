"""The start of a chapter: its parameters checked, and its page module and quick settings found."""

import importlib
import os
import sys
from collections.abc import MutableMapping
from importlib import metadata, util
from pathlib import Path
from typing import Any

from gridqml.parameters import check, profile_settings
from gridqml.report.style import use_style
from gridqml.runtime.books import book_with, installed_book, page_file
from gridqml.runtime.parallel import use_cluster

_PACKAGE = "gridqml_pages"


def open_chapter(
    name: str, version: str, namespace: MutableMapping[str, Any]
) -> tuple[Any, dict[str, Any]]:
    """Check a notebook's parameters, and return its page module and its quick settings.

    Both come from the book that holds the current folder, or else from the installed one.

    Args:
        name: The chapter's, such as ``04_qnn``. Its page module is ``book/pages/qnn.py``.
        version: That of the book which the notebook is from. The installed page must match it.
        namespace: The notebook's ``globals()``.
    """
    file = page_file(name)
    book, installed = book_with(file), metadata.version("gridqml")
    if book == installed_book() and version != installed:
        raise ImportError(
            f"This notebook is from version {version} of the book, and gridqml {installed} is "
            f"installed. Install gridqml {version}, or take the notebook from `gridqml lab`."
        )
    if not (book / file).exists():
        raise ImportError(f"There is no {file}, in a book around this folder or in gridqml.")
    use_cluster(check(namespace).get("scheduler", ""))
    page = load_page(book / file)
    use_style(getattr(page, "PALETTE", None))
    settings = profile_settings(book, "quick", name)
    if os.environ.get("GRIDQML_SMOKE"):
        settings |= profile_settings(book, "smoke", name)
    return page, {key: value for key, value in settings.items() if key in namespace}


def load_page(path: Path) -> Any:
    """Import a page module afresh, with its folder as its package, so that edits take effect."""
    for loaded in [name for name in sys.modules if name.partition(".")[0] == _PACKAGE]:
        del sys.modules[loaded]
    package = importlib.machinery.ModuleSpec(_PACKAGE, None, is_package=True)
    package.submodule_search_locations = [str(path.parent)]
    sys.modules[_PACKAGE] = util.module_from_spec(package)
    return importlib.import_module(f"{_PACKAGE}.{path.stem}")
