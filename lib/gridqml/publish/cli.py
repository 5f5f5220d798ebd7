"""The ``gridqml`` command. It imports the heavy modules late, so that it answers at once."""

import json
import signal
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from gridqml.parameters import allowed
from gridqml.publish import BookError
from gridqml.publish.chapters import PROFILES, find_chapter, find_sources, read_chapters

Overrides = tuple[tuple[str, str], ...]


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as for Ctrl-C
        try:
            return super().invoke(context)
        except BookError as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="gridqml")
def main() -> None:
    """Execute and render the book Quantum Learning on the Power Grid."""


def _out(default: str) -> Callable:
    kind = click.Path(file_okay=False, path_type=Path)
    return click.option("--out", type=kind, help=f"The output folder.  [default: {default}]")


_profile = click.option(
    "--profile", type=click.Choice(PROFILES), default="standard", show_default=True
)
_overrides = click.option(
    "-p",
    "--parameter",
    "overrides",
    nargs=2,
    multiple=True,
    metavar="NAME VALUE",
    help="Set a parameter. `gridqml list CHAPTER` shows them.",
)


@main.command("build")
@_profile
@_overrides
@_out("_build")
def build_book(profile: str, overrides: Overrides, out: Path | None) -> None:
    """Execute every chapter and render the book."""
    from gridqml.publish.build import build

    sources = find_sources()
    page = build(sources, read_chapters(sources), profile, dict(overrides), out or Path("_build"))
    click.echo(f"The book: {page}")


@main.command("run")
@click.argument("name", metavar="CHAPTER")
@_profile
@_overrides
@_out("_build/run/CHAPTER")
def run_chapter(name: str, profile: str, overrides: Overrides, out: Path | None) -> None:
    """Execute one chapter, such as qnn or 04_qnn, and render its page."""
    sources = find_sources()
    chapter = find_chapter(read_chapters(sources), name)
    from gridqml.publish.build import build

    out = out or Path("_build", "run", chapter.name)
    page = build(sources, [chapter], profile, dict(overrides), out, alone=True)
    click.echo(f"The page: {page}")


@main.command("list")
@click.argument("name", metavar="[CHAPTER]", required=False)
def list_chapters(name: str | None) -> None:
    """List the chapters, or one chapter's parameters."""
    chapters = read_chapters(find_sources())
    if name is None:
        for chapter in chapters:
            click.echo(f"{chapter.name:24}{chapter.title}")
        return
    for key, parameter in find_chapter(chapters, name).parameters.items():
        click.echo(f"{key} = {parameter.default!r}")
        click.echo(f"    {parameter.meaning} ({allowed(parameter.annotation)})")


@main.command("claims")
@_out("_build")
def show_claims(out: Path | None) -> None:
    """Print the verdicts of a build."""
    from gridqml.publish.build import CLAIMS_FORMAT
    from gridqml.publish.generated import tally
    from gridqml.report.intervals import number
    from gridqml.report.verdicts import ours

    path = (out or Path("_build")) / "claims.json"
    try:
        document = json.loads(path.read_bytes())
    except FileNotFoundError:
        raise BookError(f"There is no {path}. Run `gridqml build` first, or give --out.") from None
    except ValueError as error:
        raise BookError(f"{path} is not JSON: {error}") from None
    if not isinstance(document, dict) or document.get("format") != CLAIMS_FORMAT:
        raise BookError(f"{path} is not a list of claims in format {CLAIMS_FORMAT}.")

    for claim in document["claims"]:
        best, page = claim["most_favourable"], f"html/notebooks/{claim['chapter']}.html"
        lines = [
            click.style(f"{claim['id']}: {claim['verdict']}", bold=True),
            f"{claim['claim']} ({claim['source']}).",
            f"{claim['statistic']}: paper {number(claim['paper_value'])}, ours {ours(claim)}.",
            claim["note"],
            f"Most favourable reading: {best['name']}, {ours(best)}, {best['verdict']}.",
            f"Evidence: {path.parent / page}#{claim['id']}",
        ]
        click.echo("\n    ".join(filter(None, lines)))
    click.echo(tally(document["claims"]))
