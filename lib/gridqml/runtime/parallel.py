"""Independent jobs, on several processes or on a Dask cluster."""

import sys
import warnings
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import TypeVar

from joblib import Parallel, cpu_count, delayed, parallel_config
from threadpoolctl import ThreadpoolController

from gridqml.runtime.cluster import on_cluster
from gridqml.runtime.progress import progress

R = TypeVar("R")

_MOST_PROCESSES = 4  # each takes half a gigabyte
_IDLE_SECONDS = 12  # after which a worker ends, and gives that back
_scheduler = ""


def use_cluster(scheduler: str) -> None:
    """Send every later sweep to the Dask scheduler at this address, or with "" keep them here."""
    global _scheduler
    _scheduler = scheduler


def in_parallel(
    function: Callable[..., R], jobs: Sequence[tuple], n_jobs: int | None = 1
) -> list[R]:
    """``function(*job)`` for each job, with a progress bar.

    Each runs on one thread, so that the results are the same whatever ``n_jobs`` is. None means a
    process for each core, up to 4. After ``use_cluster``, all the cluster's workers run them.
    """
    calls = [partial(_on_one_thread, partial(function, *job)) for job in jobs]
    if _scheduler:
        return list(progress(on_cluster(_scheduler, calls), total=len(jobs)))
    n_jobs = n_jobs or (min(cpu_count(), _MOST_PROCESSES) if len(jobs) > 1 else 1)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")  # none is lost
        options = {"return_as": "generator", "pre_dispatch": "all"}
        parallel = Parallel(n_jobs, "loky", idle_worker_timeout=_IDLE_SECONDS, **options)
        return list(progress(parallel(delayed(call)() for call in calls), total=len(jobs)))


@cache
def _thread_pools(modules: int) -> ThreadpoolController:
    """The BLAS and OpenMP libraries, cached by the number of imported ``modules``.

    Finding them takes longer than a small job, and only an import can add one.
    """
    return ThreadpoolController()


def _on_one_thread(job: Callable[[], R]) -> R:
    with _thread_pools(len(sys.modules)).limit(limits=1), parallel_config("sequential"):
        return job()
