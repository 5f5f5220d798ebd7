"""Damaged files in numba's cache, in a folder of the test's own."""

import os
import subprocess
import sys
from pathlib import Path

import numba
import pytest

from gridqml.runtime.machine_code import cache_on_disk

DAMAGE = {
    "empty": lambda contents: b"",
    "truncated": lambda contents: contents[: len(contents) // 2],
    "zeroed": lambda contents: contents[:200] + bytes(len(contents) - 400) + contents[-200:],
}


def tripled(x):
    return 3 * x


@pytest.fixture
def hits(tmp_path, monkeypatch):
    """Calls a function as a new process would, and says whether the cache had it."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    def call(x):
        cache_on_disk(compiled := numba.njit(tripled))
        assert compiled(x) == 3 * x
        return bool(compiled.stats.cache_hits)

    return call


@pytest.mark.parametrize("suffix", [".nbi", ".nbc"], ids=["index", "data"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_a_miss_and_is_replaced(hits, tmp_path, suffix, damage):
    assert [hits(2), hits(2)] == [False, True]
    (path,) = tmp_path.rglob(f"*{suffix}")
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    assert [hits(2), hits(2)] == [False, True]


def test_a_whole_file_of_another_signature_is_a_miss(hits, tmp_path):
    hits(2), hits(0.5)
    of_integers, of_floats = sorted(tmp_path.rglob("*.nbc"))
    of_floats.write_bytes(of_integers.read_bytes())
    assert [hits(0.5), hits(0.5), hits(2)] == [False, True, True]


def test_solve_repairs_every_file_that_it_reads_also_pandapowers(tmp_path):
    def solve():
        command = [Path(sys.executable).with_name("gridqml"), "solve", "4-bus", "loads.csv"]
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "numba")}
        subprocess.run(command, cwd=tmp_path, env=environment, check=True)
        return (tmp_path / "voltages.csv").read_bytes()

    (tmp_path / "loads.csv").write_text(
        "hour,load 0 p_mw\n" + "".join(f"{k},0.{k}\n" for k in range(40))
    )
    expected, files = solve(), list(tmp_path.rglob("*.nb?"))
    assert any(path.name.startswith("auxiliary.") for path in files)
    for path in files:
        path.write_bytes(b"")
    assert solve() == expected and all(path.stat().st_size for path in files)
