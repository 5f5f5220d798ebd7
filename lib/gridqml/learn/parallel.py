"""Independent jobs, on several processes or on a Dask cluster."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain
from typing import TypeVar

from joblib import Parallel, cpu_count, delayed, parallel_config
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from gridqml.cluster import cluster_backend

R = TypeVar("R")
T = TypeVar("T")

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
    # Within a tuple, a job's data are kept by Dask's scheduler. joblib would otherwise leave
    # them on one worker, and they would be lost with it.
    calls = (delayed(_alone)((partial(function, *job),)) for job in jobs)
    with ExitStack() as stack, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")  # none is lost
        backend = stack.enter_context(cluster_backend(_scheduler)) if _scheduler else "loky"
        n_jobs = n_jobs or (min(cpu_count(), _MOST_PROCESSES) if len(jobs) > 1 else 1)
        options = {"return_as": "generator", "pre_dispatch": "all"}
        parallel = Parallel(n_jobs, backend, idle_worker_timeout=_IDLE_SECONDS, **options)
        return list(tqdm(parallel(calls), total=len(jobs), leave=False, delay=2))


def in_stacks(
    function: Callable[[list[T]], Sequence[R]],
    items: Sequence[T],
    kind: Callable[[T], Hashable],
    most: Callable[[T], int],
    n_jobs: int | None,
) -> list[R]:
    """A result for each item, in order, from a ``function`` that takes a stack of one ``kind``.

    ``most`` gives the size of the largest stack for an item's kind. The stacks run in parallel.
    """
    alike = defaultdict(list)
    for place, item in enumerate(items):
        alike[kind(item)].append(place)
    stacks = []
    for places in alike.values():
        count = -(-len(places) // most(items[places[0]]))
        stacks += [places[k::count] for k in range(count)]
    results = in_parallel(function, [([items[k] for k in stack],) for stack in stacks], n_jobs)
    placed = dict(zip(chain(*stacks), chain(*results), strict=True))
    return [placed[k] for k in range(len(items))]


def _alone(job: tuple[Callable[[], R]]) -> R:
    with threadpool_limits(1), parallel_config("sequential"):
        return job[0]()
