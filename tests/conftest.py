import os

import pytest

# The tests run one to a core, and their arrays are too small to gain from threads.
os.environ["OMP_NUM_THREADS"] = "1"


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    """No test reads or writes the user's cache."""
    monkeypatch.setenv("GRIDQML_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"
