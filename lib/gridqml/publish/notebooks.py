"""A Sphinx extension: each chapter's page offers its notebook, to download or to launch."""

from html import escape
from pathlib import Path

import nbformat
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.config import Config

from gridqml.publish.pages import make_download


def setup(app: Sphinx) -> dict[str, bool]:
    """Sphinx calls this, because ``_config.yml`` lists the module."""
    app.connect("config-inited", _choose_buttons)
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


def _offer(app: Sphinx, doctree: nodes.document) -> None:
    name, options = app.env.docname, app.config.html_theme_options
    if not name.startswith("notebooks/") or not (title := doctree.next_node(nodes.title)):
        return
    text = f'<a href="../_sources/{escape(name)}.ipynb" download>Download this notebook</a>.'
    if options["launch_buttons"].get("colab_url"):
        source = escape(f"git+{options['repository_url']}@{options['repository_branch']}")
        text += f" In Colab, first run <code>%pip install {source}</code> and restart the session."
    offer = nodes.raw("", f'<p class="notebook">{text}</p>', format="html")
    title.parent.insert(title.parent.index(title) + 1, offer)


def _replace_sources(app: Sphinx, error: Exception | None) -> None:
    """Sphinx offers what it rendered, which holds this build's settings and outputs."""
    options = app.config.html_theme_options
    url = options["repository_url"]
    folder = url and f"{url}/blob/{options['repository_branch']}/notebooks/"
    for path in Path(app.outdir, "_sources", "notebooks").glob("*.ipynb"):
        nbformat.write(make_download(nbformat.read(path, 4), folder), path)
