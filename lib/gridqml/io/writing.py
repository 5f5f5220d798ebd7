"""Writing a file whole or not at all, and a large table quickly."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd


def check_output(path: Path, inputs: Iterable[str | os.PathLike] = ()) -> Path:
    """Where a file will really go. One that would replace an input, or no file, is refused."""
    target = path.expanduser().resolve()
    if not target.parent.is_dir():
        raise ValueError(f"There is no folder {target.parent} to write {path.name} in.")
    if target.exists() and not target.is_file():
        raise ValueError(f"{path} is not a plain file, so it is not replaced.")
    for each in map(os.path.expanduser, inputs):
        if target.exists() and os.path.isfile(each) and target.samefile(each):  # noqa: PTH113 (any text is safe here)
            raise ValueError(f"{path} is also an input, which is never overwritten. Use --out.")
    return target


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """A file that takes this name only once it is complete."""
    target = check_output(path)
    draft = target.with_name(f".gridqml-{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_numbers(table: pd.DataFrame, path: Path) -> None:
    """A CSV file of labels, which need no quotes, and then floats. NaN is an empty cell.

    The first column always counts as a label. A row at a time takes a fifth of pandas' time.
    """
    floats = table.iloc[:, 1:].select_dtypes(float)
    labels = table.drop(columns=floats.columns).astype(str)
    pattern = ",%.9g" * floats.shape[1] + "\n"
    with whole_file(path) as file:
        file.write((",".join([*labels, *floats]) + "\n").encode())
        for words, numbers in zip(labels.to_numpy(), np.ascontiguousarray(floats), strict=True):
            file.write(
                (",".join(words) + (pattern % tuple(numbers.tolist())).replace("nan", "")).encode()
            )
