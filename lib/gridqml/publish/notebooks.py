"""A Sphinx extension: each chapter's page offers its notebook, to download or to launch."""

import re
import shlex
from html import escape
from importlib import metadata
from pathlib import Path
from typing import Any

import nbformat
from docutils import nodes
from myst_parser.mdit_to_docutils.base import default_slugify
from packaging.requirements import Requirement
from sphinx.application import Sphinx
from sphinx.config import Config

from gridqml.publish.pages import make_download

_COLABS_OWN = {"ipykernel", "torch"}
"""Colab's kernel must stay, and its torch is built for its GPUs."""
_BUILD_ONLY = {"click", "jupyter-book", "jupyterlab", "jupytext", "papermill", "rich"}
_BUILD_ONLY |= {"sphinx-mathjax-offline"}
_HEADING_LINK = re.compile(r"(\]\((?:[\w./-]+\.(?:ipynb|md))?#)([A-Z][^)\s]*)")


def setup(app: Sphinx) -> dict[str, bool]:
    """Sphinx calls this, because ``_config.yml`` lists the module."""
    app.connect("config-inited", _choose_buttons)
    app.connect("source-read", _site_anchors)
    app.connect("doctree-read", _offer)
    app.connect("build-finished", _replace_sources)
    return {"parallel_read_safe": True}


def _choose_buttons(app: Sphinx, config: Config) -> None:
    """The theme fails on buttons with no repository, and on Colab with one outside GitHub."""
    options = config.html_theme_options
    url = options["repository_url"] = options["repository_url"].rstrip("/").removesuffix(".git")
    if not url:
        options["launch_buttons"] = {}
    elif not url.startswith("https://github.com/"):
        options["launch_buttons"]["colab_url"] = ""


def _site_anchors(app: Sphinx, name: str, source: list[str]) -> None:
    """A notebook links to a heading as JupyterLab spells it, with its capitals and punctuation."""
    if name.startswith("notebooks/"):
        source[0] = _HEADING_LINK.sub(lambda link: link[1] + default_slugify(link[2]), source[0])


def _offer(app: Sphinx, doctree: nodes.document) -> None:
    name, options = app.env.docname, app.config.html_theme_options
    if not name.startswith("notebooks/") or not (title := doctree.next_node(nodes.title)):
        return
    link = f'<a href="../_sources/{escape(name)}.ipynb" download>Download this notebook</a>'
    html = f'<p class="notebook">{link}.</p>'
    if options["launch_buttons"].get("colab_url"):
        cell = _colab_cell(f"git+{options['repository_url']}@{options['repository_branch']}")
        html += (
            '<details class="notebook"><summary>In Colab, first run this cell and restart the '
            f"session.</summary><pre>{escape(cell)}</pre></details>"
        )
    title.parent.insert(title.parent.index(title) + 1, nodes.raw("", html, format="html"))


def _colab_cell(source: str) -> str:
    """Installs the library and what the chapters need, and leaves Colab's own packages alone."""
    needs = [
        f"{need.name}{need.specifier}"
        for need in map(Requirement, metadata.requires("gridqml") or [])
        if need.marker is None and need.name not in _COLABS_OWN | _BUILD_ONLY
    ]
    return f"%pip install --no-deps {shlex.quote(source)}\n%pip install {shlex.join(needs)}"


def _replace_sources(app: Sphinx, error: Exception | None) -> None:
    """Sphinx offers what it rendered, which holds this build's settings and outputs."""
    options = app.config.html_theme_options
    url = options["repository_url"]
    folder = url and f"{url}/blob/{options['repository_branch']}/notebooks/"
    for path in Path(app.outdir, "_sources", "notebooks").glob("*.ipynb"):
        notebook = make_download(nbformat.read(path, 4), folder)
        notebook.cells.insert(
            1, nbformat.v4.new_markdown_cell(_how_to_install(options), id="install")
        )
        nbformat.write(notebook, path)


def _how_to_install(options: dict[str, Any]) -> str:
    url, branch = options["repository_url"], options["repository_branch"]
    how = "In a copy of the book's repository, run `pip install -c constraints.txt .`"
    how = f"Run `pip install {shlex.quote(f'git+{url}@{branch}')}`" if url else how
    return (
        f"> **To run this notebook,** you need Python 3.11 to 3.13 with version "
        f"{metadata.version('gridqml')} of the book's library, `gridqml`. {how}, which also "
        "installs JupyterLab. Then open this file, in any folder, with `jupyter lab`."
    )
