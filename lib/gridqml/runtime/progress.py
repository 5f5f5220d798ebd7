"""Progress bars, for a terminal and for a notebook."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from threading import Event, Thread
from typing import Any

from tqdm import tqdm

_DELAY_SECONDS = 2


class _NotebookLine:
    """A file for tqdm that shows its latest line as one output, and leaves nothing behind.

    A notebook would keep what is written to stderr, as a red strip.
    """

    encoding = "utf-8"

    def __init__(self) -> None:
        self._output: Any = None

    def write(self, text: str) -> None:
        from IPython.display import display

        bundle = {"text/plain": text.strip()} if text.strip() else {}
        if self._output:
            self._output.update(bundle, raw=True)
        elif bundle:
            self._output = display(bundle, raw=True, display_id=True)


def _in_notebook() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel")


def progress(items: Iterable | None = None, **options: Any) -> tqdm:
    """A tqdm bar that appears after two seconds, and goes when it ends. A build shows none."""
    place = {"file": _NotebookLine(), "position": 0, "ncols": 80} if _in_notebook() else {}
    return tqdm(items, leave=False, delay=_DELAY_SECONDS, mininterval=0.5, **place, **options)


@contextmanager
def clock(label: str) -> Iterator[None]:
    """In a notebook, shows the time that has passed, for work that has no steps to count."""
    if not _in_notebook() or os.environ.get("TQDM_DISABLE"):
        yield
        return
    done = Event()

    def tick() -> None:
        with progress(desc=label, bar_format="{desc}: {elapsed}", miniters=0) as bar:
            while not done.wait(1):
                bar.update()

    (ticking := Thread(target=tick, daemon=True)).start()
    try:
        yield
    finally:
        done.set()
        ticking.join()
