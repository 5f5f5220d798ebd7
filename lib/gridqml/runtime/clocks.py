"""Clocks for timing short jobs, which stop while other programs run.

On Windows such clocks advance only every 16 ms, so a short job would seem to take no time. There
the wall clock stands in for them.
"""

import sys
import time
from collections.abc import Callable

_ARE_COARSE = sys.platform == "win32"

process_time = time.perf_counter if _ARE_COARSE else time.process_time
thread_time = time.perf_counter if _ARE_COARSE else time.thread_time


def cpu_seconds(job: Callable[[], object], enough: float = 0.02) -> float:
    """The time that one call takes: the least of five timings, or of as many as last ``enough``.

    A short job is called many times in each timing. A job on several threads is charged the time
    that passes, and not the sum over its threads.
    """
    calls = 1
    while True:
        times: list[float] = []
        while len(times) < 5 and sum(times) < enough:
            started, on_the_wall = process_time(), time.perf_counter()
            for _ in range(calls):
                job()
            times.append(min(process_time() - started, time.perf_counter() - on_the_wall))
        if min(times) >= 1e-3:
            return min(times) / calls
        calls *= 4
