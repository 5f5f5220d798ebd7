"""numba's cache on disk, with checksums.

numba loads whatever it finds there. So an empty file raises at every run, and a zeroed block can
crash the process. Here a damaged file is a miss: the function is compiled, and the file replaced.
"""

import hashlib
import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile


def cache_on_disk(function: Any) -> None:
    """Keep a jitted function's machine code between runs, if any cache folder is writable."""
    if hasattr(function, "py_func"):  # under NUMBA_DISABLE_JIT nothing is jitted
        with suppress(RuntimeError):
            function._cache = _CheckedCache(function.py_func)


class _CheckedCache(FunctionCache):
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        name = f"{self._impl.filename_base}.checked"  # apart from the files that numba itself reads
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, name, stamp)


class _CheckedFiles(IndexDataCacheFile):
    """Each file ends with the SHA-256 of the rest, which pickle never reads."""

    def save(self, key: tuple, data: Any) -> None:
        with suppress(OSError):  # a full disk costs only a compilation
            super().save(key, ((self._source_stamp, key), data))

    def load(self, key: tuple) -> Any:
        """The index is written first, so it can point at a file that holds another signature."""
        origin, data = super().load(key) or (None, None)
        return data if origin == (self._source_stamp, key) else None

    def _load_index(self) -> dict:
        return super()._load_index() if _intact(self._index_path) else {}

    def _load_data(self, name: str) -> Any:
        return super()._load_data(name) if _intact(self._data_path(name)) else None

    @contextmanager
    def _open_for_write(self, filepath: str) -> Iterator[io.BytesIO]:
        yield (draft := io.BytesIO())
        with super()._open_for_write(filepath) as file:
            file.write(draft.getvalue() + hashlib.sha256(draft.getvalue()).digest())


def _intact(path: str) -> bool:
    try:
        contents = Path(path).read_bytes()
    except OSError:
        return False
    return hashlib.sha256(contents[:-32]).digest() == contents[-32:]
