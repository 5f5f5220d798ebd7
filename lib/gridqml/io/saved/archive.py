"""A saved model's file: a ZIP archive of one JSON document and plain arrays, and so no code."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

KIND, FORMAT = "gridqml model", 1
_DOCUMENT = "model.json"
_MOST_BYTES = 2**31


def write_archive(document: dict[str, Any], file: BinaryIO) -> None:
    """Each array in the document becomes a ``.npy`` member, and ``{"array": its name}``."""
    with zipfile.ZipFile(file, "w") as archive:

        def member(name: str) -> Any:
            info = zipfile.ZipInfo(name)  # with no date, so that equal models give equal files
            info.compress_type = zipfile.ZIP_DEFLATED
            return archive.open(info, "w", force_zip64=True)

        def plain(value: Any) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            with member(name := f"{len(archive.namelist())}.npy") as out:
                np.lib.format.write_array(out, np.asarray(value), allow_pickle=False)
            return {"array": name}

        text = json.dumps({"kind": KIND, "format": FORMAT} | document, default=plain)
        with member(_DOCUMENT) as out:
            out.write(text.encode())


def read_archive(path: Path) -> dict[str, Any]:
    """The document, with its arrays. A damaged file, or one of a later format, is refused."""
    if not path.is_file():
        raise ValueError(f"There is no file {path.absolute()}.")
    try:
        with zipfile.ZipFile(path) as archive:

            def array(value: dict[str, Any]) -> Any:
                if value.keys() != {"array"}:
                    return value
                member = io.BytesIO(archive.read(value["array"]))  # which tests its checksum
                return np.lib.format.read_array(member, allow_pickle=False)

            if sum(info.file_size for info in archive.infolist()) > _MOST_BYTES:
                raise ValueError("it unpacks to more than 2 GiB")
            header = json.loads(text := archive.read(_DOCUMENT))
            if header["kind"] != KIND or not isinstance(version := header["format"], int):
                raise ValueError("it is another kind of archive")
            if version <= FORMAT:
                return json.loads(text, object_hook=array)
    except Exception as error:  # a damaged archive can fail in any of many ways
        raise damaged(path, error) from None
    raise ValueError(
        f"{path} has format {version}, from a later gridqml. This one reads up to format {FORMAT}."
    )


def damaged(path: Path, error: Exception) -> ValueError:
    return ValueError(f"{path} is damaged, or is no saved model: {type(error).__name__}: {error}")
