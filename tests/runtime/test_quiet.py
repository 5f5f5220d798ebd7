import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from gridqml.grid import base_cases, load_grid, solve
from gridqml.runtime.quiet import ignoring_warnings


def test_only_the_thread_in_the_block_is_silenced():
    with warnings.catch_warnings(record=True, action="always") as seen:
        with ignoring_warnings():
            warnings.warn("inside", stacklevel=1)
            (other := threading.Thread(target=warnings.warn, args=["beside"])).start()
            other.join()
        warnings.warn("after", stacklevel=1)
    assert [str(each.message) for each in seen] == ["beside", "after"]


def test_threaded_calls_of_solve_leave_warnings_on():
    grid = load_grid("case14")

    def without(line):
        lines = [np.arange(len(grid.net.line)) != line]
        return solve(grid, **base_cases(grid).given(), line_in_service=lines).converged[0]

    with warnings.catch_warnings(record=True, action="always") as seen:
        with ThreadPoolExecutor(4) as threads:
            assert all(threads.map(without, range(12)))
        warnings.warn("after", stacklevel=1)
    assert "after" in [str(each.message) for each in seen]
