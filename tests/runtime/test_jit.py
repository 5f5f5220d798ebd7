import os
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np

from gridqml.runtime.jit import cos_sin
from gridqml.runtime.lanes import load, store

TESTS = Path(__file__).parents[1]


def test_the_series_give_numpys_cosine_and_sine_to_the_rounding_of_the_angle():
    @numba.njit
    def waves(angles, cos, sin):
        for k in range(len(angles)):
            both = cos_sin(load(angles, k))
            store(cos, k, both[0])
            store(sin, k, both[1])

    rng = np.random.default_rng(0)
    angles = rng.normal(size=(500, 8)) * 10.0 ** rng.integers(-9, 9, (500, 8))
    angles[0] = np.pi / 2 * np.arange(-4, 4)
    angles[-1, :3] = np.nan, np.inf, 1e300
    cos, sin = np.empty((2, *angles.shape))
    waves(angles, cos, sin)
    error = abs((cos + 1j * sin)[:-1] - np.exp(1j * angles[:-1]))
    assert (error < 2e-15 * (1 + abs(angles[:-1]))).all()
    assert np.isnan(cos[-1, :2]).all() and abs(cos[-1, 2]) <= 1


def test_with_no_compiler_no_writable_cache_and_no_wide_registers():
    """numba may use only a folder that is named, and none is."""
    environment = {name: value for name, value in os.environ.items() if "NUMBA" not in name}
    environment |= {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "PATH": ""}
    environment |= {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    script = (
        "import sys, pytest; from gridqml.learn import compiled_dense as c; c._ROWS = 4; "
        "assert c.dense.stats.cache_path is None; sys.exit(pytest.main(sys.argv[1:]))"
    )
    tests = [TESTS / "learn/test_compiled.py", TESTS / "quantum/test_kernels_against_torch.py"]
    command = [sys.executable, "-c", script, "-q", "-p", "no:cacheprovider", *tests]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
