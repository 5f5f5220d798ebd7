import ast
import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest
from filelock import FileLock

# The tests run one to a core, and their arrays are too small to gain from threads.
os.environ["OMP_NUM_THREADS"] = "1"


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    """No test reads or writes the user's cache."""
    monkeypatch.setenv("GRIDQML_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def pytest_addoption(parser):
    parser.addoption("--built", type=Path, help="Test this output folder, not a new smoke build.")


@pytest.fixture(scope="session")
def built(request, tmp_path_factory):
    """One smoke build for all workers, made in a folder that holds no sources."""
    if given := request.config.getoption("--built"):
        return given.resolve()
    shared = tmp_path_factory.getbasetemp()
    folder = (shared.parent if hasattr(request.config, "workerinput") else shared) / "reader"
    folder.mkdir(exist_ok=True)
    outcome = folder / "outcome.json"
    with FileLock(folder / "lock"):
        if not outcome.exists():
            command = [Path(sys.executable).with_name("gridqml"), "build", "--profile", "smoke"]
            result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            outcome.write_text(json.dumps([result.returncode, result.stdout + result.stderr]))
    status, output = json.loads(outcome.read_text())
    assert status == 0, output
    return folder / "_build"


def _chapter(number, *cells, **given):
    """A chapter's imports and functions, and then the cells that hold each of these texts.

    They see the variables that are ``given``. What they say is collected in ``said``.
    """
    (path,) = Path(__file__).parents[1].glob(f"notebooks/{number:02}_*.ipynb")
    sources = [c.source for c in nbformat.read(path, 4).cells if c.cell_type == "code"]
    said, names = [], dict(given)
    for node in ast.parse("\n".join(sources)).body:
        if isinstance(node, ast.Import | ast.ImportFrom | ast.FunctionDef):
            try:
                exec(ast.unparse(node), names)
            except NameError:  # a default that is the chapter's, and is not given
                continue
    names |= {"said": said, "say": said.append}
    for text in cells:
        (source,) = [source for source in sources if text in source]
        exec(source, names)
    return SimpleNamespace(**names)


@pytest.fixture(scope="session")
def chapter():
    return _chapter
