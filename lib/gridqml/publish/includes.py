"""A Sphinx extension: no Markdown to download, since it would lack all that its page includes."""

from pathlib import Path
from typing import Any

from sphinx.application import Sphinx


def setup(app: Sphinx) -> dict[str, bool]:
    """Sphinx calls this, because ``_config.yml`` lists the module."""
    app.connect("html-page-context", _drop_button, priority=600)  # after the theme
    app.connect("build-finished", _drop_sources)
    return {"parallel_read_safe": True}


def _drop_button(app: Sphinx, name: str, template: str, context: dict, *_: Any) -> None:
    for group in context.get("header_buttons", []):
        if "buttons" in group:
            group["buttons"] = [each for each in group["buttons"] if each.get("text") != ".md"]


def _drop_sources(app: Sphinx, error: Exception | None) -> None:
    for path in list(Path(app.outdir, "_sources").rglob("*.md")):
        path.unlink()
