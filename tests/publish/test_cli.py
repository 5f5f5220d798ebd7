"""The command, as a user meets it, on a tiny book of two chapters."""

import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import nbformat
import psutil
import pytest
from click.testing import CliRunner
from playwright import sync_api as playwright
from pydantic import AfterValidator

from gridqml import parameters
from gridqml.cli import main
from gridqml.publish import build, render
from gridqml.publish.chapters import read_chapters, resolve
from gridqml.report import Claim, judge
from gridqml.runtime.fingerprint import fingerprint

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
import json, os, pathlib
pathlib.Path("seen.json").write_text(json.dumps([epochs, text, flag, rates, os.getpid()]))

# %%
assert text != "fail", "asked to fail"
if text == "die":
    os._exit(1)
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

WORKERS = """
# %%
import joblib, pathlib, time
def work(flag):
    flag.touch()
    time.sleep(600)
if not (flag := pathlib.Path("working")).exists():
    joblib.Parallel(2)(joblib.delayed(work)(flag) for _ in range(2))
"""

NAMES = ("01_first", "02_second")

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


@pytest.fixture
def renders(monkeypatch):
    """Stands in for the rendering, which takes seconds, and lists its calls."""
    calls = []

    def jupyter_book(source):
        calls.append(source)
        (source / "html").mkdir()
        (source / "html/index.html").write_text("A book")
        return source / "html"

    monkeypatch.setattr(render, "_jupyter_book", jupyter_book)
    monkeypatch.setattr(render, "write_generated", lambda *_: None)
    return calls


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
    assert nbformat.read("_build/notebooks/01_first.ipynb", 4).cells[-2].execution_count == 4
    assert "latest build did not finish" in gridqml("claims")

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


def test_a_rebuild_does_only_what_changed(book, renders, monkeypatch):
    def rebuild(*arguments):
        renders.clear()
        gridqml("build", *arguments)
        return [status == "executed" for status in statuses()], bool(renders)

    # Earlier versions left this list, and neither seals nor folders in the cache.
    old = {"notebooks/01_first.ipynb": "{}", "html/index.html": "old", ".gridqml/cache/entry": ""}
    for name, text in (old | {".gridqml/made.json": json.dumps(list(old)[:2])}).items():
        Path("_build", name).parent.mkdir(parents=True, exist_ok=True)
        Path("_build", name).write_text(text)
    for shelf in ("0123", fingerprint()):
        Path("_build/.gridqml/cache", shelf).mkdir()
    assert rebuild() == ([True, True], True)
    assert [path.name for path in Path("_build/.gridqml/cache").iterdir()] == [fingerprint()]
    Path("_build/html/CNAME").write_text("mine")
    Path("book/index.md").touch()
    assert rebuild() == ([False, False], False)

    for edited in ("book/index.md", "book/new.css", "_config.yml", "_toc.yml"):
        with Path(edited).open("a") as file:
            file.write("\n")
        assert rebuild() == ([False, False], True), edited
    for output in ("html/index.html", "results/02_second/double.csv", "claims.json"):
        path = Path("_build", output)
        good = path.read_bytes()
        for damage in (path.unlink, partial(path.write_bytes, good[::-1])):
            damage()
            assert rebuild() == ([False, False], True) and path.read_bytes() == good
    monkeypatch.setattr(build, "fingerprint", lambda: "edited")
    assert rebuild() == ([True, True], True)

    path = Path("_build/notebooks/02_second.ipynb")  # still a notebook, with another result
    path.write_text(path.read_text("utf-8").replace("x\\n10", "x\\n11"), "utf-8")
    assert rebuild() == ([False, True], True)
    Path("notebooks/02_second.py").write_text(HEADER + SECOND.replace("2 *", "3 *"))
    assert rebuild() == ([False, True], True)
    assert Path("_build/results/02_second/double.csv").read_text() == "x\n15\n"
    Path("book/profiles.yml").write_text("")
    rebuild()
    assert rebuild("--profile", "smoke") == ([True, True], True)  # it may judge no claim


def test_a_pdf_and_the_link_to_it_are_there_only_after_a_build_that_asks(
    book, renders, monkeypatch
):
    def write_pdf(site, profile):
        (site / "book.pdf").write_text((site.parent / "book/generated/pdf.md").read_text())

    monkeypatch.setattr(build, "check_printer", lambda: None)
    monkeypatch.setattr(render, "write_pdf", write_pdf)
    pdf = Path("_build/html/book.pdf")
    assert "PDF" not in gridqml("build") and not pdf.exists()
    assert f"The PDF: {pdf}" in gridqml("build", "--pdf") and statuses() == ["reused"] * 2
    assert 'href="../book.pdf"' in pdf.read_text()
    assert "up to date" in gridqml("build", "--pdf")
    assert "Rendering" in gridqml("build") and not pdf.exists()


@pytest.mark.parametrize("missing", ["pypdf", "browser"])
def test_a_build_that_could_not_print_says_what_to_install_at_once(book, monkeypatch, missing):
    def launch(*_, **__):
        raise playwright.Error("Executable doesn't exist")

    monkeypatch.setattr(playwright.BrowserType, "launch", launch)
    monkeypatch.setitem(sys.modules, missing, None)  # which is how Python marks one as absent
    advice = {"pypdf": "pip install playwright pypdf", "browser": "playwright install"}[missing]
    assert advice in gridqml("build", "--pdf", status=1) and not Path("_build").exists()


def test_one_chapter_never_replaces_a_whole_book(book, renders):
    gridqml("build")
    before = snapshot("_build")
    assert "holds a whole book" in gridqml("run", "second", "--out", "_build", status=1)
    assert snapshot("_build") == before and not Path("_build/.gridqml/scratch").exists()


def test_a_chapter_runs_again_after_an_edit_to_anything_that_it_imported(book, renders):
    Path("mine").mkdir()
    Path("mine/__init__.py").write_text("from . import inner")
    Path("mine/inner.py").write_text("size = 1")
    Path("mine/unused.py").write_text("size = 1")
    Path("notebooks/02_second.py").write_text(HEADER + SECOND + "\n# %%\n__import__('mine');\n")
    for edited, status in [("unused", "executed"), ("unused", "reused"), ("inner", "executed")]:
        Path(f"mine/{edited}.py").write_text(f"size = {time.time()}")
        gridqml("run", "second")
        assert statuses("_build/run/02_second") == [status]


IN_A_WORKER = """
# %%
import joblib
def work():
    import far
    return far.size
assert joblib.Parallel(2)([joblib.delayed(work)()]) and __import__("os").environ["CUSTOMISED"]
"""


def test_what_only_a_worker_imports_counts_too(book, renders, monkeypatch, tmp_path):
    """These modules lie outside the book, beside a sitecustomize that must still run."""
    (tmp_path / "far.py").write_text("from inner import size")
    (tmp_path / "sitecustomize.py").write_text("import os; os.environ['CUSTOMISED'] = 'yes'")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    Path("notebooks/02_second.py").write_text(HEADER + SECOND + IN_A_WORKER)
    for size, status in [(1, "executed"), (1, "reused"), (22, "executed")]:
        (tmp_path / "inner.py").write_text(f"size = {size}")
        gridqml("run", "second")
        assert statuses("_build/run/02_second") == [status]


def test_no_scheduler_and_no_absolute_path_reaches_the_pages(book):
    source = SECOND.replace("epochs = 5", "epochs = 5\nscheduler = ''\nfile = ''")
    source += "\n# %%\nimport warnings\nwarnings.warn_explicit(scheduler, UserWarning, file, 1)\n"
    Path("notebooks/02_second.py").write_text(HEADER + source)
    private = ["-p", "scheduler", "tcp://hush4u:8786", "-p", "file", "/home/hush4u/my grid.json"]
    gridqml("run", "second", *private, "--out", "out")
    assert not [path for path, contents in snapshot("out/html").items() if b"hush4u" in contents]
    assert "my grid.json" in Path("out/html/notebooks/02_second.html").read_text("utf-8")


def test_a_smoke_build_judges_no_claim_even_if_it_requires_nothing(book, renders):
    claim = "from gridqml.report import *\nclaim = Claim('a', '', '', '', 0.5, 1)\n"
    claim += "_ = show_verdict(claim, [0.5, 0.501], {})\n"
    Path("notebooks/03_third.py").write_text(f"{HEADER}# %%\n{claim}")
    for profile, verdict in [("smoke", "not judged"), ("standard", "reproduced")]:
        gridqml("run", "third", "--profile", profile, "--out", "out")
        assert read("out/claims.json")["claims"][0]["verdict"] == verdict


def test_a_name_with_two_meanings_goes_where_its_value_fits(book):
    for name, line in zip(NAMES, ["Encoding = 1", "TextEncoding = ''"], strict=True):
        Path(f"notebooks/{name}.py").write_text(f'# %% tags=["parameters"]\nencoding: {line}\n')
    values = partial(resolve, book, read_chapters(book), "standard")
    assert list(values({"encoding": "2"}).values()) == [{"encoding": 2}, {}]
    assert list(values({"encoding": "gbk"}).values()) == [{}, {"encoding": "gbk"}]
    assert "no encoding 'x7'" in gridqml("build", "-p", "encoding", "x7", status=1)


@pytest.mark.parametrize(
    "value",
    [
        "[" * 5000,
        "[&a0 [1], " + ", ".join(f"&a{k + 1} [{f'*a{k}, ' * 9}]" for k in range(12)) + "]",
        "[&a [*a]]",
    ],
    ids=["deep", "aliases", "itself"],
)
def test_yaml_that_would_fill_the_memory_is_refused(book, value):
    Path("values.yml").write_text(f"rates: {value}")
    assert "the limits are" in gridqml("build", "-f", "values.yml", status=1)
    assert "rates must be a list" in gridqml("build", "-p", "rates", value, status=1)


def test_a_file_that_changes_during_a_build_is_not_trusted(book, renders):
    Path("grid.txt").write_text("a")
    flicker = "for word in 'ba':\n    pathlib.Path(text).write_text(word)\n"
    Path("notebooks/01_first.py").write_text(HEADER + FIRST + flicker)
    for _ in range(2):
        output = gridqml("run", "first", "-p", "text", "grid.txt", "--out", "out", status=1)
        assert "grid.txt changed while the build ran" in output
        assert statuses("out") == ["failed"] and not renders


def test_a_module_that_changes_after_its_import_is_not_trusted(book, renders):
    Path("mine.py").write_text("size = 1")
    edit = "import mine\npathlib.Path('mine.py').write_text('size = 2')\n"
    Path("notebooks/01_first.py").write_text(HEADER + FIRST + edit)
    assert "mine.py changed while the build ran" in gridqml("run", "first", status=1)


def test_a_value_is_checked_once_for_all_chapters(book, monkeypatch):
    loads = []
    monkeypatch.setattr(parameters, "Grid", Annotated[str, AfterValidator(loads.append)], False)
    for name, text in (("01_first", FIRST), ("02_second", SECOND)):
        text = text.replace('["parameters"]', '["parameters"]\nnetwork: Grid = "a"')
        Path(f"notebooks/{name}.py").write_text(text)
    resolve(book, read_chapters(book), "standard", {"network": "b"})
    assert loads == ["b"]


def test_parameters_from_a_file(book, renders):
    Path("p.yml").write_text("{text: NO, flag: false, rates: [1e-3, 1], epochs: 4}")
    gridqml("run", "first", "-f", "p.yml", "-p", "epochs", "9")
    assert read("seen.json")[:4] == [9, "NO", False, [1e-3, 1]]
    for text, message in (("-p a 1", "must hold names"), ("{", "not YAML"), ("a: 1", "no param")):
        Path("p.yml").write_text(text)
        assert message in gridqml("build", "-f", "p.yml", status=1)
    assert "Cannot read absent.yml" in gridqml("build", "-f", "absent.yml", status=1)


def test_a_reader_removes_a_chapter_and_edits_the_wrong_file_of_a_pair(book):
    parts = [{"caption": n, "chapters": [{"file": f"notebooks/{n}"}]} for n in NAMES]
    Path("_toc.yml").write_text(
        json.dumps({"format": "jb-book", "root": "book/index", "parts": parts})
    )
    Path("book/index.md").write_text(
        "# A book\n\n[One](../notebooks/01_first.ipynb), [two](../notebooks/02_second.ipynb#a)."
    )
    Path("notebooks/02_second.py").unlink()
    edited = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("1")])
    nbformat.write(edited, "notebooks/01_first.ipynb")
    os.utime("notebooks/01_first.py", (0, 0))
    assert "01_first.ipynb has edits that its .py lacks" in gridqml("build")
    assert "See the second." in Path("_build/html/notebooks/01_first.html").read_text("utf-8")
    assert "One</span></a>, two." in Path("_build/html/book/index.html").read_text("utf-8")


def test_init_copies_the_installed_book_and_never_overwrites(book):
    gridqml("init", "a/copy")
    copy = snapshot("a/copy")
    assert {"_toc.yml", "index.md", "04_qnn.py", "04_qnn.ipynb"} <= {path.name for path in copy}
    Path("b/notebooks").mkdir(parents=True)
    Path("b/notebooks/04_qnn.py").symlink_to("elsewhere")
    Path("c").mkdir()
    Path("c/book").write_text("mine")
    before = snapshot(book)
    for folder in ("a/copy", "b", "c", "."):
        assert "is in the way" in gridqml("init", folder, status=1)
    assert "Cannot copy" in gridqml("init", "c/book/under", status=1)
    assert snapshot(book) == before
    Path("c/book").rename("c/notes")
    gridqml("init", "c")
    assert len(snapshot("c")) == len(copy) + 1


def running(processes):
    """Those that have not ended, after a generous wait."""
    for _ in range(300):
        alive = []
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                alive += [process] * (process.status() != psutil.STATUS_ZOMBIE)
        if not alive:
            break
        time.sleep(0.1)
    for process in alive:
        process.kill()
    return alive


@contextmanager
def started(*arguments, until):
    process = subprocess.Popen(
        [shutil.which("gridqml", path=Path(sys.executable).parent), *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        while not until():
            assert process.poll() is None, process.stdout.read()
            time.sleep(0.1)
        yield process
    finally:
        process.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_build_leaves_nothing_running_and_goes_on_later(book, renders, number):
    Path("_build/html").mkdir(parents=True)
    Path("_build/html/page.html").write_text("good")
    Path("notebooks/02_second.py").write_text(HEADER + SECOND + WORKERS)

    def midway():
        return Path("working").exists() and Path("_build/run.json").exists()

    with started("build", until=midway) as process:
        family = psutil.Process(process.pid).children(recursive=True)
        assert len(family) >= 3
        assert "Another build is writing" in gridqml("build", status=1)
        process.send_signal(number)
        output = process.communicate(timeout=60)[0]
    assert process.returncode in (1, -signal.SIGKILL)
    assert b"Traceback" not in output, output.decode()
    assert not running(family)
    assert Path("_build/html/page.html").read_text() == "good"
    gridqml("build")
    assert statuses() == ["reused", "executed"]


def test_a_build_that_is_killed_while_it_renders_takes_jupyter_book_with_it(book):
    Path("book/slow.py").write_text(
        f"import pathlib, time\npathlib.Path({str(book)!a}, 'rendering').touch()\ntime.sleep(600)"
    )
    Path("_config.yml").write_text("sphinx: {local_extensions: {slow: book}}")
    with started("run", "second", until=Path("rendering").exists) as process:
        family = psutil.Process(process.pid).children(recursive=True)
    assert family and not running(family)


def test_output_is_utf_8_whatever_the_systems_encoding(book):
    claim = judge(Claim("λ", "", "‖x‖ − y", "", 0.5, 1), [0.4, 0.5], {}) | {"chapter": "01_first"}
    Path("claims.json").write_text(json.dumps({"format": 1, "claims": [claim]}))
    Path("notebooks/02_second.py").write_text(SECOND.replace("Second", "λ ≥ 1"), "utf-8")
    for arguments, text in [("claims --out .", "‖x‖ − y"), ("list", "λ ≥ 1"), ("list λ", "'λ'")]:
        command = [Path(sys.executable).with_name("gridqml"), *arguments.split()]
        done = subprocess.run(
            command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True
        )
        assert text in (done.stdout + done.stderr).decode("utf-8")


def test_a_file_that_ends_early_is_not_taken_for_an_interrupt(book, monkeypatch):
    monkeypatch.setattr(build, "build", lambda *_, **__: pickle.loads(b""))
    assert "A file is cut short or empty: Ran out of input" in gridqml("build", status=1)


def test_pages_that_another_program_holds_open_are_named_and_stay(book, monkeypatch):
    """Windows does not rename a folder while a file in it is open."""

    def rename(path, target):
        raise PermissionError(13, "Access is denied", str(path))

    gridqml("run", "second", "--out", "out")
    before = (page := Path("out/html/notebooks/02_second.html")).read_bytes()
    monkeypatch.setattr(Path, "rename", rename)
    said = gridqml("run", "second", "--out", "out", "-p", "epochs", "6", status=1)
    assert f"{Path('out/html')}'. If another program has it open" in said
    assert page.read_bytes() == before
