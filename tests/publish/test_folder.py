from pathlib import Path

import pytest

from gridqml.publish.folder import open_folder


def put_page(folder, text):
    (folder.scratch / "new").mkdir(exist_ok=True)
    (folder.scratch / "new/index.html").write_text(text)
    folder.put("html", folder.scratch / "new")


def test_the_old_folder_survives_an_interrupt_between_the_two_moves(tmp_path, monkeypatch):
    rename = Path.rename

    def interrupted(path, target):
        if path.name == "new":
            raise KeyboardInterrupt
        return rename(path, target)

    with open_folder(tmp_path) as folder:
        put_page(folder, "old")
        monkeypatch.setattr(Path, "rename", interrupted)
        with pytest.raises(KeyboardInterrupt):
            put_page(folder, "new")
    assert (tmp_path / "html/index.html").read_text() == "old"


def test_the_next_build_restores_it_after_a_kill_there(tmp_path):
    with open_folder(tmp_path) as folder:
        put_page(folder, "old")
    (tmp_path / "html").rename(tmp_path / ".gridqml/replaced/html")
    with open_folder(tmp_path):
        assert (tmp_path / "html/index.html").read_text() == "old"


def test_the_users_empty_folders_and_modes_survive_a_rebuild(tmp_path):
    modes = {"html": 0o750, "html/.git/refs/tags": 0o700, "html/.git/packs": 0o555}
    with open_folder(tmp_path) as folder:
        put_page(folder, "old")
        for name in modes:
            (tmp_path / name).mkdir(parents=True, exist_ok=True)
        (tmp_path / "html/.git/packs/one").write_text("theirs")
        for name, mode in (modes := modes | {"html/.git/packs/one": 0o444}).items():
            (tmp_path / name).chmod(mode)
        put_page(folder, "new")
    assert {name: (tmp_path / name).stat().st_mode & 0o777 for name in modes} == modes
    assert (tmp_path / "html/index.html").read_text() == "new"
    assert not any((tmp_path / ".gridqml/replaced").iterdir())
