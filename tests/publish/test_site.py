"""The computed pages and the launch buttons, on claims and books that are made up here."""

import re
import shlex
import shutil
from importlib.metadata import packages_distributions
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pandas as pd
import pytest
import yaml
from bs4 import BeautifulSoup
from jupyter_book.config import get_final_config
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from sphinx.application import Sphinx
from sphinx.util.docutils import docutils_namespace

from gridqml.publish.charts import draw_verdicts
from gridqml.publish.claims_file import ClaimsFile
from gridqml.publish.findings import Family
from gridqml.publish.generated import write_generated
from gridqml.publish.readings import UNLISTED, write_readings
from gridqml.report import Claim, draw_readings, judge
from gridqml.runtime.fingerprint import library, versions

ROOT = Path(__file__).parents[2]
HALF, DOUBLE = [0.47, 0.48, 0.49], [1.9, 2, 2.1]
POINTS = [
    {"point": "Flips", "ours": "A.", "tried": ["the best of * starts"]},
    {"point": "Stays", "ours": "B.", "tried": ["harmless"]},
    {"point": "Seen", "ours": "C.", "shown": "Elsewhere."},
    {"point": "Fixed", "ours": "D."},
]


def record(epochs=1000, **others):
    claim = Claim("pf-test-qcnn", "", "", "", 0.48, 1, requires={"epochs": 1000})
    readings = {"the best of 3 starts": HALF, "harmless": DOUBLE} | others
    return judge(claim, DOUBLE, {"epochs": epochs}, readings) | {"chapter": "07_comparison"}


def labels(text):
    return [tag.text for tag in BeautifulSoup(text, "html.parser").select(".status")]


def test_the_readings_say_which_verdicts_depend_on_them():
    text = write_readings([{"title": "T", "points": POINTS}], [record()])
    unjudged = ["varied, but for no verdict", "held fixed"]
    assert labels(text) == ["changes 1 verdict", "changes no verdict", *unjudged]
    assert "pf-test-qcnn</a> from not reproduced to **reproduced**" in text and UNLISTED not in text
    for claims in ([], [record(epochs=3)]):
        text = write_readings([{"title": "T", "points": POINTS}], claims)
        assert labels(text) == ["not judged in this build"] * 2 + unjudged


def test_a_reading_that_no_point_lists_is_shown_as_such():
    text = write_readings([{"title": "T", "points": POINTS}], [record(forgotten=HALF)])
    assert "*forgotten* changes 1 of 1" in text.partition(UNLISTED)[2]


@pytest.mark.parametrize("claims", [[], [record()], [record(epochs=3)]])
def test_the_findings_hold_what_the_build_has(tmp_path, claims):
    shutil.copytree(ROOT / "book", tmp_path / "book")
    write_generated(
        folder := tmp_path / "book/generated", [], ClaimsFile(claims, {}, {}), "standard"
    )
    headlines = (folder / "headlines.md").read_text("utf-8")
    row = "| 0.48 <small>(52% less)</small> | 2.00 ("
    assert headlines.count(row) == headlines.count("<a ") == len(claims)
    assert (folder / "answer.png").exists() == bool(claims)
    drawn = pd.read_csv(folder / "answer.csv").value
    assert [round(value, 2) for value in drawn] == [0.48, 2] * len(claims)
    assert list(pd.read_csv(folder / "intervals.csv").verdict) == [c["verdict"] for c in claims]
    assert all(claim["verdict"] in headlines for claim in claims)


def worded(name, paper):
    return record() | {"id": name, "claim": f"Claim {name} holds", "source": f"Paper {paper}, V"}


def test_the_chart_has_the_claims_words_by_paper_and_family():
    first = Family("first", "First?", "", [worded("a", 1), worded("b", 2), worded("c", 1)])
    figure = draw_verdicts([first, Family("second", "Second?", "", [worded("d", 1)])])
    plt.close(figure)
    assert [(ax.get_title("left"), [t.get_text() for t in ax.texts]) for ax in figure.axes] == [
        ("Paper 1: First?", ["Claim a holds", "Claim c holds"]),
        ("Paper 1: Second?", ["Claim d holds"]),
        ("Paper 2: First?", ["Claim b holds"]),
    ]


def test_the_grid_of_readings_shows_words_and_saves_ids():
    figure, outcomes = draw_readings([worded("a", 1)])
    plt.close(figure)
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == ["Claim a holds"]
    assert set(outcomes.claim) == {"a"}


def test_the_grid_of_readings_writes_what_rounding_left_of_zero_as_zero():
    claim = Claim("gap", "", "", "", 25, 0, log=False)
    readings = {"cancels": [0.1, 0.2, -0.3], "ties": [-1.4e-15] * 3, "small": [1e-6] * 3}
    figure, outcomes = draw_readings([judge(claim, [1, 2, 3], {}, readings)])
    plt.close(figure)
    assert outcomes.value.all()
    assert [text.get_text() for text in figure.axes[0].texts] == ["2", "0", "0", "1e−6"]


def test_a_page_offers_to_print_and_only_a_chapter_offers_its_source(built):
    for name, offered in {"book/index": [".pdf"], "notebooks/04_qnn": [".ipynb", ".pdf"]}.items():
        page = BeautifulSoup((built / f"html/{name}.html").read_bytes(), "lxml")
        assert [
            item.text.strip() for item in page.select(".dropdown-download-buttons li")
        ] == offered
        assert bool(page.select("a[href='../book.pdf']")) == (
            name == "book/index" and (built / "html/book.pdf").exists()
        )
    assert not list((built / "html/_sources").rglob("*.md"))


def test_the_api_gives_signatures_as_they_are_written_and_says_what_they_mean(built):
    page = BeautifulSoup(
        (built / "html/book/reference/api.html").read_bytes(), "html.parser"
    ).article
    assert not re.findall(r"Alias for field|_SupportsArray|~typing|<factory>| -- ", page.text)
    solve = page.find(id="gridqml.grid.solve")
    arguments = [" ".join(line.text.split()) for line in solve.select("dd")]
    assert arguments[:2] == ["grid: Grid,", "p_mw: ArrayLike,"]
    assert solve.select(".sig-return a[href='#gridqml.grid.PowerFlow']")
    assert re.search(r"p_mw, q_mvar – .*Returns", solve.find_next_sibling("dd").text, re.S)
    assert "tie_lines, tie_switches – " in page.find(id="gridqml.grid.Outage").parent.text


BINDER, NOTEBOOK = "https://mybinder.org/v2", "notebooks/01_first.ipynb"


@pytest.mark.parametrize(
    ("url", "buttons"),
    [
        (None, []),
        (
            "https://github.com/OWNER/NAME.git",
            [
                f"{BINDER}/gh/OWNER/NAME/main?urlpath=lab/tree/{NOTEBOOK}",
                f"https://colab.research.google.com/github/OWNER/NAME/blob/main/{NOTEBOOK}",
            ],
        ),
        (
            "https://gitlab.com/OWNER/NAME",
            [f"{BINDER}/gl/OWNER%2FNAME/main?urlpath=lab/tree/{NOTEBOOK}"],
        ),
    ],
)
def test_launch_buttons_follow_the_repository(tmp_path, url, buttons):
    """These addresses are only compared, never fetched."""
    page = chapter_page(tmp_path, url)
    assert [link["href"] for link in page.select(".dropdown-launch-buttons a")] == buttons
    install = "%pip install --no-deps git+https://github.com/OWNER/NAME@main\n"
    assert (install in page.article.text) == (len(buttons) == 2)


def test_colab_gets_what_the_chapters_import_and_keeps_its_torch_and_kernel(tmp_path):
    cell = chapter_page(tmp_path, "https://github.com/OWNER/NAME").select_one(".notebook pre").text
    installed = versions(Requirement(each).name for each in shlex.split(cell.splitlines()[1])[2:])
    assert not installed.keys() & {"torch", "ipykernel", "ipython", "jupyter-client", "tornado"}
    importable = [path for path in library() if not {"publish", "cli"} & set(path.parts[-3:-1])]
    code = "\n".join(p.read_text("utf-8") for p in [*importable, *ROOT.glob("notebooks/*.py")])
    imported = set(re.findall(r"(?m)^ *(?:import|from(?= \S+ import)) (\w+)", code))
    imported -= {"gridqml", "torch", "IPython", "distributed"}  # the last is for a cluster only
    for module, names in packages_distributions().items():
        assert module not in imported or installed.keys() & set(map(canonicalize_name, names))


def chapter_page(tmp_path, url):
    """The page of a book of one chapter, whose repository is at ``url``."""
    settings = yaml.safe_load((ROOT / "_config.yml").read_bytes())
    settings["repository"] = {"url": url or "", "branch": "main"}
    shutil.copytree(ROOT / "book", tmp_path / "book")
    (tmp_path / "notebooks").mkdir()
    cells = [nbformat.v4.new_markdown_cell("# First")]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / NOTEBOOK)
    (tmp_path / "_toc.yml").write_text("format: jb-book\nroot: notebooks/01_first")
    config, _ = get_final_config(user_yaml=settings, cli_config={"latex_individualpages": False})
    out = tmp_path / "_build"
    with docutils_namespace():
        Sphinx(tmp_path, None, out / "html", out / "trees", "html", config, status=None).build()
    return BeautifulSoup((out / "html/notebooks/01_first.html").read_bytes(), "html.parser")
