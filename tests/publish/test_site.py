"""The computed pages and the launch buttons, on claims and books that are made up here."""

import shutil
from pathlib import Path

import nbformat
import pandas as pd
import pytest
import yaml
from bs4 import BeautifulSoup
from jupyter_book.config import get_final_config
from sphinx.application import Sphinx
from sphinx.util.docutils import docutils_namespace

from gridqml.publish.generated import write_generated
from gridqml.publish.readings import UNLISTED, write_readings
from gridqml.report import Claim, judge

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
    write_generated(folder := tmp_path / "book/generated", [], claims, "standard")
    headlines = (folder / "headlines.md").read_text("utf-8")
    assert headlines.count("| 0.48 | 2.00 (") == headlines.count("<a ") == len(claims)
    assert list(pd.read_csv(folder / "intervals.csv").verdict) == [c["verdict"] for c in claims]
    assert all(claim["verdict"] in headlines for claim in claims)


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

    page = BeautifulSoup((out / "html/notebooks/01_first.html").read_bytes(), "html.parser")
    assert [link["href"] for link in page.select(".dropdown-launch-buttons a")] == buttons
    install = "%pip install git+https://github.com/OWNER/NAME@main"
    assert (install in page.article.text) == (len(buttons) == 2)
