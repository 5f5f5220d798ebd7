"""``gridqml lab``, and a student who works through chapter 4 in a real JupyterLab."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import jupytext
import nbformat
import pytest
from playwright.sync_api import expect

from gridqml.cli.lab import COPY, prepare, update_pair
from gridqml.publish import BookError
from gridqml.publish.chapters import _read_parameters, read_chapters, resolve

ROOT = Path(__file__).parents[1]
MINUTES = 240_000  # in milliseconds, for a busy machine


def test_a_plain_install_gets_a_copy_whose_edits_stay(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(BookError, match="Did you mean"):
        prepare("qnm", quick=False)
    assert list(tmp_path.iterdir()) == []
    book, notebook = prepare("qnn", quick=True)
    assert notebook == tmp_path / COPY / "quick/04_qnn.ipynb"

    chapters = read_chapters(book)
    settings = resolve(book, chapters, "quick", {})
    for chapter in chapters:
        copy = nbformat.read(book / f"quick/{chapter.name}.ipynb", 4)
        (cell,) = (c for c in copy.cells if "parameters" in c.metadata.get("tags", []))
        values = {name: each.default for name, each in _read_parameters(cell.source).items()}
        assert values == chapter.defaults | settings[chapter.name]
        assert "jupytext" not in copy.metadata

    notebook.write_text("mine")
    monkeypatch.chdir(book / "notebooks")
    assert prepare("04_qnn", quick=True) == (book, notebook) and notebook.read_text() == "mine"
    assert prepare(None, quick=False) == (book, book / "notebooks")


def test_a_source_that_is_saved_as_text_updates_its_pair(tmp_path):
    source, pair = tmp_path / "04_qnn.py", tmp_path / "04_qnn.ipynb"
    source.write_bytes((ROOT / "notebooks/04_qnn.py").read_bytes())
    jupytext.write(jupytext.read(source), pair)
    source.write_text(source.read_text("utf-8").replace("= 1000", "= 1234"), "utf-8")
    update_pair(str(source))
    assert "epochs: Epochs = 1234" in pair.read_text("utf-8")


@pytest.fixture
def lab(tmp_path, chromium):
    """A tab with chapter 4 at its quick settings, served from a folder that holds no book."""
    (here := tmp_path / "course").mkdir()
    homes = ["JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR"]
    command = [Path(sys.executable).with_name("gridqml"), "lab", "qnn", "--quick", "--no-browser"]
    command += ["--allow-root", "--port=0", "--expose-app-in-browser"]
    command += ["--LabApp.extension_manager=readonly"]  # which asks no package index
    environment = os.environ | dict.fromkeys(homes, str(tmp_path / "jupyter"))
    with subprocess.Popen(command, cwd=here, env=environment) as server:
        try:
            while not (started := list(tmp_path.glob("jupyter/jpserver-*-open.html"))):
                assert server.poll() is None
                time.sleep(0.2)
            (details,) = started[0].parent.glob("jpserver-*.json")
            address = "{url}?token={token}".format(**json.loads(details.read_bytes()))
            tab = chromium.new_page(viewport={"width": 1280, "height": 900})
            tab.set_default_timeout(MINUTES)
            tab.goto(address)
            tab.wait_for_function(
                "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
                "?.connectionStatus === 'connected'"
            )
            yield tab
        finally:
            server.terminate()


def cells(tab):
    return tab.evaluate("jupyterapp.shell.currentWidget.model.toJSON().cells")


def place(tab, text):
    """The index of the first cell that holds this text."""
    return next(k for k, cell in enumerate(cells(tab)) if text in cell["source"])


def visit(tab, text):
    tab.evaluate(
        """async k => {
            const notebook = jupyterapp.shell.currentWidget.content;
            notebook.activeCellIndex = k;
            await notebook.scrollToItem(k, "start");
        }""",
        place(tab, text),
    )
    return tab.locator(".jp-NotebookPanel:visible .jp-Cell.jp-mod-active")


def edit(tab, old, new):
    tab.evaluate(
        """([k, before, after]) => {
            const cell = jupyterapp.shell.currentWidget.model.cells.get(k).sharedModel;
            cell.setSource(cell.getSource().replace(before, after));
        }""",
        [place(tab, old), old, new],
    )


def output(tab, text):
    return json.dumps(cells(tab)[place(tab, text)]["outputs"], ensure_ascii=False)


def run(tab, text):
    visit(tab, text)
    tab.evaluate("jupyterapp.commands.execute('notebook:run-cell')")
    return output(tab, text)


def test_a_student_adds_a_gate_and_trains_that_circuit(lab, tmp_path):
    edit(lab, "    return circuit\n", "    circuit.cx(5, 0)\n    return circuit\n")
    edit(lab, "epochs: Epochs = 200", "epochs: Epochs = 20")
    edit(lab, "n_jobs: Jobs = None", "n_jobs: Jobs = 1")
    lab.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    outputs = [each for cell in cells(lab) for each in cell.get("outputs", [])]
    assert {each["output_type"] for each in outputs} == {"display_data"}  # no error, no red strip
    assert not any("Running" in each["data"].get("text/plain", "") for each in outputs)
    assert "does not hold here" in output(lab, "by_hand =")
    assert "your own circuit" in output(lab, "page.answer(")

    # A solution shows neither its code nor its finding.
    solution = visit(lab, "page.check_circuit_count(1000")
    expect(solution.get_by_text("What the solution finds")).to_be_visible()
    expect(solution.get_by_text("3,200,000")).to_be_hidden()
    assert "1000 * 128" not in solution.inner_text()
    edit(lab, "my_count = ...", "my_count = 3_200_000")
    assert "Right" in run(lab, "my_count =")

    # Each slider has a line of its own, with its value.
    labels = visit(lab, "page.sliders(").locator(".explorer label")
    labels.first.locator("input").fill("0")
    expect(labels.first).to_contain_text("−70°")
    assert labels.first.bounding_box()["y"] < labels.last.bounding_box()["y"]

    edit(lab, "epochs: Epochs = 20", "epochs: Epochs = 3")
    run(lab, "epochs: Epochs")
    assert "over 3 epochs" in run(lab, "trained = train_qnn()")
    assert "Rerun the cell that calls `tune_qnn()`" in run(lab, "page.answer(")

    edit(lab, "my_difference = ...", "open('here.txt', 'w').close()\nmy_difference = ...")
    run(lab, "my_difference =")
    assert (tmp_path / "course/here.txt").exists()

    visit(lab, "A qubit is a pair").get_by_role("link", name="magnitude and angle").click()
    heading = lab.locator(".jp-NotebookPanel:visible h2", has_text="The equations")
    expect(heading).to_be_in_viewport(timeout=60_000)
