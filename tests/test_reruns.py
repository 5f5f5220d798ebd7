"""Chapters, run as a reader runs them: cell by cell, twice, and out of order.

``--chapters 5,6`` tries others than the usual three.
"""

from contextlib import suppress
from pathlib import Path

import pytest
from matplotlib.figure import Figure

from gridqml.notebook import Experiment, RerunError
from gridqml.publish.chapters import read_chapters, resolve

ROOT = Path(__file__).parents[1]
CHAPTERS = {int(chapter.name[:2]): chapter for chapter in read_chapters(ROOT)}
CONCLUDING = ("show_verdict(", "page.answer", "page.advi")


def pytest_generate_tests(metafunc):
    if "number" in metafunc.fixturenames:
        numbers = metafunc.config.getoption("--chapters").split(",")
        metafunc.parametrize("number", list(map(int, numbers)))


class Session:
    """A chapter's variables at the smoke settings, and its cells but for the exercises."""

    def __init__(self, number, shown):
        chapter, self.shown, self.names = CHAPTERS[number], shown, {"__name__": "__main__"}
        self.settings = resolve(ROOT, [chapter], "smoke", {})[chapter.name]
        self.cells = [
            cell
            for cell in chapter.notebook.cells
            if cell.cell_type == "code"
            and not {"exercise", "solution"} & set(cell.metadata.get("tags", []))
        ]

    def run(self, cell):
        """Returns what the cell says."""
        self.shown.clear()
        exec(cell.source, self.names)
        if "parameters" in cell.metadata.get("tags", []):
            self.names |= self.settings
        return list(self.shown)

    def experiments(self, cell):
        """Whether the cell calls one."""
        known = [name for name, value in self.names.items() if isinstance(value, Experiment)]
        return any(f"= {name}(" in cell.source for name in known)


@pytest.fixture(autouse=True)
def no_pictures(monkeypatch):
    monkeypatch.setattr(Figure, "savefig", lambda *_, **__: None)
    monkeypatch.setenv("GRIDQML_BOOK", str(ROOT))


def test_cells_run_twice_and_no_parameter_reaches_a_conclusion_but_by_an_experiment(number, shown):
    session, concluded = Session(number, shown), {}
    for k, cell in enumerate(session.cells):
        first, second = session.run(cell), session.run(cell)
        assert not any("does not hold here" in text for text in first + second), cell.source
        if any(call in cell.source for call in CONCLUDING):
            assert first == second and not session.experiments(cell), cell.source
            concluded[k] = first

    for name in session.names["__annotations__"]:
        session.names[name] = "changed"
    assert concluded and concluded == {k: session.run(session.cells[k]) for k in concluded}

    for cell in session.cells[1:3]:  # the parameters again, and then another seed
        session.run(cell)
    session.names["seed"] += 1
    last = [cell for cell in session.cells if session.experiments(cell)][-1]
    with suppress(RerunError):
        session.run(last)
    for k in concluded:
        try:
            session.run(session.cells[k])
        except RerunError as error:
            assert "Rerun the cell that calls" in str(error)
        else:  # then all the results that the cell reads are of one seed
            variables = compile(session.cells[k].source, "", "exec").co_names
            found = [getattr(session.names.get(name), "settings", {}) for name in variables]
            assert (
                len({each["seed"] for each in found if isinstance(each, dict) and "seed" in each})
                <= 1
            )
