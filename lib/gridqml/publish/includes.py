"""A Sphinx extension: a page's Markdown to download holds the text that the page includes."""

import re
from pathlib import Path

from sphinx.application import Sphinx

# A whole fenced block, so that a directive which is only quoted inside another stays as it is.
_FENCED = re.compile(r"^(`{3,})(.*)\n((?s:.*?))^\1$", re.MULTILINE)


def setup(app: Sphinx) -> dict[str, bool]:
    """Sphinx calls this, because ``_config.yml`` lists the module."""
    app.connect("build-finished", _replace_sources)
    return {"parallel_read_safe": True}


def _replace_sources(app: Sphinx, error: Exception | None) -> None:
    offered = Path(app.outdir, "_sources")
    for path in [] if error else offered.rglob("*.md"):
        path.write_text(_expanded(Path(app.srcdir, path.relative_to(offered))), "utf-8")


def _expanded(page: Path) -> str:
    """An include that has options, or no file beside the page, is left to Sphinx alone."""

    def replace(block: re.Match[str]) -> str:
        directive, _, name = block[2].partition(" ")
        path = page.parent / name.strip()
        plain = directive == "{include}" and not block[3].strip() and path.is_file()
        return _expanded(path).strip() if plain else block[0]

    return _FENCED.sub(replace, page.read_text("utf-8", "replace"))
