"""Independent jobs, on several processes."""

import warnings
from collections.abc import Callable, Sequence
from typing import TypeVar

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits
from tqdm import tqdm

R = TypeVar("R")


def in_parallel(function: Callable[..., R], jobs: Sequence[tuple], n_jobs: int = 1) -> list[R]:
    """``function(*job)`` for each job, with a progress bar.

    Each runs on one thread, so that the results are the same whatever ``n_jobs`` is.
    """
    results = Parallel(n_jobs, return_as="generator")(
        delayed(_alone)(function, job) for job in jobs
    )
    with warnings.catch_warnings():  # joblib replaces a worker that has grown, and loses no job
        warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
        return list(tqdm(results, total=len(jobs), leave=False, delay=2))


def _alone(function: Callable[..., R], job: tuple) -> R:
    with threadpool_limits(1):
        return function(*job)
