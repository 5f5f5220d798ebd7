import runpy
import sys
import time

import pytest

from gridqml.runtime import clocks


@pytest.mark.parametrize("name", ["process_time", "thread_time"])
def test_a_short_job_takes_some_time_also_where_the_processors_clock_is_coarse(monkeypatch, name):
    assert getattr(clocks, name) is getattr(time, name)
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(time, name, lambda: 0.015625)
    clock = runpy.run_path(clocks.__file__)[name]
    started, _ = clock(), sum(range(1000))
    assert clock() > started


@pytest.mark.parametrize("seconds", [2e-6, 5e-3, 3.0])
def test_a_job_is_charged_neither_for_a_cold_start_nor_for_reading_the_clock(monkeypatch, seconds):
    spent = [0.01]  # by the first call alone
    now = [0.0]

    def clock():
        now[0] += 1e-6
        return now[0]

    def job():
        now[0] += seconds + (spent.pop() if spent else 0)

    monkeypatch.setattr(clocks, "process_time", clock)
    monkeypatch.setattr(time, "perf_counter", clock)
    assert clocks.cpu_seconds(job) == pytest.approx(seconds, rel=0.01)
    assert now[0] < seconds + 0.1
