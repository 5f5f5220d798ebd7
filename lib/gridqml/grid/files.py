"""Grids from files. No code that a file names is imported or run."""

import json
import logging
import warnings
from pathlib import Path

import pandapower as pp
import pandas as pd
from pandapower.auxiliary import pandapowerNet
from pandapower.io_utils import JSONSerializableClass

from gridqml.grid.matpower import read_m, read_mat

MAX_BYTES = 200 * 2**20

_TABLES = {"DataFrame", "Series"}
_DATA = {
    "pandapower.auxiliary": {"pandapowerNet"},
    "pandas": {*_TABLES, "Index", "RangeIndex"},
    "pandas.core.frame": _TABLES,
    "pandas.core.series": _TABLES,
    "geopandas.geodataframe": {"GeoDataFrame"},
    "shapely": {"Point", "LineString", "Polygon"},
    "builtins": {"tuple", "set", "frozenset", "complex"},
    "numpy": {"array", "bool", "bool_", "int32", "int64", "uint32", "uint64", "float32", "float64"},
}


def read_net(path: Path) -> pandapowerNet:
    """Read pandapower's ``.json`` or ``.xlsx``, or MATPOWER's ``.m`` or ``.mat``."""
    readers = {".json": _read_json, ".xlsx": _read_excel, ".m": read_m, ".mat": read_mat}
    if path.suffix.lower() not in readers:
        raise ValueError(f"{path} is not a grid file. The formats are: {', '.join(readers)}.")
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MB.")
    logging.getLogger("pandapower.converter").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            net = readers[path.suffix.lower()](path)
    except Exception as error:  # a damaged file raises nearly anything in those libraries
        raise ValueError(f"Cannot read a grid from {path}: {error}") from None
    if not isinstance(net, pandapowerNet) or not isinstance(net.bus, pd.DataFrame) or net.bus.empty:
        raise ValueError(f"{path} is not a grid: it holds no pandapower network with buses.")
    return net


def _read_json(path: Path) -> object:
    document = json.loads(path.read_bytes())
    _check_objects(document)
    if not isinstance(document, dict) or not (document.keys() & {"_object", "bus"}):
        return None
    return pp.from_json_string(json.dumps(document), convert=True)


def _read_excel(path: Path) -> object:
    sheets = pd.read_excel(path, sheet_name=None, engine="openpyxl")
    _check_objects([sheet.to_numpy().tolist() for sheet in sheets.values()])
    return pp.from_excel(str(path)) if "bus" in sheets else None


def _check_objects(value: object) -> None:
    """pandapower imports whichever module a file names, also in JSON within strings of JSON."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "[", '"'):
        try:
            value = json.loads(value, strict=False)
        except ValueError:
            return  # plain text, such as a name
        _check_objects(value)
    elif isinstance(value, list):
        for item in value:
            _check_objects(item)
    elif isinstance(value, dict):
        if "_module" in value:
            _check_class(value)
        _check_objects(list(value.values()))


def _check_class(entry: dict) -> None:
    module, name = str(entry["_module"]), str(entry.get("_class"))
    if name not in _DATA.get(module, ()) and (module, name) not in _own_classes():
        raise ValueError(
            f"it asks for {module}.{name}, and a file's code is never run. "
            "Remove that object from the network, and save it again."
        )
    if name in _TABLES:
        # pandas would take a path in place of the table, and accepts JSON that Python does not.
        json.loads(entry["_object"])
        if entry.keys() & {"engine", "lines", "storage_options"}:
            raise ValueError("a table in it has options that pandapower does not write.")


def _own_classes() -> set[tuple[str, str]]:
    """pandapower's controllers, characteristics and the like, which hold only data."""
    classes = [JSONSerializableClass]
    for each in classes:
        classes += each.__subclasses__()
    return {(c.__module__, c.__name__) for c in classes if c.__module__.startswith("pandapower.")}
