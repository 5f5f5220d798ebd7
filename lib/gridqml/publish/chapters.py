"""The book's sources: its chapters, their parameters, and the profiles that set them."""

import ast
import typing
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jupytext
import yaml
from nbformat import NotebookNode

from gridqml import parameters as aliases
from gridqml.choices import did_you_mean
from gridqml.io.text import load_yaml
from gridqml.parameters import ParameterError, convert
from gridqml.publish import BookError
from gridqml.runtime.books import page_file

PROFILES = ("smoke", "quick", "standard", "full")


@dataclass(frozen=True)
class Parameter:
    """A line of a parameters cell. Its meaning is the comment at the end of that line."""

    annotation: Any
    default: Any
    meaning: str


@dataclass(frozen=True, eq=False)
class Chapter:
    """A notebook, read from its ``.py`` source."""

    name: str
    notebook: NotebookNode
    parameters: dict[str, Parameter]
    book: Path

    @property
    def title(self) -> str:
        first = self.notebook.cells[0].source
        return first.partition("\n")[0].removeprefix("# ") if first.startswith("# ") else self.name

    @property
    def page(self) -> Path | None:
        """Its page module, if its book holds one."""
        path = self.book / page_file(self.name)
        return path if path.exists() else None

    @property
    def defaults(self) -> dict[str, Any]:
        return {name: parameter.default for name, parameter in self.parameters.items()}

    @property
    def cost(self) -> float:
        """Its rough share of a build's time, from its metadata. The costliest start first."""
        return self.notebook.metadata.get("gridqml", {}).get("cost", 0)


def read_chapters(sources: Path) -> list[Chapter]:
    """Every ``notebooks/NN_name.py``, in order."""
    paths = sorted((sources / "notebooks").glob("[0-9]*.py"))
    if not paths:
        raise BookError(f"{sources} holds _toc.yml, but no chapters named notebooks/NN_name.py.")
    return [_read_chapter(path) for path in paths]


def _read_chapter(path: Path) -> Chapter:
    notebook = jupytext.reads(path.read_text("utf-8-sig"), "py:percent")
    cells = [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", [])]
    try:
        parameters = _read_parameters(cells[0].source) if cells else {}
    except (SyntaxError, ValueError, NameError) as error:
        raise BookError(
            f"The parameters cell of {path.stem} must hold lines such as "
            f"`epochs: Epochs = 1000  # meaning`, with plain values: {error}"
        ) from None
    return Chapter(path.stem, notebook, parameters, path.parents[1])


def _read_parameters(source: str) -> dict[str, Parameter]:
    parameters, lines = {}, source.encode().splitlines()
    for line in ast.parse(source).body:
        match line:
            case ast.AnnAssign(ast.Name(name), kind, ast.expr() as value):
                annotation = eval(ast.unparse(kind), vars(typing) | vars(aliases))
            case ast.Assign([ast.Name(name)], value):
                annotation = type(ast.literal_eval(value))
            case _:
                continue
        comment = lines[(line.end_lineno or 0) - 1][line.end_col_offset :].decode()
        parameters[name] = Parameter(annotation, ast.literal_eval(value), comment.strip("# "))
    return parameters


def find_chapter(chapters: Sequence[Chapter], name: str) -> Chapter:
    """A chapter by its name, with or without its number."""
    names = {c.name.partition("_")[2]: c for c in chapters} | {c.name: c for c in chapters}
    if name not in names:
        raise BookError(f"There is no chapter {name!r}. {did_you_mean(name, names)}")
    return names[name]


def resolve(
    sources: Path, chapters: Sequence[Chapter], profile: str, overrides: Mapping[str, Any]
) -> dict[str, dict[str, Any]]:
    """For each chapter, the checked values that replace its defaults.

    The user's beat the profile's for that chapter, which beat the profile's for all.
    """
    known = {name for chapter in chapters for name in chapter.parameters}
    where = chapters[0].name if len(chapters) == 1 else "the book"
    faults = [
        f"There is no parameter {name!r} in {where}. {did_you_mean(name, known) or 'It has none.'}"
        for name in overrides
        if name not in known
    ]
    path = sources / "book" / "profiles.yml"
    settings = read_mapping(path).get(profile) if path.exists() else None
    checked: dict[str, Any] = {}  # a check may load a grid or wait for a server, so each runs once
    resolved: dict[str, dict[str, Any]] = {chapter.name: {} for chapter in chapters}
    refused, taken = [], set()
    for chapter in chapters:
        shared, specific = ((settings or {}).get(key) or {} for key in ("all", chapter.name))
        for name in specific.keys() - chapter.parameters.keys():
            faults.append(f"The {profile} profile sets {name!r}, which {chapter.name} lacks.")
        given = {
            k: v
            for k, v in (shared | specific | dict(overrides)).items()
            if k in chapter.parameters
        }
        for name, value in given.items():
            asked = (name, chapter.parameters[name].annotation, value)
            if repr(asked) not in checked:
                try:
                    checked[repr(asked)] = convert(*asked, given)
                except ParameterError as error:
                    checked[repr(asked)] = error
            meaning = name, isinstance(chapter.parameters[name].default, str)
            if isinstance(outcome := checked[repr(asked)], ParameterError):
                refused.append((meaning, str(outcome)))
            else:
                resolved[chapter.name][name] = outcome
                taken.add(meaning)
    # A name may be text in one chapter and a number in another. It goes where its value fits.
    faults += [why for (name, is_text), why in refused if (name, not is_text) not in taken]
    if faults:
        raise BookError("\n".join(dict.fromkeys(faults)))
    return resolved


def read_mapping(path: Path, as_text: bool = False) -> dict[str, Any]:
    """A YAML or JSON file of names and values. ``as_text`` leaves values such as NO as typed."""
    try:
        mapping = load_yaml(path.read_bytes(), yaml.BaseLoader if as_text else yaml.SafeLoader)
    except OSError as error:
        raise BookError(f"Cannot read {path}: {error.strerror}.") from None
    except yaml.YAMLError as error:
        raise BookError(f"{path} is not YAML that we can read: {error}") from None
    if mapping and not isinstance(mapping, dict):
        raise BookError(f"{path} must hold names and values, as in {{epochs: 50, seed: 3}}.")
    return mapping or {}
