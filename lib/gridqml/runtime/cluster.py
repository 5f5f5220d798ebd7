"""The connection to a Dask cluster whose workers hold this very library."""

import asyncio
import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import cloudpickle

from gridqml.runtime.fingerprint import fingerprint

_ANSWER_SECONDS = 4


@contextmanager
def connect(scheduler: str) -> Iterator[Any]:
    """A Dask client for the scheduler at this address, such as ``tcp://10.0.0.5:8786``.

    Raises:
        ValueError: Dask is not installed, nothing answers, or the workers are none or unfit.
    """
    try:
        from distributed import Client, rpc
    except ImportError:
        raise ValueError(
            "A cluster needs Dask. Install gridqml with its `cluster` extra."
        ) from None

    async def ask() -> None:  # a Client waits for ever at a port that accepts, and says nothing
        async with rpc(scheduler) as remote:
            identity = await asyncio.wait_for(remote.identity(), _ANSWER_SECONDS)
        if identity["type"] != "Scheduler":
            raise ValueError(f"That is a {identity['type']}.")

    try:
        with ThreadPoolExecutor(1) as thread:  # a notebook's own thread already runs a loop
            thread.submit(asyncio.run, ask()).result()
    except Exception as error:  # a bad address and a wrong protocol raise different ones
        cause = str(error) or f"nothing came in {_ANSWER_SECONDS} s."
        raise ValueError(f"No Dask scheduler answers at {scheduler!r}: {cause}") from None
    with Client(scheduler, set_as_default=False) as client:
        try:
            client.wait_for_workers(1, _ANSWER_SECONDS)
        except TimeoutError:
            raise ValueError(f"The Dask scheduler at {scheduler!r} has no workers.") from None

        def installed(dask_worker: object) -> str | None:
            """A worker's fingerprint when it was first asked, since it never reloads a module.

            This function is local, so that it is sent as code to a worker that lacks the library.
            """
            try:
                from gridqml.runtime.fingerprint import fingerprint
            except ImportError:
                return None
            return vars(dask_worker).setdefault("gridqml", fingerprint())

        found = client.run(installed, on_error="ignore")  # a worker that has died gets no jobs
        ours = fingerprint()
        if unfit := sorted(worker for worker, theirs in found.items() if theirs != ours):
            raise ValueError(
                f"These workers lack this gridqml, or these versions of its dependencies, so their "
                f"results could differ: {', '.join(unfit)}. Install the same, and restart them."
            )
        yield client


def on_cluster(scheduler: str, calls: Sequence[Callable[[], Any]]) -> Iterator[Any]:
    """Each call's result, in order. The scheduler keeps the calls, so a worker may be lost."""
    with connect(scheduler) as client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        # As bytes, which the scheduler passes on without importing what they hold.
        futures = [client.submit(_run, cloudpickle.dumps(call), pure=False) for call in calls]
        try:
            yield from (pickle.loads(future.result()) for future in futures)
        except CancelledError:
            raise ConnectionError(f"The Dask scheduler at {scheduler!r} was lost.") from None


def _run(call: bytes) -> bytes:
    return cloudpickle.dumps(pickle.loads(call)())
