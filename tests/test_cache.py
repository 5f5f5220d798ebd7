import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from gridqml.runtime import cache
from gridqml.runtime.fingerprint import Watch


@pytest.fixture
def counted():
    calls = []

    @cache.remembered
    def ramp(n, slope=1.0):
        calls.append(n)
        time.sleep(0.05)
        return slope * np.arange(n)

    return ramp, calls


def test_the_key_holds_every_argument_and_the_code(counted, monkeypatch):
    ramp, calls = counted
    assert ramp(3).tolist() == ramp(n=3, slope=1.0).tolist() == [0, 1, 2] and len(calls) == 1
    assert ramp(3, 2.0).tolist() == [0, 2, 4] and len(calls) == 2
    monkeypatch.setattr(cache, "_code_version", lambda: "edited")
    ramp(3)
    assert len(calls) == 3


def test_a_process_whose_library_was_edited_keeps_and_recalls_nothing(
    counted, cache_folder, monkeypatch, tmp_path
):
    ramp, calls = counted
    (module := tmp_path / "module.py").write_text("old")
    monkeypatch.setattr(cache, "_SOURCE", Watch([module]))
    ramp(3)
    kept = set(cache_folder.rglob("*"))
    module.write_text("edited")
    ramp(3), ramp(4)
    assert calls == [3, 3, 4] and set(cache_folder.rglob("*")) == kept


@pytest.mark.parametrize(
    "damage",
    [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:-500] + bytes(400) + b[-100:]],
    ids=["empty", "truncated", "overwritten"],
)
def test_a_damaged_entry_is_computed_again_once(counted, cache_folder, damage):
    ramp, calls = counted
    ramp(1000)
    (entry,) = (path for path in cache_folder.glob("*/*") if path.suffix != ".lock")
    entry.write_bytes(damage(entry.read_bytes()))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(ramp, [1000] * 4))
    assert len(calls) == 2 and all(np.array_equal(r, np.arange(1000)) for r in results)
