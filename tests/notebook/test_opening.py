"""Where a notebook finds its page module and its quick settings."""

from importlib import metadata

import pytest

from gridqml.notebook import open_chapter

VERSION = metadata.version("gridqml")


@pytest.fixture
def book(tmp_path, monkeypatch):
    (tmp_path / "book/pages").mkdir(parents=True)
    (tmp_path / "_toc.yml").touch()
    (tmp_path / "book/pages/_shared.py").write_text("WHOSE = 'mine'")
    (tmp_path / "book/pages/qnn.py").write_text("from ._shared import WHOSE")
    profiles = "{quick: {04_qnn: {epochs: 9, seed: 1}}, smoke: {all: {epochs: 2, points: 5}}}"
    (tmp_path / "book/profiles.yml").write_text(profiles)
    (tmp_path / "notebooks").mkdir()
    monkeypatch.chdir(tmp_path / "notebooks")
    return tmp_path


def test_the_book_above_is_used_whatever_its_version_and_edits_take_effect(book, monkeypatch):
    names = {"epochs": 100, "seed": 0}
    page, quick = open_chapter("04_qnn", "0.0.1", names)
    assert (page.WHOSE, quick) == ("mine", {"epochs": 9, "seed": 1})
    (book / "book/pages/_shared.py").write_text("WHOSE = 'edited'")
    monkeypatch.setenv("GRIDQML_SMOKE", "1")
    page, quick = open_chapter("04_qnn", "0.0.1", names)
    assert (page.WHOSE, quick) == ("edited", {"epochs": 2, "seed": 1})


def test_a_download_takes_the_installed_page_if_its_version_matches(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert open_chapter("04_qnn", VERSION, {})[0].PALETTE
    with pytest.raises(ImportError, match=f"version 0.0.1 of the book, and gridqml {VERSION}"):
        open_chapter("04_qnn", "0.0.1", {})
    with pytest.raises(ImportError, match=r"no book/pages/mine\.py"):
        open_chapter("99_mine", VERSION, {})
