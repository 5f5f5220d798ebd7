"""The command, as a user meets it, on a tiny book of two chapters."""

import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import psutil
import pytest
from click.testing import CliRunner

from gridqml.publish.cli import main

FIRST = """# %% [markdown]
# # First
#
# See [the second](02_second.ipynb).

# %%
from gridqml.parameters import Epochs, LearningRates

# %% tags=["parameters"]
epochs: Epochs = 3  # passes
text: str = "a # b"  # any text
flag: bool = True  # a switch
rates: LearningRates = [0.1]  # some rates

# %%
import json, os, pathlib, time
pathlib.Path("seen.json").write_text(json.dumps([epochs, text, flag, rates, os.getpid()]))

# %%
assert text != "fail", "asked to fail"
if text == "die":
    os._exit(1)
if text == "hang":
    time.sleep(600)
"""

SECOND = """# %% [markdown]
# # Second

# %% tags=["parameters"]
epochs = 5

# %%
from IPython.display import display
data = {"gridqml": {"name": "double", "csv": f"x\\n{2 * epochs}\\n"}}
display({"text/markdown": "<div>\\n\\nTwice.\\n\\n</div>"}, raw=True, metadata=data)
"""

HEADER = """# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

"""


@pytest.fixture
def book(tmp_path, monkeypatch):
    root = tmp_path / "my {book} é"
    files = {
        "_config.yml": "execute: {execute_notebooks: 'off'}\nonly_build_toc_files: true\n"
        "sphinx: {config: {nb_render_markdown_format: myst}}",
        "_toc.yml": "format: jb-book\nroot: book/index\nchapters:\n- glob: notebooks/*",
        "book/index.md": "# A book",
        "book/profiles.yml": "smoke: {all: {epochs: 1}, 02_second: {epochs: 2}}",
        "notebooks/01_first.py": HEADER + FIRST,
        "notebooks/02_second.py": HEADER + SECOND,
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, "utf-8")
    monkeypatch.chdir(root)
    return root


def gridqml(*arguments, status=0):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def read(path):
    return json.loads(Path(path).read_text("utf-8"))


def statuses(out="_build"):
    return [chapter["status"] for chapter in read(f"{out}/run.json")["chapters"].values()]


def snapshot(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_list(book):
    assert gridqml("list").split() == ["01_first", "First", "02_second", "Second"]
    assert "text = 'a # b'\n    any text (text)" in gridqml("list", "first")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "frist"], "Did you mean 'first'?"),
        (["build", "-p", "epoch", "3"], "Did you mean 'epochs'?"),
        (["run", "second", "-p", "flag", "true"], "no parameter 'flag' in 02_second"),
        (["build", "-p", "epochs", "-1"], "a whole number from 1 up to 100,000"),
        (["build", "--out", "book/out"], "inside the book's sources"),
        (["claims"], "Run `gridqml build` first"),
    ],
)
def test_faults_are_named_before_anything_runs(book, arguments, message):
    before = snapshot(book)
    assert message in gridqml(*arguments, status=1)
    assert snapshot(book) == before


@pytest.mark.parametrize(
    "theirs", ["run.json", "html/index.html", "notebooks/01_first.ipynb", "html"]
)
def test_a_build_refuses_to_overwrite_a_file_that_it_did_not_make(book, theirs):
    path = book / "out" / theirs
    path.parent.mkdir(parents=True)
    path.write_text("mine")
    assert "was not made by a build" in gridqml("build", "--out", "out", status=1)
    assert path.read_text() == "mine" and not (book / "seen.json").exists()


def test_claims_refuses_another_format(book):
    (book / "claims.json").write_text('{"format": 2}')
    assert "format 1" in gridqml("claims", "--out", ".", status=1)


def test_run_passes_typed_values_and_leaves_the_book_alone(book, monkeypatch):
    spec = book / "jupyter/kernels/python3/kernel.json"  # the user's python3 is something else
    spec.parent.mkdir(parents=True)
    spec.write_text('{"argv": ["false"], "display_name": "other", "language": "python"}')
    monkeypatch.setenv("JUPYTER_PATH", str(book / "jupyter"))
    text = "-1e-3 \"'\\n\n{x} é $(y)"
    output = gridqml(
        "run", "first", "-p", "text", text, "-p", "flag", "false", "-p", "rates", "[1e-3, 1]"
    )
    assert read("seen.json")[:4] == [3, text, False, [1e-3, 1]]
    assert Path(output.split("The page: ")[1].strip()).is_file()
    assert [path.name for path in Path("_build").iterdir()] == ["run"]
    assert statuses("_build/run/01_first") == ["executed"]


def test_a_books_life(book):
    sources = snapshot("notebooks")
    gridqml("build", "--profile", "smoke", "-p", "flag", "no")
    assert read("seen.json")[0] == 1
    assert Path("_build/results/02_second/double.csv").read_text() == "x\n4\n"
    assert read("_build/run.json")["parameters"] == {"flag": False}
    page = Path("_build/html/notebooks/02_second.html").read_text("utf-8")
    assert "double.csv" in page and "gives no verdicts" in page.replace("\n", " ")
    assert snapshot("notebooks") == sources

    # A failure names its cell and cause, keeps its notebook, and spares the last good book.
    for theirs in ("html/CNAME", "results/02_second/notes.txt"):
        Path("_build", theirs).write_text("mine")
    good = snapshot("_build/html")
    output = gridqml("build", "--profile", "smoke", "-p", "text", "fail", status=1)
    assert "01_first failed in cell 5" in output and "AssertionError: asked to fail" in output
    assert statuses() == ["failed", "reused"]
    assert nbformat.read("_build/notebooks/01_first.ipynb", 4).cells[-1].outputs[0].ename
    assert "01_first failed in cell 5" in gridqml(
        "build", "--profile", "smoke", "-p", "text", "die", status=1
    )

    # So does a warning of Jupyter Book's. A parameter reaches every chapter that has it.
    Path("book/index.md").write_text("# A book\n\n[gone](gone.md)")
    assert "gone.md" in gridqml("build", "-p", "epochs", "7", status=1)
    assert snapshot("_build/html") == good and read("seen.json")[0] == 7

    # Only what was edited runs again. What a removed chapter left goes, and others' files stay.
    Path("book/index.md").write_text("# A book")
    Path("notebooks/02_second.py").rename("notebooks/03_third.py")
    Path("notebooks/01_first.py").write_text(HEADER + FIRST.replace("02_second", "03_third"))
    gridqml("build", "-p", "epochs", "7")
    assert Path("_build/results/03_third/double.csv").read_text() == "x\n14\n"
    left = [path.name for path in snapshot("_build") if "02_second" in str(path)]
    assert left == ["notes.txt"] and Path("_build/html/CNAME").read_text() == "mine"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_build_stops_its_kernels_and_spares_the_book(book, number):
    Path("_build/html").mkdir(parents=True)
    Path("_build/html/page.html").write_text("good")
    command = shutil.which("gridqml", path=Path(sys.executable).parent)
    build = subprocess.Popen(
        [command, "build", "-p", "text", "hang"],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        while not (Path("seen.json").exists() and Path("seen.json").read_text()):
            assert build.poll() is None
            time.sleep(0.1)
        kernel = psutil.Process(read("seen.json")[-1])
        assert "Another build is writing" in gridqml("build", status=1)
        build.send_signal(number)
        output = build.communicate(timeout=60)[0]
    finally:
        build.kill()
    assert build.returncode == 1 and b"Traceback" not in output
    assert not psutil.wait_procs([kernel], timeout=10)[1]
    assert Path("_build/html/page.html").read_text() == "good"
