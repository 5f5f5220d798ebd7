"""What makes a notebook one to work in, as far as its source shows it."""

import ast
import re
from collections import Counter
from pathlib import Path

import pytest

from gridqml.publish.chapters import read_chapters

CHAPTERS = read_chapters(Path(__file__).parents[1])
each_chapter = pytest.mark.parametrize("chapter", CHAPTERS, ids=[c.name for c in CHAPTERS])

FOLDED = {"hide-input", "remove-input", "parameters", "claims"}
EXERCISES = {"exercise", "solution"}
WHERE_IT_RUNS = {"n_jobs", "device", "scheduler"}
"""These parameters change no result, so an experiment need not name them."""
BUILT_IN_VIEW = {"04_qnn": {"circuit", "small"}}
"""Objects that follow from a parameter, and whose experiments check that they still fit it."""


def tags(cell):
    return set(cell.metadata.get("tags", []))


def code_cells(chapter, without=frozenset()):
    return [c for c in chapter.notebook.cells if c.cell_type == "code" and not tags(c) & without]


def length(*cells):
    return sum(bool(line.strip()) for cell in cells for line in cell.source.splitlines())


def bound(statement):
    """The notebook's variables that a statement binds, less the variables of its loops."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {alias.asname or alias.name for alias in statement.names}
    loops = [n.target for n in ast.walk(statement) if isinstance(n, ast.For | ast.comprehension)]
    return names(statement, ast.Store) - {name for each in loops for name in names(each, ast.Store)}


def names(node, context):
    return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, context)}


def read(statement):
    """The notebook's variables that a statement reads, also in the functions that it defines."""
    arguments = {node.arg for node in ast.walk(statement) if isinstance(node, ast.arg)}
    return names(statement, ast.Load) - arguments - names(statement, ast.Store)


def is_experiment(statement):
    return "experiment" in map(ast.unparse, getattr(statement, "decorator_list", []))


@each_chapter
def test_it_is_short_and_in_view(chapter):
    cells = code_cells(chapter, EXERCISES)
    assert length(cells[0]) < 20 and "import" in cells[0].source
    assert length(*(cell for cell in cells if tags(cell) & FOLDED)) <= 0.3 * length(*cells)
    long = [c.source for c in cells if length(c) > 25 and not tags(c) & {"parameters", "claims"}]
    assert long == []


@each_chapter
def test_it_draws_nothing_and_imports_once(chapter):
    later = ast.parse("\n".join(cell.source for cell in code_cells(chapter)[1:]))
    assert not [n for n in ast.walk(later) if isinstance(n, ast.Import | ast.ImportFrom)]
    assert "matplotlib" not in code_cells(chapter)[0].source


@each_chapter
def test_no_name_is_bound_in_two_cells(chapter):
    counts = Counter(
        name
        for cell in code_cells(chapter)
        for name in set().union(*map(bound, ast.parse(cell.source).body))
    )
    assert [name for name, count in counts.items() if count > 1] == []


@each_chapter
def test_a_parameter_reaches_a_verdict_or_an_answer_only_through_an_experiment(chapter):
    """A variable that follows from a parameter or from results goes stale when those change."""
    changing, results, experiments = set(chapter.parameters) - WHERE_IT_RUNS, set(), set()
    faults = []
    for cell in code_cells(chapter, EXERCISES | {"parameters"}):
        fresh = set()  # what this cell works out from results, each time that it runs
        concludes = any(
            call in cell.source for call in ("show_verdict(", "page.answer", "page.advi")
        )
        for statement in ast.parse(cell.source).body:
            call = getattr(getattr(statement, "value", None), "func", None)
            stale = read(statement) & changing - fresh
            if is_experiment(statement):
                experiments.add(statement.name)
                given = {argument.arg for argument in statement.args.args} & changing
                given -= {*chapter.parameters, *BUILT_IN_VIEW.get(chapter.name, ())}
                faults += [
                    (statement.name, each) for each in stale | given | read(statement) & results
                ]
            elif isinstance(call, ast.Name) and call.id in experiments:
                results |= bound(statement)
                faults += [(call.id, each) for each in stale]
            elif stale or read(statement) & (results | fresh):
                faults += [(ast.unparse(statement)[:60], each) for each in stale if concludes]
                changing |= bound(statement)
                fresh |= set() if stale else bound(statement)
    assert experiments and faults == []


@each_chapter
def test_each_exercise_has_a_blank_a_check_and_a_folded_solution(chapter):
    cells = [cell for cell in code_cells(chapter) if tags(cell) & EXERCISES]
    assert len(cells) >= 4 and all("page.check_" in cell.source for cell in cells)
    for blank, solution in zip(cells[::2], cells[1::2], strict=True):
        assert tags(blank) == {"exercise"} and "..." in blank.source
        assert tags(solution) == {"solution"} and "solution=True" in solution.source
        assert solution.metadata["jupyter"]["source_hidden"]
        assert solution.source.startswith(
            "# The solution\n"
        )  # Lab shows a folded cell's first line
    assert any("(quick" in cell.source for cell in cells[1::2]), "One runs the method again."


@each_chapter
def test_a_link_names_a_heading_as_jupyterlab_spells_it(chapter):
    text = "\n".join(cell.source for cell in chapter.notebook.cells) + chapter.page.read_text(
        "utf-8"
    )
    for file, anchor in re.findall(r"\]\(([\w./-]*)#([^)\s{]+)\)", text):
        path = chapter.book / "notebooks" / (file or f"{chapter.name}.py").replace(".ipynb", ".py")
        mark = "# #+" if path.suffix == ".py" else "#+"
        headings = re.findall(f"^{mark} (.+)", path.read_text("utf-8"), re.MULTILINE)
        assert anchor in [heading.replace(" ", "-") for heading in headings], (file, anchor)
