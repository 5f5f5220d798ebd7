"""Where the book's sources lie."""

import os
from pathlib import Path

BOOK = "GRIDQML_BOOK"
"""A command sets this variable to the book that it opened, for the kernels that it starts."""


def find_book() -> Path:
    """The book in the current folder or above it, and otherwise the one that was installed."""
    return own_book() or installed_book()


def own_book() -> Path | None:
    """The nearest folder with ``_toc.yml``. One above the current folder needs page modules too."""
    here = Path.cwd()
    folders = [here, *(folder for folder in here.parents if (folder / "book/pages").is_dir())]
    return next((folder for folder in folders if (folder / "_toc.yml").exists()), None)


def installed_book() -> Path:
    """The copy that the wheel carries or, in an editable install, the checkout."""
    package = Path(__file__).parents[1]
    return package / "sources" if (package / "sources/_toc.yml").exists() else package.parents[1]


def book_with(file: str) -> Path:
    """The book that a notebook takes this file from: its own if that has it, else the installed."""
    own = Path(os.environ[BOOK]) if BOOK in os.environ else own_book()
    return own if own and (own / file).exists() else installed_book()


def page_file(chapter: str) -> str:
    """Where in a book the page module of a chapter, such as ``04_qnn``, lies."""
    return f"book/pages/{chapter.partition('_')[2]}.py"
